"""Two accesses that belong together, with a handler between them that deals with both places."""

from collections.abc import Iterable, Iterator
from functools import partial

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.races import is_kernels
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Memory
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess
from unconcealer.causes.run.races import Cut
from unconcealer.causes.run.widths import narrowing

_SOON, _RETRY = 8, 24  # steps
_SLICE_SIZE, _NESTED_TESTS = 40, 6
_WIDEST_NUMBER = 4  # bytes, of one that is kept as an array of them


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for cut in inspection.races.cuts():
        first, second = run.execution.access(*cut.before), run.execution.access(*cut.after)
        if not first or not second or not run.code.is_variable(first.address):
            continue
        if run.execution.operand(cut.before).is_store:
            found = _torn(inspection, cut, first, second) or _early(inspection, cut, first, second)
            yield from filter(None, [found])
        elif _was_changed(run, cut, first, second):
            if not (found := _torn(inspection, cut, first, second)):
                yield from filter(None, [_mixed(inspection, cut, first, second)])
            elif not _is_read_again(inspection, cut, first, cut.after.step + _RETRY):
                yield found
    if not inspection.nodes:
        return
    for cut in inspection.races.timer_cuts():
        first, second = run.execution.access(*cut.before), run.execution.access(*cut.after)
        yield from filter(None, [first and second and _mixed(inspection, cut, first, second)])
    loads = (sliced.use for sliced in inspection.accesses if not sliced.is_store)
    for cut in (*inspection.races.early_requests(), *inspection.races.early_reads(loads)):
        first, second = run.execution.access(*cut.before), run.execution.access(*cut.after)
        yield from filter(None, [first and second and _early(inspection, cut, first, second)])


def _was_changed(run: Run, cut: Cut, *accesses: MemoryAccess) -> bool:
    execution = run.execution
    for access in accesses:
        times = (cut.handler.start, cut.handler.end)
        old, new = (execution.last_stores(at, *access[:2]) for at in times)
        values = [execution.access(*stores[0]) if stores else None for stores in (old, new)]
        if old == new or values[0] == values[1]:
            return False
    return True


def _is_read_again(inspection: Inspection, cut: Cut, first: MemoryAccess, used: int) -> bool:
    """Because it may have changed: before the value is used, or to compare the two."""
    execution, span = inspection.run.execution, range(first.address, first.address + 1)
    rows = execution.rows_at(span, cut.handler.end, cut.after.step + _RETRY, False)
    steps = execution.rows.steps[rows].tolist()
    if any(step < used and execution.pc(step) != execution.pc(cut.before.step) for step in steps):
        return True
    call = inspection.run.calls.at(cut.before.step)
    is_looping = bool(steps) and inspection.run.calls.at(steps[0]) is call
    return is_looping and _is_noticed(inspection, cut.handler, steps[0] + _SOON)


def _is_noticed(inspection: Inspection, handler: Activation, until: int) -> bool:
    """Whether a test weighs what the handler stored against what was in that place before."""
    execution = inspection.run.execution

    def places(steps: Iterable[int], is_store: bool) -> set[int]:
        uses = (use for step in steps for use in execution.uses(step))
        accesses = (execution.access(*u) for u in uses if execution.operand(u).is_store == is_store)
        return {access.address for access in accesses if access}

    before = range(max(handler.start - _RETRY, 0), handler.start)
    after = range(handler.end + 1, min(until, execution.last))
    changed, reset = places(range(handler.start, handler.end), True), places(before, True)
    for step in after:
        if test := inspection.run.flow.assignment(step, "pc"):
            nodes = inspection.graph.slice(
                [Node(test)], _SLICE_SIZE, follows=lambda n: n.is_operand and n.step >= before.start
            )
            old, new = (
                places((n.step for n in nodes if n.step in s), False) for s in (before, after)
            )
            if changed & new & (old | reset):
                return True
    return False


def _torn(
    inspection: Inspection, cut: Cut, first: MemoryAccess, second: MemoryAccess
) -> Finding | None:
    """Of two parts of one variable."""
    run, (before, handler, after) = inspection.run, cut
    paths = [run.code.globals_at(access.address) for access in (first, second)]
    arrays = (part for path in paths for part in path if part.kind == "array")
    if not all(paths) or any(array.size > _WIDEST_NUMBER for array in arrays):
        return None
    is_one_value = paths[0][-1] == paths[1][-1] and paths[0][-1].size <= 8
    if is_one_value and _has_nearer_partner(run, cut, first, second):
        return None
    nodes = [inspection.node_at(use.step) for use in (before, after)]
    if is_store := run.execution.operand(before).is_store:
        nodes = [inspection.node_reading(access, handler) for access in (first, second)]
    if not is_one_value and not (all(nodes) and paths[0][0] == paths[1][0]):
        return None
    whole = paths[0][-1 if is_one_value else 0]
    facts: Facts = {"victim": whole, "verb": "wrote" if is_store else "read"}
    node = next(filter(None, nodes), None if is_store else inspection.node_reading(first))
    events = Event("torn", before.step, facts), Event("torn rest", after.step, facts)
    return _finding(cut, *events, node, is_certain=is_one_value)


