"""A fault: which instruction took it, and which of its operands was wrong."""

from collections.abc import Iterator
from dataclasses import replace

from unconcealer.arch.flow import is_in_empty_loop
from unconcealer.arch.model import Place, Problem
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Finding, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.code import NEAR_NULL
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import Use
from unconcealer.causes.symptoms import assertions, jumps
from unconcealer.causes.symptoms.settings import RecordedConfiguration, misconfigured
from unconcealer.causes.symptoms.symptom import Symptom
from unconcealer.causes.trails import Concern, follow
from unconcealer.core.architecture import FaultState

_STACK_ADJUSTMENTS = 4
_NEAR_STACK, _REACH = 1024, 2048  # bytes


def fault(run: Run, graph: Graph, state: FaultState) -> Symptom:
    execution, last = run.execution, run.execution.last
    instruction = execution.instruction(last)
    problem = run.code.model.problem(state, execution.instruction(last - 1) if last else None)
    if state.kind == "unhandled_interrupt":
        symptom = Symptom(Event("no handler", last, {"fault_type": state.kind}), None)
        if run.code.model.stacking and _is_in_one_vector(run, last):
            spin = Finding("unhandled_interrupt", Event("handler spins", last), None, last)
            return replace(symptom, findings=[spin])
        return misconfigured(run, graph, symptom, "no_handler", state)
    is_astray = not run.code.is_sound(instruction) or run.code.is_rom(instruction.address)
    is_unfetched = problem == "protection" and "IACCVIOL" in state.decoded
    if problem != "stacking" and (is_astray or is_unfetched or problem in ("fetch", "state")):
        symptom = jumps.wild_run(run, graph, state, problem)
    else:
        symptom = _of_instruction(run, graph, state, problem)
    symptom.findings += _return_to_nowhere(run, symptom)
    symptom.seeds += jumps.odd_transfers(run, graph)
    return symptom


def _is_in_one_vector(run: Run, step: int) -> bool:
    """Whether it is in a handler with work of its own, and not a default that many share."""
    handler, function = run.calls.at(step).handler, run.function_at(step)
    if not handler or not function or is_in_empty_loop(run.code.context, function.address):
        return False
    vector = ((run.calls.entry_point(handler) or 0) | 1).to_bytes(run.code.word_size, "little")
    return sum(segment.data.count(vector) for segment in run.code.program.segments) == 1


def _return_to_nowhere(run: Run, symptom: Symptom) -> Iterator[Finding]:
    """Some ports give a task's function no return address, in place of a function that reports."""
    jump, trail = symptom.jump, next(iter(symptom.trails), None)
    if not (run.code.kernel and jump and trail and symptom.kind == "null_pointer"):
        return
    calls, origin = [*run.calls.at(jump.step).thread()], trail.nodes[-1].step
    is_outermost = all(call.kind in ("root", "tail") for call in calls)
    if run.execution.instruction(jump.step).kind != "return" or not is_outermost:
        return
    if origin < calls[-1].start and run.code.is_in_kernel(run.execution.pc(origin)):
        yield assertions.returned_task(run, jump.step, "null_pointer")


def _of_instruction(run: Run, graph: Graph, state: FaultState, problem: Problem) -> Symptom:
    last, semantics = run.execution.last, run.execution.semantics(run.execution.last)
    step = last - (problem == "system_call")
    facts = {"fault_type": state.kind, "instruction": run.execution.instruction(step).text}
    symptom = Symptom(Event("fault", step, facts), None, problem)
    if problem in ("system_call", "coprocessor", "no_handler"):
        return misconfigured(run, graph, symptom, problem, state)
    if problem == "privilege":
        finding = Finding("illegal_instruction", Event("privileged", last, facts), None, last, True)
        return replace(symptom, findings=[finding])
    if problem == "protection" and not semantics.operands:
        return misconfigured(run, graph, symptom, problem, state)
    if problem == "stacking" or (state.kind == "lockup" and not semantics.operands):
        event = Event("lost frame", last, facts)
        if given := _wild_stack(run):
            trail = follow(run, graph, Node(given), run.flow.effect(given).sources[0], "address")
            return Symptom(event, "bad_pointer", "access", [trail])
        refused = replace(state, address=run.flow.read(last, "sp"))
        if _is_stack_shut_out(run, refused):
            symptom = Symptom(event, "protection_violation")
            return misconfigured(run, graph, symptom, "protection", refused)
        symptom, setup = Symptom(event, None, "stacking"), RecordedConfiguration(run)
        if not run.execution.gaps and run.code.model.misconfiguration("stacking", state, setup):
            symptom = misconfigured(run, graph, symptom, "stacking", state)
            symptom.problem = "access"  # for nothing has grown
        return symptom
    if problem == "division" and semantics.effects:
        node, divisor = Node(Definition(last, 0)), semantics.effects[0].sources[-1]
        trail = follow(run, graph, node, divisor, "zero")
        return Symptom(Event("division", last, facts), "divide_by_zero", problem, [trail])
    if semantics.operands and problem != "instruction":
        return _of_access(run, graph, state, problem)
    # A compiler turns a path that it takes for impossible into a trap.
    if run.code.model.has_null:
        event = Event("shared trap", last, facts) if run.lines.is_unplaced(last) else symptom.event
        symptom = assertions.tested(run, graph, event, last, "illegal_instruction")
    symptom.findings.append(Finding("illegal_instruction", Event("trap", last, facts)))
    return symptom


