"""Breakpoints and watchpoints."""

from typing import Annotated, Literal

from pydantic import Field

from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import InvalidArgument
from unconcealer.core.results import Location, Result
from unconcealer.core.target import Trap
from unconcealer.sessions.breakpoints import Breakpoint
from unconcealer.sessions.rebinding import pin
from unconcealer.sessions.session import Session
from unconcealer.tools.members import Member
from unconcealer.tools.replies import truncate_to_fit
from unconcealer.tools.tool import Address, Done, tool


class BreakpointSet(Result):
    number: int
    location: Location


class WatchpointSet(Result):
    number: int
    address: str
    size: int


class ListedBreakpoint(Result):
    number: int
    kind: Literal["breakpoint", "watchpoint"]
    location: Location
    condition: str | None = None
    hit_count: int
    enabled: bool
    temporary: bool | None = None
    ignore_count: int | None = None
    symbol: str | None = None
    size: int | None = None
    access: str | None = None


class BreakpointList(Result):
    breakpoints: list[ListedBreakpoint]
    total: int
    truncated: bool | None = None


@tool("running", "changes")
async def set_breakpoint(
    session: Session,
    location: Address,
    condition: str | None = None,
    temporary: bool = False,
    ignore_count: Annotated[int, Field(ge=0)] = 0,
) -> BreakpointSet:
    """Stop whenever execution reaches a place.

    Args:
        location: A function (past its prologue), file:line, label or address. *name is exact.
            BASIC:10 is a line of BASIC.
        condition: Stop only if this expression is true.
        temporary: Delete it at its first stop.
        ignore_count: Let this many hits pass first.
    """
    traps, test, place = await session.breakpoint_at(location, condition)
    await session.make_room(traps)
    added = session.breakpoints.add(traps, test, temporary, ignore_count)
    pin(session, added, location)
    added.line = place if added.first.kind != "execute" else None
    return BreakpointSet(number=added.number, location=place)


@tool("running", "changes")
async def set_watchpoint(
    session: Session,
    address: Address,
    size: Annotated[int, Field(ge=1, le=1 << 20)] | None = None,
    access: Literal["write", "read", "access"] = "write",
    condition: str | None = None,
) -> WatchpointSet:
    """Stop when memory is accessed, with the accessing line and the old and new value.
    For a write that has already happened, call find_last_write.

    Args:
        address: A number, symbol, symbol+offset, member or local.
        size: Bytes. Default: 4, or less for a smaller variable; 1 on a Commodore.
        access: What to stop on.
        condition: Stop only if this expression is true after the access.
    """
    context = session.context
    start = context.resolve(address)
    size = size or _default_size(context, start)
    if start + size > 1 << 8 * context.architecture.word_size:
        raise InvalidArgument(f"{size} bytes at {address} run past the end of memory.")
    test = await session.expression(condition) if condition else None
    await session.make_room(traps := frozenset({Trap(access, start, size)}))
    added = session.breakpoints.add(traps, test)
    pin(session, added, address)
    if isinstance(address, Member):
        added.field, added.owner = address.field, address.owner
    return WatchpointSet(number=added.number, address=context.hex(start), size=size)


@tool("running", "destroys")
async def change_breakpoint(
    session: Session,
    number: int,
    enabled: bool | None = None,
    condition: str | None = None,
    ignore_count: Annotated[int, Field(ge=0)] | None = None,
) -> ListedBreakpoint:
    """Change a breakpoint or watchpoint. What is left out stays.

    Args:
        number: The number that it was given.
        enabled: Whether it stops.
        condition: A new one. Empty removes it.
        ignore_count: Let this many more hits pass.
    """
    point = session.breakpoints.get(number)
    if enabled and not point.enabled:
        await session.make_room(point.traps)
    if condition is not None and (line := point.line):  # its test also picks out the line
        place = f"{line.file}:{line.line}"
        _, point.condition, _ = await session.breakpoint_at(place, condition or None)
    elif condition is not None:
        point.condition = await session.expression(condition, point.places) if condition else None
    if enabled is not None:
        point.enabled = enabled
    if ignore_count is not None:
        point.ignore_count = ignore_count
    return listed(session.context, point)


@tool("running", "destroys")
async def delete_breakpoint(session: Session, number: int) -> Done:
    """Remove a breakpoint or watchpoint.

    Args:
        number: The number that it was given.
    """
    session.breakpoints.delete(number)
    return Done()


@tool("running")
async def list_breakpoints(session: Session) -> BreakpointList:
    """List the breakpoints and watchpoints, and how often each was hit."""
    points = [listed(session.context, point) for point in session.breakpoints]
    shown = truncate_to_fit(points)
    return BreakpointList(
        breakpoints=shown, total=len(points), truncated=len(shown) < len(points) or None
    )


def _default_size(context: ProgramContext, address: int) -> int:
    if context.architecture.word_size < 4:
        return 1
    symbol = context.program.symbols.at(address)
    is_variable = symbol and symbol.kind == "object" and symbol.address == address
    return min(4, symbol.size or 4) if symbol and is_variable else 4


def listed(context: ProgramContext, point: Breakpoint) -> ListedBreakpoint:
    trap = point.first
    is_watch = trap.kind != "execute" and not point.line
    return ListedBreakpoint(
        number=point.number,
        kind="watchpoint" if is_watch else "breakpoint",
        location=Location(address=context.hex(trap.address))
        if is_watch
        else point.locate(context, trap.address),
        condition=(point.condition.text or None) if point.condition else None,
        hit_count=point.hit_count,
        enabled=point.enabled,
        temporary=point.temporary or None,
        ignore_count=point.ignore_count or None,
        symbol=context.name_of(trap.address) if is_watch else None,
        size=trap.size if is_watch else None,
        access=trap.kind if is_watch else None,
    )
