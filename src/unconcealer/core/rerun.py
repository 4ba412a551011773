"""Running the program again with changed code, to see whether a failure goes away."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from enum import IntEnum
from typing import Literal, NamedTuple, Protocol

from unconcealer.core.target import Machine, read_integer

Ending = Literal["fault", "assertion", "exit", "idle", "limit", "probe"]
Patches = tuple[tuple[int, bytes], ...]
"""Addresses, with their new code."""

MOST_EDITS = 8
"""Of one variant."""


class Probe(NamedTuple):
    """Ends a run when it first gets to an instruction, and reads a variable there."""

    pc: int
    address: int
    size: int
    register: str | None = None
    """That holds it, if memory does not."""

    async def read(self, machine: Machine) -> int:
        if self.register:
            return (await machine.read_registers())[self.register]
        return await read_integer(machine, self.address, self.size)


class Outcome(NamedTuple):
    """The same patches always give the same outcome, however busy the host is."""

    ending: Ending
    """`idle`: it came to rest in an empty loop. `limit`: it was still working.

    A reset and a lockup are faults. To sleep for good, or to wait for a key, is to be idle.
    A run that prints or takes interrupts far more than the session's did reaches its limit early.
    """
    pc: int
    """The instruction that faulted or the call that reported an assertion; else 0."""
    covered: frozenset[int]
    """The addresses of the instructions that ran before the ending."""
    value: int = 0
    """The exit code, or what the probe read."""
    output: bytes = b""


class Rerun(Protocol):
    async def __call__(
        self, patches: Mapping[int, bytes], limit: int, probe: Probe | None = None
    ) -> Outcome:
        """From the program's start, in a copy, for `limit` instructions at most."""


class Timing(IntEnum):
    """`DURING`: only the instruction itself sees the new value."""

    BEFORE, DURING, AFTER = range(3)


class Edit(NamedTuple):
    """Each time that an instruction runs, `target` becomes `source * factor + addend`."""

    address: int
    timing: Timing
    target: str
    source: str
    factor: int = 1
    addend: int = 0


class Variant(NamedTuple):
    """Of a program."""

    patches: Patches = ()
    edits: tuple[Edit, ...] = ()

    @property
    def addresses(self) -> list[int]:
        return [*(address for address, _ in self.patches), *(edit.address for edit in self.edits)]


class Divergence(NamedTuple):
    """How a variant's run compares with the unchanged program's."""

    ending: Ending
    value: int
    gained: int
    """How much code ran that had not."""
    lost: int


class BareCore(Protocol):
    """A core with memory, and no devices or interrupts. Use it from one thread at a time.

    Its times are the halfwords of code that it has run.
    """

    length: int
    """Of the unchanged program's run."""

    def run_unchanged(self, limit: int) -> tuple[Ending, int]:
        """This comes first. Gives the start of the last basic block too."""

    def first_time(self, address: int) -> int | None:
        """At which the unchanged program ran an instruction's block."""

    def run_variants(
        self, variants: Sequence[tuple[int, Variant]], limit: int
    ) -> Iterator[Divergence]:
        """Each comes with the first time of its addresses, and they are in that order.

        One that gets nowhere is ended soon after the unchanged program's length.
        """


class Copies(Protocol):
    """Of a session's machine. Each is new, so several can run at once."""

    def reruns(self, failures: Sequence[int] = ()) -> AbstractAsyncContextManager[Rerun | None]:
        """To reach one of `failures` is to fail an assertion."""

    async def bare_cores(
        self, readings: Mapping[int, int], count: int, failures: Sequence[int] = ()
    ) -> list[BareCore]: ...
