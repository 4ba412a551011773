"""Lays out any tool's result for a terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from rich.syntax import Syntax
from rich.text import Text

from unconcealer.cli import tables
from unconcealer.core.results import Diagnosis, Frame, Result, Stop
from unconcealer.core.settings import Settings
from unconcealer.debuginfo.sources import Sources
from unconcealer.report.verdict import Page, labelled, note
from unconcealer.report.wording import plain, plain_lines, when, where, within
from unconcealer.tools.causes.writes import Writes
from unconcealer.tools.session.breakpoints import BreakpointSet
from unconcealer.tools.session.console import Console
from unconcealer.tools.session.looking import Backtrace, Evaluated, Listing, Memory, TypedValue
from unconcealer.tools.session.reloading import Reloaded
from unconcealer.tools.session.running import Stepped
from unconcealer.tools.session.sessions import Started
from unconcealer.tools.session.source import Excerpt
from unconcealer.tools.tool import Tool
from unconcealer.tools.vice.code import Disassembly
from unconcealer.tools.vice.display import Screenshot
from unconcealer.tools.vice.memory import Contents

_ROW = 16
_LEXERS = {".s": "ca65", ".asm": "ca65", ".a": "ca65"}


def welcome(started: Started, advice: str = "") -> Iterator[Text]:
    about = f"on {started.machine} ({started.cpu}), halted at {where(started.location)}"
    yield labelled(plain(started.name), "bold", about)
    yield from map(note, started.notes)
    if advice:
        yield Text(advice, "dim")


def render_remote(tool: Tool, value: dict[str, Any], settings: Settings) -> Iterator[Text]:
    try:
        result = tool.result_type.model_validate(value)
    except ValidationError:  # the server may be of another version
        return tables.outline(value)
    return render(result, Sources(Path.cwd() / "program", settings))


def render(result: Result, sources: Sources) -> Iterator[Text]:
    page = Page(sources)
    match result:
        case Started():
            yield from welcome(result)
        case Reloaded():
            yield from _stop(result, page)
            for point in result.lost:
                yield labelled(f"{point.kind} {point.number} is deleted", "yellow", point.reason)
        case Stop():
            yield from _stop(result, page)
            if isinstance(result, Stepped) and result.returned:
                yield labelled("returned", "bold", plain(result.returned))
        case Diagnosis():
            yield from page.diagnosis(result)
        case Writes():
            yield from _writes(result, page)
        case BreakpointSet():
            yield labelled(f"breakpoint {result.number}", "bold", where(result.location))
        case Evaluated():
            yield from _value(result.expression, result)
        case Console():
            yield Text(plain_lines(result.text).removesuffix("\n"))
            yield from tables.outline({"found": result.found, "truncated": result.truncated})
            if result.stop and (result.stop.is_crash or not result.found):
                yield from _stop(result.stop, page)
        case Screenshot():
            yield Text(plain(result.path or "Give a `path` to save the picture."))
        case _:
            yield from _listing(result)


def _listing(result: Result) -> Iterator[Text]:
    match result:
        case Backtrace():
            yield from map(_frame, result.frames)
        case Memory():
            yield from hex_dump(result.address, bytes.fromhex(result.data))
        case Contents():
            yield from hex_dump(f"${result.address:04X}", bytes.fromhex("".join(result.data)))
        case Excerpt():
            yield from _source(result)
            yield from map(note, result.notes or ())
        case Disassembly():
            yield from (Text(plain(line.text)) for line in result.lines)
        case Listing():
            rows = [[i.address, i.bytes, i.text, i.function or ""] for i in result.instructions]
            yield from tables.columns(rows, ["blue", "dim", "", "dim"])
        case _:
            yield from tables.outline(result.as_json())
            return
    if getattr(result, "truncated", None):
        yield note("There is more than is shown.")


def _value(name: str, value: Evaluated | TypedValue, indent: str = "") -> Iterator[Text]:
    yield Text.assemble(indent, (plain(name), "cyan"), " = ", plain(value.value))
    parts = value.members or {f"[{n}]": part for n, part in enumerate(value.elements or ())}
    for label, part in parts.items():
        yield from _value(label, part, indent + "  ")


def _stop(stop: Stop, page: Page) -> Iterator[Text]:
    if stop.reason == "running":
        yield Text("running", "bold green")
        return
    title = stop.reason.replace("_", " ") + (f" {stop.breakpoint}" if stop.breakpoint else "")
    details = []
    if fault := stop.fault:
        address = f" at address {fault.fault_address}" if fault.fault_address else ""
        details += [fault.fault_type + address, *fault.decoded.values()]
    if stop.new_value is not None:
        details.append(" -> ".join(filter(None, (stop.old_value, stop.new_value))))
    if stop.exit_code is not None:
        details.append(f"status {stop.exit_code}")
    style = "bold red" if stop.is_crash else "bold"
    if stop.reason != "step":
        yield labelled(title, style, "; ".join(details)) if details else Text(title, style)
    address = f", at {stop.location.address}" if stop.location.file else ""
    yield from page.place(stop.location, within(stop) + address)
    if stop.gap:
        yield labelled("not emulated", "bold yellow", f"{stop.gap.summary} {stop.gap.hint}")
    yield from page.remarks(stop, [])


def _writes(result: Writes, page: Page) -> Iterator[Text]:
    for write in result.writes:
        by = ", by the debugger" if write.by_debugger else ""
        by += f", by {write.by_dma}, set up here" if write.by_dma else ""
        yield labelled(write.address, "bold", f"{write.old_value} -> {write.new_value}{by}")
        yield from page.place(write.location, f", at {when(write)}")
        yield from page.callers(write.backtrace)
    if not result.writes:
        yield Text("No write was found.")
    yield from map(note, result.notes or ())


def _frame(frame: Frame) -> Text:
    arguments = ", ".join(f"{name}={value}" for name, value in (frame.arguments or {}).items())
    return Text.assemble(
        (f"#{frame.level:<3}", "bold"),
        (f"{frame.address}  " if frame.file else "", "blue"),
        plain(where(frame)),
        (plain(f" ({arguments})") if arguments else "", "cyan"),
        (" [interrupted]" if frame.kind == "exception" and frame.level else "", "yellow"),
    )


def _source(excerpt: Excerpt) -> Iterator[Text]:
    code = "\n".join(plain(line.text) for line in excerpt.lines)
    lexer = _LEXERS.get(Path(excerpt.file).suffix) or Syntax.guess_lexer(excerpt.file)
    coloured = Syntax(code, lexer, theme="ansi_dark").highlight(code).split(allow_blank=True)
    yield Text(plain(excerpt.file), "bold")
    for line, text in zip(excerpt.lines, coloured, strict=False):
        marker = "=>" if line.line == excerpt.line else ""
        yield Text.assemble((f"{marker:<2}", "bold red"), (f"{line.line:>6} | ", "blue"), text)


def hex_dump(address: str, data: bytes, unit: int = 1) -> Iterator[Text]:
    """Rows are labelled in the style of `address`. Units are little-endian."""
    prefix, case = ("$", "X") if address.startswith("$") else ("0x", "x")
    digits = address.removeprefix(prefix)
    for offset in range(0, len(data), _ROW):
        row = data[offset : offset + _ROW]
        values = " ".join(row[at : at + unit][::-1].hex() for at in range(0, len(row), unit))
        yield Text.assemble(
            (f"{prefix}{int(digits, 16) + offset:0{len(digits)}{case}}  ", "blue"),
            values.ljust(_ROW * 2 + _ROW // unit + 1),
            ("".join(chr(byte) if 32 <= byte < 127 else "." for byte in row), "dim"),
        )
