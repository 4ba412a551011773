"""SPI, SPIM, TWI and TWIM, which share an address. ENABLE says which it is."""

from collections.abc import Iterator

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.environment import i2c_device
from unconcealer.engines.chip.peripherals.base import WORD, Frozen
from unconcealer.engines.chip.peripherals.nrf.tasks import EasyDma, nordic_layout

_SPI, _TWI, _TWIM, _SPIM = 1, 5, 6, 7
_ADDRESS_REFUSED = 2
_SPI_BYTE_SECONDS, _I2C_BYTE_SECONDS = 4e-6, 25e-6
_SHORTS = {
    _TWI: {0: ("BB", "SUSPEND"), 1: ("BB", "STOP")},
    _TWIM: {
        7: ("LASTTX", "STARTRX"),
        8: ("LASTTX", "SUSPEND"),
        9: ("LASTTX", "STOP"),
        10: ("LASTRX", "STARTTX"),
        11: ("LASTRX", "SUSPEND"),
        12: ("LASTRX", "STOP"),
    },
    _SPIM: {17: ("END", "START")},
}


class Serial(EasyDma):
    LAYOUT = nordic_layout(
        "STARTRX - STARTTX - START STOP - SUSPEND RESUME",
        "- STOPPED READY - ENDRX - END TXDSENT ENDTX ERROR @38 BB @48 SUSPENDED STARTED TXSTARTED "
        "@5c LASTRX LASTTX",
        "@4c4 ERRORSRC @500 ENABLE @518 RXD TXD - FREQUENCY @534 RXD.PTR RXD.MAXCNT RXD.AMOUNT "
        "RXD.LIST TXD.PTR TXD.MAXCNT TXD.AMOUNT TXD.LIST CONFIG @588 ADDRESS",
    )

    def reset(self) -> None:
        super().reset()
        self.received: list[int] = []
        self.unsent = 0
        self.direction = ""
        """Of an I2C transfer whose address was acknowledged: RX or TX."""
        self.is_suspended = False

    def lacks(self, name: str) -> bool:
        return self.r["ENABLE"] not in (0, _SPI, _TWI, _TWIM, _SPIM) or super().lacks(name)

    def shorts(self) -> dict[int, tuple[str, str]]:
        return _SHORTS.get(self.r["ENABLE"], {})

    def read(self, name: str) -> int:
        value = self.value(name)
        if name == "RXD" and self.received:
            del self.received[0]
            if self.received:
                self._present()
        return value

    def write(self, name: str, value: int) -> None:
        super().write(name, self.r[name] & ~value if name == "ERRORSRC" else value)
        if name == "TXD":
            self.unsent += 1
        elif name == "ENABLE" and not value:
            self.received, self.unsent, self.direction = [], 0, ""

    def update(self) -> None:
        super().update()
        mode = self.r["ENABLE"]
        is_wanted = self.unsent if self.direction == "TX" else self.direction and not self.received
        if mode == _SPI and self.unsent and not self.awaits("shift"):
            self.after_seconds(_SPI_BYTE_SECONDS, "shift")
        elif mode == _TWI and is_wanted and not self.is_suspended and not self.awaits("move_byte"):
            self.after_seconds(_I2C_BYTE_SECONDS, "move_byte")

    def standstill(self) -> Setting | None:
        return None if self.r["ENABLE"] else self.setting("ENABLE", "{} is 0")

    def inaction(self) -> Setting | None:
        absence = self.machine.environment.absence(self.r["ADDRESS"])
        is_over = self.r["ENABLE"] in (_TWI, _TWIM) and not self.machine.clock.has_any(
            self.unit.name
        )
        return (
            self.setting("ADDRESS", absence) if absence and is_over and self.r["ADDRESS"] else None
        )

    def frozen(self) -> Iterator[Frozen]:
        yield from super().frozen()
        absence = self.machine.environment.absence(self.r["ADDRESS"])
        if self.r["ENABLE"] == _SPIM:
            yield Frozen("EVENTS_END", WORD, self.untriggered("START"))
        elif absence and self.r["ERRORSRC"] & _ADDRESS_REFUSED:
            for event in ("READY", "TXDSENT", "LASTRX", "LASTTX"):
                yield Frozen(f"EVENTS_{event}", WORD, self.setting("ADDRESS", absence))

    def shift(self) -> None:
        self.unsent = max(0, self.unsent - 1)
        self._receive(self.machine.environment.reply(self.unit.name))

    def task_start(self) -> None:
        if self.r["ENABLE"] == _SPIM:
            self.signal("STARTED")
            count = max(1, self.r["RXD.MAXCNT"], self.r["TXD.MAXCNT"])
            self.after_seconds(count * _SPI_BYTE_SECONDS, "exchange")

    def exchange(self) -> None:
        self._move_buffer("TX", self.unit.name)
        self._move_buffer("RX", self.unit.name)
        for _ in range(self.r["TXD.MAXCNT"] - self.r["RXD.MAXCNT"]):
            self.machine.environment.reply(self.unit.name)
        for event in ("ENDRX", "ENDTX", "END"):
            self.signal(event)

    def task_startrx(self) -> None:
        self._address("RX")

    def task_starttx(self) -> None:
        self._address("TX")

    def task_stop(self) -> None:
        self.direction, self.is_suspended = "", False
        self.unsent *= self.r["ENABLE"] == _SPI
        self.cancel("move_buffer")
        self.after_seconds(_I2C_BYTE_SECONDS, "stop")

    def task_suspend(self) -> None:
        self.is_suspended = True
        self.signal("SUSPENDED")

    def task_resume(self) -> None:
        self.is_suspended = False

    def stop(self) -> None:
        self.signal("STOPPED")

    def refuse(self) -> None:
        self.r["ERRORSRC"] |= _ADDRESS_REFUSED
        self.signal("ERROR")

    def move_byte(self) -> None:
        if direction := self.direction:
            self.unsent = 0
            self.signal("BB")
            if direction == "TX":
                self.signal("TXDSENT")
            else:
                self._receive(self.machine.environment.reply(i2c_device(self.r["ADDRESS"])))

    def move_buffer(self) -> None:
        self._move_buffer(direction := self.direction, i2c_device(self.r["ADDRESS"]))
        self.signal(f"LAST{direction}")

    def _address(self, direction: str) -> None:
        mode = self.r["ENABLE"]
        if mode not in (_TWI, _TWIM):
            return
        self.direction, self.received, self.is_suspended = "", [], False
        if mode == _TWIM:
            self.signal("STARTED" if direction == "RX" else "TXSTARTED")
        if not self.machine.environment.answers(self.r["ADDRESS"]):
            self.after_seconds(_I2C_BYTE_SECONDS, "refuse")
            return
        self.direction = direction
        if mode == _TWIM:
            self.after_seconds(
                (self.r[f"{direction}D.MAXCNT"] + 1) * _I2C_BYTE_SECONDS, "move_buffer"
            )

    def _move_buffer(self, direction: str, source: str) -> None:
        r = self.r
        address, count = r[f"{direction}D.PTR"], r[f"{direction}D.MAXCNT"] & 0xFFFF
        if direction == "TX":
            self.fetch(address, count)
        else:
            self.begin(address, count)
            for offset in range(count):
                self.deposit(address + offset, self.machine.environment.reply(source))
        r[f"{direction}D.AMOUNT"] = count
        r[f"{direction}D.PTR"] += count * (r[f"{direction}D.LIST"] & 1)

    def _receive(self, byte: int) -> None:
        self.received.append(byte)
        if len(self.received) == 1:
            self._present()

    def _present(self) -> None:
        self.r["RXD"] = self.received[0]
        self.signal("READY")
