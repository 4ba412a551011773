"""Which lines and functions a run executed, and how often."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from unconcealer.core.context import ProgramContext
from unconcealer.core.program import LineSpan
from unconcealer.core.record import Stretch
from unconcealer.core.toolchains import is_toolchain_file


@dataclass
class FileCoverage:
    file: str
    lines: dict[int, int] = field(default_factory=dict)
    functions: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each one's first line, and its calls."""


class Counts:
    def __init__(self, context: ProgramContext) -> None:
        self._program = context.program
        self._counts = Counter[int]()

    def add(self, stretch: Stretch) -> None:
        counts = np.bincount(stretch.steps)
        for site in np.flatnonzero(counts).tolist():
            self._counts[stretch.sites[site].address] += counts.item(site)

    def files(self) -> list[FileCoverage]:
        """The programmer's own. A line counts as often as its busiest instruction or statement."""
        debug = self._program.debug
        files = {file: FileCoverage(file) for file in sorted(debug.files())}
        for file, covered in files.items():
            own = (s for s in debug.lines_of(file) if not s.is_data and not s.is_library)
            spans = [span for span in own if self._program.loaded(span.start, 1)]
            covered.lines = self._of_statements(spans)
            for span in spans:
                count = max(
                    self._counts[at] for at in range(span.start, max(span.end, span.start + 1))
                )
                covered.lines[span.source.line] = max(count, covered.lines.get(span.source.line, 0))
        for symbol in (symbol for symbol in self._program.symbols if symbol.kind == "function"):
            source = next((s.source for s in debug.scopes_at(symbol.address)[-1:]), None)
            if (
                source
                and source.file in files
                and self._program.symbols.at(symbol.address) == symbol
            ):
                files[source.file].functions[symbol.name] = (
                    source.line,
                    self._counts[symbol.address],
                )
        kept = [c for c in files.values() if c.lines and not is_toolchain_file(c.file)]
        return kept or [covered for covered in files.values() if covered.lines]

    def _of_statements(self, spans: list[LineSpan]) -> dict[int, int]:
        """An optimiser copies statements. GCC then marks where each copy begins, and no more."""
        is_optimised = any(not span.is_statement for span in spans)
        marks = {
            (span.source.line, span.column, span.start)
            for span in spans
            if is_optimised and span.is_statement and span.column
            if self._program.debug.has_lines_for_constants(span.start)
        }
        totals = Counter[tuple[int, int]]()
        for line, column, address in marks:
            totals[line, column] += self._counts[address]
        return {line: count for (line, _), count in reversed(totals.most_common())}


def lcov(files: list[FileCoverage]) -> Iterator[str]:
    for covered in files:
        yield f"SF:{covered.file}"
        functions = covered.functions.items()
        yield from (f"FN:{line},{name}" for name, (line, _) in functions)
        yield from (f"FNDA:{calls},{name}" for name, (_, calls) in functions)
        yield f"FNF:{len(functions)}"
        yield f"FNH:{sum(calls > 0 for _, (_, calls) in functions)}"
        yield from (f"DA:{line},{count}" for line, count in sorted(covered.lines.items()))
        yield f"LF:{len(covered.lines)}"
        yield f"LH:{sum(map(bool, covered.lines.values()))}"
        yield "end_of_record"
