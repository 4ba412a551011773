"""The console: what the program has printed, and what is yet to be typed to it."""

import json

from unconcealer.arch.flow import is_asleep
from unconcealer.arch.stacks import stack_of
from unconcealer.core.firmware import FirmwareTarget, firmware
from unconcealer.core.history import Intervention
from unconcealer.core.results import Stop, StopReason
from unconcealer.core.target import NO_TRAPS, Halt, Target, Trap, Traps, breaks_at, read_integer
from unconcealer.sessions.driver import Driver, Plan

_POLL_SECONDS, _ASLEEP_SECONDS = 0.02, 0.3
_START_UP_TIME = 500_000  # instructions
_BURST, _TIME_PER_BURST, _REST_SECONDS = 16, 160_000, 0.004  # about 57,600 baud
_DEEPEST = 32
_KEPT, _PER_STOP, _PER_READ = 1 << 16, 8_000, 32_000


class _NoRoom(Exception):
    pass


class ConsoleInput:
    """Feeds the serial port between motions, never during one, so that history can repeat it."""

    def __init__(self, driver: Driver, is_for_semihosting: bool = False) -> None:
        self._driver = driver
        self._uart = driver.context.board.uart
        self._is_queued = driver.context.board.queues_input
        self._is_for_semihosting = is_for_semihosting
        self._has_settled = False
        self._is_mid_access = False
        self._may_have_room = True
        self._patience = _POLL_SECONDS
        self._after_read = NO_TRAPS
        """A breakpoint just past the program's read costs fewer stops than a watchpoint on it."""
        # A handler that is fed without pause starves the code that empties its buffer.
        self._allowance, self._fed_at = _BURST, 0
        self._is_polled = False

    @property
    def pending(self) -> memoryview:
        return self._driver.timeline.queued_input

    def for_copy(self, driver: Driver) -> "ConsoleInput":
        return ConsoleInput(driver, self._is_for_semihosting)

    def type(self, data: bytes) -> None:
        self._driver.timeline.queued_input = memoryview(bytes(self.pending) + data)
        self._patience, self._after_read, self._may_have_room = _POLL_SECONDS, NO_TRAPS, True

    def start_over(self) -> None:
        """For when the machine is at another time."""
        self._has_settled, self._allowance = False, _BURST
        self._patience, self._after_read, self._may_have_room = _POLL_SECONDS, NO_TRAPS, True

    def take(self, count: int) -> bytes:
        """For a program that reads through semihosting, and so not from the serial port."""
        self._is_for_semihosting = True
        return self._driver.timeline.take_input(count)

    async def instruction_hook(self) -> bool:
        """Never takes a motion's place, but must come before the traps are collected."""
        if self.pending and not self._is_for_semihosting and await self._is_listening():
            try:
                await self._feed()
            except _NoRoom:
                self._after_read = NO_TRAPS
        return False

    async def traps(self) -> Traps:
        if not self.pending or self._is_for_semihosting:
            return NO_TRAPS
        if not self._allowance:
            self._driver.interrupt_in(_REST_SECONDS)
            return NO_TRAPS
        self._driver.interrupt_in(self._patience)
        # Each byte that the program reads makes room for another.
        is_watched = self._uart and self._has_settled and self._patience == _POLL_SECONDS
        if not (self._uart and is_watched):
            return NO_TRAPS
        return self._after_read or frozenset({Trap("read", self._uart.receive)})

    async def react(self, halt: Halt) -> Stop | None:
        self._is_mid_access = halt.cause == "before_access"
        has_read = (
            halt.access and self._uart and Trap("read", self._uart.receive) in halt.access.traps
        )
        if has_read and not self._is_mid_access:
            self._after_read = frozenset({Trap("execute", halt.pc)})
            self._is_polled = await self._is_called_by_main()
        # Otherwise the port is still full, and it takes time to find that out.
        self._may_have_room = (
            not self._after_read or halt.cause != "done" or breaks_at(self._after_read, halt.pc)
        )
        is_rested = self._is_polled or halt.time - self._fed_at > _TIME_PER_BURST
        if is_rested or (halt.cause == "interrupted" and is_asleep(self._driver.context, halt.pc)):
            self._allowance = _BURST
        if halt.cause == "interrupted":
            self._has_settled |= halt.time > _START_UP_TIME or self._patience > _ASLEEP_SECONDS
            self._patience = min(2 * self._patience, 1.0) if self.pending else _POLL_SECONDS
        return None

    async def _is_called_by_main(self) -> bool:
        context = self._driver.context
        stack = await stack_of(context, self._driver.timeline.target, _DEEPEST)
        reaches_main = any(context.locate(frame.site).function == "main" for frame in stack)
        return reaches_main and not any(frame.was_interrupted for frame in stack)

    async def _is_listening(self) -> bool:
        """Input waits until the program has had time to set up its port, which empties it."""
        if self._is_queued:
            return True
        if (
            not self._has_settled
            or self._is_mid_access
            or not self._allowance
            or not self._may_have_room
        ):
            return False
        if not self._uart or not self._uart.enable:
            return True
        register, bits = self._uart.enable
        return await read_integer(self._driver.timeline.target, register, 4) & bits == bits

    async def _feed(self) -> None:
        timeline, taken = self._driver.timeline, 0
        room = 1 if breaks_at(self._after_read, await self._driver.pc()) else self._allowance
        data = bytes(self.pending if self._is_queued else self.pending[:room])

        async def apply(target: Target) -> None:
            nonlocal taken
            is_replay = bool(taken)
            if not (taken := await firmware(target).offer_input(data[:taken] or data)):
                raise _NoRoom
            if not is_replay:
                timeline.take_input(taken)

        await timeline.change(Intervention(timeline.now, "the console received input"), apply)
        self._allowance, self._fed_at = max(0, self._allowance - taken), timeline.now.time
        self._patience = _POLL_SECONDS


