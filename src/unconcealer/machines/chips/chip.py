"""A chip: a board whose peripherals we model ourselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from unconcealer.core.board import Board

GENERIC = "generic"
CHIP_ARCHITECTURES = ("cortex-m",)
CPUS = ("cortex-m0", "cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m7", "cortex-m33")


class Unit(NamedTuple):
    """One peripheral that has a model."""

    name: str
    kind: str
    """A key of `engines.chip.peripherals.MODELS`."""
    address: int
    size: int = 0x400

    @property
    def span(self) -> range:
        return range(self.address, self.address + self.size)


@dataclass(frozen=True)
class Chip(Board):
    family: str = GENERIC
    units: tuple[Unit, ...] = ()
    unmodelled: tuple[str, ...] = ()
    """The kinds of peripheral that it has, and that have no model."""
    pinless: frozenset[str] = frozenset()
    """Ports with no pin in this package. The die may have them, and drivers set them up anyway."""
    devices: tuple[range, ...] = ()
    """Where peripherals may lie. Elsewhere, an access to no memory is a bus fault."""
    aliases: Mapping[int, int] = field(default_factory=dict, hash=False)
    """The start of each region that only shows another, and the start of that one."""
    presets: Mapping[int, int] = field(default_factory=dict, hash=False)
    """Words that the factory wrote."""
    svd: str | None = None
    """The name of pyOCD's file."""
    hertz: int = 16_000_000
    """After a reset."""
    priority_bits: int = 8
    has_fpu: bool = False
    has_bit_band: bool = False
    is_guessed: bool = False
    """Whether its memories are only those that the program shows."""

    @property
    def cpu(self) -> str:
        return self.cpus[0]

    @property
    def is_baseline(self) -> bool:
        """Whether it is Armv6-M."""
        return self.cpu.startswith("cortex-m0")
