"""A whole run, as one part after another."""

from collections.abc import AsyncGenerator, Sequence
from typing import NamedTuple

import numpy as np

from unconcealer.causes.run import Run
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.execution import Execution, Record
from unconcealer.causes.run.heap import Block
from unconcealer.core.history import History, Intervention, Moment
from unconcealer.core.target import Registers


class Span(NamedTuple):
    start: Moment
    end: Moment


class Start(NamedTuple):
    moment: Moment
    is_of_program: bool
    snapshot: Intervention | None = None


def start_of(history: History, end: Moment | None = None) -> Start:
    """The last reset or snapshot, of all or of those before `end`."""
    for change in reversed(history.interventions()):
        if change.replaces_everything and (end is None or change.before.era < end.era):
            moment = Moment(change.before.era + 1, 0)
            return Start(moment, change.is_reset, None if change.is_reset else change)
    return Start(history.start, history.is_complete)


async def parts_of(
    code: Code, history: History, fixed: Registers, length: int, spans: Sequence[Span] = ()
) -> AsyncGenerator[Run]:
    """Of `spans`, or else of the whole. None begins or ends inside an allocator's call."""
    changes, blocks = history.interventions(), list[Block]()
    start, is_first, _ = start_of(history)
    for span in spans or [Span(start, history.now)]:
        start, until = max(start, span.start), span.end
        while start < until:
            limit = history.moment_at(start.time + length)
            end = min(until, limit) if limit > start else until
            if stretches := [s for s in await history.record(start, end) if len(s.steps)]:
                last = stretches[-1].sites[np.asarray(stretches[-1].steps).item(-1)]
                later = [change for change in changes if change.before >= start]
                record = Record(stretches, last, fixed, end, is_first, later)
                run = Run(code, Execution(code.model, record), blocks, is_cautious=True)
                yield run
                blocks, unfinished = run.heap.survivors(run.layouts.of), run.heap.unfinished
                if unfinished and unfinished.start > 0 and end < history.now:
                    end = run.execution.moment(unfinished.start)
                    until = min(history.now, max(until, history.moment_at(end.time + length)))
            start, is_first = end, False
