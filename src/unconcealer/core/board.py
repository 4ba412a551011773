"""A board or a Commodore model: a row of data."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Region:
    kind: Literal["rom", "ram"]
    start: int
    size: int

    def __contains__(self, address: int) -> bool:
        return self.start <= address < self.start + self.size


@dataclass(frozen=True)
class Board:
    name: str
    architectures: tuple[str, ...]
    cpus: tuple[str, ...]
    """The first that suits the program is the default."""
    memory: tuple[Region, ...]
    boot: tuple[int, ...] = ()
    """Where it looks for the vector table or the first instruction."""
    options: tuple[str, ...] = ()
    """For the emulator's command line."""
    timer_compare: int | None = None
    """The address of RISC-V's `mtimecmp`."""
    notes: tuple[str, ...] = ()

    def region_at(self, address: int) -> Region | None:
        return next((region for region in self.memory if address in region), None)
