"""What every flash controller has in common. Erasing and programming take no time."""

from abc import ABC, abstractmethod

from unconcealer.engines.chip.peripherals.base import Peripheral


class FlashController(Peripheral, ABC):
    @abstractmethod
    def store(self, address: int, data: bytes) -> None:
        """The core has stored into flash."""

    def program(self, address: int, data: bytes) -> None:
        """It can only clear bits."""
        old = self.machine.memory.read(address, len(data)) or b""
        self.machine.change_memory(address, bytes(a & b for a, b in zip(old, data, strict=False)))

    def erase(self, offset: int = 0, size: int | None = None) -> None:
        flash = self.machine.chip.memory[0]
        if 0 <= offset < flash.size:
            self.machine.change_memory(flash.start + offset, b"\xff" * (size or flash.size))
