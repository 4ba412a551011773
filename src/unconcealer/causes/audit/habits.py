"""What has done no harm yet, but will: an update with no guard, and a stack with no room."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.races import is_kernels, is_update, may_be_masked
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Memory
from unconcealer.causes.hangs.obstacles import last_device_store
from unconcealer.causes.run import Run
from unconcealer.causes.symptoms.settings import RecordedConfiguration

_UPDATE, _GUARD = 12, 60  # steps: from a load to its store, and from a source's switching off
_TURNS = 4
_MARGIN, _SMALLEST_STACK, _FURTHEST = 32, 96, 1 << 12  # bytes


def unguarded_updates(inspection: Inspection) -> Iterator[Finding]:
    """The program updates, with interrupts let in, what a handler writes both before and after."""
    run, races = inspection.run, inspection.races
    execution, table = run.execution, run.execution.rows
    in_handler = np.zeros(execution.last + 1, np.bool_)
    for handler in races.handlers:
        in_handler[handler.start : handler.end + 1] = True
    stores = races.rows[table.is_store[races.rows]] if races.handlers else races.rows[:0]
    theirs, ours = (stores[in_handler[table.steps[stores]] == side] for side in (True, False))
    for address in np.intersect1d(table.addresses[theirs], table.addresses[ours]).tolist():
        rivals = table.steps[theirs[table.addresses[theirs] == address]]
        if all(_is_put_back(inspection, rival, address) for rival in rivals[-_TURNS:].tolist()):
            continue
        own = table.steps[ours[table.addresses[ours] == address]]
        own = own[(own > rivals[0]) & (own < rivals[-1])]
        for site in (
            np.unique(execution.site[own]).tolist() if run.code.is_variable(address) else ()
        ):
            steps = own[execution.site[own] == site]
            step = steps.item(len(steps) // 2)
            if is_kernels(run, step) or run.calls.at(step).handler:
                continue
            loads = execution.rows_at(range(address, address + 1), step - _UPDATE, step, False)
            load = table.steps.item(loads[-1]) if len(loads) else None
            if load is None or not is_update(inspection, load, step) or _is_guarded(run, load):
                continue
            following = int(np.searchsorted(rivals, step))
            if _is_newer(run, load, rivals.item(following - 1)):
                continue
            rival = rivals.item(following)
            if _is_handshake(run, load, rival) or _is_its_turn(inspection, load, rival, address):
                continue
            facts: Facts = {"victim": Memory(address), "intruder": Actor(rivals.item(-1))}
            yield Finding("lost_update", Event("unguarded update", step, facts), times=len(steps))


def unseen_races(inspection: Inspection) -> Iterator[Finding]:
    """Behind a wrong value, where the update that was lost may lie in a gap of the record."""
    for found in unguarded_updates(inspection):
        if node := inspection.node_like(found.event.step):
            yield replace(found, node=node, broken_at=inspection.run.execution.last)


def _is_put_back(inspection: Inspection, store: int, address: int) -> bool:
    """Whether its handler ends by storing there a copy of what it found there."""
    run = inspection.run
    if not (handler := run.calls.at(store).handler):
        return False
    stores = run.execution.last_stores(handler.end + 1, address, 1)
    seeds = [Node(run.flow.stored_by(use)) for use in stores]
    copies = inspection.graph.slice(
        seeds, _UPDATE, follows=lambda node: node.edge == "copy" and node.step > handler.start
    )
    first = min(copies, key=lambda node: node.step).definition
    is_copy = run.flow.effect(first).operation == "copy"
    return is_copy and any(read.address == address for read in run.flow.loaded(first))


def _is_newer(run: Run, load: int, rival: int) -> bool:
    """Whether it is of a local or a block that has only since taken the place of the handler's."""
    pointers = filter(None, map(run.pointers.of_access, run.execution.uses(load)))
    return any(
        (p.frame and p.frame.start > rival) or (p.block and p.block.allocation.end > rival)
        for p in pointers
    )


