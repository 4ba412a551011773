"""What every GPIO port has in common."""

from abc import ABC, abstractmethod

from unconcealer.engines.chip.peripherals.base import Peripheral
from unconcealer.engines.chip.peripherals.nvic import members


class Port(Peripheral, ABC):
    IS_QUIET = True

    def reset(self) -> None:
        self.number = self.machine.setup.register_map.port_number(self.unit.name)
        self.last = self.levels()

    @abstractmethod
    def outputs(self) -> tuple[int, int]:
        """The pins that the chip drives, and their levels."""

    @abstractmethod
    def pulled_up(self) -> int: ...

    @abstractmethod
    def changed(self, pin: int, level: int) -> None: ...

    def levels(self) -> int:
        """A pin that nothing drives or pulls is low."""
        levels = self.pulled_up()
        for pin, level in self.machine.environment.pins.get(self.number, {}).items():
            levels = levels & ~(1 << pin) | level << pin
        driven, high = self.outputs()
        return levels & ~driven | high & driven

    def update(self) -> None:
        before, self.last = self.last, self.levels()
        for pin in members(before ^ self.last):
            self.machine.cpu.note_activity()
            self.changed(pin, self.last >> pin & 1)
