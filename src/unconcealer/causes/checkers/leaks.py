"""A heap that has run out. The line to name is the one that holds most of it."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Value
from unconcealer.causes.hangs.sections import leaving_step
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.run.heap import Block

_FEWEST_BLOCKS, _FEWEST_STRAYS = 4, 2
_DECISIONS = 4


def check(inspection: Inspection) -> Iterator[Finding]:
    run, reason = inspection.run, inspection.failure.reason
    call, size = _shortage(inspection) or (None, None)
    if not call:
        return
    node = next((n for n in inspection.nodes if call.start <= n.step <= call.end), None)
    facts: Facts = {"callee": Actor(call.start + 1), "bytes": size or Value(None)}
    refusal = Event("heap full" if size else "heap full, size unknown", call.start, facts)
    if events := _leak(run, call.start, size or 0):
        # After a fault, the missing test of the result comes first.
        broken_at = None if reason == "fault" else call.start
        leak = Finding("out_of_memory", events[0], node, broken_at, has_equal_rival=True)
        yield replace(leak, support=[refusal], rivals=[*events[1:], refusal], defies_trials=True)
        return
    run.execution.record.wants_longer_end = True
    failing, asking = (run.lines.place(s) for s in (inspection.symptom.event.step, call.start))
    is_librarys = failing and failing == asking and failing.step < call.start
    if not call.has_returned or is_librarys:
        yield Finding("out_of_memory", refusal, node, call.start, has_equal_rival=True)


def _shortage(inspection: Inspection) -> tuple[Activation, int | None] | None:
    """The allocation that called the kernel's hook, or whose null the failure depends on."""
    run = inspection.run
    hook = run.code.kernel and run.code.kernel.shortage_hook
    function = run.function_at(run.execution.last)
    if (call := run.heap.unfinished) and function and function.name == hook:
        return call, run.flow.read(call.start + 1, run.code.arguments[0])
    steps = [node.step for trail in inspection.symptom.trails for node in trail.nodes]
    if inspection.failure.reason == "assertion":  # an error code may stand for the null
        steps += (node.step for node in inspection.nodes if node.controls <= _DECISIONS)
    failures = reversed(run.heap.failures)
    return next(((c, n) for c, n in failures if any(c.start <= s <= c.end for s in steps)), None)


def _leak(run: Run, step: int, wanted: int) -> list[Event]:
    by_call: dict[int, list[Block]] = {}
    for block in run.heap.blocks:
        is_seen = not run.execution.has_gap(block.allocation.start, step)
        if (
            is_seen
            and block.allocation.end < step
            and (at := run.lines.place(block.allocation.start))
        ):
            by_call.setdefault(run.execution.site_of[at.step], []).append(block)

    def held(blocks: list[Block]) -> int:
        return sum(block.size or 0 for block in blocks if block.is_live(step))

    # What a call has made only once, such as a task and its stack, is the program's fixed need.
    repeated = [blocks for blocks in by_call.values() if len(blocks) >= _FEWEST_BLOCKS]
    blocks = max(repeated, key=held, default=[])
    kept = [block for block in blocks if block.is_live(step)]
    is_most = 2 * held(blocks) > sum(map(held, repeated)) and held(blocks) > wanted
    test = _turning_from_release(run, blocks, kept) if is_most else None
    if len(kept) < (_FEWEST_STRAYS if test else _FEWEST_BLOCKS) or not is_most:
        return []
    facts: Facts = {"count": len(kept), "bytes": held(blocks)}
    made = Event("never freed", kept[-1].allocation.start, facts)
    if test is None:
        return [made]
    owner = run.calls.at(test)
    leaving = leaving_step(run, owner, test) if owner.has_returned else None
    ways = dict.fromkeys(filter(None, (leaving, test)))
    return [*(Event("left unfreed", way, facts) for way in ways), made]


def _turning_from_release(run: Run, blocks: list[Block], kept: list[Block]) -> int | None:
    """The test by which one of those went another way than the blocks that were freed."""
    releases = (block.release for block in reversed(blocks) if block.release)
    release = next(filter(None, (run.lines.place(call.start) for call in releases)), None)
    starts = [block.allocation.start for block in blocks]
    for test in Diversions(run).from_repeating(release.step) if release else ():
        if (count := bisect(starts, test)) and blocks[count - 1] in kept:
            return test
    return None