def _is_guarded(run: Run, step: int) -> bool:
    """True too if the record cannot tell. A store to a device may have turned the source off."""
    model, setup = run.code.model, RecordedConfiguration(run)
    if may_be_masked(run, step):
        return True
    for register in model.enable_registers:
        newest = next(setup.writes_before(register, step), None)
        if newest and step - newest.step < _GUARD and model.may_disable(newest):
            return True
    return last_device_store(run, step, _GUARD) is not None


def _is_its_turn(inspection: Inspection, load: int, rival: int, address: int) -> bool:
    """Whether the handler first tests it, and the update meets only values that fail that test.

    So it is with a state that gives each side its turn, and with a timer that is over.
    """
    run, graph, execution = inspection.run, inspection.graph, inspection.run.execution
    if not (gate := graph.test_at(rival) or graph.decision(rival)):
        return False
    test = graph.slice([Node(gate)], _UPDATE, follows=lambda n: n.is_operand and not n.load)
    reads = (read for node in test for read in run.flow.loaded(node.definition))
    seen = next((read.value for read in reads if read.address == address), None)
    effects = ((node.step, run.flow.effect(node.definition)) for node in test)
    step, compared = next(((s, e) for s, e in effects if "flags" not in e.sources), (0, None))
    if not compared:
        return False
    values = [*(run.flow.read(step, source) for source in compared.sources), compared.constant][:2]
    if seen is None or seen not in values or compared.operation != "compare":
        return False
    values.remove(seen)
    met = execution.rows_of_operand(execution.instances(execution.site_of[load]), 0)
    is_limit = execution.rows.values[met] == values[0]
    return bool((~is_limit if seen == values[0] else is_limit).all())


def _is_handshake(run: Run, load: int, rival: int) -> bool:
    """Whether the handler looks, before its store, at a flag that the program sets beside this."""
    execution, handler = run.execution, run.calls.at(rival).handler
    table, address = (
        execution.rows,
        execution.rows.addresses[execution.rows_between(load, load + 1)],
    )
    near = execution.rows_between(load, load + _GUARD)
    looked = execution.rows_between(handler.start if handler else rival, rival)
    flags = np.intersect1d(
        table.addresses[near][table.is_store[near]],
        table.addresses[looked][~table.is_store[looked]],
    )
    return any(run.code.globals_at(flag) for flag in np.setdiff1d(flags, address).tolist())


def full_stacks(inspection: Inspection) -> Iterator[Finding]:
    """A stack is an array, a block, or the free memory above the last variable or block."""
    run, execution, table = inspection.run, inspection.run.execution, inspection.run.execution.rows
    rows = np.flatnonzero(execution.uses_stack[execution.site[table.steps]] & table.is_store)
    addresses, firsts = np.unique(table.addresses[rows], return_index=True)
    lowest: dict[int, tuple[int, int]] = {}
    for address, step in zip(addresses.tolist(), table.steps[rows[firsts]].tolist(), strict=True):
        if (end := _end_of_stack(run, address, step)) is not None:
            lowest.setdefault(end, (address, step))
    for end, (address, step) in lowest.items():
        if address - end < _MARGIN // (1 if run.code.model.has_null else 2):
            yield Finding(
                "stack_nearly_full", Event("stack nearly full", step, {"bytes": address - end})
            )


def _end_of_stack(run: Run, address: int, step: int) -> int | None:
    code = run.code
    if code.model.pushes_return_address:
        return address & ~0xFF
    if block := run.heap.live_block_at(address, step):
        return block.address
    if parts := code.globals_at(address):
        arrays = (p for p in reversed(parts) if p.kind in ("array", "unknown"))
        return next((part.address for part in arrays if part.size >= _SMALLEST_STACK), None)
    if not code.is_memory(address):  # under paging, where it lies is unknown
        return None
    below = range(address - 1, address - 1 - _MARGIN, -1)
    is_taken = (
        not code.is_ram(at) or code.globals_at(at) or run.heap.live_block_at(at, step)
        for at in below
    )
    return next((at + 1 for at, taken in zip(below, is_taken, strict=True) if taken), None)
