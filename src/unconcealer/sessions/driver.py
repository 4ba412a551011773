"""Run control: carries out one plan at a time, and lets callers look in between its motions."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Protocol

from unconcealer.core.architecture import FaultState
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import WrongState
from unconcealer.core.firmware import LockedUp
from unconcealer.core.history import Moment
from unconcealer.core.results import Stop, StopReason
from unconcealer.core.target import NO_TRAPS, Halt, Traps, breaks_at
from unconcealer.replay.timeline import Timeline
from unconcealer.sessions.crashes import Crash

_LONGEST_RUN = 3600.0  # seconds

Plan = Callable[["Driver"], Awaitable[StopReason]]
"""Moves the machine with `step` and `run`, and says why it ended."""


class Sentinel(Protocol):
    """Something that watches a run: the user's breakpoints, or one of our own."""

    async def traps(self) -> Traps:
        """Asked before each motion."""

    async def react(self, halt: Halt) -> Stop | None:
        """Told of every halt. None lets the machine go on."""


InstructionHook = Callable[[], Awaitable[Stop | bool]]
"""May do the next instruction's work in the machine's place (True), or refuse to let it run."""

LockupHandler = Callable[[LockedUp, bool], Awaitable[Stop | None]]
"""Told that the core locked up, and whether in a step, once the motion has been undone."""


