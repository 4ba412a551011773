"""Whether the carry and the decimal mode that an ADC or an SBC meets were meant for it."""

from collections.abc import Iterable

from unconcealer.arch.model import StrayFlag
from unconcealer.arch.mos6502.opcodes import COMPARED, OPCODES
from unconcealer.core.dataflow import Instruction

_SUMS = {"ADC": 1, "SBC": -1}
_OTHER_TESTS = {"BEQ", "BNE", "BMI", "BPL"}
_PREPARATIONS = ("CLC", "SEC", "BCC", "BCS", "PLP", "ASL", "LSR", "ROL", "ROR", *_SUMS)


def is_sum(instruction: Instruction) -> bool:
    return bool(instruction.code) and OPCODES[instruction.code[0]].mnemonic in _SUMS


def stray_flag(
    instruction: Instruction, operand: int | None, change: int | None, before: Iterable[Instruction]
) -> StrayFlag | None:
    name, mode = OPCODES[instruction.code[0]]
    operand = instruction.code[1] if mode == "imm" else operand
    if operand is None or change is None or not (excess := _SUMS[name] * change - operand & 0xFF):
        return None
    names = [OPCODES[earlier.code[0]].mnemonic for earlier in before]
    age = next((n for n, own in enumerate(names) if own in ("SED", "CLD", "PLP")), None)
    if age is not None and names[age] == "SED":
        return StrayFlag("the decimal mode", age, is_mode=True)
    if excess != 1 or (mode == "imm" and operand in (0, 0xFF)):  # then the carry is all its point
        return None
    age = next((n for n, own in enumerate(names) if own in (*_PREPARATIONS, *COMPARED)), None)
    if age is None:
        return None
    # After a branch on the carry, a constant may allow for it. A variable hardly does.
    is_overlooked = names[age] in ("BCC", "BCS") and mode != "imm"
    if not is_overlooked and (names[age] in _PREPARATIONS or _OTHER_TESTS.isdisjoint(names[:age])):
        return None  # a comparison that no branch has used was made for its carry
    return StrayFlag("a carry" if name == "ADC" else "a borrow", age)
