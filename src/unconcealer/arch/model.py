"""What the search for a cause needs to know about a processor."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol

from unconcealer.arch.alternatives import Alternative
from unconcealer.arch.semantics import Assign, Decoded, Formula, Transfer, signed
from unconcealer.core.architecture import FaultState
from unconcealer.core.board import Board
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Instruction, Operation
from unconcealer.core.record import Site
from unconcealer.core.target import Machine

Place = str | int
"""A register, or the number of one of the instruction's memory operands."""

Problem = Literal[
    "fetch",
    "state",
    "access",
    "alignment",
    "protection",
    "stacking",
    "division",
    "coprocessor",
    "system_call",
    "instruction",
    "privilege",
    "no_handler",
    "nested_switch",
]
"""What a fault says of the instruction that took it. `state`: it was entered in the wrong one."""


class Operand(NamedTuple):
    """A load or a store, and how its address is made."""

    is_store: bool
    size: int
    base: tuple[Place, ...] = ()
    """The pointer: a register, or its bytes in memory, low first. Empty if absolute."""
    index_register: str | None = None
    displacement: int = 0
    scale: int = 1


class Effect(NamedTuple):
    """One value that an instruction makes. A branch's target is `pc`."""

    target: Place
    operation: Operation
    sources: tuple[Place, ...] = ()
    constant: int = 0
    scale: int = 1
    formula: Formula | None = None


class Semantics(NamedTuple):
    """All its effects read the state from before the instruction."""

    instruction: Instruction
    effects: tuple[Effect, ...] = ()
    operands: tuple[Operand, ...] = ()
    condition: Callable[[int], bool | None] | None = None
    """Of `flags`, for an instruction that may be skipped."""


class Stacking(NamedTuple):
    """The frame that a core pushes for an exception, unseen by any record."""

    registers: tuple[str, ...]
    stack_pointer: str
    """The register by which a handler can move the frame that will be popped."""
    is_return: Callable[[int], bool]
    """Whether a jump to this address ends the handler."""
    place: Callable[[int, int | None], int]
    """The frame's address, from `sp` and the handler's return address."""
    size: Callable[[int | None], int]
    float_registers: tuple[str, ...] = ()
    """Those that a longer frame holds too, once they are in use."""


class Write(NamedTuple):
    step: int
    value: int | None
    instruction: Instruction
    address: int = 0
    size: int = 0


class Configuration(Protocol):
    """How a run had set its processor up by the time that it failed. Lists are oldest first."""

    def stores(self, addresses: range) -> list[Write]: ...

    def writes(self, register: str) -> list[Write]:
        """The value is the instruction's operand."""

    def jumps(self) -> Iterator[Write]:
        """Those to an address that was loaded, with the address that it was loaded from."""

    def word(self, address: int) -> int | None: ...

    def is_code(self, address: int) -> bool: ...


class Misconfiguration(NamedTuple):
    kind: str
    step: int | None
    """None if nothing ever made the setting."""
    setting: str
    consequence: str
    is_certain: bool = True


class InterruptLine(NamedTuple):
    name: str
    handler: int
    is_enabled: bool | None
    """None where only its coming shows that."""
    is_masked: bool
    is_pending: bool
    is_timer: bool
    """Whether it comes by itself. Any other may bring input."""
    controls: tuple[range | str, ...] = ()
    """The registers that turn it on and off."""
    priority: range = range(0)
    stopped_counter: range = range(0)
    """The registers of a timer that does not count."""
    is_outranked: bool = False
    """Whether a handler that is under way keeps it out."""
    enable_bit: int = -1
    """Where interrupts share an array of enable registers."""
    number: int = 0
    """Of a Cortex-M's exception. On a 6502, the address of its vector."""
    is_let_in: bool = False
    """Whether the core's own enable bit is set, where another controller stands before that."""
    raisers: tuple[tuple[str, int], ...] = ()
    """The devices that hold it raised, each with the register that acknowledges it."""
    blockers: tuple[range | str, ...] = ()
    """Those of its controls that keep it off, where that is known."""
    claim: range = range(0)
    """A register that keeps its only source out from when it is read until it is written."""
    is_held_back: bool = False
    """Whether that source is asking, and the core is not told."""
    unread: tuple[str, int] | None = None
    """A device that holds it raised, so that it cannot come again, and the register to read."""
    identity: tuple[tuple[str, int], ...] = ()
    """The registers that tell its handler which source it is, with their values."""


class StrayFlag(NamedTuple):
    name: str
    age: int
    """How many instructions lie between the one that set it and the one that takes it in."""
    is_mode: bool = False


