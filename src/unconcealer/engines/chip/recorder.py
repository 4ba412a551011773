"""Records a motion by making it again."""

from collections.abc import AsyncGenerator, Callable
from typing import Generic, TypeVar

from unconcealer.core.errors import Unsupported
from unconcealer.core.history import Moment
from unconcealer.core.record import Stretch, Summary, Survey
from unconcealer.core.target import NO_TRAPS, Run, SingleStep, Trap
from unconcealer.engines.chip.machine import Pause, Setup
from unconcealer.engines.chip.target import BURST, UnicornTarget
from unconcealer.engines.native.shared import Job, Log

Piece = TypeVar("Piece", Stretch, Summary, Survey)


class ChipRecorder(UnicornTarget, Generic[Piece]):
    def __init__(self, setup: Setup, job: Job, take: Callable[[Log, Moment], Piece]) -> None:
        super().__init__(setup, job)
        self._take: Callable[[Log, Moment], Piece] = take

    async def record(
        self, motion: Run | SingleStep, since: Moment, until: Moment
    ) -> AsyncGenerator[Piece]:
        machine, log, expected = self.machine, self.machine.log, motion.halt
        assert log
        if isinstance(motion, Run) and since.time > machine.time:
            machine.needs_accesses = False
            await self.play(since.time)
        log.state.time, log.state.entry_time = machine.time, machine.cpu.state.entry_time
        log.log(since.time, until.time)
        machine.cpu.attach(log)
        machine.needs_accesses = True
        try:
            if isinstance(motion, SingleStep):
                await self.step()
            pause: Pause = "limit"
            machine.arm(NO_TRAPS)
            while machine.time < until.time and self._may_go_on(pause):
                pause = machine.advance(min(until.time, machine.time + BURST))
                await self._yield_to_loop()
                if pause == "hand_over":
                    piece = self._take(log, since)
                    since, log.state.since = piece.end, piece.end.time
                    yield piece
            last = self._take(log, since)
        finally:
            machine.cpu.attach(None)
        if machine.time < until.time:
            raise Unsupported(
                f"The run could not be reproduced: it reached instruction {until.time}, "
                f"and its repetition stopped at {machine.time}.",
                "Reset the session and run again.",
            )
        if until.time == expected.time and expected.is_repeatable:
            await self._finish(expected.pc)
        yield last

    async def _finish(self, pc: int) -> None:
        """What takes no time may be left: a fault in fetching, or the end of a long sleep."""
        if self.machine.cpu.state.pc != pc:
            await self.play(self.machine.time + 1, frozenset({Trap("execute", pc)}))
