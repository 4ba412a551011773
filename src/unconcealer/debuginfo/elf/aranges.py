"""Which compilation unit each address belongs to."""

import struct
from collections.abc import Iterator

from elftools.dwarf.dwarfinfo import DWARFInfo

_HEADER = struct.Struct("<IHIBB4x")


def address_ranges(info: DWARFInfo) -> Iterator[tuple[range, int]]:
    """Each with its unit's offset.

    A RISC-V linker leaves two zeros for a function that it drops. pyelftools takes those for the
    end of the unit's list, so this goes by the list's length.
    """
    if not (section := info.debug_aranges_sec):
        return
    section.stream.seek(0)
    data, at = section.stream.read(), 0
    while at + _HEADER.size <= len(data):
        length, _, unit, address_size, _ = _HEADER.unpack_from(data, at)
        pairs = data[at + _HEADER.size : at + 4 + length]
        for start, size in struct.iter_unpack("<II" if address_size == 4 else "<QQ", pairs):
            yield range(start & ~1, start + size), unit
        at += 4 + length
