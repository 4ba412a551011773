"""The changed instructions that suspects are undone with, against the disassembler."""

import pytest

from unconcealer.arch import ARCHITECTURES, MODELS

CHANGES = [
    ("cortex-m", "02db", {"ble #0x108", "bge #0x108", "bgt #0x108", "blo #0x108"}),
    ("cortex-m", "00f20281", {"bhs.w #0x308", "bls.w #0x308", "blo.w #0x308", "bgt.w #0x308"}),
    ("cortex-m", "08b1", {"cbnz r0, #0x106"}),
    ("cortex-m", "b4bf", {"ite le", "ite ge", "ite gt", "ite lo"}),
    ("cortex-m", "0530", {"subs r0, #5", "adds r0, #6", "adds r0, #4"}),
    ("cortex-m", "1944", {"subs r1, r1, r3"}),
    ("cortex-m", "02f10401", {"sub.w r1, r2, #4", "add.w r1, r2, #5", "add.w r1, r2, #3"}),
    ("cortex-m", "0160", {"nop", "str r1, [r0, #4]"}),
    ("cortex-m", "8878", {"ldrb r0, [r1, #3]", "ldrb r0, [r1, #1]"}),
    ("cortex-m", "c8b2", {"sxtb r0, r1", "mov r0, r1"}),
    ("cortex-m", "0843", {"ands r0, r1", "eors r0, r1", "mov r0, r1"}),
    ("cortex-m", "c840", {"asrs r0, r1", "lsls r0, r1"}),
    ("cortex-m", "b1fbf2f0", {"sdiv r0, r1, r2"}),
    ("cortex-m", "b1f90400", {"ldrh.w r0, [r1, #4]"}),
    (
        "cortex-m",
        "c1f3c700",
        {"sbfx r0, r1, #3, #8", "ubfx r0, r1, #3, #9", "ubfx r0, r1, #3, #7"}
        | {"ubfx r0, r1, #2, #8", "ubfx r0, r1, #4, #8"},
    ),
    ("cortex-m", "21fa02f0", {"asr.w r0, r1, r2", "lsl.w r0, r1, r2"}),
    ("cortex-m", "1ffa81f0", {"sxth.w r0, r1"}),
    (
        "cortex-m",
        "01f01c00",
        {"orr r0, r1, #0x1c", "bic r0, r1, #0x1c", "and r0, r1, #0x3c", "and r0, r1, #0xc"},
    ),
    ("cortex-m", "02e0", {"bx lr"}),
    (
        "riscv32",
        "6364b500",
        {"bgeu a1, a0, 0x108", "bgeu a0, a1, 0x108", "bltu a1, a0, 0x108", "blt a0, a1, 0x108"},
    ),
    ("riscv32", "33d5c502", {"div a0, a1, a2"}),
    ("riscv32", "33d5c500", {"sra a0, a1, a2", "sll a0, a1, a2"}),
    ("riscv32", "03d50500", {"lh a0, 0(a1)", "lhu a0, 2(a1)", "lhu a0, -2(a1)"}),
    ("riscv32", "23aea500", {"nop", "sw a0, 0x20(a1)", "sw a0, 0x18(a1)"}),
    ("riscv32", "c85d", {"c.lw a0, 0x40(a1)", "c.lw a0, 0x38(a1)"}),
    (
        "riscv32",
        "13f5f50f",
        {"andi a0, a1, -1", "ori a0, a1, 0xff", "andi a0, a1, 0x1ff", "andi a0, a1, 0x7f"},
    ),
    ("riscv32", "4d8d", {"c.and a0, a1", "c.xor a0, a1"}),
    ("riscv32", "01c5", {"c.bnez a0, 0x108"}),
    ("riscv32", "1105", {"c.addi a0, -4", "c.addi a0, 5", "c.addi a0, 3"}),
    ("riscv32", "3385c500", {"sub a0, a1, a2"}),
    ("riscv32", "2e95", {"c.sub a0, a1"}),
    ("riscv32", "0d8d", {"c.add a0, a1"}),
    ("riscv32", "1189", {"c.andi a0, 8", "c.andi a0, 2"}),
    ("riscv32", "21a0", {"c.jr ra"}),
    ("6502", "d006", {"BEQ $0108", "BCC $0108", "BPL $0108"}),
    ("6502", "290f", {"ORA #$0F", "AND #$1F", "AND #$07"}),
    ("6502", "a505", {"LDA $06", "LDA $04", "LDA #$05"}),
    ("6502", "8d00c0", {"NOP", "STA $C001", "STA $BFFF"}),
    ("6502", "e8", {"DEX"}),
    ("6502", "4c00c0", {"RTS"}),
]


@pytest.mark.parametrize(("name", "code", "expected"), CHANGES)
def test_an_instruction_has_these_alternatives(name, code, expected):
    decode = ARCHITECTURES[name].decode
    alternatives = list(MODELS[name].alternatives(decode(bytes.fromhex(code), 0x100)))
    assert {decode(other.code, 0x100).text for other in alternatives} == expected
    assert {len(other.code) for other in alternatives} == {len(code) // 2}
