"""Reads a Commodore program of any supported kind."""

from pathlib import Path

from unconcealer.core.program import Program
from unconcealer.formats.commodore.prg import BASIC_START, read_prg


def read_commodore(path: Path, data: bytes, symbol_file: Path | None) -> Program | None:
    """None if the file is not for a Commodore."""
    if path.suffix.lower() == ".prg" or data.startswith(BASIC_START.to_bytes(2, "little")):
        return read_prg(path, data, symbol_file)
    return None
