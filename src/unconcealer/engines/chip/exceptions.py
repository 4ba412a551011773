"""Taking exceptions, and returning from them."""

import struct
from typing import TYPE_CHECKING

from unconcealer.arch.cortex_m.exceptions import (
    BASIC_FRAME,
    EXCEPTION,
    EXTENDED_FRAME,
    FP_ACTIVE,
    IF_THEN,
    PADDED,
    PROCESS_STACK,
    THUMB,
    UNPRIVILEGED,
)
from unconcealer.arch.cortex_m.faults import FAULT_EXCEPTIONS
from unconcealer.core.firmware import LockedUp
from unconcealer.engines.chip.native import Reason
from unconcealer.engines.chip.peripherals.base import WORD
from unconcealer.engines.chip.peripherals.mpu import is_never_executed
from unconcealer.engines.chip.peripherals.nvic import (
    BUS_FAULT,
    DEBUG_MONITOR,
    HARD_FAULT,
    MEM_MANAGE,
    NMI,
    SVCALL,
    USAGE_FAULT,
)
from unconcealer.engines.chip.peripherals.system import ALIGN_STACK, THREAD_AT_ANY_LEVEL
from unconcealer.machines.chips.chip import GENERIC

if TYPE_CHECKING:
    from unconcealer.engines.chip.machine import Machine

Fault = tuple[int, int]
"""An exception, and its bits of CFSR."""

_FAULTS: dict[int, Fault] = {
    Reason.FETCH_FAILED: (BUS_FAULT, 1 << 8),
    Reason.FETCH_FORBIDDEN: (MEM_MANAGE, 1 << 0),
    Reason.NOT_THUMB: (USAGE_FAULT, 1 << 17),
    Reason.ACCESS_FAILED: (BUS_FAULT, 1 << 9 | 1 << 15),
    Reason.ACCESS_FORBIDDEN: (MEM_MANAGE, 1 << 1 | 1 << 7),
    Reason.UNALIGNED: (USAGE_FAULT, 1 << 24),
    Reason.UNDEFINED: (USAGE_FAULT, 1 << 16),
    Reason.NO_COPROCESSOR: (USAGE_FAULT, 1 << 19),
    Reason.DIVISION_BY_ZERO: (USAGE_FAULT, 1 << 25),
    Reason.STACK_LIMIT: (USAGE_FAULT, 1 << 20),
    Reason.DEBUG_EVENT: (DEBUG_MONITOR, 0),
    Reason.SUPERVISOR_CALL: (SVCALL, 0),
}
_ADDRESSES: dict[int, str] = {Reason.ACCESS_FAILED: "BFAR", Reason.ACCESS_FORBIDDEN: "MMFAR"}
_INVALID_RETURN = (USAGE_FAULT, 1 << 18)
_PUSH_FORBIDDEN, _PUSH_FAILED = (MEM_MANAGE, 1 << 4), (BUS_FAULT, 1 << 12)
_POP_FORBIDDEN, _POP_FAILED = (MEM_MANAGE, 1 << 3), (BUS_FAULT, 1 << 11)
_BAD_VECTOR, _FORCED = 1 << 1, 1 << 30
_TO_PROCESS_STACK, _TO_THREAD, _WITHOUT_FLOATS = 4, 8, 16
_BASIC, _FLOATS = struct.Struct("<8I"), struct.Struct("<17I4x")


