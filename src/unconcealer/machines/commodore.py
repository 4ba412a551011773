"""The Commodore models that VICE emulates."""

from unconcealer.core.board import Board, Region
from unconcealer.core.errors import unknown
from unconcealer.core.program import Program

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

MODELS = {"c64": C64, "x64sc": C64}


def choose_model(program: Program, name: str | None) -> Board:
    if (name := (name or "c64").lower()) not in MODELS:
        raise unknown("Commodore machine", name, MODELS, f"Choose from: {', '.join(MODELS)}.")
    return MODELS[name]
