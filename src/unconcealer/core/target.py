"""What a back end offers: a machine now, and scratch copies that can replay its past."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from unconcealer.core.history import Moment
    from unconcealer.core.record import Recorder, Stretch, Summary, Survey

from unconcealer.core.errors import MemoryFault

Registers = Mapping[str, int]
"""By lower-case name. Every architecture has `pc` and `sp`."""

TrapKind = Literal["execute", "write", "read", "access"]


class Trap(NamedTuple):
    """A breakpoint or watchpoint, as the emulator sees it."""

    kind: TrapKind
    address: int
    size: int = 1
    condition: str = ""
    """In the emulator's own syntax, where it has one. Never a user's raw text."""

    def covers(self, address: int, size: int = 1) -> bool:
        return self.address < address + size and address < self.address + self.size


Traps = frozenset[Trap]
NO_TRAPS: Traps = frozenset()


def breaks_at(traps: Traps, pc: int) -> bool:
    return any(trap.kind == "execute" and trap.covers(pc) for trap in traps)


@dataclass(frozen=True)
class Access:
    """A watched access: which watchpoints saw it, and the instruction that made it."""

    traps: Traps
    pc: int
    time: int


@dataclass(frozen=True)
class Halt:
    """Why and where a target stopped.

    - `done`: it reached a breakpoint, made a watched access, or finished a step or a seek.
    - `before_access`: the next instruction makes `access`; a step carries it out.
    - `interrupted`: it was asked to stop, so running again would not find this moment.
    - `fault`: the core has just taken a fault that no trap of the architecture shows.
    - `past_fault`: it ran past such a fault, which `Scratch.find_fault` can go back to.
    - `reset`: the program asked for a reset.
    """

    cause: Literal["done", "before_access", "interrupted", "fault", "past_fault", "reset"]
    time: int
    pc: int
    access: Access | None = None
    fault_window: tuple[int, int] | None = None
    """For `past_fault`: a time before the fault, and the faulting address."""
    ignored_faults: int = field(default=0, compare=False)

    @property
    def is_repeatable(self) -> bool:
        """Whether the same motion from the same state ends at the same moment again."""
        return self.cause in ("done", "before_access")


@dataclass(frozen=True, eq=False)
class Run:
    """One uninterrupted run of the live machine."""

    traps: Traps
    start: int
    halt: Halt


@dataclass(frozen=True)
class SingleStep:
    traps: Traps
    halt: Halt


class Sample(NamedTuple):
    """An instruction that the core began, with the registers from before it."""

    time: int
    registers: Registers
    code: bytes
    faulted: bool = False
    is_entry: bool = False
    """Whether it is the first of an exception's handler."""


@dataclass
class Trace:
    samples: list[Sample] = field(default_factory=list)
    final: Registers = field(default_factory=dict)
    memory: bytes = b""
    """All memory at the start, on processors whose addresses depend on it."""
    end: int = 0
    """The time of `final`."""

    def transitions(self) -> Iterator[tuple[Sample, Registers]]:
        """Each sample, with the registers that followed it."""
        following = [*(sample.registers for sample in self.samples[1:]), self.final]
        return zip(self.samples, following, strict=False)


class Machine(Protocol):
    """A stopped machine, to look at. Looking has no side effects."""

    async def read_memory(self, address: int, length: int) -> bytes:
        """Raises `MemoryFault` unless all of it can be read."""

    async def read_registers(self) -> Registers: ...

    async def read_system_registers(self) -> Registers:
        """Stack pointers, masks, fault status and CSRs, whatever the core's privilege."""

    async def time(self) -> int:
        """Instructions on QEMU, cycles on VICE."""


async def read_integer(machine: Machine, address: int, size: int) -> int:
    return int.from_bytes(await machine.read_memory(address, size), "little")


class Target(Machine, Protocol):
    """A machine to control. It is stopped, except during `run`."""

    async def write_memory(self, address: int, data: bytes) -> None:
        """Writes all of it, or raises `MemoryFault` with nothing changed."""

    async def write_register(self, name: str, value: int) -> None: ...

    async def run(self, traps: Traps, interrupt: asyncio.Event) -> Halt:
        """Runs until a trap or `interrupt`. Step off a breakpoint first."""

    async def step(self, traps: Traps = NO_TRAPS) -> Halt:
        """Carries out one instruction, and reports the watchpoints that it touched."""

    async def save(self) -> bytes: ...

    async def restore(self, snapshot: bytes) -> None: ...

    async def close(self) -> None: ...


class Scratch(Target, Protocol):
    """A throw-away machine. It has no state until `restore` or `cue`."""

    async def cue(self, snapshot: bytes, run: Run) -> None:
        """Goes to the start of `run`, so that `play` and `step` repeat it whatever stops them."""

    async def play(self, until: int, traps: Traps = NO_TRAPS) -> Halt:
        """Replays up to a time or a trap. Step off a breakpoint first."""

    async def find_fault(self, since: int, pc: int) -> Halt:
        """Replays to just after the core took the fault of a `past_fault` halt."""

    def tracing(self, with_registers: bool = True) -> AbstractAsyncContextManager[Trace]:
        """Collects what is executed inside the block. The trace is filled on leaving."""


class Emulator(Protocol):
    """One program on one board."""

    version: str
    notes: list[str]
    slice_seconds: float
    """How long to run between snapshots, at least: this bounds the cost of a seek."""
    trace_span: int
    """How much time one trace should cover."""

    @property
    def record_span(self) -> int:
        """How much time is worth recording at once."""

    @property
    def record_notes(self) -> list[str]:
        """What is lost, if it cannot record as well as it might, and how to get it."""

    async def start(self) -> Target:
        """The live machine, halted at the program's start."""

    def scratch(self) -> Scratch: ...

    def recorder(self) -> "Recorder[Stretch] | None":
        """None if the record has to be made from traces."""

    def summariser(self) -> "Recorder[Summary] | None":
        """None if the past has to be searched with traps."""

    def surveyor(self) -> "Recorder[Survey] | None": ...

    def stretch_of(self, trace: Trace, start: "Moment") -> "Stretch": ...

    def ignore_faults(self, pc: int | None) -> None:
        """Makes no more `fault` or `past_fault` halts for one instruction, or for any."""

    def close(self) -> None:
        """Ends every process and removes every file that it made."""


async def read_string(machine: Machine, address: int, limit: int) -> bytes:
    """Up to the NUL, the limit or the end of memory."""
    text = b""
    try:
        while b"\0" not in text and len(text) < limit:
            at = address + len(text)
            text += await machine.read_memory(at, 64 - at % 64)
    except MemoryFault:
        pass
    return text.partition(b"\0")[0][:limit]
