"""What start-up code has left out: a register's first value, or the copying of variables."""

from collections.abc import Iterator

from unconcealer.arch.model import Place
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Facts, Finding, Memory
from unconcealer.causes.run import Run

_LONGEST_TRAIL = 8  # steps


def check(inspection: Inspection) -> Iterator[Finding]:
    record = inspection.run.execution.record
    if record.is_from_start and not record.interventions and inspection.run.code.model.has_null:
        yield from _uncopied_data(inspection)
        yield from _unset_register(inspection)


def _uncopied_data(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for load in inspection.variable_loads:
        address, size, value = load.access
        initial = run.code.program.initial_value(address, size)
        if None in (initial, value) or initial == value or run.execution.has_gap(-1, load.step):
            continue
        if not run.execution.last_stores(load.step, address, size):
            facts: Facts = {"variable": Memory(address, size)}
            use = Event("uncopied", load.step, facts)
            calls = run.calls.named("main")[:1]
            starts = [Event("starts uncopied", call.start, facts) for call in calls]
            cause = next((event for event in starts if run.lines.place(event.step)), use)
            yield Finding("uninitialised", cause, load.node, load.step, True, support=[use])
            return


def _unset_register(inspection: Inspection) -> Iterator[Finding]:
    """Of the address that a fault is at. A core that stacks loads its own `sp` at a reset."""
    run, symptom = inspection.run, inspection.symptom
    if run.code.model.stacking or run.execution.gaps:
        return
    if symptom.access:
        step, places = symptom.access.step, run.execution.operand(symptom.access).base
    elif symptom.jump and (jump := run.flow.assignment(symptom.jump.step, "pc")):
        step, places = jump.step, run.flow.effect(jump).sources
    else:
        return
    if places and (register := _never_written(run, step, places[0])):
        facts: Facts = {"setting": register, "consequence": "is used as an address here"}
        kind = symptom.kind or "bad_pointer"
        yield Finding(kind, Event("never set", step, facts), None, step, has_equal_rival=True)


def _never_written(run: Run, step: int, place: Place) -> str | None:
    for _ in range(_LONGEST_TRAIL):
        if not isinstance(place, str) or place in run.code.model.fixed_registers:
            break
        if not (made := run.flow.definition(step, place)):
            return place
        effect = run.flow.effect(made)
        if effect.operation not in ("copy", "add") or len(effect.sources) != 1:
            break
        step, place = made.step, effect.sources[0]
    return None
