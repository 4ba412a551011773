"""A deadline that is compared with its clock, while one of the two has wrapped round."""

import re
from collections.abc import Iterator

import numpy as np

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value

_ORDERS_UNSIGNED = re.compile(r"(b|it[te]*\s+)(hi|hs|lo|ls|ltu|geu|gtu|leu)\b|sltu")
_PERIOD, _NEAR = 1 << 32, 1 << 20
_READINGS_JUDGED, _SOON, _SLICE_SIZE = 48, 16, 16


def check(inspection: Inspection) -> Iterator[Finding]:
    execution, judged = inspection.run.execution, set[int]()
    for clock, reading in _readings_near_wrap(inspection):
        for step in range(reading + 1, min(reading + _SOON, execution.last)):
            site = execution.site_of[step]
            if site not in judged and (finding := _misjudged(inspection, step, clock)):
                judged.add(site)
                yield finding


def _readings_near_wrap(inspection: Inspection) -> Iterator[tuple[int, int]]:
    """Of words that count up close to their limit: each address, with the steps that load it."""
    table = inspection.run.execution.rows
    is_read = ~table.is_store & table.has_value & (table.sizes == 4)
    late = np.flatnonzero(is_read & (table.values >= _PERIOD - _NEAR) & (table.values < _PERIOD))
    for clock in np.unique(table.addresses[late])[:_READINGS_JUDGED].tolist():
        own = late[table.addresses[late] == clock]
        changes = np.diff(table.values[own].astype(np.int64))
        if not (changes > 0).any() or (changes < 0).any():
            continue
        rows = np.flatnonzero(is_read & (table.addresses == clock))
        sites = inspection.run.execution.site[table.steps[rows]].astype(np.uint64)
        firsts = rows[np.unique(sites << np.uint64(32) | table.values[rows], return_index=True)[1]]
        distances = np.abs(table.values[firsts].astype(np.uint32).view(np.int32).astype(np.int64))
        nearest = firsts[np.argsort(distances, kind="stable")[:_READINGS_JUDGED]]
        yield from ((clock, step) for step in sorted(table.steps[nearest].tolist()))


def _misjudged(inspection: Inspection, step: int, clock: int) -> Finding | None:
    run = inspection.run
    if not _ORDERS_UNSIGNED.match(run.execution.instruction(step).text):
        return None
    test, sources = step, next((e.sources for e in run.execution.semantics(step).effects), ())
    if sources in ((), ("flags",)) and (flags := run.flow.definition(step, "flags")):
        test, sources = flags.step, run.flow.effect(flags).sources
    values = [run.flow.read(test, source) or 0 for source in sources]
    if len(values) != 2 or min(values) >= _NEAR or max(values) % _PERIOD < _PERIOD - _NEAR:
        return None
    sums = [_sums_on(inspection, test, source, clock) for source in sources]
    if None in sums or sum(map(bool, sums)) != 1:  # two readings alone may be a test for the wrap
        return None
    (made, *_), due = next((s, value) for s, value in zip(sums, values, strict=True) if s)
    facts: Facts = {"variable": Memory(clock, 4), "deadline": Value(due % _PERIOD)}
    function = run.function_at(step)
    nodes = (node for node in inspection.nodes if run.function_at(node.step) == function)
    node, others = (
        min(nodes, key=lambda n: n.controls, default=None),
        [Event("deadline", made, facts)],
    )
    event = Event("across the wrap", step, facts)
    return Finding("wrap_around", event, node, step, True, False, others, others, needs_node=True)


def _sums_on(inspection: Inspection, step: int, place: str | int, clock: int) -> list[int] | None:
    """The steps that added to a reading of the clock, on its way here. None if it is no such."""
    run = inspection.run

    def reads_clock(node: Node) -> bool:
        return any(access.address == clock for access in run.flow.loaded(node.definition))

    def follows(node: Node) -> bool:
        return node.is_operand and not (node.user and reads_clock(node.user))

    seeds = [Node(found) for found in inspection.graph.producers(step, place)]
    readings = [*filter(reads_clock, inspection.graph.slice(seeds, _SLICE_SIZE, follows=follows))]
    path = [(n.step, run.flow.effect(n.definition).operation) for r in readings for n in r.path()]
    if len(readings) != 1 or any(operation not in ("copy", "add") for _, operation in path):
        return None
    return [step for step, operation in path if operation == "add"]
