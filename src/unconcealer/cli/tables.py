"""Lays out any JSON value as an outline, with lists of records as tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from rich.text import Text

from unconcealer.core.results import Location
from unconcealer.report.wording import plain, where

_WIDEST_ALIGNED = 48
_PAIRS_IN_A_ROW = 4


def columns(rows: Sequence[Sequence[str]], styles: Sequence[str] = ()) -> Iterator[Text]:
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [
        min(_WIDEST_ALIGNED, max(map(len, column))) for column in zip_longest(*cells, fillvalue="")
    ]
    for row in cells:
        line = Text()
        for index, cell in enumerate(row):
            line.append(cell.ljust(widths[index]) + "  ", styles[index] if styles else "")
        line.rstrip()
        yield line


def outline(value: Mapping[str, Any]) -> Iterator[Text]:
    if value == {"status": "ok"}:
        yield Text("ok")
    for name, inner in value.items():
        if inner is None or (name, inner) == ("status", "ok"):
            continue
        label = Text(f"{plain(name)}:", "cyan")
        if not (block := _block(inner)):
            yield Text.assemble(label, " ", plain(_inline(inner)))
            continue
        yield label
        yield from (Text.assemble("  ", line) for line in block)


def _block(value: Any) -> list[Text]:
    """Empty if the value goes on its name's line."""
    if isinstance(value, dict) and not _is_location(value):
        pairs = [[plain(name), item] for name, item in value.items()]
        if len(pairs) <= 8 or not all(isinstance(v, str) and len(v) <= 18 for _, v in pairs):
            return list(outline(value))
        cells, step = [cell for pair in pairs for cell in pair], 2 * _PAIRS_IN_A_ROW
        rows = [cells[start : start + step] for start in range(0, len(cells), step)]
        return list(columns(rows, ["cyan", ""] * _PAIRS_IN_A_ROW))
    if not isinstance(value, list) or not value:
        return []
    if all(isinstance(item, dict) for item in value):
        names = list(dict.fromkeys(name for item in value for name in item))
        lines = list(columns([names, *([_inline(i.get(n, "")) for n in names] for i in value)]))
        lines[0].stylize("bold")
        return lines
    if any(isinstance(item, str) and (" " in item or not item) for item in value):
        return [Text(plain(_inline(item))) for item in value]
    return []


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        if _is_location(value):
            return where(Location(**value))
        return " ".join(f"{name}={_inline(inner)}" for name, inner in value.items())
    if isinstance(value, list):
        return ", ".join(map(_inline, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "unknown" if value is None else str(value)


def _is_location(value: Mapping[str, Any]) -> bool:
    return isinstance(value.get("address"), str) and value.keys() <= Location.model_fields.keys()
