"""Finds where to go back to: some instructions or lines ago, or the previous hit."""

from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from unconcealer.analysis.writes import transfer_into
from unconcealer.core import progress
from unconcealer.core.errors import InvalidArgument, MemoryFault
from unconcealer.core.history import History, Moment, Touch
from unconcealer.core.program import Scope, SourceLine
from unconcealer.core.results import Stop
from unconcealer.core.target import NO_TRAPS, Trap, breaks_at, read_integer
from unconcealer.runtimes.rtos import kernel_of
from unconcealer.sessions.breakpoints import Breakpoint
from unconcealer.sessions.session import Session


class Destination(NamedTuple):
    moment: Moment
    pc: int
    unentered_calls: int = 0


async def instructions_back(session: Session, history: History, count: int) -> Destination | None:
    moment, crash = history.now, session.present_crash
    while traced := await history.trace(moment):
        era, trace = traced
        places = [(Moment(era, sample.time), sample.registers["pc"]) for sample in trace.samples]
        # An access that faults is not counted, so the trace ends just before it.
        if moment == history.now and crash and trace.final["pc"] != await session.driver.pc():
            places.append((moment, trace.final["pc"]))
        if count <= len(places):
            return Destination(*places[-count])
        count, moment = count - len(places), places[0][0]
        await progress.report(f"{count} more instructions to go back")
    return None


async def lines_back(session: Session, history: History, count: int) -> Destination | None:
    """Among the lines of the calls that are under way."""
    stack = await session.stack(count + 1)
    if not session.context.program.debug.line_near(stack[0].pc):
        return None
    callers = [session.context.scopes_at(frame.site)[1:] for frame in stack]
    del callers[0][: session.driver.unentered_calls]
    starts = (_line_starts(session, f.site, own) for f, own in zip(stack, callers, strict=True))
    lines = dict(chain(*reversed([*starts])))
    line, sp = lines.get(stack[0].pc), stack[0].registers["sp"]
    tops = [frame.cfa or 0 for frame in stack] if kernel_of(session.context) else [0]
    top = max(tops) if all(tops) else None
    traps = frozenset(Trap("execute", address) for address in lines)
    async with (
        aclosing(history.touches(traps, history.now)) as hits,
        session.timeline.history() as examined,
    ):
        async for hit in hits:
            then = await (await examined.visit(hit.moment, hit.pc)).read_registers()
            # At its first instruction, a recursive call still has its caller's `sp`.
            function = session.context.program.symbols.at(hit.pc)
            is_entry = function and function.kind == "function" and function.address == hit.pc
            if is_entry and stack[0].cfa and then["sp"] == sp < stack[0].cfa:
                continue
            if top and then["sp"] > top:
                continue  # another task runs the same code
            if then["sp"] >= sp and (lines[hit.pc] != line or hit.pc == stack[0].pc):
                line, sp, count = lines[hit.pc], then["sp"], count - 1
                if not count:
                    depth = min(session.context.inlined_beyond(hit.pc, own) for own in callers)
                    return Destination(hit.moment, hit.pc, depth)
    return None


def _line_starts(
    session: Session, pc: int, callers: list[Scope]
) -> Iterator[tuple[int, SourceLine]]:
    """In a function: where each run of one line's statements begins, with its inlined calls."""
    context, debug, previous = session.context, session.context.program.debug, None
    function = context.program.symbols.at(pc)
    address = function.address if function else pc
    while function and function.covers(address) and (span := debug.line_near(address)):
        line = context.statement_for(span.start, context.inlined_beyond(span.start, callers))
        if line and line != previous:
            yield span.start, (previous := line)
        address = span.end


async def previous_hit(session: Session, history: History) -> tuple[Touch, Stop] | None:
    points = [point for point in session.breakpoints if point.enabled and point.stops]
    last = session.driver.last_stop
    for_access = last is not None and last.reason == "watchpoint"
    traps = NO_TRAPS.union(*(point.traps for point in points))
    if not traps:
        return None
    # The hits are examined in a second machine, so that the search keeps its place.
    async with (
        aclosing(history.touches(traps, history.now)) as hits,
        session.timeline.history() as examined,
    ):
        async for hit in hits:
            for point in points:
                was_last = hit.after == history.now and hit.watched & point.traps
                is_present = was_last and (for_access or point.line)
                if not is_present and (stop := await _stop_for(session, examined, point, hit)):
                    return await _by_dma(session, examined, point, hit, stop) or (hit, stop)
    return None


async def _by_dma(
    session: Session, history: History, point: Breakpoint, hit: Touch, stop: Stop
) -> tuple[Touch, Stop] | None:
    """The instruction that such a write followed has nothing to do with it."""
    if stop.reason != "watchpoint":
        return None
    machine = await history.visit(hit.after)
    if not (transfer := await transfer_into(machine, point.first.address, point.first.size)):
        return None
    stop.location = session.context.locate(transfer.pc)
    return replace(hit, next_pc=None), stop


async def _stop_for(
    session: Session, history: History, point: Breakpoint, hit: Touch
) -> Stop | None:
    context, trap = session.context, point.first
    if breaks_at(point.traps, hit.pc):
        stop = Stop(reason="breakpoint", location=point.locate(context, hit.pc))
        machine = await history.visit(hit.moment, hit.pc) if point.condition else None
    elif hit.watched & point.traps and point.line:
        stop = Stop(reason="breakpoint", location=point.line)
        machine = await history.visit(hit.after)
    elif hit.watched & point.traps:
        stop = Stop(reason="watchpoint", location=context.locate(hit.pc))
        values = []
        for moment in (hit.moment, hit.after):
            machine = await history.visit(moment)
            values.append(await read_integer(machine, trap.address, trap.size))
        if point.field:
            stop.old_value, stop.new_value = map(point.field.shown, values)
            if trap.kind == "write" and stop.old_value == stop.new_value:
                return None
        elif trap.size <= 8:
            stop.old_value, stop.new_value = (context.hex(value, trap.size) for value in values)
    else:
        return None
    stop.breakpoint = point.number
    try:
        holds = not point.condition or not machine or (await point.condition.value(machine)).number
    except (InvalidArgument, MemoryFault) as error:
        holds, stop.notes = True, [f"The condition could not be evaluated: {error.message}"]
    return stop if holds else None


async def to_start(session: Session) -> Stop:
    timeline = session.timeline
    if timeline.entries:
        await session.cursor.rewind(timeline.entries[0].start)
    stop = await session.driver.conclude_here("start_of_history")
    if not timeline.is_complete:
        is_fork = session.origin and not timeline.now.era
        reason = "the session was forked then" if is_fork else "older parts were dropped"
        stop.notes = [f"History starts at time {timeline.now.time}: {reason}."]
    return stop
