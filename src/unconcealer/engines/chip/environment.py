"""What lies outside a chip: the console, the devices on its buses, and what we tell the user."""

from typing import TYPE_CHECKING, Any

from unconcealer.core.firmware import OUTPUT_KEPT, OUTPUT_SAVED, Output

if TYPE_CHECKING:
    from unconcealer.engines.chip.machine import Machine

_MOST_NOTES, _MOST_ABSENT = 40, 3
_IDLE_BUS = 0xFF


class Environment:
    """A reset of the chip leaves it as it is."""

    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self._printed, self._total = bytearray(), 0
        self.typed = bytearray()
        self.speaker = ""
        """The serial port that printed last."""
        self.pins: dict[int, dict[int, int]] = {}
        """By port and number, of those that are driven."""
        self.analog: dict[int, int] = {}
        self.replies: dict[str, list[int]] = {}
        """By an SPI bus's name, or by `i2c_device`."""
        self.notes: dict[str, str] = {}
        self.misuses: dict[str, tuple[str, int, bool]] = {}
        """Fields of `Misuse`, by the subjects of their notes."""
        self.stimulated_until = -1.0

    def output(self) -> Output:
        unread = self._machine.rtt.unread()
        return Output(self._total + len(unread), bytes(self._printed) + unread)

    def print(self, data: bytes, speaker: str = "") -> None:
        data = self._machine.rtt.take() + data
        self._printed += data
        self._total += len(data)
        self.speaker = speaker or self.speaker
        if len(self._printed) > 2 * OUTPUT_KEPT:
            del self._printed[:-OUTPUT_KEPT]

    def has_input_for(self, port: str) -> bool:
        """It goes to the port that printed last if that listens, else to any that does."""
        if not self.typed:
            return False
        return port == self.speaker or self.speaker not in self._machine.bus.listeners()

    def note(self, subject: str, text: str) -> None:
        if len(self.notes) < _MOST_NOTES:
            self.notes.setdefault(subject, text)

    def note_misuse(
        self, subject: str, text: str, is_emulated: bool = False, time: int | None = None
    ) -> None:
        """By the instruction of that time, else by the running one."""
        self.note(subject, text)
        time = self._machine.transfers.origin()[1] if time is None else time
        self.misuses.setdefault(subject, (text, time, is_emulated))

    def withdraw(self, subject: str) -> None:
        self.notes.pop(subject, None)
        self.misuses.pop(subject, None)

    def sample(self, channel: int) -> int:
        if channel not in self.analog:
            text = f"ADC channel {channel} reads 0, as no `adc` line of a stimulus gives its value."
            self.note(f"adc {channel}", text)
        return self.analog.get(channel, 0)

    def answers(self, address: int) -> bool:
        """Whether an I2C device acknowledges."""
        if (device := i2c_device(address)) not in self.replies:
            text = f"No {device} answers, as no `i2c` line of a stimulus names it."
            if (
                i2c_device(2 * address) in self.replies
                or i2c_device(2 * address + 1) in self.replies
            ):
                text += " Does the driver want the address shifted left by one?"
            if sum(" answers, " in note for note in self.notes.values()) >= _MOST_ABSENT:
                device, text = "other I2C devices", "Other addresses were tried too, in vain."
            self.note(device, text)
            return False
        return True

    def absence(self, address: int) -> str | None:
        """Of an I2C device from a bus that the user has described."""
        others = [name for name in self.replies if name.startswith("I2C device")]
        is_absent = others and i2c_device(address) not in others
        return (
            f"it has called {i2c_device(address)}, but the bus has {', '.join(others)}"
            if is_absent
            else None
        )

    def reply(self, source: str) -> int:
        if queue := self.replies.get(source):
            return queue.pop(0)
        reason = (
            "its replies are used up" if source in self.replies else "no stimulus gives a reply"
        )
        self.note(f"{source} reply", f"{source} reads 0xff, as {reason}.")
        return _IDLE_BUS

    def save(self) -> Any:
        state = vars(self) | {"_printed": bytes(self._printed[-OUTPUT_SAVED:])}
        return {name: value for name, value in state.items() if name != "_machine"}

    def restore(self, state: Any) -> None:
        vars(self).update({"misuses": {}} | state)
        self._printed, self.typed = bytearray(self._printed), bytearray(self.typed)


def i2c_device(address: int) -> str:
    return f"I2C device {address:#04x}"
