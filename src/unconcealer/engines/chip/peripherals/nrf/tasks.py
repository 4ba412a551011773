"""Tasks, events, shortcuts and interrupts, which every Nordic peripheral has in the same places."""

import contextlib
from collections.abc import Iterator
from typing import ClassVar

from unconcealer.core.chip import Request, Setting
from unconcealer.engines.chip.peripherals.base import (
    WORD,
    BusError,
    Frozen,
    Peripheral,
    Source,
    indexed,
    layout,
)
from unconcealer.engines.chip.peripherals.nvic import members

_FIRST_EVENT, _PAST_EVENTS = 0x100, 0x180
_CHANNELS = 20


def nordic_layout(tasks: str, events: str, others: str = "") -> dict[int, str]:
    """Offsets in `tasks` and `events` count from the first of their kind."""
    found = {at: f"TASKS_{name}" for at, name in layout(tasks).items()}
    found |= {_FIRST_EVENT + at: f"EVENTS_{name}" for at, name in layout(events).items()}
    return found | layout(f"@200 SHORTS @300 INTEN INTENSET INTENCLR {others}")


class Nordic(Peripheral):
    """TASKS_START calls `task_start`, with its index if it has one."""

    SHORTS: ClassVar[dict[int, tuple[str, str]]] = {}
    """By bit: an event, and a task."""

    def value(self, name: str) -> int:
        return self.r["INTEN" if name.startswith("INTEN") else name]

    def write(self, name: str, value: int) -> None:
        if name.startswith("TASKS_"):
            if value & 1:
                self.trigger(name.removeprefix("TASKS_"))
        elif name == "INTENSET":
            self.r["INTEN"] |= value
        elif name == "INTENCLR":
            self.r["INTEN"] &= ~value
        else:
            self.r[name] = value

    def trigger(self, task: str) -> None:
        stem, index = indexed(task)
        if method := getattr(self, f"task_{stem.lower()}", None):
            method(*[index] * (stem != task))

    def shorts(self) -> dict[int, tuple[str, str]]:
        return self.SHORTS

    def signal(self, event: str) -> None:
        self.r[f"EVENTS_{event}"] = 1
        self.update_line()
        for bit, (cause, task) in self.shorts().items():
            if cause == event and self.r["SHORTS"] >> bit & 1:
                self.trigger(task)
        if isinstance(ppi := self.machine.bus.units.get("PPI"), Ppi):
            ppi.carry(self.address_of(f"EVENTS_{event}"))

    def update(self) -> None:
        self.update_line()

    def update_line(self) -> None:
        is_raised = self.r["INTEN"] and any(self._raised())
        self.machine.nvic.drive(self.irq(), self.unit.name, is_raised)

    def irq(self, event: str = "") -> int:
        return self.unit.address >> 12 & 0x3F

    def standstill(self) -> Setting | None:
        """Why it can have no event at all."""
        return None

    def inaction(self) -> Setting | None:
        """Why it has no more events to come, though it is on."""
        return None

    def frozen(self) -> Iterator[Frozen]:
        reason = self.standstill()
        yield from (
            Frozen(n, WORD, reason) for n in self.LAYOUT.values() if n.startswith("EVENTS_")
        )

    def sources(self) -> Iterator[Source]:
        if "INTEN" not in self.LAYOUT.values():
            return
        first = self.address_of("INTEN")
        enabling = Setting(
            f"{self.unit.name} has no interrupt enabled", self.unit.span, range(first, first + 12)
        )
        requests = (
            Request(
                f"{self.unit.name}.{name}",
                self.address_of(name),
                1,
                self.setting("INTENSET", self.name_of_bit("INTENSET", bit), bit),
            )
            for name, bit in self._raised()
        )
        silence = self.inaction()
        if self.r["INTEN"]:
            silence = self.standstill() or silence
        elif not silence or silence.is_command:  # a driver turns them off once it has failed
            silence = enabling
        yield Source(self.irq(), silence, next(requests, None))

    def untriggered(self, task: str, is_command: bool = True) -> Setting | None:
        """None if PPI or a shortcut may yet trigger it."""
        ppi = self.machine.bus.units.get("PPI")
        if (ppi and ppi.r["CHEN"]) or self.machine.clock.has_any(self.unit.name):
            return None
        if isinstance(ppi, Ppi) and (unused := ppi.channel_to(self.address_of(f"TASKS_{task}"))):
            return unused
        return self.setting(f"TASKS_{task}", "{} has not been triggered", is_command=is_command)

    def _raised(self) -> Iterator[tuple[str, int]]:
        """Each event that interrupts, with its bit."""
        for at, name in self.LAYOUT.items():
            is_event = _FIRST_EVENT <= at < _PAST_EVENTS and self.r[name]
            if is_event and (bit := self.r["INTEN"] & 1 << (at - _FIRST_EVENT) // 4):
                yield name, bit


class Ppi(Nordic):
    """Without the channels that are wired to the radio."""

    LAYOUT = (
        layout("@500 CHEN CHENSET CHENCLR @800 CHG[6] @910 FORK[32]")
        | {8 * n + 4 * off: f"TASKS_{('EN', 'DIS')[off]}[{n}]" for n in range(6) for off in (0, 1)}
        | {
            0x510 + 8 * n + 4 * at: f"{('EEP', 'TEP')[at]}[{n}]"
            for n in range(_CHANNELS)
            for at in (0, 1)
        }
    )
    _DEEPEST = 8

    def reset(self) -> None:
        self.depth = 0

    def value(self, name: str) -> int:
        return self.r["CHEN" if name.startswith("CHEN") else name]

    def write(self, name: str, value: int) -> None:
        if name in ("CHENSET", "CHENCLR"):
            self.r["CHEN"] = (
                self.r["CHEN"] | value if name == "CHENSET" else self.r["CHEN"] & ~value
            )
        else:
            super().write(name, value)

    def task_en(self, group: int) -> None:
        self.r["CHEN"] |= self.r[f"CHG[{group}]"]

    def task_dis(self, group: int) -> None:
        self.r["CHEN"] &= ~self.r[f"CHG[{group}]"]

    def channel_to(self, task: int) -> Setting | None:
        """One that would trigger it, if it were on."""
        name = self.machine.setup.register_map.name_of(task)
        for number in (n for n in range(_CHANNELS) if self.r[f"TEP[{n}]"] == task):
            text = f"PPI channel {number}, which would trigger {name}, is off in CHEN"
            return self.setting(f"TEP[{number}]", text)
        return None

    def carry(self, event: int) -> None:
        channels = [n for n in members(self.r["CHEN"]) if self.r[f"EEP[{n}]"] == event]
        self.depth += 1  # channels may form a ring
        for task in (self.r[f"{end}[{n}]"] for n in channels for end in ("TEP", "FORK")):
            if task >> 28 == 4 and self.depth < self._DEEPEST:
                with contextlib.suppress(BusError):
                    self.machine.bus.write(task & ~3, 4, 1)
        self.depth -= 1


class EasyDma(Nordic):
    """For a peripheral that reads and writes RAM by itself."""

    def reset(self) -> None:
        self.origin = (0, 0)

    def write(self, name: str, value: int) -> None:
        if name in ("RXD.MAXCNT", "RESULT.MAXCNT"):
            self.origin = self.machine.transfers.origin()
        super().write(name, value)

    def armed_buffers(self) -> Iterator[range]:
        for name, size in (("RXD", 1), ("RESULT", 2)):
            start = self.r[f"{name}.PTR"]
            yield range(start, start + size * self.r[f"{name}.MAXCNT"])

    def fetch(self, address: int, length: int) -> bytes:
        if length and self.machine.memory.ram_offset(address, length) is None:
            text = f"{self.unit.name} was told to send from {address:#x}, but it can read only RAM."
            self.machine.environment.note_misuse(f"{self.unit.name} source", text, True)
            return b""
        return self.machine.memory.read(address, length) or b""

    def begin(self, address: int, length: int) -> None:
        self.machine.transfers.begin(self.unit.name, address, length, self.origin)

    def deposit(self, address: int, value: int, size: int = 1) -> None:
        if self.machine.memory.ram_offset(address, size) is not None:
            self.machine.transfers.put(self.unit.name, address, size, value)
