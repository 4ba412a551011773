"""Checks a whole run for broken rules."""

import asyncio
from contextlib import aclosing

from unconcealer.causes.audit.auditor import Auditor
from unconcealer.causes.audit.repetition import eventful_parts
from unconcealer.causes.run.code import Code
from unconcealer.core import progress
from unconcealer.core.results import Defect, Gap, Link, Result
from unconcealer.sessions.chip.causes import chip_defects
from unconcealer.sessions.chip.caveats import assumptions_of
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.inquiries.inquiry import Inquiry
from unconcealer.sessions.outcomes import whole_run
from unconcealer.sessions.session import Session
from unconcealer.tools.replies import truncate_to_fit
from unconcealer.tools.tool import Address, Bulky, Seconds, tool

_SECONDS_TO_ONE_RUN = 12


class Checked(Bulky):
    findings: list[Defect]
    total: int
    truncated: bool | None = None
    gap: Gap | None = None
    notes: list[str] | None = None

    def for_model(self) -> tuple[Result, None]:
        shown = truncate_to_fit(self.findings)
        is_cut = len(shown) < self.total
        return self.model_copy(update={"findings": shown, "truncated": is_cut or None}), None


@tool("causes", is_slow=True)
async def check_run(
    session: Session, until: Address | None = None, timeout: Seconds = 5
) -> Checked:
    """Find overruns, misuse of the heap, pointers to dead frames, decisions on unset memory, races
    and full stacks in the run so far. If nothing has run, a copy runs to its end.

    Args:
        until: First run a copy on to this place.
        timeout: Seconds to run.
    """
    auditor, code = Auditor(session.sources.text), Code(session.context)
    async with whole_run(session, until, timeout) as (driver, notes):
        deadline = asyncio.get_running_loop().time() + max(60, _SECONDS_TO_ONE_RUN * timeout)
        registers = await driver.timeline.target.read_registers()
        fixed = {name: registers[name] for name in code.model.fixed_registers}
        async with (
            driver.timeline.history() as history,
            aclosing(eventful_parts(code, history, fixed)) as parts,
        ):
            notes += history.notes
            async for run in parts:
                auditor.add(run)
                reached = f"up to time {run.execution.record.end.time:,} of {history.now.time:,}"
                await progress.report(f"Checked {reached}")
                if asyncio.get_running_loop().time() > deadline:
                    notes.append(f"The check took too long, and went only {reached}.")
                    break
        for defect in await chip_defects(session, driver):
            auditor.add_defect(defect)
        notes += assumptions_of(driver)
        if crash := await _crash(session, driver):
            auditor.add_defect(crash)
        if gap := driver.last_stop.gap if driver.last_stop else None:
            notes.append(f"{gap.summary} {gap.hint}")
    found = auditor.defects
    return Checked(findings=found, total=len(found), gap=gap, notes=notes or None)


async def _crash(session: Session, driver: Driver) -> Defect | None:
    """Its cause if that is proven, else the crash itself."""
    if not driver.crash:
        return None
    diagnosis, _ = await Inquiry(session, timeout=30).of_stop(driver, driver.crash.stop)
    if diagnosis.gap:
        return None
    if not diagnosis.chain:
        crash, event = driver.crash, diagnosis.summary.removesuffix(".")
        link = Link(
            event=event,
            time=crash.moment.time,
            location=crash.stop.location,
            backtrace=[],
            evidence={},
        )
        diagnosis.chain.append(link)
    cause = diagnosis.root_cause
    if cause and cause.confidence == "proven":
        return Defect(**cause.model_dump(exclude={"confidence"}), count=1)
    return Defect(**diagnosis.chain[0].model_dump(), kind="crash", count=1)
