"""Files with source lines as well as symbols: of KickAssembler, Oscar64, ACME and llvm-mos."""

import html
import io
import json
import re
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct import ULInt16
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from unconcealer.core.program import LineSpan, SourceLine
from unconcealer.core.symbols import Symbol
from unconcealer.formats.commodore.symbol_file import Labels

_EM_MOS = 6502
_UNQUOTED_KEY = re.compile(r'("(?:[^"\\]|\\.)*")|(\w+)(?=\s*:)')
_ACME_SOURCE = re.compile(r"\s*; \*+ Source: (.*?)\s*$", re.IGNORECASE)
_ACME_CODE = re.compile(r" *(\d+)  ([0-9a-f]{4}) ((?:[0-9a-f]{2})+)(\.\.\.)?", re.IGNORECASE)
_ACME_LABEL = re.compile(r"([^\W\d]\w*)\b(?!\s*=)")
_ACME_TEXT_COLUMN = 32


def kick_assembler(text: str) -> Labels | None:
    if not re.search("<C64debugger", text[:1000], re.IGNORECASE):
        return None

    def rows(element: str) -> Iterator[list[str]]:
        pattern = rf"<{element}\b[^>]*(?<!/)>([^<]*)"
        for content in re.findall(pattern, text, re.IGNORECASE):
            yield from (row.strip().split(",") for row in content.split("\n") if row.strip())

    def address(field: str) -> int:
        return int(field.strip().removeprefix("$"), 16)

    files = {row[0]: html.unescape(",".join(row[1:])) for row in rows("Sources")}
    lines = [
        LineSpan(address(first), address(last) + 1, SourceLine(files[file], int(line)))
        for first, last, file, line, *_ in rows("Block")
        if "KickAss.jar" not in files[file]
    ]
    return Labels("kickasm-dbg", [Symbol(row[2], address(row[1])) for row in rows("Labels")], lines)


def oscar64(text: str) -> Labels | None:
    if not text.lstrip().startswith("{") or '"functions"' not in text:
        return None
    # Older compilers leave one key unquoted.
    document = json.loads(_UNQUOTED_KEY.sub(lambda match: match[1] or f'"{match[2]}"', text))
    symbols, lines = [], []
    for function in document["functions"]:
        start, end = int(function["start"]), int(function["end"])
        symbols.append(Symbol(str(function["name"]), start, end - start, "function"))
        lines += [
            LineSpan(
                int(row["start"]), int(row["end"]), SourceLine(row["source"], int(row["line"]))
            )
            for row in function.get("lines", ())
        ]
    for variable in document.get("variables", ()):
        start, end = int(variable["start"]), int(variable["end"])
        if "base" not in variable:
            symbols.append(Symbol(str(variable["name"]), start, end - start, "object"))
    return Labels("oscar64", symbols, lines, knows_constants=True)


def acme_report(text: str) -> Labels | None:
    file, symbols, waiting = None, list[Symbol](), list[str]()
    lines, is_cut = list[LineSpan](), False
    for row in text.split("\n"):
        if header := _ACME_SOURCE.match(row):
            file = header[1]
        elif file:
            code, label = _ACME_CODE.match(row), _ACME_LABEL.match(row[_ACME_TEXT_COLUMN:])
            if label and not (code and len(label[1]) == 3 and label[1].upper() in _MNEMONICS):
                waiting.append(label[1])
            if code:
                start = int(code[2], 16)
                if is_cut and start > lines[-1].start:  # only eight bytes of a line are listed
                    lines[-1] = lines[-1]._replace(end=start)
                source, is_cut = SourceLine(file, int(code[1])), bool(code[4])
                lines.append(LineSpan(start, start + len(code[3]) // 2, source))
                symbols += [Symbol(name, start) for name in waiting]
                waiting.clear()
            elif re.match(r"\s*(\*\s*=|!macro|!pseudopc)", row[_ACME_TEXT_COLUMN:], re.IGNORECASE):
                waiting.clear()
    return Labels("acme-report", symbols, lines) if file else None


_MNEMONICS = re.findall(
    "...",
    "ADCANDASLBCCBCSBEQBITBMIBNEBPLBRKBVCBVSCLCCLDCLICLVCMPCPXCPYDECDEXDEYEORINCINXINYJMP"
    "JSRLDALDXLDYLSRNOPORAPHAPHPPLAPLPROLRORRTIRTSSBCSECSEDSEISTASTXSTYTAXTAYTSXTXATXSTYA",
)


def llvm_mos(data: bytes) -> Labels | None:
    if int.from_bytes(data[18:20], "little") != _EM_MOS:
        return None
    try:
        elf = ELFFile(io.BytesIO(data))
        symbols = list(_elf_symbols(elf))
        lines = list(_elf_lines(elf)) if elf.get_section_by_name(".debug_line") else []
    except (ELFError, DWARFError, struct.error, AssertionError) as error:
        raise ValueError from error
    return Labels("llvm-mos", symbols, lines, knows_constants=True)


def _elf_symbols(elf: ELFFile) -> Iterator[Symbol]:
    table = elf.get_section_by_name(".symtab")
    for entry in table.iter_symbols() if isinstance(table, SymbolTableSection) else ():
        kind, symbol = entry["st_info"]["type"], Symbol(entry.name, entry["st_value"])
        if (
            not entry.name
            or kind in ("STT_FILE", "STT_SECTION")
            or entry["st_shndx"] == "SHN_UNDEF"
        ):
            continue
        if kind in ("STT_FUNC", "STT_OBJECT"):
            size = entry["st_size"]
            yield symbol._replace(size=size, kind="function" if kind == "STT_FUNC" else "object")
        else:
            yield symbol._replace(kind="constant") if entry["st_shndx"] == "SHN_ABS" else symbol


def _elf_lines(elf: ELFFile) -> Iterator[LineSpan]:
    """pyelftools refuses units with two-byte addresses, but can be led through their lines."""
    dwarf: Any = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
    structs = SimpleNamespace(**vars(dwarf.structs))
    structs.Dwarf_target_addr, structs.the_Dwarf_target_addr = ULInt16, ULInt16("")
    structs.initial_length_field_size = dwarf.structs.initial_length_field_size
    offset = 0
    while offset < dwarf.debug_line_sec.size:
        program = dwarf._parse_line_program_at_offset(offset, structs)
        offset, first = program.program_end_offset, int(program["version"] < 5)
        folders = [b""] * first + list(program["include_directory"])
        files = [
            str(PurePosixPath(folders[entry.dir_index].decode(), entry.name.decode()))
            for entry in program["file_entry"]
        ]
        states = [entry.state for entry in program.get_entries() if entry.state]
        for state, following in pairwise(states):
            if state.line and state.address and not state.end_sequence:
                source = SourceLine(files[state.file - first], state.line)
                yield LineSpan(state.address, following.address, source, bool(state.is_stmt))
