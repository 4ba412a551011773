"""Blocks that were used, or freed again, after they had been freed."""

from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.leads import (
    arguments,
    inlined_wrappers,
    releasing_call,
    steering,
)
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.causes.run.heap import Block, Release
from unconcealer.core.target import Trap

_HARMLESS_RELEASES, _DEEPEST_WRAPPER, _TURNS_CHECKED = 3, 10, 256
_SOON, _ACCESSES_CHECKED = 12, 64
_HEADER = 64  # bytes that a wrapper may keep ahead of what it hands out


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for use, access, block, node in inspection.heap_accesses:
        if node and node.is_carrier:
            _ask_for_release(run, block, use.step)
        if not block.release or block.is_live(use.step):
            continue
        if twice := _stale_release(inspection, block.release, node):
            yield twice
        facts: Facts = {"block": Value(block.address), "user": Actor(use.step)}
        release = releasing_call(run, block.release, block.address, use.step, _HEADER)
        freed = _blame(run, "moved block" if block.resized else "early free", release, facts)
        used = Event("late use", use.step, facts)
        missing = _missing_reads(run, block, use, access)
        node = node or next(filter(None, map(inspection.node_like, missing)), None)
        is_disposed = bool(missing) or _is_disposed_for(run, release, block, use.step)
        blames_use = is_disposed or (_is_routine(run, release) and _is_new(run, use.step, release))
        yield Finding(
            "use_after_free",
            used if blames_use else freed,
            node,
            broken_at=use.step,
            stands_alone=True,
            has_equal_rival=is_disposed,
            support=[freed if blames_use else used],
            rivals=[
                freed if blames_use else used,
                *(() if is_disposed else _other_calls(run, block.release, release, facts, block)),
            ],
            leads={
                "use": steering(inspection, use),
                "release": _reasons(inspection, block.release, release),
            },
        )
    for bad in (release for release in run.heap.releases if not release.block):
        is_known = not run.execution.has_gap(-1, bad.call.start) or _finds_freed(inspection, bad)
        if is_known and not _feeds_pool(run, bad):
            yield _bad_release(inspection, bad, _node_in(inspection, bad.call))
            return


def _missing_reads(run: Run, old: Block, use: Use, access: MemoryAccess) -> list[int]:
    """Of a store to a block that has moved: the later loads of that place in the new one."""
    block, execution, loads = old, run.execution, list[int]()
    while block.resized and execution.operand(use).is_store:
        block = block.resized
        start = access.address - old.address + block.address
        rows = execution.rows_at(range(start, start + access.size), use.step, execution.last, False)
        loads += filter(block.is_live, execution.rows.steps[rows[:_ACCESSES_CHECKED]].tolist())
    return loads


def _ask_for_release(run: Run, block: Block, use: int) -> None:
    """It may lie in a part of the run that is not at hand. One that is may be a successor's.

    An allocator notes it in the block's first words, or just before them.
    """
    record, made, word = run.execution.record, block.allocation.end, run.code.word_size
    if run.execution.has_gap(made, block.release.start if block.release else use):
        marks = Trap("write", block.address - 2 * word, 4 * word)
        record.missing_after.append((marks, run.heap.releasing_code, max(made, 0)))
        record.missing += [
            (Trap("execute", at), use) for at in run.heap.releasers if not block.release
        ]


def _finds_freed(inspection: Inspection, release: Release) -> bool:
    """Whether it read what an earlier release had left, so that no gap hides an allocation."""
    first = release.former.release if release.former else None
    stores = (n for n in inspection.nodes if n.load and first and first.start < n.step <= first.end)
    return any(n.load and release.call.start < n.load.step <= release.call.end for n in stores)


def _feeds_pool(run: Run, release: Release) -> bool:
    """A pool gets its blocks by having them freed."""
    return release.former is None and not run.code.is_library(
        run.calls.entry_point(release.call) or 0
    )


def _stale_release(inspection: Inspection, call: Activation, node: Node | None) -> Finding | None:
    """A pointer to a freed block may free the next block at that address."""
    release = next(release for release in inspection.run.heap.releases if release.call is call)
    meant = _block_meant(inspection.run, release)
    is_stale = meant and meant is not release.block and meant.address == release.address
    return _bad_release(inspection, release, node) if is_stale else None


def _block_meant(run: Run, release: Release) -> Block | None:
    if release.contract.is_indirect:
        return None
    register = run.code.arguments[release.contract.releases or 0]
    pointer = run.pointers.of(release.call.start + 1, register)
    return pointer.block.at(release.call.start) if pointer and pointer.block else None


