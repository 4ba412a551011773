"""A ROM that is needed while the program has switched it out."""

from collections.abc import Iterator

import numpy as np

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Facts, Finding, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import ENTRY
from unconcealer.causes.symptoms.settings import RecordedConfiguration
from unconcealer.core.board import RomSwitch

_VECTOR = 3  # the operand of an exception's entry


def check(inspection: Inspection) -> Iterator[Finding]:
    run, execution = inspection.run, inspection.run.execution
    for switch in run.code.context.board.rom_switches if execution.record.is_from_start else ():
        for away in _absences(run, switch):
            facts: Facts = {"rom": switch.name}
            hiding = Event("rom out", away.start, facts)
            for step in (s for s in execution.instances(ENTRY).tolist() if s in away):
                vector = execution.access(step, _VECTOR)
                if (
                    vector
                    and vector.address in switch.span
                    and _is_blank(run, step, vector.address)
                ):
                    event = Event(
                        "vector out", away.start, {**facts, "address": Value(vector.address)}
                    )
                    yield Finding("rom_switched_out", event, None, step, is_certain=True)
                    return
            is_under = (execution.pcs >= switch.span.start) & (execution.pcs < switch.span.stop)
            arrivals = execution.steps_where(is_under)
            for step in arrivals[np.searchsorted(arrivals, away.start) :][:1].tolist():
                if step in away and _is_blank(run, step, execution.pc(step)):
                    target = Value(execution.pc(step))
                    call = Event("call under rom", step - 1, {**facts, "target": target})
                    others = [hiding]
                    yield Finding("rom_switched_out", call, None, step, True, False, others, others)
                    return


def _absences(run: Run, switch: RomSwitch) -> Iterator[range]:
    """From each write that switches it out, to the one that brings it back."""
    since = None
    for write in RecordedConfiguration(run).stores(range(switch.port, switch.port + 1)):
        is_in = write.value is None or write.value & switch.bits == switch.bits
        if is_in and since is not None:
            yield range(since, write.step)
        since = None if is_in else write.step if since is None else since
    if since is not None:
        yield range(since, run.execution.last + 1)


def _is_blank(run: Run, step: int, address: int) -> bool:
    """Whether the RAM there is known to hold nothing of the program's."""
    execution = run.execution
    is_put = run.code.program.loaded(address, 1) or execution.last_stores(step, address, 1)
    return not (is_put or execution.has_gap(-1, step) or any(execution.interventions(-1, step)))
