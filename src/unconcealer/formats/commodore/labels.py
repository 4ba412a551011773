"""Label files, told apart by their content."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.files import decode_text, read_file
from unconcealer.core.program import LineSpan
from unconcealer.core.symbols import Symbol
from unconcealer.formats.commodore import ld65

_VICE_LABEL = re.compile(
    r"^[ \t]*(?:al|add_label)[ \t]+(?:c:)?\$?([0-9a-f]+)[ \t]+\.?(\S+)",
    re.IGNORECASE | re.MULTILINE,
)
_LINKER_VALUE = re.compile(r"__\w+__")


@dataclass
class Labels:
    format: str
    symbols: list[Symbol]
    lines: list[LineSpan] = field(default_factory=list)


def read_labels(path: Path) -> Labels:
    text = decode_text(read_file(path))
    try:
        labels = _parse(text)
    except (KeyError, ValueError, RecursionError):
        raise InvalidArgument(f"{path} is a damaged symbol file.", "Build it again.") from None
    labels.symbols = [symbol for symbol in labels.symbols if 0 <= symbol.address <= 0xFFFF]
    if not labels.symbols and not labels.lines:
        raise InvalidArgument(f"{path} holds no symbols.", "Give a label or debug file.")
    return labels


def _parse(text: str) -> Labels:
    if ld65.recognises(text):
        debug_file = ld65.DebugFile(text)
        return Labels("ld65", list(debug_file.symbols()), debug_file.lines())
    symbols = [
        Symbol(name, int(value, 16), kind="constant" if _LINKER_VALUE.fullmatch(name) else "label")
        for value, name in _VICE_LABEL.findall(text)
    ]
    return Labels("vice", symbols)


def merge(symbols: Iterable[Symbol], image: range) -> list[Symbol]:
    """One symbol to a name and address. A label reaches to the next, or to the end of the image."""
    unique: dict[tuple[str, int], Symbol] = {}
    for symbol in symbols:
        unique.setdefault((symbol.name, symbol.address), symbol)
    edges = sorted({s.address for s in unique.values() if s.kind != "constant"} | {image.stop})
    following = dict(pairwise(edges))

    def sized(symbol: Symbol) -> Symbol:
        gap = following.get(symbol.address, symbol.address) - symbol.address
        is_unsized = symbol.kind == "label" and not symbol.size
        return (
            symbol._replace(size=gap)
            if is_unsized and (symbol.address in image or gap <= 256)
            else symbol
        )

    return [sized(symbol) for symbol in unique.values()]
