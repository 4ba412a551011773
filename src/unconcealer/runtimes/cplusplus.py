"""Exceptions that end a C++ program, as libstdc++ keeps and raises them."""

import contextlib
import re
from collections.abc import Iterable

from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault
from unconcealer.core.target import Machine, read_integer, read_string

TERMINATE, THROW, CATCH = "std::terminate", "__cxa_throw", "__cxa_begin_catch"

_RAISER = re.compile(r"std::__throw_(\w+?)(?:_fmt)?")
_CAUGHT = "eh_globals"
_WITH_MESSAGE = ("std::runtime_error", "std::logic_error")
_HEADER_WORDS, _MOST_BASES, _LONGEST = 64, 8, 200


def is_of_missing_value(exception: str) -> bool:
    """As of an empty `optional` or `function`, and unlike an index that was worked out wrongly."""
    return exception.endswith(("_access", "_call", "_cast", "_weak_ptr"))


def raised_among(functions: Iterable[str]) -> str | None:
    """What the library raises for a failed check. Built without exceptions, it aborts."""
    return next((f"std::{found[1]}" for found in map(_RAISER.fullmatch, functions) if found), None)


async def current_exception(context: ProgramContext, machine: Machine) -> str | None:
    """Its type and message, on entry to `TERMINATE`, which counts as its handler."""
    symbols, size = context.program.symbols, context.architecture.word_size

    async def word(address: int, index: int = 0) -> int:
        return await read_integer(machine, address + index * size, size)

    def type_name(info: int) -> str:
        symbol = symbols.at(info)
        name = symbol.name if symbol and symbol.address == info else ""
        return name.partition("typeinfo for ")[2]

    async def has_message(info: int) -> bool:
        for _ in range(_MOST_BASES):
            if (name := type_name(info)) in ("", *_WITH_MESSAGE):
                return bool(name)
            info = await word(info, 2)  # its only base
        return False

    async def message(header: int, info: int) -> str:
        """The header's size differs by ABI, so the object is known by its virtual table."""
        for index in range(1, _HEADER_WORDS):
            table = await word(header, index)
            if context.program.is_read_only(table - size) and await word(table, -1) == info:
                text = await read_string(machine, await word(header, index + 1), _LONGEST)
                return f'("{text.decode(errors="replace")}")'
        return ""

    with contextlib.suppress(MemoryFault):
        header = await word(caught.address) if (caught := symbols.named(_CAUGHT)) else 0
        if header and (name := type_name(info := await word(header))):
            return name + (await message(header, info) if await has_message(info) else "")
    return None
