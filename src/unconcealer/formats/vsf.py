"""VICE's snapshot files."""

import struct
from dataclasses import dataclass
from typing import Literal

from unconcealer.core.errors import InvalidArgument

MAGIC = b"VICE Snapshot File\x1a"

_MACHINE, _RELEASE, _FIRST_MODULE = slice(21, 37), slice(50, 53), 58
_MODULE_HEADER = struct.Struct("<16sBBI")
_REGISTER_OFFSETS = {
    "MAINCPU": {"a": 8, "x": 9, "y": 10, "sp": 11, "pc": 12, "p": 14},
    "MAIN6565802CPU": {"a": 8, "x": 10, "y": 12, "sp": 14, "pc": 21, "p": 23},
}
_PENDING = {"nmi": 0x01, "irq": 0x02}
_ENCLOSED = "EARLIERSTATE"
_LONG_ENOUGH = 8
_CPU_STATE = 32  # bytes, at the least


class UnreadableSnapshot(InvalidArgument):
    """The file is damaged, or is for another machine or release."""


@dataclass
class Module:
    name: str
    body: bytearray
    version: tuple[int, int] = (1, 0)


class Snapshot:
    def __init__(self, data: bytes, name: str = "The snapshot") -> None:
        if not data.startswith(MAGIC) or len(data) <= _FIRST_MODULE:
            raise UnreadableSnapshot(f"{name} is not a VICE snapshot.", "Save it again.")
        self._header = data[:_FIRST_MODULE]
        self.machine = data[_MACHINE].rstrip(b"\0").decode("latin-1")
        self.release = "{}.{}.{}".format(*data[_RELEASE])
        self.modules: list[Module] = []
        offset = _FIRST_MODULE
        while offset < len(data):
            header = data[offset : offset + _MODULE_HEADER.size].ljust(_MODULE_HEADER.size, b"\0")
            title, major, minor, size = _MODULE_HEADER.unpack(header)
            if size < _MODULE_HEADER.size or offset + size > len(data):
                raise UnreadableSnapshot(f"{name} is damaged or cut short.", "Save it again.")
            body = bytearray(data[offset + _MODULE_HEADER.size : offset + size])
            self.modules.append(Module(title.rstrip(b"\0").decode("latin-1"), body, (major, minor)))
            offset += size

    def __bytes__(self) -> bytes:
        parts: list[bytes | bytearray] = [self._header]
        for module in self.modules:
            size = _MODULE_HEADER.size + len(module.body)
            parts += [_MODULE_HEADER.pack(module.name.encode("latin-1"), *module.version, size)]
            parts += [module.body]
        return b"".join(parts)

    def __contains__(self, name: str) -> bool:
        return any(module.name == name for module in self.modules)

    def __getitem__(self, name: str) -> Module:
        for module in self.modules:
            if module.name == name:
                return module
        raise UnreadableSnapshot(f"The snapshot has no {name} module.", "Save it again.")

    def put(self, module: Module) -> None:
        self.modules = [*(kept for kept in self.modules if kept.name != module.name), module]

    @property
    def _cpu(self) -> Module:
        return self._whole("MAIN6565802CPU" if self.machine == "SCPU64" else "MAINCPU", _CPU_STATE)

    def _whole(self, name: str, size: int) -> Module:
        if len(self[name].body) < size:
            raise UnreadableSnapshot(f"The snapshot's {name} is cut short.", "Save it again.")
        return self[name]

    @property
    def _c64_memory(self) -> bytearray | None:
        """The processor's port and the cartridge's lines, then RAM."""
        return self._whole("C64MEM", 0x10004).body if self.machine in ("C64", "C64SC") else None

    @property
    def clock(self) -> int:
        return int.from_bytes(self._cpu.body[:8], "little")

    def enclose(self, other: bytes) -> None:
        """VICE passes over modules that it does not know."""
        self.put(Module(_ENCLOSED, bytearray(other)))

    def enclosed(self) -> bytes | None:
        return bytes(self[_ENCLOSED].body) if _ENCLOSED in self else None

    def c64_ram(self) -> bytes | None:
        return bytes(memory[4:0x10004]) if (memory := self._c64_memory) else None

    def cartridge_lines(self) -> tuple[bool, bool]:
        """Whether a C64's EXROM and GAME are active."""
        exrom, game = memory[2:4] if (memory := self._c64_memory) else (0, 0)
        return bool(exrom), bool(game)

    def set_register(self, name: str, value: int) -> None:
        offset, size = _REGISTER_OFFSETS[self._cpu.name][name], 2 if name == "pc" else 1
        self._cpu.body[offset : offset + size] = value.to_bytes(size, "little")

    def raise_interrupt(self, kind: Literal["irq", "nmi"]) -> None:
        """An IRQ stays pending until `lower_irq`, since no chip is there to release it."""
        cpu = self._cpu.body
        if self.machine == "C64SC":  # it counts the cycles for which each line has been low
            struct.pack_into("<Q", cpu, len(cpu) - (8 if kind == "nmi" else 16), _LONG_ENOUGH)
        cpu[self._pending] |= _PENDING[kind]

    @property
    def has_raised_irq(self) -> bool:
        """Whether one is pending that no chip asked for."""
        cpu = self._cpu.body
        chips_asking = cpu[self._pending - 8]
        return "MAINCPU" in self and bool(cpu[self._pending] & _PENDING["irq"]) and not chips_asking

    def lower_irq(self) -> None:
        if self.has_raised_irq:
            self._cpu.body[self._pending] &= ~_PENDING["irq"]

    @property
    def _pending(self) -> int:
        """The CPU's module ends in its interrupt state, whose layout no release has changed."""
        return len(self._cpu.body) - (20 if self.machine == "C64SC" else 4)
