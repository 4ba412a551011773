"""Divisions of integers whose remainder was wanted after all."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from unconcealer.arch.model import Effect, Place, result_of
from unconcealer.causes.checkers.full_width import line_sites
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.floats import maker
from unconcealer.causes.symptoms.symptom import Failure

_DIVISION = re.compile(r"[su]div|div")
_UPPER_PRODUCT = re.compile(r"[su]mull|mulh")
_CONVERSION = re.compile(r"vcvt\.f\d+\.[su]32|fcvt\.[sd]\.[wl]")
_DIVIDER = re.compile(r"__aeabi_u?idiv|__u?divsi3")
_CONVERTER = re.compile(r"__aeabi_u?i2[fd]|__float(un)?si[sd]f")
_NODES_JUDGED, _QUOTIENTS_JUDGED, _SOON, _WIDEST_MATCH = 400, 32, 12, 5000
_HIGH_BIT = 1 << 30


class _Quotient(NamedTuple):
    step: int
    """The division, or the call of the routine that does it."""
    whole: int
    lost: float
    doubt: float = 0
    """How much more it may be: a product with a reciprocal shows only its first bits."""
    is_shift: bool = False


def check(inspection: Inspection) -> Iterator[Finding]:
    failure = inspection.failure
    if failure.reason == "fault" or not failure.is_wrong or not inspection.run.code.model.has_null:
        return
    yield from _made_floats(inspection)
    if failure.is_expected and (doubted := inspection.doubted):
        yield from _magnified(inspection, doubted, failure.is_expected)


def _made_floats(inspection: Inspection) -> Iterator[Finding]:
    """The line that divides also converts, so it was meant to divide floats."""
    run = inspection.run
    for node in islice(inspection.nodes, _NODES_JUDGED):
        quotient = _quotient(run, node.definition)
        if quotient and not quotient.is_shift and _is_converted(run, node.step, quotient):
            # The tests in a routine for floats are only its way of calculating.
            tests = (n for n in node.path() if n.edge == "control")
            own = replace(node, controls=sum(_line(run, n.step) is not None for n in tests))
            broken_at = quotient.step if _explains(inspection.failure, quotient) else None
            yield Finding("truncation", Event("whole quotient", quotient.step), own, broken_at)


def _explains(failure: Failure, quotient: _Quotient) -> bool:
    """Whether nothing was left of it, or the value is short of the expected one by as much."""
    if not quotient.whole or not failure.is_expected or failure.value is None:
        return not quotient.whole
    factor, bits = 1 + quotient.lost / quotient.whole, np.uint32(failure.value % (1 << 32))
    with np.errstate(all="ignore"):
        as_float = int((bits.view(np.float32) * np.float32(factor)).view(np.uint32))
    scaled = (as_float, round(failure.value * factor))
    return any(failure.is_expected(value + error) for value in scaled for error in (-1, 0, 1))


def _is_converted(run: Run, made: int, quotient: _Quotient) -> bool:
    line, end = _line(run, quotient.step), min(made + _SOON, run.execution.last)
    for step in (step for step in range(made + 1, end) if _line(run, step) == line):
        if _CONVERSION.match(run.execution.instruction(step).text):
            given = run.flow.read(step, run.execution.semantics(step).effects[0].sources[0])
        elif _routine(run, step + 1, _CONVERTER):
            given = run.flow.read(step + 1, run.code.arguments[0])
        else:
            continue
        return given is None or run.code.signed(given) == quotient.whole
    return False


def _magnified(
    inspection: Inspection, doubted: Node, is_expected: Callable[[int], bool]
) -> Iterator[Finding]:
    """With what one instruction's turns lost, the value would be the expected one."""
    run = inspection.run

    def follows(node: Node) -> bool:
        return node.is_operand and not (node.user and _routine(run, node.user.step, _DIVIDER))

    nodes = inspection.graph.slice([doubted], _NODES_JUDGED, follows=follows)
    found = ((node, quotient) for node in nodes if (quotient := _quotient(run, node.definition)))
    quotients = dict(islice(found, _QUOTIENTS_JUDGED))
    order, mask = sorted(node.definition for node in nodes), (1 << run.code.model.register_bits) - 1
    # The record seldom shows what a routine has returned.
    wholes = {n.definition: each.whole for n, each in quotients.items() if each.step != n.step}
    value = _outcome(run, order, wholes)
    least, most = defaultdict[int, float](float), defaultdict[int, float](float)
    firsts: dict[int, tuple[Node, _Quotient]] = {}
    for node, quotient in quotients.items():
        raised = _outcome(run, order, wholes | {node.definition: quotient.whole + 1})
        # One that is taken off again is how `%` is worked out.
        weight = max(run.code.signed(raised - value), 0)
        firsts.setdefault(site := run.execution.site_of[quotient.step], (node, quotient))
        least[site] += weight * quotient.lost
        most[site] += weight * (quotient.lost + quotient.doubt)
    for site, (node, quotient) in firsts.items():
        possible = range(math.floor(least[site]) - 1, math.ceil(most[site]) + 2)[:_WIDEST_MATCH]
        # An error of one is as likely to be any other line's.
        if any(abs(change) > 1 and is_expected(value + change & mask) for change in possible):
            yield Finding("truncation", Event("divided early", quotient.step), node, quotient.step)


