"""How each architecture's programs and core files are laid out."""

import struct
from typing import NamedTuple

_ARM = (*(f"r{n}" for n in range(13)), "sp", "lr", "pc", "xpsr")
_RISCV = (
    *("pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(*(f"a{n}" for n in range(8)), *(f"s{n}" for n in range(2, 12)), "t3", "t4", "t5", "t6"),
)
_XTENSA = ("pc", *[""] * 63, "a0", "sp", *(f"a{n}" for n in range(2, 16)))
_ARM_HARD_FLOAT, _RISCV_FLOAT_ABI = 0x400, 6  # flags

# Or GDB could take it for an Arm with no exception frames.
_M_PROFILE = (
    '<target><architecture>arm</architecture><feature name="org.gnu.gdb.arm.m-profile">'
    + "".join(f'<reg name="{name}" bitsize="32"/>' for name in _ARM)
    + "</feature></target>"
)


class Status(NamedTuple):
    """The layout of a core file's `NT_PRSTATUS`, which is Linux's."""

    size: int
    process_at: int
    registers_at: int
    names: tuple[str, ...]


class Abi(NamedTuple):
    elf_machine: int
    word_size: int
    status: Status
    is_thumb: bool = False
    """Whether pointers to code are odd, and an image begins with its vector table."""
    zero_registers: tuple[str, ...] = ()
    """A core file leaves them out."""
    description: str = ""
    """What GDB needs to be told of a core file's processor."""


ABIS = {
    "cortex-m": Abi(40, 4, Status(148, 24, 72, _ARM), is_thumb=True, description=_M_PROFILE),
    "riscv32": Abi(243, 4, Status(204, 24, 72, _RISCV), zero_registers=("zero",)),
    "riscv64": Abi(243, 8, Status(376, 32, 112, _RISCV), zero_registers=("zero",)),
    "xtensa": Abi(94, 4, Status(588, 24, 72, _XTENSA)),
}


def float_result_registers(elf: bytes, size: int) -> list[str]:
    """By the flags in its header. Empty if such a float comes back as an integer does."""
    (flags,) = struct.unpack_from("<I", elf, 48 if elf[4] == 2 else 36)
    if (name := architecture_of(elf)) and ABIS[name].is_thumb:
        return ["s0", "s1"][: size // 4] if flags & _ARM_HARD_FLOAT else []
    return ["fa0"] if size <= 2 * (flags & _RISCV_FLOAT_ABI) else []


def architecture_of(elf: bytes) -> str | None:
    """From the header of a little-endian file."""
    wanted = struct.unpack_from("<H", elf, 18)[0], 8 if elf[4] == 2 else 4
    return next((n for n, abi in ABIS.items() if (abi.elf_machine, abi.word_size) == wanted), None)
