"""The frame that the core stacks when it takes an exception."""

from typing import NamedTuple

from unconcealer.core.target import Registers

STACKED = ("r0", "r1", "r2", "r3", "r12", "lr", "pc", "xpsr")
BASIC_FRAME, EXTENDED_FRAME = 32, 104
THUMB = 1 << 24
PADDED = 1 << 9
"""In the stacked xPSR: a word was skipped to align the frame."""
FIRST_IRQ = 16
SYSTEM_EXCEPTIONS = {
    2: "NMI",
    3: "HardFault",
    4: "MemManage",
    5: "BusFault",
    6: "UsageFault",
    7: "SecureFault",
    11: "SVCall",
    12: "DebugMonitor",
    14: "PendSV",
    15: "SysTick",
}


class ExceptionReturn(NamedTuple):
    """The EXC_RETURN value that a handler finds in `lr`."""

    value: int

    @property
    def is_on_process_stack(self) -> bool:
        return self.value & 0xC == 0xC  # a handler never runs on it

    @property
    def frame_size(self) -> int:
        return BASIC_FRAME if self.value & 1 << 4 else EXTENDED_FRAME


def is_exception_return(value: int) -> bool:
    return value >> 8 == 0xFFFFFF and not value & 2


def active_exception(registers: Registers) -> int:
    return registers["xpsr"] & 0x1FF


def exception_name(number: int) -> str:
    return SYSTEM_EXCEPTIONS.get(number) or f"IRQ{number - FIRST_IRQ}"
