"""From a step that broke a rule to the values and the calls that made it do so."""

from itertools import chain, islice, pairwise, takewhile

from unconcealer.arch.model import Place
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.code import NEAR_NULL
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import Use
from unconcealer.causes.run.heap import Block
from unconcealer.core.program import Extent, SourceLine

_SHARED_WRAPPER = 3  # places that call it
_FAR = 1 << 20
_LONGEST_TRAIL, _DEEPEST_CALL = 30, 8
_STEERING = 300  # nodes
_INLINED = 12  # steps to either side of a call


def steering(inspection: Inspection, use: Use) -> list[Definition]:
    """What decided where an access went, and that it was made at all."""
    run, graph = inspection.run, inspection.graph
    placement = run.lines.place(use.step)
    if placement and placement.step != use.step:  # all that the library was given
        places: list[tuple[int, Place]] = [
            (placement.step + 1, register) for register in run.code.arguments[:3]
        ]
        step = placement.step
    else:
        operand, step = run.execution.operand(use), use.step
        places = [(step, place) for place in (*operand.base, operand.index_register) if place]
    found = [producer for at, place in places for producer in graph.producers(at, place)]
    return [*found, *filter(None, [graph.decision(step)])]


def overlong_call(
    inspection: Inspection, use: Use, buffer: Extent
) -> tuple[Activation, int] | None:
    """A call into another file that was given the buffer, and next to it too great a length."""
    run, end = inspection.run, buffer.address + buffer.size
    access, placement = run.execution.access(*use), run.lines.place(use.step)
    if not (placement and isinstance(placement.line, SourceLine) and run.code.model.has_null):
        return None
    if not access or access.address + access.size <= end:
        return None
    unit = max(buffer.element_size, 1)
    bases = (inspection.graph.producers(use.step, b) for b in run.execution.operand(use).base)
    seeds = [Node(found) for found in chain(steering(inspection, use), *bases)]
    slice_ = inspection.graph.slice(seeds, _STEERING)
    under_way = reversed([*islice(run.calls.at(placement.step).thread(), _DEEPEST_CALL)])
    # An earlier call may have put both into a struct.
    keepers = (_own_call(run, node.step) for node in slice_ if node.load)
    for call in dict.fromkeys((*under_way, *keepers)):
        line = run.lines.of_site(run.execution.site_of[call.start]) if call.kind != "root" else None
        is_drivers = call.end < use.step and run.code.is_library(run.calls.entry_point(call) or 0)
        if not isinstance(line, SourceLine) or (
            line.file == placement.line.file and not is_drivers
        ):
            continue
        registers = run.code.arguments_of(entry := run.calls.entry_point(call))
        registers = registers[: run.code.program.debug.fixed_arguments(entry or 0)]
        given = [run.flow.read(call.start + 1, register) for register in registers]
        after = ((n + 1, start, length) for n, (start, length) in enumerate(pairwise(given)))
        before = ((n, start, length) for n, (length, start) in enumerate(pairwise(given)))
        for position, start, length in (*after, *before):
            if not (start and length and buffer.covers(start)):
                continue
            if (
                length >= NEAR_NULL
                and given[position + 1 :][:1] == [start]
                and run.code.is_constant(length)
            ):
                continue  # it is a text's address
            room = end - start
            is_told_room = any(
                n and room - unit <= n * scale <= room for n in given for scale in (1, unit)
            )
            is_within = access.address - start < length * unit < _FAR
            made = arguments(inspection, call, (position,)) if is_within else []
            # A driver's count keeps a later handler going only by what it leaves unchanged.
            is_heeded = (is_drivers and is_within) or any(n.definition in made for n in slice_)
            if is_heeded and not is_told_room:
                return call, length
    return None


def _own_call(run: Run, step: int) -> Activation:
    """Of a step in a library, the programmer's call that led there."""
    own = run.lines.place(step)
    return (own and own.step != step and run.calls.started_at(own.step)) or run.calls.at(step)


def has_leapt(inspection: Inspection, use: Use, start: int) -> bool:
    """Whether another line's arithmetic threw the faulting pointer far from its object."""
    run, symptom = inspection.run, inspection.symptom
    access = run.execution.access(*use)
    if use != symptom.access or not access or abs(access.address - start) < _FAR:
        return False
    made = (t.nodes[-1].step for t in symptom.trails if t.ending == "calculation")
    lines = {placement.line for s in (use.step, *made) if (placement := run.lines.place(s))}
    return len(lines) > 1


def arguments(
    inspection: Inspection, call: Activation, positions: tuple[int, ...]
) -> list[Definition]:
    registers = (inspection.run.code.arguments[position] for position in positions)
    return [found for r in registers for found in inspection.graph.producers(call.start + 1, r)]


