"""The user's breakpoints and watchpoints."""

import dataclasses
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Protocol, runtime_checkable

from unconcealer.arch.stacks import stack_of
from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import ProgramContext, Stops
from unconcealer.core.errors import DebuggerError, InvalidArgument, MemoryFault
from unconcealer.core.language import Expression
from unconcealer.core.results import Location, Stop
from unconcealer.core.target import NO_TRAPS, Halt, Machine, Trap, Traps, breaks_at
from unconcealer.sessions.driver import Driver

DEEPEST_OWNER = 64  # frames


@runtime_checkable
class Translated(Protocol):
    """An expression that the emulator can test by itself, which spares a stop when it is false."""

    native: str


class BitField(Protocol):
    def shown(self, word: int) -> str: ...


class Owner(NamedTuple):
    """The call whose frame holds a watched local."""

    function: str
    cfa: int
    callers_cfa: int | None

    @classmethod
    def of(cls, context: ProgramContext, stack: list[StackFrame], address: int) -> "Owner | None":
        for frame, caller in zip(stack, [*stack[1:], None], strict=True):
            function = context.scopes_at(frame.site)[-1].function
            if function and frame.cfa and frame.registers["sp"] <= address < frame.cfa:
                return cls(function, frame.cfa, caller.cfa if caller else None)
        return None

    def has_left(self, context: ProgramContext, stack: list[StackFrame], address: int) -> bool:
        """Its absence is no proof: this may be the stack of another task, or a damaged one."""
        calls = {(context.scopes_at(frame.site)[-1].function, frame.cfa) for frame in stack}
        if (self.function, self.cfa) in calls:
            return False
        sees_caller = any(cfa and cfa == self.callers_cfa for _, cfa in calls)
        return sees_caller or bool(Owner.of(context, stack, address))


@dataclass
class Breakpoint:
    number: int
    traps: Traps
    condition: Expression | None = None
    temporary: bool = False
    ignore_count: int = 0
    enabled: bool = True
    hit_count: int = 0
    stops: bool = True
    reports_old_value: bool = True
    """It then has to see every access, whatever its condition."""
    on_hit: Callable[[], Awaitable[None]] | None = None
    place: str | None = None
    """As the user named it."""
    unentered: Stops = dataclasses.field(default_factory=dict)
    edited_source: list[str] | None = None
    """The text in which the user counted its line, if that was newer than the build."""
    line: Location | None = None
    """For one that watches an interpreter come to this line."""
    field: BitField | None = None
    """For one that watches only some bits of its word."""
    owner: Owner | None = None

    @property
    def armed(self) -> Traps:
        condition = self.condition
        native = condition.native if condition and isinstance(condition, Translated) else ""
        return frozenset(
            trap._replace(condition=native)
            if trap.kind == "execute" or not self.reports_old_value
            else trap
            for trap in self.traps
        )

    @property
    def first(self) -> Trap:
        return min(self.traps, key=lambda trap: trap.address)

    @property
    def places(self) -> Stops:
        breaks = sorted(trap.address for trap in self.traps if trap.kind == "execute")
        return {address: self.unentered.get(address, 0) for address in breaks}

    def locate(self, context: ProgramContext, pc: int) -> Location:
        return self.line or context.locate_stop(pc, self.unentered.get(pc, 0))

    def is_hit_by(self, halt: Halt) -> bool:
        if halt.cause == "before_access":  # it is reported once the access has been made
            return False
        return breaks_at(self.traps, halt.pc) or self.is_accessed_in(halt)

    def is_accessed_in(self, halt: Halt) -> bool:
        return bool(halt.access and halt.access.traps & (self.traps | self.armed))


