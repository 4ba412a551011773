"""UART and UARTE, which share an address. Input waits until there is room for it."""

from collections.abc import Iterator
from typing import ClassVar

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.peripherals.base import WORD, Frozen
from unconcealer.engines.chip.peripherals.nrf.tasks import EasyDma, nordic_layout

_UART, _UARTE = 4, 8
_BITS_IN_A_FRAME = 10
_ENDRX = 1 << 4


class Uart(EasyDma):
    LAYOUT = nordic_layout(
        "STARTRX STOPRX STARTTX STOPTX @1c SUSPEND @2c FLUSHRX",
        "CTS NCTS RXDRDY - ENDRX - - TXDRDY ENDTX ERROR @44 RXTO - RXSTARTED TXSTARTED - TXSTOPPED",
        "@480 ERRORSRC @500 ENABLE @518 RXD TXD - BAUDRATE @534 RXD.PTR RXD.MAXCNT RXD.AMOUNT - "
        "TXD.PTR TXD.MAXCNT TXD.AMOUNT @56c CONFIG",
    )
    RESET: ClassVar = {"BAUDRATE": 0x04000000} | {
        f"+{at:#x}": 0xFFFFFFFF for at in range(0x508, 0x518, 4)
    }
    INPUTS: ClassVar = {"EVENTS_RXDRDY": "write_console", "EVENTS_ENDRX": "write_console"}
    SHORTS: ClassVar = {5: ("ENDRX", "STARTRX"), 6: ("ENDRX", "STOPRX")}

    source, unsent, started_at = 0, b"", 0
    """Where a UARTE sends from, what was yet to go when it began, and when that was."""

    def reset(self) -> None:
        super().reset()
        self.is_receiving = self.is_unread = False
        self.buffer: tuple[int, int] | None = None
        self.received = self.sending = 0

    @property
    def is_listening(self) -> bool:
        return self.is_receiving and self.r["ENABLE"] in (_UART, _UARTE)

    def read(self, name: str) -> int:
        self.is_unread &= name != "RXD"
        return self.value(name)

    def write(self, name: str, value: int) -> None:
        super().write(name, 0 if name == "ERRORSRC" else value)
        if name == "TXD" and self.r["ENABLE"] == _UART:
            self.machine.environment.print(bytes([value & 0xFF]), self.unit.name)
            self.after_seconds(self._frame(), "finish_sending")

    def update(self) -> None:
        super().update()
        if self._can_receive() and not self.awaits("receive"):
            self.after_seconds(self._frame(), "receive")

    def standstill(self) -> Setting | None:
        text = f"{{}} is {self.r['ENABLE']}, not {_UART} for UART or {_UARTE} for UARTE"
        return None if self.r["ENABLE"] in (_UART, _UARTE) else self.setting("ENABLE", text)

    def inaction(self) -> Setting | None:
        is_spent = self.r["ENABLE"] == _UARTE and not self.buffer and self.r["INTEN"] & _ENDRX
        unarmed = self.untriggered("STARTRX") if is_spent else None
        waiting = self.machine.environment.typed.strip()
        return unarmed and unarmed._replace(holds_input=bool(waiting))

    def frozen(self) -> Iterator[Frozen]:
        yield from super().frozen()
        if self.r["ENABLE"] == _UART:
            legacy = self.setting("ENABLE", f"{{}} is {_UART}, not {_UARTE} for UARTE")
            yield from (Frozen(event, WORD, legacy) for event in ("EVENTS_ENDTX", "EVENTS_ENDRX"))
        yield Frozen("EVENTS_ENDTX", WORD, self.untriggered("STARTTX"))
        yield Frozen("EVENTS_ENDRX", WORD, None if self.buffer else self.untriggered("STARTRX"))
        yield Frozen(
            "EVENTS_RXDRDY", WORD, None if self.is_receiving else self.untriggered("STARTRX")
        )

    def task_startrx(self) -> None:
        self.is_receiving = True
        if self.r["ENABLE"] == _UARTE and not self.buffer:
            self.buffer, self.received = (self.r["RXD.PTR"], self.r["RXD.MAXCNT"]), 0
            self.begin(*self.buffer)
            self.signal("RXSTARTED")

    def task_stoprx(self) -> None:
        if self.buffer:
            self._end_reception()
        self.is_receiving, self.buffer = False, None
        self.after_seconds(self._frame(), "time_out")

    def task_flushrx(self) -> None:
        self.r["RXD.AMOUNT"] = 0
        self.r["EVENTS_ENDRX"] = 1

    def task_starttx(self) -> None:
        if self.r["ENABLE"] == _UARTE:
            self.signal("TXSTARTED")
            buffer, transfers = (self.r["TXD.PTR"], self.r["TXD.MAXCNT"]), self.machine.transfers
            transfers.begin(self.unit.name, *buffer, transfers.origin(), is_read=True)
            self.source, self.unsent, self.sending = buffer[0], self.fetch(*buffer), 0
            _, self.started_at = transfers.origin()
            self.cancel("finish_sending")
            self.send_next()

    def task_stoptx(self) -> None:
        if self.r["ENABLE"] == _UARTE:
            if self.awaits("finish_sending") or self.awaits("send_next"):
                self.cancel("finish_sending")
                self.cancel("send_next")
                self.finish_sending()
            self.signal("TXSTOPPED")

    def receive(self) -> None:
        if not self._can_receive():
            return
        byte = self.machine.environment.typed.pop(0)
        if self.buffer:
            self.deposit(self.buffer[0] + self.received, byte)
            self.received += 1
        else:
            self.r["RXD"], self.is_unread = byte, True
        self.signal("RXDRDY")
        if self.buffer and self.received >= self.buffer[1]:
            self._end_reception()

    def time_out(self) -> None:
        self.signal("RXTO")

    def send_next(self) -> None:
        """Each byte is read only when its turn comes."""
        environment, name = self.machine.environment, self.unit.name
        byte = self.fetch(self.source + self.sending, len(self.unsent[:1]))
        if byte != self.unsent[:1]:
            text = f"The buffer that {name} was told to send changed before it had all gone."
            environment.note_misuse(f"{name} buffer", text, True, self.started_at)
        environment.print(byte, name)
        self.sending, self.unsent = self.sending + len(byte), self.unsent[1:]
        step = "send_next" if self.unsent else "finish_sending"
        self.after_seconds(len(byte) * self._frame(), step)

    def finish_sending(self) -> None:
        self.signal("TXDRDY")
        if self.r["ENABLE"] == _UARTE:
            self.r["TXD.AMOUNT"] = self.sending
            self.machine.transfers.note_read(self.unit.name)
            self.signal("ENDTX")

    def _end_reception(self) -> None:
        self.r["RXD.AMOUNT"], self.buffer = self.received, None
        self.signal("ENDRX")

    def _can_receive(self) -> bool:
        has_room = (
            self.buffer[1] if self.buffer else self.r["ENABLE"] == _UART and not self.is_unread
        )
        return bool(self.is_listening and has_room) and self.machine.environment.has_input_for(
            self.unit.name
        )

    def _frame(self) -> float:
        return _BITS_IN_A_FRAME / max(1200, self.r["BAUDRATE"] * 16_000_000 >> 32)
