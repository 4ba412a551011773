"""Chooses the moments in a stretch of a run at which to try an interrupt."""

from collections import defaultdict
from contextlib import aclosing
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Cell, Step
from unconcealer.core.history import History, Moment
from unconcealer.core.target import Trace, Trap, Traps

_LONGEST_LISTED = 60_000  # in time: a longer stretch is not traced whole
_MOST_ACCESSES = 600
_MOST_SHARED = 48
_STACK_MARGIN = 512


class InterruptPoints(NamedTuple):
    moments: list[Moment]
    """The likeliest to matter first."""
    coverage: str


def shared_data(context: ProgramContext, trace: Trace) -> Traps:
    """The variables that the first handler in a trace touched."""
    entry = next((sample.time for sample in trace.samples if sample.is_entry), None)
    traps: dict[Trap, None] = {}
    for step in context.architecture.interpret(trace) if entry is not None else ():
        if step.time < (entry or 0) or step.kind == "entry":
            continue
        if step.kind == "exit" or step.instruction.kind == "resume":
            break
        variables = (cell for cell in step.cells if _is_variable(context, step, cell))
        traps |= {Trap("access", cell.address, cell.size): None for cell in variables}
    return frozenset(islice(traps, _MOST_SHARED))


def _is_variable(context: ProgramContext, step: Step, cell: Cell) -> bool:
    program, region = context.program, context.board.region_at(cell.address)
    if not region or region.kind != "ram" or program.is_read_only(cell.address):
        return False
    is_near_stack = 0 <= cell.address - step.registers["sp"] < _STACK_MARGIN
    return cell.base != ("sp",) and bool(program.symbols.at(cell.address) or not is_near_stack)


async def choose_interrupt_points(history: History, shared: Traps, most: int) -> InterruptPoints:
    start, end = history.start, history.now
    length = end.time - start.time
    every: list[Moment] = []
    if length <= _LONGEST_LISTED and start.era == end.era:
        async for stretch in history.path(start, end):
            every += [Moment(start.era, time) for time in stretch.times.tolist() if time < end.time]
        if len(every) <= most:
            return InterruptPoints(
                every, f"at every one of the stretch's {len(every)} instructions"
            )
    beside = (await _beside_accesses(history, shared))[: most - most // 4] if shared else []
    count = most - len(beside)
    if every:
        spread = [every[index * len(every) // count] for index in range(count)]
    else:
        spread = [history.moment_at(start.time + n * length // count) for n in range(count)]
    moments = list(dict.fromkeys([*beside, *spread]))
    size = f"{len(every)} instructions" if every else f"{length:,} units of time"
    where = f"{len(beside)} beside accesses to data that its handler shares, the rest spread evenly"
    return InterruptPoints(moments, f"at {len(moments)} places in a stretch of {size}: {where}")


async def _beside_accesses(history: History, shared: Traps) -> list[Moment]:
    """Each accessing instruction gets a turn before any gets a second."""
    by_instruction: dict[int, list[Moment]] = defaultdict(list)
    async with aclosing(history.course(shared, history.start)) as course:
        count = 0
        async for hit, _ in course:
            by_instruction[hit.pc] += [hit.after, hit.moment]
            if (count := count + 1) == _MOST_ACCESSES:
                break
    turns = chain.from_iterable(zip_longest(*by_instruction.values()))
    return list(dict.fromkeys(moment for moment in turns if moment and moment < history.now))
