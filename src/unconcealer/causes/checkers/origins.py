"""Where no rule was broken: the step that made the wrong value."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use
from unconcealer.causes.trails import Trail


def check(inspection: Inspection) -> Iterator[Finding]:
    kind = inspection.symptom.kind
    for trail in inspection.symptom.trails[:1]:
        if kind and (found := origin_of(inspection.run, trail)):
            is_null = trail.is_through_null and kind in ("bad_pointer", "missing_thumb_bit")
            is_refused = trail.ending == "unset" and _is_refused_by_library(inspection)
            broken_at = found[0].step if is_refused else None
            yield Finding("null_pointer" if is_null else kind, *found, broken_at)


def _is_refused_by_library(inspection: Inspection) -> bool:
    """A kernel's or a driver's check of its arguments is not in doubt."""
    run, tests = inspection.run, inspection.symptom.seeds[:1]
    is_assertion = inspection.failure.reason == "assertion"
    return is_assertion and any(run.code.is_library(run.execution.pc(t.step)) for t in tests)


def origin_of(run: Run, trail: Trail) -> tuple[Event, Node] | None:
    if trail.ending in ("outside", "lost"):
        return None
    node = _first_use(run, trail.nodes) if trail.ending == "constant" else trail.nodes[-1]
    effect = run.flow.effect(node.definition)
    value = Value(run.flow.value(node.definition), 1 if run.code.model.register_bits == 8 else None)
    if trail.ending == "calculation":
        instruction = run.execution.instruction(node.step).text
        return Event("computed", node.step, {"value": value, "instruction": instruction}), node
    slots = [effect.target] if trail.ending == "constant" else list(effect.sources)
    accesses = (run.execution.access(node.step, slot) for slot in slots if isinstance(slot, int))
    if not (access := next(filter(None, accesses), None)):
        facts: Facts = {"value": value, **_table_of(run, trail.nodes[-1])}
        return (Event("constant", node.step, facts), node) if slots else None
    name = "stored constant" if trail.ending == "constant" else trail.ending
    return Event(name, node.step, {"value": value, "variable": Memory(*access[:2])}), node


def _table_of(run: Run, load: Node) -> Facts:
    """A constant that a pointer led to is data, and no literal of the function's."""
    uses = (use for use in run.flow.loads(load.definition) if run.execution.operand(use).base)
    reads = (run.execution.access(*use) for use in uses)
    return next(({"table": Memory(*read[:2])} for read in reads if read), {})


def _first_use(run: Run, nodes: list[Node]) -> Node:
    """Compilers share small constants, so the step to name is the first that uses this one."""
    line = run.lines.of_site(run.execution.site_of[nodes[-1].step])
    if not run.code.program.debug.has_lines_for_constants(run.execution.pc(nodes[-1].step)):
        line = None
    maker, previous = run.calls.at(nodes[-1].step), nodes[-1]
    for node in reversed(nodes):
        owner = run.calls.at(node.step)
        if owner is not maker and run.code.model.has_null:
            return previous if maker in owner.ancestry() else nodes[-1]
        slot = run.flow.effect(node.definition).target
        if isinstance(slot, int) and not _is_save(run, Use(node.step, slot)):
            is_shared = (run.flow.value(node.definition) or 0) <= 0xFF
            is_same = run.lines.of_site(run.execution.site_of[node.step]) == line
            return node if is_shared or is_same or line is None else previous
        previous = node
    return nodes[-1]


def _is_save(run: Run, store: Use) -> bool:
    execution = run.execution
    if run.lines.of_site(execution.site_of[store.step]) is None:
        return True
    base, access = execution.operand(store).base, execution.access(*store)
    is_in_frame = any(run.code.is_frame_register(execution.pc(store.step), r) for r in base)
    frame = run.calls.at(store.step)
    return is_in_frame and not (access and run.objects_at(access.address, frame, store.step))
