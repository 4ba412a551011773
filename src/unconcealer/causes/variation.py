"""Tries thousands of variants of the suspects, on bare cores.

That is only for a failure which comes again with no devices and no interrupts.
"""

import asyncio
import heapq
import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import get_args

import numpy as np

from unconcealer.causes.candidates import Candidate
from unconcealer.causes.ranking import is_settled, rank
from unconcealer.causes.run import Run
from unconcealer.causes.search import Search
from unconcealer.causes.trial_evidence import Result, result_of, weigh
from unconcealer.causes.variants import PROMISE, Trial, ValueChange, Variants
from unconcealer.core import progress
from unconcealer.core.rerun import BareCore

# Times and costs are in halfwords of code that are run.
_ROUNDS = (80_000_000, 400_000_000, 700_000_000)  # the last only if nothing has mended it
_OVERHEAD, _BEYOND = 40_000, 8_000_000
_LINES_TRIED, _LAST_STEPS, _LONGEST_RUN = 600, 200, 200_000_000
_EDITS: tuple[ValueChange, ...] = get_args(ValueChange)


def may_repeat(run: Run, steps: int) -> bool:
    """A bare core's clock is the host's, so no two runs that read it would be alike."""
    instructions = (site.instruction for site in run.execution.sites)
    return steps <= _LONGEST_RUN and not any(map(run.code.model.reads_clock, instructions))


def device_readings(run: Run) -> dict[int, int]:
    """What each register read as, the last time."""
    rows, is_device = run.execution.rows, run.code.model.is_device
    megabytes = rows.addresses >> np.uint64(20)
    devices = [number for number in np.unique(megabytes).tolist() if is_device(number << 20)]
    loads = rows.where(~rows.is_store & np.isin(megabytes, devices))
    return dict(zip(loads.addresses.tolist(), loads.values.tolist(), strict=True))


class Variation:
    """How many trials it makes depends on the run, not on the host."""

    def __init__(self, found: Search, cores: Sequence[BareCore]) -> None:
        self._found = found
        self._cores = cores
        self._variants = cache(partial(Variants, found.inspection))
        self._untried = cache(self._trials)
        """Each goes on where the last round left it."""
        self._results: dict[Trial, Result] = {}

    async def fails_again(self, steps: int) -> bool:
        """In the same place. `steps` is the length of the run that failed."""
        inspection, core = self._found.inspection, self._cores[0]
        execution, limit = inspection.run.execution, 2 * steps + _OVERHEAD
        runs = (asyncio.to_thread(each.run_unchanged, limit) for each in self._cores)
        (ending, block), *_ = await asyncio.gather(*runs)
        last = range(max(execution.last - _LAST_STEPS, 0), execution.last + 1)
        leader = rank(self._found.candidates)[0][0].placement
        report = inspection.run.lines.place(inspection.symptom.event.step) or leader
        return (
            ending in ("fault", "assertion")
            and block in map(execution.pc, last)
            and all(core.first_time(execution.pc(at.step)) is not None for at in (leader, report))
        )

    async def carry_out(self) -> None:
        for budget in _ROUNDS:
            await self._round(budget)
            is_mended = any(r.is_finished and r.progress for r in self._results.values())
            if is_settled(rank(self._found.candidates)) or (is_mended and budget == _ROUNDS[-2]):
                return

    async def _round(self, budget: int) -> None:
        await progress.report(f"Trying variants of the suspects: {len(self._results)} so far")
        # Trials at one place follow each other, as they share the work of getting there.
        timed = sorted(self._best(budget), key=lambda pair: (pair[0], pair[1].variant.addresses))
        shares = [timed[n :: len(self._cores)] for n in range(len(self._cores))]
        work = (asyncio.to_thread(_try, *pair) for pair in zip(self._cores, shares, strict=True))
        for results in await asyncio.gather(*work):
            self._results |= results
        weigh(self._found.candidates, self._results, self._found.inspection.failure)

    def _best(self, budget: int) -> Iterator[tuple[int, Trial]]:
        """Each with the time at which it first differs."""
        core = self._cores[0]
        for group in self._most_promising():
            for trial in self._untried(*group):
                times = (core.first_time(address) for address in trial.variant.addresses)
                if (time := min((t for t in times if t is not None), default=None)) is not None:
                    yield time, trial
                    if (budget := budget - self._cost(time)) <= 0:
                        return

    def _trials(self, candidate: Candidate, change: ValueChange | None) -> Iterator[Trial]:
        variants = self._variants(candidate)
        yield from variants.edited(change) if change else variants.likeliest_patches()

    def _most_promising(self) -> Iterator[tuple[Candidate, ValueChange | None]]:
        """Lines, each with a way to edit its values, or None to patch its code."""
        inspection, queue = self._found.inspection, []
        lines, pc = inspection.run.lines, inspection.run.execution.pc
        for place, (candidate, share) in enumerate(rank(self._found.candidates)[:_LINES_TRIED]):
            time = self._cores[0].first_time(pc(lines.usage_at(candidate.placement).first))
            if time is not None and candidate.placement.line not in inspection.checking_lines:
                worth = math.sqrt(share / self._cost(time))
                edits = () if _hands_over_checked_value(candidate) else _EDITS
                queue += [
                    (-worth * PROMISE[change or "negation"], place, order, candidate, change)
                    for order, change in enumerate((None, *edits))
                ]
        heapq.heapify(queue)
        while queue:
            yield heapq.heappop(queue)[-2:]

    def _cost(self, time: int) -> int:
        return self._cores[0].length - time + _OVERHEAD


def _hands_over_checked_value(candidate: Candidate) -> bool:
    """Then some edit is sure to satisfy the assertion, and shows nothing."""
    return all(map(candidate.evidence.get, ("assertion: carrier", "ran once")))


def _try(core: BareCore, timed: list[tuple[int, Trial]]) -> dict[Trial, Result]:
    variants = [(time, trial.variant) for time, trial in timed]
    divergences = core.run_variants(variants, 2 * core.length + _BEYOND)
    return {trial: result_of(found) for (_, trial), found in zip(timed, divergences, strict=True)}
