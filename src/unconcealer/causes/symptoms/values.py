"""A variable whose value the user doubts."""

import math
from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Facts, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.causes.symptoms.infinities import first_infinity
from unconcealer.causes.symptoms.jumps import trail_of_memory
from unconcealer.causes.symptoms.symptom import Failure, Symptom
from unconcealer.causes.trails import is_initialising
from unconcealer.core.program import Extent
from unconcealer.core.rerun import Probe

LARGEST_VARIABLE = 256  # bytes
_STORES_JUDGED, _SLICE_SIZE = 256, 30
_INPUTS_SLICED, _INPUTS_JUDGED = 300, 8


def wrong_value(run: Run, graph: Graph, variable: Extent, failure: Failure) -> Symptom:
    value = failure.value
    last, size = run.execution.last, min(variable.size, LARGEST_VARIABLE)
    facts: Facts = {
        "variable": variable,
        "address": Value(variable.address),
        "value": Value(value, size),
    }
    event = Event("value" if size <= 8 else "large value", last, facts)
    if failure.number:
        facts["value"] = failure.number
    if failure.mismatch:
        facts["actual"], facts["expected"] = failure.mismatch
        event = Event("unexpected value", last, facts)
    kind = "wrong_value" if failure.is_wrong else None
    if failure.register:
        del facts["address"]
        made = graph.producers(last, failure.register)
        return Symptom(event, kind, seeds=[Node(definition) for definition in made])
    trail = trail_of_memory(run, graph, last, MemoryAccess(variable.address, size, value))
    # Each of its parts may have a store of its own.
    parts = graph.producers(last, len(run.execution.semantics(last).operands) - 1)
    load = trail.nodes[1].load if len(trail.nodes) > 1 else None
    seeds = [trail.nodes[0].extended(part, "carrier", load) for part in parts[1:] if load]
    if failure.is_wrong:
        span = range(variable.address, variable.address + size)
        seeds += skipping_tests(run, graph, trail.nodes[0], span)
    probe = Probe(run.execution.record.last.address, variable.address, variable.size)
    symptom = Symptom(event, kind, trails=[trail], seeds=seeds, probe=probe)
    if not math.isfinite(float(failure.number or 0)):
        symptom.findings += filter(None, [first_infinity(run, graph, trail.nodes[0])])
    return symptom


def skipping_tests(run: Run, graph: Graph, end: Node, span: range = range(0)) -> Iterator[Node]:
    """A value may be wrong for want of a store, to itself or to what it was made from."""
    diversions = Diversions(run)
    skips = [(end, step) for step in _skips(run, graph, diversions, span)] if span else []
    for node, unset in islice(_unset_inputs(run, graph, end), _INPUTS_JUDGED):
        steps = diversions.from_unreached(diversions.stores_to(unset))
        skips += [(node, step) for step in steps if step < node.step]
    for node, step in skips:
        if test := graph.test_at(step):
            yield node.extended(test, "control")


def _unset_inputs(run: Run, graph: Graph, end: Node) -> Iterator[tuple[Node, range]]:
    """The loads of variables that were still as the program began, one for each instruction."""
    execution = run.execution
    nodes = graph.slice([end], _INPUTS_SLICED, 1, lambda node: node.is_operand)
    for node in (node for node in nodes if node.step < execution.last):
        for address, size, _ in run.flow.loaded(node.definition):
            stores = execution.last_stores(node.step, address, size)
            if run.code.globals_at(address) and all(is_initialising(run, s.step) for s in stores):
                yield node, range(address, address + size)


def _skips(run: Run, graph: Graph, diversions: Diversions, span: range) -> Iterator[int]:
    """The tests that went past a store to a variable, when that could still have mattered."""
    execution = run.execution
    rows = execution.rows_at(span, 0, execution.last, is_store=True)[-_STORES_JUDGED:]
    steps = execution.rows.steps[rows].tolist()
    newest = {execution.pc(step): step for step in steps if not is_initialising(run, step)}
    store = execution.use_of(rows.item(-1)) if newest else None
    since = store.step if store and not _builds_on(run, graph, store, span) else 0
    unreached = [at for at in diversions.stores_to(span) if at not in newest]
    repeats = (test for step in newest.values() for test in diversions.from_repeating(step))
    return (test for test in (*diversions.from_unreached(unreached), *repeats) if test > since)


def _builds_on(run: Run, graph: Graph, store: Use, span: range) -> bool:
    """Whether a store's value was made from the variable's earlier one."""
    seeds = [Node(run.flow.stored_by(store))]
    nodes = graph.slice(seeds, _SLICE_SIZE, follows=lambda node: node.is_operand)
    loads = (run.execution.access(*node.load) for node in nodes if node.load)
    return any(load and load.address in span for load in loads)
