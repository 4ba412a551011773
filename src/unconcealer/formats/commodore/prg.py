"""PRG files: a load address, then bytes."""

import re
from collections.abc import Iterator
from pathlib import Path

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.program import Program, Segment
from unconcealer.core.symbols import SymbolTable
from unconcealer.formats.commodore.labels import Labels, merge, read_labels
from unconcealer.formats.lines import LineTable

BASIC_START = 0x0801

_SYMBOL_SUFFIXES = (".dbg", ".lbl", ".vs", ".sym", ".labels")
_SYS_LINE = re.compile(rb"....[^\0]*?\x9e[ (]*([0-9]{1,5})[ )]*[\0:]", re.DOTALL)


def read_prg(path: Path, data: bytes, symbol_file: Path | None) -> Program:
    address, body = int.from_bytes(data[:2], "little"), data[2:]
    if not body or address + len(body) > 0x10000:
        problem = "runs past the end of memory" if body else "is too short to hold a program"
        raise InvalidArgument(f"{path} {problem}.", "Check that it is a PRG file.")
    program = Program(path, "6502", [Segment(address, body)], entry=_entry(address, body))
    files = [read_labels(symbol_file)] if symbol_file else []
    files += _labels_beside(path, program.notes)
    # Debug files tell labels from constants, so they go first.
    files.sort(key=lambda labels: not labels.lines)
    symbols = (symbol for labels in files for symbol in labels.symbols)
    program.symbols = SymbolTable(merge(symbols, program.segments[0].span))
    program.debug = LineTable(line for labels in files for line in labels.lines)
    return program


def _entry(address: int, body: bytes) -> int | None:
    """None for a program in BASIC."""
    if address != BASIC_START:
        return address
    match = _SYS_LINE.match(body)
    return int(match[1]) if match and int(match[1]) <= 0xFFFF else None


def _labels_beside(program: Path, notes: list[str]) -> Iterator[Labels]:
    stems = (program.stem.lower(), program.name.lower())
    for path in sorted(program.parent.iterdir()):
        if path.stem.lower() in stems and path.suffix.lower() in _SYMBOL_SUFFIXES:
            try:
                yield read_labels(path)
            except InvalidArgument as error:
                notes.append(error.message)
