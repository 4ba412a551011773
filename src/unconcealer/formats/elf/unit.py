"""One compilation unit's lines and functions, each parsed at first need."""

import posixpath
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.lineprogram import LineProgram, LineState

from unconcealer.core.program import LineSpan, SourceLine
from unconcealer.formats.elf import entries
from unconcealer.formats.lines import LineTable

_BLOCKS = ("DW_TAG_lexical_block", "DW_TAG_inlined_subroutine")


class Unit:
    def __init__(self, unit: CompileUnit, is_linked: Callable[[int], bool]) -> None:
        self._unit = unit
        self._is_linked = is_linked

    @cached_property
    def _line_program(self) -> LineProgram | None:
        return self._unit.dwarfinfo.line_program_for_CU(self._unit)

    @cached_property
    def files(self) -> dict[int, str]:
        """By the numbers that the unit uses, which start at 1 before DWARF 5."""
        if not self._line_program:
            return {}
        header = self._line_program.header
        first = 0 if header["version"] >= 5 else 1
        root = _text(entries.value(self._unit.get_top_DIE(), "DW_AT_comp_dir") or b"")
        folders = [""] * first + [_text(folder) for folder in header["include_directory"]]
        return {
            number: posixpath.normpath(
                posixpath.join(root, folders[file.dir_index], _text(file.name))
            )
            for number, file in enumerate(header["file_entry"], first)
        }

    @cached_property
    def lines(self) -> LineTable:
        return LineTable(
            LineSpan(row.address, following.address, source, bool(row.is_stmt))
            for rows in self._sequences()
            if self._is_linked(rows[0].address)
            for row, following in pairwise(rows)
            if (source := self.source(row.file, row.line))
        )

    def source(self, file: int | None, line: int | None) -> SourceLine | None:
        return SourceLine(self.files[file], line) if file in self.files and line else None

    def blocks_at(self, address: int) -> list[DIE]:
        """The function at an address, then the blocks and inlined calls that hold it."""
        found = next((die for span, die in self._functions if address in span), None)
        blocks = []
        while found:
            blocks.append(found)
            inner = (child for child in found.iter_children() if child.tag in _BLOCKS)
            found = next((child for child in inner if entries.covers(child, address)), None)
        return blocks

    @cached_property
    def _functions(self) -> list[tuple[range, DIE]]:
        return [
            (span, die)
            for die in _subprograms(self._unit.get_top_DIE())
            for span in entries.code_ranges(die)
            if self._is_linked(span.start)
        ]

    def _sequences(self) -> Iterator[list[LineState]]:
        rows: list[LineState] = []
        for entry in self._line_program.get_entries() if self._line_program else ():
            if entry.state:
                rows.append(entry.state)
                if entry.state.end_sequence:
                    yield rows
                    rows = []


def _subprograms(parent: DIE) -> Iterator[DIE]:
    for child in parent.iter_children():
        if child.tag == "DW_TAG_subprogram":
            yield child
        elif child.tag == "DW_TAG_namespace":
            yield from _subprograms(child)


def _text(path: bytes) -> str:
    return path.decode(errors="replace").replace("\\", "/")
