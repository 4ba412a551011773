"""Answers questions about a timeline's past, by replay in a scratch machine."""

from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator

from unconcealer.core.history import Hit, Intervention, Moment
from unconcealer.core.target import (
    NO_TRAPS,
    Emulator,
    Run,
    Scratch,
    Target,
    Trace,
    Traps,
    breaks_at,
)
from unconcealer.sessions.journal import Change, Entry, SingleStep

_FIRST_HIT_BUDGET = 24


class Inquiry:
    def __init__(
        self,
        entries: list[Entry],
        now: Moment,
        is_complete: bool,
        emulator: Emulator,
        live: Target,
        scratch: Scratch,
    ) -> None:
        self.now = now
        self.start = entries[0].start if entries else now
        self.is_complete = is_complete
        self._entries = entries
        self._trace_span = emulator.trace_span
        self._live = live
        self._scratch = scratch
        self._before_entry: int | None = None
        self._within_run: int | None = None

    def interventions(self) -> list[Intervention]:
        return [e.action.intervention for e in self._entries if isinstance(e.action, Change)]

    async def visit(self, moment: Moment) -> Target:
        moment = max(moment, self.start)
        index = bisect_left(self._entries, moment, key=lambda entry: entry.start)
        is_entry_start = index < len(self._entries) and self._entries[index].start == moment
        if index and isinstance(self._entries[index - 1].action, Run):
            # A run's end may lie beyond an exception entry, so its replay is asked first.
            run = self._entries[index - 1]
            if run.start.era == moment.era and moment <= run.end:
                return await self._seek(index - 1, moment.time)
        if is_entry_start or index < len(self._entries):
            return await self.go_before(index)
        return self._live

    async def at_halt(self, moment: Moment) -> Target:
        """The machine as a motion that ended at this moment left it, exception entry and all."""
        index = bisect_right(self._entries, moment, key=lambda entry: entry.end)
        return await self.go_before(index) if index < len(self._entries) else self._live

    async def trace(self, before: Moment) -> tuple[int, Trace] | None:
        index = bisect_left(self._entries, before, key=lambda entry: entry.start) - 1
        while index >= 0 and not _has_executed(self._entries[index]):
            index -= 1
        if index < 0:
            return None
        entry = self._entries[index]
        if isinstance(entry.action, Run):
            end = min(entry.end, before).time
            await self._seek(index, max(entry.start.time, end - self._trace_span))
            async with self._scratch.tracing() as trace:
                await self._scratch.play(end)
            self._within_run = None  # a traced replay is too slow to go on with
        else:
            first = index
            while self._is_reached_by_step(first):
                first -= 1
            await self.go_before(first)
            self._before_entry = None
            async with self._scratch.tracing() as trace:
                for step in self._entries[first : index + 1]:
                    await step.repeat(self._scratch)
        return (entry.start.era, trace) if trace.samples else await self.trace(entry.start)

    async def hits(
        self, traps: Traps, before: Moment, since: Moment | None = None
    ) -> AsyncGenerator[Hit]:
        since = since or self.start
        oldest = max(0, bisect_right(self._entries, since, key=lambda entry: entry.start) - 1)
        end, size = bisect_left(self._entries, before, key=lambda entry: entry.start), 1
        while end > oldest:
            # Ever larger groups: the newest hit is usually near, and a probe is cheap.
            first = end - 1
            while first > max(oldest, end - size) and self._is_reached_by_repeating(first):
                first -= 1
            for index, hit in reversed(await self._probe(range(first, end), traps)):
                entry = self._entries[index]
                if hit is None:
                    low, high = max(entry.start, since).time, min(entry.end, before).time
                    async for found in self._scan(index, low, high, traps, _FIRST_HIT_BUDGET):
                        yield found
                elif since <= hit.moment:
                    yield hit
            end, size = first, size * 4

    async def cue(self, index: int) -> Scratch:
        """The scratch machine at the start of a run, ready to replay it."""
        entry = self._entries[index]
        assert isinstance(entry.action, Run)
        if not entry.packed:
            entry.keep(await (await self.go_before(index)).save())
        self._before_entry = self._within_run = None
        await self._scratch.cue(entry.snapshot(), entry.action)
        self._within_run = index
        return self._scratch

    def _is_reached_by_repeating(self, index: int) -> bool:
        return index > 0 and self._entries[index - 1].is_repeatable

    def _is_reached_by_step(self, index: int) -> bool:
        is_step = index > 0 and isinstance(self._entries[index - 1].action, SingleStep)
        return is_step and not self._entries[index].packed

    async def go_before(self, index: int) -> Scratch:
        base = next(
            i
            for i in reversed(range(min(index + 1, len(self._entries))))
            if self._entries[i].packed
        )
        position, self._before_entry, self._within_run = self._before_entry, None, None
        if position is None or not base <= position <= index:
            await self._scratch.restore(self._entries[base].snapshot())
            position = base
        for entry in self._entries[position:index]:
            await entry.repeat(self._scratch)
        self._before_entry = index
        return self._scratch

    async def _seek(self, index: int, time: int) -> Scratch:
        if self._within_run != index or await self._scratch.time() > time:
            await self.cue(index)
        await self._scratch.play(time)
        return self._scratch

    async def _probe(self, group: range, traps: Traps) -> list[tuple[int, Hit | None]]:
        """The steps that hit a trap, and the runs that may have. Only a replay can say where."""
        found: list[tuple[int, Hit | None]] = []
        for index in group:
            entry = self._entries[index]
            if not _has_executed(entry):
                continue
            if isinstance(entry.action, Run) and (len(group) == 1 or not entry.is_repeatable):
                found.append((index, None))
                continue
            registers = await (await self.go_before(index)).read_registers()
            self._before_entry = None
            is_on_trap = breaks_at(traps, registers["pc"])
            halt = await entry.attempt(self._scratch, traps)
            assert halt
            is_accessed = bool(halt.access and halt.access.traps & traps)
            if entry.ended_as(halt) and not is_accessed and not breaks_at(traps, halt.pc):
                self._before_entry = index + 1 if entry.is_repeatable else None
            if isinstance(entry.action, SingleStep):
                if is_on_trap or is_accessed:
                    result = await self._scratch.read_registers()
                    hit = Hit(entry.start, registers["pc"], registers, entry.end, result)
                    found.append((index, hit))
            elif is_on_trap or self._before_entry is None:
                found.append((index, None))
        return found

    async def _scan(
        self, index: int, low: int, high: int, traps: Traps, budget: int
    ) -> AsyncGenerator[Hit]:
        """A run's hits, newest first. Where they crowd, it leaps ahead and comes back on demand."""
        if low >= high:
            return
        await self._seek(index, low)
        sections: list[tuple[list[Hit], range]] = []
        while (time := await self._scratch.time()) < high:
            hits = await self._collect(self._entries[index].start.era, high, traps, budget)
            reached = await self._scratch.time()
            landing = high - max((high - reached) // 8, (reached - time) // 2)
            await self._scratch.play(min(high, landing))
            sections.append((hits, range(reached, await self._scratch.time())))
        for hits, gap in reversed(sections):
            async for hit in self._scan(index, gap.start, gap.stop, traps, budget * 2):
                yield hit
            for hit in reversed(hits):
                yield hit

    async def _collect(self, era: int, until: int, traps: Traps, budget: int) -> list[Hit]:
        scratch, hits = self._scratch, list[Hit]()
        while len(hits) < budget and (time := await scratch.time()) < until:
            registers = await scratch.read_registers()
            if breaks_at(traps, registers["pc"]):
                halt, pc = await scratch.step(), registers["pc"]
            else:
                halt = await scratch.play(until, traps)
                if halt.cause == "fault":
                    break
                if not halt.access:
                    continue
                time, pc, registers = (
                    halt.access.time,
                    halt.access.pc,
                    await scratch.read_registers(),
                )
                if halt.cause == "before_access":
                    halt = await scratch.step(NO_TRAPS)
            if time < min(halt.time, until):  # a replayed step may be spent on taking an interrupt
                result = await scratch.read_registers()
                hits.append(Hit(Moment(era, time), pc, registers, Moment(era, halt.time), result))
        return hits


def _has_executed(entry: Entry) -> bool:
    return not isinstance(entry.action, Change) and entry.end > entry.start
