"""Causes that only a chip's models see: a DMA transfer gone astray, or a peripheral's misuse."""

import asyncio
import contextlib
from typing import Any

from unconcealer.analysis.backtrace import DEFAULT_DEPTH, describe
from unconcealer.arch.stacks import stack_of
from unconcealer.causes.diagnosis import GUESS
from unconcealer.causes.narration import sentence
from unconcealer.core.chip import ChipTarget, Misuse
from unconcealer.core.history import Moment
from unconcealer.core.program import SourceLine
from unconcealer.core.results import (
    Defect,
    Diagnosis,
    Frame,
    Link,
    Location,
    RootCause,
    Stop,
    Suspect,
)
from unconcealer.core.target import Trap, Traps
from unconcealer.sessions.chip.caveats import assumptions_of
from unconcealer.sessions.chip.overruns import Overrun, fails_without, overruns, own_frame
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.sessions.session import Session

_TRIAL_SECONDS = 20


async def with_dma(
    session: Session, driver: Driver, diagnosis: Diagnosis, wrong: range = range(0)
) -> Diagnosis:
    """`wrong`: the bytes whose value was asked about. Else it has crashed, or is stuck."""
    if not isinstance(session, FirmwareSession):
        return diagnosis
    for overrun in await overruns(session.context, driver.timeline):
        excess = range(0) if overrun.transfer.is_read else overrun.excess
        if wrong.start < excess.stop and excess.start < wrong.stop:
            return _blaming(_suspect(session, overrun), diagnosis, is_proven=False)
        if (
            excess
            and not wrong
            and driver.crash
            and await _is_needed(session, driver, overrun, driver.crash.moment, driver.crash.stop)
        ):
            return _blaming(_suspect(session, overrun), diagnosis, is_proven=True)
        is_proven = diagnosis.root_cause and diagnosis.root_cause.confidence == "proven"
        is_open_hang = not (wrong or driver.crash or is_proven)
        if excess and is_open_hang and await _was_read(driver, overrun):
            return _blaming(_suspect(session, overrun), diagnosis, is_proven=False)
        diagnosis.notes.append(f"Also, {_event(session, overrun)}, at {_place(overrun.frame)}.")
    return diagnosis


async def with_dma_output(session: Session, driver: Driver, diagnosis: Diagnosis) -> Diagnosis:
    """For output that is wrong or missing."""
    found = await overruns(session.context, driver.timeline)
    suspects = [
        _suspect(session, o) for o in found if o.transfer.is_read or await _was_read(driver, o)
    ]
    misused = await _misuses(session, driver)
    suspects += [suspect for misuse, suspect in misused.items() if misuse.is_emulated]
    diagnosis.notes = [*dict.fromkeys((*diagnosis.notes, *assumptions_of(driver)))]
    return _blaming(suspects[0], diagnosis, is_proven=False) if suspects else diagnosis


async def chip_defects(session: Session, driver: Driver) -> list[Defect]:
    """Whatever came of them."""
    found = [_suspect(session, each) for each in await overruns(session.context, driver.timeline)]
    times = {suspect.time for suspect in found}  # a dead local's buffer also changes
    found += (each for each in (await _misuses(session, driver)).values() if each.time not in times)
    return [Defect(**dict(suspect), count=1) for suspect in found]


async def _was_read(driver: Driver, overrun: Overrun) -> bool:
    """Whether the program has since read what it overwrote."""
    traps = frozenset({Trap("read", overrun.excess.start, len(overrun.excess))})
    async with driver.timeline.history() as history:
        return await history.last_hit(traps, history.now, overrun.set_up) is not None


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


async def _misuses(session: Session, driver: Driver) -> dict[Misuse, Suspect]:
    target, context, found = driver.timeline.target, session.context, dict[Misuse, Suspect]()
    if session.origin:  # a fork lacks the set-up that came before it
        return found
    for misuse in target.misuses() if isinstance(target, ChipTarget) else ():
        async with driver.timeline.history() as history:
            if misuse.time >= history.start.time:
                machine = await history.visit(history.moment_at(misuse.time))
                frames = describe(context, await stack_of(context, machine, DEFAULT_DEPTH))
                found[misuse] = Suspect(
                    kind="peripheral_misconfiguration",
                    event=misuse.text.removesuffix("."),
                    time=misuse.time,
                    backtrace=frames,
                    evidence={},
                    **_placed(session, own_frame(frames)),
                )
    return found


def _blaming(suspect: Suspect, found: Diagnosis, is_proven: bool) -> Diagnosis:
    link = Link(**{name: getattr(suspect, name) for name in Link.model_fields})
    chain = [step for step in found.chain if step.time >= link.time] or found.chain[:1]
    opening = f"{sentence(chain[0].event)} " if chain else ""
    label = "Cause" if is_proven else "Likely cause"
    trial = ["With the transfer kept within its buffer, the same run does not fail."] * is_proven
    return found.model_copy(
        update={
            "summary": f"{opening}{label}, at {_place(link.location)}: {link.event}.",
            "chain": [*chain, link],
            "root_cause": RootCause(
                **dict(suspect), confidence="proven" if is_proven else "likely"
            ),
            "suspects": [suspect] if is_proven else [suspect, *found.suspects[:-1]],
            "notes": [*(note for note in found.notes if note != GUESS), *trial],
        }
    )


def _suspect(session: Session, overrun: Overrun) -> Suspect:
    transfer = overrun.transfer
    return Suspect(
        kind="dangling_pointer" if overrun.ended else "out_of_bounds_write",
        event=_event(session, overrun),
        time=transfer.time,
        backtrace=overrun.backtrace,
        evidence={
            "dma": transfer.channel,
            "address": session.context.hex(transfer.start),
            "length": str(transfer.length),
            "object": overrun.buffer.name,
        },
        **_placed(session, overrun.frame),
    )


def _placed(session: Session, frame: Frame) -> dict[str, Any]:
    return {
        "location": Location(**frame.model_dump(include=set(Location.model_fields))),
        "source": session.sources.text(SourceLine(frame.file or "", frame.line or 0)) or None,
    }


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
