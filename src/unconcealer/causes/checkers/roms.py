"""What a program shares with a ROM: the ROM's variables, and the vectors that it jumps through."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use

_ZERO_PAGE = range(2, 0x100)
_WAY_TO_VECTOR = 24  # steps
_TURNS_JUDGED = 64


def check(inspection: Inspection) -> Iterator[Finding]:
    run, execution = inspection.run, inspection.run.execution
    if run.code.model.has_null:
        return
    is_rom = np.array([run.code.is_rom(site.instruction.address) for site in execution.sites])
    by_rom = is_rom[execution.site[execution.rows.steps]]
    stores = execution.rows_at(_ZERO_PAGE, 0, execution.last, is_store=True)
    theirs, ours = (execution.rows.addresses[stores[by_rom[stores] == k]] for k in (True, False))
    for address in np.intersect1d(theirs, ours).tolist():
        yield from _borrowed(inspection, address, by_rom)
    if inspection.failure.reason == "fault":
        yield from _half_vector(run)


def _borrowed(inspection: Inspection, address: int, by_rom: NDArray[np.bool_]) -> Iterator[Finding]:
    """The program sets it, the ROM changes it, and the program counts or points with it.

    To set a ROM's variable and read it back later is everyday work, as with the jiffy clock.
    """
    run, execution = inspection.run, inspection.run.execution
    loads, stores = (
        execution.rows_at(range(address, address + 1), 0, execution.last, k) for k in (False, True)
    )
    loads, first = loads[~by_rom[loads]], stores[~by_rom[stores]].item(0)
    loads = loads[loads > first]
    is_changed = by_rom[stores[np.searchsorted(stores, loads) - 1]]
    uses = filter(None, map(execution.use_of, loads[is_changed][:_TURNS_JUDGED].tolist()))
    if not (use := next((use for use in uses if _takes_for_own(run, use, address)), None)):
        return
    intruder = execution.last_stores(use.step, address, 1)[0].step
    handler = run.calls.at(intruder).handler
    facts: Facts = {
        "victim": Memory(address),
        "when": "in an interrupt" if handler else "in a call",
    }
    undisturbed = execution.site[execution.rows.steps[loads[~is_changed]]]
    is_in_loop = execution.site_of[use.step] in undisturbed and len(execution.uses(use.step)) > 2
    readers = np.unique(execution.site[execution.rows.steps[loads]]).tolist()
    is_watched = any(len(execution.sites[site].operands) == 1 for site in readers)
    yield Finding(
        "rom_variable",
        Event("rom's variable", use.step, facts),
        inspection.node_like(use.step),
        use.step,
        is_certain=is_in_loop or (handler is not None and not is_watched),
        support=[Event("rom wrote", intruder, facts)],
        rivals=[Event("had set", execution.rows.steps.item(first), facts)],
        needs_node=True,
        has_equal_rival=True,
    )


def _takes_for_own(run: Run, use: Use, address: int) -> bool:
    operands = run.execution.semantics(use.step).operands
    is_pointer = any(use.slot in operand.base for operand in operands)
    is_count = any(operand.is_store and operand.displacement == address for operand in operands)
    is_own = run.lines.of_site(run.execution.site_of[use.step]) is not None
    return is_own and (is_pointer or is_count)


def _half_vector(run: Run) -> Iterator[Finding]:
    """The last interrupt went through a vector of which the program had written one byte."""
    execution = run.execution
    handlers = [call for call in run.calls.activations if call.kind == "handler"]
    if not handlers or execution.has_gap(-1, start := handlers[-1].start):
        return
    for step in range(start, min(start + _WAY_TO_VECTOR, execution.last)):
        jump = execution.instruction(step)
        if jump.kind == "jump" and jump.is_indirect and run.code.is_rom(jump.address):
            halves = [*filter(None, (execution.access(*use) for use in execution.uses(step)))]
            stores = [s for half in halves for s in execution.last_stores(step, half.address, 1)]
            if len(stores) == 1:
                target = execution.pc(step + 1)
                facts: Facts = {"address": Value(halves[0].address), "target": Value(target)}
                yield Finding(
                    "torn_access", Event("half vector", stores[0].step, facts), None, step
                )
