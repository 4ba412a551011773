"""The timing and the events of nRF52's PWM. It drives no pin."""

from typing import ClassVar

from unconcealer.engines.chip.peripherals.base import bits
from unconcealer.engines.chip.peripherals.nrf.tasks import Nordic, nordic_layout

_VALUES_IN_A_STEP = (1, 2, 4, 4)
_PERIOD_END = 1 << 6


class Pwm(Nordic):
    LAYOUT = nordic_layout(
        "- STOP SEQSTART[2] NEXTSTEP",
        "- STOPPED SEQSTARTED[2] SEQEND[2] PWMPERIODEND LOOPSDONE",
        "@500 ENABLE MODE COUNTERTOP PRESCALER DECODER LOOP "
        "@520 PTR0 CNT0 REFRESH0 ENDDELAY0 @540 PTR1 CNT1 REFRESH1 ENDDELAY1",
    )
    RESET: ClassVar = {"COUNTERTOP": 0x3FF, "REFRESH0": 1, "REFRESH1": 1}
    SHORTS: ClassVar = {
        0: ("SEQEND[0]", "STOP"),
        1: ("SEQEND[1]", "STOP"),
        2: ("LOOPSDONE", "SEQSTART[0]"),
        3: ("LOOPSDONE", "SEQSTART[1]"),
        4: ("LOOPSDONE", "STOP"),
    }

    def reset(self) -> None:
        self.sequence = self.loops_left = 0

    def lacks(self, name: str) -> bool:
        """Single periods, and sequences that the program steps through."""
        return name == "EVENTS_PWMPERIODEND" or self._is_stepped or super().lacks(name)

    def lacking_interrupts(self) -> list[int]:
        return [self.irq()] * bool(self.r["INTEN"] & _PERIOD_END or self._is_stepped)

    def task_seqstart(self, sequence: int) -> None:
        if self.r["ENABLE"]:
            self.cancel("stop")
            self.loops_left = self.r["LOOP"]
            self._play(sequence)

    def task_stop(self) -> None:
        self.cancel("end_sequence")
        self.after_seconds(self._period(), "stop")

    def stop(self) -> None:
        self.signal("STOPPED")

    def end_sequence(self) -> None:
        self.signal(f"SEQEND[{self.sequence}]")
        if self.awaits("stop") or not self.loops_left:
            return
        self.loops_left -= self.sequence
        if self.loops_left:
            self._play(1 - self.sequence)
        else:
            self.signal("LOOPSDONE")

    @property
    def _is_stepped(self) -> bool:
        return bool(bits(self.r["DECODER"], 8))

    def _play(self, sequence: int) -> None:
        r, self.sequence = self.r, sequence
        steps = r[f"CNT{sequence}"] // _VALUES_IN_A_STEP[r["DECODER"] & 3]
        periods = steps * (r[f"REFRESH{sequence}"] + 1) + r[f"ENDDELAY{sequence}"]
        self.signal(f"SEQSTARTED[{sequence}]")
        if not self._is_stepped:
            self.after_seconds(max(periods, 1) * self._period(), "end_sequence")

    def _period(self) -> float:
        """In the mode that counts up and down, it takes twice as long."""
        counts = max(self.r["COUNTERTOP"], 3) << (self.r["MODE"] & 1)
        return (counts << (self.r["PRESCALER"] & 7)) / 16e6