def _is_stack_shut_out(run: Run, refused: FaultState) -> bool:
    """Whether it has not been used since a setting forbade that, and so has not grown either."""
    execution = run.execution
    found = run.code.model.misconfiguration("protection", refused, RecordedConfiguration(run))
    if not found or found.step is None or not run.code.is_ram((refused.address or 0) - 1):
        return False
    uses = execution.steps_where(execution.uses_stack)
    return not ((uses > found.step) & (uses < execution.last)).any()


def _wild_stack(run: Run) -> Definition | None:
    """The step that gave `sp` an address far from RAM. Such a stack has not grown there."""
    step = run.execution.last
    for _ in range(_STACK_ADJUSTMENTS):
        if not (given := run.flow.definition(step, "sp")):
            break
        step, sources = given.step, run.flow.effect(given).sources
        if sources and "sp" not in sources:
            top = run.flow.read(step + 1, "sp") or 0
            is_near = any(run.code.is_ram(top + offset) for offset in (-1, _NEAR_STACK))
            return given if run.flow.effect(given).operation == "copy" and not is_near else None
    return None


def _bad_bases(run: Run, symptom: Symptom, parts: list[Place]) -> Iterator[Finding]:
    """The linker reaches variables through a register, which start-up code has to set."""
    last, nodes = run.execution.last, (node for trail in symptom.trails for node in trail.nodes)
    effects = (run.flow.effect(node.definition) for node in nodes)
    bases = {*parts, *(base for effect in effects if effect.constant for base in effect.sources)}
    for register in (name for name in run.code.model.fixed_registers if name in bases):
        value = run.flow.read(last, register)
        if value is not None and not any(map(run.code.is_memory, (value, value - _REACH))):
            made = run.flow.last_write(last, register)
            facts = {"setting": register, "consequence": "does not point at the variables"}
            event = Event("setting" if made else "never set", made.step if made else last, facts)
            yield Finding("bad_pointer", event, broken_at=event.step, is_certain=True)


def _is_through_null(run: Run, use: Use, address: int) -> bool:
    """Where flash begins at 0, a small program's constants are near null too."""
    code, pointer = run.code, run.pointers.of_access(use) if address < NEAR_NULL else None
    is_after_code = pointer and pointer.root > (code.program.entry or 0)
    is_constant = is_after_code and code.is_pointer(address) and not code.function_at(address)
    return address < NEAR_NULL and not is_constant


def _is_spare_flash(run: Run, address: int) -> bool:
    """Where a program might keep its settings."""
    region = run.code.context.board.region_at(address)
    is_flash = region and region.kind == "rom" and run.code.is_pointer(address)
    return bool(is_flash) and not run.code.program.loaded(address, 1)


def _of_access(run: Run, graph: Graph, state: FaultState, problem: Problem) -> Symptom:
    execution, code, last = run.execution, run.code, run.execution.last
    accesses = [execution.access(last, n) for n in range(len(execution.semantics(last).operands))]
    reported = (n for n, a in enumerate(accesses) if a and a.overlaps(state.address or -1, 1))
    use = Use(last, next(reported, 0))
    operand, access = execution.operand(use), accesses[use.slot]
    address = access.address if access else state.address or 0
    is_good = code.is_pointer(address)
    is_bus_error = problem == "access" and state.kind != "hardfault"
    if problem == "access" and address % min(operand.size, 4) and state.kind == "hardfault":
        problem = "alignment"  # a Cortex-M0 does not say
    kind = "null_pointer" if _is_through_null(run, use, address) else "bad_pointer"
    is_paged = state.kind.endswith("page_fault") and kind != "null_pointer"
    if state.kind == "write_to_code":
        is_data = code.program.symbols and not code.function_at(address)
        name = "access to constant" if is_data else "access to code"
        name = "null access" if kind == "null_pointer" else name
    elif problem == "alignment" and is_good:
        kind, name = "unaligned_access", "unaligned access"
    elif is_good or (problem == "protection" and (is_paged or code.model.is_device(address))):
        kind, name, problem = "protection_violation", "forbidden access", "protection"
    else:
        name = "null access" if kind == "null_pointer" else "wild access"
    facts = {"fault_type": state.kind, "instruction": execution.instruction(last).text}
    verb = "wrote to" if operand.is_store else "read from"
    event = Event(name, last, {**facts, "verb": verb, "address": Value(address)})
    effects = execution.semantics(last).effects
    number = next(n for n, e in enumerate(effects) if use.slot in (e.target, *e.sources))
    node = Node(Definition(last, number))
    symptom = Symptom(event, kind, problem, seeds=[node], access=use)
    parts = [*operand.base, *filter(None, [operand.index_register])]
    values = {part: run.flow.read(last, part) or 0 for part in parts}
    # With a good pointer, it is the index that is wrong.
    indexes = [part for part in parts if not code.is_pointer(values[part])]
    if len(parts) == 2 and len(indexes) == 1:
        symptom.trails.append(follow(run, graph, node, indexes[0], "value"))
    elif parts and parts[0] not in ("sp", *code.model.fixed_registers):
        concern: Concern = "alignment" if kind == "unaligned_access" else "address"
        pointer = parts[0] if operand.scale != 1 else max(parts, key=values.__getitem__)
        pointer = min(parts, key=values.__getitem__) if kind == "null_pointer" else pointer
        symptom.trails.append(follow(run, graph, node, pointer, concern))
    elif not parts:
        symptom.findings.append(Finding(kind, event._replace(name="fixed address"), node))
    symptom.findings += _bad_bases(run, symptom, parts)
    if is_bus_error and operand.is_store and _is_spare_flash(run, address):
        refused = event._replace(name="write to flash")
        symptom.findings.append(Finding(kind, refused, node, last, has_equal_rival=True))
    if kind in ("protection_violation", "unaligned_access"):
        return misconfigured(run, graph, symptom, problem, replace(state, address=address))
    return symptom
