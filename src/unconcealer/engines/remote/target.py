"""The core behind a GDB server, as a `Target`. Its time only counts its motions."""

import asyncio
import contextlib
import math
import re
import struct
from collections.abc import Sequence
from typing import Literal

from unconcealer.arch.cortex_m import scs
from unconcealer.arch.cortex_m.exceptions import active_exception
from unconcealer.arch.cortex_m.faults import FAULT_EXCEPTIONS
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import touched
from unconcealer.core.errors import MemoryFault, Unsupported
from unconcealer.core.target import (
    NO_TRAPS,
    Access,
    Halt,
    Registers,
    Sample,
    Trace,
    Trap,
    Traps,
    breaks_at,
    read_integer,
)
from unconcealer.engines import rtt
from unconcealer.engines.channel import first_of
from unconcealer.engines.outside import (
    OutsideEngine,
    OutsideTarget,
    PartialRegisters,
    mapped_registers,
)
from unconcealer.engines.remote.address import Address
from unconcealer.engines.remote.client import RspClient
from unconcealer.engines.remote.hidden import ask_core
from unconcealer.engines.remote.memory import RemoteMemory
from unconcealer.engines.remote.registers import RemoteRegisters
from unconcealer.engines.remote.traps import RemoteTraps
from unconcealer.wire import rsp

_RESETS = {"QEMU": "system_reset", "Renode": "machine Reset", "probe": "reset halt"}
_SIGTRAP = 5
_GRACE_SECONDS = 0.005  # so that a run makes progress, however often it is interrupted
_STEP_SECONDS, _INSISTING_SECONDS, _LOOK_SECONDS = 2.0, 1.0, 0.5
_BY_WATCHPOINT = 4  # in DFSR
_LACK = "The GDB server does not show"


