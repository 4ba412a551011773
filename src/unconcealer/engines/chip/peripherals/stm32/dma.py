"""DMA controllers. A peripheral's request goes to whichever channel points at its register."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.peripherals.base import (
    BusError,
    Frozen,
    Peripheral,
    Source,
    bits,
    indexed,
    layout,
)
from unconcealer.engines.chip.peripherals.stm32.rcc import Clocked

if TYPE_CHECKING:
    from unconcealer.engines.chip.machine import Machine

_ENABLE = 1
_CCM = range(0x10000000, 0x10010000)


class _End(NamedTuple):
    address: int
    size: int
    moves: int

    def at(self, item: int) -> int:
        return (self.address & -self.size) + item * self.size * self.moves

    def length(self, items: int) -> int:
        return self.size * (items if self.moves else 1)


class _Plan(NamedTuple):
    source: _End
    destination: _End
    is_circular: int
    is_copy: int
    """From memory to memory, so it waits for no request."""


def request(machine: "Machine", address: int, is_store: bool) -> bool:
    """Moves one item to or from a register, if a channel is ready to."""
    for controller in machine.bus.in_use(Dma):
        for channel in controller.progress:
            plan = controller.plan(channel)
            if (
                not plan.is_copy
                and (plan.destination if is_store else plan.source).address == address
            ):
                controller.move(channel, plan)
                controller.update()
                return True
    return False


def _channels(first: int, stride: int, count: int, names: str) -> dict[int, str]:
    return {
        first + stride * channel + 4 * place: f"{name}[{channel}]"
        for channel in range(count)
        for place, name in enumerate(names.split())
    }


class Dma(Clocked, ABC):
    COMPLETE: ClassVar[int]
    HALF: ClassVar[int]
    FAILED: ClassVar[int]
    FIRST_NUMBER: ClassVar[int]
    """That the manual gives a channel."""

    def reset(self) -> None:
        self.flags: dict[int, int] = {}
        self.progress: dict[int, int] = {}
        """Of each channel that has work, how many items it has moved."""
        self.origins: dict[int, tuple[int, int]] = {}

    @abstractmethod
    def plan(self, channel: int) -> _Plan: ...

    @abstractmethod
    def enabled_flags(self, channel: int) -> int: ...

    @abstractmethod
    def status_of(self, channel: int) -> tuple[str, int]:
        """The register that has its flags, and their shift."""

    def frozen(self) -> Iterator[Frozen]:
        for channel in self._channels_set_up():
            (status, shift), reason = self.status_of(channel), self._standstill(channel)
            yield Frozen(status, (self.COMPLETE | self.HALF) << shift, reason)
            yield Frozen(f"NDTR[{channel}]", 0xFFFF, reason)

    def sources(self) -> Iterator[Source]:
        for channel in self._channels_set_up():
            silence = self.none_enabled(f"CR[{channel}]", 0x1E if not self.FIRST_NUMBER else 0xE)
            yield Source(
                self.irq(str(channel + self.FIRST_NUMBER)), silence or self._standstill(channel)
            )

    def lacking_interrupts(self) -> Iterator[int]:
        for channel in (c for c in self.progress if self.enabled_flags(c) & ~self.FAILED):
            is_paced = self.machine.setup.register_map.is_modelled(self.r[f"PAR[{channel}]"])
            irq = self.irq(str(channel + self.FIRST_NUMBER))
            if not is_paced and not self.plan(channel).is_copy and irq is not None:
                yield irq

    def armed_buffers(self) -> Iterator[range]:
        for channel in self.progress:
            end, count = self.plan(channel).destination, self.r[f"count[{channel}]"]
            is_double = self.r[f"M1AR[{channel}]"]
            others = [self.r[f"M{n}AR[{channel}]"] for n in (0, 1) if is_double]
            for start in (end.address, *others):
                yield range(start, start + end.length(count))

    def _channels_set_up(self) -> list[int]:
        return [channel for channel in range(8) if self.r[f"CR[{channel}]"]]

    def _standstill(self, channel: int) -> Setting | None:
        if channel not in self.progress:
            text = "{} is 0, and takes no write while its channel is enabled"
            return self.unset(f"CR[{channel}]", _ENABLE) or self.setting(f"NDTR[{channel}]", text)
        plan, address = self.plan(channel), self.r[f"PAR[{channel}]"]
        if plan.is_copy or not self.machine.setup.register_map.is_modelled(address):
            return None
        return self.machine.bus.look_up(address)[0].withheld_dma(
            plan.destination.address == address
        )

    def label(self, channel: int) -> str:
        kind = "channel" if self.FIRST_NUMBER else "stream"
        return f"{self.unit.name} {kind} {channel + self.FIRST_NUMBER}"

    def write(self, name: str, value: int) -> None:
        kind, channel = indexed(name)
        was_on = self.r[f"CR[{channel}]"] & _ENABLE
        if kind == "NDTR" and not was_on:
            self.r[name] = self.r[f"count[{channel}]"] = value & 0xFFFF
            self.origins[channel] = self.machine.transfers.origin()
        elif kind != "NDTR":
            self.r[name] = value
        if kind == "CR" and value & _ENABLE and not was_on:
            self._start(channel)
        elif kind == "CR" and not value & _ENABLE and channel in self.progress:
            self.abort(channel)

    def update(self) -> None:
        for channel, flags in self.flags.items():
            self.interrupt(flags & self.enabled_flags(channel), str(channel + self.FIRST_NUMBER))

    def move(self, channel: int, plan: _Plan) -> None:
        r, machine = self.r, self.machine
        item, count = self.progress[channel], r[f"count[{channel}]"]
        # The accesses below may ask for the next item.
        self.progress[channel], r[f"NDTR[{channel}]"] = item + 1, r[f"NDTR[{channel}]"] - 1
        is_last = not r[f"NDTR[{channel}]"]
        if is_last:
            self.finish(channel, plan)
        self.flags[channel] |= self.COMPLETE * is_last | self.HALF * (item + 1 == (count + 1) // 2)
        try:
            value = machine.bus.read(plan.source.at(item), plan.source.size)
            self._note_read(channel, plan.source, item)
            address, size = plan.destination.at(item), plan.destination.size
            if machine.memory.ram_offset(address, size) is None:
                return machine.bus.write(address, size, value)
            if not item:
                start, length = plan.destination.at(0), plan.destination.length(count)
                machine.transfers.begin(self.label(channel), start, length, self.origins[channel])
            machine.transfers.put(self.label(channel), address, size, value)
        except BusError:
            self.flags[channel] |= self.FAILED
            self.progress.pop(channel, None)
            r[f"CR[{channel}]"] &= ~_ENABLE
        return None

    def finish(self, channel: int, plan: _Plan) -> None:
        if plan.is_circular and not plan.is_copy:
            self.progress[channel], self.r[f"NDTR[{channel}]"] = 0, self.r[f"count[{channel}]"]
        else:
            del self.progress[channel]

    def abort(self, channel: int) -> None:
        del self.progress[channel]

    def copy(self) -> None:
        for channel in list(self.progress):
            while channel in self.progress and (plan := self.plan(channel)).is_copy:
                self.move(channel, plan)

    def _note_read(self, channel: int, source: _End, item: int) -> None:
        transfers, label = self.machine.transfers, self.label(channel)
        if self.machine.memory.ram_offset(source.at(0), source.size) is None:
            return
        if not item:
            length = source.length(self.r[f"count[{channel}]"])
            transfers.begin(label, source.at(0), length, self.origins[channel], is_read=True)
        transfers.note_read(label, source.at(item) + source.size)

    def _start(self, channel: int) -> None:
        self.flags.setdefault(channel, 0)
        if not self.FIRST_NUMBER and not self.r[f"NDTR[{channel}]"]:  # a stream reloads its count
            self.r[f"NDTR[{channel}]"] = self.r[f"count[{channel}]"]
        if not (count := self.r[f"NDTR[{channel}]"]):
            return None
        self.progress[channel] = 0
        ends = self.plan(channel)[:2]
        if self.machine.chip.family == "stm32f4" and any(end.address in _CCM for end in ends):
            text = (
                f"{self.label(channel)} was given a buffer in CCM RAM, which real DMA cannot reach."
            )
            self.machine.environment.note_misuse(f"{self.label(channel)} memory", text)
        if self.plan(channel).is_copy:
            return self.after(4 * count, "copy")
        with contextlib.suppress(BusError):
            self.machine.bus.unit_at(self.r[f"PAR[{channel}]"]).update()
        return None


class ChannelDma(Dma):
    LAYOUT = layout("ISR IFCR @a8 CSELR") | _channels(8, 20, 7, "CR NDTR PAR MAR")
    COMPLETE, HALF, FAILED, FIRST_NUMBER = 2, 4, 8, 1

    def plan(self, channel: int) -> _Plan:
        control = self.r[f"CR[{channel}]"]
        ends = [
            _End(self.r[f"PAR[{channel}]"], 1 << bits(control, 8, 2) % 3, bits(control, 6)),
            _End(self.r[f"MAR[{channel}]"], 1 << bits(control, 10, 2) % 3, bits(control, 7)),
        ]
        to_peripheral = bits(control, 4)
        return _Plan(
            ends[to_peripheral], ends[not to_peripheral], bits(control, 5), bits(control, 14)
        )

    def enabled_flags(self, channel: int) -> int:
        return self.r[f"CR[{channel}]"] & 0xE

    def status_of(self, channel: int) -> tuple[str, int]:
        return "ISR", 4 * channel

    def value(self, name: str) -> int:
        if name == "ISR":
            return sum(
                (flags | bool(flags)) << 4 * channel for channel, flags in self.flags.items()
            )
        return self.r[name]

    def write(self, name: str, value: int) -> None:
        if name != "IFCR":
            return super().write(name, value)
        for channel in self.flags:
            self.flags[channel] &= 0 if bits(value, 4 * channel) else ~(value >> 4 * channel)
        return None


class StreamDma(Dma):
    LAYOUT = layout("LISR HISR LIFCR HIFCR") | _channels(16, 24, 8, "CR NDTR PAR M0AR M1AR FCR")
    COMPLETE, HALF, FAILED, FIRST_NUMBER = 32, 16, 8, 0
    _SHIFTS = (0, 6, 16, 22)
    _DOUBLE_BUFFER, _SECOND_BUFFER = 18, 19

    def plan(self, channel: int) -> _Plan:
        control = self.r[f"CR[{channel}]"]
        is_double, size = bits(control, self._DOUBLE_BUFFER), 1 << bits(control, 11, 2) % 3
        buffer = is_double & bits(control, self._SECOND_BUFFER)
        ends = [  # the FIFO packs, so memory too is gone through in the peripheral's size
            _End(self.r[f"PAR[{channel}]"], size, bits(control, 9)),
            _End(self.r[f"M{buffer}AR[{channel}]"], size, bits(control, 10)),
        ]
        to_peripheral, is_circular = bits(control, 6), bits(control, 8) | is_double
        return _Plan(ends[to_peripheral], ends[not to_peripheral], is_circular, bits(control, 7))

    def enabled_flags(self, channel: int) -> int:
        return (self.r[f"CR[{channel}]"] & 0x1C) << 1

    def status_of(self, channel: int) -> tuple[str, int]:
        return "HISR" if channel >= 4 else "LISR", self._SHIFTS[channel % 4]

    def value(self, name: str) -> int:
        if name in ("LISR", "HISR"):
            return sum(self.flags.get(channel, 0) << shift for channel, shift in self._places(name))
        return self.r[name]

    def write(self, name: str, value: int) -> None:
        if name not in ("LIFCR", "HIFCR"):
            return super().write(name, value)
        for channel, shift in self._places(name):
            if channel in self.flags:
                self.flags[channel] &= ~(value >> shift)
        return None

    def finish(self, channel: int, plan: _Plan) -> None:
        super().finish(channel, plan)
        control = self.r[name := f"CR[{channel}]"]
        self.r[name] ^= bits(control, self._DOUBLE_BUFFER) << self._SECOND_BUFFER
        self.r[name] &= ~_ENABLE | (channel in self.progress)

    def abort(self, channel: int) -> None:
        super().abort(channel)
        self.flags[channel] |= self.COMPLETE

    def _places(self, name: str) -> list[tuple[int, int]]:
        return list(enumerate(self._SHIFTS, 0 if name[0] == "L" else 4))


class DmaMux(Peripheral):
    LAYOUT = layout("CCR[12]")
