"""Serial ports. Each sends to the console, and input waits until there is room for it."""

from collections.abc import Iterator
from typing import ClassVar

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.peripherals.base import Frozen, Source, bits, layout
from unconcealer.engines.chip.peripherals.stm32 import dma
from unconcealer.engines.chip.peripherals.stm32.rcc import Clocked

# The flags, and in CR1 the bits that let them interrupt.
_IDLE, _RECEIVED, _SENT, _EMPTY = 0x10, 0x20, 0x40, 0x80
_TIMED_OUT, _MATCHED = 1 << 11, 1 << 17
_OTHER_ENABLES = {_TIMED_OUT: 26, _MATCHED: 14}  # those two have bits of their own
_RECEIVER, _TRANSMITTER = 4, 8
_RECEIVE_DMA, _TRANSMIT_DMA = 0x40, 0x80
_TRANSMITTER_READY, _RECEIVER_READY = 1 << 21, 1 << 22
_ANY_INTERRUPT = 0xCC0041F0  # in CR1
_BITS_IN_A_FRAME = 10


class Usart(Clocked):
    LAYOUT = layout("CR1 CR2 CR3 BRR GTPR RTOR RQR ISR ICR RDR TDR PRESC")
    INPUTS: ClassVar = {"ISR": "write_console"}
    STATUS, RECEIVED, TO_SEND, ENABLE = "ISR", "RDR", "TDR", 1

    def reset(self) -> None:
        self.flags = _SENT | _EMPTY
        self.is_mid_message = False

    @property
    def is_listening(self) -> bool:
        return self._is_on(_RECEIVER)

    def value(self, name: str) -> int:
        if name == "ISR":
            return self.flags | self._is_on(_TRANSMITTER) << 21 | self.is_listening << 22
        return self.flags if name == self.STATUS else self.r[name]

    def read(self, name: str) -> int:
        if name == self.RECEIVED:
            self.flags &= ~(_RECEIVED | (_IDLE if name == "DR" else 0))
        return self.value(name)

    def write(self, name: str, value: int) -> None:
        if name == self.TO_SEND:
            self._send(value)
        elif name == "SR":
            self.flags &= value | ~(_RECEIVED | _SENT)
        elif name == "ICR":
            self.flags &= ~(value & (_IDLE | _SENT | _TIMED_OUT | _MATCHED))
        elif name == "RQR":
            self.flags &= ~(bits(value, 3) * _RECEIVED)
        else:
            self.r[name] = value

    def update(self) -> None:
        machine, requests = self.machine, self.r["CR3"]
        if requests & _RECEIVE_DMA and self.flags & _RECEIVED:
            dma.request(machine, self.address_of(self.RECEIVED), is_store=False)
        if requests & _TRANSMIT_DMA and self.flags & _EMPTY and self._is_on(_TRANSMITTER):
            dma.request(machine, self.address_of(self.TO_SEND), is_store=True)
        has_room = self.is_listening and not self.flags & _RECEIVED
        is_coming = self.is_mid_message or machine.environment.has_input_for(self.unit.name)
        if has_room and is_coming and not self.awaits("receive"):
            self.after(self._frame(), "receive")
        others = (flag for flag, bit in _OTHER_ENABLES.items() if bits(self.r["CR1"], bit))
        self.interrupt(self.flags & (self.r["CR1"] & 0xFF | sum(others)))

    def frozen(self) -> Iterator[Frozen]:
        deaf, dumb = (self.unset("CR1", self.ENABLE, part) for part in (_RECEIVER, _TRANSMITTER))
        yield Frozen(self.STATUS, _RECEIVED | _IDLE | _RECEIVER_READY, deaf)
        yield Frozen(self.STATUS, _TRANSMITTER_READY, dumb)

    def sources(self) -> Iterator[Source]:
        control, silence = self.r["CR1"], self.none_enabled("CR1", _ANY_INTERRUPT)
        if not silence and not control & _ANY_INTERRUPT & ~(_RECEIVED | _IDLE):
            silence = self.unset("CR1", self.ENABLE, _RECEIVER)
        if silence and self.flags & _RECEIVED:
            text = f"{silence.text}, though a byte waits unread"
            silence = silence._replace(text=text, holds_input=True)
        has_others = self.r["CR2"] & 0x40 or self.r["CR3"] & ~(_RECEIVE_DMA | _TRANSMIT_DMA)
        request = self.request(self.STATUS, "CR1", self.flags & control & 0xFF)
        yield Source(self.irq(), None if has_others else silence, request)

    def withheld_dma(self, is_store: bool) -> Setting | None:
        part, request = (_TRANSMITTER, _TRANSMIT_DMA) if is_store else (_RECEIVER, _RECEIVE_DMA)
        return self.unset("CR3", request) or self.unset("CR1", self.ENABLE, part)

    def receive(self) -> None:
        environment = self.machine.environment
        if self.is_listening and environment.has_input_for(self.unit.name):
            self.r[self.RECEIVED], self.is_mid_message = environment.typed.pop(0), True
            self.flags |= _RECEIVED
            self.watch_message()
        elif self.is_mid_message:
            self.flags, self.is_mid_message = self.flags | _IDLE, False

    def watch_message(self) -> None:
        """For its last character, or for the pause after it."""
        self.flags |= _MATCHED * (self.r["RDR"] == self.r["CR2"] >> 24)
        if bits(self.r["CR2"], 23):
            pause = max(bits(self.r["RTOR"], 0, 24), _BITS_IN_A_FRAME + 1)
            self.after(pause * self._frame() // _BITS_IN_A_FRAME, "time_out")

    def time_out(self) -> None:
        self.flags |= _TIMED_OUT

    def finish_frame(self) -> None:
        if self.flags & _EMPTY:
            self.flags |= _SENT
        else:
            self.flags |= _EMPTY
            self.after(self._frame(), "finish_frame")

    def _send(self, value: int) -> None:
        if not self._is_on(_TRANSMITTER):
            text = f"{self.unit.name} was given a byte while its transmitter was off."
            return self.machine.environment.note(f"{self.unit.name} off", text)
        has_seven_bits = self.r["CR1"] & 0x1400 == 0x400  # parity takes the eighth
        self.machine.environment.print(
            bytes([value & (0x7F if has_seven_bits else 0xFF)]), self.unit.name
        )
        self.flags &= ~(_SENT | (_EMPTY if self.awaits("finish_frame") else 0))
        return None if self.awaits("finish_frame") else self.after(self._frame(), "finish_frame")

    def _is_on(self, part: int) -> bool:
        return self.r["CR1"] & (part | self.ENABLE) == part | self.ENABLE

    def _frame(self) -> int:
        bit = self.r["BRR"] >> (8 if self.unit.name.startswith("LP") else bits(self.r["CR1"], 15))
        return _BITS_IN_A_FRAME * max(bit, 8) * self.clock_divisor()


class F1Usart(Usart):
    LAYOUT = layout("SR DR BRR CR1 CR2 CR3 GTPR")
    INPUTS: ClassVar = {"SR": "write_console"}
    STATUS, RECEIVED, TO_SEND, ENABLE = "SR", "DR", "DR", 1 << 13
    _BREAK = 1

    def write(self, name: str, value: int) -> None:
        super().write(name, value & ~self._BREAK if name == "CR1" else value)

    def watch_message(self) -> None:
        return
