"""What start-up code has left out: a register's first value, some copying, or constructors."""

from collections.abc import Iterator
from dataclasses import replace

from unconcealer.arch.model import Place
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.leads import steering
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import Use
from unconcealer.causes.run.reach import reach
from unconcealer.causes.trails import is_initialising
from unconcealer.runtimes.libc import is_global_constructor

_LONGEST_TRAIL = 8  # steps


def check(inspection: Inspection) -> Iterator[Finding]:
    record = inspection.run.execution.record
    if record.is_from_start and not record.interventions and inspection.run.code.model.has_null:
        yield from _uncopied_data(inspection)
        yield from _uncopied_code(inspection.run)
        yield from _unconstructed(inspection)
        yield from _unset_register(inspection)


def _uncopied_data(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for load in inspection.variable_loads:
        address, size, value = load.access
        initial = run.code.program.initial_value(address, size)
        if None in (initial, value) or initial == value or run.execution.has_gap(-1, load.step):
            continue
        facts: Facts = {"variable": Memory(address, size), "initial": Value(initial, size)}
        if not (stores := run.execution.last_stores(load.step, address, size)):
            yield _at_start(run, "starts uncopied", Event("uncopied", load.step, facts), load.node)
            return
        if _is_first_filling(run, store := stores[0], address):
            event, leads = Event("miscopied", store.step, facts), _sources(inspection, store)
            finding = Finding("uninitialised", event, load.node, store.step, has_equal_rival=True)
            yield replace(finding, leads={"value": leads})
            return


def _is_first_filling(run: Run, store: Use, address: int) -> bool:
    """Any later one before `main` is the program's own set-up."""
    first, last = run.sweep(store)
    is_first = not run.execution.last_stores(store.step, address, 1)
    return is_first and first != last and is_initialising(run, store.step)


def _sources(inspection: Inspection, store: Use) -> list[Definition]:
    """What decided where a copy's value was read from."""
    flow = inspection.run.flow
    made = (flow.definition(store.step, at) for at in flow.effect(flow.stored_by(store)).sources)
    loads = (load for found in made if found for load in flow.loads(found))
    return [lead for load in loads for lead in steering(inspection, load)]


def _uncopied_code(run: Run) -> Iterator[Finding]:
    """A function that is to run from RAM."""
    execution, program = run.execution, run.code.program
    is_copied = [
        program.initial_value(site.instruction.address, 1) is not None for site in execution.sites
    ]
    for step in execution.steps_where(is_copied)[:1].tolist():
        function = run.function_at(step)
        is_there = execution.has_gap(-1, step) or execution.last_stores(step, execution.pc(step), 1)
        if function and not is_there and not program.loaded(function.address, 1):
            use = Event("uncopied code", max(step - 1, 0), {"callee": function.name})
            yield _at_start(run, "starts without code", use, None)


def _unconstructed(inspection: Inspection) -> Iterator[Finding]:
    """A global that was never set, where a constructor that would have seen to it never ran."""
    run, code = inspection.run, inspection.run.code
    ends = (trail.nodes[-1] for trail in inspection.symptom.trails if trail.ending == "unset")
    for node in ends if code.program.symbols.has_cplusplus and not run.execution.gaps else ():
        reads = (code.globals_at(read.address) for read in run.flow.loaded(node.definition))
        makers = [s.address for s in code.program.symbols if is_global_constructor(s.name)]
        if not (variable := next((path[0] for path in reads if path), None)):
            continue
        ways = (reach(code, at, run.fixed) for at in makers)
        span = range(variable.address, variable.address + variable.size)
        if not any(map(run.calls.of, makers)) and any(way.writes(span) for way in ways):
            use = Event("unconstructed", node.step, {"object": variable})
            yield _at_start(run, "starts unconstructed", use, node)


def _at_start(run: Run, omission: str, use: Event, node: Node | None) -> Finding:
    """It is put on the call of `main`, if that has a line."""
    starts = (use._replace(name=omission, step=call.start) for call in run.calls.named("main")[:1])
    cause = next((event for event in starts if run.lines.place(event.step)), use)
    return Finding("uninitialised", cause, node, use.step, True, support=[use])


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
