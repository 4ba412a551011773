"""Chooses, of all a run's accesses, the few that can stand for the rest.

A mistake shows as an instruction at the far end of where it ever goes, or as a load that meets a
store which it does not otherwise meet.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.checkers.inspection import SlicedAccess
from unconcealer.causes.dependences import Node
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess, Use

Seen = set[tuple[int, ...]]
"""What has been judged already, in this part of the run or an earlier one."""


class Sampler:
    def __init__(self, run: Run, seen: Seen) -> None:
        self._run = run
        self._seen = seen
        self._table = run.execution.rows
        self._sites = run.execution.site[self._table.steps]

    def accesses(self) -> list[SlicedAccess]:
        """Oldest first."""
        found = {sliced.use: sliced for sliced in (*self._extremes(), *self._meetings())}
        return [found[use] for use in sorted(found)]

    def _extremes(self) -> Iterator[SlicedAccess]:
        """For each instruction, caller and variable: the lowest address and the highest."""
        execution, table = self._run.execution, self._table
        is_fixed = np.array(
            [
                all(o.base in ((), ("sp",)) and not o.index_register for o in s.operands)
                for s in execution.sites
            ]
        )
        is_push = np.array(
            [any(o.is_store and o.base == ("sp",) for o in s.operands) for s in execution.sites]
        )
        rows = np.flatnonzero((~is_fixed | is_push)[self._sites])
        addresses = table.addresses[rows]
        variables = np.searchsorted(self._boundaries, addresses, "right")
        callers = self._callers[table.steps[rows]] * ~is_push[self._sites[rows]]
        keys = (self._sites[rows] * len(execution.sites) + callers) * (
            len(self._boundaries) + 1
        ) + variables
        distinct, groups = np.unique(keys, return_inverse=True)
        for extreme, start in ((np.minimum, ~np.uint64(0)), (np.maximum, np.uint64(0))):
            ends = np.full(len(distinct), start, np.uint64)
            extreme.at(ends, groups, addresses)
            at_end = np.flatnonzero(addresses == ends[groups])
            for index in at_end[np.unique(groups[at_end], return_index=True)[1]].tolist():
                row, caller = rows.item(index), execution.pcs.item(callers[index])
                if self._is_new(row, caller, addresses.item(index)):
                    yield from self._judged(row)

    def _meetings(self) -> Iterator[SlicedAccess]:
        """For each load's instruction: the first time that it read what each other one stored."""
        execution, table = self._run.execution, self._table
        order = np.argsort(table.addresses, kind="stable")
        is_store, addresses = table.is_store[order], table.addresses[order]
        newest = np.maximum.accumulate(np.where(is_store, np.arange(len(order)), 0))
        writers = np.where(is_store[newest] & (addresses[newest] == addresses), order[newest], -1)
        stores = np.empty(len(order), np.intp)
        stores[order] = writers
        loads = np.flatnonzero(~table.is_store)
        keys = self._sites[loads] * len(execution.sites) + self._sites[stores[loads]] * (
            stores[loads] >= 0
        )
        for load in loads[np.unique(keys, return_index=True)[1]].tolist():
            store = stores.item(load)
            if self._run.code.is_constant(table.addresses.item(load)):
                continue
            if self._is_new(load, execution.pcs.item(self._sites[store]) if store >= 0 else -1):
                yield from self._judged(load)
                yield from self._judged(store, execution.use_of(load)) if store >= 0 else ()

    def _is_new(self, row: int, *others: int) -> bool:
        key = (self._run.execution.pcs.item(self._sites[row]), *others)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _judged(self, row: int, load: Use | None = None) -> Iterator[SlicedAccess]:
        execution = self._run.execution
        use = execution.use_of(row)
        if not use or execution.is_entry(use.step) or not (access := execution.access(*use)):
            return
        for number, effect in enumerate(execution.semantics(use.step).effects):
            if use.slot in (effect.target, *effect.sources):
                node = Node(Definition(use.step, number), cost=1, load=load)
                is_store = effect.target == use.slot
                yield SlicedAccess(
                    use, access, is_store, node, self._excess(access) if is_store else access
                )
                return

    def _excess(self, store: MemoryAccess) -> MemoryAccess:
        """The part that lies beyond the variable in which it begins, or else all of it."""
        for variable in self._run.code.globals_at(store.address)[:1]:
            end = variable.address + variable.size
            if variable.kind == "array" and end < store.address + store.size:
                return MemoryAccess(end, store.address + store.size - end)
        return store

    @cached_property
    def _boundaries(self) -> NDArray[np.uint64]:
        symbols = (s for s in self._run.code.program.symbols if s.kind in ("object", "label"))
        return np.unique(
            np.array([at for s in symbols for at in (s.address, s.address + s.size)], np.uint64)
        )

    @cached_property
    def _callers(self) -> NDArray[np.intp]:
        """For each step, the site of the programmer's call that it is part of."""
        run, known = self._run, dict[Activation, int]()

        def caller(call: Activation) -> int:
            if call not in known:
                site = run.execution.site_of[max(call.start, 0)]
                is_inner = (
                    call.parent and call.kind != "handler" and run.lines.of_site(site) is None
                )
                known[call] = known.get(call.parent, site) if is_inner and call.parent else site
            return known[call]

        return run.calls.spread(caller)
