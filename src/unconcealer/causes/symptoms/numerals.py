"""The values behind printed numbers. A formatter that printed what it was given is not at fault."""

import re
from typing import NamedTuple

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.run import Run
from unconcealer.causes.run.dataflow import Definition
from unconcealer.core.rerun import Probe

_NUMERAL = re.compile(r"(?i)0x[0-9a-f]+|(?<![\w-])-\d+|\d+")
_SLICE_SIZE, _LONGEST_TRAIL = 3000, 200


class Numeral(NamedTuple):
    characters: range
    number: int


def numerals_in(text: str) -> list[Numeral]:
    return [
        Numeral(range(*match.span()), int(match[0], 16 if "x" in match[0].lower() else 10))
        for match in _NUMERAL.finditer(text)
    ]


def given_to_formatter(run: Run, graph: Graph, digits: list[Node], number: int) -> Node | None:
    """The last step outside the function that made the digits, of those that held their number."""
    forms = {number % (1 << run.code.model.register_bits), abs(number)}
    nodes = graph.slice(digits, _SLICE_SIZE, follows=lambda node: node.edge != "control")
    node = next((node for node in nodes if run.flow.value(node.definition) in forms), None)
    if not node or not node.user:
        return None
    found, formatter = node.definition, _function(run, node.user.step)
    for _ in range(_LONGEST_TRAIL):
        if _function(run, found.step) not in (formatter, None):
            break
        sources = run.flow.effect(found).sources
        earlier = (each for source in sources for each in graph.producers(found.step, source))
        if not (before := next((e for e in earlier if run.flow.value(e) in forms), None)):
            break
        found = before
    return Node(found)


def probe_of(run: Run, given: Definition) -> Probe | None:
    """Where another run shows the same value, if that is the first time that it gets there."""
    execution, register, after = run.execution, run.flow.effect(given).target, given.step + 1
    is_first = after <= execution.last and execution.instances(execution.site_of[after])[0] == after
    if not is_first or execution.is_entry(after) or not isinstance(register, str):
        return None
    return Probe(execution.pc(after), 0, 0, register)


def _function(run: Run, step: int) -> str | None:
    """The programmer's, be it inlined. None in a library."""
    if run.lines.of_site(run.execution.site_of[step]) is None:
        return None
    return next((scope.function for scope in run.code.own_scopes(run.execution.pc(step))), None)
