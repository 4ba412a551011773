"""What limits an answer on a chip: how much of its time has run, and what its models assumed."""

from unconcealer.causes.diagnosis import GUESS
from unconcealer.causes.narration import sentence
from unconcealer.core.chip import ChipTarget
from unconcealer.core.results import Diagnosis
from unconcealer.sessions.driver import Driver

_SHORT_RUN = 2  # seconds of a chip's time


def time_covered(driver: Driver) -> list[str]:
    """A note, for a chip, whose clock may run a hundred times slower or faster than the host's."""
    if not isinstance(target := driver.timeline.target, ChipTarget):
        return []
    now, next_input = target.seconds()
    rest = f", and the stimulus goes on at {next_input:g} s" if next_input else ""
    return [f"The run has covered {float(f'{now:.3g}'):g} s of the chip's time{rest}."]


def with_chip_time(driver: Driver, diagnosis: Diagnosis) -> Diagnosis:
    """For output that is missing at a timeout. It may only be due later, so no guess will do."""
    target, stop = driver.timeline.target, driver.timed_out
    if not isinstance(target, ChipTarget) or not stop:
        return diagnosis
    now, next_input = target.seconds()
    cause, is_short = diagnosis.root_cause, next_input or now < _SHORT_RUN
    is_ongoing = (
        cause and cause.confidence != "proven" and 2 * cause.time > driver.timeline.now.time
    )
    is_unsure = GUESS in diagnosis.notes or (stop.state == "working" and is_ongoing)
    if cause and cause.kind == "missing_output" and is_unsure and is_short:
        summary = f"{sentence(diagnosis.chain[0].event)} It may be due later: allow more time."
        notes = [other for other in diagnosis.notes if other != GUESS]
        diagnosis = Diagnosis(summary=summary, chain=diagnosis.chain, root_cause=None, notes=notes)
    diagnosis.notes += time_covered(driver)
    return diagnosis


def assumptions_of(driver: Driver) -> list[str]:
    target = driver.timeline.target
    return target.assumptions() if isinstance(target, ChipTarget) else []
