"""Reads a program of any supported kind."""

from pathlib import Path

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.files import read_file
from unconcealer.core.program import Program
from unconcealer.formats.commodore.programs import read_commodore
from unconcealer.formats.elf.reader import MAGIC, read_elf


def read_program(path: Path, symbol_file: Path | None = None) -> Program:
    data = read_file(path)
    if data.startswith(MAGIC):
        program = read_elf(path, data)
        if symbol_file:
            described = read_elf(symbol_file, read_file(symbol_file))
            program.symbols, program.debug = described.symbols, described.debug
            program.notes, program.elf = described.notes, described.elf
        return program
    if not _is_text(data) and (commodore := read_commodore(path, data, symbol_file)):
        return commodore
    kind = "empty" if not data else "a text file" if _is_text(data) else "of no known format"
    raise InvalidArgument(
        f"{path} is {kind}, not a program.", "Give firmware as an ELF file, or a Commodore PRG."
    )


def _is_text(data: bytes) -> bool:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return False
    return "".join(text.split()).isprintable()
