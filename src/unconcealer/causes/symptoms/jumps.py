"""A wild run: how execution came to be where the program has no code for it."""

import numpy as np

from unconcealer.arch.model import Effect, Operand, Problem
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.code import NEAR_NULL
from unconcealer.causes.run.execution import MemoryAccess
from unconcealer.causes.run.relocation import moved_code
from unconcealer.causes.symptoms.settings import misconfigured
from unconcealer.causes.symptoms.symptom import Symptom
from unconcealer.causes.trails import Trail, follow
from unconcealer.core.architecture import FaultState

_VERBS = {"call": "called", "return": "returned to", "resume": "returned to"}
_ODD_TRANSFERS, _RECENT = 4, 5000


def wild_run(run: Run, graph: Graph, state: FaultState, problem: Problem) -> Symptom:
    execution, code, last = run.execution, run.code, run.execution.last
    place = Memory(state.pc) if state.pc else Value(0)  # null, whatever the board has there
    facts: Facts = {"fault_type": state.kind, "place": place}
    symptom = Symptom(Event("wild run", last, facts), None, problem)
    if not (left := _departure(run)):
        symptom.limit = Event("no departure", last)
        return symptom
    step, landed = left
    arrival = execution.instruction(landed)
    if code.changed_bytes(arrival) and code.is_instruction(arrival.address):
        return _overwritten_code(run, graph, symptom, landed)
    jump = run.flow.assignment(step, "pc")
    effect = run.flow.effect(jump) if jump else None
    is_indirect = bool(effect and effect.sources and effect.operation != "compare")
    target = run.flow.value(jump) if jump and is_indirect else None
    is_elsewhere = target is not None and target | 1 != arrival.address | 1
    if state.kind == "invalid_pc" and _is_nested_switch(run, step):
        return misconfigured(run, graph, symptom, "nested_switch", state)
    is_elsewhere &= code.model.has_null and state.kind != "invalid_pc"
    if (execution.is_entry(step) and not is_indirect) or is_elsewhere:
        return misconfigured(run, graph, _with_vector(run, graph, symptom), "no_handler", state)
    # QEMU fetches nothing in the wrong state, unless the address is that of a word.
    is_there = (
        code.is_instruction(arrival.address) if problem == "state" else code.is_sound(arrival)
    )
    is_real_code = is_there and (code.is_entry_point(arrival.address) or not is_indirect)
    if is_real_code and problem in ("protection", "fetch") and state.kind != "invalid_pc":
        return misconfigured(run, graph, symptom, "protection", state)
    if not jump or not is_indirect:
        return _of_direct_transfer(run, graph, symptom, step, landed)
    verb = _VERBS.get(execution.instruction(step).kind, "jumped to")
    name = "vectored" if execution.is_entry(step) else "jump"
    symptom.jump = Event(name, step, {"verb": verb, "target": Value(arrival.address)})
    is_pushed = code.model.pushes_return_address and execution.instruction(step).kind == "return"
    if is_pushed and code.is_just_inside_label(arrival.address):
        symptom.jump = Event("lands inside", step, {"place": Memory(arrival.address)})
    symptom.kind = "null_pointer" if arrival.address < NEAR_NULL else "bad_pointer"
    if is_real_code and problem == "state":
        symptom.kind = "missing_thumb_bit"
        if step in execution.exits:  # a frame has that bit in its status word
            jump = run.flow.assignment(step, "flags") or jump
    symptom.trails = trails_of_target(run, graph, Node(jump))
    return symptom


def _is_nested_switch(run: Run, step: int) -> bool:
    """Whether it returns from a handler that has changed tasks, but had interrupted another."""
    handler, stacking = run.calls.at(step).handler, run.code.model.stacking
    moved = run.flow.definition(step, stacking.stack_pointer) if stacking else None
    is_nested = handler and handler.parent and handler.parent.handler
    return bool(handler and is_nested and moved and moved.step > handler.start)


def odd_transfers(run: Run, graph: Graph) -> list[Node]:
    """A damaged address can lead into real code, which then crashes in its own way."""
    execution, code = run.execution, run.code
    odd = [step for step in run.calls.strays if not code.is_library(execution.pc(step))]
    for call in reversed(run.calls.activations[-_RECENT:]):
        if call.kind == "call" and execution.instruction(call.start).target is None:
            target = execution.successor(call.start)
            if target is not None and not code.is_rom(target) and not code.is_entry_point(target):
                odd.append(call.start)
    jumps = (run.flow.assignment(step, "pc") for step in sorted(odd)[-_ODD_TRANSFERS:])
    trails = (trail for jump in jumps if jump for trail in trails_of_target(run, graph, Node(jump)))
    return [node for trail in trails for node in trail.nodes]