def allocating_call(run: Run, block: Block) -> Activation:
    """The call that chose a block's size: a wrapper passes its own argument on, and returns."""
    call = block.allocation
    while (caller := call.parent) and caller.kind in ("call", "tail") and caller.has_returned:
        given = [run.flow.read(caller.start + 1, register) for register in run.code.arguments[:4]]
        is_returned = run.flow.read(caller.end + 1, run.code.arguments[0]) == block.address
        is_library = run.lines.of_site(run.execution.site_of[call.start]) is None
        is_passed_on = block.size in given and _is_forwarded(run, call, caller, block.size)
        if not is_library and not (is_returned and is_passed_on):
            break
        call = caller
    return call


def releasing_call(
    run: Run, release: Activation, address: int, use: int, header: int = 0
) -> Activation:
    """The call that chose to free a block, but none that is still under way at its later use.

    A wrapper frees its own argument, and either does nothing else or serves the whole program.
    The argument may lie up to `header` bytes into the block.
    """
    call = release
    while (caller := call.parent) and caller.kind in ("call", "tail") and caller.end < use:
        is_library = run.lines.of_site(run.execution.site_of[call.start]) is None
        if not is_library and not (
            _is_forwarded(run, call, caller, address, header)
            and (_is_general(run, caller) or _does_nothing_else(run, caller, call, address))
        ):
            break
        call = caller
    return call


def inlined_wrappers(run: Run, call: Activation) -> int:
    """How many of the functions that were inlined around a call make no other, and no store."""
    if not (callers := run.lines.inlining(call.start)) or not call.parent:
        return 0
    around = (
        *islice(run.calls.own_steps(call.parent, call.start - 1, call.parent.start), _INLINED),
        *islice(run.calls.own_steps(call.parent, call.end + 1, call.parent.end), _INLINED),
    )
    work = [step for step in around if _has_effect(run, step)]
    given = run.flow.definition(call.start + 1, run.code.arguments[0])
    for address, _, value in run.flow.loaded(given) if given else ():
        if given and run.code.globals_at(address) and run.code.is_ram(value or 0):
            work.append(given.step)  # it finds its block, and is not given it
    busy = {at.line for step in work for at in run.lines.inlining(step)}
    idle = list(takewhile(lambda caller: caller.line not in busy, callers))
    return idle[-1].depth if idle else 0


def sizing_depth(inspection: Inspection, call: Activation, block: Block) -> int:
    """How many of the functions inlined around an allocation only pass its size on."""
    run = inspection.run
    if call is not block.allocation or not (depth := inlined_wrappers(run, call)):
        return 0
    wrapping = {at.line for at in run.lines.inlining(call.start)[:depth]}
    given = arguments(inspection, call, block.contract.size)
    made = (found.step for found in given if run.flow.effect(found).operation != "copy")
    is_own = any(at.line in wrapping for step in made for at in run.lines.inlining(step))
    has_source = all(run.flow.effect(found).sources for found in given)
    return depth if has_source and not is_own else 0


def _has_effect(run: Run, step: int) -> bool:
    semantics = run.execution.semantics(step)
    is_store = any(each.is_store and each.base != ("sp",) for each in semantics.operands)
    return is_store or semantics.instruction.kind == "call"


def _is_forwarded(
    run: Run, call: Activation, caller: Activation, value: int | None, slack: int = 0
) -> bool:
    """Whether one of a call's arguments has this value, and was only copied from the caller's."""
    flow = run.flow
    for register in run.code.arguments[:4]:
        given = flow.read(call.start + 1, register)
        if given is None or value is None or not 0 <= given - value <= slack:
            continue
        found = flow.definition(call.start + 1, register)
        for _ in range(_LONGEST_TRAIL):
            if not found or found.step <= caller.start:
                return not found or isinstance(flow.effect(found).target, str)
            effect = flow.effect(found)
            if (
                effect.operation not in ("copy", "add")
                or len(effect.sources) != 1
                or not -slack <= effect.constant <= 0
            ):
                break
            if not (found := flow.definition(found.step, effect.sources[0])):
                break
    return False


def _is_general(run: Run, function: Activation) -> bool:
    """Whether it has many callers, or is a destructor, which `delete` calls."""
    symbol = run.code.function_at(entry := run.calls.entry_point(function) or -1)
    callers = {run.execution.site_of[call.start] for call in run.calls.of(entry)}
    return len(callers) >= _SHARED_WRAPPER or bool(symbol and "::~" in symbol.name)


def _does_nothing_else(run: Run, caller: Activation, call: Activation, address: int) -> bool:
    """Whether all its stores are to the stack, or to the block that it frees."""
    rows, sp = run.execution.rows, run.flow.read(caller.start, "sp") or 0
    block = run.heap.block_at(address, call.start)
    for span in ((caller.start, call.start), (call.end + 1, caller.end)):
        between = run.execution.rows_between(*span)
        for at in rows.addresses[between][rows.is_store[between]][:64].tolist():
            if not 0 < sp - at < 256 and not (block and block.covers(at)):
                return False
    return True
