"""What every question needs: a run that has gone far enough, and a finder for its history."""

import contextlib
from collections.abc import AsyncIterator, Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from unconcealer.causes.diagnosis import Finder
from unconcealer.causes.parts import start_of
from unconcealer.causes.run import Run
from unconcealer.causes.states import machine_at
from unconcealer.core.context import Stops
from unconcealer.core.results import Diagnosis, State, Stop
from unconcealer.sessions.chip.causes import with_dma
from unconcealer.sessions.chip.caveats import time_covered
from unconcealer.sessions.copies import copy_of
from unconcealer.sessions.crashes import Crash
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.faults import FaultPolicy
from unconcealer.sessions.firmware.gaps import excuse, gap_diagnosis
from unconcealer.sessions.outcomes import is_reset_loop, run_to_end, state_of
from unconcealer.sessions.session import Session

_DAMAGE = ("out_of_bounds_write", "use_after_free", "dangling_pointer")
_IN_A_COPY = "This happened in a copy that ran on from here; the session has not moved."
_BITTEN = "The wait lasts until the watchdog resets the chip."
_ON_A_FORK = "A fork's peripherals start as after a reset, so it may wait where the board does not."


class Answer(NamedTuple):
    diagnosis: Diagnosis
    has_failed: bool


@dataclass
class Inquiry:
    session: Session
    timeout: float
    until: Stops = field(default_factory=dict)
    against: str | None = None
    moves_session: bool = False
    """Whether the session itself may run on, in place of a copy."""
    search_timeout: float | None = None
    baseline: Run | None = None
    """The run of the build that worked."""

    @property
    def is_fresh(self) -> bool:
        return self.session.driver.is_fresh

    @contextlib.asynccontextmanager
    async def finder(self, driver: Driver) -> AsyncIterator[Finder]:
        session, timeout = self.session, self.search_timeout or self.timeout
        async with driver.timeline.history() as history:
            text, gaps = session.sources.text, partial(excuse, session, driver)
            yield Finder(session.context, history, text, session, gaps, timeout, self.baseline)

    @contextlib.asynccontextmanager
    async def going_on(self) -> AsyncIterator[Driver]:
        if self.moves_session:
            yield self.session.driver
            return
        async with copy_of(self.session) as copy:
            copy.is_fresh = self.is_fresh and bool(self.until)
            yield copy

    async def run_to_end(self, driver: Driver, is_done: Callable[[], bool] | None = None) -> Stop:
        return await run_to_end(driver, self.timeout, self.until, is_done)

    def noted(self, driver: Driver, answer: Answer) -> Answer:
        if driver is not self.session.driver and answer.diagnosis.chain:
            answer.diagnosis.notes.append(_IN_A_COPY)
        return answer

    async def of_stop(self, driver: Driver, stop: Stop) -> Answer:
        """Explains a crash, a hang or a loop of resets."""
        if await state_at(driver, stop) == "crashed" and driver.crash:
            stop = driver.crash.stop
        if stop.state == "crashed" or (stop.fault and await _came_with_snapshot(driver)):
            return Answer(_unseen_crash(stop, self.session.stop_on_fault), True)
        if gap := await gap_diagnosis(self.session, driver, stop):
            if not await self._is_from_damage(driver, stop):
                return Answer(gap, True)
            stop.gap = None
        if stop.reason == "reset" and stop.state != "stuck":
            return await self._of_reset(driver, stop)
        on_fork = [_ON_A_FORK] * bool(self.session.origin and stop.reason == "timeout")
        if stop.is_crash:
            diagnosis = await self._of_crash(driver, stop)
        elif stop.state == "stuck":
            async with self.finder(driver) as finder:
                diagnosis = await finder.of_hang()
        else:
            covered = time_covered(driver) * (stop.reason == "timeout")
            return Answer(_no_failure(stop, self.timeout, *on_fork, *covered), False)
        diagnosis = await with_dma(self.session, driver, diagnosis)
        diagnosis.notes += [*on_fork, *[_BITTEN] * (stop.reason == "reset")]
        diagnosis.state = "crashed" if stop.is_crash else "stuck"
        return Answer(diagnosis, True)

    async def _is_from_damage(self, driver: Driver, stop: Stop) -> bool:
        """An address that looks like a device's may be what was left in a pointer's place."""
        if stop.state == "stuck":
            async with self.finder(driver) as finder:
                cause = (await finder.of_hang()).root_cause
        else:
            cause = (await self._of_crash(driver, stop)).root_cause if stop.fault else None
        return cause is not None and cause.confidence == "proven" and cause.kind in _DAMAGE

    async def _of_crash(self, driver: Driver, stop: Stop) -> Diagnosis:
        """The past of a crash does not change, so one whole search serves every later question."""
        session, timeline = self.session, driver.timeline
        crash = driver.crash or await Crash.of(driver.context, timeline.target, timeline.now, stop)
        if diagnosis := session.own_diagnosis(stop, crash.moment):
            return diagnosis
        if session.explained and session.explained[0] is stop and not self.baseline:
            return deepcopy(session.explained[1])
        async with self.finder(driver) as finder:
            diagnosis = await finder.of_crash(crash.moment, stop, crash.taken)
        if finder.is_whole and not self.baseline:
            session.explained = (stop, deepcopy(diagnosis))
        return diagnosis

    async def _of_reset(self, driver: Driver, stop: Stop) -> Answer:
        if not await is_reset_loop(driver, self.timeout):
            return Answer(_no_failure(stop, self.timeout), False)
        async with self.finder(driver) as finder:
            diagnosis = await finder.of_reset()
        diagnosis.state = "stuck"
        return Answer(diagnosis, True)


