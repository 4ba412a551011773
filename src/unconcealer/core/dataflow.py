"""What an executed instruction read and wrote, in terms that fit every processor."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from unconcealer.core.target import Registers, Traps

InstructionKind = Literal["call", "return", "jump", "branch", "resume", "other", "invalid"]
"""`branch` is conditional; `resume` returns from an exception."""


class Instruction(NamedTuple):
    address: int
    code: bytes
    text: str
    kind: InstructionKind = "other"
    target: int | None = None
    """Where it goes, if the instruction alone says."""
    writes: frozenset[str] = frozenset()
    """Registers."""

    @property
    def end(self) -> int:
        return self.address + len(self.code)

    @property
    def is_indirect(self) -> bool:
        """Whether it calls or jumps through a table or a pointer."""
        return self.kind in ("call", "jump") and self.target is None


class Cell(NamedTuple):
    """Bytes of memory, and how the instruction came by their address."""

    address: int
    size: int
    value: int | None = None
    base: "tuple[Place, ...]" = ()
    """The pointer: a register, or its bytes in memory, low first. Empty if absolute."""
    index_register: str | None = None
    displacement: int = 0
    scale: int = 1
    """What the index is multiplied by."""

    def overlaps(self, other: "Cell") -> bool:
        return (
            self.address < other.address + other.size and other.address < self.address + self.size
        )


Place = str | Cell
"""A register, or memory."""

Operation = Literal["copy", "add", "subtract", "mask", "divide", "compare", "compute", "link"]
"""`add` sums its sources and its constant, so with no source it loads the constant.
`link` makes a return address."""


class Flow(NamedTuple):
    """One value that an instruction made."""

    target: Place
    operation: Operation
    sources: tuple[Place, ...] = ()
    constant: int = 0
    value: int | None = None
    scale: int = 1
    """What `add` multiplies its last source by."""


@dataclass(slots=True, eq=False)
class Step:
    """An instruction, or what the core itself did to enter or leave an exception."""

    time: int
    kind: Literal["instruction", "entry", "exit"]
    instruction: Instruction
    """For an entry or an exit, the one before it."""
    registers: Registers
    """From before it."""
    flows: tuple[Flow, ...]
    faulted: bool = False

    @property
    def pc(self) -> int:
        return self.instruction.address

    @property
    def cells(self) -> list[Cell]:
        """The memory that it read or wrote."""
        places = (place for flow in self.flows for place in (*flow.sources, flow.target))
        return [place for place in places if isinstance(place, Cell)]


def touched(steps: Iterable[Step], watches: Traps) -> Traps:
    """The watchpoints that these steps set off, conditions aside."""
    flows = [flow for step in steps for flow in step.flows]
    accesses = [("write", flow.target) for flow in flows]
    accesses += [("read", source) for flow in flows for source in flow.sources]
    return frozenset(
        trap
        for kind, place in accesses
        for trap in watches
        if isinstance(place, Cell)
        and trap.kind in (kind, "access")
        and trap.covers(place.address, place.size)
    )
