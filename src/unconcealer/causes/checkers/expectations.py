"""Mistakes that show in how a value relates to the one that was expected."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import islice
from operator import add, or_

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.trails import is_initialising
from unconcealer.core.program import Extent

_WAYS = {"add up": add, "combine": or_}
_STRAIGHT_ON = 40  # steps
_COPIES = 200
_EQUAL_TERMS = 4  # fewer may add up to the expected value by chance


def check(inspection: Inspection) -> Iterator[Finding]:
    execution, failure = inspection.run.execution, inspection.failure
    if failure.reason in ("silence", "assertion", "hang"):
        yield from _swapped_operands(inspection)
    if not (is_expected := failure.is_expected):
        return
    yield from _swapped_bytes(inspection, is_expected)
    if not (variable := failure.variable) or failure.register:
        return
    span = range(variable.address, variable.address + 1)
    rows = execution.rows_at(span, 0, execution.last, is_store=True)
    if len(rows) > 1 and execution.rows.sizes[rows[-1]] <= variable.size:
        yield from _overwritten_total(inspection, variable, rows, is_expected)
        yield from _overwritten_at_once(inspection, variable, rows, is_expected)


def _overwritten_total(
    inspection: Inspection,
    variable: Extent,
    stores: NDArray[np.intp],
    is_expected: Callable[[int], bool],
) -> Iterator[Finding]:
    """Each turn of a loop overwrites it, where it should have added to it."""
    execution = inspection.run.execution
    steps = execution.rows.steps[stores]
    turns = stores[execution.site[steps] == execution.site[steps[-1]]]
    values = execution.rows.values[turns].tolist()
    node = inspection.node_at(steps.item(-1))
    terms = [value for value in values if value]
    if not node or (len({*terms}) < 2 and len(terms) < _EQUAL_TERMS):
        return
    for verb, operation in _WAYS.items():
        if is_expected(reduce(operation, values) % (1 << 8 * variable.size)):
            facts: Facts = {"victim": Memory(variable.address, variable.size), "verb": verb}
            event = Event("overwritten total", node.step, facts)
            yield Finding("wrong_value", event, node, node.step)
            return


def _overwritten_at_once(
    inspection: Inspection,
    variable: Extent,
    stores: NDArray[np.intp],
    is_expected: Callable[[int], bool],
) -> Iterator[Finding]:
    """It had the right value, and with no test or use between, the same call stored another."""
    run, execution = inspection.run, inspection.run.execution
    right, wrong = execution.rows.steps[stores[-2:]].tolist()
    places = [run.lines.place(step) for step in (right, wrong)]
    value = execution.rows.values.item(stores[-2])
    if not value or not is_expected(value) or wrong - right > _STRAIGHT_ON:
        return  # a zero may only be there to start from
    if not places[0] or not places[1] or places[0].line == places[1].line:
        return
    span = range(variable.address, variable.address + variable.size)
    sites = [execution.semantics(step) for step in range(right + 1, wrong + 1)]
    if any(site.condition or site.instruction.kind not in ("other", "jump") for site in sites):
        return
    if not len(execution.rows_at(span, right, wrong + 1, is_store=False)):
        facts: Facts = {"victim": variable}
        others = [Event("replaced at once", wrong, facts)]
        event, node = Event("runs on", right, facts), inspection.node_at(wrong)
        yield Finding("wrong_value", event, node, wrong, support=others, rivals=others)


def _swapped_bytes(inspection: Inspection, is_expected: Callable[[int], bool]) -> Iterator[Finding]:
    """To blame is the step that first had the value whole."""
    run, doubted = inspection.run, inspection.doubted
    if not doubted or not (value := run.flow.value(doubted.definition)) or value >> 32:
        return
    size = 4 if value >> 16 else 2
    data = value.to_bytes(size, "little")
    if data.count(0) == size - 1 or not is_expected(int.from_bytes(data, "big")):
        return  # a lone byte may as well have been shifted wrongly
    if first := _first_holder(inspection, doubted, value):
        event = Event("swapped bytes", first.step, {"value": Value(value, size)})
        yield Finding("wrong_value", event, first, first.step)


def _swapped_operands(inspection: Inspection) -> Iterator[Finding]:
    """A test met a constant's bytes in reverse, in a value that was loaded from single bytes."""
    run = inspection.run
    for node in islice(inspection.nodes, _COPIES):
        effect = run.flow.effect(node.definition)
        is_test = effect.operation == "compare" and node.controls <= 1
        if not is_test or run.lines.of_site(run.execution.site_of[node.step]) is None:
            continue
        values = [run.flow.read(node.step, source) or 0 for source in effect.sources]
        for source, value in zip(effect.sources, values, strict=True):
            size = 4 if value >> 16 else 2
            swapped = int.from_bytes((value & 0xFFFFFFFF).to_bytes(size, "little"), "big")
            if swapped == value or swapped not in (*values, abs(effect.constant)):
                continue
            for made in inspection.graph.producers(node.step, source):
                first = _first_holder(inspection, node.extended(made, "copy"), value)
                if first and _joins_bytes(inspection, first, size):
                    facts: Facts = {"value": Value(value, size), "wanted": Value(swapped, size)}
                    event = Event("swapped operand", first.step, facts)
                    yield Finding("wrong_value", event, first, first.step, defies_trials=True)


def _joins_bytes(inspection: Inspection, node: Node, size: int) -> bool:
    """Whether it loads what was stored a byte at a time, or is made from bytes side by side."""
    flow = inspection.run.flow
    if loads := flow.loads(node.definition):
        return len(flow.stores(*loads[0])) == size
    parts = inspection.graph.slice(
        [Node(node.definition)], _STRAIGHT_ON, follows=lambda n: n.is_operand and not n.load
    )
    reads = [read for part in parts for read in flow.loaded(part.definition)]
    places = sorted(read.address for read in reads if read.size == 1)
    return len(places) == size == places[-1] - places[0] + 1


def _first_holder(inspection: Inspection, last: Node, value: int) -> Node | None:
    run = inspection.run
    nodes = inspection.graph.slice([last], _COPIES, follows=lambda node: node.edge != "control")
    holders = (node for node in nodes if run.flow.value(node.definition) == value)
    own = [node for node in holders if not is_initialising(run, node.step)]
    return min(own, key=lambda node: node.step, default=None)
