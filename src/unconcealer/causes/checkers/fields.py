"""A field of a register that is set with an `or`, while it still has bits of its last value."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import or_

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Facts, Finding, Value
from unconcealer.causes.run import Run

_OR = re.compile(r"(c\.)?orr?s?(\.w)? ")
_NODES_JUDGED, _TURNS_COMPARED, _WIDEST_FIELD = 200, 8, 8


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    if inspection.failure.reason != "value" or not inspection.failure.is_wrong:
        return
    for node in islice(inspection.nodes, _NODES_JUDGED):
        is_own = run.lines.of_site(run.execution.site_of[node.step]) is not None
        if node.controls or not is_own or not _OR.match(run.execution.instruction(node.step).text):
            continue
        if left := _left_over(run, node.step):
            facts: Facts = {"bits": Value(left, 1)}
            yield Finding("stale_bits", Event("uncleared field", node.step, facts), node, node.step)


def _left_over(run: Run, step: int) -> int:
    """What this instruction put in earlier, and its new operand lacks. A single bit is a flag."""
    turns = run.execution.instances(run.execution.site_of[step])
    *earlier, now = (
        _operands(run, turn) for turn in turns[turns <= step][-_TURNS_COMPARED:].tolist()
    )
    for side in (0, 1) if now and earlier and all(earlier) else ():
        new, old, before = now[side], now[1 - side], [pair[side] for pair in earlier]
        field = reduce(or_, before, new)
        lowest = (field & -field).bit_length()
        is_field = any(v.bit_count() > 1 for v in (*before, new))
        is_kept = not before[-1] & ~old and old != earlier[-1][1 - side]
        is_sum = before[-1] | earlier[-1][1 - side] == new  # this side gathers the bits
        is_field &= field.bit_length() - lowest < _WIDEST_FIELD
        if is_field and is_kept and not is_sum and (left := before[-1] & ~new):
            return left
    return 0


def _operands(run: Run, step: int) -> tuple[int, ...]:
    effect = run.execution.semantics(step).effects[0]
    values = [run.flow.read(step, source) for source in effect.sources]
    if len(values) != 2 or None in values or not effect.formula:
        return ()
    first, second = (value or 0 for value in values)
    return effect.formula(first, 0), effect.formula(0, second)
