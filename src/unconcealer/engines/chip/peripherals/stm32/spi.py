"""SPI, as the master. What comes back is the stimulus's."""

from collections.abc import Iterator

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.peripherals.base import Frozen, bits, layout
from unconcealer.engines.chip.peripherals.stm32 import dma
from unconcealer.engines.chip.peripherals.stm32.rcc import Clocked

_ENABLE, _MASTER_ON, _BYTE_IS_ENOUGH = 0x40, 0x44, 1 << 12
_RECEIVED, _EMPTY, _OVERRUN, _BUSY = 1, 2, 0x40, 0x80


class Spi(Clocked):
    LAYOUT = layout("CR1 CR2 SR DR CRCPR RXCRCR TXCRCR I2SCFGR I2SPR")

    def reset(self) -> None:
        self.has_fifo = self.machine.chip.family not in ("stm32f1", "stm32f4")
        self.r["CR2"] = 0x700 * self.has_fifo
        self.unsent, self.has_overrun = 0, False
        """Bytes, with those being shifted out."""
        self.received: list[int] = []

    def value(self, name: str) -> int:
        if name == "DR":
            return int.from_bytes(self.received[: self._width()], "little")
        if name != "SR":
            return self.r[name]
        is_byte_enough = bits(self.r["CR2"], 12) if self.has_fifo else True
        status = _RECEIVED * (len(self.received) >= (1 if is_byte_enough else 2))
        status |= _EMPTY * (self.unsent <= self._frame()) | _BUSY * bool(self.unsent)
        return (
            status | _OVERRUN * self.has_overrun | self.has_fifo * min(3, len(self.received)) << 9
        )

    def read(self, name: str) -> int:
        value = self.value(name)
        if name == "DR":
            del self.received[: self._width()]
        elif name == "SR" and not self.received:
            self.has_overrun = False
        return value

    def write(self, name: str, value: int) -> None:
        if name == "DR":
            self.unsent += self._width()
        else:
            self.r[name] = value

    def lacks(self, name: str) -> bool:
        is_slave = self.r["CR1"] & _MASTER_ON == _ENABLE
        return is_slave or bool(self.r["I2SCFGR"])

    def update(self) -> None:
        control, requests, data = self.r["CR1"], self.r["CR2"], self.address_of("DR")
        if requests & 1 and self.value("SR") & _RECEIVED:
            dma.request(self.machine, data, is_store=False)
        if requests & 2 and self.value("SR") & _EMPTY:
            dma.request(self.machine, data, is_store=True)
        has_work = self.unsent or (self._only_receives() and not self.received)
        if control & _MASTER_ON == _MASTER_ON and has_work and not self.awaits("shift"):
            bit = self.clock_divisor() * 2 << bits(control, 3, 3)
            self.after(max(8 * self._frame() * bit, 32), "shift")
        status = self.value("SR")
        self.interrupt(status & bits(requests, 6) or status & bits(requests, 7) << 1)

    def frozen(self) -> Iterator[Frozen]:
        yield Frozen("SR", _RECEIVED | _EMPTY | _BUSY, self.unset("CR1", _ENABLE))
        if self.unsent or self._only_receives() or self.r["CR2"] & 2 or self.lacks("SR"):
            return
        if self.has_fifo and len(self.received) == 1:
            yield Frozen("SR", _RECEIVED, self.unset("CR2", _BYTE_IS_ENOUGH))
        elif not self.received:
            text = "nothing has been written to {} that would clock a reply in"
            yield Frozen("SR", _RECEIVED, self.setting("DR", text, is_command=True))

    def withheld_dma(self, is_store: bool) -> Setting | None:
        return self.unset("CR2", 1 << is_store) or self.unset("CR1", _ENABLE)

    def shift(self) -> None:
        if self.r["CR1"] & _MASTER_ON != _MASTER_ON:
            return
        self.unsent = max(0, self.unsent - self._frame())
        if bits(self.r["CR1"], 14, 2) == 3:  # one wire, and it is sending
            return
        frame = [self.machine.environment.reply(self.unit.name) for _ in range(self._frame())]
        if len(self.received) + len(frame) > (4 if self.has_fifo else len(frame)):
            self.has_overrun = True
        else:
            self.received += reversed(frame)

    def _only_receives(self) -> bool:
        return bool(bits(self.r["CR1"], 10)) or bits(self.r["CR1"], 14, 2) == 2

    def _frame(self) -> int:
        is_wide = bits(self.r["CR2"], 8, 4) > 7 if self.has_fifo else bits(self.r["CR1"], 11)
        return 2 if is_wide else 1

    def _width(self) -> int:
        """Of this access to DR. With a FIFO, a halfword holds two short frames."""
        return max(self._frame(), min(2, self.machine.bus.size) if self.has_fifo else 1)
