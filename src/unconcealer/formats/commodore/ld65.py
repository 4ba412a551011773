"""The debug file that ld65 writes with `--dbgfile`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from unconcealer.core.program import LineSpan, SourceLine
from unconcealer.core.symbols import Symbol

Record = dict[str, str]

_FIELD = re.compile(r'(\w+)=(?:"([^"]*)"|([^,\s]*))')
_ASSEMBLY_LINE, _C_LINE, _MACRO_LINE = "0", "1", "2"


def recognises(text: str) -> bool:
    return bool(re.match(r"\s*version\s+major=", text, re.IGNORECASE))


class DebugFile:
    def __init__(self, text: str) -> None:
        self._records: dict[str, dict[str, Record]] = defaultdict(dict)
        for line in text.split("\n"):
            record = {key.lower(): quoted or bare for key, quoted, bare in _FIELD.findall(line)}
            if "id" in record:
                self._records[line.split()[0].lower()][record["id"]] = record

    def symbols(self) -> Iterator[Symbol]:
        """Each under its qualified name, and under its plain or C name where that differs."""
        procedures = {scope.get("sym") for scope in self._records["scope"].values()}
        c_names = {c["sym"]: c["name"] for c in self._records["csym"].values() if "sym" in c}
        short_names = []
        for number, record in self._records["sym"].items():
            if "val" not in record:
                continue
            symbol = Symbol(self._qualified(record), int(record["val"], 0), kind="constant")
            if number in procedures:
                symbol = symbol._replace(kind="function", size=int(record.get("size", 0)))
            elif record["type"] == "lab":
                symbol = symbol._replace(kind="label")
            if number in c_names:
                yield symbol._replace(name=c_names[number])
            yield symbol
            if symbol.name != record["name"]:
                short_names.append(symbol._replace(name=record["name"]))
        yield from short_names

    def lines(self) -> list[LineSpan]:
        """A C line hides the assembly made from it, and a macro's call hides its body."""
        by_kind: dict[str, list[LineSpan]] = defaultdict(list)
        for record in self._records["line"].values():
            source = SourceLine(self._records["file"][record["file"]]["name"], int(record["line"]))
            for number in filter(None, record.get("span", "").split("+")):
                span = self._records["span"][number]
                start = int(self._records["seg"][span["seg"]]["start"], 0) + int(span["start"])
                line = LineSpan(start, start + int(span["size"]), source)
                by_kind[record.get("type", _ASSEMBLY_LINE)].append(line)
        lines: list[LineSpan] = []
        for kind in (_C_LINE, _ASSEMBLY_LINE, _MACRO_LINE):
            taken = {address for line in lines for address in range(line.start, line.end)}
            lines += [line for line in by_kind[kind] if line.start not in taken]
        return lines

    def _qualified(self, symbol: Record) -> str:
        if "parent" in symbol:
            return self._qualified(self._records["sym"][symbol["parent"]]) + symbol["name"]
        names, scope = [symbol["name"]], self._records["scope"].get(symbol.get("scope", ""))
        while scope and scope["name"] and len(names) < 64:
            names.append(scope["name"])
            scope = self._records["scope"].get(scope.get("parent", ""))
        return "::".join(reversed(names))
