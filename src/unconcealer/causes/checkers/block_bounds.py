"""Accesses that left their heap block. Either the block is too small or the access goes too far."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import HeapAccess, Inspection
from unconcealer.causes.checkers.leads import (
    allocating_call,
    arguments,
    has_leapt,
    sizing_depth,
    steering,
)
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.heap import Block
from unconcealer.runtimes.libc import STRINGS_SCANNED

_NEAR = 64  # bytes


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for use, access, block, node in inspection.heap_accesses:
        if block.size is None or block.covers(*access[:2]) or not block.is_live(use.step):
            continue
        is_store = run.execution.operand(use).is_store
        if not is_store and _is_word_scan(run, HeapAccess(use, access, block, node)):
            continue
        if has_leapt(inspection, use, block.address):
            continue
        offset = access.address - block.address
        facts: Facts = {
            "verb": "wrote" if is_store else "read",
            "side": "past the end" if offset >= 0 else "before the start",
            "object": block,
            "object_size": block.size,
            "offset": offset,
            "address": Value(access.address),
            "user": Actor(use.step),
        }
        overrun = Event("block overrun", use.step, facts)
        call = allocating_call(run, block)
        short = Event("short block", call.start, facts, sizing_depth(inspection, call, block))
        leads = {"bound": steering(inspection, use)}
        is_short = 0 <= offset < 8 * block.size + _NEAR and not block.contract.fixed_size
        if is_short:
            leads["size"] = arguments(inspection, block.allocation, block.contract.size)
        yield Finding(
            "out_of_bounds_write" if is_store else "out_of_bounds_read",
            short if is_short else overrun,
            node,
            broken_at=use.step,
            stands_alone=True,
            support=[overrun] * is_short,
            rivals=[overrun] * is_short,
            leads=leads,
        )
    yield from _blocks_over_stack(inspection)
    yield from _moved_over_stack(inspection)


def _is_word_scan(run: Run, judged: HeapAccess) -> bool:
    """A library reads strings by the word, and a compiler may widen a load to its word's end."""
    use, access, block, _ = judged
    is_library = run.lines.of_site(run.execution.site_of[use.step]) is None
    slack = 2 * run.code.word_size if is_library and access.size > 1 else 0
    is_near = block.address - slack <= access.address < block.end + slack
    return is_near and not (is_library and _is_unterminated(run, use.step, block))


def _is_unterminated(run: Run, step: int, block: Block) -> bool:
    """Whether a routine that stops only at a zero was given a string that has none in its block."""
    call = run.calls.at(step)
    function = run.code.function_at(run.calls.entry_point(call) or 0)
    count = STRINGS_SCANNED.get(function.name, 0) if function else 0
    given = (run.flow.read(call.start + 1, register) for register in run.code.arguments[:count])
    starts = (max(at, block.end - _NEAR) for at in given if at and block.covers(at))
    tails = (run.execution.held_at(step, start, block.end - start) for start in starts)
    return any(tail and 0 not in tail for tail in tails)


def _moved_over_stack(inspection: Inspection) -> Iterator[Finding]:
    """`realloc` may overwrite its own frame, and so never return. What it copied is no matter."""
    run, carriers = inspection.run, [s for s in inspection.accesses if s.node.is_carrier]
    for sliced in (sliced for sliced in carriers if sliced.is_store and sliced.node.load):
        bases = [run.execution.operand(use).base for use in (sliced.use, sliced.node.load) if use]
        call = run.heap.operation_at(sliced.step)
        if call and not call.has_returned and bases[0] != bases[1] == ("sp",):
            event, first = Event("moved over stack", call.start), min(s.step for s in carriers)
            yield Finding("heap_meets_stack", event, sliced.node, first - 1, is_certain=True)


def _blocks_over_stack(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for block in {judged.block: None for judged in inspection.heap_accesses}:
        call = block.allocation
        if block.covers(run.flow.read(call.start, "sp") or 0):
            event = Event("block over stack", allocating_call(run, block).start, {"object": block})
            leads = {"size": arguments(inspection, call, block.contract.size)}
            node = next(judged.node for judged in inspection.heap_accesses if judged.block is block)
            yield Finding("heap_meets_stack", event, node, call.start, True, leads=leads)