def _has_nearer_partner(run: Run, cut: Cut, first: MemoryAccess, second: MemoryAccess) -> bool:
    """In a loop, one turn's last part and the next turn's first do not belong together."""
    execution, (before, handler, after) = run.execution, cut
    apart = after.step - before.step - (handler.end + 1 - handler.start)
    is_store = execution.operand(before).is_store
    return any(
        len(execution.rows_at(range(access.address, access.address + 1), *steps, is_store))
        for access, steps in (
            (second, (before.step - apart + 1, handler.start)),
            (first, (handler.end + 1, after.step + apart)),
        )
    )


def _mixed(
    inspection: Inspection, cut: Cut, first: MemoryAccess, second: MemoryAccess
) -> Finding | None:
    """Of two variables that make one number, such as a clock's low and high parts."""
    run, (before, _, after) = inspection.run, cut
    if not (node := inspection.node_like(before.step)) or is_kernels(run, before.step):
        return None
    for step in range(after.step + 1, min(after.step + _SOON, run.execution.last)):
        for number, effect in enumerate(run.execution.semantics(step).effects):
            if effect.target in ("pc", "flags"):
                continue
            seeds = [Node(Definition(step, number))]
            made = inspection.graph.slice(seeds, _SLICE_SIZE, follows=_is_in_registers)
            if {before.step, after.step} <= {node.step for node in made}:
                if _is_read_again(inspection, cut, first, step):
                    return None
                facts: Facts = {"victim": Memory(*first[:2]), "other": Memory(*second[:2])}
                events = Event("mixed", before.step, facts), Event("mixed rest", after.step, facts)
                return _finding(cut, *events, node)
    return None


def _early(
    inspection: Inspection, cut: Cut, first: MemoryAccess, second: MemoryAccess
) -> Finding | None:
    """An index or a flag that sends the handler to data which is stored only afterwards."""
    execution, (before, handler, after) = inspection.run.execution, cut
    span = range(second.address, second.address + second.size)
    rows = execution.rows_at(span, handler.start, handler.end, is_store=False)
    if not len(rows) or execution.rows.values.item(rows[0]) == second.value:
        return None
    load = execution.rows.steps.item(rows[0])
    left = execution.rows.values[execution.rows_at(span, load, handler.end, is_store=True)[-1:]]
    if execution.rows.values[rows[0]] in left:
        return None  # the handler only keeps it while it uses the place itself
    if not (node := inspection.node_like(load)) or is_kernels(inspection.run, before.step):
        return None
    older = execution.held_at(before.step, first.address, first.size)
    if not older or int.from_bytes(older, "little") == first.value:
        return None
    tests, step = list[Node](), load
    while (test := inspection.graph.decision(step)) and (step := test.step) > handler.start:
        tests.append(Node(test))
    outermost = tests[-_NESTED_TESTS:]
    tested = inspection.graph.slice(outermost, _SLICE_SIZE, 1, partial(_is_kept, inspection.run))
    if all(source.step != before.step for source in tested):
        return None
    facts: Facts = {"signal": Memory(*first[:2]), "victim": Memory(*second[:2])}
    facts["user"] = Actor(load)
    events = Event("announced early", before.step, facts), Event("stored late", after.step, facts)
    return _finding(cut, *events, node)


def _is_kept(run: Run, node: Node) -> bool:
    """Whether its user copied it, or only cut it to a type's width."""
    use = run.flow.effect(node.user.definition) if node.user and node.is_operand else None
    return node.edge == "copy" or bool(use and narrowing(use, run.code.model.register_bits))


def _is_in_registers(node: Node) -> bool:
    return node.is_operand and not node.load


def _finding(
    cut: Cut, first: Event, second: Event, node: Node | None, is_certain: bool = False
) -> Finding:
    step, others = cut.after.step, [second]
    return Finding(
        "torn_access", first, node, step, is_certain, False, others, others, needs_node=True
    )
