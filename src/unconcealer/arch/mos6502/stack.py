"""Finding the frames on a 6502's stack, which has no frame records."""

from collections.abc import Iterator

from unconcealer.arch.mos6502 import opcodes
from unconcealer.arch.mos6502.interpreter import IRQ_VECTOR, NMI_VECTOR, STACK
from unconcealer.core.architecture import StackFrame
from unconcealer.core.target import Registers

BREAK_FLAG = 0x10

_JSR, _UNUSED_FLAG = 0x20, 0x20
_SEARCH_LIMIT = 3000  # instructions


def word(memory: bytes, address: int) -> int:
    return memory[address & 0xFFFF] | memory[address + 1 & 0xFFFF] << 8


def frames(memory: bytes, registers: Registers) -> Iterator[StackFrame]:
    """A return address counts only if the routine that it called leads to the frame inside it."""
    frame = StackFrame(registers)
    while True:
        yield frame
        if not (caller := _caller(memory, frame)):
            return
        frame = caller


def _caller(memory: bytes, frame: StackFrame) -> StackFrame | None:
    site = frame.pc - 3 * frame.is_calling
    handlers = [word(memory, vector) for vector in (IRQ_VECTOR, NMI_VECTOR)]
    is_in_handler = any(_leads_to(memory, handler, site) for handler in handlers)
    unproven = None
    for sp in range(frame.registers["sp"], 0xFE):
        call = word(memory, STACK + sp + 1) - 2 & 0xFFFF
        if memory[call] == _JSR:
            caller = StackFrame({"pc": call + 3 & 0xFFFF, "sp": sp + 2}, is_calling=True)
            if _leads_to(memory, word(memory, call + 1), site):
                return caller
            # Code that was reached by a wild jump has no path to it.
            if sp == frame.registers["sp"] and not frame.is_calling:
                unproven = caller
        flags = memory[STACK + sp + 1]
        is_deep_enough = sp - frame.registers["sp"] >= _pushes(memory, handlers, site)
        if is_in_handler and is_deep_enough and flags & _UNUSED_FLAG and sp < 0xFD:
            pc = word(memory, STACK + sp + 2) - (2 if flags & BREAK_FLAG else 0) & 0xFFFF
            return StackFrame({"pc": pc, "sp": sp + 3}, was_interrupted=True)
    return unproven


def _pushes(memory: bytes, handlers: list[int], site: int) -> int:
    depths = (_depth_at(memory, handler, site) for handler in handlers)
    return next((depth for depth in depths if depth is not None), 0)


def _leads_to(memory: bytes, start: int, site: int) -> bool:
    return _depth_at(memory, start, site) is not None


def _depth_at(memory: bytes, start: int, site: int) -> int | None:
    """How many bytes the code from `start` has pushed when it gets to `site`, if it can."""
    pending, seen = [(start, 0)], set[int]()
    while pending and len(seen) < _SEARCH_LIMIT:
        address, depth = pending.pop()
        if address == site:
            return depth
        if address in seen:
            continue
        seen.add(address)
        instruction = opcodes.decode(memory[address : address + 3].ljust(3, b"\0"), address)
        depth += {"PHA": 1, "PHP": 1, "PLA": -1, "PLP": -1}.get(instruction.text, 0)
        if instruction.kind in ("jump", "branch"):
            target = instruction.target
            pending.append(
                (word(memory, word(memory, address + 1)) if target is None else target, depth)
            )
        if instruction.kind in ("other", "call", "branch") and instruction.text != "BRK":
            pending.append((instruction.end & 0xFFFF, depth))
    return None