class ProcessorModel(Protocol):
    register_bits: int
    entry: Semantics
    """What the core does to take an exception."""
    stacking: Stacking | None = None
    mask_registers: tuple[str, ...]
    """Those that keep interrupts out."""
    enable_registers: tuple[str, ...] = ()
    """Those with a bit for each source of interrupts."""
    fixed_registers: tuple[str, ...] = ()
    """Those that always point at the same data."""
    general_registers: tuple[str, ...] = ()
    """Those that a handler must leave as it found them, where the core saves none."""
    preserved_registers: tuple[str, ...] = ()
    """Those that a function must leave as it found them."""
    float_registers: tuple[str, ...] = ()
    """Those that carry arguments and results, or that a function must leave as it found them."""
    frame_pointers: tuple[str, ...] = ()
    """Those that may hold a frame's address."""
    dwarf_names: tuple[str, ...] = ()
    """The registers, by their numbers in DWARF."""
    vector_register: str | None = None
    """The one that holds the address of a handler for all traps."""
    repeating_call: str | None = None
    """A system call that runs again unless its handler steps past it."""
    modifies_operands: bool = False
    """Whether programs keep variables in their own instructions."""
    pushes_return_address: bool = False
    """Whether calls use the stack, so that every push needs its pull before a return."""
    has_null: bool = True
    """Whether programs leave the lowest addresses alone."""

    def describe(self, sites: Sequence[Site]) -> list[Semantics]: ...

    def transfers(self, code: bytes, address: int) -> list[Semantics]:
        """Those of a function's instructions that may do else than go on to the next, in order."""

    def is_device(self, address: int) -> bool: ...

    def is_acknowledgement(self, address: int) -> bool:
        """Whether a handler might clear its interrupt there."""
        return self.is_device(address)

    def is_reset_register(self, address: int, board: Board) -> bool:
        return address == board.finisher

    def is_decided_by(self, branch: Instruction, before: Instruction) -> bool:
        """Whether the instruction just before leaves it no choice, so that it is only a jump."""
        return False

    def is_taken(self, branch: Instruction, *values: int) -> bool | None:
        """From the values of its sources."""
        return None

    async def interrupt_lines(
        self, machine: Machine, context: ProgramContext
    ) -> list[InterruptLine]: ...

    def problem(self, fault: FaultState, previous: Instruction | None) -> Problem: ...

    async def sleeps_on_exit(self, machine: Machine) -> bool:
        """Whether the core sleeps from one handler to the next, and runs nothing else."""
        return False

    def masks_interrupts(self, write: Write) -> bool | None:
        """Of a write to a mask register. None if it leaves that as it was."""
        return None if write.value is None else bool(write.value)

    def may_disable(self, write: Write) -> bool:
        """Of a write to an enable register."""
        return True

    def misconfiguration(
        self, problem: Problem, fault: FaultState, setup: Configuration
    ) -> Misconfiguration | None:
        return None

    def is_priority_register(self, address: int) -> bool:
        return False

    def starts_interrupts(self, address: int) -> bool:
        """Whether a store there enables one, or makes one pending."""
        return False

    def reads_clock(self, instruction: Instruction) -> bool:
        """One of the core's own, which is not mapped as a device is."""
        return False

    def reads_requests(self, instruction: Instruction) -> bool:
        """Whether it asks the core which interrupts are pending, as one polls a device."""
        return False

    def bypassed_handler(
        self, line: InterruptLine, setup: Configuration
    ) -> tuple[int, Misconfiguration] | None:
        """The one that a second image has for a line, if its table of vectors is not in use."""
        return None

    def takes_flags(self, instruction: Instruction) -> bool:
        """Whether it is a plain sum to the eye, but depends on flags that must be set up."""
        return False

    def stray_flag(
        self,
        instruction: Instruction,
        operand: int | None,
        change: int | None,
        before: Iterable[Instruction],
    ) -> StrayFlag | None:
        """Of such a sum, given its `change` to the accumulator. `before` is newest first."""
        return None

    def pitfall(self, instruction: Instruction) -> tuple[str, str] | None:
        """If it does not do what it seems to: a kind of cause, and what it does instead."""
        return None

    def alternatives(self, instruction: Instruction) -> Iterator[Alternative]:
        return iter(())


def result_of(effect: Effect, values: Sequence[int]) -> int | None:
    """From the values of its sources. It is not yet cut to the size of a register."""
    if effect.formula:
        try:
            return effect.formula(*values)
        except TypeError:  # a form of the instruction with other operands
            return None
    if effect.operation in ("copy", "add") or (effect.operation == "link" and effect.constant):
        return sum(values[:-1]) + sum(values[-1:]) * effect.scale + effect.constant
    return None


def semantics_of(decoded: Decoded) -> Semantics:
    """For a load-store processor."""
    instruction, (effects, operands) = decoded.instruction, _effects_of(decoded.effects)
    if instruction.target is not None and instruction.kind != "branch":
        effects += (Effect("pc", "add", (), instruction.target),)
    return Semantics(instruction, effects, operands)


@lru_cache(maxsize=1 << 16)
def _effects_of(
    decoded: tuple[Assign | Transfer, ...],
) -> tuple[tuple[Effect, ...], tuple[Operand, ...]]:
    effects: list[Effect] = []
    operands: list[Operand] = []
    for effect in decoded:
        if isinstance(effect, Assign):
            effects.append(Effect(*effect))
            continue
        slot, base = len(operands), (effect.base,) if effect.base else ()
        address = (base, effect.index_register, effect.displacement, 1 << effect.shift)
        operands.append(Operand(not effect.is_load, effect.size, *address))
        if effect.register is None:
            effects.append(Effect(slot, "add"))
        elif (high := effect.high_register) and effect.is_load:
            effects.append(Effect(effect.register, "copy", (slot,)))
            effects.append(Effect(high, "copy", (slot,), formula=lambda both: both >> 32))
        elif high:
            pair = (effect.register, high)
            effects.append(Effect(slot, "compute", pair, formula=lambda a, b: a | b << 32))
        elif effect.is_load:
            extension = _SIGN_EXTENSIONS[effect.size] if effect.is_signed else None
            effects.append(Effect(effect.register, "copy", (slot,), formula=extension))
        else:
            effects.append(Effect(slot, "copy", (effect.register,)))
    return tuple(effects), tuple(operands)


def _sign_extension(size: int) -> Formula:
    return lambda value: signed(value, 8 * size)


_SIGN_EXTENSIONS = {size: _sign_extension(size) for size in (1, 2, 4, 8)}
