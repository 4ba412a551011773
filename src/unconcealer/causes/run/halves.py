"""Pointers that a compiler for an 8-bit processor puts together from an address's two halves."""

from itertools import islice, product

from unconcealer.causes.run.code import Code
from unconcealer.causes.run.dataflow import Dataflow, Definition
from unconcealer.causes.run.execution import Execution, Use

_LONGEST_SUM, _ONE_SUM = 24, 8  # steps


def named_by_halves(code: Code, execution: Execution, flow: Dataflow, use: Use) -> int | None:
    """The one variable whose address is among the terms of an access's pointer."""
    made = [flow.definition(use.step, half) for half in execution.operand(use).base]
    halves = [_constants(code, execution, flow, each) for each in made]
    pairs = product(*halves) if len(halves) == 2 else ()
    addresses = {low | high << 8 for (a, low), (b, high) in pairs if abs(a - b) < _ONE_SUM}
    named = [at for at in addresses if any(part.address == at for part in code.globals_at(at))]
    return named[0] if len(named) == 1 and code.is_variable(named[0]) else None


def _constants(
    code: Code, execution: Execution, flow: Dataflow, total: Definition | None
) -> list[tuple[int, int]]:
    """Each with its step. In assembly, a label may stand for all the data that follows it."""
    found, pending = list[tuple[int, int]](), [total]
    for made in filter(None, islice(pending, _LONGEST_SUM)):
        effect, instruction = flow.effect(made), execution.instruction(made.step)
        is_sum = code.model.takes_flags(instruction)
        span = code.program.debug.line_at(instruction.address)
        has_immediate = len(effect.sources) == 1 if is_sum else not effect.sources
        if span and span.source.is_compiled and has_immediate:
            found.append((made.step, instruction.code[-1]))
        if is_sum or effect.operation in ("copy", "add"):
            pending += (flow.definition(made.step, source) for source in effect.sources)
    return found
