"""Moving the session in time."""

from typing import Annotated

from pydantic import Field

from unconcealer.core import progress
from unconcealer.core.results import Stop
from unconcealer.sessions import reverse
from unconcealer.sessions.session import Session
from unconcealer.tools.searching import SEARCH_SECONDS, within
from unconcealer.tools.tool import Seconds, tool


@tool("causes", "destroys", drives=True)
async def step_back(
    session: Session,
    count: Annotated[int, Field(ge=1, le=100_000)] = 1,
    timeout: Seconds = SEARCH_SECONDS,
    lines: bool = False,
) -> Stop:
    """Undo instructions, handlers' included. The session can run on from the past, or seek
    its future again.

    Args:
        count: How many instructions.
        timeout: Seconds to search.
        lines: Count source lines, over calls, where there are any.
    """
    await session.driver.halt()
    async with session.driver.paused():
        async with session.timeline.history() as history, within(timeout):
            place = await reverse.lines_back(session, history, count) if lines else None
            place = place or await reverse.instructions_back(session, history, count)
        if place is None:
            return await reverse.to_start(session)
        await session.cursor.rewind(place.moment, place.pc)
        session.driver.unentered_calls = place.unentered_calls
        return await session.driver.conclude_here("step")


@tool("causes", "destroys", drives=True)
async def reverse_continue(session: Session, timeout: Seconds = SEARCH_SECONDS) -> Stop:
    """Go back to the previous hit of a breakpoint or watchpoint, even one that was set only now;
    with none, to the start of history.

    Args:
        timeout: Seconds to search.
    """
    await session.driver.halt()
    async with session.driver.paused():
        await progress.report("Looking for the previous hit")
        async with session.timeline.history() as history, within(timeout):
            found = await reverse.previous_hit(session, history)
        if found is None:
            return await reverse.to_start(session)
        hit, stop = found
        assert stop.breakpoint is not None
        point = session.breakpoints.get(stop.breakpoint)
        is_access = stop.reason == "watchpoint" or point.line
        place = (hit.after, hit.next_pc) if is_access else (hit.moment, hit.pc)
        await session.cursor.rewind(*place)
        session.driver.unentered_calls = point.unentered.get(hit.pc, 0)
        return await session.driver.conclude(stop)


@tool("causes", "destroys", drives=True)
async def seek(session: Session, time: Annotated[int, Field(ge=0)]) -> Stop:
    """Go to any `time` that a result gave, back or forward: to just before that instruction.
    The future is kept until you change something.

    Args:
        time: As in a link of a chain, or a write.
    """
    await session.driver.halt()
    async with session.driver.paused():
        await session.cursor.seek(time)
        if crash := session.present_crash:
            return await session.driver.conclude(crash.model_copy(update={"notes": None}))
        stop = await session.driver.conclude_here("step")
        async with session.timeline.history() as history:
            ends = (c.before.time for c in history.interventions() if c.replaces_everything)
            if any(end > time for end in ends):
                stop.add_notes(
                    "This time also came before a reset or a snapshot. This is the newer."
                )
        return stop
