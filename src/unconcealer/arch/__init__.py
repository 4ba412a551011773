"""The processors. Each is one folder behind the `Architecture` protocol."""

from unconcealer.arch.cortex_m import CortexM
from unconcealer.arch.mos6502 import Mos6502
from unconcealer.arch.riscv import RiscV
from unconcealer.core.architecture import Architecture

ARCHITECTURES: dict[str, Architecture] = {
    "cortex-m": CortexM(),
    "riscv32": RiscV(word_size=4),
    "riscv64": RiscV(word_size=8),
    "6502": Mos6502(),
}
