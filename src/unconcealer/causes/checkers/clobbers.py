"""Registers that a handler or a callee changed, and that it had to leave alone."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Actor, Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.lines import is_compiled

_NODES_JUDGED, _LONGEST_TRAIL, _LOOKAHEAD = 400, 24, 40
_SYSTEM_CALLS = ("svc", "ecall", "ebreak", "bkpt", "BRK")


def check(inspection: Inspection) -> Iterator[Finding]:
    yield from _by_handlers(inspection)
    yield from _by_callees(inspection)
    if not inspection.run.code.model.preserved_registers:
        yield from _counters(inspection)


def _by_handlers(inspection: Inspection) -> Iterator[Finding]:
    run, execution = inspection.run, inspection.run.execution
    changed: dict[tuple[int | None, int], list[tuple[str, int]]] = {}
    nodes = {execution.site_of[node.step]: node for node in reversed(inspection.nodes)}
    reported: set[tuple[str, int]] = set()
    for handler in reversed(run.calls.activations):
        if handler.kind != "handler" or not handler.has_returned or handler.end >= execution.last:
            continue
        is_call = execution.instruction(max(handler.start - 1, 0)).text.startswith(_SYSTEM_CALLS)
        if is_call or run.calls.at(handler.end + 1) is not handler.parent:
            continue
        path = (run.calls.entry_point(handler), handler.end - handler.start)
        if path not in changed:
            changed[path] = [*_changes(run, handler)]
        for register, offset in changed[path]:
            step, reader = handler.start + offset, _next_reader(run, handler, register)
            if reader is None or (key := (register, execution.site_of[reader])) in reported:
                continue
            values = [run.flow.read(at, register) for at in (handler.start, handler.end + 1)]
            if None in values or values[0] != values[1]:
                reported.add(key)
                facts: Facts = {"register": register, "user": Actor(reader)}
                used = Event("used clobbered", reader, facts)
                node = nodes.get(execution.site_of[reader])
                event = Event("clobbered by handler", step, facts)
                yield Finding(
                    "register_clobber", event, node, reader, True, support=[used], needs_node=True
                )


def _changes(run: Run, handler: Activation) -> Iterator[tuple[str, int]]:
    """Each register that it leaves changed, with how many steps in it first wrote that."""
    model, execution, firsts = run.code.model, run.execution, dict[str, int]()
    owed = model.preserved_registers if model.stacking else model.general_registers
    if handler in run.calls.stack_switchers:
        return
    for step in range(min(handler.end, handler.start + 2000), handler.start, -1):
        for effect in execution.semantics(step).effects:
            if model.stacking and effect.target == model.stacking.stack_pointer:
                return  # it switches tasks, and so means to change them all
            if isinstance(effect.target, str) and effect.target in owed:
                firsts[effect.target] = step
    for register, step in firsts.items():
        if not _is_restored(run, run.flow.definition(handler.end + 1, register), register, handler):
            yield register, step - handler.start


def _is_restored(run: Run, found: Definition | None, register: str, call: Activation) -> bool:
    """Whether it is a copy of what the register held when the call began. True if unknown."""
    for _ in range(_LONGEST_TRAIL):
        if not found or found.step <= call.start:
            return True
        effect = run.flow.effect(found)
        if not effect.sources and run.code.model.modifies_operands:
            stores = run.execution.last_stores(found.step, run.execution.pc(found.step) + 1, 1)
            if stores and stores[0].step > call.start:  # it was saved in this very instruction
                found = run.flow.stored_by(stores[0])
                continue
        if effect.operation != "copy" or not effect.sources:
            return False
        earlier = run.flow.definition(found.step, effect.sources[0])
        if not earlier or earlier.step <= call.start:
            return effect.sources[0] == register or _is_pull(run, found)
        found = earlier
    return True


def _next_reader(run: Run, handler: Activation, register: str) -> int | None:
    execution = run.execution
    for step in range(handler.end + 1, min(handler.end + _LOOKAHEAD, execution.last)):
        site = execution.semantics(step)
        if execution.is_entry(step):
            break
        is_save = any(operand.is_store and operand.base == ("sp",) for operand in site.operands)
        used = [place for o in site.operands for place in (*o.base, o.index_register)]
        if register in used or (not is_save and any(register in e.sources for e in site.effects)):
            return step
        if any(effect.target == register for effect in site.effects):
            break
    return None


def _by_callees(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for node in islice(inspection.nodes, _NODES_JUDGED):
        effect, callee = run.flow.effect(node.definition), run.calls.at(node.step)
        if (
            not node.user
            or node.edge == "control"
            or effect.target not in run.code.model.preserved_registers
        ):
            continue
        is_load = bool(run.flow.loads(node.definition))
        is_callers = run.calls.at(node.user.step) in [*callee.thread()][1:]
        if (
            not is_callers
            or not callee.has_returned
            or (is_load and _is_pull(run, node.definition))
        ):
            continue
        # A Cortex-M0 pops its high registers by way of the low ones.
        if not _is_restored(run, node.definition, str(effect.target), callee):
            facts: Facts = {"register": str(effect.target), "user": Actor(node.user.step)}
            used = Event("used clobbered", node.user.step, facts)
            event = Event("clobbered by callee", node.step, facts)
            yield Finding("register_clobber", event, node, node.user.step, support=[used])


def _counters(inspection: Inspection) -> Iterator[Finding]:
    """Where no convention says what to keep: an index that a loop steps, and its callee resets."""
    run, execution = inspection.run, inspection.run.execution
    for node in islice(inspection.nodes, _NODES_JUDGED):
        effect, loop = run.flow.effect(node.definition), run.calls.at(node.step)
        if effect.sources != (effect.target,) or not isinstance(register := effect.target, str):
            continue
        line = run.lines.of_site(execution.site_of[node.step])
        if line is None or is_compiled(line):
            continue  # a compiler knows what its routines change
        given = run.flow.definition(node.step, register)
        calls = [*run.calls.at(given.step).thread()] if given and register != "sp" else []
        if loop not in calls[1:] or _is_restored(
            run, given, register, call := calls[calls.index(loop) - 1]
        ):
            continue
        turns = execution.instances(execution.site_of[node.step])
        if not (turns := turns[(turns > loop.start) & (turns < call.start)]).size:
            continue
        writes = run.flow.steps_writing(register)
        reset = writes[bisect_right(writes, turns.item(-1))]
        if run.calls.at(reset) is not loop and not _is_update(run, reset, register):
            facts: Facts = {"register": register, "user": Actor(node.step)}
            used = Event("used clobbered", node.step, facts)
            event = Event("clobbered by callee", reset, facts)
            yield Finding("register_clobber", event, node, reset, support=[used])


def _is_update(run: Run, step: int, register: str) -> bool:
    return any(register in effect.sources for effect in run.execution.semantics(step).effects)


def _is_pull(run: Run, load: Definition) -> bool:
    return any(operand.base == ("sp",) for operand in run.execution.semantics(load.step).operands)