class RemoteTarget(OutsideTarget):
    what = "A board"

    def __init__(self, context: ProgramContext, address: Address) -> None:
        self.context = context
        self.client = RspClient(address, self.print)
        self.memory = RemoteMemory(self.client, context)
        self.traps = RemoteTraps(self.client, context, self.memory.is_flash)
        self.server: Literal["QEMU", "Renode", "probe"] = "probe"
        self.spare: Sequence[Trap] = ()
        """Breakpoints to set where there is room, the most useful first."""
        self.fault_traps: Traps | None = None
        """Unless there are some and all find room, a run is cut short, to look for a crash."""
        self.has_halted_itself = False
        """Whether nothing of ours explains why the last run ended."""
        self.may_write = False
        """Not while it is being attached to."""
        self.rtt_block = rtt.control_block(context.program)
        self._is_arm = context.architecture.name == "cortex-m"
        self._registers = RemoteRegisters(self.client, context.architecture)
        self._core: Registers | None = None
        self._system: PartialRegisters | None = None
        self._motions = 0
        self._continue, self._step = "c", "s"
        self._seen_ring: rtt.Ring | None = None

    async def attach(self) -> None:
        client = self.client
        await client.open()
        thread = re.search(r"thread:([0-9a-fA-Fp.]+)", await client.ask("?"))
        if (await client.ask("qqemu.sstepbits")).startswith("ENABLE"):
            self.server = "QEMU"
        elif "t32extensions" in client.features:
            self.server = "Renode"
        if {"c", "s"} <= set((await client.ask("vCont?")).split(";")):
            # A probe's threads are the tasks of a kernel, which come and go. QEMU's are cores.
            core = f":{thread[1]}" if thread and self.server == "QEMU" else ""
            self._continue, self._step = "vCont;c", f"vCont;s{core}"
        await self._registers.describe()
        await self.memory.read_map()
        await self.read_registers()

    async def read_memory(self, address: int, length: int) -> bytes:
        return await self.memory.read(address, length)

    async def write_memory(self, address: int, data: bytes) -> None:
        self._system = None
        await self.memory.write(address, data, checks_devices=self.server == "QEMU")

    async def read_registers(self) -> Registers:
        self._core = self._core if self.client.is_open else None  # so that the loss shows
        self._core = self._core or PartialRegisters(await self._registers.read_core(), _LACK)
        return self._core

    async def read_system_registers(self) -> Registers:
        if self._system is None:
            mapped = await mapped_registers(self, self.context.cpu) if self._is_arm else {}
            self._system = PartialRegisters(mapped | await self._registers.read_system(), _LACK)
        if self._is_arm and active_exception(await self.read_registers()) in FAULT_EXCEPTIONS:
            await self.reveal()  # the fault's frame may be on the process stack
        return self._system

    async def reveal(self) -> None:
        """Adds the system registers that the server hides, until the next change."""
        if not (self._is_arm and self.server == "QEMU" and self.may_write):
            return
        if self._system is None:
            await self.read_system_registers()
        if (system := self._system) is not None and "control" not in system:
            system.update(await ask_core(self))
            self._system = system

    async def read_named_registers(self, names: list[str]) -> Registers:
        return await self._registers.read(names)

    async def read_mpu(self) -> list[tuple[int, ...]]:
        """A region shows only while it is selected."""
        if not (count := await read_integer(self, scs.MPU_TYPE, 4) >> 8 & 0xFF):
            return []
        rows: list[tuple[int, ...]] = []
        selected = await self.read_memory(scs.MPU_RNR, 4)
        try:
            for number in range(count):
                await self.memory.put(scs.MPU_RNR, number.to_bytes(4, "little"))
                shown, base, rest = struct.unpack("<3I", await self.read_memory(scs.MPU_RNR, 12))
                if shown != number:
                    raise Unsupported("This GDB server cannot select the MPU's regions.")
                is_v8 = self.context.cpu in ("cortex-m33", "cortex-m55")
                rows.append((base, rest) if is_v8 else (base & ~0x1F, rest & 0xFFFF, rest >> 16))
        finally:
            await self.memory.put(scs.MPU_RNR, selected)
        return rows

    async def write_register(self, name: str, value: int) -> None:
        self._core = self._system = None
        await self._registers.write(name, value & ~1 if name == "pc" else value)

    async def time(self) -> int:
        return self._motions

    async def run(self, traps: Traps, interrupt: asyncio.Event) -> Halt:
        self.has_halted_itself = False
        if breaks_at(frozenset(self.spare), (await self.read_registers())["pc"]):
            return await self.step(traps)
        await self.traps.arm(traps, self.spare)
        stopped = self._resume(self._continue)
        wanted = self.fault_traps
        is_blind = wanted is not None and not (wanted and wanted <= self.traps.armed.keys())
        await first_of(
            stopped, interrupt.wait(), asyncio.sleep(_LOOK_SECONDS if is_blind else math.inf)
        )
        await asyncio.wait([stopped], timeout=_GRACE_SECONDS)
        was_asked = not stopped.done()
        stop, pc = await self._stop(stopped)
        self._motions += 1
        is_at_breakpoint = breaks_at(frozenset(self.traps.armed), pc)
        if seen := await self._watchpoints_of(stop, traps, was_asked or is_at_breakpoint):
            return await self._after_access(seen, pc)
        self.has_halted_itself = not was_asked and not is_at_breakpoint
        return Halt(
            "interrupted" if was_asked and not is_at_breakpoint else "done", self._motions, pc
        )

    async def step(self, traps: Traps = NO_TRAPS) -> Halt:
        """Watchpoints are worked out from the instruction: probes do not report them in a step."""
        self.has_halted_itself = False
        pc, seen = (await self.read_registers())["pc"], await self._about_to_touch(traps)
        halt = await self.single_step()
        self._motions += 1
        access = Access(seen, pc, self._motions) if seen and halt.pc != pc else None
        return Halt(halt.cause, self._motions, halt.pc, access)

    async def single_step(self) -> Halt:
        pc = (await self.read_registers())["pc"]
        hindering = (t for t in self.traps.armed if t.kind != "execute" or t.address == pc)
        await self.traps.disarm(frozenset(hindering))
        stopped = self._resume(self._step)
        await asyncio.wait([stopped], timeout=_STEP_SECONDS)  # a sleeping core may never finish
        has_finished = stopped.done()
        _, pc = await self._stop(stopped)
        return Halt("done" if has_finished else "interrupted", self._motions, pc)

    async def warm_reset(self) -> None:
        """The protocol has no way to ask for it, so this is each server's own command."""
        await self.traps.arm(NO_TRAPS)
        command = _RESETS[self.server]
        reply = await self.client.ask(f"qRcmd,{command.encode().hex()}")
        self._core = self._system = self._seen_ring = None
        if rsp.is_error(reply):
            raise Unsupported(
                f"The GDB server refuses `monitor {command}`.", "Reset the board by other means."
            )

    async def collect_output(self) -> None:
        """What is in RTT's ring. It is left there until we may write."""
        if not (ring := await rtt.ring_of(self, self.rtt_block, is_up=True)):
            return
        seen = self._seen_ring
        is_unchanged = seen and (seen.read, seen.size) == (ring.read, ring.size)
        self.print(
            await rtt.unread(
                self, ring._replace(read=seen.written) if seen and is_unchanged else ring
            )
        )
        self._seen_ring = None if self.may_write else ring
        if self.may_write and ring.read != ring.written:
            await rtt.mark_read(self, ring)

    async def offer_input(self, data: bytes) -> int:
        ring = await rtt.ring_of(self, self.rtt_block, is_up=False)
        return await rtt.fill(self, ring, data) if ring else 0

    async def close(self) -> None:
        self.leave()

    def leave(self) -> None:
        """Never `k`, which ends most servers. Renode would stay halted after a `D`."""
        if self.server == "Renode":
            self.client.leave(self.traps.removals(), last_word=self._continue)
        else:
            self.client.leave([*self.traps.removals(), "D"])

    def _resume(self, request: str) -> "asyncio.Future[str | None]":
        self._core = self._system = None
        return self.client.resume(request)

    async def _stop(self, stopped: "asyncio.Future[str | None]") -> tuple[rsp.StopReply, int]:
        for _ in range(3):  # a server that is still starting the run may miss the request
            if not stopped.done():
                self.client.interrupt()
                await asyncio.wait([stopped], timeout=_INSISTING_SECONDS)
        if not re.match("[ST]", reply := await self.client.answer(stopped)):
            raise Unsupported(
                f"The GDB server cannot run the core: it answered {reply[:40]!r}.",
                "Check the board's power and the server's log.",
            )
        return rsp.parse_stop(reply), (await self.read_registers())["pc"]

    async def _watchpoints_of(self, stop: rsp.StopReply, traps: Traps, is_explained: bool) -> Traps:
        watches = frozenset(trap for trap in traps if trap.kind != "execute")
        if (address := stop.watch_address) is not None:
            exact = frozenset(trap for trap in watches if trap.covers(address))
            return exact or frozenset(trap for trap in watches if trap.covers(address & ~3, 4))
        if len(watches) == 1 and not is_explained and stop.signal == _SIGTRAP and self._is_arm:
            with contextlib.suppress(MemoryFault):  # not every server says that it was one
                return (
                    watches if await read_integer(self, scs.DFSR, 4) & _BY_WATCHPOINT else NO_TRAPS
                )
        return NO_TRAPS

    async def _after_access(self, seen: Traps, pc: int) -> Halt:
        """Emulators and RISC-V stop before the access, and a real Cortex-M just after it."""
        if self.server != "probe" or await self._about_to_touch(seen):
            halt = await self.single_step()
            return Halt("done", self._motions, halt.pc, Access(seen, pc, self._motions))
        return Halt("done", self._motions, pc, Access(seen, self._before(pc), self._motions))

    async def _about_to_touch(self, traps: Traps) -> Traps:
        if not (watches := frozenset(trap for trap in traps if trap.kind != "execute")):
            return NO_TRAPS
        registers = await self.read_registers()
        try:
            sample = Sample(0, registers, await self.read_memory(registers["pc"], 4))
        except MemoryFault:
            return NO_TRAPS
        steps = self.context.architecture.interpret(Trace([sample], registers))
        return frozenset(trap for trap in watches if touched(steps, frozenset({trap})))

    def _before(self, pc: int) -> int:
        """The instruction that ends at an address, where that can be told."""
        function = self.context.program.symbols.at(pc - 1)
        code = function and self.context.program.loaded(function.address, pc - function.address)
        listed = (
            self.context.architecture.listing(code, function.address) if function and code else ()
        )
        return next((instruction.address for instruction in listed if instruction.end == pc), pc)


class RemoteEngine(OutsideEngine):
    what = RemoteTarget.what

    def __init__(self, context: ProgramContext, address: Address) -> None:
        super().__init__()
        self.version = f"the GDB server at {address}"
        self.target = RemoteTarget(context, address)

    async def start(self) -> RemoteTarget:
        await self.target.attach()
        if (address := await self.target.memory.first_difference()) is not None:
            self.notes.append(
                f"The board's code differs from {self.target.context.program.path.name} at "
                f"{address:#x}. If it runs another build, places and variables are wrong."
            )
        await self.target.collect_output()
        return self.target

    def close(self) -> None:
        self.target.leave()
        super().close()
