"""Runs the program again with patches, and ends each run where the session would stop."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from unconcealer.arch import processor_of
from unconcealer.arch.exits import FINISHER_RESET, exit_code, finisher_exit
from unconcealer.arch.flow import instruction_at, is_asleep, is_in_empty_loop, stores_of
from unconcealer.core import rerun
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import EmulatorLost, MemoryFault
from unconcealer.core.firmware import LockedUp
from unconcealer.core.rerun import Outcome, Probe
from unconcealer.core.target import Halt, Trap
from unconcealer.engines.firmware import Trials
from unconcealer.engines.native.shared import NEVER
from unconcealer.engines.native.trial import Ending, Rules, Trial
from unconcealer.sessions.firmware.interrupts import default_handlers
from unconcealer.sessions.firmware.semihosting import Host
from unconcealer.sessions.firmware.spins import assertion_at

if TYPE_CHECKING:
    from unconcealer.sessions.firmware.session import FirmwareSession

_Verdict = tuple[rerun.Ending, int, int]
"""An ending, its pc and its value."""

_SPARE_EFFORT = 30_000
_EFFORT_OF_CALL, _BYTES_PER_EFFORT = 150, 16
_EVERYWHERE = range(NEVER)


class FirmwareRerun:
    """Use each from one task at a time."""

    def __init__(
        self, session: "FirmwareSession", machine: Trials, failures: Sequence[int]
    ) -> None:
        self._session = session
        self._context = session.context
        self._machine = machine
        self._host = Host(session.context, machine, lambda count: b"")
        self._exits = {at for at, name in session.endings.items() if name == "_exit"}
        self._assertions = {*session.endings, *failures} - self._exits
        self._served = {*self._exits, *session.semihosting_sites}
        self._loops = empty_loops(session.context)
        self._handlers: set[int] | None = None
        self._baseline_time = session.timeline.now.time
        self._baseline_effort: int | None = None
        self._waiting_loops = frozenset[int]()
        self._probe: Probe | None = None
        self._quiet_at: int | None = None

    async def __call__(
        self, patches: Mapping[int, bytes], limit: int, probe: Probe | None = None
    ) -> Outcome:
        self._probe = probe
        outcome, trial = await self._attempt(patches, limit)
        is_over_budget = trial.state.effort > trial.state.most_effort
        if self._baseline_effort is None and (outcome.ending == "idle" or is_over_budget):
            await self._measure_baseline()
            if is_over_budget or self._waiting_loops:
                outcome, _ = await self._attempt(patches, limit)
        return outcome

    async def _measure_baseline(self) -> None:
        """A program may well print much, or wait in an empty loop while its handlers work."""
        baseline, trial = await self._attempt(
            {}, self._baseline_time * 9 // 8 + 1000, is_baseline=True
        )
        self._baseline_effort = trial.state.effort
        if baseline.ending in ("fault", "assertion", "exit", "probe"):
            self._waiting_loops = baseline.covered & self._loops

    async def _attempt(
        self, patches: Mapping[int, bytes], limit: int, is_baseline: bool = False
    ) -> tuple[Outcome, Trial]:
        """Breakpoints slow their pages tenfold, so they are set only once one is reached."""
        probed = {self._probe.pc} if self._probe else set()
        outcome, trial = await self._try(patches, limit, is_baseline, probed)
        if trial.ending == Ending.AT_STOP and trial.state.pc in self._served:
            return await self._try(patches, limit, is_baseline, self._served | probed)
        return outcome, trial

    async def _try(
        self, patches: Mapping[int, bytes], limit: int, is_baseline: bool, breakpoints: set[int]
    ) -> tuple[Outcome, Trial]:
        machine, session = self._machine, self._session
        await machine.go_to_start()
        earlier = machine.output().total
        if self._handlers is None:
            found = await default_handlers(self._context, machine)
            self._handlers = {trap.address for trap in found if session.stop_on_fault != "none"}
        loops = set() if is_baseline else self._loops - self._waiting_loops
        rules = Rules(
            {*self._assertions, *self._handlers, *loops, *self._served} - breakpoints,
            [range(t.address, t.address + t.size) for t in session.code_guards],
            [_EVERYWHERE if at is None else range(at, at + 1) for at in machine.ignored_faults],
            NEVER if is_baseline else 2 * (self._baseline_effort or 0) + _SPARE_EFFORT,
        )
        trial, self._quiet_at = await machine.begin(patches, rules, limit), None
        traps = frozenset(Trap("execute", address) for address in breakpoints)
        try:
            verdict = None
            while not verdict:
                halt = await machine.go_on(trial, traps)
                verdict = self._ended(trial) if trial.ending else await self._halted(trial, halt)
        except (EmulatorLost, MemoryFault) as error:  # a wild program has many ways to end QEMU
            pc = error.registers.get("pc", 0) if isinstance(error, LockedUp) else 0
            verdict = self._ended(trial) if trial.ending else ("fault", pc, 0)
        (ending, pc, code), covered = verdict, trial.covered()
        if ending == "limit" and covered & self._waiting_loops:
            ending = "idle"
        return Outcome(ending, pc, covered, code, machine.output().since(earlier)), trial

    def _ended(self, trial: Trial) -> _Verdict:
        state, context = trial.state, self._context
        if trial.ending == Ending.AT_LIMIT:
            return "limit", 0, 0
        if trial.ending == Ending.AT_STOP and state.pc in self._assertions:
            last = instruction_at(context, state.caller)
            is_resumed = last and last.kind in ("return", "resume")  # from an interrupt
            return "assertion", state.interrupted if is_resumed else state.caller, 0
        is_at_rest = state.pc in self._loops.difference(self._handlers or ())
        if trial.ending == Ending.AT_FAULT or state.is_at_entry or not is_at_rest:
            return "fault", state.pc, 0
        if assertion_at(context, self._session.kernel, self._session.sources, state.pc):
            return "assertion", state.pc, 0
        return "idle", 0, 0

    async def _halted(self, trial: Trial, halt: Halt) -> _Verdict | None:
        """A reset counts as a fault, since the program has not gone on."""
        machine, context = self._machine, self._context
        if halt.cause == "reset":
            return "fault", halt.pc, 0
        if halt.cause == "interrupted":  # on a busy host, a core that runs may look asleep
            is_still, self._quiet_at = halt.time == self._quiet_at, halt.time
            return ("idle", 0, 0) if is_still or is_asleep(context, halt.pc) else None
        if (probe := self._probe) and halt.cause == "done" and halt.pc == probe.pc:
            return "probe", 0, await probe.read(machine)
        registers = await machine.read_registers()
        first = context.architecture.argument_registers[0]
        if halt.cause == "before_access":
            stores = await stores_of(context, machine, registers)
            value = (stores[0].value or 0) if stores else 0
            if value & 0xFFFF == FINISHER_RESET:
                return "fault", halt.pc, 0
            if (code := finisher_exit(value)) is not None:
                return "exit", 0, code
            after = context.architecture.decode(await machine.read_memory(halt.pc, 4), halt.pc).end
            await machine.write_register("pc", after)
        elif halt.pc in self._exits:
            return "exit", 0, exit_code(registers[first])
        elif (reply := await self._host.serve(registers, halt.time)) is None:
            return "idle", 0, 0
        elif reply.exit_code is not None:
            return "exit", 0, reply.exit_code
        else:
            await self._host.deliver(machine, reply, self._session.semihosting_sites[halt.pc])
            for address, data in reply.writes:
                machine.note_change(range(address, address + len(data)))
            trial.state.effort += len(reply.output) // _BYTES_PER_EFFORT
        trial.state.effort += _EFFORT_OF_CALL
        return ("limit", 0, 0) if trial.state.effort > trial.state.most_effort else None


def empty_loops(context: ProgramContext) -> frozenset[int]:
    """The first instruction of each."""
    places = processor_of(context).short_jumps_back(context.program)
    jumps = (instruction_at(context, address) for address in places)
    targets = {jump.target for jump in jumps if jump and jump.target is not None}
    return frozenset(target for target in targets if is_in_empty_loop(context, target))
