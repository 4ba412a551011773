"""Pins, and the interrupts that their edges raise."""

from collections.abc import Iterator
from typing import ClassVar

from unconcealer.engines.chip.peripherals.base import Peripheral, Source, bits, layout
from unconcealer.engines.chip.peripherals.pins import Port
from unconcealer.engines.chip.peripherals.stm32.rcc import Clocked

_PINS = 16


def _pins_where(word: int, width: int, *codes: int) -> int:
    return sum(1 << pin for pin in range(_PINS) if bits(word, width * pin, width) in codes)


class Gpio(Clocked, Port):
    LAYOUT = layout("MODER OTYPER OSPEEDR PUPDR IDR ODR BSRR LCKR AFRL AFRH BRR")
    INPUTS: ClassVar = {"IDR": "set_pin"}

    def reset(self) -> None:
        if self.machine.chip.family in ("stm32g0", "stm32l4"):
            self.r["MODER"] = 0xFFFFFFFF
        self._configure()
        super().reset()

    def value(self, name: str) -> int:
        return self.levels() if name == "IDR" else self.r[name]

    def write(self, name: str, value: int) -> None:
        r = self.r
        if name == "BSRR":
            r["ODR"] = r["ODR"] & ~(value >> _PINS) | value & 0xFFFF
        elif name == "BRR":
            r["ODR"] &= ~value
        elif name == "ODR":
            r[name] = value & 0xFFFF
        else:
            r[name] = value
            self._configure()

    def outputs(self) -> tuple[int, int]:
        return self.output_pins & ~(self.open_drain_pins & self.r["ODR"]), self.r["ODR"]

    def pulled_up(self) -> int:
        return self.pulled_pins

    def changed(self, pin: int, level: int) -> None:
        if isinstance(lines := self.machine.bus.units.get("EXTI"), Exti):
            lines.edge(self.number, pin, level)

    def _configure(self) -> None:
        self.output_pins = _pins_where(self.r["MODER"], 2, 1)
        self.open_drain_pins = self.r["OTYPER"]
        self.pulled_pins = _pins_where(self.r["PUPDR"], 2, 1)


class F1Gpio(Gpio):
    LAYOUT = layout("CRL CRH IDR ODR BSRR BRR LCKR")
    RESET: ClassVar = {"CRL": 0x44444444, "CRH": 0x44444444}

    def pulled_up(self) -> int:
        return self.pulled_pins & self.r["ODR"]

    def _configure(self) -> None:
        modes = self.r["CRH"] << 32 | self.r["CRL"]
        self.open_drain_pins = _pins_where(modes, 4, 5, 6, 7)
        self.output_pins = _pins_where(modes, 4, 1, 2, 3) | self.open_drain_pins
        self.pulled_pins = _pins_where(modes, 4, 8)


class Syscfg(Clocked):
    """And F1's AFIO."""

    LAYOUT = layout("CFGR1 - EXTICR[4] - - CMPCR")
    _RAM_AT_ZERO = 3

    def value(self, name: str) -> int:
        return self.r[name] & 1 and 0x101 if name == "CMPCR" else self.r[name]

    def begin_use(self) -> None:
        """ST's drivers also write what it holds already, with no clock."""

    def write(self, name: str, value: int) -> None:
        if value != self.r[name]:
            super().begin_use()
        self.r[name] = value
        if name == "CFGR1" and self.machine.chip.family == "stm32f0":  # its way to move vectors
            self.machine.scb.r["VTOR"] = 0x20000000 if value & 3 == self._RAM_AT_ZERO else 0


class Exti(Peripheral):
    LAYOUT = layout("IMR EMR RTSR FTSR SWIER PR")
    PENDING: ClassVar[tuple[str, str]] = ("PR", "PR")
    """For a falling edge, and for a rising one."""

    def port_of(self, line: int) -> int:
        unit = self.machine.bus.unit("AFIO" if self.machine.chip.family == "stm32f1" else "SYSCFG")
        return bits(unit.r[f"EXTICR[{line // 4}]"], line % 4 * 4, 4)

    def lacks(self, name: str) -> bool:
        """The lines that come from other peripherals."""
        return bool((self.r["RTSR"] | self.r["FTSR"]) >> _PINS)

    def edge(self, port: int, pin: int, level: int) -> None:
        if bits(self.r["RTSR" if level else "FTSR"], pin) and self.port_of(pin) == port:
            self._trigger(1 << pin, level)
            self.update()

    def write(self, name: str, value: int) -> None:
        if name in self.PENDING:
            self.r[name] &= ~value
        elif name == "SWIER":
            self._trigger(value, level=1)
        else:
            self.r[name] = value

    def update(self) -> None:
        machine = self.machine
        pending = (self.r[self.PENDING[0]] | self.r[self.PENDING[1]]) & self.r["IMR"]
        for line in range(_PINS):
            machine.nvic.drive(*machine.setup.register_map.line(f"EXTI{line}"), bits(pending, line))

    def sources(self) -> Iterator[Source]:
        r, pending = self.r, self.PENDING[bool(self.r[self.PENDING[1]])]
        irqs = [self.machine.setup.register_map.line(f"EXTI{line}")[0] for line in range(_PINS)]
        for line in range(_PINS):
            silence = self.unset("IMR", 1 << line)
            if not silence and not bits(r["RTSR"] | r["FTSR"], line):
                silence = self.setting("IMR", f"neither edge triggers line {line}")
            # Of the lines that share an interrupt, only those that are meant to be in use count.
            if bits(r["IMR"] | r["RTSR"] | r["FTSR"], line):
                irq, request = irqs[line], self.request(pending, "IMR", r[pending] & 1 << line)
                yield Source(
                    irq, silence, request and request._replace(shares_line=irqs.count(irq) > 1)
                )

    def _trigger(self, lines: int, level: int) -> None:
        self.r[self.PENDING[level]] |= lines & self.r["IMR"]
        self.machine.scb.has_event |= bool(lines & self.r["EMR"])


class G0Exti(Exti):
    LAYOUT = layout("RTSR FTSR SWIER RPR FPR @60 EXTICR[4] @80 IMR EMR")
    PENDING = ("FPR", "RPR")

    def port_of(self, line: int) -> int:
        return bits(self.r[f"EXTICR[{line // 4}]"], line % 4 * 8, 8)
