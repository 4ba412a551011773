"""What the CPU sees where, for each state of a machine's banking."""

from collections.abc import Mapping
from itertools import groupby
from typing import Literal, NamedTuple

from unconcealer.machines.commodore import Model

Kind = Literal["ram", "rom", "io", "unmapped", "cartridge"]


class Area(NamedTuple):
    start: int
    end: int
    """Inclusive."""
    kind: Kind
    name: str


_RAM = Area(0, 0xFFFF, "ram", "RAM")
_KERNAL = Area(0xE000, 0xFFFF, "rom", "KERNAL ROM")
_CHARACTERS = Area(0xD000, 0xDFFF, "rom", "Character ROM")
_LOW_CARTRIDGE = Area(0x8000, 0x9FFF, "cartridge", "Cartridge ROML")
_C64_IO = (
    Area(0xD000, 0xD3FF, "io", "VIC-II"),
    Area(0xD400, 0xD7FF, "io", "SID"),
    Area(0xD800, 0xDBFF, "io", "Color RAM"),
    Area(0xDC00, 0xDCFF, "io", "CIA1"),
    Area(0xDD00, 0xDDFF, "io", "CIA2"),
    Area(0xDE00, 0xDEFF, "io", "I/O 1"),
    Area(0xDF00, 0xDFFF, "io", "I/O 2"),
)


def areas(
    model: Model, memory: bytes, resources: Mapping[str, int], exrom: bool, game: bool
) -> list[Area]:
    """All 64 KiB. `memory` is the CPU's view; `exrom` and `game` say which lines are active."""
    match model.name:
        case "c128":
            layers = _c128(memory[0xFF00])
        case "vic20":
            layers = _vic20(resources)
        case "plus4":
            layers = _plus4(is_rom_in=bool(memory[0xFF13] & 1))
        case "pet":
            layers = _pet(resources.get("RamSize", 32))
        case "cbm2":
            layers = _cbm2(is_system_bank=memory[0] & 15 == 15)
        case _:
            layers = _c64((memory[1] | ~memory[0]) & 7, exrom, game)
    owners = [_RAM] * 0x10000
    for layer in layers:
        owners[layer.start : layer.end + 1] = [layer] * (layer.end + 1 - layer.start)
    found: list[Area] = []
    for owner, run in groupby(owners):
        start = found[-1].end + 1 if found else 0
        found.append(owner._replace(start=start, end=start + len(list(run)) - 1))
    return found


def _unmapped(start: int, end: int) -> Area:
    return Area(start, end, "unmapped", "Nothing")


def _c64(port: int, exrom: bool, game: bool) -> list[Area]:
    if game and not exrom:  # Ultimax
        high = Area(0xE000, 0xFFFF, "cartridge", "Cartridge ROMH")
        return [_unmapped(0x1000, 0xCFFF), _LOW_CARTRIDGE, *_C64_IO, high]
    low_on, high_on, layers = port & 1, port & 2, list[Area]()
    if low_on and high_on:
        layers += [Area(0xA000, 0xBFFF, "rom", "BASIC ROM"), *[_LOW_CARTRIDGE] * exrom]
    if high_on:
        layers += [_KERNAL, *[Area(0xA000, 0xBFFF, "cartridge", "Cartridge ROMH")] * game]
    if port & 4 and (low_on or high_on):
        layers += _C64_IO
    elif high_on or (low_on and not game):
        layers.append(_CHARACTERS)
    return layers


def _c128(configuration: int) -> list[Area]:
    layers = [] if configuration & 2 else [Area(0x4000, 0x7FFF, "rom", "BASIC ROM, low")]
    for start, shift, name in ((0x8000, 2, "BASIC ROM, high"), (0xC000, 4, "Editor and KERNAL")):
        source = configuration >> shift & 3
        if source == 0:
            layers.append(Area(start, start + 0x3FFF, "rom", name))
        elif source < 3:
            layers.append(Area(start, start + 0x3FFF, "cartridge", "Function ROM"))
    if not configuration & 1:
        layers += [*_C64_IO, Area(0xD500, 0xD5FF, "io", "MMU"), Area(0xD600, 0xD6FF, "io", "VDC")]
    elif not configuration & 0x30:
        layers.append(_CHARACTERS)
    return [*layers, Area(0xFF00, 0xFF04, "io", "MMU")]


def _vic20(resources: Mapping[str, int]) -> list[Area]:
    blocks = {0: (0x0400, 0x0FFF)} | {n: (n * 0x2000, n * 0x2000 + 0x1FFF) for n in (1, 2, 3, 5)}
    return [
        *(_unmapped(*span) for n, span in blocks.items() if not resources.get(f"RAMBlock{n}")),
        Area(0x8000, 0x8FFF, "rom", "Character ROM"),
        Area(0x9000, 0x93FF, "io", "VIC and VIAs"),
        Area(0x9400, 0x97FF, "io", "Color RAM"),
        Area(0x9800, 0x9FFF, "io", "I/O 2 and 3"),
        Area(0xC000, 0xDFFF, "rom", "BASIC ROM"),
        _KERNAL,
    ]


def _plus4(is_rom_in: bool) -> list[Area]:
    roms = [Area(0x8000, 0xBFFF, "rom", "Low ROM"), Area(0xC000, 0xFFFF, "rom", "High ROM")]
    return [*roms * is_rom_in, Area(0xFD00, 0xFEFF, "io", "I/O"), Area(0xFF00, 0xFF3F, "io", "TED")]


def _pet(ram_kb: int) -> list[Area]:
    return [
        _unmapped(min(ram_kb, 32) * 1024, 0xAFFF),
        Area(0x8000, 0x8FFF, "ram", "Screen RAM"),
        Area(0xB000, 0xDFFF, "rom", "BASIC ROM"),
        Area(0xE000, 0xE7FF, "rom", "Editor ROM"),
        Area(0xE800, 0xEFFF, "io", "PIAs, VIA and CRTC"),
        Area(0xF000, 0xFFFF, "rom", "KERNAL ROM"),
    ]


def _cbm2(is_system_bank: bool) -> list[Area]:
    layers = [
        _unmapped(0x0800, 0xCFFF),
        Area(0x8000, 0xBFFF, "rom", "BASIC ROM"),
        Area(0xD000, 0xD7FF, "ram", "Screen RAM"),
        Area(0xD800, 0xDFFF, "io", "CRTC, SID, CIA, ACIA and TPIs"),
        _KERNAL,
    ]
    return layers * is_system_bank
