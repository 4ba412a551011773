"""Carries breakpoints and watchpoints from one build of a program to the next."""

import re
from collections.abc import Awaitable, Callable, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from unconcealer.core.context import FILE_AND_LINE, ProgramContext, parse_number
from unconcealer.core.errors import DebuggerError, InvalidArgument
from unconcealer.core.program import SourceLine
from unconcealer.core.results import Location
from unconcealer.core.symbols import Symbol
from unconcealer.core.target import Trap, Traps
from unconcealer.sessions.breakpoints import Breakpoint
from unconcealer.sessions.session import Session

_LEAST_LIKENESS = 0.5


class Moved(NamedTuple):
    traps: Traps
    place: str | None = None
    doubt: str | None = None


Anchor = Callable[[Session], Awaitable[Moved]]
"""Finds a point in a new build, or raises an error that says why it cannot."""


class Rebound(NamedTuple):
    lost: dict[int, str]
    """The numbers of those that were deleted, with the reasons."""
    notes: list[str]


def pin(session: Session, point: Breakpoint, place: str) -> None:
    """Notes how the user named it, and keeps its source from before the next edit."""
    point.place = place.strip()
    point.unentered = {at: session.context.unentered_at(place, at) for at in point.places}
    if line := _line_of(session.context, point):
        is_known = session.sources.as_built(line.file) is not None
        is_edited = is_known and session.sources.is_edited(line.file)
        point.edited_source = session.sources.lines(line.file) if is_edited else None


class SavedBreakpoints:
    """Made while the session still has the old build."""

    def __init__(self, session: Session) -> None:
        self._breakpoints = session.breakpoints
        self._anchors = [(point, _anchor(session, point)) for point in session.breakpoints]

    async def rebind(self, session: Session) -> Rebound:
        rebound = Rebound({}, [])
        session.breakpoints.take_over(self._breakpoints)
        for point, anchor in self._anchors:
            try:
                point.traps, place, doubt = await anchor(session)
                if place:
                    pin(session, point, place)
                if point.condition and not point.line:
                    point.condition = await session.expression(point.condition.text, point.places)
            except DebuggerError as error:
                rebound.lost[point.number] = error.message
                session.breakpoints.delete(point.number)
                continue
            point.hit_count = 0
            if doubt:
                rebound.notes.append(f"Breakpoint {point.number} {doubt}.")
        return rebound


def _anchor(session: Session, point: Breakpoint) -> Anchor:
    context, place = session.context, point.place or ""
    if point.line:
        return _interpreted(point, point.line)
    if line := _line_of(context, point):
        return _by_line(session, point, line)
    if _is_breakpoint(point) and context.program.symbols.matching(place):

        async def by_name(new: Session) -> Moved:
            return Moved(_breaks(new.context.resolve_stops(place)), place)

        return by_name
    return _by_address(context, point)


def _interpreted(point: Breakpoint, line: Location) -> Anchor:
    """Such a line carries its own number."""

    async def follow(new: Session) -> Moved:
        condition = point.condition.text if point.condition else None
        traps, test, found = await new.breakpoint_at(f"{line.file}:{line.line}", condition)
        if found.line != line.line:
            raise InvalidArgument(f"Line {line.line} of {line.file} is gone.")
        point.condition = test
        return Moved(traps)

    return follow


def _is_breakpoint(point: Breakpoint) -> bool:
    return all(trap.kind == "execute" and trap.size == 1 for trap in point.traps)


def _breaks(addresses: Iterable[int]) -> Traps:
    return frozenset(Trap("execute", address) for address in addresses)


def _line_of(context: ProgramContext, point: Breakpoint) -> SourceLine | None:
    """The line with code that it was set on, if it was set by line."""
    match = FILE_AND_LINE.fullmatch(point.place or "")
    if not match or not _is_breakpoint(point) or context.program.symbols.matching(match[0]):
        return None
    try:
        return context.statement_from(match[1], int(match[2]))
    except InvalidArgument:  # other symbols were loaded since
        return None


def _by_line(session: Session, point: Breakpoint, line: SourceLine) -> Anchor:
    before = point.edited_source or session.sources.as_built(line.file)
    if point.edited_source and (named := FILE_AND_LINE.fullmatch(point.place or "")):
        line = line._replace(line=int(named[2]))
    function = point.locate(session.context, point.first.address).function

    async def follow(new: Session) -> Moved:
        context, doubt = new.context, None
        file = context.find_file(line.file)
        if before and (after := new.sources.as_built(file)):
            number = moved_line(before, after, line.line)
        else:
            number, doubt = line.line, "kept its line's number: the source as built is not known"
        if number is None:
            raise InvalidArgument(f"Line {line.line} of {line.file} is gone.")
        stops = context.resolve_stops(place := f"{file}:{number}")
        has_slid = context.statement_from(file, number).line != number
        if has_slid and function not in (context.locate_stop(*s).function for s in stops.items()):
            raise InvalidArgument(f"Line {number} of {file} no longer has code.")
        return Moved(_breaks(stops), place, doubt)

    return follow