async def state_at(driver: Driver, stop: Stop) -> State | None:
    """Of its last stop, which keeps it."""
    if stop.reason == "timeout":
        stop.set_state(stop.state or await state_of(driver))
    return stop.state


def remark(summary: str, *notes: str) -> Diagnosis:
    return Diagnosis(summary=summary, chain=[], root_cause=None, notes=list(notes))


async def _came_with_snapshot(driver: Driver) -> bool:
    """Of the fault that is being handled."""
    context, timeline = driver.context, driver.timeline
    async with timeline.history() as history:
        if not (start := start_of(history)).snapshot:
            return False
        loaded = next(e.end for e in timeline.entries if e.end.era == start.moment.era)
        machines = (timeline.target, await machine_at(history, loaded))
        now, then = [await context.architecture.read_fault(m, context.program) for m in machines]
    return bool(now and then and now.pc == then.pc)


def _unseen_crash(stop: Stop, policy: FaultPolicy) -> Diagnosis:
    reason, hint = "before the snapshot or the fork", "Run to it from earlier on."
    if policy == "none":
        reason, hint = "while faults were let pass", "Start it without stop_on_fault: none."
    summary = f"The program is in {stop.location.label} after a crash that came {reason}."
    diagnosis = remark(f"{summary} So there is no way back from it to a cause.", hint)
    diagnosis.state = "crashed"
    return diagnosis


def _no_failure(stop: Stop, timeout: float, *notes: str) -> Diagnosis:
    where = stop.location.label
    outcome = f"ended in {stop.reason}"
    if stop.exit_code is not None:
        outcome += f", with status {stop.exit_code}"
    if stop.reason == "timeout":
        outcome = f"was still running after {timeout:g} s"
    state = f" It is {stop.state}." if stop.state else ""
    hint = "To trace a wrong value, give the variable's name as `why`."
    if stop.state == "working":
        hint = f"A longer timeout may get to a failure. {hint}"
    diagnosis = remark(f"No crash: the program {outcome}, in {where}.{state}", *notes, hint)
    diagnosis.state = stop.state
    return diagnosis
