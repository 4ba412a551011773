"""GDB's `x`, `whatis` and `ptype`."""

import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, cast

from rich.text import Text

from unconcealer.cli import rendering, tables
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import InvalidArgument
from unconcealer.core.language import Form, in_form
from unconcealer.engines.gdb.viewer import assigns
from unconcealer.report.wording import plain
from unconcealer.sessions.session import Session
from unconcealer.tools.catalogue import find_tool

Caller = Callable[..., Awaitable[Any]]

_UNITS = {"b": 1, "h": 2, "w": 4, "g": 8}
_LONGEST_STRING = 256


async def examine(call: Caller, session: Session, form: str, address: str) -> Iterable[Text]:
    context = session.context
    if not (match := re.fullmatch(r"([0-9]{0,7})([xduotc]?)([bhwgis]?)([xduotc]?)", form)):
        raise InvalidArgument(f"x has no format /{form}.", "Try x/16b, x/4dw, x/5i or x/s.")
    count, style = int(match[1]) if match[1] else None, cast(Form, match[4] or match[2] or "x")
    has_words = context.architecture.word_size >= 4
    letter = match[3] or ("w" if has_words and style not in "xc" else "b")
    if letter == "i":
        listing = await call(find_tool("disassemble"), location=address, count=count)
        return rendering.render(listing, session.sources)
    unit = _UNITS.get(letter, 1)
    count = count if style == "x" else count or 1
    length = _LONGEST_STRING if letter == "s" else count and count * unit
    memory = await call(find_tool("read_memory"), address=address, length=length)
    data = bytes.fromhex(memory.data)
    if letter == "s":
        string = data.partition(b"\0")[0]
        return tables.outline({memory.address: repr(string)[1:]})
    more = {"cut short at": memory.next_address}
    if style == "x":
        return [*rendering.hex_dump(memory.address, data, unit), *tables.outline(more)]
    return [*_numbers(context, memory.address, data, unit, style), *tables.outline(more)]


def _numbers(
    context: ProgramContext, address: str, data: bytes, unit: int, style: Form
) -> Iterable[Text]:
    start, width, rows = context.resolve(address), min(16, 8 * unit), []
    for offset in range(0, len(data), width):
        row = data[offset : offset + width]
        units = (row[at : at + unit] for at in range(0, len(row), unit))
        numbers = (int.from_bytes(one, "little", signed=style == "d") for one in units)
        shown = "  ".join(in_form(number, style, unit) for number in numbers)
        rows.append([context.hex(start + offset), shown])
    return tables.columns(rows, ["blue", ""])


async def type_of(call: Caller, values: dict[str, Any]) -> list[Text]:
    if re.match(r"(struct|union|enum|class)\s", expression := values.get("expression", "")):
        raise InvalidArgument("That is a type.", "Name a variable that has it.")
    if assigns(expression):
        raise InvalidArgument("That would assign.", "Name only the variable.")
    found = await call(find_tool("evaluate"), **values)
    members = (f"  {name}: {part.type}" for name, part in (found.members or {}).items())
    return [Text(plain(line)) for line in (f"type = {found.type or 'unknown'}", *members)]
