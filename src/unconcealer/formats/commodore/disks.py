"""Disk images: D64, D71 and D81."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from unconcealer.core.errors import InvalidArgument
from unconcealer.formats.commodore.petscii import to_text

_SECTOR, _ENTRY = 256, 32
_SIDE = [21] * 17 + [19] * 7 + [18] * 6 + [17] * 5
_GEOMETRIES = (
    *(("d64", _SIDE + [17] * extra) for extra in (0, 5, 7)),
    ("d71", _SIDE * 2),
    ("d81", [40] * 80),
)
# An image may end in an error code for each sector.
_BY_SIZE = {
    sum(tracks) * size: (kind, tracks)
    for kind, tracks in _GEOMETRIES
    for size in (_SECTOR, _SECTOR + 1)
}
_FILE_TYPES = ("DEL", "SEQ", "PRG", "USR", "REL", "CBM")


class DiskFile(NamedTuple):
    raw_name: bytes
    type: str
    blocks: int
    start: tuple[int, int]

    @property
    def name(self) -> str:
        return to_text(self.raw_name)


def is_disk(data: bytes) -> bool:
    return len(data) in _BY_SIZE


class Disk:
    def __init__(self, data: bytes, title: str) -> None:
        if not is_disk(data):
            raise InvalidArgument(
                f"{title} is not a D64, D71 or D81 image: none has {len(data)} bytes.",
                "It may be cut short: copy it again.",
            )
        self._data, self._title = data, title
        self.kind, self._tracks = _BY_SIZE[len(data)]
        self._header = self.sector(40 if self.kind == "d81" else 18, 0)
        self.files = list(self._directory())

    @property
    def name(self) -> str:
        start = 0x04 if self.kind == "d81" else 0x90
        return to_text(self._header[start : start + 16])

    @property
    def blocks_free(self) -> int:
        """As the drive counts them: without the directory's track."""
        if self.kind == "d81":
            free = self.sector(40, 1)[0x10::6] + self.sector(40, 2)[0x10::6]
            return sum(free) - free[39]
        free = self._header[4:0x90:4] + (self._header[0xDD:] if self.kind == "d71" else b"")
        return sum(free) - free[17]

    def sector(self, track: int, sector: int) -> bytes:
        if not 1 <= track <= len(self._tracks):
            raise InvalidArgument(
                f"{self._title} has no track {track}.", f"It has 1 to {len(self._tracks)}."
            )
        if not 0 <= sector < self._tracks[track - 1]:
            raise InvalidArgument(
                f"Track {track} has no sector {sector}.",
                f"It has 0 to {self._tracks[track - 1] - 1}.",
            )
        start = ([0, *accumulate(self._tracks)][track - 1] + sector) * _SECTOR
        return self._data[start : start + _SECTOR]

    def read(self, file: DiskFile) -> bytes:
        sectors = self._chain(*file.start, file.name)
        return b"".join(data[2:] if data[0] else data[2 : data[1] + 1] for data in sectors)

    def _directory(self) -> Iterator[DiskFile]:
        first = (40, 3) if self.kind == "d81" else (18, 1)
        for data in self._chain(*first, "the directory"):
            for offset in range(0, _SECTOR, _ENTRY):
                entry = data[offset : offset + _ENTRY]
                if entry[2]:
                    kind = _FILE_TYPES[entry[2] & 7] if entry[2] & 7 < len(_FILE_TYPES) else "???"
                    blocks = int.from_bytes(entry[30:], "little")
                    name = entry[5:21].partition(b"\xa0")[0]
                    yield DiskFile(name, kind, blocks, (entry[3], entry[4]))

    def _chain(self, track: int, sector: int, what: str) -> Iterator[bytes]:
        seen = set()
        while track:
            is_there = track <= len(self._tracks) and sector < self._tracks[track - 1]
            if not is_there or (track, sector) in seen:
                raise InvalidArgument(
                    f"{self._title} is damaged: {what} breaks off at track {track}, "
                    f"sector {sector}.",
                    "Copy or build it again.",
                )
            seen.add((track, sector))
            yield (data := self.sector(track, sector))
            track, sector = data[:2]
