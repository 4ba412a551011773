"""Updates that were lost, and values that were borrowed, because a handler came between."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from unconcealer.arch.model import Effect
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.interrupts import unguarded_by_nesting
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Memory
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.causes.run.races import Interleaving
from unconcealer.causes.symptoms.settings import RecordedConfiguration
from unconcealer.causes.trails import is_initialising

_SLICE_SIZE, _MASK_WRITES = 60, 64
_AT_ONCE, _LEAD_UP, _BRIEFLY = 12, 64, 400  # steps
_EXCLUSIVE = ("ldrex", "ldaex", "lr.")


def check(inspection: Inspection) -> Iterator[Finding]:
    for parted in inspection.races.interleavings:
        if all(is_kernels(inspection.run, step) for step in (parted.intruder, parted.after)):
            continue
        if _is_reallocated(inspection.run, parted) or _is_intruders_local(inspection.run, parted):
            continue
        finding = _lost_update(inspection, parted) or _wiped_flag(inspection, parted)
        if finding := finding or _borrowed(inspection, parted) or _reentered(inspection, parted):
            finding.times = parted.times
            yield finding


def _is_reallocated(run: Run, parted: Interleaving) -> bool:
    first, last = (run.heap.live_block_at(parted.address, s) for s in (parted.before, parted.after))
    return (first and first.at(parted.after)) is not last


def _is_intruders_local(run: Run, parted: Interleaving) -> bool:
    """Then the place was free stack, of which the other has only copied what was left there."""
    handler, uses = run.calls.at(parted.intruder).handler, run.execution.uses(parted.intruder)
    pointers = (run.pointers.of_access(use) for use in uses) if handler else ()
    return any(p and p.frame and p.frame.handler is handler for p in pointers)


def is_kernels(run: Run, step: int) -> bool:
    """A kernel guards its own data in its own ways."""
    return run.code.is_in_kernel(run.execution.pc(step))


def may_be_masked(run: Run, step: int) -> bool:
    """Whether a step lies in a critical section. True too if the record cannot tell."""
    model, setup = run.code.model, RecordedConfiguration(run)
    for register in model.mask_registers:
        writes = islice(setup.writes_before(register, step), _MASK_WRITES)
        own = (w for w in writes if model.stacking or not run.calls.at(w.step).handler)
        states = (w.value is None or model.masks_interrupts(w) for w in own)
        if next((state for state in states if state is not None), False):
            return True
    return False


def access_at(run: Run, step: int, address: int, is_store: bool) -> MemoryAccess | None:
    operands = enumerate(run.execution.semantics(step).operands)
    accesses = (run.execution.access(step, n) for n, o in operands if o.is_store == is_store)
    return next((access for access in accesses if access and access.address == address), None)


def is_update(inspection: Inspection, load: int, store: int) -> bool:
    """Whether the value of a store was made from that of a load, with no guard against a race."""
    run = inspection.run
    if run.execution.instruction(load).text.startswith(_EXCLUSIVE):
        return False
    operands = enumerate(run.execution.semantics(store).operands)
    seeds = [Node(run.flow.stored_by(Use(store, n))) for n, o in operands if o.is_store]
    nodes = inspection.graph.slice(seeds, _SLICE_SIZE, follows=lambda node: node.is_operand)
    way = next(([*node.path()] for node in nodes if node.step == load), [])
    holders = (node.load for node in way if node.load and node.step > load)
    is_shelved = not all(run.execution.uses_stack[run.execution.site_of[u.step]] for u in holders)
    effects = (run.flow.effect(node.definition) for node in way)
    is_counted = any(e.operation in ("add", "subtract") and e.sources for e in effects)
    # A value that has long lain in another variable comes back as it was when data is moved about.
    is_moved = is_shelved and not is_counted and inspection.races.own_steps(load, store) > _BRIEFLY
    return bool(way) and not is_moved


def _lost_update(inspection: Inspection, parted: Interleaving) -> Finding | None:
    """The value that is written back was made from the old one, or it resets a count."""
    run, (before, intruder, after, address, kinds, _) = inspection.run, parted
    loaded, stored = access_at(run, before, address, False), access_at(run, after, address, True)
    setters = (at for at, of in run.code.context.board.bit_setters.items() if of == address)
    lost = next(
        filter(None, (access_at(run, intruder, at, True) for at in (address, *setters))), None
    )
    if kinds != (False, True) or not loaded or not lost or not stored:
        return None
    if lost == loaded:
        return _cleared_late(inspection, parted, lost) if lost.value and stored.value == 0 else None
    is_certain = is_written_back = is_update(inspection, before, after)
    if not is_written_back:
        has_grown = run.code.is_variable(address) and (lost.value or 0) > (loaded.value or 0)
        if stored.value != 0 or not has_grown or run.calls.at(after).start > before:
            return None
        is_certain = _is_added_to_total(inspection, before, after)
        if not loaded.value and not is_certain:
            return None  # it may be a flag, which is cleared before a wait
        is_certain |= inspection.races.own_steps(before, after) <= _AT_ONCE
    facts: Facts = {"victim": Memory(*stored[:2]), "intruder": Actor(intruder)}
    others = [Event("read for update", before, facts), Event("overwritten", intruder, facts)]
    event = Event("lost update" if is_written_back else "lost count", after, facts)
    node, handler = inspection.node_reading(stored), run.calls.at(intruder).handler
    entry = handler.start if handler and handler.start > before else before
    if nesting := unguarded_by_nesting(run, before, entry, Memory(*stored[:2]), node):
        return replace(
            nesting, support=[event, *nesting.support], needs_node=True, is_certain=is_certain
        )
    return Finding(
        "lost_update", event, node, after, is_certain, False, others, others, needs_node=True
    )


def _is_added_to_total(inspection: Inspection, load: int, reset: int) -> bool:
    """Whether what was read of a count went into a sum, which then lacks what came after."""
    run, execution = inspection.run, inspection.run.execution
    call, last = run.calls.at(load), min(reset + _AT_ONCE, execution.last)
    own = islice(run.calls.own_steps(call, last, load), _SLICE_SIZE)
    for step in (*own, *range(load, min(load + _SLICE_SIZE, last))):  # a callee may add it
        for use in (use for use in execution.uses(step) if execution.operand(use).is_store):
            seeds, total = [Node(run.flow.stored_by(use))], execution.access(*use)
            nodes = inspection.graph.slice(seeds, _AT_ONCE, follows=lambda node: node.is_operand)
            read = {at.address for node in nodes for at in run.flow.loaded(node.definition)}
            is_sum = total and total.address in read and run.code.globals_at(total.address)
            if is_sum and any(node.step == load for node in nodes):
                return True
    return False


def _cleared_late(
    inspection: Inspection, parted: Interleaving, flag: MemoryAccess
) -> Finding | None:
    """A flag that is cleared after its work, so that the next request goes with it."""
    run, (before, intruder, after, *_) = inspection.run, parted
    if not run.code.is_variable(flag.address) or not run.calls.at(intruder).handler:
        return None
    is_part = any(part.size > flag.size for part in run.code.globals_at(flag.address)[-1:])
    if (is_part and run.code.model.has_null) or _puts_back(inspection, intruder, flag):
        return None
    facts: Facts = {"victim": Memory(*flag[:2]), "intruder": Actor(intruder)}
    event, others = Event("wiped flag", after, facts), [Event("overwritten", intruder, facts)]
    node = inspection.node_like(before)
    return Finding("lost_update", event, node, after, support=others, needs_node=True)


def _puts_back(inspection: Inspection, store: int, saved: MemoryAccess) -> bool:
    run = inspection.run
    stores = (use for use in run.execution.uses(store) if run.execution.operand(use).is_store)
    seeds = [Node(run.flow.stored_by(use)) for use in stores]
    copies = inspection.graph.slice(seeds, _AT_ONCE, follows=lambda node: node.edge == "copy")
    return any(saved in run.flow.loaded(node.definition) for node in copies)


def _wiped_flag(inspection: Inspection, parted: Interleaving) -> Finding | None:
    """It looks at some flags, a handler raises one, and it clears that with no other look."""
    run, (before, intruder, after, address, kinds, _) = inspection.run, parted
    if kinds != (False, False):
        return None
    seen, found = (access_at(run, step, address, False) for step in (before, after))
    stores = run.execution.rows_at(range(address, address + 1), after, after + _AT_ONCE, True)
    if not seen or not found or not len(stores):
        return None
    clearing, left = run.execution.rows.steps.item(stores[0]), run.execution.rows.values[stores]
    raised = (found.value or 0) & ~(seen.value or 0)
    is_wiped = raised & ~left.item(0) and not left.item(0) & ~(found.value or 0)
    looker, calls = run.calls.at(before), [*run.calls.at(clearing).thread()]
    if not is_wiped or looker not in calls or not _only_changes(inspection, after, clearing):
        return None
    facts: Facts = {"victim": Memory(*found[:2]), "intruder": Actor(intruder)}
    event = Event("wiped flag", run.calls.leading_to(clearing, looker), facts)
    others = [Event("looked at flags", before, facts), Event("overwritten", intruder, facts)]
    node = inspection.node_reading(found)
    return Finding(
        "lost_update", event, node, clearing, True, False, others, others, needs_node=True
    )


def _only_changes(inspection: Inspection, load: int, store: int) -> bool:
    """Whether a load serves only to mask some bits out of what it loaded."""
    execution = inspection.run.execution
    register, readers = execution.semantics(load).effects[0].target, list[Effect]()
    for step in range(load + 1, min(store + _LEAD_UP, execution.last)):
        effects = execution.semantics(step).effects
        readers += [e for e in effects if register in e.sources and e.target != "flags"]
        if step < store and execution.instruction(step).kind == "branch":
            return False
        if any(effect.target == register for effect in effects):
            break
    is_bitwise = [e.operation for e in readers] in (["mask"], ["compute"])
    return is_bitwise and is_update(inspection, load, store)


def _borrowed(inspection: Inspection, parted: Interleaving) -> Finding | None:
    """Both set it and then use it, so each takes it for its own."""
    run, (before, intruder, after, address, kinds, _) = inspection.run, parted
    execution, handler = run.execution, run.calls.at(intruder).handler
    setter = next(iter(execution.last_stores(before + 1, address, 1)), None)
    if kinds[1] or not setter or not handler or not run.code.is_variable(address):
        return None
    if run.calls.at(intruder) in run.calls.stack_switchers:
        return None  # it saves a task's registers
    if is_initialising(run, setter.step) or all(
        may_be_masked(run, s) for s in (setter.step, after)
    ):
        return None
    own, other = execution.access(*setter), access_at(run, intruder, address, True)
    if (
        not own
        or own == other
        or run.calls.at(setter.step).handler is not run.calls.at(after).handler
    ):
        return None
    span, is_code = range(address, address + own.size), not access_at(run, after, address, False)
    sets, uses = (
        execution.rows_at(span, handler.start, handler.end, kind) for kind in (True, False)
    )
    routines = {run.function_at(step) for step in (setter.step, intruder, after)}
    is_kept_state = len(routines) == 1 and run.code.is_library(execution.pc(after))  # as `strtok`'s
    if not len(sets) or not (uses[0] > sets[0] if len(uses) else is_code or is_kept_state):
        return None
    node = _node_after(inspection, after) if is_code else inspection.node_reading(own)
    if (
        not is_code
        and not (node and node.user and not node.controls)
        and _is_polled(run, after, span)
    ):
        return None
    facts: Facts = {"victim": Memory(address, own.size)}
    entry = run.lines.entry_to_shared(intruder, setter.step)
    events = [Event("re-entered", entry.step, facts, entry.depth)] if entry else []
    events += [Event("borrowed", intruder, facts), Event("had set", setter.step, facts)]
    cause, *others = events
    return Finding(
        "interrupt_clobber", cause, node, after, True, False, others, others, needs_node=True
    )


def _reentered(inspection: Inspection, parted: Interleaving) -> Finding | None:
    """A task that was pre-empted reads back what the same store has since made for another."""
    run, (before, intruder, after, address, kinds, _) = inspection.run, parted
    execution, threads = run.execution, inspection.races.threads
    setter = next(iter(execution.last_stores(before + 1, address, 1)), None)
    if kinds[1] or not setter or not run.code.globals_at(address) or run.calls.at(intruder).handler:
        return None
    if run.code.model.pushes_return_address:
        return None  # there, what seems another task is a return from a stack that has wrapped
    is_same_store = execution.pc(setter.step) == execution.pc(intruder)
    if not is_same_store or threads[setter.step] != threads[after]:
        return None
    loads = execution.rows.steps[execution.rows_at(range(address, address + 1), 0, intruder, False)]
    latest = loads[threads[loads] == threads[intruder]][-1:].tolist()
    if any(intruder - load < _AT_ONCE or is_update(inspection, load, intruder) for load in latest):
        return None  # it builds on the old value, so that is shared on purpose
    own, other = execution.access(*setter), access_at(run, intruder, address, True)
    if not own or own == other or run.calls.at(setter.step) not in run.calls.at(after).thread():
        return None
    steps = setter.step + np.flatnonzero(threads[setter.step : after] == threads[after])
    sites = (execution.sites[site] for site in np.unique(execution.site[steps]).tolist())
    if any(run.code.is_in_kernel(site.instruction.address) for site in sites):
        return None  # it may have let the other in on purpose
    facts: Facts = {"victim": run.code.globals_at(address)[0]}
    event, node = Event("shared by tasks", intruder, facts), inspection.node_like(after)
    others = [Event("had set", setter.step, facts)]
    return Finding("interrupt_clobber", event, node, after, True, support=others, needs_node=True)


def _is_polled(run: Run, load: int, span: range) -> bool:
    """A program that only tests what it has cleared is waiting for the handler's value."""
    execution = run.execution
    loads = execution.rows.steps[execution.rows_at(span, 0, load + 1, is_store=False)]
    turns = loads[execution.site[loads] == execution.site_of[load]]
    stores = execution.rows_at(span, turns.min(initial=load), load, is_store=True)
    return len(turns) > 4 * len(stores) + 4


def _node_after(inspection: Inspection, step: int) -> Node | None:
    """One that a changed instruction led to, in any of its turns."""
    execution = inspection.run.execution
    for node in (node for node in inspection.nodes if node.is_carrier):
        earlier = range(max(0, node.step - _LEAD_UP), node.step + 1)
        if any(execution.pc(at) == execution.pc(step) for at in earlier):
            return node
    return None
