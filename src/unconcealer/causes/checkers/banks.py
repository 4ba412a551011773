"""A ROM that is needed while the program has switched it out, or that hides the program's code."""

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
        if not switch.is_devices and inspection.failure.reason == "fault":
            yield from _hidden_code(run, switch)


def _hidden_code(run: Run, switch: RomSwitch) -> Iterator[Finding]:
    """The call that it crashed in was meant for the RAM, where the program had put other code."""
    execution, own = run.execution, run.lines.place(run.execution.last)
    target = execution.successor(own.step) if own and own.step < execution.last else None
    if not own or target is None or target not in switch.span:
        return
    if any(own.step in away for away in _absences(run, switch)):
        return
    put = execution.held_at(own.step, target, 1) or run.code.program.loaded(target, 1)
    if put and put != execution.instruction(own.step + 1).code[:1]:
        facts: Facts = {"rom": switch.name, "target": Value(target)}
        writes = RecordedConfiguration(run).stores(range(switch.port, switch.port + 1))
        others = [Event("rom left in", w.step, facts) for w in writes if w.step < own.step][-1:]
        cause, *others = (*others, Event("call into rom", own.step, facts))
        yield Finding("rom_switched_in", cause, None, own.step, support=others, rivals=others)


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
