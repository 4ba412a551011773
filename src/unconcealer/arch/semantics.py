"""What an instruction of a load-store processor does, before its operands' values are known."""

from collections.abc import Callable
from typing import NamedTuple

from unconcealer.core.dataflow import Cell, Flow, Instruction, InstructionKind, Operation
from unconcealer.core.target import Registers

Formula = Callable[..., int]
"""A result, from the values of the sources. It need not be cut to the size of a register."""


class Assign(NamedTuple):
    target: str
    operation: Operation
    sources: tuple[str, ...] = ()
    constant: int = 0
    scale: int = 1
    formula: Formula | None = None
    """Where `operation` alone does not give the result."""


class Transfer(NamedTuple):
    """A load or a store. With no register, it stores zero; with no base, its address is fixed."""

    is_load: bool
    register: str | None
    size: int
    base: str | None
    displacement: int
    index_register: str | None = None
    shift: int = 0
    is_signed: bool = False
    high_register: str | None = None
    """For the upper word, where two registers make one operand."""


class Meaning(NamedTuple):
    effects: tuple[Assign | Transfer, ...] = ()
    kind: InstructionKind = "other"
    target: int | None = None


class Decoded(NamedTuple):
    instruction: Instruction
    effects: tuple[Assign | Transfer, ...]


def signed(value: int, bits: int) -> int:
    return (value & (1 << bits) - 1) - ((value >> bits - 1 & 1) << bits)


def assemble(address: int, code: bytes, text: str, meaning: Meaning) -> Decoded:
    writes = frozenset(
        effect.target if isinstance(effect, Assign) else effect.register or ""
        for effect in meaning.effects
        if isinstance(effect, Assign) or effect.is_load
    )
    instruction = Instruction(address, code, text.strip(), meaning.kind, meaning.target, writes)
    return Decoded(instruction, meaning.effects)


def flows(decoded: Decoded, before: Registers, after: Registers, mask: int) -> tuple[Flow, ...]:
    return tuple(
        Flow(*effect[:4], after.get(effect.target), effect.scale)
        if isinstance(effect, Assign)
        else _transfer_flow(effect, before, after, mask)
        for effect in decoded.effects
    )


def predict(decoded: Decoded, register: str, before: Registers) -> int | None:
    """A register's value after an instruction, if sums alone decide it."""
    if register not in decoded.instruction.writes:
        return before.get(register)
    for effect in decoded.effects:
        if isinstance(effect, Assign) and effect.target == register:
            values = [before[source] for source in effect.sources if source in before]
            if effect.operation in ("copy", "add", "link") and len(values) == len(effect.sources):
                return sum(values[:-1]) + sum(values[-1:]) * effect.scale + effect.constant
    return None


def _transfer_flow(transfer: Transfer, before: Registers, after: Registers, mask: int) -> Flow:
    is_load, register, size, base, displacement, index, shift, *_ = transfer
    address = before.get(base or "", 0) + displacement + (before.get(index or "", 0) << shift)
    value = (after if is_load else before).get(register) if register else 0
    stored = None if value is None else value & ((1 << 8 * size) - 1)
    pointer = (base,) if base else ()
    cell = Cell(address & mask, size, stored, pointer, index, displacement, 1 << shift)
    if register is None:
        return Flow(cell, "add", value=0)
    if is_load:
        return Flow(register, "copy", (cell,), value=value)
    return Flow(cell, "copy", (register,), value=stored)
