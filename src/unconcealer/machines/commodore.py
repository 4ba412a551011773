"""The Commodore models that VICE emulates."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from unconcealer.core.board import Board, Region, RomSwitch
from unconcealer.core.errors import InvalidArgument, Unsupported, unknown
from unconcealer.core.program import Program


class IoChip(NamedTuple):
    name: str
    model: str
    function: str
    start: int
    size: int


class Kernal(NamedTuple):
    """Where the system ROMs keep what loading and typing need."""

    key_buffer: int
    key_count: int
    load_end: int
    last_device: int
    program_end: tuple[int, ...]
    """BASIC's pointers that a LOAD sets."""


class Screen(NamedTuple):
    address: int
    columns: int = 40
    rows: int = 25


class Timing(NamedTuple):
    cycles_per_frame: int
    cycles_per_second: int


@dataclass(frozen=True, kw_only=True)
class Model(Board):
    title: str
    emulator: str
    snapshot_name: str
    rom_folders: tuple[str, ...]
    roms: Mapping[str, str] = field(hash=False)
    """VICE's option for each image, and the name that VICE ships it under."""
    chips: tuple[IoChip, ...]
    kernal: Kernal
    screen: Screen
    timings: Mapping[str, Timing] = field(hash=False)
    """By video standard."""
    ram_kb: int = 64
    joystick_ports: int = 2
    key_rows: int = 8
    has_c64_keyboard: bool = False

    def chip(self, name: str) -> IoChip:
        for chip in self.chips:
            if chip.name == name:
                return chip
        names = ", ".join(chip.name for chip in self.chips)
        raise Unsupported(f"The {self.title} has no {name}.", f"Its chips are: {names}.")

    def has(self, name: str) -> bool:
        return any(chip.name == name for chip in self.chips)


VIDEO_STANDARDS = {1: "PAL", 2: "NTSC", 3: "NTSC-old", 4: "PAL-N"}
RASTER_LINES = {"PAL": 312, "PAL-N": 312, "NTSC": 263, "NTSC-old": 262}
"""Of the VIC-II."""
WELL_KNOWN_CHIPS = ("VIC-II", "SID", "CIA1", "CIA2")

_CHARGEN = "chargen-901225-01.bin"
_C64_CHIPS = (
    IoChip("VIC-II", "6569", "video", 0xD000, 47),
    IoChip("SID", "6581", "sound", 0xD400, 29),
    IoChip("CIA1", "6526", "keyboard, joysticks, timers", 0xDC00, 16),
    IoChip("CIA2", "6526", "serial bus, video bank, timers", 0xDD00, 16),
)


def _memory(*roms: tuple[int, int]) -> tuple[Region, ...]:
    return (*(Region("rom", start, size) for start, size in roms), Region("ram", 0, 0x10000))


