"""Stops a run whose core executes where the board has no memory, and does not fault."""

from unconcealer.core.errors import MemoryFault
from unconcealer.core.results import Fault, Stop
from unconcealer.core.target import NO_TRAPS, Halt, Traps
from unconcealer.sessions.driver import Driver

_BLANK = bytes(16)


class UnmappedFetchSentinel:
    def __init__(self, driver: Driver) -> None:
        self._context = driver.context
        self._timeline = driver.timeline

    async def traps(self) -> Traps:
        return NO_TRAPS

    async def react(self, halt: Halt) -> Stop | None:
        board = self._context.board
        if halt.cause != "interrupted" or board.region_at(halt.pc):
            return None
        if not board.ignores_bad_addresses and not await self._is_blank(halt.pc):
            return None
        location = self._context.locate(halt.pc)
        fault = Fault(
            fault_type="bus_fault",
            fault_address=location.address,
            is_valid=True,
            raw_registers={},
            decoded={"IBUSERR": "instruction fetch where the board has no memory"},
            location=location,
        )
        note = "This board does not fault there, so the core ran on from where it first landed."
        return Stop(reason="fault", location=location, fault=fault, notes=[note])

    async def _is_blank(self, address: int) -> bool:
        """Reserved space may read as zeros, which a Cortex-M runs through."""
        try:
            return await self._timeline.target.read_memory(address, len(_BLANK)) == _BLANK
        except MemoryFault:
            return False
