"""The one way in for every front end: checks a call, and carries it out."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from unconcealer.core import progress
from unconcealer.core.errors import (
    DebuggerError,
    EmulatorLost,
    InvalidArgument,
    Unsupported,
    WrongState,
    unknown,
)
from unconcealer.core.results import Result
from unconcealer.engines.process import full_disk
from unconcealer.sessions.chip.session import ChipSession
from unconcealer.sessions.commodore.opening import current_commodore
from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.sessions.session import Session
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.abilities import check_able
from unconcealer.tools.catalogue import find_tool
from unconcealer.tools.members import locate_member
from unconcealer.tools.tool import Tool
from unconcealer.tools.warnings import add_warnings

log = logging.getLogger(__name__)

_MAKE_ROOM = "Free some room there, or start again with TMPDIR on another disk."


async def call(
    workbench: Workbench,
    name: str,
    arguments: Mapping[str, Any],
    on_progress: progress.Listener | None = None,
) -> Result:
    """Raises nothing but `DebuggerError`."""
    tool = find_tool(name)
    values = validate(tool, arguments)
    log.debug("Calling %s", tool.name)
    with explaining_errors(tool.name), progress.reporting_to(on_progress):
        work = _run(workbench, tool, values)
        return await (work if tool.is_slow else asyncio.shield(work))


@contextlib.contextmanager
def explaining_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, Unsupported, EmulatorLost) as error:
        if full := full_disk():  # an emulator does not say why it could not write
            cause = error.message if isinstance(error, DebuggerError) else error.strerror
            raise WrongState(f"{full} {name} failed: {cause}", _MAKE_ROOM) from error
        if isinstance(error, DebuggerError):
            raise
        raise DebuggerError(f"{name} failed: {error}.", "Check the disk and its rights.") from error
    except DebuggerError:
        raise
    except Exception as error:
        log.debug("%s failed", name, exc_info=True)
        raise DebuggerError(
            f"{name} met a bug in unconcealer: {error!r}.",
            "Please report it, with the log that --verbose writes.",
        ) from error


async def _run(workbench: Workbench, tool: Tool, values: dict[str, Any]) -> Result:
    if not issubclass(tool.context_type, Session):
        return await tool.function(workbench, **values)
    if tool.context_type is CommodoreSession:
        session: Session = await current_commodore(workbench)
    else:
        session = workbench.get(values.pop("session", None))
    check_able(session, tool)
    if tool.context_type is ChipSession and not isinstance(session, ChipSession):
        raise Unsupported(
            f"{tool.name} is for chips, and {session.name} is on {session.context.board.name}.",
            "Start a session with `chip`.",
        )
    if not isinstance(session, tool.context_type):
        raise Unsupported(f"{tool.name} is for firmware, and {session.name} is a Commodore.")
    try:
        if tool.drives:
            result = await tool.function(session, **values)
        else:
            async with session.driver.paused():
                result = await tool.function(session, **await locate_member(session, tool, values))
    except EmulatorLost:
        session.is_lost = not await _answers(session)
        raise
    if session in workbench:  # else it has been reloaded
        add_warnings(session, tool, result)
    return result


async def _answers(session: Session) -> bool:
    """Whether the live machine is there: what was lost may have been a scratch copy."""
    memory = session.context.board.memory
    try:
        async with session.driver.paused():
            await session.target.read_memory(
                session.context.program.segments[0].address if not memory else memory[0].start, 1
            )
    except DebuggerError as error:
        return not isinstance(error, EmulatorLost)
    return True


def validate(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    fields = tool.fields
    for name in arguments:
        if name not in fields:
            hint = f"{tool.name} takes: {', '.join(fields) or 'none'}."
            raise unknown("argument", name, fields, hint)
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return dict(tool.parameters.model_validate(given))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        about = fields[str(problem["loc"][0])].description
        if problem["type"] == "missing":
            raise InvalidArgument(f"{tool.name} needs `{where}`.", about or "") from None
        cause = problem["msg"].removeprefix("Value error, ")
        raise InvalidArgument(f"Bad `{where}` for {tool.name}: {cause}.", about or "") from None
