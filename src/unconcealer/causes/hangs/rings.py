"""A walk through a list that has come to lead back into itself."""

from unconcealer.causes.findings import Actor, Event, Facts, Memory, Value
from unconcealer.causes.hangs.conditions import Condition
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use

_LARGEST_NODE = 4096  # bytes


def closing_link(tail: Tail, exit: Condition) -> Event | None:
    """Where each load gives the next one's address: the newest store among those links."""
    execution, table = tail.run.execution, tail.run.execution.rows
    for use in exit.variables:
        rows = tail.rows(use)
        offsets = table.addresses[rows][1:] - table.values[rows][:-1]
        is_chain = len(offsets) and (offsets == offsets[0]).all() and offsets[0] < _LARGEST_NODE
        if is_chain and exit.addresses_itself(use):
            store = _newest_link(tail.run, set(table.addresses[rows].tolist()), tail.since)
            while (
                store and exit.tests_for_null and (ring := _ring(tail.run, store, offsets.item(0)))
            ):
                store = _newest_link(tail.run, ring, store.step)  # it only changed a ring's length
            if store and (access := execution.access(*store)):
                facts: Facts = {"variable": Memory(*access[:2]), "value": Value(access.value)}
                return Event("closed ring", store.step, {**facts, "user": Actor(use.step)})
    return None


def _newest_link(run: Run, links: set[int], before: int) -> Use | None:
    stores = (store for at in links for store in run.execution.last_stores(before, at, 1))
    return max(stores, default=None)


def _ring(run: Run, store: Use, offset: int) -> set[int]:
    """The links of the one that a store's place was in already. `offset` is theirs in a node."""
    execution, links = run.execution, set[int]()
    at = start = access.address if (access := execution.access(*store)) else 0
    while at not in links and (held := execution.held_at(store.step, at, run.code.word_size)):
        links.add(at)
        at = int.from_bytes(held, "little") + offset
    return links if at == start else set()
