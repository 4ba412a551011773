"""The entries of a timeline: everything that moved or changed the live machine."""

import asyncio
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from unconcealer.core.errors import Unsupported
from unconcealer.core.history import Intervention, Moment, Spin
from unconcealer.core.target import NO_TRAPS, Halt, Run, SingleStep, Target, Traps

NO_INPUT = memoryview(b"")


@dataclass(frozen=True)
class Change:
    intervention: Intervention
    apply: Callable[[Target], Awaitable[None]]


@dataclass(eq=False)
class Entry:
    action: Run | SingleStep | Change
    start: Moment
    end: Moment
    packed: bytes | None = None
    """The state before it, compressed. Most entries have none: theirs can be derived."""
    was_rewound: bool = False
    """Whether the machine was put back into it, so that it ends before its halt."""
    spin: Spin | None = None
    """If it is known to do nothing else."""
    was_tried_for_spin: bool = False
    queued_input: memoryview = NO_INPUT
    """At its end."""
    clear_until: dict[Traps, int] = field(default_factory=dict)
    """The time up to which a search has found no hit in it."""

    @property
    def is_repeatable(self) -> bool:
        """If not, the next entry holds a snapshot."""
        if isinstance(self.action, Change):
            return not self.action.intervention.replaces_everything
        return self.action.halt.is_repeatable and not self.was_rewound

    @property
    def has_executed(self) -> bool:
        return not isinstance(self.action, Change) and self.end > self.start

    @property
    def size(self) -> int:
        """In bytes, roughly."""
        return _ENTRY_SIZE + len(self.packed or b"")

    def keep(self, snapshot: bytes) -> None:
        self.packed = zlib.compress(snapshot, 1)

    def snapshot(self) -> bytes:
        assert self.packed
        return zlib.decompress(self.packed)

    async def attempt(self, target: Target, extra: Traps = NO_TRAPS) -> Halt | None:
        """Does it again. With `extra` traps, it is the same only until one of them is hit."""
        match self.action:
            case Change(apply=apply):
                await apply(target)
                return None
            case SingleStep(traps=traps):
                return await target.step(traps | extra)
            case Run(traps=traps):
                gone_astray = asyncio.Event()
                alarm = asyncio.get_running_loop().call_later(_PATIENCE, gone_astray.set)
                try:
                    return await target.run(traps | extra, gone_astray)
                finally:
                    alarm.cancel()

    def ended_as(self, halt: Halt | None) -> bool:
        if halt is None or isinstance(self.action, Change):
            return True
        return (halt.time, halt.pc) == (self.action.halt.time, self.action.halt.pc)

    async def repeat(self, target: Target) -> None:
        if not self.ended_as(halt := await self.attempt(target)):
            raise Unsupported(
                f"The past could not be reproduced: the run had stopped at time {self.end.time}, "
                f"and its repetition stopped at {halt.time if halt else None}.",
                "Reset the session and run again.",
            )


def first_from(entries: list[Entry], moment: Moment) -> int:
    return bisect_left(entries, moment, key=lambda entry: entry.start)


def holding(entries: list[Entry], moment: Moment) -> int:
    return max(0, bisect_right(entries, moment, key=lambda entry: entry.start) - 1)


_PATIENCE = 30.0
_ENTRY_SIZE = 700
