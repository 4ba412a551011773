"""A machine in VICE. Stops leave no mark on its timing, so a replay is a plain re-run."""

import asyncio
import contextlib
import os
import struct
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

from unconcealer.arch.mos6502.interpreter import IRQ_VECTOR, Interpreter
from unconcealer.core.chip import Setting
from unconcealer.core.dataflow import touched
from unconcealer.core.errors import EmulatorLost, MemoryFault, Unsupported, WrongState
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
    breaks_at,
    read_integer,
)
from unconcealer.engines.channel import first_of
from unconcealer.engines.vice import controls, serial_bus
from unconcealer.engines.vice.checkpoints import Checkpoints
from unconcealer.engines.vice.hardware import Hardware
from unconcealer.engines.vice.history import CpuHistory, samples_of
from unconcealer.engines.vice.launcher import Connection, Launcher
from unconcealer.engines.vice.monitor import Monitor
from unconcealer.engines.vice.pacing import Pacer
from unconcealer.engines.vice.silences import silences
from unconcealer.formats.vsf import Snapshot
from unconcealer.machines.commodore import RASTER_LINES, VIDEO_STANDARDS
from unconcealer.wire import vice_monitor as wire
from unconcealer.wire.vice_monitor import Command

_EVERYWHERE = frozenset({Trap("execute", 0, 0x10000)})
_IRQ_TAKEN = frozenset({Trap("read", IRQ_VECTOR + 1)})
_RESET_VECTOR = 0xFFFC
_LONGEST_FRAME = 41_000  # cycles
_LONGEST_TRANSFER = 300_000_000
_RESET_CYCLES, _Z80_BOOT_CYCLES = 64, 1_000_000


