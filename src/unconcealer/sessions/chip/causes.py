"""Puts a DMA transfer that was too long, or outlived its buffer, in the place of the cause."""

import asyncio
import contextlib

from unconcealer.core.chip import ChipTarget
from unconcealer.core.history import Moment
from unconcealer.core.program import SourceLine
from unconcealer.core.results import Defect, Diagnosis, Link, Location, RootCause, Stop, Suspect
from unconcealer.core.target import Trap, Traps
from unconcealer.sessions.chip.overruns import Overrun, fails_without, overruns
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.sessions.session import Session

_TRIAL_SECONDS = 20


async def with_dma(
    session: Session, driver: Driver, diagnosis: Diagnosis, wrong: range = range(0)
) -> Diagnosis:
    """`wrong`: the bytes whose value was asked about. Else the failure is the driver's crash."""
    if not isinstance(session, FirmwareSession):
        return diagnosis
    for overrun in await overruns(session.context, driver.timeline):
        excess = range(0) if overrun.transfer.is_read else overrun.excess
        if wrong.start < excess.stop and excess.start < wrong.stop:
            return _blaming(session, overrun, diagnosis, is_proven=False)
        if (
            excess
            and not wrong
            and driver.crash
            and await _is_needed(session, driver, overrun, *driver.crash)
        ):
            return _blaming(session, overrun, diagnosis, is_proven=True)
        diagnosis.notes.append(f"Also, {_event(session, overrun)}, at {_place(overrun.frame)}.")
    return diagnosis


async def with_dma_output(session: Session, driver: Driver, diagnosis: Diagnosis) -> Diagnosis:
    """For output that is wrong or missing."""
    found = await overruns(session.context, driver.timeline)
    stale = next((overrun for overrun in found if overrun.transfer.is_read), None)
    return _blaming(session, stale, diagnosis, is_proven=False) if stale else diagnosis


def assumptions_of(driver: Driver) -> list[str]:
    """For an answer that says all is well."""
    target = driver.timeline.target
    return target.assumptions() if isinstance(target, ChipTarget) else []


async def dma_defects(session: Session, driver: Driver) -> list[Defect]:
    """The transfers that left their buffers or outlived them, whatever came of it."""
    found = await overruns(session.context, driver.timeline)
    return [
        Defect(**dict(_link(session, overrun)), kind=_kind(overrun), count=1) for overrun in found
    ]


async def _is_needed(
    session: FirmwareSession, driver: Driver, overrun: Overrun, end: Moment, stop: Stop
) -> bool:
    async with driver.timeline.history() as history:
        pc = (await (await history.at_halt(end)).read_registers())["pc"]
    is_store = stop.fault and stop.fault.fault_type == "write_to_code"
    crash: Traps = session.code_guards if is_store else frozenset({Trap("execute", pc)})
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_TRIAL_SECONDS):
            return not await fails_without(driver.timeline, overrun, end, crash)
    return False


def _blaming(session: Session, overrun: Overrun, found: Diagnosis, is_proven: bool) -> Diagnosis:
    frame, transfer = overrun.frame, overrun.transfer
    link = _link(session, overrun)
    suspect = Suspect(**dict(link), kind=_kind(overrun))
    chain = [step for step in found.chain if step.time >= transfer.time] or found.chain[:1]
    opening = f"{chain[0].event[:1].upper()}{chain[0].event[1:]}. " if chain else ""
    label = "Cause" if is_proven else "Likely cause"
    trial = ["With the transfer kept within its buffer, the same run does not fail."] * is_proven
    return found.model_copy(
        update={
            "summary": f"{opening}{label}, at {_place(frame)}: {link.event}.",
            "chain": [*chain, link],
            "root_cause": RootCause(
                **dict(suspect), confidence="proven" if is_proven else "likely"
            ),
            "suspects": [suspect] if is_proven else [suspect, *found.suspects[:-1]],
            "notes": [*found.notes, *trial],
        }
    )


def _link(session: Session, overrun: Overrun) -> Link:
    frame, transfer = overrun.frame, overrun.transfer
    return Link(
        event=_event(session, overrun),
        time=transfer.time,
        location=Location(**frame.model_dump(include=set(Location.model_fields))),
        backtrace=overrun.backtrace,
        evidence={
            "dma": transfer.channel,
            "address": session.context.hex(transfer.start),
            "length": str(transfer.length),
            "object": overrun.buffer.name,
        },
        source=session.sources.text(SourceLine(frame.file or "", frame.line or 0)) or None,
    )


def _kind(overrun: Overrun) -> str:
    return "dangling_pointer" if overrun.ended else "out_of_bounds_write"


def _event(session: Session, overrun: Overrun) -> str:
    transfer, buffer = overrun.transfer, overrun.buffer
    if overrun.ended:
        return (
            f"{overrun.ended} gave {transfer.channel} its local `{buffer.name}`, and returned "
            f"while DMA was still {'reading' if transfer.is_read else 'writing'} it"
        )
    return (
        f"{overrun.frame.function or 'the program'} gave {transfer.channel} a length of "
        f"{transfer.length} bytes, and DMA wrote {len(overrun.excess)} past the end of "
        f"`{buffer.name}` ({buffer.size} bytes)"
    )


def _place(location: Location) -> str:
    return f"{location.file}:{location.line}" if location.file else location.address
