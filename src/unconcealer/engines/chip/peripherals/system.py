"""The core's own peripherals: SCB, FPU, SysTick, the cycle counter and the ITM."""

from typing import ClassVar

from unconcealer.arch.cortex_m.exceptions import EXCEPTION
from unconcealer.engines.chip.peripherals.base import WORD, Peripheral, bits, indexed, layout
from unconcealer.engines.chip.peripherals.nvic import NMI, PENDSV, SYSTICK

_CPUIDS = {
    "cortex-m0": 0x410CC200,
    "cortex-m0plus": 0x410CC601,
    "cortex-m3": 0x411FC231,
    "cortex-m4": 0x410FC241,
    "cortex-m7": 0x411FC272,
    "cortex-m33": 0x410FD213,
}
# By exception: its bit in SHCSR.
_ACTIVE = {4: 0, 5: 1, 6: 3, 11: 7, 12: 8, 14: 10, 15: 11}
_PENDING = {6: 12, 4: 13, 5: 14, 11: 15}
_ENABLED = {4: 16, 5: 17, 6: 18}
_ICSR_PENDING = {NMI: 31, PENDSV: 28, SYSTICK: 26}
_KEY, _RESET_REQUESTS = 0x05FA, 0b101
_SLEEP_DEEP, _EVENT_ON_PENDING = 4, 16
THREAD_AT_ANY_LEVEL, _TRAP_UNALIGNED, _TRAP_DIVISION, ALIGN_STACK = 1, 8, 16, 512


def _gathered(numbers: int, places: dict[int, int]) -> int:
    return sum(bits(numbers, number) << place for number, place in places.items())


def _scattered(numbers: int, word: int, places: dict[int, int]) -> int:
    kept = numbers & ~sum(1 << number for number in places)
    return kept | sum(bits(word, place) << number for number, place in places.items())


class Scb(Peripheral):
    LAYOUT = layout(
        "CPUID ICSR VTOR AIRCR SCR CCR SHPR[3] SHCSR CFSR HFSR DFSR MMFAR BFAR AFSR @88 CPACR "
        "@f0 DHCSR DCRSR DCRDR DEMCR"
    )

    def reset(self) -> None:
        chip = self.machine.chip
        self.r["VTOR"] = 0 if chip.boot[0] == chip.mirror else chip.boot[0]
        self.r["CPUID"] = _CPUIDS[chip.cpu]
        self.r["CCR"] = (
            ALIGN_STACK | _TRAP_UNALIGNED * chip.is_baseline | (chip.cpu == "cortex-m33")
        )
        self.has_event = False
        """What `wfe` waits for."""

    def value(self, name: str) -> int:
        nvic = self.machine.nvic
        kind, index = indexed(name)
        match kind:
            case "ICSR":
                numbers = self.machine.cpu.state.xpsr & EXCEPTION | nvic.first_pending() << 12
                flags = (nvic.active.bit_count() < 2) << 11 | bool(nvic.pending >> 16) << 22
                return int(numbers) | flags | _gathered(nvic.pending, _ICSR_PENDING)
            case "AIRCR":
                return 0xFA050000 | nvic.grouping << 8
            case "SHPR":
                return nvic.priority_word(4 + 4 * index)
            case "SHCSR":
                taken = _gathered(nvic.active, _ACTIVE) | _gathered(nvic.pending, _PENDING)
                return taken | _gathered(nvic.enabled, _ENABLED)
            case "DHCSR":
                return 0  # the program cannot tell that it is being debugged
        return self.r[name]

    def write(self, name: str, value: int) -> None:
        nvic, chip = self.machine.nvic, self.machine.chip
        kind, index = indexed(name)
        match kind:
            case "ICSR":
                nvic.pending &= ~(bits(value, 27) << PENDSV | bits(value, 25) << SYSTICK)
                nvic.pending |= _scattered(0, value, _ICSR_PENDING)
            case "AIRCR" if value >> 16 == _KEY:
                nvic.grouping = 0 if chip.is_baseline else bits(value, 8, 3)
                if value & _RESET_REQUESTS:
                    self.machine.request_reset("software")
            case "SHPR":
                nvic.set_priorities(4 + 4 * index, value)
            case "SHCSR" if not chip.is_baseline:
                nvic.active = _scattered(nvic.active, value, _ACTIVE)
                nvic.pending = _scattered(nvic.pending, value, _PENDING)
                nvic.enabled = _scattered(nvic.enabled, value, _ENABLED)
            case "CFSR" | "HFSR" | "DFSR":
                self.r[name] &= ~(value & self.machine.bus.lanes)
            case "VTOR" if chip.cpu != "cortex-m0":
                self.r[name] = value & ~0x7F
            case "CCR" if not chip.is_baseline:
                self.r[name] = value
            case "CPACR" if chip.has_fpu:
                self.r[name] = value
            case "SCR" | "MMFAR" | "BFAR" | "DEMCR":
                self.r[name] = value
        self.machine.cpu.stop_soon()

    def note_pending(self) -> None:
        self.has_event |= bool(self.r["SCR"] & _EVENT_ON_PENDING)

    @property
    def is_sleep_deep(self) -> bool:
        return bool(self.r["SCR"] & _SLEEP_DEEP)

    def configure_core(self) -> None:
        cpu, control, access = self.machine.cpu, self.r["CCR"], bits(self.r["CPACR"], 20, 2)
        cpu.core.is_fpu_on = access == 3 or (access == 1 and cpu.is_privileged)
        cpu.core.traps_division = control & _TRAP_DIVISION
        # Unicorn's Cortex-M0 checks for itself.
        cpu.core.traps_unaligned = not self.machine.chip.is_baseline and control & _TRAP_UNALIGNED


