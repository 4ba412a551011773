"""Runs copies of several sessions on, and finds where they part."""

import asyncio
import re
from contextlib import aclosing

from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import InvalidArgument, MemoryFault
from unconcealer.core.results import Result
from unconcealer.core.target import Machine, Trap
from unconcealer.sessions.copies import ForwardSearch, copy_of
from unconcealer.sessions.session import Session

Observation = dict[str, str]
"""What one hit showed. `breakpoint` says which place it was."""
_POINTER = re.compile(r"(?:\([^()]*\*[^=]*?\) )?\b0x([0-9a-f]+)\b(?: <[^>]*>)?")
_UNKNOWN = "<optimized out>"


class Difference(Result):
    name: str
    values: dict[str, str]


class Comparison(Result):
    diverged: bool
    iteration: int | None = None
    breakpoint: str | None = None
    differences: list[Difference]
    compared: int
    """How many hits were alike."""
    notes: list[str] | None = None


async def compare(
    sessions: list[Session], breakpoints: list[str], watch: list[str], most: int, timeout: float
) -> Comparison:
    targets = [session.name for session in sessions]
    runs = [_Run(session, breakpoints) for session in sessions]
    tasks = [asyncio.create_task(run.watch(watch, most, timeout)) for run in runs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
    notes = [f"{run.session.name}: {note}" for run in runs for note in run.notes] or None
    for index, hits in enumerate(zip(*(run.observations for run in runs), strict=False)):
        if differences := _differences(dict(zip(targets, hits, strict=True))):
            return Comparison(
                diverged=True,
                iteration=index + 1,
                breakpoint=hits[0]["breakpoint"],
                differences=differences,
                compared=index,
            )
    compared = min(len(run.observations) for run in runs)
    return Comparison(diverged=False, differences=[], compared=compared, notes=notes)


class _Run:
    def __init__(self, session: Session, places: list[str]) -> None:
        self.session = session
        self.observations: list[Observation] = []
        self.notes: list[str] = []
        stops = {place: session.context.resolve_stops(place) for place in places}
        self._places = {at: place for place in places for at in stops[place]}
        self._stops = {at: calls for own in stops.values() for at, calls in own.items()}

    async def watch(self, texts: list[str], hits: int, timeout: float) -> None:
        session, context = self.session, self.session.context
        traps = frozenset(Trap("execute", address) for address in self._places)

        async def look(machine: Machine, is_access: bool) -> Observation:
            values = await session.arguments(machine)
            for expression in expressions:
                try:
                    values[expression.text] = (await expression.value(machine)).text
                except (InvalidArgument, MemoryFault):
                    values[expression.text] = _UNKNOWN
            place = self._places[(await machine.read_registers())["pc"]]
            return {"breakpoint": place} | {n: _portable(context, v) for n, v in values.items()}

        async with session.driver.paused(), copy_of(session) as copy:
            expressions = [await session.expression(text, self._stops) for text in texts]
            search = ForwardSearch(copy, timeout)
            async with aclosing(search.encounters(traps, copy.timeline.now, look)) as encounters:
                async for _, observation in encounters:
                    self.observations.append(observation)
                    if len(self.observations) == hits:
                        return
        self.notes = search.notes() or []
        if search.ending and search.ending.reason != "timeout":
            self.observations.append(
                {"breakpoint": f"none: the run ended in {search.ending.reason}"}
            )


def _differences(hits: dict[str, Observation]) -> list[Difference]:
    """What one build has optimised away cannot be compared."""
    first, *others = hits.values()
    names = [
        name for name in first if all(hit.get(name, _UNKNOWN) != _UNKNOWN for hit in hits.values())
    ]
    differing = [name for name in names if any(hit[name] != first[name] for hit in others)]
    return [
        Difference(name=name, values={target: hit[name] for target, hit in hits.items()})
        for name in (["breakpoint"] if "breakpoint" in differing else differing)
    ]


def _portable(context: ProgramContext, value: str) -> str:
    """The value with each pointer replaced by what it names, since addresses differ by board."""

    def named(pointer: re.Match[str]) -> str:
        address = int(pointer[1], 16)
        path, symbol = (
            context.program.debug.globals_at(address),
            context.program.symbols.at(address),
        )
        if address and (path or symbol):
            outermost = next((part for part in path if part.address == address), None)
            return f"&{outermost.name if outermost else symbol.name if symbol else path[-1].name}"
        if not address:
            return "NULL"
        return "a pointer" if context.board.region_at(address) else pointer[0]

    return _POINTER.sub(named, value)
