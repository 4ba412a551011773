"""Sums that take in a flag which other code has left: a carry, or the decimal mode."""

from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Actor, Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.core.program import SourceLine

_NODES_JUDGED, _LOOKBACK = 200, 4000


def check(inspection: Inspection) -> Iterator[Finding]:
    run, execution = inspection.run, inspection.run.execution
    nodes = inspection.nodes[:_NODES_JUDGED] if inspection.symptom.kind else ()
    for step, node in {node.step: node for node in reversed(nodes)}.items():
        instruction = execution.instruction(step)
        if not run.code.model.takes_flags(instruction) or not _is_assembly(run, step):
            continue
        earlier = [*islice(_steps_before(run, step), _LOOKBACK)]
        before = (execution.instruction(at) for at in earlier)
        flag = run.code.model.stray_flag(instruction, *_values(run, step), before)
        if not flag:
            continue
        setter, user = earlier[flag.age], run.calls.at(step)
        facts: Facts = {"instruction": instruction.text, "flag": flag.name, "user": Actor(step)}
        use, setting = Event("takes flag", step, facts), Event("leaves flag", setter, facts)
        if not flag.is_mode:
            yield Finding("stray_flag", use, node, step, support=[setting])
        elif run.calls.at(setter) not in user.thread():
            cause, rival = (use, setting) if user.handler else (setting, use)
            yield Finding("stray_flag", cause, node, step, support=[rival], rivals=[rival])


def _values(run: Run, step: int) -> tuple[int | None, int | None]:
    """Its operand in memory, and what it added to its register."""
    register, *operands = run.execution.semantics(step).effects[0].sources
    old, new = (run.flow.read(at, register) for at in (step, step + 1))
    operand = next((run.flow.read(step, slot) for slot in operands), None)
    return operand, None if old is None or new is None else new - old


def _is_assembly(run: Run, step: int) -> bool:
    """A compiler knows its flags."""
    line = run.lines.of_site(run.execution.site_of[step])
    return isinstance(line, SourceLine) and not line.is_compiled


def _steps_before(run: Run, step: int) -> Iterator[int]:
    """Newest first, and without the handlers that have come and gone."""
    own = run.calls.at(step).handler
    while (step := step - 1) >= 0:
        if (handler := run.calls.at(step).handler) and handler is not own and handler.has_returned:
            step = handler.start
        elif not run.execution.is_entry(step):
            yield step
