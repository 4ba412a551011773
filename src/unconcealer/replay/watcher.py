"""Finds hits by replaying with traps: for want of a record, or to look at the machine there."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from unconcealer.core.history import Look, Moment, Seen, Touch
from unconcealer.core.progress import Pulse
from unconcealer.core.target import NO_TRAPS, Halt, Machine, Scratch, SingleStep, Traps, breaks_at
from unconcealer.replay.journal import Change, Entry, first_from, holding
from unconcealer.replay.replayer import Replayer

_FIRST_HIT_BUDGET = 24


class Watcher:
    def __init__(self, entries: list[Entry], replayer: Replayer, scratch: Scratch) -> None:
        self._entries = entries
        self._replayer = replayer
        self._scratch = scratch
        self._pulse = Pulse()

    async def hits(self, traps: Traps, before: Moment, since: Moment) -> AsyncGenerator[Touch]:
        oldest, end, size = holding(self._entries, since), first_from(self._entries, before), 1
        while end > oldest:
            # Ever larger groups: the newest hit is usually near, and a probe is cheap.
            first = end - 1
            while first > max(oldest, end - size) and self._entries[first - 1].is_repeatable:
                first -= 1
            probed = [
                (i, await self._probe(i, traps, _nothing, size == 1)) for i in range(first, end)
            ]
            for index, found in reversed(probed):
                entry = self._entries[index]
                if found is None:
                    low, high = max(entry.start, since).time, min(entry.end, before).time
                    clear = entry.clear_until.get(traps, entry.start.time)
                    is_clear, low = low <= clear, max(low, clear)
                    async for hit in self._scan(index, low, high, traps, _FIRST_HIT_BUDGET):
                        is_clear = False
                        yield hit
                    if is_clear:
                        entry.clear_until[traps] = max(clear, high)
                elif found and since <= found[0][0].moment:
                    yield found[0][0]
            end, size = first, size * 4

    async def encounters(
        self, traps: Traps, since: Moment, look: Look[Seen]
    ) -> AsyncGenerator[tuple[Touch, Seen]]:
        for index in range(holding(self._entries, since), len(self._entries)):
            entry = self._entries[index]
            if (found := await self._probe(index, traps, look, is_likely=False)) is not None:
                for hit, seen in found:
                    if since <= hit.moment:
                        yield hit, seen
            elif since < entry.end:
                await self._replayer.seek(index, max(entry.start, since).time)
                async for pair in self._walk(entry.start.era, entry.end.time, traps, look):
                    yield pair

    async def _probe(
        self, index: int, traps: Traps, look: Look[Seen], is_likely: bool
    ) -> list[tuple[Touch, Seen]] | None:
        """An entry's hits, from one plain repetition. None if only a replay can say."""
        entry = self._entries[index]
        await self._pulse.beat(f"Searching at time {entry.start.time:,}")
        if isinstance(entry.action, Change) or not entry.has_executed:
            return []
        if entry.clear_until.get(traps, -1) >= entry.end.time:
            return []
        is_step = isinstance(entry.action, SingleStep)
        if not is_step and (is_likely or not entry.is_repeatable):
            return None
        machine = await self._replayer.go_before(index)
        before = await machine.read_registers()
        is_on_trap = breaks_at(traps, before["pc"])
        if is_on_trap and not is_step:
            return None
        seen = [await look(machine, False)] if is_on_trap else []
        halt = await self._replayer.attempt(index, traps)
        access = halt.access if halt.access and halt.access.traps & traps else None
        if not entry.ended_as(halt) and not is_step:
            return None
        if halt.cause == "before_access" or not (access or is_on_trap):
            entry.clear_until[traps] = entry.end.time
            return []
        moment = Moment(entry.start.era, access.time) if access else entry.start
        after = await machine.read_registers()
        pc, watched = (access.pc, access.traps) if access else (before["pc"], NO_TRAPS)
        hit = Touch(moment, pc, entry.end, after["pc"], watched)
        seen += [await look(machine, True)] if access else []
        return [(hit, what) for what in seen]

    async def _scan(
        self, index: int, low: int, high: int, traps: Traps, budget: int
    ) -> AsyncGenerator[Touch]:
        """A run's hits, newest first. Where they crowd, it leaps ahead and comes back on demand."""
        if low >= high:
            return
        scratch, era = await self._replayer.seek(index, low), self._entries[index].start.era
        sections: list[tuple[dict[Moment, Touch], range]] = []
        while (time := await scratch.time()) < high:
            hits: dict[Moment, Touch] = {}
            async with aclosing(self._walk(era, high, traps, _nothing)) as walk:
                async for hit, _ in walk:
                    hits[hit.moment] = hit
                    if len(hits) == budget:
                        break
            if len(hits) < budget:
                sections.append((hits, range(0)))
                break
            reached = await scratch.time()
            await scratch.play(high - max((high - reached) // 8, (reached - time) // 2))
            sections.append((hits, range(reached, await scratch.time())))
        for hits, gap in reversed(sections):
            async for hit in self._scan(index, gap.start, gap.stop, traps, budget * 2):
                yield hit
            for hit in reversed(hits.values()):
                yield hit

    async def _walk(
        self, era: int, until: int, traps: Traps, look: Look[Seen]
    ) -> AsyncGenerator[tuple[Touch, Seen]]:
        """Plays the cued run on, from hit to hit."""
        scratch = self._scratch
        while (time := await scratch.time()) < until:
            await self._pulse.beat(f"Searching at time {time:,}")
            registers, seen = await scratch.read_registers(), []
            halt: Halt
            if breaks_at(traps, pc := registers["pc"]):
                seen.append(await look(scratch, False))
                halt = await scratch.step(traps)
            else:
                halt = await scratch.play(until, traps)
                if halt.cause == "fault":
                    return
                if halt.access:
                    time, pc = halt.access.time, halt.access.pc
            if watched := halt.access.traps if halt.access and time < until else NO_TRAPS:
                halt = await scratch.step(NO_TRAPS) if halt.cause == "before_access" else halt
                seen.append(await look(scratch, True))
            if time < halt.time:  # a replayed step may be spent on taking an interrupt
                after = await scratch.read_registers()
                began, ended = Moment(era, time), Moment(era, halt.time)
                hit = Touch(began, pc, ended, after["pc"], watched)
                for what in seen:
                    yield hit, what


async def _nothing(machine: Machine, is_access: bool) -> Any:
    return None
