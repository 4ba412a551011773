"""A return that lands in the middle of an instruction, where the code runs on regardless."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Finding, Memory
from unconcealer.causes.run import Run


def check(inspection: Inspection) -> Iterator[Finding]:
    """After a crash there, the return's address has its own trail."""
    run = inspection.run
    if run.code.model.pushes_return_address and inspection.failure.reason != "fault":
        for step in [step for step in run.calls.strays if _is_one_too_far(run, step)][:1]:
            event = Event("lands inside", step, {"place": Memory(run.execution.pc(step + 1))})
            # What it skipped has left no step for the failure to depend on.
            yield Finding("bad_pointer", event, next(iter(inspection.nodes), None), step)


def _is_one_too_far(run: Run, step: int) -> bool:
    target = run.execution.successor(step)
    is_own = run.lines.of_site(run.execution.site_of[step]) is not None
    return bool(target and is_own and run.code.is_just_inside_label(target))
