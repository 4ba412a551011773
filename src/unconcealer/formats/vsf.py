"""VICE's snapshot files."""

import struct
from collections.abc import Iterator

MAGIC = b"VICE Snapshot File\x1a"

_FIRST_MODULE = 58
_MODULE_HEADER = struct.Struct("<16sBBI")
_CPU_REGISTERS = {
    "a": (8, 1),
    "x": (9, 1),
    "y": (10, 1),
    "sp": (11, 1),
    "pc": (12, 2),
    "p": (14, 1),
}


def modules(snapshot: bytes) -> Iterator[tuple[str, range]]:
    """Each module's name, and where its body lies."""
    offset = _FIRST_MODULE
    while offset < len(snapshot):
        name, _, _, size = _MODULE_HEADER.unpack_from(snapshot, offset)
        if size < _MODULE_HEADER.size or offset + size > len(snapshot):
            raise ValueError("a module is cut short")
        yield (
            name.rstrip(b"\0").decode("latin-1"),
            range(offset + _MODULE_HEADER.size, offset + size),
        )
        offset += size


def with_register(snapshot: bytes, name: str, value: int) -> bytes:
    offset, size = _CPU_REGISTERS[name]
    start = dict(modules(snapshot))["MAINCPU"].start + offset
    return snapshot[:start] + value.to_bytes(size, "little") + snapshot[start + size :]
