"""The debug file that ld65 writes with `--dbgfile`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from unconcealer.core.program import LineSpan, SourceLine
from unconcealer.core.symbols import Symbol
from unconcealer.formats.commodore.c_types import CType, Function, Variable
from unconcealer.formats.commodore.symbol_file import ADDRESSES, Labels, is_in_memory

Record = dict[str, str]

_FIELD = re.compile(r'\b(\w+)=(?:"([^"]*)"|([^,\s]*))')
_ASSEMBLY_LINE, _C_LINE, _MACRO_LINE = "0", "1", "2"


def read(text: str) -> Labels | None:
    if not re.search(r"^\s*version\s+major=", text[:1000], re.IGNORECASE | re.MULTILINE):
        return None
    file = DebugFile(text)
    symbols, aliases = file.symbols()
    labels = Labels("ld65", symbols, file.lines(), aliases, file.sections(), knows_constants=True)
    labels.variables, labels.functions = file.variables(), file.functions()
    labels.expansions, labels.overlay = file.expansions(), file.overlay()
    labels.imports = file.imports()
    return labels


class DebugFile:
    def __init__(self, text: str) -> None:
        self._records: dict[str, dict[str, Record]] = defaultdict(dict)
        for line in text.split("\n"):
            record = {key.lower(): quoted or bare for key, quoted, bare in _FIELD.findall(line)}
            if "id" in record:
                self._records[line.split()[0].lower()][record["id"]] = record
        self._labels = [r for r in self._records["sym"].values() if "val" in r and "seg" in r]
        self._procedures = {scope.get("sym") for scope in self._records["scope"].values()}

    def symbols(self) -> tuple[list[Symbol], list[Symbol]]:
        """Each under its C name or its qualified name; and their other names."""
        c_names = {c["sym"]: c["name"] for c in self._records["csym"].values() if "sym" in c}
        symbols, aliases = [], []
        for number, record in self._records["sym"].items():
            if "val" not in record:
                continue
            symbol = Symbol(self._qualified(record), int(record["val"], 0), kind="constant")
            if number in self._procedures:
                symbol = symbol._replace(kind="function", size=int(record.get("size", 0)))
            elif record["type"].lower() == "lab":
                symbol = symbol._replace(kind="label")
            names = dict.fromkeys((c_names.get(number, symbol.name), symbol.name, record["name"]))
            first, *others = (symbol._replace(name=name) for name in names)
            symbols.append(first)
            aliases += others
            if c_names and re.fullmatch(r"_[a-zA-Z]\w*", first.name):  # a C variable
                aliases.append(symbol._replace(name=first.name[1:]))
        return symbols, aliases

    def variables(self) -> list[Variable]:
        """The file has no types. A variable reaches to the next label, or to its segment's end."""
        in_c = {
            self._records["scope"][c["scope"]].get("mod") for c in self._records["csym"].values()
        }
        return [
            Variable(record["name"][1:], self._untyped(record), int(record["val"], 0))
            for record in self._labels
            if record["name"].startswith("_") and record["id"] not in self._procedures
            if self._records["scope"].get(record.get("scope", ""), {}).get("mod") in in_c
        ]

    def _untyped(self, record: Record) -> CType:
        """A library has no labels, but the module's part of the segment ends before it."""
        start, segment = int(record["val"], 0), self._records["seg"][record["seg"]]
        base, scope = int(segment["start"], 0), self._records["scope"][record["scope"]]
        scope = self._records["scope"].get(scope.get("parent", ""), scope)
        ends = [span.stop for span in self._spans(scope) if start in span]
        # The start-up code's labels lie among the variables, but in another segment.
        ends += (int(other["val"], 0) for other in self._labels if other["seg"] == record["seg"])
        ends.append(base + int(segment["size"], 0))
        return CType("untyped", min((end for end in ends if end > start), default=start) - start)

    def functions(self) -> list[Function]:
        by_scope = defaultdict[str, list[Record]](list)
        for record in self._records["csym"].values():
            by_scope[record["scope"]].append(record)
        functions = []
        for number, records in by_scope.items():
            scope = self._records["scope"][number]
            if "val" in (symbol := self._records["sym"].get(scope.get("sym", ""), {})):
                start, variables = int(symbol["val"], 0), list(self._locals(records))
                span = range(start, start + int(scope.get("size", 0)))
                functions.append(Function(scope["name"].removeprefix("_"), span, start, variables))
        return functions

    def _locals(self, records: list[Record]) -> Iterator[Variable]:
        """One on the stack reaches to the next. Nothing follows the first argument."""
        offsets = [0, *(int(r.get("offs", 0)) for r in records if r["sc"] == "auto")]
        for record in records:
            offset, symbol = (
                int(record.get("offs", 0)),
                self._records["sym"].get(record.get("sym", ""), {}),
            )
            if record["sc"] == "auto":
                size = min((other for other in offsets if other > offset), default=offset) - offset
                yield Variable(record["name"], CType("untyped", size), offset, "cc65")
            elif (
                record["sc"] == "static"
                and "seg" in symbol
                and symbol["id"] not in self._procedures
            ):
                yield Variable(record["name"], self._untyped(symbol), int(symbol["val"], 0))
            elif record["sc"] == "reg":
                yield Variable(record["name"], CType("untyped", 0), None)

    def sections(self) -> list[range]:
        spans = ((int(s["start"], 0), int(s["size"], 0)) for s in self._records["seg"].values())
        modules = (scope for scope in self._records["scope"].values() if "parent" not in scope)
        parts = [span for module in modules for span in self._spans(module)]
        return [*(range(start, start + size) for start, size in spans if size), *parts]

    def imports(self) -> dict[str, list[int]]:
        known, lines = {label["name"] for label in self._labels}, self._records["line"]
        return {
            symbol["name"]: [
                span.start
                for line in filter(None, map(lines.get, symbol.get("ref", "").split("+")))
                if line.get("type", _ASSEMBLY_LINE) == _ASSEMBLY_LINE
                for span in self._spans(line)
            ]
            for symbol in self._records["sym"].values()
            if symbol.get("type") == "imp" and symbol["name"] not in known
        }

    def _spans(self, record: Record) -> Iterator[range]:
        for span in filter(None, map(self._records["span"].get, record.get("span", "").split("+"))):
            if segment := self._records["seg"].get(span.get("seg", "")):
                start = int(segment["start"], 0) + int(span["start"])
                yield range(start, start + int(span["size"]))

    def overlay(self) -> range:
        named = {segment["name"]: segment for segment in self._records["seg"].values()}
        variables, once = named.get("BSS"), named.get("ONCE")
        if not variables or not once or variables["start"] != once["start"]:
            return range(0)
        start = int(variables["start"], 0)
        return range(start, start + int(variables["size"], 0))

    @cached_property
    def _lines_by_kind(self) -> dict[str, list[LineSpan]]:
        by_kind: dict[str, list[LineSpan]] = defaultdict(list)
        archived = {number for number, module in self._records["mod"].items() if "lib" in module}
        for record in self._records["line"].values():
            file = self._records["file"][record["file"]]
            source = SourceLine(file["name"], int(record["line"]))
            is_library = archived.issuperset(file.get("mod", "").split("+"))
            for number in filter(None, record.get("span", "").split("+")):
                span = self._records["span"][number]
                segment = self._records["seg"][span["seg"]]
                if segment["name"] == "BSS" and "ooffs" not in segment:
                    continue  # it lies over the start-up code, which is not its lines'
                start = int(segment["start"], 0) + int(span["start"])
                end = start + int(span["size"])
                line = LineSpan(start, end, source, is_data="type" in span, is_library=is_library)
                by_kind[record.get("type", _ASSEMBLY_LINE)].append(line)
        return by_kind

    def expansions(self) -> list[LineSpan]:
        lines = filter(is_in_memory, self._lines_by_kind[_MACRO_LINE])
        return [line for line in lines if not line.is_data and not line.is_library]

    def lines(self) -> list[LineSpan]:
        """A C line hides the assembly made from it, and a macro's call hides its body."""
        by_kind, lines, taken = self._lines_by_kind, list[LineSpan](), bytearray(ADDRESSES)
        for kind in (_C_LINE, _ASSEMBLY_LINE, _MACRO_LINE):
            shown = [line for line in by_kind[kind] if is_in_memory(line) and not taken[line.start]]
            for start, end, *_ in shown:
                taken[start:end] = b"\1" * (end - start)
            lines += shown
        return lines

    def _qualified(self, symbol: Record) -> str:
        if "parent" in symbol:
            return self._qualified(self._records["sym"][symbol["parent"]]) + symbol["name"]
        names, scope = [symbol["name"]], self._records["scope"].get(symbol.get("scope", ""))
        while scope and scope["name"] and len(names) < 64:
            names.append(scope["name"])
            scope = self._records["scope"].get(scope.get("parent", ""))
        return "::".join(reversed(names))
