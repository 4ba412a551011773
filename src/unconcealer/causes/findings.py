"""What symptoms and checkers report. Only narration makes sentences of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from unconcealer.causes.dependences import Node
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.heap import Block
from unconcealer.core.program import Extent


class Memory(NamedTuple):
    """Bytes, to be called by their variable's name."""

    address: int
    size: int = 1
    frame: Activation | None = None
    """Whose locals they may be, if not the event's own function's."""


class Value(NamedTuple):
    number: int | None
    size: int | None = None


class Actor(NamedTuple):
    """The function that carried out a step."""

    step: int


Fact = Memory | Value | Actor | Extent | Block | int | str
Facts = dict[str, Fact]


class Event(NamedTuple):
    """Something that the record shows at a step. `name` chooses its wording."""

    name: str
    step: int
    facts: Mapping[str, Fact] = {}
    depth: int = 0
    """How many inlined functions lie between the line that is meant and the step."""


@dataclass
class Finding:
    """A step that may be to blame."""

    kind: str
    """For the user: `out_of_bounds_write`, for example."""
    event: Event
    node: Node | None = None
    """How the failure depends on it, if it is known to."""
    broken_at: int | None = None
    """The step at which a rule was broken. None if all was legal."""
    is_certain: bool = False
    """Whether the rule was broken beyond doubt."""
    stands_alone: bool = False
    """Whether it is a mistake even if the failure owes little to it."""
    support: Sequence[Event] = ()
    """For the chain."""
    rivals: Sequence[Event] = ()
    """Other steps that would be to blame just as well for the same broken rule."""
    leads: Mapping[str, Sequence[Definition]] = field(default_factory=dict)
    """Values that decided it, by their role: their origins are suspects too."""
    needs_node: bool = False
    """Whether it was found anywhere in the run, so that only a node ties it to the failure."""
    has_equal_rival: bool = False
    """Whether the record cannot tell which of two steps is the wrong one."""
    defies_trials: bool = False
    """Whether any change that keeps a run off its path would help, as where a path lacks a step."""
    times: int = 1
    """How often it happened, if that was counted."""