def _bad_release(inspection: Inspection, release: Release, node: Node | None) -> Finding:
    run, step = inspection.run, release.call.start
    call = releasing_call(run, release.call, release.address, run.execution.last + 1)
    facts: Facts = {"block": Value(release.address), "user": Actor(call.start)}
    pointer = arguments(inspection, release.call, (release.contract.releases or 0,))
    leads = {"use": [*pointer, *_reasons(inspection, release.call, call)]}
    block = _block_meant(run, release) or release.former
    if (
        not block
        or not block.release
        or block.address != release.address
        or block.release.start >= step
    ):
        return Finding(
            "invalid_free",
            _blame(run, "invalid free", call, facts),
            node,
            step,
            stands_alone=True,
            leads=leads,
            rivals=[*_other_calls(run, release.call, call, facts)],
        )
    first = releasing_call(run, block.release, block.address, step, _HEADER)
    again = _blame(run, "second free", call, facts)
    return Finding(
        "double_free",
        _blame(run, "first free", first, facts),
        node,
        broken_at=step,
        stands_alone=True,
        support=[again],
        rivals=[again, *_other_calls(run, block.release, first, facts, block)],
        leads=leads | {"release": _reasons(inspection, block.release, first)},
        # Which of two tasks owned it is the program's own convention.
        has_equal_rival=[*first.thread()][-1] is not [*call.thread()][-1] and bool(run.code.kernel),
    )


def _reasons(inspection: Inspection, release: Activation, outer: Activation) -> list[Definition]:
    """Why a block was freed, and why that one."""
    decisions = (inspection.graph.decision(call.start) for call in (release, outer))
    return [*filter(None, decisions), *arguments(inspection, outer, (0,))]


def _blame(run: Run, name: str, call: Activation, facts: Facts) -> Event:
    return Event(name, call.start, facts, inlined_wrappers(run, call))


def _other_calls(
    run: Run, release: Activation, outer: Activation, facts: Facts, block: Block | None = None
) -> Iterator[Event]:
    """The calls inside the one that is blamed, and two outside it that found the block there."""
    calls = list(islice(release.thread(), _DEEPEST_WRAPPER))
    position = calls.index(outer) if outer in calls else len(calls)
    yield from (Event("wrapped free", call.start, facts) for call in calls[:position])
    wrappers = inlined_wrappers(run, outer)
    for depth in (0, *(caller.depth for caller in run.lines.inlining(outer.start))):
        if depth != wrappers:
            name = "wrapped free" if depth < wrappers else "outer free"
            yield Event(name, outer.start, facts, depth)
    made = block.allocation.start if block else -1
    callers = (call for call in calls[position + 1 :][:2] if call.start > made)
    yield from (_blame(run, "outer free", call, facts) for call in callers)


def _node_in(inspection: Inspection, call: Activation) -> Node | None:
    return next((node for node in inspection.nodes if call.start <= node.step <= call.end), None)


def _is_disposed_for(run: Run, release: Activation, block: Block, use: int) -> bool:
    """Whether its user had just given it to a function that unlinks it, and then frees it."""
    execution, disposer, word = run.execution, release.parent, run.code.word_size
    if not disposer or disposer.parent is not run.calls.at(use) or not disposer.has_returned:
        return False
    given = (run.flow.read(disposer.start + 1, register) for register in run.code.arguments)
    if block.address not in given or use - disposer.end > _SOON:
        return False
    table, between = execution.rows, execution.rows_between(disposer.start, release.start)
    rows = range(between.start, between.stop)[-_ACCESSES_CHECKED:]
    stores = ((table.steps.item(r), table.addresses.item(r)) for r in rows if table.is_store[r])
    return any(
        execution.held_at(step, address, word) == block.address.to_bytes(word, "little")
        for step, address in stores
        if not execution.uses_stack[execution.site_of[step]]
    )


def _is_routine(run: Run, release: Activation) -> bool:
    instances = run.execution.instances(run.execution.site_of[release.start])
    return len(instances) > _HARMLESS_RELEASES and instances[_HARMLESS_RELEASES] <= release.start


def _is_new(run: Run, step: int, release: Activation) -> bool:
    """Whether the use had never been made before the release."""
    placement = run.lines.place(step)
    site = run.execution.site_of[placement.step if placement else step]
    turns = run.execution.instances(site)
    earlier = turns[turns < release.start][-_TURNS_CHECKED:].tolist()
    return not any(map(run.flow.was_executed, earlier))
