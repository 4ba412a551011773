"""What the rest of the debugger needs to know about a processor."""

from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from unconcealer.core.dataflow import Instruction, Step
from unconcealer.core.program import Program
from unconcealer.core.target import Halt, Machine, Registers, Trace, Traps


@dataclass(frozen=True)
class StackFrame:
    registers: Registers
    """Those that are known in this frame."""
    cfa: int | None = None
    """The stack pointer from before its function was called."""
    is_calling: bool = False
    """Whether its `pc` is a return address."""
    was_interrupted: bool = False
    is_switched_out: bool = False
    """Whether it is of a task whose registers the core does not hold."""
    stacked_at: int | None = None
    """Where the core itself saved its registers, and the code that says how."""
    exception_return: int | None = None
    is_in_system_call: bool = False
    """Whether its `pc` is past the instruction that trapped."""

    @property
    def pc(self) -> int:
        return self.registers["pc"]

    @property
    def site(self) -> int:
        """An address inside the instruction that it is executing."""
        return self.pc - (self.is_calling or self.is_in_system_call)


@dataclass(frozen=True)
class FaultState:
    """A fault that the core has taken."""

    kind: str
    registers: Registers
    """From before the faulting instruction, as far as they are known."""
    address: int | None = None
    raw: Registers = field(default_factory=dict)
    decoded: dict[str, str] = field(default_factory=dict)
    in_handler: bool = True
    """Whether the core has left the faulting code for a handler."""
    is_frame_lost: bool = False
    """Whether the core failed to save the faulting code's registers."""

    @property
    def pc(self) -> int:
        return self.registers["pc"]


class Resumption(NamedTuple):
    pc: int
    lowest_sp: int


class Architecture(Protocol):
    """A method with a body holds for most processors."""

    name: str
    word_size: int
    """Bytes in an address."""
    longest_instruction: int
    argument_registers: tuple[str, ...]
    """The first also holds a function's result."""
    core_registers: tuple[str, ...] = ()
    """Those that a running program uses."""
    link_register: str = ""
    fault_registers: tuple[str, ...] = ()
    """The system registers that describe a fault."""
    aliases: tuple[str, ...] = ()
    """How the other names that users have for it begin."""
    pointer_tag: int = 0
    """The bits that a pointer to a function has set, and its address has not."""
    handlers_return_plainly: bool = False
    """Whether a handler ends as any function does."""

    def hex(self, value: int, size: int | None = None) -> str:
        """A value of `size` bytes, or an address, as this processor's users write it."""
        return f"0x{value:0{2 * (size or 4)}x}"

    def register_name(self, name: str) -> str:
        """The name under which machines list a register that a user named."""

    def register_size(self, name: str) -> int: ...

    def decode(self, code: bytes, address: int) -> Instruction: ...

    def listing(self, code: bytes, address: int) -> Iterator[Instruction]:
        """Consecutive instructions, for people to read."""

    def interpret(self, trace: Trace) -> list[Step]:
        """What each traced instruction, and each exception between them, read and wrote."""

    def unwind(self, machine: Machine, program: Program) -> AsyncGenerator[StackFrame]:
        """The call stack, innermost first, across exceptions."""

    async def fault_traps(self, machine: Machine) -> Traps:
        """Traps that stop the core as it takes a fault, or as it moves its handlers."""

    async def took_fault(self, machine: Machine, halt: Halt, traps: Traps) -> bool:
        """Whether this halt, under `fault_traps`, is the core taking a fault."""

    async def read_fault(self, machine: Machine, program: Program) -> FaultState | None: ...

    async def is_deliberate(
        self, machine: Machine, program: Program, fault: FaultState
    ) -> bool | None:
        """Whether the program means this fault. None if only running its handler can tell."""
        return None

    def has_left_handler(self, instruction: Instruction, after: Registers) -> bool:
        """Whether this instruction of a fault's handler returned from it."""
        return instruction.kind == "resume"

    async def interrupted_at(self, machine: Machine, before: Registers) -> Resumption | None:
        """If a step from `before` ended in an interrupt handler, where that will return to."""
        return None
