"""A board or a Commodore model: a row of data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Region:
    kind: Literal["rom", "ram"]
    start: int
    size: int

    @property
    def span(self) -> range:
        return range(self.start, self.start + self.size)

    def __contains__(self, address: int) -> bool:
        return self.start <= address < self.start + self.size


@dataclass(frozen=True)
class Uart:
    """The serial port that is the console."""

    receive: int
    """The register that holds received bytes. Reading it takes one."""
    enable: tuple[int, int] | None = None
    """A register and its bits, on a port that drops what arrives while they are clear."""


@dataclass(frozen=True)
class RomSwitch:
    """A ROM, or the devices' page, that has RAM under it."""

    name: str
    span: range
    port: int
    bits: int
    """That keep it in, while all are set in the port."""
    is_devices: bool = False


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
    can_replay: bool = True
    """Whether the emulator can record a run on it."""
    can_save: bool = True
    """Whether it can save the machine. If not, the empty snapshot stands for the start."""
    uart: Uart | None = None
    queues_input: bool = False
    """Whether the emulator itself holds what is typed, until the program is ready for it."""
    plic: int | None = None
    """The address of RISC-V's interrupt controller."""
    plic_sources: int = 0
    finisher: int | None = None
    """The address of a device that ends the emulator when it is written."""
    mirror: int | None = None
    """Where the memory that also shows at address 0 really is."""
    vectors: Mapping[str, int] = field(default_factory=dict, hash=False)
    """A chip's IRQs, by the vendor's names."""
    bit_setters: Mapping[int, int] = field(default_factory=dict, hash=False)
    """Registers whose writing sets or clears bits of another, each with that one's address."""
    rom_switches: tuple[RomSwitch, ...] = ()
    has_fixed_cpu: bool = False
    """Whether the emulator must not be told the processor."""
    ignores_bad_addresses: bool = False
    """Whether an address with nothing behind it reads as zero, with no fault."""
    harts: int = 1
    priority_bits: int | None = None
    """Of the real part's NVIC. An emulator may have more."""
    is_known: bool = True
    """If not, it is only a name for the emulator, and the rest is a guess from the program."""

    @property
    def timer_count(self) -> int | None:
        """The address of RISC-V's `mtime`."""
        return self.timer_compare and self.timer_compare + 0x7FF8

    def own_name_of(self, interrupt: str) -> str | None:
        """A chip's, such as TIM2 for IRQ28."""
        return next((own for own, irq in self.vectors.items() if interrupt == f"IRQ{irq}"), None)

    def region_at(self, address: int) -> Region | None:
        return next((region for region in self.memory if address in region), None)
