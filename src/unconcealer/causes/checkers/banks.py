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
    run = inspection.run
    for switch in run.code.context.board.rom_switches if run.execution.record.is_from_start else ():
        for away in _absences(run, switch):
            if switch.is_devices:
                finding = _missing_devices(inspection, switch, away)
            else:
                finding = _missing_vector(run, switch, away) or _missing_code(run, switch, away)
            if finding:
                yield finding
                return


def _missing_devices(inspection: Inspection, switch: RomSwitch, away: range) -> Finding | None:
    """Behind a storm of interrupts, which no handler can acknowledge."""
    if inspection.symptom.kind != "interrupt_storm" or inspection.symptom.event.step not in away:
        return None
    event = Event("devices out", away.start, {"rom": switch.name})
    return Finding("rom_switched_out", event, None, away.start, is_certain=True)


def _missing_vector(run: Run, switch: RomSwitch, away: range) -> Finding | None:
    for step in (step for step in run.execution.instances(ENTRY).tolist() if step in away):
        vector = run.execution.access(step, _VECTOR)
        if vector and vector.address in switch.span and _is_blank(run, step, vector.address):
            facts: Facts = {"rom": switch.name, "address": Value(vector.address)}
            event = Event("vector out", away.start, facts)
            return Finding("rom_switched_out", event, None, step, is_certain=True)
    return None


def _missing_code(run: Run, switch: RomSwitch, away: range) -> Finding | None:
    execution = run.execution
    pcs = execution.pcs[execution.site[away.start : away.stop]]
    arrivals = np.flatnonzero((pcs >= switch.span.start) & (pcs < switch.span.stop)) + away.start
    for step in arrivals[:1].tolist():
        if _is_blank(run, step, target := execution.pc(step)):
            call = Event("call under rom", step - 1, {"rom": switch.name, "target": Value(target)})
            others = [Event("rom out", away.start, {"rom": switch.name})]
            return Finding("rom_switched_out", call, None, step, True, False, others, others)
    return None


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
