"""Who wrote to an address."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from pydantic import Field

from unconcealer.analysis.writes import WriteEvent, describe_writes, natural_size, write_events
from unconcealer.core import progress
from unconcealer.core.results import Result, Write
from unconcealer.core.target import read_integer
from unconcealer.sessions.inquiries.encodings import Encoding
from unconcealer.sessions.session import Session
from unconcealer.tools.members import Member
from unconcealer.tools.searching import SEARCH_SECONDS, within
from unconcealer.tools.tool import Address, Seconds, tool

Size = Annotated[int, Field(ge=1, le=64)]


class Writes(Result):
    writes: list[Write]
    notes: list[str] | None = None


@tool("causes", is_slow=True)
async def find_last_write(
    session: Session,
    address: Address,
    size: Size | None = None,
    count: Annotated[int, Field(ge=1, le=20)] = 1,
    timeout: Seconds = SEARCH_SECONDS,
) -> Writes:
    """Find who last wrote to an address, by replaying the run so far: the line, the backtrace,
    and the old and new value. It needs no watchpoint, and leaves the session where it is.

    Args:
        address: A number, symbol, symbol+offset, member or local.
        size: Bytes. Default: the size of the variable there.
        count: How many writes, newest first.
        timeout: Seconds to search.
    """
    context = session.context
    start = context.resolve(address)
    size = size or natural_size(context, start)
    await session.target.read_memory(start, size)
    await progress.report(f"Looking for writes to {address}")
    field = address.field if isinstance(address, Member) else None
    found = []
    async with session.timeline.history() as history, within(timeout):
        events = write_events(history, start, size)
        events = _changes(session, events, field, start, size) if field else events
        async with aclosing(events) as newest_first:
            async for event in newest_first:
                found.append(event)
                if len(found) == count:
                    break
        writes = await describe_writes(context, history, start, size, found)
        if field:
            for write in writes:
                write.old_value = field.shown(int(write.old_value, 16))
                write.new_value = field.shown(int(write.new_value, 16))
        oldest = found[-1].before if len(found) == count else history.start
        notes = [
            f"At time {change.before.time} {change.description}, replacing all memory; "
            "writes from before that are listed too."
            for change in history.interventions()
            if change.replaces_everything and change.before >= oldest
        ][-3:]
        if len(found) < count:
            begin = "the program's start" if history.is_complete else "the start of history"
            what = "other " * bool(found) + ("change" if field else "write")
            notes.append(f"No {what} since {begin} (time {oldest.time}).")
    return Writes(writes=writes, notes=notes or None)


async def _changes(
    session: Session, events: AsyncGenerator[WriteEvent], field: Encoding, start: int, size: int
) -> AsyncGenerator[WriteEvent]:
    """A store to a neighbour writes a bit field too, so only a change counts."""
    # They are examined in a second machine, so that the search keeps its place.
    async with aclosing(events), session.timeline.history() as examined:
        async for event in events:
            old = await read_integer(await examined.visit(event.before), start, size)
            new = await read_integer(await examined.visit(event.after), start, size)
            if field.bits(old) != field.bits(new):
                yield event
