"""What the program spends its time on."""

import asyncio
from contextlib import aclosing
from typing import Annotated, Literal

from pydantic import Field

from unconcealer.analysis.profile import Profiler, Tally
from unconcealer.arch.stacks import stack_of
from unconcealer.core import progress
from unconcealer.core.history import Moment
from unconcealer.core.results import Result
from unconcealer.machines.commodore import RASTER_LINES
from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.sessions.copies import copy_of, run_for
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.session import Session
from unconcealer.tools.tool import Address, Seconds, tool

_DEFAULT_DURATION, _LONGEST_DURATION = 200_000, 10_000_000
_MOST_ROWS = 100


class FunctionTime(Result):
    name: str
    calls: int
    own: int = Field(serialization_alias="self")
    inclusive: int
    in_interrupt: bool | None = None
    raster_lines_per_frame: float | None = None
    shortest: int | None = None
    longest: int | None = None
    """Of its whole calls."""
    worst_frame: int | None = None
    """The video frame, from 0, in which it took the most time."""
    worst_frame_time: int | None = None


class Profile(Result):
    unit: Literal["instructions", "cycles"]
    total: int
    interrupts: int
    """The part of `total` that was spent in handlers."""
    functions: list[FunctionTime]
    truncated: bool | None = None
    notes: list[str] | None = None


@tool("causes", is_slow=True)
async def profile(
    session: Session,
    duration: Annotated[int, Field(ge=1, le=_LONGEST_DURATION)] | None = None,
    until: Address | None = None,
    timeout: Seconds = 30,
) -> Profile:
    """Count exactly where the time goes, by function, with interrupt handlers apart, and each one's
    shortest and longest call. A copy runs on from here.

    Args:
        duration: Instructions, or cycles on a Commodore. Default: 200,000, unless until is given.
        until: Stop at this place.
        timeout: Seconds that the count may take.
    """
    stops = session.context.resolve_stops(until or None)
    duration = duration or (_LONGEST_DURATION if stops else _DEFAULT_DURATION)
    deadline = asyncio.get_running_loop().time() + timeout
    frames = await session.frame_starts() if isinstance(session, CommodoreSession) else None
    profiler = Profiler(
        session.context, await stack_of(session.context, session.target, 200), frames
    )
    async with copy_of(session) as copy:
        start = copy.timeline.now
        stop = await copy.drive(run_for(duration, stops), timeout / 2)
        end = min(copy.timeline.now.time, start.time + duration)
        reached = await _count(copy, profiler, start, end, deadline)
    notes = []
    if reached < end:
        notes.append(
            f"The timeout ended the count, at {reached - start.time} of {end - start.time}."
        )
    elif end < start.time + duration and stop.reason != "breakpoint":
        notes.append(f"The run ended early: {stop.reason}.")
    elif stops and (stop.reason != "breakpoint" or end < copy.timeline.now.time):
        notes.append(f"{until} was not reached.")
    total = reached - start.time
    lines = None
    if isinstance(session, CommodoreSession) and session.model.has("VIC-II"):
        lines = RASTER_LINES[await session.video_standard()]
    rows = [
        *_rows(profiler.program, None, total, lines),
        *_rows(profiler.handlers, True, total, lines),
    ]
    rows.sort(key=lambda row: (row.own, row.inclusive), reverse=True)
    return Profile(
        unit=session.time_unit,
        total=total,
        interrupts=profiler.handlers.own.total(),
        functions=rows[:_MOST_ROWS],
        truncated=len(rows) > _MOST_ROWS or None,
        notes=notes or None,
    )


async def _count(copy: Driver, profiler: Profiler, start: Moment, end: int, deadline: float) -> int:
    """The time up to which it counted."""
    reached = start.time
    async with (
        copy.timeline.history() as history,
        aclosing(history.path(start, history.moment_at(end))) as stretches,
    ):
        async for stretch in stretches:
            profiler.add(stretch)
            reached = stretch.end.time
            await progress.report(f"Counted {reached - start.time} of {end - start.time}")
            if asyncio.get_running_loop().time() > deadline:
                break
    profiler.finish(reached)
    return reached


def _rows(
    tally: Tally, in_interrupt: bool | None, total: int, lines: int | None
) -> list[FunctionTime]:
    return [
        FunctionTime(
            name=name,
            calls=tally.calls[name],
            own=tally.own[name],
            inclusive=time,
            in_interrupt=in_interrupt,
            raster_lines_per_frame=round(lines * time / total, 1) if lines else None,
            **tally.spread(name),
        )
        for name, time in tally.inclusive.items()
        if name and time
    ]
