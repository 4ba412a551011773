"""A machine in QEMU. Restoring it starts a new process, because `loadvm` breaks several boards."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from unconcealer.backends.link import first_of
from unconcealer.backends.process import Workshop
from unconcealer.backends.qemu.instance import Instance
from unconcealer.backends.qemu.registers import RegisterFile
from unconcealer.core.board import Board
from unconcealer.core.errors import EmulatorLost, MemoryFault
from unconcealer.core.target import NO_TRAPS, Access, Halt, Registers, Traps
from unconcealer.formats.qemu_log import riscv_faults
from unconcealer.wire import rsp

_SIGTRAP, _SIGQUIT = 5, 3
_LOG_POLL_SECONDS = 0.004
_SLEEPING_STEP_SECONDS = 1.0


@dataclass
class Setup:
    """What all the machines of one session share."""

    workshop: Workshop
    command: Sequence[str]
    board: Board
    faults_are_logged: bool
    """RISC-V faults share a handler with interrupts, and a stop on each would change the run."""
    ignored_faults: set[int | None] = field(default_factory=set)
    """By address. None stands for all."""
    registers: RegisterFile | None = None


class QemuTarget:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._current: Instance | None = None
        self._known_registers: Registers | None = None
        self._known_time: int | None = None
        self._is_on_tape = False
        self._faults_ignored = 0

    @property
    def instance(self) -> Instance:
        if not self._current:
            raise EmulatorLost("QEMU is not running.")
        return self._current

    @property
    def _registers(self) -> RegisterFile:
        assert self._setup.registers
        return self._setup.registers

    async def launch(self, snapshot: bytes | None, replay: str = "") -> None:
        """Replaces the process. If the new one fails to start, the old one stays."""
        instance = Instance(self._setup.workshop, self._setup.command, snapshot, replay)
        try:
            await instance.connect()
            if not self._setup.registers:
                self._setup.registers = RegisterFile(await instance.stub.describe_registers())
            if self._setup.faults_are_logged:
                await instance.monitor("log int")
        except BaseException:
            await instance.close()
            raise
        previous, self._current, self._is_on_tape = self._current, instance, False
        self._forget()
        if previous:
            await previous.close()

    async def read_memory(self, address: int, length: int) -> bytes:
        return await self.instance.stub.read(address, length)

    async def read_registers(self) -> Registers:
        if self._known_registers is None:
            self._known_registers = await self._registers.read_core(self.instance)
        return self._known_registers

    async def read_system_registers(self) -> Registers:
        return await self._registers.read_system(self.instance)

    async def time(self) -> int:
        if self._known_time is None:
            self._known_time = await self.instance.instruction_count()
        return self._known_time

    async def write_memory(self, address: int, data: bytes) -> None:
        """The stub reports success for writes that it drops, so memory is read back."""
        before = await self.read_memory(address, len(data))
        await self.instance.stub.write(address, data)
        if await self.read_memory(address, len(data)) != data:
            await self.instance.stub.write(address, before)
            raise MemoryFault(
                f"The {len(data)} bytes at {address:#x} did not take the write.",
                "The board has no memory there.",
            )

    async def write_register(self, name: str, value: int) -> None:
        await self._registers.write(self.instance, name, value)
        self._forget()

    async def run(self, traps: Traps, interrupt: asyncio.Event) -> Halt:
        stub, since = self.instance.stub, await self.time()
        await self._prepare(traps)
        stopped = stub.send(self._motion("c"))
        fault_pc = None
        while not (stopped.done() or interrupt.is_set() or fault_pc is not None):
            if not self._setup.faults_are_logged:
                await first_of(stopped, interrupt.wait())
                continue
            now = since if stopped.done() else await self.instance.instruction_count()
            if (fault_pc := self._logged_fault()) is None:
                since = now
                await first_of(stopped, interrupt.wait(), asyncio.sleep(_LOG_POLL_SECONDS))
        if not stopped.done():
            stub.interrupt()
        halt = await self._halt(await stub.answer(stopped), traps)
        fault_pc = self._logged_fault() if fault_pc is None else fault_pc
        if fault_pc is not None:
            halt = Halt("past_fault", halt.time, halt.pc, fault_window=(since, fault_pc))
        return self._with_ignored_faults(halt)

    async def step(self, traps: Traps = NO_TRAPS) -> Halt:
        watches = frozenset(trap for trap in traps if trap.kind != "execute")
        halt = await self._step(watches)
        access = halt.access
        if access:  # watchpoints stop before the access
            halt = await self._step(NO_TRAPS)
        cause = halt.cause if self._logged_fault() is None else "fault"
        return self._with_ignored_faults(Halt(cause, halt.time, halt.pc, access))

    async def save(self) -> bytes:
        return await self.instance.save()

    async def restore(self, snapshot: bytes) -> None:
        await self.launch(snapshot)

    async def close(self) -> None:
        previous, self._current = self._current, None
        if previous:
            await previous.close()

    async def _step(self, watches: Traps) -> Halt:
        await self._prepare(watches)
        stub = self.instance.stub
        stopped = stub.send(self._motion("s"))
        # A core that sleeps with no timer armed never finishes its step.
        alarm = asyncio.get_running_loop().call_later(_SLEEPING_STEP_SECONDS, stub.interrupt)
        try:
            return await self._halt(await stub.answer(stopped), watches)
        finally:
            alarm.cancel()

    def _motion(self, letter: str) -> str:
        """Of several harts, only the first is ever resumed."""
        return letter if self._setup.board.harts == 1 else f"vCont;{letter}:1"

    def _with_ignored_faults(self, halt: Halt) -> Halt:
        count, self._faults_ignored = self._faults_ignored, 0
        return replace(halt, ignored_faults=count) if count else halt

    async def _prepare(self, traps: Traps) -> None:
        await self.instance.stub.arm(traps)
        if not self._is_on_tape:
            await self._rearm_timer()
        self._forget()

    async def _rearm_timer(self) -> None:
        """A restored RISC-V timer never fires until `mtimecmp` is written.

        That write rounds the deadline, so it precedes every motion, restored or not.
        """
        if (address := self._setup.board.timer_compare) is None:
            return
        stub = self.instance.stub
        await stub.ask("Qqemu.PhyMemMode:1")
        with contextlib.suppress(MemoryFault):
            await stub.write(address, await stub.read(address, 8))
        await stub.ask("Qqemu.PhyMemMode:0")

    async def _halt(self, reply: str, traps: Traps) -> Halt:
        stop = rsp.parse_stop(reply)
        self._forget()
        time, pc = await self.time(), (await self.read_registers())["pc"]
        if stop.watch_address is not None:
            seen = frozenset(
                trap for trap in traps if trap.kind != "execute" and trap.covers(stop.watch_address)
            )
            return Halt("before_access", time, pc, Access(seen, pc, time))
        if stop.signal == _SIGQUIT:
            return Halt("reset", time, pc)
        return Halt("done" if stop.signal == _SIGTRAP else "interrupted", time, pc)

    def _logged_fault(self) -> int | None:
        if not self._setup.faults_are_logged or self._is_on_tape:
            return None
        faults = riscv_faults(self.instance.read_log())
        for _, pc in faults:
            if not {pc, None} & self._setup.ignored_faults:
                return pc
            self._faults_ignored += 1
        return None

    def _forget(self) -> None:
        self._known_registers = self._known_time = None
