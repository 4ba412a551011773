"""Answers questions about a timeline's past, from its record or by replay."""

from bisect import bisect_right
from collections.abc import AsyncGenerator
from contextlib import aclosing
from itertools import groupby

from unconcealer.core.history import Intervention, Look, Moment, Seen, Touch
from unconcealer.core.record import Stretch, Survey
from unconcealer.core.target import (
    NO_TRAPS,
    Emulator,
    Machine,
    Run,
    Scratch,
    Target,
    Trace,
    Trap,
    Traps,
    read_integer,
)
from unconcealer.replay.index import RecordSearch, value_after
from unconcealer.replay.journal import Change, Entry, first_from
from unconcealer.replay.recording import Recording
from unconcealer.replay.replayer import Replayer
from unconcealer.replay.stretches import joined
from unconcealer.replay.watcher import Watcher

_LIGHT_TRACE_FACTOR = 20


class ReplayHistory:
    def __init__(
        self,
        entries: list[Entry],
        now: Moment,
        is_complete: bool,
        emulator: Emulator,
        live: Target,
        scratch: Scratch,
        recording: Recording,
    ) -> None:
        self.now = now
        self.start = entries[0].start if entries else now
        self.is_complete = is_complete
        self.replayer = Replayer(entries, scratch)
        self._entries = entries
        self._emulator = emulator
        self._recording = recording
        self._trace_span = emulator.trace_span
        self._live = live
        self._watcher = Watcher(entries, self.replayer, scratch)

    @property
    def record_span(self) -> int:
        return self._emulator.record_span

    @property
    def notes(self) -> list[str]:
        return self._emulator.record_notes

    async def record(self, since: Moment, until: Moment) -> list[Stretch]:
        pieces = [piece async for piece in self._recording.pieces(since, until)]
        return [joined(list(era)) for _, era in groupby(pieces, lambda piece: piece.start.era)]

    def surveys(self, since: Moment) -> AsyncGenerator[Survey]:
        return self._recording.surveys(since, self.now)

    def interventions(self) -> list[Intervention]:
        return [e.action.intervention for e in self._entries if isinstance(e.action, Change)]

    def moment_at(self, time: int) -> Moment:
        for entry in reversed(self._entries):
            if entry.start.time < time <= entry.end.time and entry.has_executed:
                return Moment(entry.start.era, time)
        return self.now if time > self.start.time else self.start

    async def visit(self, moment: Moment, pc: int | None = None) -> Target:
        moment = max(moment, self.start)
        index = first_from(self._entries, moment)
        run = self._entries[index - 1] if index else None
        if not run or not isinstance(run.action, Run) or moment > run.end:
            return await self._before(index)
        # Taking an exception takes no time, so a moment can have two states. `pc` chooses.
        if moment == run.end and run.action.halt.time == moment.time and run.action.halt.pc == pc:
            return await self._before(index)
        if pc is None:
            return await self.replayer.seek(index - 1, moment.time)
        machine = await self.replayer.seek(index - 1, max(run.start.time, moment.time - 1))
        for until in (moment.time, moment.time + 1)[: 1 + (moment < run.end)]:
            is_there = (await machine.read_registers())["pc"] == pc
            if not is_there or await machine.time() < moment.time:
                await machine.play(
                    until, NO_TRAPS if is_there else frozenset({Trap("execute", pc)})
                )
        is_there = (await machine.read_registers())["pc"] == pc
        return machine if is_there or moment < run.end else await self._before(index)

    async def at_halt(self, moment: Moment) -> Target:
        """The machine as a motion that ended at this moment left it, exception entry and all."""
        return await self._before(bisect_right(self._entries, moment, key=lambda entry: entry.end))

    async def trace(self, before: Moment) -> tuple[int, Trace] | None:
        index = first_from(self._entries, before) - 1
        while index >= 0 and not self._entries[index].has_executed:
            index -= 1
        if index < 0:
            return None
        entry = self._entries[index]
        if isinstance(entry.action, Run):
            end = min(entry.end, before).time
            start = max(entry.start.time, end - self._trace_span)
            trace = await self.replayer.trace_run(index, start, end)
        else:
            trace = await self.replayer.trace_steps(index)
        return (entry.start.era, trace) if trace.samples else await self.trace(entry.start)

    async def path(self, since: Moment, until: Moment) -> AsyncGenerator[Stretch]:
        if self._recording.is_native:
            async with aclosing(self._recording.pieces(since, until)) as pieces:
                async for piece in pieces:
                    yield piece
            return
        span = self._trace_span * _LIGHT_TRACE_FACTOR
        for index, low, high in self._recording.motions(since, until):
            for start in range(low.time, high.time, span):
                if isinstance(self._entries[index].action, Run):
                    end = min(high.time, start + span)
                    trace = await self.replayer.trace_run(index, start, end, with_registers=False)
                else:
                    trace = await self.replayer.trace_steps(index, first=index)
                sites = [(sample.registers["pc"], sample.code) for sample in trace.samples]
                yield Stretch.of_trace(trace, Moment(low.era, start), sites, [])

    async def last_hit(
        self, traps: Traps, before: Moment, since: Moment | None = None
    ) -> Moment | None:
        async with aclosing(self.touches(traps, before, since)) as touches:
            touch = await anext(touches, None)
        return touch.moment if touch else None

    def touches(
        self, traps: Traps, before: Moment, since: Moment | None = None
    ) -> AsyncGenerator[Touch]:
        if not self._recording.is_native:
            return self._watcher.hits(traps, before, since or self.start)
        return RecordSearch(self._recording, traps).backwards(since or self.start, before)

    async def course(
        self, traps: Traps, since: Moment, variable: Trap | None = None
    ) -> AsyncGenerator[tuple[Touch, int | None]]:
        async def look(machine: Machine, is_access: bool) -> int | None:
            if not (variable and is_access):
                return None
            return await read_integer(machine, variable.address, variable.size)

        if not self._recording.is_native:
            async with aclosing(self.encounters(traps, since, look)) as encounters:
                async for encounter in encounters:
                    yield encounter
            return
        value, era = None, since.era
        async with aclosing(RecordSearch(self._recording, traps).each(since, self.now)) as found:
            async for touch, stores in found:
                if not variable or variable not in touch.watched:
                    yield touch, None
                    continue
                value = value_after(stores, variable, value if touch.moment.era == era else None)
                if value is None:
                    value = await look(await self.visit(touch.after), True)
                era = touch.moment.era
                yield touch, value

    def encounters(
        self, traps: Traps, since: Moment, look: Look[Seen]
    ) -> AsyncGenerator[tuple[Touch, Seen]]:
        return self._watcher.encounters(traps, since, look)

    async def _before(self, index: int) -> Target:
        return await self.replayer.go_before(index) if index < len(self._entries) else self._live
