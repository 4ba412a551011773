"""The arithmetic on floats that a run did, by an FPU or by routines, and the numbers in it."""

import operator
import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from unconcealer.arch.model import Place
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition

_DEEPEST, _MOST_MOVES = 6, 40
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "sub": operator.sub,
    "rsub": lambda a, b: b - a,
    "mul": operator.mul,
    "div": operator.truediv,
}
_HELPERS = (  # the compiler's: by Arm's names, and by GCC's
    re.compile(r"__aeabi_(?P<type>[fd])(?P<name>add|r?sub|mul|div|2[fd])"),
    re.compile(r"__(?P<name>add|sub|mul|div|extend|trunc)(?P<type>[sd])f(?:3|[sd]f2)"),
)
_MATHEMATICS = re.compile(
    r"(?:(pow|fmod|atan2)|sqrt|log|log2|log10|exp|a?sin|a?cos|a?tan|fabs)(f?)"
)


class Operand(NamedTuple):
    step: int
    places: tuple[Place, ...]
    """Of a float, or of a double's two words."""


class Operation(NamedTuple):
    step: int
    """In a function of the C library, if it is one's."""
    name: str
    operands: list[Operand]
    formula: Callable[..., float] | None


def operation_behind(run: Run, made: Definition | None) -> tuple[Definition, Operation] | None:
    """Past the moves of its result."""
    for _ in range(_MOST_MOVES):
        if not made:
            break
        if operation := _routine(run, made) or _instruction(run, made):
            return made, operation
        effect = run.flow.effect(made)
        is_move = effect.operation == "copy" or isinstance(effect.target, int)
        made = maker(run, made.step, effect.sources[-1]) if is_move and effect.sources else None
    return None


def maker(run: Run, step: int, place: Place) -> Definition | None:
    if isinstance(place, str):
        return run.saves.definition(step, place)
    return run.flow.definition(step, place)


def number_in(run: Run, operand: Operand, depth: int = _DEEPEST) -> float | None:
    """The bits that a routine returns are seldom known, so its result is worked out anew."""
    step, places = operand
    words = [run.flow.read(step, place) for place in places]
    if None not in words:
        data = struct.pack(f"<{len(words)}I", *words)
        return float(struct.unpack("<d" if len(words) == 2 else "<f", data)[0])
    found = operation_behind(run, maker(run, step, places[-1])) if depth else None
    if found and len(places) == 1 and (word := _as_last_held(run, found[0])) is not None:
        return float(np.uint32(word).view(np.float32))
    numbers = [number_in(run, each, depth - 1) for each in found[1].operands] if found else []
    if not found or not found[1].formula or None in numbers:
        return None
    kind = np.float64 if len(places) == 2 else np.float32
    with np.errstate(all="ignore"):
        return float(kind(found[1].formula(*np.array(numbers, np.float64))))


def _as_last_held(run: Run, made: Definition) -> int | None:
    """A result shows in the record if it is stored, though only after it has been copied."""
    register = str(run.flow.effect(made).target)
    writers = run.flow.steps_writing(register)
    later = writers[bisect_right(writers, made.step) :][:1]
    until = later[0] if len(later) else run.execution.last
    return run.flow.read(until, register) if run.flow.definition(until, register) == made else None


def _instruction(run: Run, made: Definition) -> Operation | None:
    effect = run.flow.effect(made)
    match = re.match(r"v(\w+)\.f32 ", run.execution.instruction(made.step).text)
    if not match or effect.operation != "compute" or not (on_bits := effect.formula):
        return None

    def formula(*numbers: float) -> float:
        word = on_bits(*np.array(numbers, np.float32).view(np.uint32).tolist())
        return float(np.uint32(word).view(np.float32))

    operands = [Operand(made.step, (source,)) for source in effect.sources]
    return Operation(made.step, match[1], operands, formula)


def _routine(run: Run, made: Definition) -> Operation | None:
    """The outermost that a step is in, if the step makes its result."""
    results = (*run.code.arguments[:2], *run.code.model.float_registers[:2])
    if run.flow.effect(made).target not in results:
        return None
    for call in reversed([*run.calls.at(made.step).thread()]):
        entry = run.calls.entry_point(call) if call.kind in ("call", "tail") else None
        function = run.code.function_at(entry) if entry and run.code.is_library(entry) else None
        name = function.name if function else ""
        if match := next(filter(None, (helper.fullmatch(name) for helper in _HELPERS)), None):
            formula = _ARITHMETIC.get(match["name"])
            given = _arguments(call, run.code.arguments, match["type"] == "d")[: 1 + bool(formula)]
            return Operation(call.start, match["name"], given, formula or float)
        if match := _MATHEMATICS.fullmatch(name):
            model, result = run.code.model, run.flow.definition(call.end + 1, "s0")
            is_hard = model.stacking and result and result.step > call.start
            registers = model.float_registers if is_hard else run.code.arguments
            given = _arguments(call, registers, not match[2])[: 1 + bool(match[1])]
            return Operation(call.start + 1, name, given, None)
    return None


def _arguments(call: Activation, registers: Sequence[str], is_double: bool) -> list[Operand]:
    words = 1 + is_double
    return [Operand(call.start + 1, (*registers[at : at + words],)) for at in (0, words)]
