"""`[]` and `size()` on C++'s containers. GDB would call those, so their members stand in."""

import re
from collections.abc import Awaitable, Callable
from typing import NamedTuple

TypeOf = Callable[[str], Awaitable[str | None]]
"""None for an expression that means nothing."""


class _Layout(NamedTuple):
    elements: str
    size: str
    """With `{0}` for the container."""


_LAYOUTS = (
    _Layout("_M_impl._M_start", "{0}._M_impl._M_finish - {0}._M_impl._M_start"),  # vector
    _Layout("_M_elems", "sizeof({0}._M_elems) / sizeof({0}._M_elems[0])"),  # array
    _Layout("_M_dataplus._M_p", "{0}._M_string_length"),
    _Layout("_M_str", "{0}._M_len"),  # string_view
    _Layout("_M_ptr", "{0}._M_extent._M_extent_value"),  # span
)
LITERAL = re.compile(r"""\"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'""")
_USE = re.compile(rf"(?P<literal>{LITERAL.pattern})|\[|(\.|->)size\(\)")
_LONGEST = 2000  # characters: each nested `size()` doubles the text
_NAME_CHARACTER = re.compile(r"[\w.:$]")


async def with_members(expression: str, type_of: TypeOf) -> str:
    done, rest = "", expression
    while use := _USE.search(rest):
        done, rest = done + rest[: use.start()], rest[use.end() :]
        start = _operand_start(done)
        operand = f"(*{done[start:]})" if use[2] == "->" else done[start:]
        if use["literal"] or not (layout := await _layout_of(operand, type_of)):
            done += use[0]
        elif use[2]:
            done = f"{done[:start]}({layout.size.format(operand)})"
        else:
            done += f".{layout.elements}["
    return done + rest


async def _layout_of(operand: str, type_of: TypeOf) -> _Layout | None:
    """GDB lets `.` pass through a pointer, but `[]` on that is plain C."""
    kind = await type_of(operand) if 0 < len(operand) < _LONGEST else None
    if not kind or re.search(r"(\*( const)?|\])( ?&)?$", kind):
        return None
    for layout in _LAYOUTS:
        # With `[0]`, as a deque and a vector of bits have iterators of the same name.
        if await type_of(f"{operand}.{layout.elements}[0]"):
            return layout
    return None


def _operand_start(text: str) -> int:
    """Of the name, with its members and subscripts, that the text ends in."""
    at, depth = len(text), 0
    while at:
        character = text[at - 1]
        depth += (character in ")]") - (character in "([")
        if text.endswith("->", 0, at):
            at -= 1
        elif depth < 0 or not (depth or character in "([" or _NAME_CHARACTER.match(character)):
            break
        at -= 1
    return at
