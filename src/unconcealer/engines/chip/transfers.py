"""What DMA has read and written, and who set it up."""

from typing import TYPE_CHECKING, Any

from unconcealer.core.chip import Transfer

if TYPE_CHECKING:
    from unconcealer.engines.chip.machine import Machine

_KEPT = 64


class Transfers:
    """Of those that differ only in their time, it keeps the one that got furthest."""

    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self._open: dict[str, Transfer] = {}
        self._ended: dict[tuple[int, int], Transfer] = {}
        self.dropped = range(0)
        """Where DMA's writes are left out, for an experiment."""

    def origin(self) -> tuple[int, int]:
        """The running instruction and its time, for a peripheral that is given a length."""
        return self._machine.cpu.core.current, max(0, self._machine.time - 1)

    def begin(
        self, channel: str, start: int, length: int, origin: tuple[int, int], is_read: bool = False
    ) -> None:
        if (last := self._open.get(key := _key(channel, is_read))) and last.reached:
            earlier = self._ended.pop((last.pc, last.start), last)
            self._ended[last.pc, last.start] = max(last, earlier, key=lambda t: t.reached)
            if len(self._ended) > _KEPT:
                del self._ended[next(iter(self._ended))]
        self._open[key] = Transfer(channel, start, length, *origin, is_read=is_read)

    def put(self, channel: str, address: int, size: int, value: int) -> None:
        machine = self._machine
        transfer = self._open.get(channel) or Transfer(channel, address, size, *self.origin())
        if address not in self.dropped:
            machine.bus.put(address, size, value)
        self._advance(transfer, address + size)
        machine.note_transfer(transfer, address, size)

    def note_read(self, channel: str, end: int | None = None) -> None:
        """Up to an address, or else all of it."""
        if transfer := self._open.get(_key(channel, is_read=True)):
            self._advance(transfer, end or transfer.start + transfer.length)

    def all(self) -> list[Transfer]:
        found = (transfer for transfer in (*self._ended.values(), *self._open.values()))
        return sorted((t for t in found if t.reached), key=lambda transfer: transfer.last_time)

    def save(self) -> Any:
        return [{key: tuple(t) for key, t in kept.items()} for kept in (self._open, self._ended)]

    def restore(self, saved: Any) -> None:
        self._open, self._ended = ({k: Transfer(*row) for k, row in kept.items()} for kept in saved)

    def _advance(self, transfer: Transfer, end: int) -> None:
        reached = max(transfer.reached, end - transfer.start)
        key = _key(transfer.channel, transfer.is_read)
        self._open[key] = transfer._replace(reached=reached, last_time=self._machine.time)


def _key(channel: str, is_read: bool) -> str:
    return channel + " out" * is_read
