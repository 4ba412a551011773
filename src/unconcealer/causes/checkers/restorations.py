"""A flag, a slot or a depth that a function puts back before it returns, except by one way out."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.checkers.inspection import Inspection, SlicedAccess
from unconcealer.causes.findings import Event, Facts, Finding, Memory
from unconcealer.causes.hangs.sections import leaving_step
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.diversions import Diversions

_CALLERS = 3
_FEWEST_PRECEDENTS = 2


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    if not inspection.symptom.kind or inspection.failure.scene:
        return
    for load in {load.access.address: load for load in inspection.variable_loads[::-1]}.values():
        if run.heap.operation_at(load.step):
            continue  # a leak is for the heap's own checker
        stores = _Stores(run, load)
        for call in stores.last_callers():
            if events := stores.unrestored(run.calls.of(run.calls.entry_point(call) or 0)):
                cause, *rivals = events
                yield Finding(
                    "missing_update",
                    cause,
                    load.node,
                    cause.step,
                    is_certain=True,
                    support=rivals[-1:],
                    rivals=rivals,
                    has_equal_rival=True,
                    defies_trials=True,
                )
                break


class _Stores:
    """Those to a variable before a load of it."""

    def __init__(self, run: Run, load: SlicedAccess) -> None:
        self._run, self._load = run, load
        table, (address, size, _) = run.execution.rows, load.access
        rows = run.execution.rows_at(range(address, address + 1), 0, load.step, is_store=True)
        rows = rows[table.sizes[rows] == size]
        self._steps: NDArray[np.int32] = table.steps[rows]
        first = run.execution.held_at(self._steps.item(0), address, size) if len(rows) else None
        initial = first or run.code.program.loaded(address, size) or b""
        self._held = np.insert(table.values[rows], 0, int.from_bytes(initial[:8], "little"))
        """What it held after so many of them."""

    def last_callers(self) -> list[Activation]:
        if len(self._steps) <= 2 * _FEWEST_PRECEDENTS:
            return []
        thread = self._run.calls.at(self._steps.item(-1)).thread()
        return [call for call in islice(thread, _CALLERS) if call.kind != "root"]

    def unrestored(self, calls: list[Activation]) -> list[Event]:
        """Of one function's calls: how the last left it changed for good, and where it did so."""
        if not self._is_left_to(calls):
            return []
        calls = [call for call in calls if call.has_returned and call.end < self._load.step]
        first = np.searchsorted(self._steps, [call.start for call in calls])
        after = np.searchsorted(self._steps, [call.end for call in calls], "right")
        changers = np.flatnonzero(after > first)
        changers = changers[self._held[first[changers] + 1] != self._held[first[changers]]]
        is_restored = self._held[after[changers]] == self._held[first[changers]]
        restorers, leavers = changers[is_restored], changers[~is_restored]
        if not 0 < len(leavers) <= len(restorers) or len(restorers) < _FEWEST_PRECEDENTS:
            return []
        leaver, site = leavers.item(-1), self._run.execution.site
        change = self._steps.item(first[leaver])
        alike = restorers[site[self._steps[first[restorers]]] == site[change]]
        if not len(alike) or self._held[first[leaver]] in self._held[after[leaver] :]:
            return []
        restoring = self._steps.item(after[alike[-1]] - 1)
        return self._leaving(calls[leaver], change, restoring, len(restorers))

    def _is_left_to(self, calls: list[Activation]) -> bool:
        """From their first on. Else they may mean other code to put it back."""
        starts = np.sort([call.start for call in calls])
        ends = np.sort([call.end for call in calls])
        later = self._steps[self._steps > starts[0]] if calls else self._steps
        return bool((np.searchsorted(starts, later) > np.searchsorted(ends, later)).all())

    def _leaving(self, call: Activation, change: int, restoring: int, count: int) -> list[Event]:
        """Only if a test of its own turned it from the code that puts the variable back."""
        run = self._run
        diversions, (address, size, _) = Diversions(run), self._load.access
        tests = diversions.from_repeating(restoring)
        test = next((t for t in tests if change < t <= call.end and run.calls.at(t) is call), None)
        if test is None:
            return []
        unused = {*diversions.stores_to(range(address, address + size))} - {*run.execution.pcs}
        if {*map(run.code.function_at, unused)} - {run.function_at(test)}:
            return []  # another function may be meant to, and has failed to
        facts: Facts = {"variable": Memory(address, size), "count": count}
        ways = dict.fromkeys(filter(None, (leaving_step(run, call, test), test)))
        changed = Event("changed for now", run.calls.leading_to(change, call), facts)
        return [*(Event("left changed", way, facts) for way in ways), changed]
