"""Flash controllers."""

from abc import ABC, abstractmethod
from typing import ClassVar

from unconcealer.engines.chip.peripherals.base import BusError, bits, layout
from unconcealer.engines.chip.peripherals.flash import FlashController

_KEYS = (0x45670123, 0xCDEF89AB)
_PROGRAM, _ERASE_PART, _ERASE_ALL = 1, 2, 4
_KIB = 1024
# Of each family's fastest part, in megahertz: what each cycle of an access allows, and its limit.
_PACES = {"stm32f0": (24, 48), "stm32f1": (24, 72), "stm32f4": (32, 180)}
_PACES |= {"stm32g0": (24, 64), "stm32l4": (20, 120)}
_LATENCY = "flash latency"


class Flash(FlashController, ABC):
    LOCK, START, DONE, DONE_INTERRUPT, OUT_OF_SEQUENCE = 1 << 31, 1 << 16, 1, 1 << 24, 1 << 7
    LATENCY = 0xF

    def reset(self) -> None:
        self.r["CR"] |= self.LOCK

    @abstractmethod
    def part(self) -> tuple[int, int]:
        """The offset and size of the page or sector that is chosen."""

    def write(self, name: str, value: int) -> None:
        r = self.r
        if name == "SR":
            r[name] &= ~value
        elif name == "CR" and not r[name] & self.LOCK:
            r[name] = value & ~self.START
            if value & self.START and value & (_ERASE_PART | _ERASE_ALL):
                self.erase(*(self.part() if value & _ERASE_PART else ()))
                self.finish()
        elif name != "CR":
            if name == "KEYR" and (r[name], value) == _KEYS:
                r["CR"] &= ~self.LOCK
            r[name] = value
            if name == "ACR":
                self.check_latency()

    def check_latency(self) -> None:
        machine, waits = self.machine, self.r["ACR"] & self.LATENCY
        step, fastest = _PACES[machine.chip.family]
        megahertz = machine.clock.hertz // 1_000_000
        if not step * (waits + 1) < megahertz <= fastest:  # beyond that, the crystal is another
            machine.environment.withdraw(_LATENCY)
        else:
            text = f"The core runs at {megahertz} MHz with LATENCY {waits} in FLASH.ACR."
            machine.environment.note_misuse(
                _LATENCY, f"{text} A real chip then misreads its flash."
            )

    def store(self, address: int, data: bytes) -> None:
        if self.r["CR"] & (_PROGRAM | 1 << 18):  # or L4's fast programming
            self.program(address, data)
            self.finish()
        else:
            self.r["SR"] |= self.OUT_OF_SEQUENCE
            lack = "was locked" if self.r["CR"] & self.LOCK else "did not have PG set"
            self.refuse(address, f"as FLASH.CR {lack}")
        self.update()

    def finish(self) -> None:
        self.r["SR"] |= self.DONE if self.r["CR"] & self.DONE_INTERRUPT else 0

    def update(self) -> None:
        self.interrupt(self.r["SR"] & self.DONE and self.r["CR"] & self.DONE_INTERRUPT)


class F1Flash(Flash):
    LAYOUT = layout("ACR KEYR OPTKEYR SR CR AR - OBR WRPR")
    RESET: ClassVar = {"ACR": 0x30, "WRPR": 0xFFFFFFFF}
    LOCK, START, DONE, DONE_INTERRUPT = 1 << 7, 1 << 6, 1 << 5, 1 << 12
    LATENCY = 7

    def value(self, name: str) -> int:
        value = self.r[name]
        return value & ~0x20 | (value & 0x10) << 1 if name == "ACR" else value

    def part(self) -> tuple[int, int]:
        chip = self.machine.chip
        is_large = chip.memory[0].size > 128 * _KIB or chip.name[5:9] in (
            "F070",
            "F071",
            "F072",
            "F105",
            "F107",
        )
        size = 2 * _KIB if is_large else _KIB
        return self.r["AR"] - chip.memory[0].start & -size, size

    def store(self, address: int, data: bytes) -> None:
        if not self.r["CR"] & _PROGRAM or len(data) != 2:
            raise BusError
        super().store(address, data)

    def finish(self) -> None:
        self.r["SR"] |= self.DONE


class F4Flash(Flash):
    LAYOUT = layout("ACR KEYR OPTKEYR SR CR OPTCR OPTCR1")
    RESET: ClassVar = {"OPTCR": 0x0FFFAAED, "OPTCR1": 0x0FFF0000}
    _SECTORS = (*[16 * _KIB] * 4, 64 * _KIB, *[128 * _KIB] * 11)

    def part(self) -> tuple[int, int]:
        bank, sector = divmod(bits(self.r["CR"], 3, 5), 16)
        return bank * 1024 * _KIB + sum(self._SECTORS[:sector]), self._SECTORS[sector]


class L4Flash(Flash):
    LAYOUT = layout("ACR PDKEYR KEYR OPTKEYR SR CR ECCR - OPTR")
    RESET: ClassVar = {"ACR": 0x600, "CR": 1 << 30, "OPTR": 0xFFEFF8AA}

    def store(self, address: int, data: bytes) -> None:
        if address % len(data):
            raise BusError
        super().store(address, data)

    def part(self) -> tuple[int, int]:
        chip, control = self.machine.chip, self.r["CR"]
        width = 10 if chip.family == "stm32g0" else 8
        size = 4 * _KIB if chip.name[7] in "PQRS" else 2 * _KIB
        bank = bits(control, 3 + width) * chip.memory[0].size // 2
        page = bits(control, 3, width)
        return bank + (page % 256 if bank else page) * size, size
