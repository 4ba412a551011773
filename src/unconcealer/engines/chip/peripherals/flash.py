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
        pairs = [*zip(old, data, strict=False)]
        self.machine.change_memory(address, bytes(a & b for a, b in pairs))
        # Code that means to keep the old zeros writes ones over all of them.
        if any(new & ~was for was, new in pairs) and any(new | was != 0xFF for was, new in pairs):
            self.refuse(address, "as it had not been erased")

    def refuse(self, address: int, reason: str) -> None:
        text = f"Flash at {address:#x} did not take a write, {reason}."
        self.machine.environment.note_misuse("flash write", text, True)

    def erase(self, offset: int = 0, size: int | None = None) -> None:
        flash = self.machine.chip.memory[0]
        if 0 <= offset < flash.size:
            self.machine.change_memory(flash.start + offset, b"\xff" * (size or flash.size))
