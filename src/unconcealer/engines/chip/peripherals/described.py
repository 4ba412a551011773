"""A peripheral with no model. It behaves as its SVD description says, and as memory without one."""

import functools
import re
from typing import TYPE_CHECKING, NamedTuple

from unconcealer.engines.chip.peripherals.base import WORD, Peripheral
from unconcealer.formats.svd import Field, Register

if TYPE_CHECKING:
    from unconcealer.engines.chip.register_map import RegisterMap

_POLLS_BEFORE_ASSUMING, _LONGEST_POLL = 3, 1000
_STATUS = re.compile(r"[A-Z]?SR\d?|S\d|STAT(US)?\d?|INTFLAG")
_READINESS = re.compile(
    r"RDY|READY|BSY|BUSY|LOCK|STABLE|IDL|OFF$|AK$|ACK$|INITF?$|RSF$|WF$|ST$|^T[XD]R?E$|DRE$|TX?C$|TME"
    r"|^EVENTS_(\w*STARTED|STOPPED|DISABLED)$"
)
_INPUT_OR_ERROR = re.compile(r"RX|DRDY|DATA|VAL|RES|ERR|NACK|RST")
_SERIAL_PORT, _TRANSMITTER = re.compile(r"US?ART"), re.compile(r"D|DR|DATA|TDR|\w*THR|TXD(ATA)?")


class _Word(NamedTuple):
    reset: int = 0
    kept: int = WORD
    """The bits that hold what is written."""
    cleared_by_one: int = 0
    cleared_by_zero: int = 0
    flags: tuple[tuple[str, int], ...] = ()
    """What hardware sets to say that it is ready."""
    transmits: int = 0


@functools.lru_cache(4096)
def _word_at(register_map: "RegisterMap", address: int) -> _Word:
    found = dict.fromkeys(register_map.register_at(address + offset)[0] for offset in range(4))
    word = _Word()
    for peripheral in filter(None, found):
        for register in register_map.peripheral(peripheral).registers:
            if 0 <= (offset := register.address - address) < 4:
                word = _with(word, peripheral, register, 8 * offset)
    return word


def _with(word: _Word, peripheral: str, register: Register, shift: int) -> _Word:
    stem = register.name.rpartition(".")[2].upper()
    is_status = bool(_STATUS.fullmatch(stem))
    is_event = stem.startswith("EVENTS_")
    reset, kept, by_one, by_zero, flags, transmits = word
    for field in register.fields or [
        Field(stem, 0, 1 if is_event else 8 * register.size, [], True)
    ]:
        mask, name = (1 << field.width) - 1 << field.offset + shift, field.name.upper()
        if field.is_read_only or not field.is_readable or field.is_cleared_by_one or is_status:
            kept &= ~mask
        if field.is_cleared_by_one:
            by_one |= mask
        elif is_status and not field.is_read_only:
            by_zero |= mask
        is_hardware = field.is_read_only or is_status or is_event or name.endswith(("RDY", "RSF"))
        is_readiness = _READINESS.search(name) and not _INPUT_OR_ERROR.search(name)
        if field.width == 1 and is_hardware and is_readiness:
            flags += ((f"{peripheral}.{register.name}" + f".{field.name}" * (not is_event), mask),)
    if _SERIAL_PORT.search(peripheral.upper()) and _TRANSMITTER.fullmatch(stem):
        transmits = 0xFF << shift
    return _Word(reset | register.reset << shift & WORD, kept, by_one, by_zero, flags, transmits)


class Described(Peripheral):
    """While one instruction keeps reading a register, its flags of readiness are tried in turn."""

    def reset(self) -> None:
        self.poll = (0, "", 0, 0)
        """The instruction, the register, the time, and how many reads there were in a row."""

    def value(self, name: str) -> int:
        return self.r.get(name, self._word(name).reset)

    def read(self, name: str) -> int:
        self._note_use()
        pc, time = self.machine.cpu.core.current, self.machine.time
        is_again = self.poll[:2] == (pc, name) and time - self.poll[2] < _LONGEST_POLL
        self.poll = (pc, name, time, count := self.poll[3] + 1 if is_again else 1)
        flags, tried = self._word(name).flags, count - _POLLS_BEFORE_ASSUMING
        if self.unit.address + int(name, 16) not in self.machine.bus.fixed:
            if 0 < tried <= len(flags):
                self._flip(name, *flags[tried - 1], is_assumed=False)
            if 0 <= tried < len(flags):
                self._flip(name, *flags[tried], is_assumed=True)
            if flags and tried <= len(flags):
                self.machine.cpu.note_activity()
        return self.value(name)

    def write(self, name: str, value: int) -> None:
        self._note_use()
        word, lanes = self._word(name), self.machine.bus.lanes
        cleared = (value & word.cleared_by_one | ~value & word.cleared_by_zero) & lanes
        self.r[name] = self.value(name) & ~word.kept & ~cleared | value & word.kept
        self.poll = (0, "", 0, 0)
        if word.transmits & lanes:
            environment = self.machine.environment
            environment.note(
                f"{self.unit.name} console", f"What {self.unit.name} sends is printed."
            )
            environment.print(
                bytes([(value & word.transmits) // (word.transmits & -word.transmits)])
            )

    def _word(self, name: str) -> _Word:
        return _word_at(self.machine.setup.register_map, self.unit.address + int(name, 16))

    def _flip(self, register: str, flag: str, mask: int, is_assumed: bool) -> None:
        self.r[register] = self.value(register) ^ mask
        level = int(bool(self.r[register] & mask))
        if is_assumed:
            text = f"Assumed that hardware sets {flag} to {level}, as the program waited for it."
            self.machine.environment.note(f"{flag}={level}", text)
        else:
            self.machine.environment.withdraw(f"{flag}={1 - level}")

    def _note_use(self) -> None:
        name = self.unit.name
        if name.startswith(("0xe0", "C_ADC", "ADC_Common")):
            return  # caches, debug units and the ADCs' prescaler change nothing here
        what = f"The peripheral at {name}" if name.startswith("0x") else name
        self.machine.environment.note(
            name, f"{what} is not modelled: it only keeps what is written."
        )