class ConsoleOutput:
    """The live machine's output. What came before a reset or a snapshot's loading stays."""

    def __init__(self, target: FirmwareTarget) -> None:
        self._target = target
        self._earlier = b""
        self._start = self._reported = self._matched = 0

    def text(self) -> tuple[str, bool]:
        """The end of all output, and whether more came before it."""
        return _ending(self._all(), _PER_READ)

    def news(self) -> str:
        """What no stop has reported yet, and now none will."""
        output = self._target.output()
        news, self._reported = output.since(min(self._reported, output.total)), output.total
        return news.decode(errors="replace")

    def keep(self) -> bytes:
        return self._all()[-_KEPT:]

    def resume(self, kept: bytes) -> None:
        """For when the machine has been replaced."""
        self._earlier = kept
        self._start = self._reported = self._matched = self._target.output().total

    def skip(self) -> None:
        self._matched = self._target.output().total

    def find(self, wanted: bytes) -> bool:
        output = self._target.output()
        unmatched = output.since(min(self._matched, output.total))
        if (index := unmatched.find(wanted)) >= 0:
            self._matched = output.total - len(unmatched) + index + len(wanted)
        return index >= 0

    def has(self, wanted: bytes) -> bool:
        output = self._target.output()
        return wanted in output.since(min(self._matched, output.total))

    def until(self, wanted: bytes) -> Plan:
        async def plan(driver: Driver) -> StopReason:
            await driver.report_arrival()
            seconds = _POLL_SECONDS
            while not self.has(wanted):
                driver.interrupt_in(seconds)
                await driver.run()
                seconds = min(seconds * 1.2, 0.2)
            return "halt"

        return plan

    async def annotate(self, stop: Stop) -> None:
        output = self._target.output()
        text, is_cut = _ending(output.since(self._reported), _PER_STOP)
        self._reported, self._matched = output.total, min(self._matched, output.total)
        stop.console = text or None
        if is_cut:
            stop.add_notes("`console` holds only the end of the output.")

    def _all(self) -> bytes:
        return self._earlier + self._target.output().since(self._start)


def _ending(data: bytes, room: int) -> tuple[str, bool]:
    """As much of the end as fits that many characters of JSON."""
    kept = room
    while len(json.dumps(text := data[-kept:].decode(errors="replace"))) > room:
        kept = kept * 7 // 8
    return text, kept < len(data)
