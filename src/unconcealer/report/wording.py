"""The phrases that every layout shares."""

from pathlib import Path

from unconcealer.core.results import (
    Diagnosis,
    Link,
    Location,
    RootCause,
    State,
    Stop,
    Suspect,
    Write,
)
from unconcealer.debuginfo.sources import Sources

_LONGEST_LINE = 400
_STATES: dict[State | None, str] = {
    "working": ", and working",
    "idle": ", but idle",
    "crashed": ", in the handler of a fault",
}


def plain(text: str) -> str:
    """Text from a program must not steer the terminal."""
    return "".join(c if c.isprintable() else "\ufffd" for c in text.expandtabs(4))


def plain_lines(text: str) -> str:
    return "\n".join(map(plain, text.replace("\r\n", "\n").split("\n")))


def where(location: Location) -> str:
    function = f" in {location.function}" if location.function else ""
    if not location.file:
        return location.address + function
    return f"{shortened(location.file)}:{location.line}{function}"


def shortened(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def when(event: Link | Write) -> str:
    is_commodore = event.location.address.startswith("$")
    return f"{'cycle' if is_commodore else 'instruction'} {event.time:,}"


def within(event: Stop | Link) -> str:
    return f", in task {event.task}" if event.task else ""


def headline(stop: Stop, diagnosis: Diagnosis | None = None) -> str:
    if diagnosis and diagnosis.gap:
        return f"not emulated: {diagnosis.gap.register}"
    if not stop.is_crash:
        if not diagnosis:
            return "no crash"
        if not diagnosis.chain:
            return diagnosis.summary
        first = diagnosis.chain[0]
        return (
            f"stuck at {where(first.location)}{within(first)}" if diagnosis.state else first.event
        )
    what = stop.fault.fault_type if stop.fault else stop.reason
    return f"{what} at {where(stop.location)}{within(stop)}"


def verdict_of(cause: RootCause) -> str:
    return "cause" if cause.confidence == "proven" else "likely cause"


def other_suspects(diagnosis: Diagnosis | None) -> list[Suspect]:
    """Beside a proven cause they would only distract."""
    cause = diagnosis.root_cause if diagnosis else None
    return diagnosis.suspects[1:] if diagnosis and cause and cause.confidence == "likely" else []


def outcome(stop: Stop, timeout: float) -> str:
    """Of a run that did not crash."""
    state = _STATES.get(stop.state, "")
    outcomes = {
        "timeout": f"the program was still running after {timeout:g} s{state}",
        "exit": f"the program exited with status {stop.exit_code}",
        "reset": "the machine was reset",
    }
    return outcomes.get(stop.reason, "the program stopped") + within(stop)


def excerpt(
    sources: Sources, location: Location, before: int = 0, after: int = 0
) -> list[tuple[int, str]]:
    """Numbered lines. Empty if the source is not there."""
    lines = sources.lines(location.file) if location.file else None
    if not lines or not location.line or location.line > len(lines):
        return []
    numbers = range(max(1, location.line - before), min(len(lines), location.line + after) + 1)
    shown = [(number, plain(lines[number - 1][:_LONGEST_LINE]).rstrip()) for number in numbers]
    return [row for row in shown if row[1] or not sources.has_own_numbers(location.file)]
