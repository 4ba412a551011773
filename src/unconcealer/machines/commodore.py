"""The Commodore models that VICE emulates."""

from unconcealer.core.board import Board, Region

C64 = Board(
    name="c64",
    architectures=("6502",),
    cpus=("6510",),
    memory=(
        Region("rom", 0xA000, 0x2000),
        Region("rom", 0xE000, 0x2000),
        Region("ram", 0, 0x10000),
    ),
)

MODELS = (C64,)
