"""Copies of a session's machine, to explore the future without moving the session."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Collection
from contextlib import aclosing, asynccontextmanager

from unconcealer.core import progress
from unconcealer.core.history import History, Look, Moment, Seen, Touch
from unconcealer.core.results import Stop, StopReason
from unconcealer.core.target import Scratch, Trap, Traps
from unconcealer.replay.timeline import Timeline
from unconcealer.sessions.driver import Driver, Plan
from unconcealer.sessions.plans import run_on
from unconcealer.sessions.session import Session

_FIRST_STRETCH, _LONGEST_STRETCH = 0.02, 0.4  # seconds


@asynccontextmanager
async def copy_of(session: Session) -> AsyncIterator[Driver]:
    """A machine that goes on from the present. It shares the session's past, and is its future."""
    async with scratch_for(session) as scratch:
        await scratch.restore(state := await session.target.save())
        async with _guarded(session, session.timeline.continued_on(scratch, state)) as driver:
            driver.crash, driver.fault = session.driver.crash, session.driver.fault
            yield driver
            await session.cursor.keep(driver)


@asynccontextmanager
async def copy_from(session: Session, scratch: Scratch, state: bytes) -> AsyncIterator[Driver]:
    """A machine whose history starts at `state`."""
    await scratch.restore(state)
    timeline = Timeline(session.emulator, scratch, await scratch.time(), state)
    async with _guarded(session, timeline) as driver:
        yield driver


@asynccontextmanager
async def scratch_for(session: Session) -> AsyncIterator[Scratch]:
    scratch = session.emulator.scratch()
    try:
        yield scratch
    finally:
        await scratch.close()


@asynccontextmanager
async def _guarded(session: Session, timeline: Timeline) -> AsyncIterator[Driver]:
    """It stops at crashes as the session does, but has none of its breakpoints."""
    driver = Driver(session.context, timeline, lambda event, data: None)
    driver.is_fresh = False
    session.guard(driver)
    try:
        yield driver
    finally:
        driver.abandon()


def run_for(time: int, until: Collection[int] = (), first_slice: float = _FIRST_STRETCH) -> Plan:
    """Ends at an address, or else soon after so much emulated time."""

    async def plan(driver: Driver) -> StopReason:
        began, seconds = driver.timeline.now, first_slice
        traps = frozenset(Trap("execute", address) for address in until)
        while driver.timeline.now.time - began.time < time:
            driver.interrupt_in(seconds)
            await driver.run(traps)
            if await driver.pc() in until and driver.timeline.now != began:
                return "breakpoint"
            seconds = min(1.3 * seconds, _LONGEST_STRETCH)
        return "halt"

    return plan


class ForwardSearch:
    """Watches a copy's run only afterwards, so that watching does not change the run's timing."""

    def __init__(self, copy: Driver, timeout: float) -> None:
        self.ending: Stop | None = None
        """What ended the run, if the watcher did not."""
        self._copy = copy
        self._deadline = asyncio.get_running_loop().time() + timeout

    def encounters(
        self, traps: Traps, since: Moment, look: Look[Seen]
    ) -> AsyncGenerator[tuple[Touch, Seen]]:
        return self._search(since, lambda history, start: history.encounters(traps, start, look))

    def course(
        self, traps: Traps, since: Moment, variable: Trap
    ) -> AsyncGenerator[tuple[Touch, int | None]]:
        return self._search(since, lambda history, start: history.course(traps, start, variable))

    async def _search(
        self, since: Moment, search: Callable[[History, Moment], AsyncGenerator[Seen]]
    ) -> AsyncGenerator[Seen]:
        timeline, seconds, stop = self._copy.timeline, _FIRST_STRETCH, None
        while True:
            async with (
                timeline.history() as history,
                aclosing(search(history, since)) as encounters,
            ):
                async for encounter in encounters:
                    yield encounter
                    if self._is_late:
                        break
            if stop and stop.reason != "timeout":
                self.ending = stop
            elif self._is_late:
                self.ending = await self._copy.stop_here("timeout")
            if self.ending:
                return
            await progress.report(f"Running a copy on from time {timeline.now.time}")
            since, stop = timeline.now, await self._copy.drive(run_on(), seconds)
            seconds = min(3 * seconds, _LONGEST_STRETCH)

    @property
    def _is_late(self) -> bool:
        return asyncio.get_running_loop().time() > self._deadline

    def notes(self) -> list[str] | None:
        if not self.ending:
            return None
        where = self.ending.location.label
        if self.ending.reason == "timeout":
            return [f"The timeout came first, with the program in {where}."]
        return [f"The run ended first, in {where}: {self.ending.reason}."]
