"""Evidence from the moment at which two runs first differ. Most edits show as soon as they run."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from unconcealer.causes.findings import Event
from unconcealer.causes.regressions.paths import Fork
from unconcealer.causes.run import Run
from unconcealer.causes.run.lines import Line
from unconcealer.core.symbols import Symbol

if TYPE_CHECKING:
    from unconcealer.causes.evidence import Gatherer

_MOST_FRAMES = 64


class _Past(NamedTuple):
    first: int
    last: int
    executions: int


def add_forks(
    gatherer: "Gatherer", run: Run, forks: list[Fork], until: int, changed: Collection[Symbol]
) -> None:
    """A reversed test may keep its instruction, and a wrong variable its register."""
    for fork in forks:
        if fork.step <= until and run.function_at(fork.since) in changed:
            for at in filter(None, map(run.lines.place, fork.tests(run))):
                event = Event("decided", at.step, {"role": "fork"})
                candidate = gatherer.candidate_at(at, event, "regression")
                candidate.note("edit: at a fork", 1 / len(forks))


def add_calls(gatherer: "Gatherer", run: Run, onset: int, changed: Collection[Symbol]) -> None:
    """A wrong argument shows in the callee, and may have changed no code of the call's own."""
    calls = islice(run.calls.at(onset).thread(), _MOST_FRAMES)
    frames = (onset, *(call.start for call in calls if call.start >= 0))
    for depth, step in enumerate(step for step in frames if run.function_at(step) in changed):
        for at in filter(None, (run.lines.place(step), *run.lines.inlining(step))):
            event = Event("under way", step, depth=at.depth)
            candidate = gatherer.candidate_at(at, event, "regression")
            candidate.note("edit: under way")
            is_hidden = not depth and "edited" not in candidate.evidence
            candidate.note("edit: under way, with its code as it was", is_hidden)


def note_ages(gatherer: "Gatherer", run: Run, onset: int) -> None:
    edited = {line for line, own in gatherer.candidates.items() if "edited" in own.evidence}
    pasts = dict(_pasts(run, edited, onset))
    firsts = sorted(past.first for past in pasts.values())
    for line, past in pasts.items():
        candidate, newer = gatherer.candidates[line], len(firsts) - bisect_right(firsts, past.first)
        candidate.note("edit: executions", math.log(past.executions) / 4)
        candidate.note("edit: time since it last ran", math.log1p(onset - past.last) / 4)
        candidate.note("edit: time since it first ran", math.log1p(onset - past.first) / 4)
        candidate.note("edit: novelty", 1 / (1 + newer))


def _pasts(run: Run, lines: Collection[Line], onset: int) -> Iterator[tuple[Line, _Past]]:
    """Of those that have run by then."""
    of_sites = defaultdict[Line, list[_Past]](list)
    for number, site in enumerate(run.execution.sites):
        own = {*run.code.own_statements(site.instruction.address), run.lines.of_site(number)}
        for line in (line for line in own if line is not None and line in lines):
            steps = run.execution.instances(number)
            if count := int(steps.searchsorted(onset, "right")):
                of_sites[line].append(_Past(steps.item(0), steps.item(count - 1), count))
    for line, pasts in of_sites.items():
        firsts, lasts, counts = zip(*pasts, strict=True)
        yield line, _Past(min(firsts), max(lasts), max(counts))
