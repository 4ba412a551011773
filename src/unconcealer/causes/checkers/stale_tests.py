"""Code that tests a variable and acts on the answer, after a handler has made that untrue."""

from collections.abc import Iterator
from itertools import islice

from unconcealer.arch.model import Place, result_of
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.races import access_at, is_kernels
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Memory
from unconcealer.causes.run import Run
from unconcealer.causes.run.races import Interleaving

_DECISIONS, _DEEPEST = 6, 10
_SOON, _LONGEST_ACTION = 20, 120  # steps


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for parted in inspection.races.interleavings:
        before, intruder, after, address, (is_set, is_reset), times = parted
        old, new = access_at(run, before, address, False), access_at(run, intruder, address, True)
        if is_set or not old or not new or not run.code.is_variable(address):
            continue
        if old.value is None or new.value is None or old.size != new.size:
            continue
        if is_kernels(run, before) or inspection.races.own_steps(before, after) > _LONGEST_ACTION:
            continue
        values = (old.value, new.value)
        test = next((t for t in _tests(run, parted) if _depends(run, t, before, values)), None)
        if test is None or (not is_reset and _is_tested(run, after, values)):
            continue
        facts: Facts = {"victim": Memory(*old[:2]), "intruder": Actor(intruder)}
        acted = Event("set unchecked" if is_reset else "read again", after, facts)
        node = (_consequence if is_reset else _use)(inspection, parted)
        yield Finding(
            "interrupt_race",
            Event("stale test", test, facts),
            node,
            after,
            is_certain=node is not None and before <= node.step <= after,
            support=[acted, Event("changed meanwhile", intruder, facts)],
            rivals=[acted],
            needs_node=True,
            times=times,
        )


def _tests(run: Run, parted: Interleaving) -> Iterator[int]:
    """Those after the first access that let the second be made."""
    step: int | None = parted.after
    for _ in range(_DECISIONS):
        if (step := run.control.parent(step or 0)) is None or step < parted.before:
            return
        if run.execution.instruction(step).kind == "branch":
            yield step


def _is_tested(run: Run, load: int, values: tuple[int, int]) -> bool:
    """To read a variable again for another test is to poll it."""
    later = run.calls.own_steps(run.calls.at(load), load + 1, run.execution.last)
    steps = [*islice(later, _SOON), *range(load + 1, min(load + _SOON, run.execution.last))]
    branches = (step for step in steps if run.execution.instruction(step).kind == "branch")
    return any(_depends(run, branch, load, values) for branch in branches)


def _depends(run: Run, test: int, load: int, values: tuple[int, int]) -> bool:
    """Whether a branch would go one way if a load gave one value, and not if it gave the other."""
    return {_is_taken(run, test, load, value) for value in values} == {False, True}


def _is_taken(run: Run, test: int, load: int, loaded: int) -> bool | None:
    def value(step: int, place: Place, depth: int) -> int | None:
        if step == load and isinstance(place, int):
            return loaded
        found = run.flow.definition(step, place)
        if not found or found.step < load or not depth:
            return run.flow.read(step, place)
        effect = run.flow.effect(found)
        given = [value(found.step, source, depth - 1) for source in effect.sources]
        result = None if None in given else result_of(effect, [part or 0 for part in given])
        return None if result is None else result % (1 << run.code.model.register_bits)

    decision = run.flow.assignment(test, "pc")
    sources = run.flow.effect(decision).sources if decision else ()
    if not sources or None in (given := [value(test, source, _DEEPEST) for source in sources]):
        return None
    return run.code.model.is_taken(run.execution.instruction(test), *(part or 0 for part in given))


def _use(inspection: Inspection, parted: Interleaving) -> Node | None:
    """Of the value that failed the test, in this turn or another."""
    run = inspection.run
    site_of, again = run.execution.site_of, access_at(run, parted.after, parted.address, False)
    loads = (s for s in inspection.all_accesses if s.access == again and not s.node.controls)
    return next((s.node for s in loads if site_of[s.step] == site_of[parted.after]), None)


def _consequence(inspection: Inspection, parted: Interleaving) -> Node | None:
    """The test itself, or a store that was made on the strength of it."""
    threads, (before, intruder, after, *_) = inspection.races.threads, parted
    done = (node for node in inspection.nodes if node.load and intruder < node.step <= after)
    own = (node for node in done if threads[node.step] == threads[before])
    nodes = filter(None, (inspection.node_like(before), *own))
    return min(nodes, key=lambda node: node.controls, default=None)
