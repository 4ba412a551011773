"""The boards that QEMU emulates. Of those that fit a program, the first is chosen."""

from unconcealer.core.board import Board, Region

KIB, MIB = 1 << 10, 1 << 20

BOARDS = (
    Board(
        name="lm3s6965evb",
        architectures=("cortex-m",),
        cpus=("cortex-m3", "cortex-m0"),
        memory=(Region("rom", 0, 256 * KIB), Region("ram", 0x20000000, 64 * KIB)),
        boot=(0,),
        notes=(
            "lm3s6965evb lets accesses to bad addresses through without a fault; "
            "mps2-an385 faults on them.",
        ),
    ),
    Board(
        name="mps2-an385",
        architectures=("cortex-m",),
        cpus=("cortex-m3",),
        memory=(
            Region("ram", 0, 4 * MIB),
            Region("ram", 0x20000000, 4 * MIB),
            Region("ram", 0x21000000, 16 * MIB),
        ),
        boot=(0,),
    ),
    Board(
        name="virt",
        architectures=("riscv32", "riscv64"),
        cpus=("rv32", "rv64"),
        memory=(Region("ram", 0x80000000, 128 * MIB),),
        boot=(0x80000000,),
        options=("-bios", "none"),
        timer_compare=0x2004000,
    ),
)