class Exceptions:
    """The FPU's registers are always stacked at once, never lazily."""

    def __init__(self, machine: "Machine") -> None:
        self._machine = machine
        self._cpu = machine.cpu
        self._state = machine.cpu.state

    def fault(self, reason: int) -> None:
        """Takes what the core has stopped for."""
        if reason == Reason.FETCH_FAILED and self._may_not_fetch(self._state.pc):
            reason = Reason.FETCH_FORBIDDEN
        if reason in _ADDRESSES:
            self._machine.scb.r[_ADDRESSES[reason]] = self._cpu.core.address
        self._raise(_FAULTS[reason])
        self.take()

    def take(self) -> None:
        """The first that is pending."""
        state, cpu = self._state, self._cpu
        has_floats = state.control & FP_ACTIVE
        code = 0xFFFFFFE1 | (0 if has_floats else _WITHOUT_FLOATS)
        code |= (0 if state.xpsr & EXCEPTION else _TO_THREAD) | 4 * cpu.is_on_process_stack
        sp = cpu.sp
        is_padded = sp & 4 and (has_floats or self._machine.scb.r["CCR"] & ALIGN_STACK)
        xpsr = state.xpsr | (PADDED if is_padded else 0)
        frame = _BASIC.pack(*state.r[:4], state.r[12], state.lr, state.pc, xpsr)
        frame += _FLOATS.pack(*state.s[:16], state.fpscr) if has_floats else b""
        sp = sp - len(frame) - (4 if is_padded else 0) & WORD
        if sp < (limit := state.psplim if code & _TO_PROCESS_STACK else state.msplim):
            sp = limit
            self._raise(_FAULTS[Reason.STACK_LIMIT])
        elif failure := self._push(sp, frame):
            self._raise(failure)
        setattr(state, "psp" if code & _TO_PROCESS_STACK else "msp", sp)
        self._enter(code)

    def leave(self) -> bool:
        """For when a handler has jumped to its EXC_RETURN. True if the core is back in a thread."""
        machine, state, nvic = self._machine, self._state, self._machine.nvic
        code, number = state.pc | bool(state.xpsr & THUMB), state.xpsr & EXCEPTION
        was_active = nvic.active >> number & 1
        nvic.deactivate(number)
        state.faultmask &= number == NMI
        machine.scb.has_event = True
        self._open_monitor()
        if failure := self._pop(code) if was_active and self._is_valid(code) else _INVALID_RETURN:
            self._raise(failure)
            self._enter(code)
        return not state.xpsr & EXCEPTION

    def _may_not_fetch(self, address: int) -> bool:
        forbidden = self._machine.mpu.forbidden(self._cpu.is_privileged).code
        return is_never_executed(address) or any(address in span for span in forbidden)

    def _raise(self, fault: Fault) -> None:
        number, status = fault
        nvic, scb = self._machine.nvic, self._machine.scb
        running = nvic.running_priority()
        if not nvic.enabled >> number & 1 or nvic.group_priority(number) >= running:
            if running < 0:
                raise self._lockup("a fault could not be escalated to HardFault")
            number = HARD_FAULT
            scb.r["HFSR"] |= _FORCED
        scb.r["CFSR"] |= status
        nvic.pend(number)

    def _enter(self, code: int) -> None:
        machine, state, nvic = self._machine, self._state, self._machine.nvic
        number = nvic.first_pending()
        while (vector := machine.memory.read(machine.scb.r["VTOR"] + 4 * number, 4)) is None:
            if number in (NMI, HARD_FAULT):
                raise self._lockup("the vector table cannot be read")
            number = HARD_FAULT
            machine.scb.r["HFSR"] |= _BAD_VECTOR | _FORCED
        handler = int.from_bytes(vector, "little")
        nvic.activate(number)
        self._cpu.note_entry(number in FAULT_EXCEPTIONS, state.pc)
        state.xpsr = state.xpsr & ~(EXCEPTION | IF_THEN | THUMB) | number | THUMB * (handler & 1)
        state.lr, state.pc = code, handler & ~1
        state.control &= UNPRIVILEGED
        machine.scb.has_event = True
        self._open_monitor()

    def _push(self, sp: int, frame: bytes) -> Fault | None:
        machine = self._machine
        forbidden = machine.mpu.forbidden(self._cpu.is_privileged).stores
        offset = machine.memory.ram_offset(sp, len(frame))
        if offset is not None and not forbidden:
            machine.memory.put(offset, frame)
            return None
        for at in range(0, len(frame), 4):
            if any(sp + at in span for span in forbidden):
                return _PUSH_FORBIDDEN
            if (offset := machine.memory.ram_offset(sp + at, 4)) is not None:
                machine.memory.put(offset, frame[at : at + 4])
            elif machine.chip.family != GENERIC or not machine.chip.region_at(sp + at):
                return _PUSH_FAILED
        return None

    def _is_valid(self, code: int) -> bool:
        machine = self._machine
        if machine.mpu.is_v8:
            return code >> 7 == 0x1FFFFFF and not code & 2
        if code & 0xF not in (1, 9, 13) or not (code & _WITHOUT_FLOATS or machine.chip.has_fpu):
            return False
        is_nested = machine.nvic.active and not machine.scb.r["CCR"] & THREAD_AT_ANY_LEVEL
        return not (code & _TO_THREAD and is_nested)

    def _pop(self, code: int) -> Fault | None:
        machine, state = self._machine, self._state
        is_process = code & _TO_PROCESS_STACK and code & _TO_THREAD
        sp = state.psp if is_process else state.msp
        size = BASIC_FRAME if code & _WITHOUT_FLOATS else EXTENDED_FRAME
        is_privileged = not (code & _TO_THREAD and state.control & UNPRIVILEGED)
        forbidden = machine.mpu.forbidden(is_privileged).loads
        if any(span.start < sp + size and sp < span.stop for span in forbidden):
            return _POP_FORBIDDEN
        if (frame := machine.memory.read(sp, size)) is None:
            return _POP_FAILED
        *low, r12, lr, pc, xpsr = _BASIC.unpack_from(frame)
        if bool(xpsr & EXCEPTION) == bool(code & _TO_THREAD):
            return _INVALID_RETURN
        state.r[:4], state.r[12], state.lr, state.pc = low, r12, lr, pc & ~1
        state.xpsr = xpsr & ~PADDED
        state.control = state.control & UNPRIVILEGED | (PROCESS_STACK if is_process else 0)
        if size == EXTENDED_FRAME:
            *state.s[:16], state.fpscr = _FLOATS.unpack_from(frame, BASIC_FRAME)
            state.control |= FP_ACTIVE
        setattr(state, "psp" if is_process else "msp", sp + size | (4 if xpsr & PADDED else 0))
        return None

    def _open_monitor(self) -> None:
        if self._state.exclusive_size:
            self._state.exclusive_size, self._cpu.core.needs_priming = 0, True

    def _lockup(self, reason: str) -> LockedUp:
        return LockedUp(reason, self._cpu.registers())
