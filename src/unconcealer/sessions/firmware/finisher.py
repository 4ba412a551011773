"""Stops a run at a store into the board's finisher."""

from unconcealer.arch.exits import FINISHER_RESET, finisher_exit
from unconcealer.arch.flow import stores_of
from unconcealer.core.history import Intervention, Moment
from unconcealer.core.results import Stop
from unconcealer.core.target import Halt, Trap, Traps
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.firmware.resets import warm_reset


class FinisherSentinel:
    """QEMU's test device, through which RISC-V programs exit. The write itself is never made."""

    def __init__(self, driver: Driver, address: int) -> None:
        self._driver = driver
        self._trap = Trap("write", address, 4)
        self._pending: tuple[Moment, int] | None = None

    async def traps(self) -> Traps:
        return frozenset({self._trap})

    async def react(self, halt: Halt) -> Stop | None:
        timeline = self._driver.timeline
        if halt.cause != "before_access" or not halt.access or self._trap not in halt.access.traps:
            return None
        stores = await stores_of(
            self._driver.context, timeline.target, await timeline.target.read_registers()
        )
        value = (stores[0].value or 0) if stores else 0
        self._pending = (timeline.now, value)
        return await self._stop_for(value)

    async def instruction_hook(self) -> Stop | bool:
        timeline = self._driver.timeline
        if not self._pending or self._pending[0] != timeline.now:
            return False
        value = self._pending[1]
        if value & 0xFFFF == FINISHER_RESET:
            await warm_reset(timeline)
            return True
        if stop := await self._stop_for(value):
            return stop
        pc = await self._driver.pc()
        code = await timeline.target.read_memory(pc, 4)
        after = self._driver.context.architecture.decode(code, pc).end
        await timeline.change(
            Intervention(timeline.now, "the board ignored a write", register="pc", is_users=False),
            lambda target: target.write_register("pc", after),
        )
        return True

    async def _stop_for(self, value: int) -> Stop | None:
        if (code := finisher_exit(value)) is None and value & 0xFFFF != FINISHER_RESET:
            return None
        stop = await self._driver.stop_here("reset" if code is None else "exit")
        stop.exit_code = code
        return stop
