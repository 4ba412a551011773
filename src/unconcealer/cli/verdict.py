"""Lays out a diagnosis like a compiler's error: what happened, each step back, then the cause."""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from unconcealer.core.results import Diagnosis, Link, Location, Stop
from unconcealer.formats.sources import Sources

_CALLERS_SHOWN = 4
_CONSOLE_LINES = 8


def plain(text: str) -> str:
    """Text from a program must not steer the terminal."""
    return "".join(c if c.isprintable() else "\ufffd" for c in text.expandtabs(4))


def note(text: str) -> Text:
    return _labelled("note", "bold", text)


def where(location: Location) -> str:
    if not location.file:
        return location.address + (f" in {location.function}" if location.function else "")
    path = Path(location.file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}:{location.line}" + (f" in {location.function}" if location.function else "")


def _labelled(label: str, style: str, text: str) -> Text:
    return Text.assemble((f"{label}: ", style), plain(text))


class Page:
    def __init__(self, sources: Sources, counts_cycles: bool) -> None:
        self._sources = sources
        self._unit = "cycle" if counts_cycles else "instruction"

    def no_crash(self, stop: Stop, timeout: float) -> Iterator[Text]:
        outcome = {
            "timeout": f"the program was still running after {timeout:g} s, here:",
            "exit": f"the program exited with status {stop.exit_code}, here:",
            "reset": "the program asked for a reset, here:",
        }
        yield _labelled("no crash", "bold green", outcome.get(stop.reason, "it stopped here:"))
        yield from self._excerpt(stop.location)
        yield from self._remarks(stop, [])

    def crash(self, stop: Stop, diagnosis: Diagnosis) -> Iterator[Text]:
        fault = stop.fault
        headline = f"{fault.fault_type if fault else stop.reason} at {where(stop.location)}"
        yield _labelled("crash", "bold red", headline)
        for number, link in enumerate(diagnosis.chain, 1):
            yield Text()
            yield Text.assemble((f"{number:>3}. ", "bold blue"), plain(link.event))
            yield from self._excerpt(link.location, f", at {self._unit} {link.time:,}")
        yield Text()
        if cause := diagnosis.root_cause:
            yield _labelled(f"cause ({cause.kind})", "bold yellow", cause.event)
            yield from self._excerpt(cause.location, is_guilty=True)
            yield from self._callers(cause)
        else:
            yield _labelled("cause not found", "bold yellow", diagnosis.summary)
        yield from self._remarks(stop, diagnosis.notes)

    def _excerpt(
        self, location: Location, when: str = "", is_guilty: bool = False
    ) -> Iterator[Text]:
        yield Text.assemble(("     --> ", "blue"), plain(where(location)), (when, "dim"))
        lines = self._sources.lines(location.file) if location.file else None
        if not lines or not location.line or location.line > len(lines):
            return
        for number in range(max(1, location.line - 2 * is_guilty), location.line + 1):
            text = plain(lines[number - 1]).rstrip()
            yield Text.assemble((f"{number:>8} | ", "blue"), text)
        if is_guilty:
            indent = len(text) - len(text.lstrip())
            carets = " " * indent + "^" * (len(text) - indent)
            yield Text.assemble((f"{'':>8} | ", "blue"), (carets, "bold red"))

    def _callers(self, link: Link) -> Iterator[Text]:
        for frame in link.backtrace[1 : 1 + _CALLERS_SHOWN]:
            relation = "interrupting" if frame.kind == "exception" else "called from"
            yield Text(f"     {relation} {plain(where(frame))}", "dim")

    def _remarks(self, stop: Stop, notes: list[str]) -> Iterator[Text]:
        for line in (stop.console or "").splitlines()[-_CONSOLE_LINES:]:
            yield _labelled("console", "bold", line)
        yield from map(note, dict.fromkeys([*(stop.notes or []), *notes]))
