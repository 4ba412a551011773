"""TIMER and RTC."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.peripherals.base import WORD, Frozen
from unconcealer.engines.chip.peripherals.nrf.housekeeping import NO_SLOW_CLOCK, SLOW_HERTZ
from unconcealer.engines.chip.peripherals.nrf.tasks import Nordic, nordic_layout


class Counter(Nordic, ABC):
    """The count is worked out when it is needed."""

    stopped_by = ""

    def reset(self) -> None:
        self.is_running, self.stopped_by = False, ""
        self.count = self.since = 0
        """`since` is the tick of the source at which it held `count`."""

    @abstractmethod
    def source(self) -> tuple[int, int]:
        """Hertz, and what it is divided by."""

    @abstractmethod
    def modulus(self) -> int: ...

    @abstractmethod
    def matches(self) -> dict[str, int]:
        """The events that can be raised, and at which counts."""

    def task_start(self) -> None:
        self.is_running = True

    def task_stop(self) -> None:
        self.is_running = False

    def task_clear(self) -> None:
        self.count = 0

    def write(self, name: str, value: int) -> None:
        self.reach()
        if name == "TASKS_STOP" and self.is_running:
            self.stopped_by = name
        super().write(name, value)
        self._schedule()

    def standstill(self) -> Setting | None:
        unstarted = None if self.is_running or self.r["MODE"] else self.untriggered("START", False)
        if not unstarted or unstarted.registers.start != self.unit.address:
            return unstarted
        for bit, (event, task) in self.shorts().items():
            if task == "STOP" and self.r["SHORTS"] >> bit & 1 and event == self.stopped_by:
                return self.setting("SHORTS", f"{{}} has stopped the timer at {event}")
        if self.stopped_by == "TASKS_STOP":
            return self.setting("TASKS_STOP", "{} has stopped it")
        return unstarted

    def reach(self) -> None:
        ticks, before = self.ticks(), self.count
        self.since = (
            self.since + ticks * self.source()[1] if self.is_running else self._source_now()
        )
        self.pass_by(before, ticks)
        self._schedule()

    def pass_by(self, before: int, ticks: int) -> None:
        modulus, matches = self.modulus(), self.matches() if ticks else {}
        self.count = (before + ticks) % modulus
        for event, at in matches.items():
            if (at - before - 1) % modulus < ticks:
                was_running = self.is_running
                self.signal(event)
                if was_running and not self.is_running:
                    self.stopped_by = event

    def ticks(self) -> int:
        return (self._source_now() - self.since) // self.source()[1] if self.is_running else 0

    def note_poll(self) -> None:
        hertz, divisor = self.source()
        self.machine.clock.note_poll(self.modulus() * divisor * self.machine.clock.hertz // hertz)

    def _source_now(self) -> int:
        return self.machine.clock.now * self.source()[0] // self.machine.clock.hertz

    def _schedule(self) -> None:
        if not self.is_running or not (matches := self.matches()):
            return self.cancel("reach")
        ticks = min((at - self.count - 1) % self.modulus() + 1 for at in matches.values())
        (hertz, divisor), clock = self.source(), self.machine.clock
        return self.after(
            -(-(self.since + ticks * divisor) * clock.hertz // hertz) - clock.now, "reach"
        )


class Timer(Counter):
    LAYOUT = nordic_layout(
        "START STOP COUNT CLEAR SHUTDOWN @40 CAPTURE[6]",
        "@40 COMPARE[6]",
        "@504 MODE BITMODE - PRESCALER @540 CC[6]",
    )
    RESET: ClassVar = {"PRESCALER": 4}
    SHORTS: ClassVar = {
        first + n: (f"COMPARE[{n}]", task)
        for first, task in ((0, "CLEAR"), (8, "STOP"))
        for n in range(6)
    }

    def reset(self) -> None:
        super().reset()
        self.is_started = False

    def source(self) -> tuple[int, int]:
        return 16_000_000, 1 << min(9, self.r["PRESCALER"])

    def modulus(self) -> int:
        return 1 << (16, 8, 24, 32)[self.r["BITMODE"] & 3]

    def matches(self) -> dict[str, int]:
        count = 6 if self.unit.name[-1] in "34" else 4
        return {f"COMPARE[{n}]": self.r[f"CC[{n}]"] for n in range(count)}

    def task_start(self) -> None:
        self.is_started, self.is_running = True, not self.r["MODE"]

    def task_stop(self) -> None:
        self.is_started = self.is_running = False

    def task_shutdown(self) -> None:
        self.task_stop()
        self.task_clear()

    def task_count(self) -> None:
        if self.is_started and self.r["MODE"]:
            self.pass_by(self.count, 1)

    def task_capture(self, index: int) -> None:
        self.r[f"CC[{index}]"] = self.count
        if self.is_running:
            self.note_poll()


class Rtc(Counter):
    LAYOUT = nordic_layout(
        "START STOP CLEAR TRIGOVRFLW",
        "TICK OVRFLW @40 COMPARE[4]",
        "@340 EVTEN EVTENSET EVTENCLR @504 COUNTER PRESCALER @540 CC[4]",
    )

    def source(self) -> tuple[int, int]:
        return SLOW_HERTZ, (self.r["PRESCALER"] & 0xFFF) + 1

    def modulus(self) -> int:
        return 1 << 24

    def matches(self) -> dict[str, int]:
        enabled = self.r["EVTEN"] | self.r["INTEN"]
        found = {f"COMPARE[{n}]": self.r[f"CC[{n}]"] for n in range(4) if enabled >> 16 + n & 1}
        found |= {"OVRFLW": 0} if enabled & 2 else {}
        return found | ({"TICK": self.count + 1} if enabled & 1 else {})

    def value(self, name: str) -> int:
        if name == "COUNTER":
            return (self.count + self.ticks()) % self.modulus()
        return super().value("EVTEN" if name.startswith("EVTEN") else name)

    def read(self, name: str) -> int:
        if name == "COUNTER":
            self.note_poll()
        return self.value(name)

    def write(self, name: str, value: int) -> None:
        if name in ("EVTENSET", "EVTENCLR"):
            enabled = self.r["EVTEN"]
            name, value = "EVTEN", enabled | value if name == "EVTENSET" else enabled & ~value
        super().write(name, value)

    def frozen(self) -> Iterator[Frozen]:
        yield from super().frozen()
        yield Frozen("COUNTER", WORD, self.standstill())
        for event in ("TICK", "OVRFLW", *(f"COMPARE[{n}]" for n in range(4))):
            if event not in self.matches():
                yield Frozen(
                    f"EVENTS_{event}",
                    WORD,
                    self.setting("EVTENSET", f"{{}} has not enabled {event}"),
                )

    def task_start(self) -> None:
        super().task_start()
        units = self.machine.bus.units
        sources = (("CLOCK", "LFCLKRUN"), ("WDT", "RUNSTATUS"))
        if not any(name in units and units[name].r[running] for name, running in sources):
            text = f"{self.unit.name} was started, but not LFCLK. On a real chip it stands still."
            self.machine.environment.note_misuse(NO_SLOW_CLOCK, text)

    def task_trigovrflw(self) -> None:
        self.count = 0xFFFFF0
