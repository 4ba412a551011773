"""Where an update may be missing: code that dealt with a variable, and left it as it was."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.checkers.inspection import Inspection, SlicedAccess
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Memory
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.trails import is_initialising

_NEIGHBOURHOOD = 24  # bytes
_LONGEST_COUNT, _LONGEST_COPY = 256, 20_000
_COPIES_JUDGED = 500  # of each routine
_SAVED = 64  # bytes of registers, below the stack pointer


def check(inspection: Inspection) -> Iterator[Finding]:
    run, kind = inspection.run, inspection.symptom.kind
    if not kind:
        return
    yield from _short_copies(inspection, kind)
    for sliced in inspection.variable_loads:
        facts: Facts = {"variable": Memory(*sliced.access[:2]), "user": Actor(sliced.step)}
        if (step := _consumer_of_counter(run, sliced)) is not None:
            yield Finding("missing_update", Event("never reset", step, facts), sliced.node)
        for step in _neighbours_updates(run, sliced):
            yield Finding("missing_update", Event("not updated", step, facts), sliced.node)


def _short_copies(inspection: Inspection, kind: str) -> Iterator[Finding]:
    """Loads of what follows a copy's last byte, and is still as it was before the copy."""
    run, ends = inspection.run, _ends_of_copies(inspection.run)
    loads = (sliced for sliced in inspection.all_accesses if ends and not sliced.is_store)
    for load in loads:
        start = _start_of_sweep(run, load) if not load.node.controls else load.access.address
        for end in range(start, load.access.address + load.access.size):
            copy = next((call for call in ends.get(end, [])[::-1] if call.end < load.step), None)
            if not copy:
                continue
            stores = run.execution.last_stores(
                load.step, end - 1, max(load.access.address - end, 0) + 2
            )
            if stores and copy.start < stores[0].step <= copy.end:
                facts: Facts = {"variable": Memory(end), "user": Actor(load.step)}
                step = stores[0].step if run.pointers.bulk_routine(stores[0].step) else copy.start
                yield Finding(kind, Event("short copy", step, facts), load.node)


def _start_of_sweep(run: Run, load: SlicedAccess) -> int:
    """Where the routine that makes a load began to read: a copy may have filled only that part."""
    pointer = run.pointers.of_access(load.use) if run.pointers.bulk_routine(load.step) else None
    address = load.access.address
    return (
        pointer.anchor + 1 if pointer and 0 < address - pointer.anchor < _LONGEST_COUNT else address
    )


def _ends_of_copies(run: Run) -> dict[int, list[Activation]]:
    """The calls of `memcpy` and the like, by the address after the last that each wrote."""
    ends = defaultdict[int, list[Activation]](list)
    routines = (
        at for at in run.calls.by_function if run.code.is_bulk_routine(at) or _is_copier(run, at)
    )
    calls = (call for routine in routines for call in run.calls.of(routine)[-_COPIES_JUDGED:])
    for call in sorted(calls, key=lambda call: call.start):
        rows, between = run.execution.rows, run.execution.rows_between(call.start, call.end)
        is_store = rows.is_store[between]
        if not run.code.is_library(run.calls.entry_point(call) or 0):
            is_store = is_store & (run.calls.owners_of(rows.steps[between]) == id(call))
        limits = set((rows.addresses[between][is_store] + rows.sizes[between][is_store]).tolist())
        sp = run.flow.read(call.start, "sp") or 0
        if end := max((at for at in limits if not 0 <= sp - at < _SAVED), default=None):
            ends[end].append(call)
    return ends


def _is_copier(run: Run, function: int) -> bool:
    """Whether it is the program's own loop that stores as many items as it is told to."""
    call, execution = run.calls.of(function)[-1], run.execution
    between = execution.rows_between(call.start + 1, min(call.end, call.start + _LONGEST_COPY))
    steps = execution.rows.steps[between][execution.rows.is_store[between]]
    sites = execution.site[steps[run.calls.owners_of(steps) == id(call)]]
    sites = sites[~execution.uses_stack[sites]]
    if len(sites) < 2 or (sites != sites[0]).any() or run.code.is_library(function):
        return False
    return any(run.flow.read(call.start + 1, r) == len(sites) for r in run.code.arguments[:4])


def _consumer_of_counter(run: Run, sliced: SlicedAccess) -> int | None:
    """For a count that only one instruction has ever raised: another function that read it."""
    execution, (address, size, _) = run.execution, sliced.access
    span = range(address, address + size)
    rows = execution.rows_at(span, 0, sliced.step, is_store=True)[-_LONGEST_COUNT:]
    steps, values = execution.rows.steps[rows], execution.rows.values[rows]
    if len(rows) < 3 or sliced.node.controls > 1 or _is_tick(run, sliced, steps.item(-1)):
        return None
    sites = execution.site[steps]
    if (sites[1:] != sites[-1]).any() or (values[1:] <= values[:-1]).any():
        return None
    own = {run.function_at(step) for step in (steps.item(-1), sliced.step)}
    loads = execution.rows.steps[execution.rows_at(span, steps.item(1), sliced.step, False)]
    others = (s for s in loads[::-1].tolist() if run.function_at(s) not in own)
    return next(others, None)


def _is_tick(run: Run, load: SlicedAccess, store: int) -> bool:
    """A handler's own read of a count that it raises, and that only a wait's test needs."""
    is_own = run.function_at(load.step) == run.function_at(store)
    return bool(is_own and load.node.controls and run.calls.at(store).handler)


def _neighbours_updates(run: Run, sliced: SlicedAccess) -> Iterator[int]:
    """The newest stores to the fields beside one, since it was itself last written."""
    execution, (address, size, _) = run.execution, sliced.access
    stores = execution.last_stores(sliced.step, address, size)
    if sliced.access.value and all(is_initialising(run, store.step) for store in stores):
        return iter(())  # a setting, which has its value from the start
    block = run.heap.live_block_at(address, sliced.step) if run.heap.blocks else None
    path = run.code.globals_at(address)
    whole = next((part for part in path if part.kind == "struct"), path[0] if path else None)
    low, high = address - _NEIGHBOURHOOD, address + size + _NEIGHBOURHOOD
    if block:
        low, high = max(low, block.address), min(high, block.end)
    elif whole:
        low, high = max(low, whole.address), min(high, whole.address + whole.size)
    rows = execution.rows_at(
        range(low, high), stores[0].step + 1 if stores else 0, sliced.step, True
    )
    steps = execution.rows.steps[rows[::-1][:64]].tolist()
    newest = {execution.site_of[step]: step for step in reversed(steps)}
    own = (s for s in sorted(newest.values(), reverse=True) if not run.heap.operation_at(s))
    if stores and whole and whole.kind != "struct":  # the call that filled it left nothing out
        own = (s for s in own if run.calls.at(s) is not run.calls.at(stores[0].step))
    if stores:  # nor does a loop that has gone on from it
        own = (s for s in own if execution.site_of[s] != execution.site_of[stores[0].step])
    filler = run.lines.place(stores[0].step) if stores else None
    if filler:  # nor does the line that set it
        own = (s for s in own if (run.lines.place(s) or filler).line != filler.line)
    return (step for step in islice(own, 3) if not is_initialising(run, step))
