"""Stores that have run out of RAM and go on, on a board that lets them through with no fault."""

import numpy as np

from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Value
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use

_FEWEST_ADDRESSES = 512
_SLOWING = 4  # how much faster it may have gone before the tail


def runaway(tail: Tail) -> Verdict | None:
    run, table = tail.run, tail.run.execution.rows
    is_stray = np.ones(len(tail.stores), np.bool_)
    for region in run.code.context.board.memory:
        is_stray &= table.addresses[tail.stores] - np.uint64(region.start) >= region.size
    rows = tail.stores[is_stray]
    if len(np.unique(table.addresses[rows])) < _FEWEST_ADDRESSES:
        return None
    sites = run.execution.site[table.steps[rows]]
    own = rows[sites == np.bincount(sites).argmax()]
    store = run.execution.use_of(own.item(-1))
    if not store or not _has_come_from_ram(tail, store):
        return None
    facts: Facts = {"address": Value(table.addresses.item(own.item(-1)))}
    cause = Event("runaway", store.step, facts)
    kind = "stack_overflow" if _is_push(run, store) else "out_of_bounds_write"
    return stuck(cause, kind, cause, [Node(run.flow.stored_by(store))])


def _has_come_from_ram(tail: Tail, store: Use) -> bool:
    """Whether it goes one way only, and at a pace that has brought it here from RAM."""
    run, execution = tail.run, tail.run.execution
    turns = tail.turns(execution.site_of[store.step])
    addresses = execution.addresses_of(turns, store.slot)
    strides, here = np.diff(addresses), addresses.item(-1)
    if len(turns) < _FEWEST_ADDRESSES or not ((strides > 0).all() or (strides < 0).all()):
        return False
    then, now = (execution.moment(turns.item(n)).time for n in (0, -1))
    travelled = _SLOWING * (here - addresses.item(0)) * now // (now - then)
    low, high = sorted((here, here - travelled))
    rams = (region for region in run.code.context.board.memory if region.kind == "ram")
    is_behind = any(ram.start < high and low < ram.start + ram.size for ram in rams)
    return is_behind and not run.code.model.is_device(here)


def _is_push(run: Run, store: Use) -> bool:
    pc = run.execution.pc(store.step)
    return any(run.code.is_frame_register(pc, base) for base in run.execution.operand(store).base)
