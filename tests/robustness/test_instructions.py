"""A crashed program executes any bytes, with anything in its registers and on its stack."""

import random
from itertools import islice
from pathlib import Path

import pytest

from unconcealer.arch import ARCHITECTURES
from unconcealer.arch.mos6502 import stack
from unconcealer.arch.riscv.decoder import REGISTERS
from unconcealer.core.program import Program
from unconcealer.core.target import Sample, Trace

NAMES = {
    "cortex-m": (*(f"r{number}" for number in range(13)), "sp", "lr", "pc", "xpsr"),
    "riscv32": (*REGISTERS, "pc", "mepc"),
    "riscv64": (*REGISTERS, "pc", "mepc"),
    "6502": ("a", "x", "y", "sp", "p", "pc"),
}


def any_code(chance):
    """Random bytes are seldom a long Thumb instruction, so some are made one."""
    return (chance.getrandbits(32) | chance.choice([0, 0xE800])).to_bytes(4, "little")


def any_registers(chance, name):
    architecture = ARCHITECTURES[name]
    registers = {n: chance.getrandbits(8 * architecture.register_size(n)) for n in NAMES[name]}
    if "xpsr" in registers and chance.random() < 0.8:
        registers["xpsr"] &= 0xF1000000  # outside a handler and an IT block
    return registers


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_any_bytes_decode(name):
    chance = random.Random(name)
    for _ in range(8000):
        code = any_code(chance)[: chance.choice([1, 2, 3, 4, 4, 4, 4, 4])]
        instruction = ARCHITECTURES[name].decode(code, 0x1000)
        assert instruction.code and code.startswith(instruction.code)


@pytest.mark.parametrize("name", NAMES)
def test_a_listing_leaves_no_gap(name):
    code = random.Random(name).randbytes(4000)
    listed = b"".join(found.code for found in ARCHITECTURES[name].listing(code, 0x1000))
    assert listed == code


@pytest.mark.parametrize("name", NAMES)
def test_any_trace_is_interpreted(name):
    chance, architecture = random.Random(name), ARCHITECTURES[name]
    samples = [
        Sample(time, any_registers(chance, name), any_code(chance), chance.random() < 0.1)
        for time in range(4000)
    ]
    trace = Trace(samples, any_registers(chance, name), chance.randbytes(0x10000))
    steps = architecture.interpret(trace)
    assert [step.time for step in steps if step.kind == "instruction"] == list(range(4000))
    addresses = range(256**architecture.word_size)
    assert all(cell.address in addresses for step in steps for cell in step.cells)


def test_any_6502_stack_unwinds_outwards():
    chance, found = random.Random(0), 0
    for _ in range(30):
        memory = (
            bytes(chance.choices(b"\x20\x20\x20\x48\x68\x60\x40\x4c\xd0\xea\0\xff", k=256)) * 256
        )
        registers, program = any_registers(chance, "6502"), Program(Path(), "6502", [])
        pointers = [call.sp for call in islice(stack.calls(memory, registers, program), 200)]
        assert pointers == sorted(set(pointers)) and len(pointers) <= 128
        found += len(pointers)
    assert found
