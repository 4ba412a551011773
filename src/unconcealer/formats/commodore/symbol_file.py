"""What a symbol file holds, whatever its format."""

from dataclasses import dataclass, field
from pathlib import Path

from unconcealer.core.program import LineSpan
from unconcealer.core.symbols import Symbol
from unconcealer.formats.commodore.c_types import Function, Variable

ADDRESSES = 0x10000


@dataclass
class Labels:
    format: str
    symbols: list[Symbol]
    lines: list[LineSpan] = field(default_factory=list)
    aliases: list[Symbol] = field(default_factory=list)
    """The plain names of symbols that are listed with their scopes."""
    sections: list[range] = field(default_factory=list)
    """No label reaches beyond the end of one."""
    overlay: range = range(0)
    """The variables, if they share their place with code that has run by then."""
    imports: dict[str, list[int]] = field(default_factory=dict)
    """Names from a library with no symbols of its own, and the instructions that use each."""
    knows_constants: bool = False
    """Otherwise `lives = 3` looks like a label in the zero page."""
    variables: list[Variable] = field(default_factory=list)
    """The globals of C."""
    functions: list[Function] = field(default_factory=list)
    expansions: list[LineSpan] = field(default_factory=list)
    """The lines of macros' bodies, wherever they were used."""
    constants: set[str] = field(default_factory=set)
    """Names that the source gives a number. They name no code, whatever another file says."""
    files: dict[Path, bytes] = field(default_factory=dict)
    """As a program's."""


def is_in_memory(item: Symbol | LineSpan) -> bool:
    if isinstance(item, Symbol):
        return 0 <= item.address < ADDRESSES and item.size >= 0
    return 0 <= item.start < item.end <= ADDRESSES
