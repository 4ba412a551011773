"""Copies of a session's machine, to explore the future without moving the session."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from unconcealer.sessions.driver import Driver
from unconcealer.sessions.session import Session
from unconcealer.sessions.timeline import Timeline


@asynccontextmanager
async def copy_of(session: Session, snapshot: bytes | None = None) -> AsyncIterator[Driver]:
    """A machine that stops at crashes as the session's does, but has none of its breakpoints.

    With no snapshot, it goes on from the present and shares the session's past.
    """
    scratch, driver = session.emulator.scratch(), None
    try:
        state = snapshot or await session.target.save()
        await scratch.restore(state)
        if snapshot:
            timeline = Timeline(session.emulator, scratch, await scratch.time(), state)
        else:
            timeline = session.timeline.continued_on(scratch, state)
        driver = Driver(session.subject, timeline, lambda event, data: None)
        driver.is_fresh = False
        session.guard(driver)
        yield driver
    finally:
        if driver:
            driver.abandon()
        await scratch.close()
