"""Our opcode table, against py65's."""

from py65.devices.mpu6502 import MPU

from unconcealer.arch.mos6502.opcodes import OPCODES

THEIR_MODES = {"zpg": "zp", "inx": "izx", "iny": "izy"}


def test_the_documented_opcodes_agree():
    theirs = {
        code: (name, THEIR_MODES.get(mode, mode))
        for code, (name, mode) in enumerate(MPU.disassemble)
        if name != "???"
    }
    assert (len(theirs), len(OPCODES)) == (151, 256)
    assert {code: tuple(OPCODES[code]) for code in theirs} == theirs
