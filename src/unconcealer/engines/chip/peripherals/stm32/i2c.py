"""I2C, as the master. The stimulus says which devices answer, and what."""

from collections.abc import Iterator

from unconcealer.engines.chip.environment import i2c_device
from unconcealer.engines.chip.peripherals.base import Frozen, bits, layout
from unconcealer.engines.chip.peripherals.stm32 import dma
from unconcealer.engines.chip.peripherals.stm32.rcc import Clocked

_BYTE_SECONDS = 25e-6


class I2c(Clocked):
    LAYOUT = layout("CR1 CR2 OAR1 OAR2 TIMINGR TIMEOUTR ISR ICR PECR RXDR TXDR")
    _EMPTY, _WANTS, _RECEIVED, _REFUSED, _STOPPED, _DONE, _WANTS_COUNT = 1, 2, 4, 16, 32, 64, 128
    _BUSY, _READ, _START, _STOP, _RELOAD, _AUTO_END = (1 << n for n in (15, 10, 13, 14, 24, 25))

    def reset(self) -> None:
        self.r["ISR"] = self._EMPTY
        self.left, self.is_addressed = 0, False

    def read(self, name: str) -> int:
        if name == "RXDR":
            self.r["ISR"] &= ~self._RECEIVED
        return self.r[name]

    def write(self, name: str, value: int) -> None:
        r = self.r
        if name == "ICR":
            r["ISR"] &= ~(value & 0x3F38)
        elif name == "ISR":
            r[name] |= value & self._EMPTY
        else:
            r[name] = value
        if name == "TXDR":
            r["ISR"] &= ~(self._EMPTY | self._WANTS)
        elif name == "CR1" and not value & 1:
            self.reset()
        elif name == "CR2" and value & self._START:
            self.left, self.is_addressed = bits(value, 16, 8), False
            r["ISR"] = r["ISR"] & ~(self._DONE | self._WANTS_COUNT) | self._BUSY
            self.after_seconds(_BYTE_SECONDS, "address")
        elif name == "CR2" and value & self._STOP:
            self._stop()
        elif name == "CR2" and r["ISR"] & self._WANTS_COUNT and bits(value, 16, 8):
            self.left, self.is_addressed = bits(value, 16, 8), True
            r["ISR"] &= ~self._WANTS_COUNT

    def lacks(self, name: str) -> bool:
        """A slave waits for its own address."""
        return bool(bits(self.r["OAR1"], 15) and not self.r["ISR"] & self._BUSY)

    def update(self) -> None:
        r = self.r
        if self.is_addressed and not self.awaits("transfer"):
            is_reading = r["CR2"] & self._READ
            if self.left and not is_reading and r["ISR"] & self._EMPTY:
                r["ISR"] |= self._WANTS
            elif not r["ISR"] & self._RECEIVED or not is_reading:
                self.after_seconds(_BYTE_SECONDS, "transfer")
        if bits(r["CR1"], 14) and r["ISR"] & self._WANTS:
            dma.request(self.machine, self.address_of("TXDR"), is_store=True)
        if bits(r["CR1"], 15) and r["ISR"] & self._RECEIVED:
            dma.request(self.machine, self.address_of("RXDR"), is_store=False)
        self.interrupt((r["ISR"] & 0x76 | r["ISR"] >> 1 & self._DONE) & r["CR1"], "EV")

    def frozen(self) -> Iterator[Frozen]:
        progress = self._WANTS | self._RECEIVED | self._DONE | self._WANTS_COUNT
        absence = self.machine.environment.absence(self._device())
        if absence and self.r["ISR"] & self._REFUSED:
            yield Frozen("ISR", progress, self.setting("CR2", absence))

    def address(self) -> None:
        self.r["CR2"] &= ~self._START
        self.is_addressed = self.machine.environment.answers(self._device())
        if not self.is_addressed:
            self.r["ISR"] |= self._REFUSED
            self._stop()

    def transfer(self) -> None:
        r = self.r
        if not self.is_addressed:
            return
        if self.left and r["CR2"] & self._READ:
            r["RXDR"] = self.machine.environment.reply(i2c_device(self._device()))
            r["ISR"] |= self._RECEIVED
        elif self.left:
            r["ISR"] |= self._EMPTY
        elif r["CR2"] & (self._RELOAD | self._AUTO_END) == self._AUTO_END:
            self._stop()
        else:
            r["ISR"] |= self._WANTS_COUNT if r["CR2"] & self._RELOAD else self._DONE
            self.is_addressed = False
        self.left = max(0, self.left - 1)

    def _device(self) -> int:
        control = self.r["CR2"]
        return bits(control, 0, 10) if bits(control, 11) else bits(control, 1, 7)

    def _stop(self) -> None:
        self.r["ISR"] = self.r["ISR"] & ~(self._BUSY | self._DONE | self._WANTS) | self._STOPPED
        self.r["CR2"] &= ~self._STOP
        self.is_addressed = False


