"""A chip that runs the program again and again."""

from collections.abc import Mapping

from unconcealer.core.target import Halt, Traps
from unconcealer.engines.chip.machine import Pause, Setup
from unconcealer.engines.chip.target import BURST, UnicornTarget
from unconcealer.engines.native.shared import Job
from unconcealer.engines.native.trial import Ending, Rules, Trial

_EFFORT_OF_SLEEP = 30  # it takes few instructions, but the host long


class ChipTrials(UnicornTarget):
    def __init__(self, setup: Setup, start: bytes, ignored_faults: set[int | None]) -> None:
        super().__init__(setup, Job.TRYING)
        self.ignored_faults = ignored_faults
        self._start = start

    async def go_to_start(self) -> None:
        await self.restore(self._start)

    async def begin(self, patches: Mapping[int, bytes], rules: Rules, limit: int) -> Trial:
        machine, log = self.machine, self.machine.log
        assert log
        for address, data in patches.items():
            machine.change_memory(address, data)
        machine.needs_accesses = machine.is_in_memory(list(rules.guards), "ram")
        machine.cpu.attach(log)
        log.state.time, log.state.entry_time = machine.time, machine.cpu.state.entry_time
        return Trial(log, rules, machine.time + limit)

    async def go_on(self, trial: Trial, traps: Traps) -> Halt:
        self.machine.arm(traps)
        pause: Pause = "limit"
        while pause == "limit" and not trial.ending:
            self.machine.sleeps, state = 0, trial.state
            pause = self.machine.advance(self.machine.time + BURST)
            state.effort += _EFFORT_OF_SLEEP * self.machine.sleeps
            if pause == "limit" and state.effort > state.most_effort:
                state.ending = state.ending or Ending.AT_LIMIT
            await self._yield_to_loop()
        return self._halt(pause)

    def note_change(self, span: range) -> None:
        """A snapshot holds all of memory."""
