"""One compilation unit's lines and functions, each parsed at first need."""

import posixpath
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.dwarf.lineprogram import LineProgram

from unconcealer.core.program import LineSpan, SourceLine
from unconcealer.formats.elf import entries
from unconcealer.formats.elf.line_program import sequences
from unconcealer.formats.elf.skimming import Outline, outlines
from unconcealer.formats.lines import LineTable

_BLOCKS = ("DW_TAG_lexical_block", "DW_TAG_inlined_subroutine")


class Unit:
    def __init__(self, unit: CompileUnit, section: bytes, is_linked: Callable[[int], bool]) -> None:
        self._section = section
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
            LineSpan(address, following[0], source, is_statement)
            for rows in (sequences(self._line_program) if self._line_program else ())
            if self._is_linked(rows[0][0])
            for (address, file, line, is_statement), following in pairwise(rows)
            if (source := self.source(file, line))
        )

    def code_ranges(self) -> list[range]:
        found = sequences(self._line_program) if self._line_program else ()
        return [range(rows[0][0], rows[-1][0]) for rows in found]

    def source(self, file: int | None, line: int | None) -> SourceLine | None:
        return SourceLine(self.files[file], line) if file in self.files and line else None

    def blocks_at(self, address: int) -> list[DIE]:
        """The function at an address, then the blocks and inlined calls that hold it."""
        found = next(
            (die for die in self._functions_near(address) if self._holds(die, address)), None
        )
        blocks = []
        while found:
            blocks.append(found)
            inner = (child for child in found.iter_children() if child.tag in _BLOCKS)
            found = next((child for child in inner if entries.covers(child, address)), None)
        return blocks

    def entry_around(self, position: int) -> DIE:
        """The outermost entry that holds a position in the section."""
        index = bisect_right(self._outlines, position, key=lambda outline: outline.offset)
        return self._unit.get_DIE_from_refaddr(self._outlines[max(0, index - 1)].offset)

    @cached_property
    def _outlines(self) -> list[Outline]:
        return outlines(self._unit, self._section)

    @cached_property
    def _placed_functions(self) -> list[tuple[int, int]]:
        """Each one's address and the offset of its entry, by address."""
        placed = []
        for offset, is_function, start in self._outlines:
            if is_function and start is not None:
                placed.append((start & ~1, offset))
            elif is_function:
                spans = entries.code_ranges(self._unit.get_DIE_from_refaddr(offset))
                placed += [(span.start, offset) for span in spans if span]
        return sorted(pair for pair in placed if self._is_linked(pair[0]))

    def _functions_near(self, address: int) -> Iterator[DIE]:
        placed = self._placed_functions
        last = bisect_right(placed, address, key=lambda pair: pair[0])
        first = bisect_right(placed, (placed[last - 1][0], 0)) if last else 0
        return (self._unit.get_DIE_from_refaddr(offset) for _, offset in placed[first:last])

    def _holds(self, function: DIE, address: int) -> bool:
        spans = entries.code_ranges(function)
        return any(address in span and self._is_linked(span.start) for span in spans)


def _text(path: bytes) -> str:
    return path.decode(errors="replace").replace("\\", "/")
