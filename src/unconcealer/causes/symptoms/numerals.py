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


class Given(NamedTuple):
    nodes: list[Node]
    probe: Probe | None
    """Where another run shows the same value."""


def numerals_in(text: str) -> list[Numeral]:
    return [
        Numeral(range(*match.span()), int(match[0], 16 if "x" in match[0].lower() else 10))
        for match in _NUMERAL.finditer(text)
    ]


def given_to_formatter(run: Run, graph: Graph, digits: list[Node], number: int) -> Given | None:
    if run.code.model.register_bits == 8:
        return _loaded_for_call(run, digits[0].step, number) if digits else None
    return _in_register(run, graph, digits, number)


def _loaded_for_call(run: Run, digit: int, number: int) -> Given | None:
    """No register holds it whole, so it is the variable that the printing line first read it in."""
    execution, call, found = run.execution, run.lines.place(digit), None
    for step in range(call.step, max(call.step - _LONGEST_TRAIL, -1), -1) if call else ():
        place = run.lines.place(step)
        if not call or not place or place.line != call.line:
            break
        for use in (use for use in execution.uses(step) if not execution.operand(use).is_store):
            read, size = execution.access(*use), 1 if 0 <= number < 0x100 else 2
            held = read and execution.held_at(step, read.address, size)
            if read and held and int.from_bytes(held, "little") == number % (1 << 8 * size):
                stores = execution.last_stores(step, read.address, size)
                probe = Probe(execution.pc(step), read.address, size)
                nodes = [_seed(run.flow.stored_by(store)) for store in stores]
                found = Given(nodes, probe if _is_first(run, step) else None)
    return found


def _in_register(run: Run, graph: Graph, digits: list[Node], number: int) -> Given | None:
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
    register, after = run.flow.effect(found).target, found.step + 1
    if isinstance(register, str) and _is_first(run, after):
        return Given([_seed(found)], Probe(run.execution.pc(after), 0, 0, register))
    return Given([_seed(found)], None)


def _seed(definition: Definition) -> Node:
    """With a cost, as a node without one is taken to have only carried the value."""
    return Node(definition, cost=0.01)


def _is_first(run: Run, step: int) -> bool:
    """Of its instruction's steps. A probe ends a trial when that first gets there."""
    execution = run.execution
    if step > execution.last or execution.is_entry(step):
        return False
    return bool(execution.instances(execution.site_of[step]).item(0) == step)


def _function(run: Run, step: int) -> str | None:
    """The programmer's, be it inlined. None in a library."""
    if run.lines.of_site(run.execution.site_of[step]) is None:
        return None
    return next((scope.function for scope in run.code.own_scopes(run.execution.pc(step))), None)