def _outcome(run: Run, order: list[Definition], fixed: dict[Definition, int]) -> int:
    """The value of the last of some definitions, if some of the others have those."""
    values = dict(fixed)
    for made in (made for made in order if made not in fixed):
        effect = run.flow.effect(made)
        makers = [maker(run, made.step, source) for source in effect.sources]
        if not values.keys().isdisjoint(makers):
            given = [
                values[before] if before in values else run.flow.read(made.step, source) or 0
                for before, source in zip(makers, effect.sources, strict=True)
            ]
            values[made] = (result_of(effect, given) or 0) % (1 << run.code.model.register_bits)
    return values.get(order[-1], run.flow.value(order[-1]) or 0)


def _quotient(run: Run, made: Definition) -> _Quotient | None:
    """None unless the programmer's line divides, and leaves a remainder."""
    step, effect = made.step, run.flow.effect(made)
    if call := _routine(run, step, _DIVIDER):
        is_result = run.flow.definition(call.end + 1, run.code.arguments[0]) == made
        given = _values(run, call.start + 1, run.code.arguments[:2])
        return _divided(call.start, *given) if is_result else None
    if _line(run, step) is None or effect.target == "flags":
        return None
    values = _values(run, step, effect.sources)
    if _DIVISION.match(run.execution.instruction(step).text) and len(values) == 2:
        return _divided(step, *values)
    shifts = (_shift_of(effect, position) for position in range(len(values)))
    unit, value = max(zip(shifts, values, strict=True), default=(1, 0))
    if not (lost := value % unit / unit) or (result := run.flow.value(made)) is None:
        return None
    if any(_UPPER_PRODUCT.match(site.instruction.text) for site in line_sites(run, Node(made))):
        return _Quotient(step, result, lost, 1 / unit)
    return _Quotient(step, result, lost, is_shift=True)


def _values(run: Run, step: int, places: Sequence[Place]) -> list[int]:
    return [run.code.signed(run.flow.read(step, place) or 0) for place in places]


def _divided(step: int, dividend: int, divisor: int) -> _Quotient | None:
    lost, whole = math.modf(dividend / divisor if divisor else 0)
    return _Quotient(step, int(whole), lost) if lost else None


def _shift_of(effect: Effect, position: int) -> int:
    """The power of two by which it divides one of its sources."""
    left = result_of(effect, [_HIGH_BIT * (n == position) for n in range(len(effect.sources))])
    return _HIGH_BIT // left if left and 1 < left < _HIGH_BIT and left.bit_count() == 1 else 1


def _routine(run: Run, step: int, name: re.Pattern[str]) -> Activation | None:
    """The call from the programmer's line that a step is in, if it is of such a routine."""
    place = run.lines.place(step)
    call = run.calls.started_at(place.step) if place and place.step != step else None
    function = run.code.function_at(run.calls.entry_point(call) or 0) if call else None
    return call if function and name.fullmatch(function.name) else None


def _line(run: Run, step: int) -> object:
    return run.lines.of_site(run.execution.site_of[step])
