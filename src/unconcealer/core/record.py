"""What a run did, instruction by instruction, in arrays that are the same for every engine."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from unconcealer.core.history import Moment
from unconcealer.core.target import Run, SingleStep, Target, Trace

AccessRow = tuple[int, int, int, bool, int | None]
"""Step, address, size, whether it is a store, and value."""


class Site(NamedTuple):
    """An instruction as it was when it ran. Modified code gives one address several."""

    address: int
    code: bytes


@dataclass(frozen=True)
class Accesses:
    """Loads and stores in the order in which they were made, one row each.

    An access that faulted is not among them, nor what a Cortex-M itself stacks for an exception.
    A 6502's are those that mean something, with no dummy cycles: a pointer's low and high byte,
    then the load, then the store, and pushes and pulls as it makes them. The three pushes of an
    interrupt and the two loads of its vector follow those of the instruction before it.
    """

    steps: NDArray[np.int32]
    addresses: NDArray[np.uint64]
    sizes: NDArray[np.uint8]
    is_store: NDArray[np.bool_]
    values: NDArray[np.uint64]
    """Zero-extended."""
    has_value: NDArray[np.bool_]
    by_device: NDArray[np.bool_]
    """A store by DMA. It follows its step, which had no part in it."""

    @classmethod
    def of_rows(cls, rows: list[AccessRow]) -> Self:
        steps, addresses, sizes, is_store, values = zip(*rows, strict=True) if rows else [()] * 5
        return cls(
            np.array(steps, np.int32),
            np.array(addresses, np.uint64),
            np.array(sizes, np.uint8),
            np.array(is_store, np.bool_),
            np.array([value or 0 for value in values], np.uint64),
            np.array([value is not None for value in values], np.bool_),
            np.zeros(len(rows), np.bool_),
        )

    def where(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def of_core(self) -> Self:
        return self.where(~self.by_device) if self.by_device.any() else self


@dataclass(frozen=True)
class Stretch:
    """Consecutive steps of one era. A step is an instruction that the core began.

    One that faulted is a step, as is one that an IT block skipped. One that the emulator began
    twice is one step. A fault may take no time: its step then has the time of the next one, and
    goes with the stretch that ends at that time.
    """

    start: Moment
    end: Moment
    sites: list[Site]
    steps: NDArray[np.int32]
    """Each step's index in `sites`."""
    times: NDArray[np.int64]
    """The time at which a seek stops before each step."""
    entries: NDArray[np.int32]
    """The steps that are the first of an exception's handler."""
    accesses: Accesses

    @classmethod
    def of_trace(
        cls, trace: Trace, start: Moment, path: list[tuple[int, bytes]], rows: list[AccessRow]
    ) -> Self:
        """`path` has each sample's site."""
        numbers: dict[tuple[int, bytes], int] = {}
        steps = np.array([numbers.setdefault(site, len(numbers)) for site in path], np.int32)
        times = np.array([sample.time for sample in trace.samples], np.int64)
        entries = np.flatnonzero([sample.is_entry for sample in trace.samples]).astype(np.int32)
        end = Moment(start.era, trace.end)
        sites = [Site(*site) for site in numbers]
        return cls(start, end, sites, steps, times, entries, Accesses.of_rows(rows))


@dataclass(frozen=True)
class Summary:
    """When each instruction last ran in a stretch, and when each place was last accessed.

    A time at or after its end is that of a step that was only begun, and may hide an earlier one.
    """

    start: Moment
    end: Moment
    sites: list[Site]
    ran: NDArray[np.uint32]
    """Indexes in `sites`, as are `accessors`."""
    run_times: NDArray[np.int64]
    addresses: NDArray[np.uint64]
    sizes: NDArray[np.uint8]
    is_store: NDArray[np.bool_]
    accessors: NDArray[np.uint32]
    access_times: NDArray[np.int64]


@dataclass(frozen=True)
class Survey:
    """What a stretch did that may be new."""

    start: Moment
    end: Moment
    ran: list[int]
    """The address of each instruction."""
    fingerprints: list[int]
    """Of an instruction that accessed memory, with the place and its last writer. For a handler's
    store, also with the instruction that was interrupted. Earlier stretches' may be left out."""


Piece = TypeVar("Piece", bound=Stretch | Summary | Survey, covariant=True)


class Recorder(Target, Protocol[Piece]):
    """A throw-away machine that logs what it does. It has no state until `restore`."""

    def record(
        self, motion: Run | SingleStep, since: Moment, until: Moment
    ) -> AsyncGenerator[Piece]:
        """Repeats a motion from its start. The pieces cover that part of it, and perhaps more.

        Afterwards its place is lost, unless the motion is repeatable and `until` is its end.
        """
