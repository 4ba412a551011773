"""A value or a text that a handler would have brought, had it come, and gone far enough."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from unconcealer.arch.model import InterruptLine
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.wants import Want, wants
from unconcealer.causes.findings import Event, Facts, Finding, Value
from unconcealer.causes.hangs.callbacks import empty_callbacks
from unconcealer.causes.hangs.interrupts import Interrupts
from unconcealer.causes.hangs.obstacles import has_run
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.ignored_errors import ignored_by_drivers, is_routine
from unconcealer.causes.run import Run
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.symptoms.assertions import decided
from unconcealer.causes.symptoms.symptom import Symptom
from unconcealer.causes.trails import Trail
from unconcealer.core.chip import Setting

_OPERANDS, _CALLBACKS_NAMED = 400, 3


def check(inspection: Inspection) -> Iterator[Finding]:
    run, scene = inspection.run, inspection.failure.surroundings
    if not scene or not scene.lines:
        return
    since = max(scene.since, run.execution.moment(inspection.symptom.last_success).time)
    interrupts = Interrupts(Tail(run, since), scene, scene.is_asleep_for_good, is_over=True)
    for want in wants(inspection, interrupts):
        if finding := _reason(inspection, interrupts, want):
            yield replace(finding, stands_alone=True, defies_trials=True)
            return


def _reason(inspection: Inspection, interrupts: Interrupts, want: Want) -> Finding | None:
    run, lines = inspection.run, want.lines
    if not lines:
        return _without_callback(inspection, want)
    since = inspection.symptom.last_success
    unused = [li for li in lines if max(run.control.last_steps(li.handler), default=-1) < since]
    gate = _gate(run, interrupts, want, since) if unused != lines else None
    test = None if gate is None else decided(run, inspection.graph, inspection.symptom.bare, gate)
    if gate is not None and test and (source := _source_tested(run, gate, test.trails)):
        other = Event("other source", gate, want.facts | source)
        # A callback that turns its source away also fails to start the next transfer.
        halted = [li for li in lines if _is_set_up_wrongly(interrupts.silences.get(li))]
        if unused or (halted == lines and isinstance(source["source"], Value)):
            return _kept_out(run, interrupts, want, unused or halted, [other])
        return None if since else Finding("missing_update", other, want.node, _first(run, gate))
    silences = [interrupts.silences.get(line) for line in lines if line not in unused]
    if all(silence and (silence.holds_input or since) for silence in silences):
        return _kept_out(run, interrupts, want, [li for li in lines if li not in unused] or lines)
    return _unfinished(inspection, want, gate, test) if gate is not None and test else None


def _is_set_up_wrongly(silence: Setting | None) -> bool:
    return silence is not None and not (silence.is_command or silence.holds_input)


def _kept_out(
    run: Run,
    interrupts: Interrupts,
    want: Want,
    lines: list[InterruptLine],
    doubts: list[Event] | None = None,
) -> Finding | None:
    if not all(map(interrupts.obstacle, lines)):
        return None
    kept = interrupts.kept_out(lines, lambda _: True)
    name = "unwritten by handler" if want.variable else "handler never ran"
    name = "handler stopped" if has_run(run, kept) else name
    step = want.node.step if want.node else run.execution.last
    absence = Event(name, step, want.facts | interrupts.facts_of(kept[0]))
    kind, causes = interrupts.blame(kept, absence)
    refusals = ignored_by_drivers(run)[:1]
    handles = {value for value, _ in interrupts.reaches[kept[0]].arguments}
    bearing = [
        event
        for event in refusals
        if not is_routine(event) and _is_first_use(run, event.step, handles)
    ]
    cause, *rivals = [*bearing, *sorted(causes, key=lambda event: event.step == step)]
    support, rivals = [absence, *refusals], [*refusals[len(bearing) :], *rivals, *(doubts or ())]
    return Finding(kind, cause, want.node, cause.step, support=support, rivals=rivals)


def _is_first_use(run: Run, call: int, handles: set[int]) -> bool:
    """Of one of those by its function. A later call may be refused for want of the interrupt."""
    if not (callee := run.calls.started_at(call)) or not (entry := run.calls.entry_point(callee)):
        return False
    calls = run.calls.of(entry)
    *earlier, given = (
        run.flow.read(c.start + 1, run.code.arguments[0]) for c in calls if c.start <= call
    )
    return bool(given and run.code.is_ram(given)) and given in handles and given not in earlier


def _gate(run: Run, interrupts: Interrupts, want: Want, since: int) -> int | None:
    """The last test in a handler that turned away: the program's own, else a driver's."""
    ways = [way for line in want.lines for way in interrupts.callbacks.ways_of(line.handler)]
    within = [at for at in want.instructions if any(at in way.instructions for way in ways)]
    diversions, steps = Diversions(run, ways), [*chain(*map(run.control.last_steps, within))]
    tests = diversions.from_unreached(within)
    if since and steps:
        tests += diversions.from_repeating(max(steps))
    return max((t for t in tests if t > since and run.calls.at(t).handler), default=None)


def _first(run: Run, step: int) -> int:
    return run.execution.instances(run.execution.site_of[step]).item(0)


def _source_tested(run: Run, gate: int, trails: list[Trail]) -> Facts | None:
    """Of a callback that several sources share: which one it was given, and which it wants."""
    handler = run.calls.at(gate).handler
    if not handler or not trails or run.code.is_library(run.execution.pc(gate)):
        return None
    given = run.flow.value(trails[0].nodes[-1].definition) or 0
    if run.code.model.is_device(given) and trails[0].ending in ("constant", "calculation"):
        unit = (run.code.context.register_at(given) or "").partition(".")[0]
        return {"source": unit or Value(given)}
    if all(trail.ending == "constant" and trail.nodes[-1].step > handler.start for trail in trails):
        return {"source": next(iter(run.code.globals_at(given)), Value(given))}
    return None


def _unfinished(inspection: Inspection, want: Want, gate: int, test: Symptom) -> Finding | None:
    """A driver counts down the length that it was given, and calls back only at the end."""
    run = inspection.run
    if not run.code.is_library(run.execution.pc(gate)):
        return None
    nodes = inspection.graph.slice(test.seeds, _OPERANDS, _OPERANDS, lambda n: n.is_operand)
    effects = (run.flow.effect(node.definition) for node in nodes)
    is_count = any(e.operation == "add" and run.code.signed(e.constant) == -1 for e in effects)
    for node in nodes if is_count else ():
        is_own = run.lines.of_site(run.execution.site_of[node.step]) is not None
        length = run.flow.value(node.definition) or 0
        if is_own and length > 1 and not run.flow.effect(node.definition).sources:
            cause = Event("transfer unfinished", node.step, want.facts | {"length": length})
            return Finding("missing_update", cause, want.node, cause.step)
    return None


def _without_callback(inspection: Inspection, want: Want) -> Finding | None:
    """A function with a misspelt name replaces nothing, and nothing calls it."""
    if not want.node or not want.is_orphaned or inspection.failure.reason != "silence":
        return None
    empty = "` or `".join(islice(empty_callbacks(inspection.run), _CALLBACKS_NAMED))
    cause = Event("empty callback", want.node.step, want.facts | {"callback": empty})
    return Finding("missing_update", cause, want.node, cause.step) if empty else None
