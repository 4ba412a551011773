"""Finds the stretches of a long run that do more than repeat its past."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from unconcealer.causes.parts import Span, parts_of, start_of
from unconcealer.causes.run import Run
from unconcealer.causes.run.code import Code
from unconcealer.core import progress
from unconcealer.core.history import History
from unconcealer.core.target import Registers
from unconcealer.runtimes.allocators import allocators_of

_MOST_FINGERPRINTS = 1 << 21
_AFTERMATHS_TO_A_SPAN = 32


async def eventful_parts(code: Code, history: History, fixed: Registers) -> AsyncGenerator[Run]:
    spans = _with_aftermath(history, await eventful_spans(code, history))
    async with aclosing(parts_of(code, history, fixed, history.record_span // 2, spans)) as parts:
        async for run in parts:
            yield run


def _with_aftermath(history: History, spans: list[Span]) -> list[Span]:
    """A mistake may show only in what follows it. Those that then meet are joined."""
    joined = list[Span]()
    for start, end in spans:
        later = history.moment_at(end.time + history.record_span // _AFTERMATHS_TO_A_SPAN)
        first = joined.pop().start if joined and start <= joined[-1].end else start
        joined.append(Span(first, min(history.now, max(end, later))))
    return joined


async def eventful_spans(code: Code, history: History) -> list[Span]:
    """Oldest first. Each use of the heap is among them, or its blocks would be lost track of."""
    start, now = start_of(history).moment, history.now
    if now.time - start.time <= history.record_span:
        return [Span(start, now)]
    allocators, pulse = allocators_of(code.program).keys(), progress.Pulse()
    spans, ran, fingerprints = list[Span](), set[int](), set[int]()
    lead, reached = start, start
    async with aclosing(history.surveys(start)) as surveys:
        async for survey in surveys:
            known = len(ran), len(fingerprints)
            ran.update(survey.ran)
            fingerprints.update(survey.fingerprints)
            if (len(ran), len(fingerprints)) != known or not allocators.isdisjoint(survey.ran):
                spans.append(Span(lead, survey.end))
            lead, reached = survey.start, survey.end
            if len(fingerprints) > _MOST_FINGERPRINTS:
                break
            await pulse.beat(f"Surveyed up to time {reached.time:,} of {now.time:,}")
    return spans + [Span(lead, now)] * (reached < now)
