"""Expressions that users write: C for firmware, the condition language for a Commodore."""

from typing import NamedTuple, Protocol

from unconcealer.core.target import Machine


class Value(NamedTuple):
    text: str
    type: str | None = None
    number: int | None = None
    """For integers and pointers."""
    is_pointer: bool = False


class Expression(Protocol):
    """Checked when it was made, free of side effects, and usable on any copy of the machine."""

    text: str

    async def value(self, machine: Machine) -> Value: ...