def trails_of_target(run: Run, graph: Graph, jump: Node) -> list[Trail]:
    """Of an address in two bytes, the one that was written last comes first."""
    sources = run.flow.effect(jump.definition).sources
    trails = [follow(run, graph, jump, source, "address") for source in sources]
    return sorted(trails, key=lambda t: max((n.step for n in t.nodes if n.load), default=-1))[::-1]


def _departure(run: Run) -> tuple[int, int] | None:
    """The last step of the program's own, and the first wild one. A wild run may cross a ROM."""
    execution, code = run.execution, run.code
    is_sound = np.array([code.is_sound(site.instruction) for site in execution.sites])
    is_sound |= moved_code(run)
    is_own = is_sound & [not code.is_rom(site.instruction.address) for site in execution.sites]
    own = execution.steps_where(is_own)
    position = int(np.searchsorted(own, execution.last))
    while position and (handler := run.calls.at(own.item(position - 1)).handler):
        is_switch = handler.end in execution.exits or execution.last == handler.end + 1
        if not handler.has_returned or is_switch:
            break
        position = int(np.searchsorted(own, handler.start))
    if not position:
        return None
    step = own.item(position - 1)
    following = step + 1
    while following < execution.last:
        handler = run.calls.started_at(following) if execution.is_entry(following) else None
        if handler and handler.has_returned:
            following = handler.end + 1
        elif handler or is_sound[execution.site_of[following]]:
            step, following = following, following + 1
        else:
            break
    return step, following


def _of_direct_transfer(
    run: Run, graph: Graph, symptom: Symptom, step: int, landed: int
) -> Symptom:
    execution, code = run.execution, run.code
    instruction, target = execution.instruction(step), execution.pc(landed)
    if instruction.target == target and code.changed_bytes(instruction):
        return _overwritten_code(run, graph, symptom, step)
    # Code may have been included as bytes, as a music player is.
    if instruction.target == target and code.changed_bytes(execution.instruction(execution.last)):
        return _overwritten_code(run, graph, symptom, execution.last)
    name = "jump into data" if instruction.target == target else "run into data"
    event = Event(name, step, {"target": Value(target)})
    symptom.findings.append(Finding("runs_into_data", event, broken_at=step, is_certain=True))
    return symptom


def _overwritten_code(run: Run, graph: Graph, symptom: Symptom, step: int) -> Symptom:
    instruction = run.execution.instruction(step)
    address = run.code.changed_bytes(instruction)[0]
    byte = instruction.code[address - instruction.address]
    symptom.jump = Event("overwritten code", step, {"place": Value(instruction.address)})
    symptom.kind = "code_overwritten"
    if instruction.target is not None and _is_patched_by_name(run, step):
        verb = _VERBS.get(instruction.kind, "jumped to")
        symptom.jump = Event("jump", step, {"verb": verb, "target": Value(instruction.target)})
        symptom.kind = "null_pointer" if instruction.target < NEAR_NULL else "bad_pointer"
    symptom.trails = [trail_of_memory(run, graph, step, MemoryAccess(address, 1, byte))]
    if run.code.model.modifies_operands and address == instruction.address:
        for node in symptom.trails[0].nodes[1:2]:
            if run.execution.semantics(node.step).operands == (
                Operand(True, 1, (), None, address),
            ):
                event = Event("wrote opcode", node.step, {"place": Value(address)})
                symptom.findings.append(Finding("code_overwritten", event, node, node.step))
    return symptom


def _is_patched_by_name(run: Run, step: int) -> bool:
    """Whether a library keeps a pointer in its operand, as cc65's does for a call through one."""
    execution, instruction = run.execution, run.execution.instruction(step)
    changed = run.code.changed_bytes(instruction)
    stores = [store for address in changed for store in execution.last_stores(step, address, 1)]
    is_librarys = run.code.is_library(instruction.address) and run.code.is_sound(instruction)
    return is_librarys and all(execution.operand(use).displacement in changed for use in stores)


def _with_vector(run: Run, graph: Graph, symptom: Symptom) -> Symptom:
    symptom.jump = Event(
        "vectored", run.execution.last, {"target": Value(run.execution.pc(run.execution.last))}
    )
    return symptom


def trail_of_memory(run: Run, graph: Graph, step: int, read: MemoryAccess) -> Trail:
    """As if a step had loaded these bytes."""
    own = run.execution.semantics(step)
    effect = Effect("", "copy", (len(own.operands),))
    run.execution.exits[step] = own._replace(
        effects=(*own.effects, effect), operands=(*own.operands, Operand(False, read.size))
    )
    run.execution.frames.setdefault(step, []).append(read)
    found = run.flow.assignment(step, "")
    assert found
    return follow(run, graph, Node(found), len(own.operands), "value")
