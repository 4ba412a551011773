"""What a board and a dump have in common: a present, and neither a past nor copies."""

import contextlib
import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping

from unconcealer.arch.cortex_m import scs
from unconcealer.core.errors import MemoryFault, Unsupported
from unconcealer.core.firmware import Output
from unconcealer.core.history import Moment
from unconcealer.core.record import Stretch
from unconcealer.core.target import Machine, Scratch, Target, Trace, read_integer
from unconcealer.engines.process import ProcessGroup

FORK_HINT = "Call fork_session, to go on from here in an emulator, which has history."

_STATUS = ("cfsr", "hfsr", "dfsr", "mmfar", "bfar")


class PartialRegisters(dict[str, int]):
    """Some of a machine's registers. To ask for another is `Unsupported`."""

    def __init__(self, values: Mapping[str, int], lack: str) -> None:
        super().__init__(values)
        self._lack = lack

    def __missing__(self, name: str) -> int:
        raise Unsupported(f"{self._lack} {name}.")


async def mapped_registers(machine: Machine, cpu: str) -> dict[str, int]:
    """The system registers that a Cortex-M has in memory, as far as they can be read."""
    found: dict[str, int] = {}
    places = {"vtor": scs.VTOR, "ccr": scs.CCR, "mpu_ctrl": scs.MPU_CTRL}
    if cpu in ("cortex-m33", "cortex-m55"):
        places |= {"sfsr": scs.SFSR, "sfar": scs.SFSR + 4}
    for name, address in places.items():
        with contextlib.suppress(MemoryFault):
            found[name] = await read_integer(machine, address, 4)
    with contextlib.suppress(MemoryFault):
        found |= zip(
            _STATUS, struct.unpack("<5I", await machine.read_memory(scs.CFSR, 20)), strict=True
        )
    if cpu.startswith("cortex-m0"):  # Armv6-M has none of these
        return dict.fromkeys((*_STATUS, "basepri", "faultmask"), 0) | found
    return found


def without_history(what: str) -> Unsupported:
    return Unsupported(f"{what} has no history, and cannot be saved or copied.", FORK_HINT)


class OutsideTarget:
    """The parts of a `FirmwareTarget` that do not depend on where the machine is."""

    what: str
    wants_reset = False
    _output = Output()

    def output(self) -> Output:
        return self._output

    def print(self, data: bytes) -> None:
        self._output = self._output.extended(data)

    async def lacks(self, address: int) -> bool:
        return False

    async def save(self) -> bytes:
        raise without_history(self.what)

    async def restore(self, snapshot: bytes) -> None:
        raise without_history(self.what)


class OutsideEngine(ABC):
    """Stands in a session where an emulator would."""

    what: str
    version: str
    slice_seconds = 1e6
    trace_span = record_span = 0

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.record_notes: list[str] = []
        self.processes = ProcessGroup()
        """For the GDB that shows variables."""

    @abstractmethod
    async def start(self) -> Target: ...

    def scratch(self) -> Scratch:
        raise without_history(self.what)

    def recorder(self) -> None:
        return None

    def summariser(self) -> None:
        return None

    def surveyor(self) -> None:
        return None

    def trials(self, start: bytes) -> None:
        return None

    def stretch_of(self, trace: Trace, start: Moment) -> Stretch:
        raise without_history(self.what)

    def ignore_faults(self, pc: int | None) -> None:  # noqa: B027
        """It makes no halts of its own for faults."""

    def close(self) -> None:
        self.processes.close()
