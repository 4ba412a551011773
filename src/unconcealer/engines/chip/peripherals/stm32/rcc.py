"""Clocks and power. Every oscillator is ready as soon as it is on, and the PLL if its source is."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from unconcealer.engines.chip.peripherals.base import Frozen, Peripheral, bits, layout
from unconcealer.engines.chip.peripherals.stm32.flash import Flash

CRYSTAL = 8_000_000
_CRYSTAL_ON, _PLL_ON, _PLL_READY = 1 << 16, 1 << 24, 1 << 25
_LSI_READY = 2
_SECOND_BUS = range(0x40010000, 0x40020000)
_RESET_FLAGS = {"power": 0x0C000000, "software": 0x14000000, "IWDG": 0x24000000, "WWDG": 0x44000000}
_AHB_DIVISORS = (*[1] * 8, 2, 4, 8, 16, 64, 128, 256, 512)
_MSI_KILOHERTZ = (100, 200, 400, 800, 1000, 2000, 4000, 8000, 16000, 24000, 32000, *[48000] * 5)

Oscillator = tuple[str, int, int, int | None]
"""Its register; the bits for on and for ready; and the number of its interrupt flag."""


class Rcc(Peripheral, ABC):
    OSCILLATORS: ClassVar[tuple[Oscillator, ...]] = (
        *(("CSR", 0, 1, 0), ("BDCR", 0, 1, 1), ("CR", 0, 1, 2), ("CR", 16, 17, 3)),
        *(("CR", 24, 25, 4), ("CR", 26, 27, 5), ("CR", 28, 29, 6)),
    )
    SWITCH_BITS, AHB_AT, REMOVE_FLAGS = 2, 4, 1 << 24
    APB_AT: ClassVar[tuple[int, int]] = (8, 11)

    def reset(self) -> None:
        self.r["CSR"] |= _RESET_FLAGS[self.machine.reset_cause]

    @abstractmethod
    def system_hertz(self, source: int) -> int: ...

    @abstractmethod
    def pll_feed(self) -> int:
        """The bit of CR that turns the PLL's source on. The PLL's own, if that runs from reset."""

    def bus_divisor(self, address: int) -> int:
        code = bits(self.r["CFGR"], self.APB_AT[address in _SECOND_BUS], 3)
        return 1 if code < 4 else 2 << code - 4

    def value(self, name: str) -> int:
        is_forced = name == "CSR" and self.machine.clock.has_any("IWDG")  # that runs on LSI
        return self.r[name] | _LSI_READY * is_forced

    def write(self, name: str, value: int) -> None:
        r = self.r
        for register, on, ready, flag in self.OSCILLATORS:
            if register == name:
                value = value & ~(1 << ready) | bits(value, on) << ready
                if flag is not None and bits(value & ~r[name], ready):
                    r["CIR"] |= r["CIR"] >> 8 & 1 << flag
                    r["CIFR"] |= r["CIER"] & 1 << flag
        if name == "CFGR":
            source = bits(value, 0, self.SWITCH_BITS)
            value = value & -1 << 2 * self.SWITCH_BITS | source << self.SWITCH_BITS | source
        elif name == "CSR":
            flags = 0 if value & self.REMOVE_FLAGS else r[name] & 0xFE000000
            value = value & self.REMOVE_FLAGS - 1 | flags
        elif name == "CIR":
            value = value & 0x7F00 | r[name] & 0xFF & ~(value >> 16)
        elif name == "CICR":
            r["CIFR"], value = r["CIFR"] & ~value, 0
        elif "RSTR" in name:
            self._reset_units(name, value & ~r[name])
        was_locked, r[name] = r["CR"] & _PLL_READY, value  # a source in use cannot be turned off
        self._excuse_clocked()
        is_locked = r["CR"] & _PLL_ON and (was_locked or r["CR"] & self.pll_feed())
        r["CR"] = r["CR"] & ~_PLL_READY | _PLL_READY * bool(is_locked)
        hertz = self.system_hertz(bits(r["CFGR"], 0, self.SWITCH_BITS))
        before = self.machine.clock.hertz
        self.machine.clock.set_hertz(hertz // _AHB_DIVISORS[bits(r["CFGR"], self.AHB_AT, 4)])
        if self.machine.clock.hertz != before:
            self.machine.bus.model("FLASH", Flash).check_latency()
        if r["CR"] >> 16 & 1:
            self.machine.environment.note("crystal", "The crystal is taken to run at 8 MHz.")

    def update(self) -> None:
        self.interrupt(self.r["CIR"] & 0xFF or self.r["CIFR"])

    def frozen(self) -> Iterator[Frozen]:
        for register, on, ready, _ in self.OSCILLATORS:
            is_pll = (register, 1 << on) == ("CR", _PLL_ON)
            needed = (1 << on, self.pll_feed()) if is_pll else (1 << on,)
            yield Frozen(register, 1 << ready, self.unset(register, *needed, is_command=True))
        switch = (1 << self.SWITCH_BITS) - 1
        text = f"SW in {{}} selects source {self.r['CFGR'] & switch}"
        yield Frozen("CFGR", switch << self.SWITCH_BITS, self.setting("CFGR", text))

    def is_clocked(self, unit: str) -> bool:
        """True also if the SVD file does not tell."""
        found = self._control(unit, "EN")
        return not found or bool(self.r[found[0]] & found[1])

    def _excuse_clocked(self) -> None:
        """Drivers may clear a peripheral before they give it its clock."""
        misuses = self.machine.environment.misuses
        for name, unit in self.machine.bus.units.items():
            if f"{name} clock" in misuses and self.is_clocked(name) and unit.is_as_after_reset():
                del misuses[f"{name} clock"]

    def _reset_units(self, register: str, raised: int) -> None:
        for name in list(self.machine.bus.units):
            if (found := self._control(name, "RST")) and found[0] == register and raised & found[1]:
                self.machine.bus.reset_unit(name)

    def _control(self, unit: str, action: str) -> tuple[str, int] | None:
        names = (unit + action, unit.replace("GPIO", "IOP") + action)
        for register in self.machine.setup.register_map.peripheral("RCC").registers:
            for field in register.fields:
                if field.name in names and (
                    own := self.LAYOUT.get(register.address - self.unit.address)
                ):
                    return own, 1 << field.offset
        return None


class F1Rcc(Rcc):
    LAYOUT = layout(
        "CR CFGR CIR APB2RSTR APB1RSTR AHBENR APB2ENR APB1ENR BDCR CSR AHBRSTR CFGR2 CFGR3 CR2"
    )
    RESET: ClassVar = {"CR": 0x83, "AHBENR": 0x14}

    def pll_feed(self) -> int:
        return _CRYSTAL_ON if bits(self.r["CFGR"], 15, 2) == 2 else _PLL_ON

    def system_hertz(self, source: int) -> int:
        control = self.r["CFGR"]
        divisor = max(bits(self.r["CFGR2"], 0, 4), bits(control, 17)) + 1
        fed = (4_000_000, 8_000_000 // divisor, CRYSTAL // divisor)[
            bits(control, 16) * 2 or bits(control, 15)
        ]
        return (8_000_000, CRYSTAL, fed * min(16, bits(control, 18, 4) + 2), 48_000_000)[source]


class F0Rcc(F1Rcc):
    OSCILLATORS = (*Rcc.OSCILLATORS[:5], ("CR2", 0, 1, 5), ("CR2", 16, 17, 6))
    APB_AT = (8, 8)


class F4Rcc(Rcc):
    LAYOUT = layout(
        "CR PLLCFGR CFGR CIR AHB1RSTR AHB2RSTR AHB3RSTR - APB1RSTR APB2RSTR @30 AHB1ENR AHB2ENR "
        "AHB3ENR - APB1ENR APB2ENR @70 BDCR CSR @80 SSCGR PLLI2SCFGR PLLSAICFGR DCKCFGR"
    )
    RESET: ClassVar = {"CR": 0x83, "PLLCFGR": 0x24003010, "PLLI2SCFGR": 0x20003000}
    APB_AT = (10, 13)

    def pll_feed(self) -> int:
        return _CRYSTAL_ON if bits(self.r["PLLCFGR"], 22) else _PLL_ON

    def system_hertz(self, source: int) -> int:
        pll = self.r["PLLCFGR"]
        vco = (
            (CRYSTAL if bits(pll, 22) else 16_000_000) * bits(pll, 6, 9) // max(1, bits(pll, 0, 6))
        )
        outputs = vco // (2 + 2 * bits(pll, 16, 2)), vco // max(1, bits(pll, 28, 3))
        return (16_000_000, CRYSTAL, *outputs)[source]


class L4Rcc(Rcc):
    LAYOUT = layout(
        "CR ICSCR CFGR PLLCFGR PLLSAI1CFGR PLLSAI2CFGR CIER CIFR CICR - AHB1RSTR AHB2RSTR AHB3RSTR "
        "- APB1RSTR1 APB1RSTR2 APB2RSTR - AHB1ENR AHB2ENR AHB3ENR - APB1ENR1 APB1ENR2 APB2ENR "
        "@88 CCIPR - BDCR CSR CRRCR"
    )
    RESET: ClassVar = {"CR": 0x63, "PLLCFGR": 0x1000, "AHB1ENR": 0x100, "CSR": 0x600}
    OSCILLATORS = (
        *Rcc.OSCILLATORS[:3],
        *(("CR", 8, 10, 3), ("CR", 16, 17, 4), ("CR", 24, 25, 5), ("CR", 26, 27, 6)),
        *(("CR", 28, 29, 7), ("CRRCR", 0, 1, None)),
    )
    REMOVE_FLAGS = 1 << 23

    def pll_feed(self) -> int:
        return (_PLL_ON, _PLL_ON, 1 << 8, _CRYSTAL_ON)[bits(self.r["PLLCFGR"], 0, 2)]

    def system_hertz(self, source: int) -> int:
        control, pll = self.r["CR"], self.r["PLLCFGR"]
        msi_range = bits(control, 4, 4) if bits(control, 3) else bits(self.r["CSR"], 8, 4)
        sources = (1000 * _MSI_KILOHERTZ[msi_range], 16_000_000, CRYSTAL)
        vco = (0, *sources)[bits(pll, 0, 2)] * bits(pll, 8, 7) // (bits(pll, 4, 4) + 1)
        return (*sources, vco // (2 + 2 * bits(pll, 25, 2)))[source]


class G0Rcc(Rcc):
    LAYOUT = layout(
        "CR ICSCR CFGR PLLCFGR @18 CIER CIFR CICR IOPRSTR AHBRSTR APBRSTR1 APBRSTR2 IOPENR AHBENR "
        "APBENR1 APBENR2 @54 CCIPR CCIPR2 BDCR CSR"
    )
    RESET: ClassVar = {"CR": 0x500, "PLLCFGR": 0x1000, "AHBENR": 0x100}
    OSCILLATORS = (*Rcc.OSCILLATORS[:2], *L4Rcc.OSCILLATORS[3:6], ("CR", 22, 23, 2))
    SWITCH_BITS, AHB_AT, REMOVE_FLAGS = 3, 8, 1 << 23
    APB_AT = (12, 12)

    def pll_feed(self) -> int:
        return _CRYSTAL_ON if bits(self.r["PLLCFGR"], 0, 2) == 3 else _PLL_ON

    def system_hertz(self, source: int) -> int:
        pll = self.r["PLLCFGR"]
        fed = (0, 0, 16_000_000, CRYSTAL)[bits(pll, 0, 2)] // (bits(pll, 4, 3) + 1)
        output = fed * bits(pll, 8, 7) // (bits(pll, 29, 3) + 1)
        return (16_000_000 >> bits(self.r["CR"], 11, 3), CRYSTAL, output, 32_000, *[32_768] * 4)[
            source
        ]


class Clocked(Peripheral):
    """It works even while RCC withholds its clock, but the user is told."""

    def clock_divisor(self) -> int:
        return self.machine.bus.model("RCC", Rcc).bus_divisor(self.unit.address)

    def begin_use(self) -> None:
        name = self.unit.name
        if not self.machine.bus.model("RCC", Rcc).is_clocked(name):
            text = f"{name} was written while its clock was off in RCC. A real chip ignores that."
            self.machine.environment.note_misuse(f"{name} clock", text)


class Pwr(Peripheral):
    LAYOUT = layout("CR CSR CR3 CR4 SR1 SR2 SCR")
    _SCALED, _OVER_DRIVE, _BACKUP_ON, _LOW_POWER = 1 << 14, 3 << 16, 9, 14

    def reset(self) -> None:
        family = self.machine.chip.family
        self.r["CR"] = {"stm32f4": 0x4000, "stm32g0": 0x208, "stm32l4": 0x200}.get(family, 0)

    def value(self, name: str) -> int:
        control = self.r["CR"]
        if name == "CSR" and self.machine.chip.family == "stm32f4":
            ready = (
                self._SCALED | control & self._OVER_DRIVE | bits(self.r[name], self._BACKUP_ON) << 3
            )
            return self.r[name] & 0x300 | ready
        return bits(control, self._LOW_POWER) * 0x300 if name == "SR2" else self.r[name]
