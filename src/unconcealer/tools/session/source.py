"""The program's source files."""

import re
from typing import Annotated

from pydantic import Field

from unconcealer.analysis.backtrace import describe
from unconcealer.core.errors import InvalidArgument, Unsupported
from unconcealer.core.program import SourceLine
from unconcealer.core.results import Result
from unconcealer.sessions.commodore import basic
from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.sessions.patterns import matching
from unconcealer.sessions.session import Session
from unconcealer.tools.replies import truncate_to_fit
from unconcealer.tools.tool import Address, tool

_LONGEST_LINE = 400
_MOVED = "Put the source tree beside the program, or rebuild it where the sources are."
_NO_LINES = "Build the program with debug information (-g)."


class Line(Result):
    line: int
    text: str


class Excerpt(Result):
    file: str
    line: int
    lines: list[Line]
    truncated: bool | None = None
    notes: list[str] | None = None


class Match(Line):
    file: str


class Matches(Result):
    matches: list[Match]
    total: int
    truncated: bool | None = None
    notes: list[str] | None = None


@tool("looking")
async def show_source(
    session: Session,
    location: Address | None = None,
    context: Annotated[int, Field(ge=0, le=500)] = 5,
) -> Excerpt:
    """Show the source around a place.

    Args:
        location: A function, file:line, file or address. Default: frame 0 of the backtrace.
            BASIC lists a BASIC program.
        context: Lines before and after.
    """
    if isinstance(session, CommodoreSession) and (
        listing := await _basic(session, location, context)
    ):
        return listing
    file, line = await _source_of(session, location)
    text = session.sources.lines(file)
    if text is None:
        raise Unsupported(f"The source file {file} cannot be found.", _MOVED)
    edited = session.sources.edit_notes([file])
    if not 0 < line <= len(text):
        raise InvalidArgument(f"{file} has {len(text)} lines, and no line {line}.", *edited)
    numbers = range(max(1, line - context), min(len(text), line + context) + 1)
    lines = [Line(line=number, text=text[number - 1][:_LONGEST_LINE]) for number in numbers]
    shown = truncate_to_fit(sorted(lines, key=lambda near: abs(near.line - line)))
    shown.sort(key=lambda near: near.line)
    return Excerpt(
        file=file,
        line=line,
        lines=shown,
        truncated=len(shown) < len(lines) or None,
        notes=edited or None,
    )


@tool("looking")
async def search_source(
    session: Session,
    pattern: Annotated[str, Field(min_length=1, max_length=4096)],
    max_results: Annotated[int, Field(ge=1, le=1000)] = 50,
) -> Matches:
    """Search the source files that the program was built from.

    Args:
        pattern: Text, or a regular expression.
        max_results: The most lines to list.
    """
    files = {file: session.sources.lines(file) for file in session.context.program.debug.files()}
    if not files:
        raise Unsupported("The program names no source files.", _NO_LINES)
    missing = [file for file, text in files.items() if text is None]
    if len(missing) == len(files):
        raise Unsupported(f"No source file can be found, such as {missing[0]}.", _MOVED)
    lines = [(f, n, text) for f in files for n, text in enumerate(files[f] or (), 1)]
    found = [lines[index] for index in await matching(pattern, [text for _, _, text in lines])]
    shown = truncate_to_fit(
        Match(file=file, line=line, text=text[:_LONGEST_LINE])
        for file, line, text in found[:max_results]
    )
    note = f"{len(missing)} of {len(files)} source files cannot be found, and were not searched."
    return Matches(
        matches=shown,
        total=len(found),
        truncated=len(shown) < len(found) or None,
        notes=[note] * bool(missing) + session.sources.edit_notes(m.file for m in shown) or None,
    )


async def _basic(session: CommodoreSession, location: str | None, context: int) -> Excerpt | None:
    named = basic.line_named(location or "")
    is_whole = (location or "").strip().upper() == basic.FILE
    if named is None and not is_whole and (location is not None or not session.is_basic):
        return None
    if named is None:
        crash = session.present_crash
        named = await basic.current_line(session.live) or (crash and crash.location.line) or 0
    line = await basic.existing_line(session.live, named)
    lines = [Line(line=n, text=text) for n, text in (await basic.lines_of(session.live)).items()]
    at = next(index for index, listed in enumerate(lines) if listed.line == line)
    shown = truncate_to_fit(
        wanted := lines if is_whole else lines[max(0, at - context) : at + context + 1]
    )
    return Excerpt(
        file=basic.FILE, line=line, lines=shown, truncated=len(shown) < len(wanted) or None
    )


async def _source_of(session: Session, location: str | None) -> SourceLine:
    context = session.context
    if location is None:
        frame = describe(context, await session.stack(1), True, session.driver.unentered_calls)[0]
        if frame.file and frame.line:
            return SourceLine(frame.file, frame.line)
        location = frame.address
    location = location.strip()
    if not context.program.symbols.named(location):
        if match := re.fullmatch(r"(.+):([0-9]{1,9})", location):
            return SourceLine(context.find_file(match[1]), int(match[2]))
        if re.fullmatch(r".+\.[A-Za-z]\w{0,3}", location):
            return SourceLine(context.find_file(location), 1)
    span = context.program.debug.line_at(address := context.resolve(location))
    if not span:
        raise Unsupported(f"{location} has no source line.", f"Call disassemble. {_NO_LINES}")
    return context.scope_of_stop(address).source or span.source
