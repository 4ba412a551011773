"""Traces and interrupt logs: sentinels that take notes, and never stop a run."""

from collections import deque
from pathlib import Path
from typing import Literal, NamedTuple

from unconcealer.arch.mos6502 import opcodes
from unconcealer.arch.mos6502.interpreter import IRQ_VECTOR, NMI_VECTOR, STACK
from unconcealer.arch.mos6502.stack import BREAK_FLAG
from unconcealer.backends.vice.target import ViceTarget
from unconcealer.core.target import NO_TRAPS, Halt, Sample, Trap, Traps, read_integer

InterruptKind = Literal["irq", "nmi", "brk"]

_CYCLES_PER_SLICE = 30_000  # its instructions fit in VICE's history
_JUMP_THROUGH = b"\x6c"


class Tracer:
    def __init__(
        self, target: ViceTarget, file: Path, span: range, limit: int, with_registers: bool
    ) -> None:
        self.file = file
        self.recorded = 0
        self._target = target
        self._span = span
        self._limit = limit
        self._with_registers = with_registers
        self._began = target.odometer
        self._ended: int | None = None
        self._slice_start: int | None = None

    @property
    def cycles(self) -> int:
        return (self._target.odometer if self._ended is None else self._ended) - self._began

    @property
    def is_active(self) -> bool:
        return self._ended is None

    def end(self, cycles_ago: int = 0) -> None:
        if self.is_active:
            self._ended = self._target.odometer - cycles_ago

    async def traps(self) -> Traps:
        self._slice_start = None
        if not self.is_active:
            return NO_TRAPS
        if (await self._target.read_registers())["pc"] not in self._span:
            return frozenset({Trap("execute", self._span.start, len(self._span))})
        self._slice_start = await self._target.time()
        self._target.stop_at(self._target.odometer + _CYCLES_PER_SLICE)
        return NO_TRAPS

    async def react(self, halt: Halt) -> None:
        if self._slice_start is None or halt.time <= self._slice_start:
            return
        executed = await self._target.executed_since(self._slice_start)
        wanted = [index for index, s in enumerate(executed) if s.registers["pc"] in self._span]
        wanted = wanted[: self._limit - self.recorded]
        with self.file.open("a", encoding="ascii") as output:
            output.writelines(self._line(executed[index]) for index in wanted)
        self.recorded += len(wanted)
        if self.recorded == self._limit:
            surplus = executed[wanted[-1] + 1 :]
            self.end(halt.time - surplus[0].time if surplus else 0)

    def _line(self, sample: Sample) -> str:
        pc = sample.registers["pc"]
        line = f"${pc:04X}: {opcodes.decode(sample.code, pc).text}"
        if not self._with_registers:
            return line + "\n"
        registers = "A={a:02X} X={x:02X} Y={y:02X} SP={sp:02X} P={p:02X}".format(**sample.registers)
        return f"{line:<18} [{registers}]\n"


class Interrupt(NamedTuple):
    kind: InterruptKind
    cycle: int
    raster_line: int
    pc: int
    vector: int
    handler: int


class InterruptLog:
    """Watches the vectors being read, which stops the CPU on a handler's first instruction."""

    def __init__(self, target: ViceTarget, kinds: list[InterruptKind], size: int) -> None:
        self.entries = deque[Interrupt](maxlen=size)
        self.total = 0
        self.is_active = True
        self._target = target
        self._kinds = kinds
        vectors = {NMI_VECTOR if kind == "nmi" else IRQ_VECTOR for kind in kinds}
        self._traps = frozenset(Trap("read", vector) for vector in vectors)

    async def traps(self) -> Traps:
        return self._traps if self.is_active else NO_TRAPS

    async def react(self, halt: Halt) -> None:
        if not (self.is_active and halt.access):
            return None
        for vector in sorted(trap.address for trap in halt.access.traps & self._traps):
            reader = await self._target.read_memory(min(halt.access.pc, 0xFFFD), 3)
            is_jump = reader == _JUMP_THROUGH + vector.to_bytes(2, "little")
            if halt.pc == await read_integer(self._target, vector, 2) and not is_jump:
                return await self._note(halt, vector)
        return None

    async def _note(self, halt: Halt, vector: int) -> None:
        sp = (await self._target.read_registers())["sp"]
        page = await self._target.read_memory(STACK, 0x100)
        flags, low, high = (page[sp + offset & 0xFF] for offset in (1, 2, 3))
        kind: InterruptKind = "brk" if flags & BREAK_FLAG else "irq"
        kind = "nmi" if vector == NMI_VECTOR else kind
        if kind in self._kinds:
            pc = (low | high << 8) - 2 * (kind == "brk") & 0xFFFF
            line = (await self._target.read_system_registers())["rl"]
            self.entries.append(Interrupt(kind, halt.time, line, pc, vector, halt.pc))
            self.total += 1
