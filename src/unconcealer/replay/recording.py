"""The record of a journal: taken from the cache, or else made by repeating its entries."""

from bisect import bisect_right
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack
from functools import cached_property

from unconcealer.core.history import Moment
from unconcealer.core.record import Recorder, Stretch, Survey
from unconcealer.core.target import Emulator, Run, Traps
from unconcealer.replay import spins
from unconcealer.replay.journal import Change, Entry, first_from
from unconcealer.replay.piece_cache import PieceCache
from unconcealer.replay.replayer import Copy, Repeater, Replayer
from unconcealer.replay.stretches import after, before
from unconcealer.replay.summaries import Summaries


class Recording:
    def __init__(
        self, entries: list[Entry], emulator: Emulator, cache: PieceCache, limit: int
    ) -> None:
        self._entries = entries
        self._emulator = emulator
        self._cache = cache
        self._limit = limit
        self._machines = AsyncExitStack()
        self.summaries = Summaries(entries, emulator, cache, lambda: self._room)
        self._machines.push_async_callback(self.summaries.close)

    async def close(self) -> None:
        await self._machines.aclose()

    @property
    def is_native(self) -> bool:
        """If not, it is made from traces, which is slow, and there are no summaries."""
        return self._recorder is not None

    async def pieces(self, since: Moment, until: Moment) -> AsyncGenerator[Stretch]:
        """Oldest first. None is large, so any length can be gone through."""
        for index, low, high in self.motions(since, until):
            async for piece in self.pieces_of(index, low, high):
                yield piece

    async def pieces_of(self, index: int, low: Moment, high: Moment) -> AsyncGenerator[Stretch]:
        async for piece in self._covering(index, low, high):
            if len((piece := _cut(piece, self._entries[index], low, high)).steps):
                yield piece

    async def surveys(self, since: Moment, until: Moment) -> AsyncGenerator[Survey]:
        if machine := self._emulator.surveyor():
            repeater = Repeater(self._entries, self._owned(machine))
            for index, low, high in self.motions(since, until):
                motion = self._entries[index].action
                assert not isinstance(motion, Change)
                async with repeater.lend(index, high) as surveyor:
                    async for survey in surveyor.record(motion, low, high):
                        yield survey

    def motions(
        self, since: Moment, until: Moment, newest_first: bool = False
    ) -> Iterator[tuple[int, Moment, Moment]]:
        """Each one's index, and the part of it that is wanted."""
        end = max(first_from(self._entries, until), self.index_after(until))
        indexes = range(self.index_after(since), end if since < until else 0)
        for index in reversed(indexes) if newest_first else indexes:
            if not isinstance((entry := self._entries[index]).action, Change):
                yield index, max(since, entry.start), min(until, entry.end)

    async def is_quiet(self, index: int, traps: Traps) -> bool:
        return await spins.is_quiet(self._entries, index, self._emulator, traps)

    def index_after(self, moment: Moment) -> int:
        """Of the first entry that ends later."""
        return bisect_right(self._entries, moment, key=lambda entry: entry.end)

    def kept_up_to(self, index: int, low: Moment, high: Moment) -> Iterator[Stretch]:
        """Newest first, as far back as the cache has them with no gap."""
        entry, reached = self._entries[index], high
        for piece in reversed(self._cache.pieces(Stretch, entry, low, high)):
            if piece.end < reached:
                return
            yield _cut(piece, entry, low, high)
            reached = piece.start

    async def _covering(self, index: int, low: Moment, high: Moment) -> AsyncGenerator[Stretch]:
        kept = self._cache.pieces(Stretch, self._entries[index], low, high)
        reached = None
        for piece in kept:
            if (reached or low) < piece.start:
                async for made in self._made(index, reached or low, piece.start):
                    yield made
            yield after(piece, reached) if reached and piece.start < reached else piece
            reached = max(piece.end, reached or low)
        if not reached or reached < high:
            async for made in self._made(index, reached or low, high):
                yield made

    async def _made(self, index: int, since: Moment, until: Moment) -> AsyncGenerator[Stretch]:
        entry = self._entries[index]
        make = self._logged if self.is_native else self._traced
        async for piece in make(index, since, until):
            piece = before(after(piece, since) if since > entry.start else piece, until)
            self._cache.keep(entry, piece, self._room)
            yield piece

    async def _logged(self, index: int, since: Moment, until: Moment) -> AsyncGenerator[Stretch]:
        motion = self._entries[index].action
        assert self._recorder and not isinstance(motion, Change)
        async with self._recorder.lend(index, until) as recorder:
            async for piece in recorder.record(motion, since, until):
                yield piece

    async def _traced(self, index: int, since: Moment, until: Moment) -> AsyncGenerator[Stretch]:
        emulator, span = self._emulator, self._emulator.record_span
        if not isinstance(self._entries[index].action, Run):
            yield emulator.stretch_of(await self._tracer.trace_steps(index, index), since)
            return
        for start in range(since.time, until.time, span):
            trace = await self._tracer.trace_run(index, start, min(start + span, until.time))
            yield emulator.stretch_of(trace, Moment(since.era, start))

    @cached_property
    def _recorder(self) -> Repeater[Recorder[Stretch]] | None:
        machine = self._emulator.recorder()
        return Repeater(self._entries, self._owned(machine)) if machine else None

    @cached_property
    def _tracer(self) -> Replayer:
        return Replayer(self._entries, self._owned(self._emulator.scratch()))

    def _owned(self, machine: Copy) -> Copy:
        self._machines.push_async_callback(machine.close)
        return machine

    @cached_property
    def _room(self) -> int:
        return max(0, self._limit - sum(entry.size for entry in self._entries))


def _cut(piece: Stretch, entry: Entry, low: Moment, high: Moment) -> Stretch:
    assert not isinstance(entry.action, Change)
    # If it was stopped from outside, a fault at its last moment was still to come.
    was_stopped = entry.was_rewound or entry.action.halt.cause == "interrupted"
    piece = after(piece, low) if low > entry.start else piece
    return before(piece, high, keeps_fault=high < entry.end or not was_stopped)