C64 = Model(
    name="c64",
    architectures=("6502",),
    cpus=("6510",),
    memory=_memory((0xA000, 0x2000), (0xE000, 0x2000)),
    rom_switches=(
        RomSwitch("KERNAL", range(0xE000, 0x10000), 1, 0b10),
        RomSwitch("BASIC", range(0xA000, 0xC000), 1, 0b11),
        RomSwitch("I/O", range(0xD000, 0xE000), 1, 0b100, is_devices=True),
    ),
    title="C64",
    emulator="x64sc",
    snapshot_name="C64SC",
    rom_folders=("C64",),
    roms={"kernal": "kernal-901227-03.bin", "basic": "basic-901226-01.bin", "chargen": _CHARGEN},
    chips=_C64_CHIPS,
    kernal=Kernal(0x0277, 0xC6, 0xAE, 0xBA, (0x2D, 0x2F, 0x31)),
    screen=Screen(0x0400),
    timings={
        "PAL": Timing(19656, 985248),
        "NTSC": Timing(17095, 1022730),
        "NTSC-old": Timing(16768, 1022730),
        "PAL-N": Timing(20280, 1023440),
    },
    has_c64_keyboard=True,
)
_FAST_C64 = replace(C64, emulator="x64", snapshot_name="C64")
_DTV = replace(
    C64,
    name="c64dtv",
    title="C64DTV",
    emulator="x64dtv",
    snapshot_name="C64DTV",
    rom_folders=("C64DTV", "C64"),
    ram_kb=2048,
)
_SUPER_CPU = replace(
    C64,
    name="scpu64",
    cpus=("65816",),
    title="SCPU64",
    emulator="xscpu64",
    snapshot_name="SCPU64",
    rom_folders=("SCPU64",),
    roms={"scpu64": "scpu64", "chargen": _CHARGEN},
    ram_kb=128,
    can_replay=False,
    notes=(
        "The 65816 is shown as a 6502, in bank 0, and VICE keeps no instruction history of it.",
    ),
)
_C128 = replace(
    C64,
    name="c128",
    rom_switches=(),
    cpus=("8502",),
    memory=_memory((0x4000, 0x9000), (0xE000, 0x2000)),
    title="C128",
    emulator="x128",
    snapshot_name="C128",
    rom_folders=("C128",),
    roms={
        "kernal": "kernal-318020-05.bin",
        "basiclo": "basiclo-318018-04.bin",
        "basichi": "basichi-318019-04.bin",
        "chargen": "chargen-390059-01.bin",
        "kernal64": "kernal64-901227-03.bin",
        "basic64": "basic64-901226-01.bin",
    },
    chips=(
        *_C64_CHIPS,
        IoChip("MMU", "8722", "banking", 0xD500, 12),
        IoChip("VDC", "8563", "80-column video", 0xD600, 2),
    ),
    kernal=Kernal(0x034A, 0xD0, 0xAE, 0xBA, (0x1210,)),
    key_rows=11,
    ram_kb=128,
)
_VIC20 = replace(
    C64,
    name="vic20",
    rom_switches=(),
    cpus=("6502",),
    memory=_memory((0x8000, 0x1000), (0xC000, 0x4000)),
    title="VIC20",
    emulator="xvic",
    snapshot_name="VIC20",
    rom_folders=("VIC20",),
    roms={
        "kernal": "kernal.901486-07.bin",
        "basic": "basic-901486-01.bin",
        "chargen": "chargen-901460-03.bin",
    },
    chips=(
        IoChip("VIC", "6561", "video and sound", 0x9000, 16),
        IoChip("VIA1", "6522", "joystick, serial bus, timers", 0x9110, 16),
        IoChip("VIA2", "6522", "keyboard, timers", 0x9120, 16),
    ),
    screen=Screen(0x1E00, 22, 23),
    timings={"PAL": Timing(22152, 1108405), "NTSC": Timing(16965, 1022727)},
    ram_kb=5,
    joystick_ports=1,
    has_c64_keyboard=False,
)
_PLUS4 = replace(
    _VIC20,
    name="plus4",
    cpus=("7501",),
    memory=_memory((0x8000, 0x7D00), (0xFF40, 0xC0)),
    title="PLUS4",
    emulator="xplus4",
    snapshot_name="PLUS4",
    rom_folders=("PLUS4",),
    roms={
        "kernal": "kernal-318004-05.bin",
        "basic": "basic-318006-01.bin",
        "functionlo": "3plus1-317053-01.bin",
        "functionhi": "3plus1-317054-01.bin",
    },
    chips=(
        IoChip("TED", "7360", "video, sound, timers", 0xFF00, 64),
        IoChip("ACIA", "6551", "serial port", 0xFD00, 4),
    ),
    kernal=Kernal(0x0527, 0xEF, 0x9D, 0xAE, (0x2D, 0x2F, 0x31)),
    screen=Screen(0x0C00),
    timings={"PAL": Timing(35568, 1773447), "NTSC": Timing(29868, 1789772)},
    ram_kb=64,
    joystick_ports=2,
)
_PET = replace(
    _VIC20,
    name="pet",
    memory=_memory((0xB000, 0x3800), (0xF000, 0x1000)),
    title="PET",
    emulator="xpet",
    snapshot_name="PET",
    rom_folders=("PET",),
    roms={
        "kernal": "kernal-4.901465-22.bin",
        "basic": "basic-4.901465-23-20-21.bin",
        "editor": "edit-4-80-b-50Hz.901474-04_.bin",
        "chargen": "characters-2.901447-10.bin",
    },
    chips=(
        IoChip("PIA1", "6520", "keyboard", 0xE810, 4),
        IoChip("PIA2", "6520", "IEEE-488 bus", 0xE820, 4),
        IoChip("VIA", "6522", "user port, timers", 0xE840, 16),
        IoChip("CRTC", "6545", "video", 0xE880, 2),
    ),
    kernal=Kernal(0x026F, 0x9E, 0xC9, 0xD4, (0x2A, 0x2C, 0x2E)),
    screen=Screen(0x8000, 80),
    timings={"PAL": Timing(20032, 1000000), "NTSC": Timing(16640, 1000000)},
    ram_kb=32,
    joystick_ports=0,
    key_rows=10,
)
_CBM2 = replace(
    _PET,
    name="cbm2",
    cpus=("6509",),
    memory=_memory((0x8000, 0x4000), (0xE000, 0x2000)),
    title="CBM-II",
    emulator="xcbm2",
    snapshot_name="CBM-II",
    rom_folders=("CBM-II",),
    roms={
        "kernal": "kernal-901244-04a.bin",
        "basic": "basic-901242+3-04a.bin",
        "chargen": "chargen-901237-01.bin",
    },
    chips=(
        IoChip("CRTC", "6545", "video", 0xD800, 2),
        IoChip("SID", "6581", "sound", 0xDA00, 29),
        IoChip("CIA1", "6526", "IEEE-488 bus, timers", 0xDC00, 16),
        IoChip("ACIA", "6551", "serial port", 0xDD00, 4),
        IoChip("TPI1", "6525", "interrupts", 0xDE00, 8),
        IoChip("TPI2", "6525", "keyboard", 0xDF00, 8),
    ),
    kernal=Kernal(0x03AB, 0xD1, 0x96, 0x9F, (0x2F,)),
    key_rows=16,
    screen=Screen(0xD000, 80),
    timings={"PAL": Timing(40000, 2000000), "NTSC": Timing(33333, 2000000)},
    ram_kb=128,
)

_ALL = (C64, _C128, _VIC20, _PLUS4, _PET, _CBM2, _SUPER_CPU, _DTV)
MODELS = {model.name: model for model in _ALL} | {
    model.emulator: model for model in (*_ALL, _FAST_C64)
}
_BY_BASIC_START = {0x0401: [_PET], 0x1001: [_VIC20, _PLUS4], 0x1201: [_VIC20], 0x1C01: [_C128]}


def choose_model(program: Program, name: str | None) -> Model:
    """Without a name, a C64, unless the program begins with another machine's BASIC."""
    if name is not None:
        if name.lower() not in MODELS:
            raise unknown("Commodore machine", name, MODELS, f"Choose from: {', '.join(MODELS)}.")
        return MODELS[name.lower()]
    start = program.segments[0].address if program.segments else None
    if start not in _BY_BASIC_START or start is None or program.entry == start:
        return C64
    model, *others = _BY_BASIC_START[start]
    if others:
        raise InvalidArgument(
            f"{program.path.name} could be for a {model.name} or a {others[0].name}.",
            "Say which with `machine`.",
        )
    return model
