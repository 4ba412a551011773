"""A machine in VICE. Stops leave no mark on its timing, so a replay is a plain re-run."""

import asyncio
import contextlib
import struct
from collections.abc import AsyncIterator
from dataclasses import replace

from unconcealer.arch.mos6502.interpreter import Interpreter
from unconcealer.backends.link import first_of
from unconcealer.backends.process import Process
from unconcealer.backends.vice.launcher import Launcher
from unconcealer.backends.vice.monitor import Monitor
from unconcealer.core.dataflow import touched
from unconcealer.core.errors import EmulatorLost, MemoryFault, Unsupported
from unconcealer.core.target import (
    NO_TRAPS,
    Access,
    Halt,
    Registers,
    Run,
    Sample,
    Trace,
    Trap,
    Traps,
    read_integer,
)
from unconcealer.formats import vsf
from unconcealer.wire import vice_monitor as wire
from unconcealer.wire.vice_monitor import Command

CPU_BANK, RAM_BANK = 0, 1

_OPERATIONS = {"read": 1, "write": 2, "access": 3, "execute": 4}
_RESET_VECTOR = 0xFFFC
_LONGEST_FRAME = 40_000  # cycles


class ViceTarget:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._running: tuple[Process, Monitor] | None = None
        self._checkpoints: dict[Trap, int] = {}
        self._known_registers: Registers | None = None
        self._known_time: int | None = None

    @property
    def monitor(self) -> Monitor:
        if not self._running:
            raise EmulatorLost("VICE is not running.")
        return self._running[1]

    async def launch(self) -> None:
        self._running = await self._launcher.launch()

    async def power_cycle(self) -> None:
        """Stops on the first instruction. `-initbreak` would hang VICE now and then."""
        await self._arm(frozenset({Trap("execute", await read_integer(self, _RESET_VECTOR, 2))}))
        if not self.monitor.is_jammed:
            await self._advance(1)  # a checkpoint is not live until the machine has moved
        await self.monitor.wait(self.monitor.move(Command.RESET, b"\1"))
        self.monitor.is_jammed = False
        await self._arm(NO_TRAPS)
        self._forget()

    async def read_memory(self, address: int, length: int, bank: int = CPU_BANK) -> bytes:
        return (await self.monitor.request(Command.MEMORY_GET, _span(address, length, bank)))[2:]

    async def write_memory(self, address: int, data: bytes, bank: int = CPU_BANK) -> None:
        await self.monitor.request(Command.MEMORY_SET, _span(address, len(data), bank) + data)
        if self.monitor.is_jammed:  # the write may have mended it
            await self.restore(await self.save())

    async def read_registers(self) -> Registers:
        if self._known_registers is None:
            body = await self.monitor.request(Command.REGISTERS_GET, b"\0")
            self._known_registers = wire.parse_registers(body)
        return self._known_registers

    async def read_system_registers(self) -> Registers:
        return {}

    async def write_register(self, name: str, value: int) -> None:
        """By patching a snapshot: before VICE 3.9, a plain write can repeat an instruction."""
        await self.restore(vsf.with_register(await self.save(), name, value))

    async def time(self) -> int:
        if self._known_time is None:
            self._known_time = await self.monitor.clock()
        return self._known_time

    async def run(self, traps: Traps, interrupt: asyncio.Event) -> Halt:
        await self._arm(traps)
        start = await self.time()
        while not self.monitor.is_jammed:
            stopped = self.monitor.move(Command.RESUME)
            await first_of(stopped, interrupt.wait())
            await self.monitor.request(Command.PING)
            self._forget()
            if self.monitor.hits and await self.time() > start:
                break
            if interrupt.is_set() and not self.monitor.is_jammed:
                return replace(await self._halt(start), cause="interrupted")
        return await self._halt(start)

    async def step(self, traps: Traps = NO_TRAPS) -> Halt:
        await self._arm(frozenset(trap for trap in traps if trap.kind != "execute"))
        start = await self.time()
        # After a pause, or on a breakpoint, the first step can stop without having moved.
        while not self.monitor.is_jammed and await self.time() == start:
            await self._advance(1)
        return await self._halt(start)

    async def save(self) -> bytes:
        file = self._launcher.workshop.new_file("vsf")
        try:
            await self.monitor.request(Command.DUMP, b"\0\0" + wire.counted(file.name.encode()))
            return file.read_bytes()
        finally:
            file.unlink(missing_ok=True)

    async def restore(self, snapshot: bytes) -> None:
        if not self._running:
            await self.launch()
            await self.power_cycle()
        elif self.monitor.is_jammed:  # VICE reports no second JAM until it is reset
            await self.power_cycle()
        file = self._launcher.workshop.new_file("vsf")
        try:
            file.write_bytes(snapshot)
            await self.monitor.request(Command.UNDUMP, wire.counted(file.name.encode()))
        finally:
            file.unlink(missing_ok=True)
        # Loading silences the checkpoints until one is added or removed.
        await self._arm(NO_TRAPS)
        await self._arm(frozenset({Trap("execute", 0)}))
        await self._arm(NO_TRAPS)
        self._forget()

    async def close(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[1].close()

    async def cue(self, snapshot: bytes, run: Run) -> None:
        await self.restore(snapshot)

    async def play(self, until: int, traps: Traps = NO_TRAPS) -> Halt:
        await self._arm(traps)
        start = await self.time()
        self.monitor.hits = []
        while (left := until - await self.time()) > 0 and not self.monitor.is_jammed:
            if left > _LONGEST_FRAME:
                await self.run_frame()
            else:  # with the VIC-II's share, an instruction averages under 12 cycles
                await self._advance(max(1, (left - 100) // 12))
            if self.monitor.hits and await self.time() > start:
                break
        return await self._halt(start)

    async def run_frame(self) -> None:
        await self.monitor.run_frame()
        self._forget()

    async def find_fault(self, since: int, pc: int) -> Halt:
        raise Unsupported("VICE never runs past a fault.")

    @contextlib.asynccontextmanager
    async def tracing(self) -> AsyncIterator[Trace]:
        trace, start = Trace(memory=await self.read_memory(0, 0x10000)), await self.time()
        yield trace
        trace.samples = await self._executed_since(start, (await self.time() - start) // 2 + 1)
        trace.final = await self.read_registers()

    async def _executed_since(self, start: int, most: int) -> list[Sample]:
        """Loading a snapshot does not clear VICE's history, so older runs precede this one."""
        entries = wire.parse_history(await self.monitor.command(f"chis +{most}"))
        samples: list[Sample] = []
        for index in reversed(range(len(entries))):
            clock, registers, code = entries[index]
            previous = entries[index - 1].clock if index else -1
            if clock < start:
                break
            if not start <= previous < clock:
                samples.append(Sample(start, registers, code))
                break
            # A long gap may be a late clock. A seek to an earlier time lands on the same place.
            samples.append(Sample(clock if clock - previous < 7 else previous + 2, registers, code))
        return samples[::-1]

    async def _advance(self, instructions: int) -> None:
        await self.monitor.wait(
            self.monitor.move(Command.ADVANCE, struct.pack("<BH", 0, instructions))
        )
        self._forget()

    async def _halt(self, start: int) -> Halt:
        time, registers = await self.time(), await self.read_registers()
        if self.monitor.is_jammed:
            return Halt("fault", time, registers["pc"])
        watches = {trap: n for trap, n in self._checkpoints.items() if trap.kind != "execute"}
        executed = await self._executed_since(start, 2) if watches and time > start else []
        if not executed:
            return Halt("done", time, registers["pc"])
        seen = frozenset(trap for trap, number in watches.items() if number in self.monitor.hits)
        if not seen:
            # VICE holds a watchpoint's report back when a step, a pause or a breakpoint stops it.
            last = Trace(executed[-1:], registers, await self.read_memory(0, 0x10000))
            seen = touched(Interpreter(last).steps(), frozenset(watches))
        access = Access(seen, executed[-1].registers["pc"], executed[-1].time) if seen else None
        return Halt("done", time, registers["pc"], access)

    async def _arm(self, traps: Traps) -> None:
        for trap in self._checkpoints.keys() - traps:
            number = struct.pack("<I", self._checkpoints.pop(trap))
            await self.monitor.request(Command.CHECKPOINT_DELETE, number)
        for trap in traps - self._checkpoints.keys():
            last, operation = min(trap.address + trap.size - 1, 0xFFFF), _OPERATIONS[trap.kind]
            body = struct.pack("<HHBBBBB", trap.address, last, True, True, operation, False, 0)
            number = (await self.monitor.request(Command.CHECKPOINT_SET, body))[:4]
            self._checkpoints[trap] = int.from_bytes(number, "little")
            if trap.condition:
                condition = wire.counted(trap.condition.encode())
                await self.monitor.request(Command.CONDITION_SET, number + condition)

    def _forget(self) -> None:
        self._known_registers = self._known_time = None


def _span(address: int, length: int, bank: int) -> bytes:
    if address + length > 0x10000:
        raise MemoryFault(f"{length} bytes at ${address:04X} run past $FFFF.", "Ask for fewer.")
    return struct.pack("<BHHBH", False, address, address + length - 1, 0, bank)