class Fpu(Peripheral):
    LAYOUT = layout("- FPCCR FPCAR FPDSCR MVFR0 MVFR1")

    def reset(self) -> None:
        if self.machine.chip.has_fpu:
            self.r.update(FPCCR=0xC0000000, MVFR0=0x10110021, MVFR1=0x11000011)


class SysTick(Peripheral):
    LAYOUT = layout("CTRL LOAD VAL CALIB")
    _ENABLE, _INTERRUPT, _CORE_CLOCK, _COUNTED = 1, 2, 4, 1 << 16

    def reset(self) -> None:
        self.since = 0
        """The cycle at which the counter held `VAL`."""

    @property
    def _divisor(self) -> int:
        is_divided = self.machine.chip.family.startswith("stm32")
        return 8 if is_divided and not self.r["CTRL"] & self._CORE_CLOCK else 1

    def value(self, name: str) -> int:
        if name != "VAL" or not self.r["CTRL"] & self._ENABLE:
            return self.r[name]
        left = self.r["VAL"] - (self.machine.clock.now - self.since) // self._divisor
        return left if left >= 0 else left % (self.r["LOAD"] + 1)

    def read(self, name: str) -> int:
        if name == "VAL":
            self.machine.clock.note_poll((self.r["LOAD"] + 1) * self._divisor)
        value = self.value(name)
        if name == "CTRL" and value & self._COUNTED:
            self.r[name] ^= self._COUNTED
            self._schedule()
        return value

    def write(self, name: str, value: int) -> None:
        self._catch_up()
        if name == "CTRL":
            self.r[name] = self.r[name] & self._COUNTED | value & 7
        elif name == "LOAD":
            self.r[name] = value & 0xFFFFFF
        elif name == "VAL":
            self.r["VAL"], self.r["CTRL"] = 0, self.r["CTRL"] & ~self._COUNTED
        self._schedule()

    def expire(self) -> None:
        self.r["CTRL"] |= self._COUNTED
        if self.r["CTRL"] & self._INTERRUPT:
            self.machine.nvic.pend(SYSTICK)
        self._schedule()

    def _catch_up(self) -> None:
        now = self.machine.clock.now
        self.r["VAL"], self.since = self.value("VAL"), now - (now - self.since) % self._divisor

    def _schedule(self) -> None:
        self._catch_up()
        control = self.r["CTRL"]
        ticks = self.r["VAL"] or (self.r["LOAD"] and self.r["LOAD"] + 1)
        is_heeded = control & self._INTERRUPT or not control & self._COUNTED
        if control & self._ENABLE and ticks and is_heeded:
            self.after(self.since + ticks * self._divisor - self.machine.clock.now, "expire")
        else:
            self.cancel("expire")


class Dwt(Peripheral):
    LAYOUT = layout("CTRL CYCCNT")

    def reset(self) -> None:
        self.since = 0

    def value(self, name: str) -> int:
        is_counting = name == "CYCCNT" and self.r["CTRL"] & 1
        return self.r[name] + (self.machine.clock.now - self.since if is_counting else 0) & WORD

    def read(self, name: str) -> int:
        if name == "CYCCNT":
            self.machine.clock.note_poll(WORD)
        return self.value(name)

    def write(self, name: str, value: int) -> None:
        self.r["CYCCNT"], self.since = self.value("CYCCNT"), self.machine.clock.now
        self.r[name] = value


class Itm(Peripheral):
    """As a probe leaves it: on, with port 0 open. That port is the console's."""

    LAYOUT = layout("STIM[32] @e00 TER @e40 TPR @e80 TCR @fb0 LAR")
    RESET: ClassVar = {"TER": 1, "TCR": 1}

    def value(self, name: str) -> int:
        return 1 if name.startswith("STIM") else self.r[name]

    def write(self, name: str, value: int) -> None:
        if not name.startswith("STIM"):
            self.r[name] = value
        elif name == "STIM[0]" and self.r["TER"] & self.r["TCR"] & 1:
            self.machine.environment.print(value.to_bytes(4, "little")[: self.machine.bus.size])