def moved_line(before: list[str], after: list[str], line: int) -> int | None:
    """Where a line went in an edit, be it changed. Lines count from 1."""
    old, new = (["".join(text.split()) for text in lines] for lines in (before, after))
    index = line - 1
    for kind, low, high, start, stop in SequenceMatcher(None, old, new).get_opcodes():
        if not low <= index < high:
            continue
        if kind != "equal" and old.count(old[index]) == new.count(old[index]) == 1:
            return new.index(old[index]) + 1
        if high - low == stop - start:
            return start + line - low
        likeness = {
            at: SequenceMatcher(None, old[index], new[at]).ratio() for at in range(start, stop)
        }
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best + 1 if best is not None and likeness[best] >= _LEAST_LIKENESS else None
    return None


def _by_address(context: ProgramContext, point: Breakpoint) -> Anchor:
    """The old program is looked at now, since a Commodore's is changed in place."""
    first, place = point.first, point.place or ""
    span = range(first.address, first.address + first.size)
    symbols = context.program.symbols
    named = symbols.named(re.split(r"[+-]", place.lstrip("* "))[0].strip())
    symbol = named or symbols.at(span.start)
    if not symbol or point.owner:
        find = _bare(context, span)
    elif first.kind == "execute" and first.size == 1:
        find = _in_code(context, symbol, span.start)
    else:
        find = _in_data(context, symbol, span)
    kinds = {trap.kind for trap in point.traps}

    async def follow(new: Session) -> Moved:
        found = await find(new)
        traps = frozenset(Trap(kind, found.start, len(found)) for kind in kinds)
        return Moved(traps, place if parse_number(place) is None else None)

    return follow


Finder = Callable[[Session], Awaitable[range]]


def _bare(context: ProgramContext, span: range) -> Finder:
    """A device stays where it is. The stack and the heap do not."""
    loaded, region = context.program.loaded(span.start, len(span)), context.board.region_at(span[0])
    is_dynamic = context.program.elf and region and region.kind == "ram" and not loaded
    address = context.hex(span.start)

    async def find(new: Session) -> range:
        if is_dynamic or new.context.program.loaded(span.start, len(span)) != loaded:
            raise InvalidArgument(f"No symbol says where {address} is in the new build.")
        return span

    return find


def _in_code(context: ProgramContext, symbol: Symbol, address: int) -> Finder:
    offset, before = address - symbol.address, _mnemonics(context, symbol.address, address)

    async def find(new: Session) -> range:
        start = new.context.resolve(symbol.name)
        if offset and _mnemonics(new.context, start, start + offset) != before:
            raise InvalidArgument(f"The code up to {symbol.name}{offset:+} has changed.")
        return range(start + offset, start + offset + 1)

    return find


def _mnemonics(context: ProgramContext, first: int, last: int) -> list[tuple[int, str]]:
    length = max(0, last - first) + context.architecture.longest_instruction
    code = context.program.loaded(first, length) or b""
    listed = context.architecture.listing(code, first)
    return [(i.address - first, i.text.partition(" ")[0]) for i in listed if i.address <= last]


def _in_data(context: ProgramContext, symbol: Symbol, span: range) -> Finder:
    """By the innermost member that holds it all. If it covers that, it also follows its size."""
    program = context.program
    parts = [e for e in program.debug.globals_at(span.start) if e.covers(span.start, len(span))]
    member = parts[-1] if len(parts) > 1 else None
    holder = member or symbol
    offset = span.start - holder.address
    is_whole = not offset and len(span) == holder.size and symbol.kind == "object"
    is_ambiguous = program.symbols.named(symbol.name) != symbol

    async def find(new: Session) -> range:
        if is_ambiguous:
            raise InvalidArgument(f"Several symbols are named {symbol.name}.")
        if member:
            found, whole = (
                await new.member(member.name),
                new.context.program.symbols.named(symbol.name),
            )
            if whole and not whole.covers(found.start):
                raise InvalidArgument(f"{symbol.name} no longer reaches to {member.name}.")
        else:
            start, now = new.context.resolve(symbol.name), new.context.program.symbols
            found = range(start, start + (now.named(symbol.name) or symbol).size)
        if is_whole and found:
            return found
        if symbol.kind == "object" and len(found) <= offset < holder.size:
            raise InvalidArgument(f"{holder.name} no longer has a byte {offset}.")
        return range(found.start + offset, found.start + offset + len(span))

    return find
