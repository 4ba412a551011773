"""Hangs and wrong values. Each program has the mechanism of a public report, which it names.

Its first line gives `hang` or `VARIABLE == RIGHT_VALUE`, its platforms and its optimisation. The
value is judged at `finished`. Guilty lines and corrections are marked as in `corpus`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from support.building import PROGRAMS, build
from support.corpus import corrected_copy

HELD_OUT = PROGRAMS / "symptoms_held_out"
"""The weights are not fitted to these."""

MISTAKES = PROGRAMS / "mistakes"
"""Textbook ones, after no report. One may be a `crash`."""

_HEADER = re.compile(r"\W+(?:hang|crash|(\w+) == (-?\d+)) on ([\w ]+?)(?: at (-O\w))?:")


@dataclass(frozen=True)
class Report:
    source: Path
    variable: str | None
    expected: str | None
    platforms: tuple[str, ...]
    level: str
    guilty_lines: tuple[int, ...]

    @property
    def question(self):
        """For `build_causal_chain`."""
        asked = {"why": self.variable, "expect": self.expected, "until": "finished"}
        return asked if self.variable else {}

    def build(self, platform, folder, corrected=False):
        source = corrected_copy(self.source, folder) if corrected else self.source
        return build(source, platform, folder, self.level)


def read_report(source):
    lines = source.read_text().splitlines()
    variable, expected, platforms, level = _HEADER.match(lines[0]).groups()
    guilty = tuple(number for number, line in enumerate(lines, 1) if " GUILTY" in line)
    return Report(source, variable, expected, tuple(platforms.split()), level or "-Og", guilty)


def reports(folder=PROGRAMS / "symptoms"):
    return {path.stem: read_report(path) for path in sorted(folder.iterdir())}
