"""What only a machine with modelled peripherals offers."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from unconcealer.core.target import Scratch


class Input(NamedTuple):
    """Something that the outside world does to a chip.

    | Kind | `target` | `values` |
    |---|---|---|
    | console | | bytes |
    | pin | 32 times the port, and the number | the level |
    | peripheral | a word's address | the bits to fix, and their values; or only bits to release |
    | interrupt | an exception's number | |
    | adc | a channel | the result |
    | spi | the peripheral's address | bytes |
    | i2c | a device's address | bytes |
    """

    kind: Literal["console", "pin", "peripheral", "interrupt", "adc", "spi", "i2c"]
    target: int
    values: tuple[int, ...] = ()


Stimulus = Sequence[tuple[float, Input]]
"""In order of their seconds."""


class DeviceAccess(NamedTuple):
    """Or several in a row that were alike. It then has the time of the last."""

    peripheral: str
    time: int
    pc: int
    address: int
    size: int
    is_store: int
    value: int
    repeats: int


class Transfer(NamedTuple):
    """By DMA, into memory or out of it."""

    channel: str
    start: int
    length: int
    pc: int
    """The instruction that gave the length."""
    time: int
    reached: int = 0
    """How many bytes from the start it has reached."""
    last_time: int = 0
    """Of the instruction that followed its newest access."""
    is_read: bool = False


class Misuse(NamedTuple):
    """What a real chip would not do as the program asks."""

    text: str
    time: int
    is_emulated: bool
    """If not, the model did it all the same."""


class Setting(NamedTuple):
    """Something about a peripheral that only the program can change."""

    text: str
    unit: range
    registers: range
    """Those by which it is made."""
    bits: int = 0
    """That would have to be set there, if that is all."""
    is_command: bool = False
    """Whether it belongs just before a wait, and not in the set-up."""
    holds_input: bool = False
    """Whether something has come, and waits unread."""


class Stall(NamedTuple):
    """Bits of a register that cannot change."""

    register: str
    address: int
    bits: int
    unit: range
    setting: Setting


class Request(NamedTuple):
    """A flag that is raising an interrupt."""

    flag: str
    address: int
    bit: int
    enabling: Setting
    shares_line: bool = True
    """If no other flag raises that interrupt, its handler is there for this one."""


class Watchdog(NamedTuple):
    registers: range
    """Those by which it is fed."""
    keys: tuple[int, ...]
    """The value that feeds it, and then any others that have a meaning there."""
    unfed: tuple[str, ...] = ()
    """Those that it also waits for, though others have been written."""


class Peripherals(NamedTuple):
    """What the models can tell of those in use. Interrupts go by their exceptions' numbers."""

    stalls: Sequence[Stall] = ()
    silences: Mapping[int, Setting] = {}
    """Why an interrupt cannot be raised."""
    requests: Mapping[int, Request] = {}
    watchdog: Watchdog | None = None
    """One that is resetting the chip."""
    buffers: Sequence[range] = ()
    """That DMA is ready to write."""


@runtime_checkable
class Silenceable(Protocol):
    """A machine that is no chip, but can tell as much of its interrupts' sources."""

    async def silences(self) -> Mapping[int, Setting]: ...


@runtime_checkable
class ChipTarget(Scratch, Protocol):
    def give(self, given: Input) -> None: ...

    def device_accesses(self) -> list[DeviceAccess]:
        """The newest for each peripheral, oldest first."""

    def transfers(self) -> list[Transfer]:
        """The newest, in the order of their last accesses."""

    def drop_transfers(self, span: range) -> None:
        """From now on, DMA writes nothing there."""

    def assumptions(self) -> list[str]:
        """What has been made up, or left out, so far."""

    def misuses(self) -> list[Misuse]:
        """Oldest first."""

    def peripherals(self) -> Peripherals: ...

    def seconds(self) -> tuple[float, float | None]:
        """By its own clock: the present, and the stimulus's next input."""

    def is_asleep_for_good(self) -> bool:
        """Unless the user gives it input."""

    def reset_cause(self) -> str | None:
        """If a reset is due: software, or a watchdog's name."""

    def input_for(self, address: int) -> str | None:
        """The tool that would change a register, if it shows the outside world."""

    def is_unanswered(self, poll: DeviceAccess) -> bool:
        """Whether a register that was polled has no model, and nothing has changed it since."""

    def silent_interrupt(self) -> str | None:
        """One that is enabled, and would be raised by something that has no model."""
