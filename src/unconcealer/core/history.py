"""A machine's past, as analyses see it."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar, runtime_checkable

from unconcealer.core.target import Machine, Trace, Trap, Traps

if TYPE_CHECKING:
    from unconcealer.core.record import Stretch, Survey

Seen = TypeVar("Seen")
Look = Callable[[Machine, bool], Awaitable[Seen]]
"""Examines a machine at a hit: before a breakpoint's instruction, or (True) after an access."""


class Moment(NamedTuple):
    """The first state with this time. Each change made from outside begins a new era."""

    era: int
    time: int

    def later(self, time: int = 1) -> "Moment":
        return Moment(self.era, self.time + time)


@dataclass(frozen=True)
class Touch:
    """An instruction that touched a trap, or was about to run under one."""

    moment: Moment
    pc: int
    after: Moment
    """The first moment at which its work is done."""
    next_pc: int | None
    """Where the core then is, if that is known."""
    watched: Traps
    """The watchpoints that it set off."""


class Spin(NamedTuple):
    """A loop that is never left, and stores nothing."""

    path: tuple[int, ...]
    """The address of each instruction in one turn."""
    touches: Traps
    """All that it executes and reads."""


@runtime_checkable
class FindsSpins(Protocol):
    """An emulator whose time counts instructions may offer this."""

    async def spin_in(self, snapshot: bytes) -> Spin | None: ...


@dataclass(frozen=True)
class Intervention:
    """A change made from outside, between `before` and the era that follows."""

    before: Moment
    description: str
    memory: range = range(0)
    register: str | None = None
    replaces_everything: bool = False
    is_reset: bool = False
    """Whether it put the machine back at the program's start."""
    is_users: bool = True
    """False for what the debugger does on the program's behalf, and so does in every run."""


class History(Protocol):
    @property
    def start(self) -> Moment: ...

    @property
    def now(self) -> Moment: ...

    @property
    def is_complete(self) -> bool:
        """Whether it reaches back to the program's start."""

    @property
    def record_span(self) -> int:
        """How much time is worth asking `record` for at once."""

    @property
    def notes(self) -> list[str]:
        """What is lost, if the engine cannot record as well as it might, and how to get it."""

    def interventions(self) -> list[Intervention]:
        """Oldest first."""

    async def record(self, since: Moment, until: Moment) -> "list[Stretch]":
        """Oldest first, one for each era in which something ran. Sites are in order of address."""

    async def last_hit(
        self, traps: Traps, before: Moment, since: Moment | None = None
    ) -> Moment | None:
        """When the newest instruction began that wrote, read or ran under any of these."""

    def touches(
        self, traps: Traps, before: Moment, since: Moment | None = None
    ) -> AsyncGenerator[Touch]:
        """Newest first. Older ones are sought only as they are asked for."""

    def course(
        self, traps: Traps, since: Moment, variable: Trap | None = None
    ) -> AsyncGenerator[tuple[Touch, int | None]]:
        """Oldest first, with what `variable` holds after each touch of it. Ask nothing meanwhile.

        An instruction that runs under one trap and sets off another comes twice.
        """

    async def trace(self, before: Moment) -> tuple[int, Trace] | None:
        """An era, and the stretch of it that leads up to a moment. None at the start."""

    async def visit(self, moment: Moment, pc: int | None = None) -> Machine:
        """The machine as it was, until the next question. Visit in order of time for speed."""

    async def at_halt(self, moment: Moment) -> Machine:
        """The machine as a motion that ended at this moment left it, exception entry and all."""

    def encounters(
        self, traps: Traps, since: Moment, look: Look[Seen]
    ) -> AsyncGenerator[tuple[Touch, Seen]]:
        """Oldest first, each with what `look` saw. Ask nothing else meanwhile."""

    def path(self, since: Moment, until: Moment) -> "AsyncGenerator[Stretch]":
        """Every step, oldest first, in small pieces. Accesses may be left out."""

    def surveys(self, since: Moment) -> "AsyncGenerator[Survey]":
        """Oldest first. There are none if the engine has no recorder."""

    def moment_at(self, time: int) -> Moment:
        """The latest moment with this time."""
