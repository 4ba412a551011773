"""Reads firmware from an ELF file."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import ARMAttributesSection

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.files import MAX_FILE_SIZE
from unconcealer.core.program import Program, Segment
from unconcealer.core.symbols import Symbol
from unconcealer.debuginfo.elf.demangling import demangled_table
from unconcealer.debuginfo.elf.dwarf import Dwarf
from unconcealer.debuginfo.elf.symbols import ABSOLUTE, FUNCTION, OBJECT, defined_symbols
from unconcealer.formats.abis import ABIS, architecture_of
from unconcealer.formats.elf_container import DAMAGE, Elf

_CPU_BY_ARM_VERSION = {
    10: "cortex-m3",
    11: "cortex-m0",
    12: "cortex-m0",
    13: "cortex-m4",
    16: "cortex-m33",
    17: "cortex-m33",
    21: "cortex-m55",
}
_V7E_M, _FPV5 = 13, 7
_REBUILD = "Build or copy it again."
_ZSTD = 2
_UNPACK = "link it with --compress-debug-sections=zlib, or none, to get source lines."
_SPLIT = "has its types and inlined calls in .dwo files: causes need a build without -gsplit-dwarf."


def read_elf(path: Path, data: bytes, needs_code: bool = True) -> Program:
    try:
        return _read(path, data, needs_code)
    except DAMAGE as error:
        raise InvalidArgument(
            f"{path} is a truncated or damaged ELF file ({error}).", _REBUILD
        ) from None


def _read(path: Path, data: bytes, needs_code: bool) -> Program:
    elf = Elf(data)
    architecture = architecture_of(data)
    if architecture is None or not elf.little_endian:
        processor = str(elf["e_machine"]).removeprefix("EM_").lower().replace("_", "-")
        raise InvalidArgument(
            f"{path} is built for {'' if elf.little_endian else 'big-endian '}{processor}.",
            "Give firmware for Cortex-M, RISC-V or Xtensa, or a Commodore program.",
        )
    if elf["e_shoff"] + elf["e_shnum"] * elf["e_shentsize"] > len(data):
        raise ValueError("it ends before its section table does")
    segments = sorted(_segments(elf))
    if needs_code and not segments:
        raise InvalidArgument(f"{path} holds nothing to load.", "Give the linked program.")
    is_thumb = ABIS[architecture].is_thumb
    symbols = demangled_table(_symbols(elf, is_thumb))
    program = Program(
        path=path,
        architecture=architecture,
        segments=segments,
        entry=elf["e_entry"] & ~int(is_thumb),
        cpu=_arm_cpu(elf),
        read_only=list(_read_only_sections(elf)),
        writable=list(_writable_sections(elf)),
        copied=list(_copied_segments(elf)),
        symbols=symbols,
        elf=data,
    )
    if _is_packed_by_zstd(elf):
        program.notes.append(f"{path.name} has its debug information in zstd: {_UNPACK}")
    elif elf.has_dwarf_info(strict=True):
        program.debug = Dwarf(elf, symbols)
        program.notes += [f"{path.name} {_SPLIT}"] * _is_split(elf)
    elif not symbols:
        program.notes.append(f"{path.name} is stripped: give the original as `symbols`.")
    else:
        program.notes.append(f"{path.name} has no source lines: build it with -g to get them.")
    return program


def _is_packed_by_zstd(elf: ELFFile) -> bool:
    section = elf.get_section_by_name(".debug_info")
    if not section or not section.compressed:
        return False
    elf.stream.seek(section["sh_offset"])
    return bool(elf.stream.read(1)[0] == _ZSTD)


def _is_split(elf: ELFFile) -> bool:
    strings = elf.get_section_by_name(".debug_str")
    return strings is not None and b".dwo\0" in strings.data()


def _segments(elf: ELFFile) -> Iterator[Segment]:
    """At their load addresses, less the ELF headers that linkers put before the first section."""
    contents = [
        section["sh_offset"]
        for section in elf.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS"
    ]
    loaded = list(elf.iter_segments("PT_LOAD"))
    if sum(min(segment["p_filesz"], elf.stream_len) for segment in loaded) > MAX_FILE_SIZE:
        raise ValueError("its segments hold more than the limit of 256 MiB")
    for segment in loaded:
        data = segment.data()
        if len(data) < segment["p_filesz"]:
            raise ValueError("it ends inside a segment")
        headers = min(contents, default=0) if segment["p_offset"] == 0 else 0
        if data[headers:]:
            yield Segment(segment["p_paddr"] + headers, data[headers:])


def _copied_segments(elf: ELFFile) -> Iterator[Segment]:
    for segment in elf.iter_segments("PT_LOAD"):
        if segment["p_vaddr"] != segment["p_paddr"] and segment["p_filesz"]:
            yield Segment(segment["p_vaddr"], segment.data())


def _read_only_sections(elf: ELFFile) -> Iterator[range]:
    for section in elf.iter_sections():
        flags = section["sh_flags"] & (SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_WRITE)
        if (
            flags == SH_FLAGS.SHF_ALLOC
            and section["sh_size"]
            and section["sh_type"] != "SHT_NOBITS"
        ):
            yield range(section["sh_addr"], section["sh_addr"] + section["sh_size"])


def _writable_sections(elf: ELFFile) -> Iterator[range]:
    for section in elf.iter_sections():
        is_writable = section["sh_flags"] & SH_FLAGS.SHF_WRITE or section["sh_type"] == "SHT_NOBITS"
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and is_writable and section["sh_size"]:
            yield range(section["sh_addr"], section["sh_addr"] + section["sh_size"])


def _symbols(elf: ELFFile, is_thumb: bool) -> list[Symbol]:
    """Strong global names first, since the first at an address is the one shown."""
    code = {
        index: range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
        for index, section in enumerate(elf.iter_sections())
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
    }
    ranked: list[tuple[bool, Symbol]] = []
    defined = [*defined_symbols(elf)]
    entries = {value & ~int(is_thumb) for _, value, _, kind, *_ in defined if kind == FUNCTION}
    for name, value, size, kind, section, is_weak in defined:
        if name.startswith(("$", ".L")):
            continue
        if kind == FUNCTION:
            symbol = Symbol(name, value & ~int(is_thumb), size, "function")
        elif size and kind != OBJECT and value in entries:  # it lacks only its aliases' `.type`
            symbol = Symbol(name, value, size, "function")
        elif section == ABSOLUTE and not size:  # as Zephyr gives its settings and offsets
            symbol = Symbol(name, value, size, "constant")
        elif kind == OBJECT or (size and section not in code):  # GCC leaves some statics untyped
            symbol = Symbol(name, value, size, "object")
        else:
            is_code = value in code.get(section, ())
            symbol = Symbol(name, value, size, "label" if is_code else "constant")
        ranked.append((is_weak, symbol))
    symbols = [symbol for _, symbol in sorted(ranked, key=lambda pair: pair[0])]
    return _with_sizes(symbols, [span.stop for span in code.values()])


def _with_sizes(symbols: list[Symbol], section_ends: list[int]) -> list[Symbol]:
    """Assembly routines often state no size: they reach to the next symbol."""
    edges = sorted({s.address for s in symbols if s.kind != "constant"} | set(section_ends))
    following = dict(pairwise(edges))
    sized = {s.address for s in symbols if s.kind == "function" and s.size}
    return [
        symbol._replace(size=following.get(symbol.address, symbol.address) - symbol.address)
        if not symbol.size
        and (symbol.kind == "label" or (symbol.kind == "function" and symbol.address not in sized))
        else symbol
        for symbol in symbols
    ]


def _arm_cpu(elf: ELFFile) -> str | None:
    section = elf.get_section_by_name(".ARM.attributes")
    if not isinstance(section, ARMAttributesSection):
        return None
    tags = {
        attribute.tag: attribute.value
        for subsection in section.iter_subsections()
        for group in subsection.iter_subsubsections()
        for attribute in group.iter_attributes()
    }
    version = tags.get("TAG_CPU_ARCH", 0)
    is_m7 = version == _V7E_M and tags.get("TAG_FP_ARCH", 0) >= _FPV5
    return "cortex-m7" if is_m7 else _CPU_BY_ARM_VERSION.get(version)
