"""nRF52's ADC. A stimulus's channel is the number of an AIN pin."""

from collections.abc import Iterator

from unconcealer.core.chip import Setting
from unconcealer.engines.chip.peripherals.base import WORD, Frozen, bits
from unconcealer.engines.chip.peripherals.nrf.tasks import EasyDma, nordic_layout

_CHANNELS = 8
_CONVERSION_SECONDS = 12e-6


class Saadc(EasyDma):
    LAYOUT = nordic_layout(
        "START SAMPLE STOP CALIBRATEOFFSET",
        "STARTED END DONE RESULTDONE CALIBRATEDONE STOPPED",
        "@400 STATUS @500 ENABLE @5f0 RESOLUTION OVERSAMPLE SAMPLERATE "
        "@62c RESULT.PTR RESULT.MAXCNT RESULT.AMOUNT",
    ) | {0x510 + 16 * channel: f"PSELP[{channel}]" for channel in range(_CHANNELS)}

    def reset(self) -> None:
        super().reset()
        self.buffer: tuple[int, int] | None = None
        self.taken = 0

    def frozen(self) -> Iterator[Frozen]:
        yield Frozen("EVENTS_END", WORD, self.inaction())

    def inaction(self) -> Setting | None:
        return self.untriggered("SAMPLE" if self.buffer else "START")

    def task_start(self) -> None:
        self.buffer, self.taken = (self.r["RESULT.PTR"], self.r["RESULT.MAXCNT"]), 0
        self.begin(self.buffer[0], 2 * self.buffer[1])
        self.signal("STARTED")

    def task_sample(self) -> None:
        self.after_seconds(_CONVERSION_SECONDS, "convert")

    def task_stop(self) -> None:
        self.cancel("convert")
        if self.buffer:
            self._end()
        self.signal("STOPPED")

    def task_calibrateoffset(self) -> None:
        self.signal("CALIBRATEDONE")

    def convert(self) -> None:
        if bits(rate := self.r["SAMPLERATE"], 12):
            self.after_seconds(max(80, bits(rate, 0, 11)) / 16e6, "convert")
        for pin in filter(None, (self.r[f"PSELP[{channel}]"] for channel in range(_CHANNELS))):
            if self.buffer and self.taken < self.buffer[1]:
                self.deposit(
                    self.buffer[0] + 2 * self.taken, self.machine.environment.sample(pin - 1), 2
                )
                self.taken += 1
        self.signal("DONE")
        self.signal("RESULTDONE")
        if self.buffer and self.taken >= self.buffer[1]:
            self._end()

    def _end(self) -> None:
        self.r["RESULT.AMOUNT"], self.buffer = self.taken, None
        self.signal("END")