class _Stopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Driver:
    def __init__(
        self,
        context: ProgramContext,
        timeline: Timeline,
        announce: Callable[[str, dict[str, Any]], None],
    ) -> None:
        self.context = context
        self.timeline = timeline
        self.sentinels: list[Sentinel] = []
        """Of those that want to stop, the first is reported."""
        self.annotators: list[Callable[[Stop], Awaitable[None]]] = []
        """Each may add to a stop before it is reported."""
        self.instruction_hooks: list[InstructionHook] = []
        self.on_lockup: LockupHandler | None = None
        self.fault: tuple[Moment, FaultState] | None = None
        """The newest fault that stopped a run, and when it was."""
        self.last_halt: Halt | None = None
        self.last_stop: Stop | None = None
        self.crash: Crash | None = None
        """The newest. What its handler then runs into is no new one."""
        self.is_fresh = True
        """Whether nothing has run since a start or a reset."""
        self._stopped_at: Moment | None = None
        self._is_stop_seen = True
        self._before_inlined: tuple[int, int] | None = None
        self._announce = announce
        self._turn = asyncio.Lock()
        self._interrupt = asyncio.Event()
        self._callers_waiting = 0
        self._halt_reason: StopReason | None = None
        self._next_run_seconds = _LONGEST_RUN
        self._task: asyncio.Task[Stop] | None = None
        self._pending_access_at: tuple[int, Moment] | None = None

    @property
    def timed_out(self) -> Stop | None:
        """The last stop, if a timeout made it."""
        return self.last_stop if self.last_stop and self.last_stop.reason == "timeout" else None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    @property
    def present_stop(self) -> Stop | None:
        """The last stop, unless the machine has been moved or changed since."""
        return self.last_stop if self._stopped_at == self.timeline.now else None

    def take_unseen_stop(self) -> Stop | None:
        """Of a run that nobody waited for."""
        was_seen, self._is_stop_seen = self._is_stop_seen, True
        return None if was_seen else self.present_stop

    @property
    def unentered_calls(self) -> int:
        """How many of the inlined calls that hold `pc` it has stopped in front of."""
        time, count = self._before_inlined or (None, 0)
        return count if time == self.timeline.now.time else 0

    @unentered_calls.setter
    def unentered_calls(self, count: int) -> None:
        self._before_inlined = (self.timeline.now.time, count)

    @contextlib.asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Sole use of the stopped machine. A run that is under way goes on afterwards."""
        self._callers_waiting += 1
        self._interrupt.set()
        try:
            await self._turn.acquire()
        finally:
            self._callers_waiting -= 1
        try:
            yield
        finally:
            self._turn.release()

    def start(self, plan: Plan) -> None:
        if self.is_running:
            raise WrongState("The target is running.", "Call halt first.")
        self._halt_reason, self._is_stop_seen = None, False
        self._task = asyncio.create_task(self._carry_out(plan))
        # Whoever waits gets the failure. If nobody does, the next call meets its cause.
        self._task.add_done_callback(lambda task: task.cancelled() or task.exception())

    async def wait(self, timeout: float) -> Stop:
        """The stop of the plan under way. A timeout or a cancelled caller halts it."""
        task = self._task
        assert task
        self._is_stop_seen = True
        try:
            await asyncio.wait([task], timeout=timeout)
        finally:
            if not task.done():
                self._ask_to_halt("timeout")
        return await asyncio.shield(task)

    async def drive(self, plan: Plan, timeout: float) -> Stop:
        self.start(plan)
        return await self.wait(timeout)

    async def halt(self) -> Stop | None:
        """None if it was not running."""
        if not self._task or self._task.done():
            return None
        self._ask_to_halt("halt")
        self._is_stop_seen = True
        return await asyncio.shield(self._task)

    def abandon(self) -> None:
        if self._task:
            self._task.cancel()

    async def pc(self) -> int:
        return (await self.timeline.target.read_registers())["pc"]

    async def stop_here(self, reason: StopReason) -> Stop:
        location = self.context.locate_stop(await self.pc(), self.unentered_calls)
        return Stop(reason=reason, location=location)

    async def conclude(self, stop: Stop) -> Stop:
        """Completes a stop, and makes it the latest."""
        for annotate in self.annotators:
            await annotate(stop)
        self.last_stop, self._stopped_at = stop, self.timeline.now
        if stop.is_crash and not await self._is_aftermath(stop):
            self.crash = await Crash.of(self.context, self.timeline.target, self.timeline.now, stop)
        return stop

    async def is_within_crash(self) -> bool:
        """Whether it has gone on from the newest crash, in that one's handler or report."""
        if not self.crash or self.crash.moment == self.timeline.now:
            return False
        return await self.crash.is_under_way(self.context, self.timeline.target)

    async def _is_aftermath(self, stop: Stop) -> bool:
        if not self.crash:
            return False
        is_same_moment = self.crash.moment == self.timeline.now
        return is_same_moment or stop.reason == "lockup" or await self.is_within_crash()

    async def conclude_here(self, reason: StopReason) -> Stop:
        self._is_stop_seen = True
        return await self.conclude(await self.stop_here(reason))

    async def step(self) -> None:
        """For plans: one instruction."""
        await self._give_way()
        if not await self._run_hooks():
            await self._move(await self._traps(), is_step=True)

    async def run(self, extra: Traps = NO_TRAPS) -> None:
        """For plans: on to the next halt of any kind."""
        await self._give_way()
        if await self._run_hooks():
            return
        traps = await self._traps() | extra
        has_pending_access = self._pending_access_at == (self.timeline.revision, self.timeline.now)
        await self._move(traps, has_pending_access or breaks_at(traps, await self.pc()))

    def interrupt_in(self, seconds: float) -> None:
        """For plans and sentinels: the next run halts after this long at the latest."""
        self._next_run_seconds = min(seconds, self._next_run_seconds)

    async def idle(self) -> None:
        """For instruction hooks: lets time pass until a caller wants the machine."""
        await self._interrupt.wait()

    async def report_arrival(self) -> None:
        """For plans: reports a breakpoint on the first instruction, which no motion led to."""
        if self.is_fresh:
            await self._traps()
            await self._react(Halt("done", self.timeline.now.time, await self.pc()))

    async def _carry_out(self, plan: Plan) -> Stop:
        await self._turn.acquire()
        self._announce("execution_resumed", {})
        try:
            try:
                stop = await self.stop_here(await plan(self))
            except _Stopped as stopped:
                stop = stopped.stop
            data = (await self.conclude(stop)).as_json()
        finally:
            if self._turn.locked():
                self._turn.release()
        if stop.is_crash or stop.breakpoint is not None:
            self._announce("fault" if stop.is_crash else "breakpoint", data)
        self._announce("execution_stopped", data)
        return stop

    def _ask_to_halt(self, reason: StopReason) -> None:
        self._halt_reason = self._halt_reason or reason
        self._interrupt.set()

    async def _give_way(self) -> None:
        if self._callers_waiting:
            self._turn.release()
            await self._turn.acquire()  # the lock is fair, so they go first
        if self._halt_reason:
            raise _Stopped(await self.stop_here(self._halt_reason))
        if not self._callers_waiting:
            self._interrupt.clear()

    async def _run_hooks(self) -> bool:
        for instruction_hook in self.instruction_hooks:
            before = self.timeline.now
            if isinstance(outcome := await instruction_hook(), Stop):
                raise _Stopped(outcome)
            if outcome:
                if self.timeline.now != before:
                    await self._react(Halt("done", self.timeline.now.time, await self.pc()))
                return True
        return False

    async def _move(self, traps: Traps, is_step: bool) -> None:
        seconds, self._next_run_seconds = self._next_run_seconds, _LONGEST_RUN
        alarm = asyncio.get_running_loop().call_later(seconds, self._interrupt.set)
        try:
            timeline = self.timeline
            halt = await (timeline.step(traps) if is_step else timeline.run(traps, self._interrupt))
        except LockedUp as lockup:
            if not self.on_lockup:
                raise
            await self.timeline.revive()
            if stop := await self.on_lockup(lockup, is_step):
                raise _Stopped(stop) from None
            return
        finally:
            alarm.cancel()
        await self._react(halt)

    async def _traps(self) -> Traps:
        return NO_TRAPS.union(*[await sentinel.traps() for sentinel in self.sentinels])

    async def _react(self, halt: Halt) -> None:
        self.is_fresh, self.last_halt, self._before_inlined = False, halt, None
        is_pending = halt.cause == "before_access"
        self._pending_access_at = (
            (self.timeline.revision, self.timeline.now) if is_pending else None
        )
        stops = [await sentinel.react(halt) for sentinel in self.sentinels]
        if stop := next(filter(None, stops), None):
            numbers = (other.breakpoint for other in stops if other and other.breakpoint)
            stop.breakpoint = next(numbers, None)
            raise _Stopped(stop)
        if halt.cause == "reset":
            raise _Stopped(await self.stop_here("reset"))