class F1I2c(Clocked):
    """A byte is taken from the replies only when the program reads it."""

    LAYOUT = layout("CR1 CR2 OAR1 OAR2 DR SR1 SR2 CCR TRISE FLTR")
    _STARTED, _ADDRESSED, _STALLED, _RECEIVED, _EMPTY, _REFUSED = 1, 2, 4, 0x40, 0x80, 0x400
    _START, _STOP, _RESET = 1 << 8, 1 << 9, 1 << 15
    _IS_MASTER, _IS_SENDING = 3, 4
    _HEADER_SENT, _LONG_HEADER = 8, 0x1E

    def reset(self) -> None:
        self.device = self.held = 0
        self.is_receiving = self.has_seen_address = False

    def value(self, name: str) -> int:
        held = (0, self._RECEIVED, self._RECEIVED | self._STALLED)[self.held]
        return self.r[name] | (held if name == "SR1" else 0)

    def read(self, name: str) -> int:
        r = self.r
        if name == "SR1":
            self.has_seen_address = bool(r[name] & self._ADDRESSED)
        elif name == "SR2" and self.has_seen_address:
            self.has_seen_address = False
            self.is_receiving = not r["SR2"] & self._IS_SENDING
            r["SR1"] = r["SR1"] & ~self._ADDRESSED | (0 if self.is_receiving else self._EMPTY)
        elif name == "DR" and self.held:
            r["DR"], self.held = (
                self.machine.environment.reply(i2c_device(self.device)),
                self.held - 1,
            )
        return self.value(name)

    def write(self, name: str, value: int) -> None:
        r = self.r
        r[name] = r[name] & (value | 0xFF) if name == "SR1" else r[name] if name == "SR2" else value
        if name == "DR" and r["SR1"] & (self._STARTED | self._HEADER_SENT):
            r["DR"] = value & 0xFF | (self.device & 0x300 | 0x400) * bits(r["SR1"], 3)
            r["SR1"] &= ~(self._STARTED | self._HEADER_SENT)
            self.after_seconds(_BYTE_SECONDS, "address")
        elif name == "DR" and r["SR2"] & self._IS_SENDING:
            r["SR1"] &= ~(self._STALLED | (self._EMPTY if self.awaits("transfer") else 0))
            if not self.awaits("transfer"):
                self.after_seconds(_BYTE_SECONDS, "transfer")
        elif name == "CR1" and (value & self._RESET or not value & 1):
            r["SR1"] = r["SR2"] = 0
            self.reset()

    def lacks(self, name: str) -> bool:
        return bool(bits(self.r["CR1"], 10) and not self.r["SR2"])

    def update(self) -> None:
        r, requests = self.r, self.r["CR2"]
        if not self.awaits("transfer") and not self.awaits("address") and r["CR1"] & 1:
            if r["CR1"] & (self._STOP | self._START):
                self._change_condition()
            elif self.is_receiving and self.held < 2:
                self.after_seconds(_BYTE_SECONDS, "transfer")
        if bits(requests, 11) and (self.held or r["SR1"] & self._EMPTY):
            dma.request(self.machine, self.address_of("DR"), is_store=not self.held)
        events = self.value("SR1") & (0xDF if bits(requests, 10) else 0x1F)
        self.interrupt(bits(requests, 9) and events, "EV")
        self.interrupt(bits(requests, 8) and r["SR1"] >> 8, "ER")

    def frozen(self) -> Iterator[Frozen]:
        yield Frozen("SR1", 0xFFFF, self.unset("CR1", 1))
        if not self.r["SR1"] & self._STARTED:
            yield Frozen("SR1", self._STARTED, self.unset("CR1", self._START, is_command=True))
        absence = self.machine.environment.absence(self.device)
        if absence and self.r["SR1"] & self._REFUSED:
            yield Frozen("SR1", 0xFF, self.setting("DR", absence))

    def address(self) -> None:
        """A ten-bit address is written in two bytes, and then read with only the first."""
        r, sent = self.r, self.r["DR"]
        is_read = sent < 0x100 and sent & 1
        if sent >> 3 != self._LONG_HEADER:
            self.device = sent >> 1 if sent < 0x100 else sent & 0x3FF
        elif not is_read:
            self.device, r["SR1"] = bits(sent, 1, 2) << 8, r["SR1"] | self._HEADER_SENT
            return
        if self.machine.environment.answers(self.device):
            r["SR1"] |= self._ADDRESSED
            r["SR2"] |= 0 if is_read else self._IS_SENDING
        else:
            r["SR1"] |= self._REFUSED

    def transfer(self) -> None:
        if self.is_receiving:
            self.held += 1
        elif self.r["SR1"] & self._EMPTY:
            self.r["SR1"] |= self._STALLED
        elif self.r["SR2"] & self._IS_SENDING:
            self.r["SR1"] |= self._EMPTY
            self.after_seconds(_BYTE_SECONDS, "transfer")

    def _change_condition(self) -> None:
        r = self.r
        r["SR1"], r["SR2"], self.is_receiving = r["SR1"] & 0xFF00, 0, False
        if r["CR1"] & self._START:
            r["SR1"], r["SR2"], self.held = r["SR1"] | self._STARTED, self._IS_MASTER, 0
        r["CR1"] &= ~(self._START | self._STOP)
