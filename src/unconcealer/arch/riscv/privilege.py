"""The hart's mode, and whether it takes machine interrupts."""

from unconcealer.core.target import Registers

MACHINE_MODE = 3
MIE = 1 << 3
"""In `mstatus`."""


def is_in_machine_mode(csrs: Registers) -> bool:
    return csrs.get("priv", MACHINE_MODE) == MACHINE_MODE


def masks_interrupts(csrs: Registers) -> bool:
    """A lower mode cannot keep them out."""
    return is_in_machine_mode(csrs) and not csrs["mstatus"] & MIE
