"""Chooses the parts of the past that a search needs, and has them recorded."""

import contextlib
from itertools import islice
from typing import Self

from unconcealer.causes.parts import start_of
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.execution import Execution, Record
from unconcealer.core import progress
from unconcealer.core.errors import MemoryFault
from unconcealer.core.history import History, Moment
from unconcealer.core.record import Site, Stretch
from unconcealer.core.target import Machine, Registers, Trap

_GLANCES_TO_A_SPAN = 8
_QUESTIONS, _MOST_TOUCHES = 6, 5000
_LONGEST_END = 450_000  # but at least one span


class Recording:
    """Of a long run, at first only the end and the start. Other parts are added as needed."""

    def __init__(self, history: History, end: Moment, last: Site, registers: Registers) -> None:
        self._history = history
        self._end = end
        self._last = last
        self._registers = registers
        self._start, self._is_from_start, snapshot = start_of(history, end)
        own = (c for c in history.interventions() if c.before >= self._start)
        self._changes = [*filter(None, [snapshot]), *(c for c in own if c.before.era < end.era)]
        self._span = history.record_span
        self._glance = self._span // _GLANCES_TO_A_SPAN
        self._stretches: list[Stretch] = []
        self._spans, self._most_spans = 0, max(1, _LONGEST_END // self._span)
        self._asked: set[Trap | tuple[Trap, Moment]] = set()

    @classmethod
    async def up_to(
        cls,
        code: Code,
        history: History,
        end: Moment,
        machine: Machine,
        registers: Registers | None = None,
    ) -> Self:
        """`registers` are those from before a fault, if the machine has gone on to a handler."""
        registers = registers or await machine.read_registers()
        last = await site_at(
            machine, registers["pc"], code.context.architecture.longest_instruction
        )
        return cls(history, end, last, registers)

    async def add_start(self) -> None:
        await self._fill(self._start, self._at(self._start.time + self._glance))

    async def add_first_span(self) -> None:
        await self._fill(self._start, self._at(self._start.time + self._span))

    async def add_end(self, since: int) -> None:
        await self._fill(self._at(since), self._end)

    async def begin(self) -> None:
        await progress.report("Recording the run before the failure")
        start, end = self._start.time, self._end.time
        if end - start <= self._span + self._glance:
            self._stretches = await self._history.record(self._start, self._end)
        else:
            await self.add_end(end - self._glance)
            await self.add_start()

    async def widen(self, execution: Execution) -> bool:
        """Adds the parts that a search missed, else more of the end. False if there are none."""
        count, is_urgent = len(self._stretches), execution.record.wants_longer_end
        asked = execution.record.missing_after
        firsts = {(trap, execution.moment(step)): code for trap, code, step in asked}
        for trap, since in islice((key for key in firsts if key not in self._asked), _QUESTIONS):
            await self._add_first(trap, firsts[trap, since], since)
        if len(self._stretches) == count and not (is_urgent and not self._spans):
            await self.add_missing(execution)
        if len(self._stretches) == count and execution.gaps and self._spans < self._most_spans:
            self._spans += 1
            await self.add_end(self._end.time - self._spans * self._span)
        return len(self._stretches) > count

    async def add_missing(self, execution: Execution) -> None:
        questions = dict[Trap, int]()
        for trap, step in execution.record.missing:
            questions.setdefault(trap, step)
        for trap, step in islice(questions.items(), _QUESTIONS):
            if trap not in self._asked:
                self._asked.add(trap)
                await progress.report("Searching the earlier part of the run")
                before = execution.moment(step)
                found = await self._history.last_hit(frozenset({trap}), before, self._start)
                if found:
                    await self._add_around(found)

    async def _add_first(self, trap: Trap, instructions: frozenset[int], since: Moment) -> None:
        self._asked.add((trap, since))
        await progress.report("Searching the middle of the run")
        found, count = None, 0
        async with contextlib.aclosing(self._history.course(frozenset({trap}), since)) as touches:
            async for touch, _ in touches:
                found, count = touch.moment if touch.pc in instructions else None, count + 1
                if found or count == _MOST_TOUCHES:
                    break
        if found:
            await self._add_around(found)

    async def _add_around(self, moment: Moment) -> None:
        if not any(stretch.start <= moment < stretch.end for stretch in self._stretches):
            ends = (moment.time - self._glance // 2, moment.time + self._glance // 4)
            await self._fill(*map(self._at, ends))

    async def _fill(self, since: Moment, until: Moment) -> None:
        """Records what is not yet at hand between two moments."""
        starts = [since, *(max(since, stretch.end) for stretch in self._stretches)]
        ends = [*(min(until, stretch.start) for stretch in self._stretches), until]
        for start, end in zip(starts, ends, strict=True):
            if start < end:
                self._stretches += await self._history.record(start, end)
        self._stretches.sort(key=lambda stretch: stretch.start)

    def record(self) -> Record:
        stretches = [stretch for stretch in self._stretches if len(stretch.steps)]
        is_late = any(first.start.time > self._start.time for first in self._stretches[:1])
        has_start = self._is_from_start and not is_late
        state = (self._last, self._registers, self._end)
        return Record(stretches, *state, has_start, self._changes, frozenset(self._asked))

    def _at(self, time: int) -> Moment:
        return max(self._start, min(self._end, self._history.moment_at(time)))


async def site_at(machine: Machine, pc: int, longest: int) -> Site:
    for length in (longest, 2, 1):
        with contextlib.suppress(MemoryFault):
            return Site(pc, await machine.read_memory(pc, length))
    return Site(pc, b"")
