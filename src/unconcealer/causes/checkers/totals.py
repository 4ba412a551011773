"""A total that each turn of a loop overwrites, where it should have added to it."""

from collections.abc import Iterator
from functools import reduce
from operator import add, or_

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Facts, Finding, Memory

_WAYS = {"add up": add, "combine": or_}


def check(inspection: Inspection) -> Iterator[Finding]:
    execution, failure = inspection.run.execution, inspection.failure
    if not (variable := failure.variable) or not failure.is_expected or failure.register:
        return
    span = range(variable.address, variable.address + 1)
    rows = execution.rows_at(span, 0, execution.last, is_store=True)
    if not len(rows) or execution.rows.sizes[rows[-1]] > variable.size:
        return
    steps = execution.rows.steps[rows]
    turns = rows[execution.site[steps] == execution.site[steps[-1]]]
    values = execution.rows.values[turns].tolist()
    node = inspection.node_at(steps.item(-1))
    if not node or len({*values} - {0}) < 2:
        return
    for verb, operation in _WAYS.items():
        if failure.is_expected(reduce(operation, values) % (1 << 8 * variable.size)):
            facts: Facts = {"victim": Memory(variable.address, variable.size), "verb": verb}
            event = Event("overwritten total", node.step, facts)
            yield Finding("wrong_value", event, node, node.step)
            return