class ViceTarget:
    def __init__(self, launcher: Launcher) -> None:
        self.odometer = 0
        """Cycles run. Unlike the clock, it never goes back."""
        self.boot_cycles = 3_000_000
        """How long the system takes from a reset to reading keys."""
        self.pacer: Pacer | None = None
        self.is_warping = True
        self._launcher = launcher
        self._connection: Connection | None = None
        self._deadline: int | None = None
        self._uses_mouse = False
        self._own_traps = NO_TRAPS
        self._before_transfer: bytes | None = None
        self._known_registers: bytes | None = None
        self._known_time: int | None = None

    @property
    def monitor(self) -> Monitor:
        if not self._connection:
            raise EmulatorLost("VICE is not running.")
        return self._connection.monitor

    async def connect(self, connection: Connection, is_copy: bool = False) -> None:
        self._connection = connection
        self._checkpoints = Checkpoints(connection.monitor)
        self.history = CpuHistory(connection.monitor)
        self.hardware = Hardware(connection, self._launcher, is_copy)
        self.banks = wire.parse_banks(await self.monitor.request(Command.BANKS))

    def bank(self, name: str) -> int:
        """The CPU's view, on a machine without that bank."""
        return self.banks.get(name, self.banks["default"])

    async def reset(self, is_hard: bool = True) -> None:
        """Stops on the first instruction. `-initbreak` would hang VICE now and then."""
        self._own_traps = NO_TRAPS
        await self._checkpoints.arm(_EVERYWHERE)
        if not self.monitor.is_jammed:
            await self._move(Command.ADVANCE, _count(1))  # a checkpoint is not live until then
        await self._move(Command.RESET, bytes([is_hard]))
        self.monitor.is_jammed = self.hardware.needs_reset = False
        for _ in range(4):  # a stop may have been due before the reset
            if await self.time() > _RESET_CYCLES:
                await self._move(Command.RESUME)
        first = await read_integer(self, _RESET_VECTOR, 2)
        if (await self.read_registers())["pc"] != first:  # a C128 starts its Z80 first
            await self.play(_Z80_BOOT_CYCLES, frozenset({Trap("execute", first)}))
        await self._checkpoints.arm(NO_TRAPS)

    async def read_memory(self, address: int, length: int, bank: int | None = None) -> bytes:
        read, span = partial(self._peek, bank), range(address, address + length)
        if (
            serial_bus.ports_in(span)
            and await self.is_using_disk()
            and await serial_bus.shows_cia(read, partial(self._peek, self.bank("io")))
        ):
            return await serial_bus.read_around_ports(read, span, await self._snapshot())
        return await read(address, length)

    async def _peek(self, bank: int | None, address: int, length: int) -> bytes:
        span = self._span(address, length, bank)
        return (await self.monitor.request(Command.MEMORY_GET, span))[2:] if length else b""

    async def write_memory(self, address: int, data: bytes, bank: int | None = None) -> None:
        await self.monitor.request(Command.MEMORY_SET, self._span(address, len(data), bank) + data)
        self._before_transfer = None
        if self.monitor.is_jammed:  # the write may have mended it
            await self.restore(await self.save())

    async def read_registers(self) -> Registers:
        return wire.parse_registers(await self._registers())

    async def read_system_registers(self) -> Registers:
        """The raster line, and the cycle in it."""
        return wire.parse_raster(await self._registers())

    async def write_register(self, name: str, value: int) -> None:
        """By patching a snapshot: before VICE 3.9, a plain write can repeat an instruction."""
        if name not in await self.read_registers():
            raise Unsupported(f"{name} can only be read.")
        snapshot = await self._snapshot_to_patch()
        snapshot.set_register(name, value)
        await self._load(snapshot)

    async def raise_interrupt(self, kind: Literal["irq", "nmi"]) -> None:
        """The CPU takes one, once it has carried out its next instruction and may."""
        snapshot = await self._snapshot_to_patch()
        if "MAINCPU" not in snapshot:
            raise Unsupported("VICE gives no way to interrupt this processor.")
        snapshot.raise_interrupt(kind)
        await self._load(snapshot)

    async def set_controls(self, wanted: controls.Controls) -> None:
        if wanted.port1:
            await self.monitor.set_resource("JoyPort1Device", controls.MOUSE)
        snapshot = await self._snapshot_to_patch()
        controls.set_controls(snapshot, wanted)
        await self._load(snapshot)

    async def is_using_disk(self) -> bool:
        has_disk = self.hardware.has_virtual_disk
        return has_disk and await serial_bus.is_busy(self.history, await self.time())

    async def silences(self) -> Mapping[int, Setting]:
        if await self.is_using_disk():  # a look at the CIAs would disturb the transfer
            return {}
        standard = (await self.hardware.resources()).get("MachineVideoStandard", 1)
        return await silences(self.monitor, RASTER_LINES[VIDEO_STANDARDS.get(standard, "PAL")])

    async def time(self) -> int:
        if self._known_time is None:
            self._known_time = await self.monitor.clock()
        return self._known_time

    async def set_warp(self, is_on: bool) -> None:
        # Before VICE 3.9, `warp on` and `warp off` both toggle.
        if ("is on" in await self.monitor.command("warp")) != is_on:
            await self.monitor.command("warp toggle")
        self.is_warping = is_on

    def stop_at(self, odometer: int) -> None:
        """Interrupts the next run, and only that, at the first instruction from this reading."""
        self._deadline = odometer if self._deadline is None else min(self._deadline, odometer)

    async def run(self, traps: Traps, interrupt: asyncio.Event) -> Halt:
        await self._checkpoints.arm(traps | self._own_traps)
        if self.hardware.has_virtual_disk and not self._before_transfer:
            await self.save()
        start, deadline, self._deadline = await self.time(), self._deadline, None
        allowed = float("inf") if deadline is None else deadline - self.odometer
        while not self.monitor.is_jammed:
            elapsed = await self.time() - start
            if self.pacer:
                await self.pacer.wait_for(self.odometer + elapsed)
            if deadline is not None or (self.pacer and self.is_warping):
                await self._approach(allowed - elapsed)
            else:
                await first_of(self.monitor.move(Command.RESUME), interrupt.wait())
                await self.monitor.request(Command.PING)
                self._forget()
            elapsed = await self.time() - start
            if elapsed < 0:  # in the user's window, say
                return replace(await self._halt(start), cause="interrupted")
            if (elapsed and self.monitor.hits) or self.monitor.is_jammed:
                break
            if elapsed and (interrupt.is_set() or elapsed >= allowed):
                return replace(await self._halt(start), cause="interrupted")
        return await self._halt(start)

    async def step(self, traps: Traps = NO_TRAPS) -> Halt:
        watches = frozenset(trap for trap in traps if trap.kind != "execute")
        await self._checkpoints.arm(watches | self._own_traps)
        start, self._deadline = await self.time(), None
        # After a pause, or on a breakpoint, the first step can stop without having moved.
        before = await self._place()
        while not self.monitor.is_jammed and await self._place() == before:
            await self._move(Command.ADVANCE, _count(1))
        return await self._halt(start)

    async def save(self, with_roms: bool = False) -> bytes:
        """No snapshot holds a disk transfer, so one from before it is enclosed, to run on from."""
        snapshot = await self._snapshot(with_roms)
        if not await self.is_using_disk():
            self._before_transfer = bytes(snapshot)
        elif self._before_transfer:
            snapshot.enclose(self._before_transfer)
        return bytes(snapshot)

    async def restore(self, snapshot: bytes) -> None:
        parsed = Snapshot(snapshot)
        if not self._connection:
            await self.connect(await self._launcher.launch(), is_copy=True)
            await self.reset()
        if earlier := parsed.enclosed():
            await self._load(Snapshot(earlier))
            self._before_transfer = earlier
            await self.play(min(parsed.clock, await self.time() + _LONGEST_TRANSFER))
        else:
            await self._load(parsed)

    async def close(self) -> None:
        self.disconnect()

    def disconnect(self) -> None:
        """Ends a VICE of ours. The user's runs on, as we found it."""
        connection, self._connection = self._connection, None
        if connection and connection.process:
            connection.process.kill()
            connection.monitor.close()
        elif connection:
            connection.monitor.leave([*self._checkpoints.deletions(), *connection.on_leaving])

    async def cue(self, snapshot: bytes, run: Run) -> None:
        await self.restore(snapshot)

    async def play(self, until: int, traps: Traps = NO_TRAPS) -> Halt:
        await self._checkpoints.arm(traps | self._own_traps)
        start = await self.time()
        self.monitor.hits = []
        while (left := until - await self.time()) > 0 and not self.monitor.is_jammed:
            await self._approach(left)
            if self.monitor.hits and await self.time() > start:
                break
        was_waiting, halt = bool(self._own_traps), await self._halt(start)
        is_ours = was_waiting and halt.cause == "done" and not halt.access
        if is_ours and halt.time < until and not breaks_at(traps, halt.pc):
            return await self.play(until, traps)
        return halt

    async def run_frames(self, count: int) -> None:
        """To the top of a frame, which costs no steps. For a copy with no traps."""
        for _ in range(count):
            await self._approach(float("inf"))

    async def disarm(self) -> None:
        await self._checkpoints.arm(self._own_traps)

    async def find_fault(self, since: int, pc: int) -> Halt:
        raise Unsupported("VICE never runs past a fault.")

    @contextlib.asynccontextmanager
    async def tracing(self, with_registers: bool = True) -> AsyncIterator[Trace]:
        trace, start = Trace(memory=await self.read_memory(0, 0x10000)), await self.time()
        yield trace
        trace.samples = samples_of(await self.history.since(start, await self.time()), start)
        trace.final = await self.read_registers()

    async def has_history(self) -> bool:
        """It is an option of VICE's build, and a 65816 has none."""
        is_built_in = await self.monitor.resource("MonitorChisLines") is not None
        return is_built_in and "MAINCPU" in await self._snapshot()

    async def _place(self) -> tuple[int, int]:
        """A SuperCPU can carry out several instructions in one cycle."""
        return await self.time(), (await self.read_registers())["pc"]

    async def _approach(self, cycles: float) -> None:
        """Runs for a frame at most, and never a whole instruction beyond so many cycles."""
        if cycles > _LONGEST_FRAME:
            await self.monitor.run_frame()
            self._forget()
        else:  # with the VIC-II's share, an instruction averages under 12 cycles
            await self._move(Command.ADVANCE, _count(max(1, (int(cycles) - 100) // 12)))

    async def _move(self, command: Command, body: bytes = b"") -> None:
        await self.monitor.wait(self.monitor.move(command, body))
        self._forget()

    async def _halt(self, start: int) -> Halt:
        time, registers = await self.time(), await self.read_registers()
        self.odometer += max(0, time - start)
        if self.monitor.is_jammed:
            return Halt("fault", time, registers["pc"])
        watches = frozenset(trap for trap in self._checkpoints.armed if trap.kind != "execute")
        if not watches or time <= start:
            return Halt("done", time, registers["pc"])
        executed = samples_of(await self.history.last(2, start), start)[-1:]
        seen = self._checkpoints.hit() & watches
        if executed and not seen:
            # VICE holds a watchpoint's report back when a step, a pause or a breakpoint stops it.
            last = Trace(executed, registers, await self.read_memory(0, 0x10000))
            seen = touched(Interpreter(last).steps(), watches)
        if ours := seen & self._own_traps:
            seen -= ours
            await self._lower_irq_if_taken(registers["pc"])
        sample = executed[0] if executed else Sample(time, registers, b"")
        access = Access(seen, sample.registers["pc"], sample.time) if seen else None
        return Halt("done", time, registers["pc"], access)

    async def _lower_irq_if_taken(self, pc: int) -> None:
        if pc == await read_integer(self, IRQ_VECTOR, 2):
            snapshot = await self._snapshot()
            snapshot.lower_irq()
            await self._load(snapshot)

    async def _snapshot(self, with_roms: bool = False) -> Snapshot:
        with self._launcher.processes.memory_file("vsf") as file:
            name = wire.counted(os.fsencode(file.path))
            await self.monitor.request(Command.DUMP, bytes([with_roms, False]) + name)
            snapshot = Snapshot(file.path.read_bytes())
        await self.hardware.record_in(snapshot)
        return snapshot

    async def _snapshot_to_patch(self) -> Snapshot:
        if await self.is_using_disk():
            raise WrongState(
                "A disk transfer is under way, and this change would corrupt it.",
                "Run on until it has ended.",
            )
        return await self._snapshot()

    async def _load(self, snapshot: Snapshot) -> None:
        await self.hardware.match(snapshot)
        self._before_transfer = None
        # Only a reset ends a transfer, or lets VICE report a second JAM.
        if self.monitor.is_jammed or self.hardware.needs_reset or await self.is_using_disk():
            await self.reset()
        if self._uses_mouse != (has_mouse := controls.has_mouse(snapshot)):
            await self.monitor.set_resource("Mouse", int(has_mouse))
            self._uses_mouse = has_mouse
        self._forget()
        with self._launcher.processes.memory_file("vsf") as file:
            for form in controls.loadable_forms(snapshot):
                file.path.write_bytes(form)
                await self.monitor.request(Command.UNDUMP, wire.counted(os.fsencode(file.path)))
        await self._checkpoints.revive()
        self._own_traps = _IRQ_TAKEN if snapshot.has_raised_irq else NO_TRAPS

    async def _registers(self) -> bytes:
        if self._known_registers is None:
            self._known_registers = await self.monitor.request(Command.REGISTERS_GET, b"\0")
        return self._known_registers

    def _span(self, address: int, length: int, bank: int | None) -> bytes:
        if address + length > 0x10000:
            raise MemoryFault(f"{length} bytes at ${address:04X} run past $FFFF.", "Ask for fewer.")
        bank = self.banks["default"] if bank is None else bank
        return struct.pack("<BHHBH", False, address, address + length - 1 & 0xFFFF, 0, bank)

    def _forget(self) -> None:
        self._known_registers = self._known_time = None


def _count(instructions: int) -> bytes:
    return struct.pack("<BH", 0, instructions)
