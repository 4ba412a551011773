"""The registers that a context switch leaves on a task's stack."""

import contextlib
import struct
from collections.abc import Sequence

from unconcealer.arch.cortex_m import scs
from unconcealer.arch.cortex_m.exceptions import (
    BASIC_FRAME,
    CALLEE_SAVED,
    PADDED,
    STACKED,
    THUMB,
    ExceptionReturn,
)
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault
from unconcealer.core.target import Machine, Registers

# What the ports push below the core's own frame. "" is a stack limit or a secure context.
_USUAL_LAYOUTS = (
    (*CALLEE_SAVED, "return"),
    ("return", *CALLEE_SAVED),
    ("", "return", *CALLEE_SAVED),
    ("", "", "return", *CALLEE_SAVED),
    CALLEE_SAVED,
)
_TO_TASK, _TO_TASK_MASK, _PLAIN_RETURN = 0xFFFFFF8C, 0xFFFFFF8E, 0xFFFFFFFD
_UPPER_FLOATS = 64  # bytes


async def saved_context(
    context: ProgramContext,
    machine: Machine,
    sp: int,
    layouts: Sequence[tuple[str, ...]] = _USUAL_LAYOUTS,
) -> Registers | None:
    """The layout is the one that leads to a well-formed exception frame."""
    for layout in layouts:
        with contextlib.suppress(MemoryFault):
            saved = await _words(machine, sp, layout)
            code = saved.get("return", _PLAIN_RETURN)
            frame = sp + 4 * len(layout) + _UPPER_FLOATS * ExceptionReturn(code).has_floats
            if stacked := await stacked_frame(context, machine, frame, code):
                has_floats = ExceptionReturn(code).has_floats
                upper = await doubles(machine, frame - _UPPER_FLOATS, first=8) if has_floats else {}
                return {**{name: saved[name] for name in CALLEE_SAVED}, **stacked, **upper}
    return None


async def stacked_frame(
    context: ProgramContext, machine: Machine, frame: int, code: int
) -> Registers | None:
    """What the core itself stacked for a task, if it is well formed. `code` is EXC_RETURN."""
    if code & _TO_TASK_MASK != _TO_TASK:
        return None
    stacked = await _words(machine, frame, STACKED)
    pc, status = stacked["pc"] & ~1, stacked["xpsr"]
    if status & (THUMB | 0x1FF) != THUMB or not context.program.is_code(pc):
        return None
    top = frame + ExceptionReturn(code).frame_size + (4 if status & PADDED else 0)
    lower = await doubles(machine, frame + BASIC_FRAME) if ExceptionReturn(code).has_floats else {}
    return {**stacked, **lower, "pc": pc, "sp": top}


async def is_lazily_stacked(machine: Machine, frame: int) -> bool:
    """Whether the floats' place in it is only reserved, so that the core still holds them."""
    control, address = struct.unpack("<2I", await machine.read_memory(scs.FPCCR, 8))
    return bool(control & 1 and address == frame + BASIC_FRAME)


async def doubles(machine: Machine, address: int, first: int = 0) -> Registers:
    """Half of the FPU's registers."""
    values = struct.unpack("<8Q", await machine.read_memory(address, 64))
    return {f"d{number}": value for number, value in enumerate(values, first)}


async def _words(machine: Machine, address: int, names: tuple[str, ...]) -> dict[str, int]:
    data = await machine.read_memory(address, 4 * len(names))
    return dict(zip(names, struct.unpack(f"<{len(names)}I", data), strict=True))