class Breakpoints:
    def __init__(self, driver: Driver, machine: Machine) -> None:
        self._driver = driver
        self._context = driver.context
        self._machine = machine
        self._table: dict[int, Breakpoint] = {}
        self._numbers = count(1)
        self._values_before: dict[int, str | None] = {}
        self._notes: list[str] = []

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(list(self._table.values()))

    def add(
        self,
        traps: Traps,
        condition: Expression | None = None,
        temporary: bool = False,
        ignore_count: int = 0,
    ) -> Breakpoint:
        added = Breakpoint(next(self._numbers), traps, condition, temporary, ignore_count)
        self._table[added.number] = added
        return added

    def take_over(self, other: "Breakpoints") -> None:
        self._table, self._numbers = other._table, other._numbers

    def get(self, number: int) -> Breakpoint:
        if number not in self._table:
            numbers = ", ".join(map(str, self._table))
            hint = f"There are: {numbers}." if numbers else "None is set."
            raise InvalidArgument(f"There is no breakpoint {number}.", hint)
        return self._table[number]

    def delete(self, number: int) -> None:
        del self._table[self.get(number).number]

    async def traps(self) -> Traps:
        enabled = [point for point in self if point.enabled]
        self._values_before = {
            point.number: await self._watched(point)
            for point in enabled
            if point.reports_old_value or not point.condition
        }
        return NO_TRAPS.union(*(point.armed for point in enabled))

    async def react(self, halt: Halt) -> Stop | None:
        hit = [point for point in self if point.enabled and point.is_hit_by(halt)]
        stops = [await self._count_hit(point, halt) for point in hit]
        return next(filter(None, stops), None)

    async def annotate(self, stop: Stop) -> None:
        """Tells of the watchpoints that were deleted on the way."""
        if self._notes:
            stop.notes, self._notes = [*(stop.notes or ()), *self._notes], []

    async def _count_hit(self, point: Breakpoint, halt: Halt) -> Stop | None:
        if await self._expire(point) or await self._is_for_other_bits(point):
            return None
        notes = None
        try:
            if point.condition and not (await point.condition.value(self._machine)).number:
                return None
        except (InvalidArgument, MemoryFault) as error:
            notes = [_failed_condition(point, error)]
        point.hit_count += 1
        if point.ignore_count and not notes:
            point.ignore_count -= 1
            return None
        if point.on_hit:
            await point.on_hit()
        if not point.stops:
            return None
        if point.temporary:
            self.delete(point.number)
        if point.line or not (halt.access and point.is_accessed_in(halt)):
            self._driver.unentered_calls = point.unentered.get(halt.pc, 0)
            location = point.locate(self._context, halt.pc)
            return Stop(
                reason="breakpoint", location=location, breakpoint=point.number, notes=notes
            )
        return Stop(
            reason="watchpoint",
            location=self._context.locate(halt.access.pc),
            breakpoint=point.number,
            old_value=self._values_before.get(point.number),
            new_value=await self._watched(point),
            notes=notes,
        )

    async def _expire(self, point: Breakpoint) -> bool:
        """Deletes a watchpoint on a local whose frame has gone."""
        if not (owner := point.owner):
            return False
        stack = await stack_of(self._context, self._machine, DEEPEST_OWNER)
        if has_left := owner.has_left(self._context, stack, point.first.address):
            self.delete(point.number)
            self._notes.append(
                f"Watchpoint {point.number} was deleted: "
                f"the call of {owner.function} that held its variable has ended."
            )
        return has_left

    async def _is_for_other_bits(self, point: Breakpoint) -> bool:
        """A store to a neighbour writes a bit field too, so only a change counts."""
        if not point.field or point.first.kind != "write":
            return False
        return await self._watched(point) == self._values_before.get(point.number)

    async def _watched(self, point: Breakpoint) -> str | None:
        """The value under a watchpoint, if it is small enough to be one number."""
        trap = point.first
        if all(trap.kind == "execute" for trap in point.traps) or trap.size > 8:
            return None
        try:
            data = await self._machine.read_memory(trap.address, trap.size)
        except MemoryFault:
            return None
        word = int.from_bytes(data, "little")
        return point.field.shown(word) if point.field else self._context.hex(word, trap.size)


def _failed_condition(point: Breakpoint, error: DebuggerError) -> str:
    return f"The condition of breakpoint {point.number} could not be evaluated: {error.message}"
