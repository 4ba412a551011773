"""Makes one table of the symbols in several files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from unconcealer.core.program import Program
from unconcealer.core.symbols import Symbol
from unconcealer.formats.commodore.symbol_file import Labels

_ZERO_PAGE, _LONGEST_GUESS = 0x100, 256
_JSR, _JMP = 0x20, 0x4C
_RUNS_ONCE = re.compile(r"init\w*|__CONSTRUCTOR_TABLE__")
"""cc65's start-up code, over which the variables are then laid."""


def merge(files: Sequence[Labels], program: Program, memory: bytes | None) -> list[Symbol]:
    """One symbol to a name and address. A label reaches to the next, or to its section's end."""
    files = sorted(files, key=lambda labels: not labels.knows_constants)
    code = [segment.data for segment in program.segments]
    if memory and not code:
        starts = {s.address for labels in files for s in labels.symbols if s.address >= 0x200}
        code = [memory[start : start + _LONGEST_GUESS] for start in starts]
    used = _zero_page_operands(code)
    constants = set[str]().union(*(labels.constants for labels in files))
    overlay = next(filter(None, (labels.overlay for labels in files)), _overlay(files))
    unique: dict[tuple[str, int], Symbol] = {}
    for labels in files:
        for symbol in (*labels.symbols, *labels.aliases):
            is_unused = symbol.address < _ZERO_PAGE and used and symbol.address not in used
            is_number = symbol.name in constants and program.loaded(symbol.address, 1)
            is_spent = (
                overlay and symbol.address >= overlay.start and _RUNS_ONCE.fullmatch(symbol.name)
            )
            if is_spent or ((is_unused or is_number) and not labels.knows_constants):
                symbol = symbol._replace(kind="constant")
            unique.setdefault((symbol.name, symbol.address), symbol)
    for symbol in (symbol for labels in files for symbol in _called(labels, program)):
        unique.setdefault((symbol.name, symbol.address), symbol)
    sections = [segment.span for segment in program.segments]
    sections += [section for labels in files for section in labels.sections]
    edges = {symbol.address for symbol in unique.values() if symbol.kind != "constant"}
    edges |= {s.address + s.size for s in unique.values() if s.kind == "function"}
    edges |= {section.stop for section in sections if section.stop not in overlay[1:]}
    placed = (v for labels in files for v in labels.variables if v.offset and v.base is None)
    edges |= {(variable.offset or 0) + variable.type.size for variable in placed}
    edges |= {overlay.stop} if overlay else set()
    following = dict(pairwise(sorted(edges)))

    def sized(symbol: Symbol) -> Symbol:
        gap = following.get(symbol.address, symbol.address) - symbol.address
        is_placed = any(symbol.address in section for section in sections)
        if symbol.kind == "label" and not symbol.size and (is_placed or gap <= _LONGEST_GUESS):
            return symbol._replace(size=gap)
        return symbol

    return [sized(symbol) for symbol in unique.values()]


def _called(labels: Labels, program: Program) -> Iterator[Symbol]:
    """A library's routines, by the operands of the instructions that go to them."""
    for name, users in labels.imports.items():
        codes = (program.loaded(user, 3) or b"" for user in users)
        for code in [code for code in codes if len(code) == 3 and code[0] in (_JSR, _JMP)][:1]:
            yield Symbol(name, int.from_bytes(code[1:], "little"), kind="label")


def _overlay(files: Sequence[Labels]) -> range:
    """A file of labels shows it only by the linker's symbols."""
    values = {symbol.name: symbol.address for labels in files for symbol in labels.symbols}
    start = values.get("__BSS_RUN__", 0)
    is_shared = start == values.get("__ONCE_RUN__")
    return range(start, start + values.get("__BSS_SIZE__", 0) * is_shared)


def _zero_page_operands(code: Iterable[bytes]) -> set[int]:
    """The bytes that follow what may be an opcode with a zero-page operand."""
    return {
        operand
        for part in code
        for opcode, operand in pairwise(part)
        if opcode & 0x0C == 0x04 or opcode & 0x0F == 0x01
    }
