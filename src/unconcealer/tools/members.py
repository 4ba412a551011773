"""A causal chain names locals and members (`jobs[2].run`), so tools take them as addresses."""

import contextlib
import re
from typing import Any

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.program import Extent
from unconcealer.sessions.breakpoints import DEEPEST_OWNER, Owner
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.sessions.inquiries.encodings import Encoding, encoding_of
from unconcealer.sessions.session import Session
from unconcealer.tools.tool import Tool

_PATH = re.compile(r"&?([A-Za-z_]\w*(?:(?:\.|->)[A-Za-z_]\w*|\[\w+\])*)")
_INDEXED = re.compile(r"^(\w+)\[(\w+)\]")
_REGISTER = re.compile(r"in register \$(\w+)")
_NOT_IN_MEMORY = (
    "Use a breakpoint with a condition on it, ask build_causal_chain (`why`) for its origin, "
    "or make it volatile."
)


class Member(str):
    """An address, with what the name that it stands for says besides."""

    field: Encoding | None = None
    owner: Owner | None = None


async def locate_member(session: Session, tool: Tool, values: dict[str, Any]) -> dict[str, Any]:
    """The same arguments, with a member's address in place of its name, and its size."""
    match = _PATH.fullmatch(str(values.get("address", "")).strip())
    if not match or session.context.program.symbols.matching(path := match[1]):
        return values
    if path.isidentifier() and not await _is_local(session, path):
        return values
    span = await span_of(session, path)
    located = values | {"address": (member := Member(hex(span.start)))}
    if "size" in values:
        member.owner = await owner_of(session, path, span)
    if "size" in values and values["size"] is None:
        size = len(span)
        largest = tool.input_schema["properties"]["size"].get("maximum", size)
        if size > largest:
            raise InvalidArgument(
                f"{path} has {size} bytes, and {tool.name} takes {largest}.",
                "Name a part of it, or give `size`.",
            )
        located["size"] = size or None
        member.field = await bit_field(session, path, span)
    return located


async def span_of(session: Session, path: str, frame: int = 0) -> range:
    try:
        return await session.member(path, frame)
    except InvalidArgument as error:
        if "not located in memory" in error.message and _INDEXED.match(path):
            # For the type of `&p[1]`, GDB wants even the pointer to be in memory.
            with contextlib.suppress(InvalidArgument):
                return await session.member(_INDEXED.sub(r"(*(\1 + \2))", path), frame)
        if register := _REGISTER.search(error.message):
            message = f"{path} is in register {register[1]} here, so it has no address."
        elif "isn't an lvalue" in error.message or "not located in memory" in error.message:
            message = f"{path} is not kept in memory here, so it has no address."
        else:
            raise
        raise InvalidArgument(message, _NOT_IN_MEMORY) from None


async def bit_field(session: Session, path: str, span: range) -> Encoding | None:
    if not re.search(r"(\.|->)\w+$", path):
        return None
    variable = Extent(path, span.start, len(span), "scalar")
    encoding = await encoding_of(session, session.target, variable)
    return encoding if 0 < encoding.width < 8 * len(span) else None


async def owner_of(session: Session, path: str, span: range) -> Owner | None:
    """What a global points to has none: the pointer may dangle, and that is worth a stop."""
    if not await _is_local(session, path):
        return None
    return Owner.of(session.context, await session.stack(DEEPEST_OWNER), span.start)


async def _is_local(session: Session, path: str) -> bool:
    if not isinstance(session, FirmwareSession):
        return False
    names = session.context.program.debug.local_names((await session.stack(1))[0].site)
    return re.split(r"\W", path.lstrip("(*"))[0] in names
