"""A core in Unicorn, under the hooks of our library."""

import ctypes
import threading
from collections.abc import Callable, Iterable, Sequence

from unicorn import arm_const
from unicorn import unicorn_const as uc

from unconcealer.arch.cortex_m.exceptions import (
    EXCEPTION,
    PROCESS_STACK,
    UNPRIVILEGED,
)
from unconcealer.core.target import Registers
from unconcealer.engines.chip.memory import PAGE, Memory
from unconcealer.engines.chip.native import Core, DeviceCallback, core_library
from unconcealer.engines.native.hooks import Hooks
from unconcealer.engines.native.shared import Log, put_spans
from unconcealer.machines.chips.chip import Chip

_PRIMER = 0xEFFFFC00
_SET_LIMITS = bytes.fromhex("80f30a88 81f30b88")  # msr msplim, r0; msr psplim, r1
_EXCLUSIVES = ("bff32f8f", "d2e84f3f", "d2e85f3f", "", "52e8003f")  # clrex; ldrex* r3, [r2]
_BKPT = b"\x00\xbe"
_FIRST_PROBE, _FIRST_PROBE_GAP = 12, 32
_logging = threading.RLock()  # the library's recorder serves one machine at a time


class Cpu:
    def __init__(
        self, chip: Chip, memory: Memory, device: Callable[[int, int, int, int], int]
    ) -> None:
        self._library = core_library()
        self._buffer = ctypes.create_string_buffer(self._library.core_size())
        self.core = core = Core.from_buffer(self._buffer)
        self.state = core.state
        self.log: Log | None = None
        self.faulted_at = (0, 0)
        """The time after the newest fault, and its instruction."""
        self._address = ctypes.addressof(core)
        self._memory = memory
        self._stale: list[range] = []
        self._access_hooks: list[int] = []
        self._breakpoints: Sequence[range] = ()
        self._unexecutable: Sequence[range] = ()
        core.device = self._callback = DeviceCallback(device)
        core.has_fpu, core.primer = chip.has_fpu, _PRIMER

        self._hooks = Hooks("cortex-m", chip.cpu, core)
        self._engine = self._hooks.engine
        self._hooks.add(uc.UC_HOOK_CODE, "core_on_instruction")
        self._hooks.add(uc.UC_HOOK_TLB_FILL, "core_on_translation")
        self._hooks.add(uc.UC_HOOK_INTR, "core_on_exception")
        self._map(chip)

    @property
    def is_on_process_stack(self) -> bool:
        return not self.state.xpsr & EXCEPTION and bool(self.state.control & PROCESS_STACK)

    @property
    def is_privileged(self) -> bool:
        return bool(self.state.xpsr & EXCEPTION) or not self.state.control & UNPRIVILEGED

    @property
    def sp(self) -> int:
        return int(self.state.psp if self.is_on_process_stack else self.state.msp)

    def registers(self) -> Registers:
        state = self.state
        numbered = {f"r{number}": value for number, value in enumerate(state.r)}
        return numbered | {"sp": self.sp, "lr": state.lr, "pc": state.pc, "xpsr": state.xpsr}

    def run(self, limit: int, due: int) -> int:
        """Until one of the two times, at the latest. Gives a `Reason`."""
        core = self.core
        if self._stale:
            self._forget_code()
        core.limit, core.due = limit, due
        if self.log:
            with _logging:
                self._library.core_run(self._address)
        else:
            self._library.core_run(self._address)
        return int(core.reason)

    def attach(self, log: Log | None) -> None:
        """Always the same one, or none."""
        self.log, self.core.shared = log, log and ctypes.addressof(log.state)
        self._library.core_forget(self._address)

    def close(self) -> None:
        """The machine's parts refer to each other, so they would linger."""
        self.core.device = DeviceCallback()
        del self._hooks, self._engine, self._callback

    def reader(self) -> int:
        """For a peripheral: a number for the instruction that is running, and its caller."""
        return int(self._engine.reg_read(arm_const.UC_ARM_REG_LR)) << 32 | int(self.core.current)

    def stop_soon(self) -> None:
        """For a peripheral: stops the core after this instruction, to look at what is due."""
        self.core.due = self.core.alarm = 0

    def note_activity(self) -> None:
        """Something has happened, so the core is not idle. It may soon be."""
        state = self.state
        state.probe_at, state.probe_gap = state.time + _FIRST_PROBE, _FIRST_PROBE_GAP
        state.probe_pc = self.core.alarm = 0

    def suspect_idling(self) -> None:
        """Probes now, as each poll is dear. The next probe may be far off, and the first may have
        begun ahead of the loop. A later one is left alone, or a long loop would never be probed.
        """
        state = self.state
        if not state.probe_pc or state.probe_gap == _FIRST_PROBE_GAP:
            self.note_activity()
            state.probe_at, state.probe_gap = state.time, 2 * _FIRST_PROBE_GAP

    def set_breakpoints(self, spans: Sequence[range]) -> None:
        if spans != self._breakpoints:
            self._breakpoints = spans
            put_spans(self.core.breakpoints, spans)
            self._library.core_forget(self._address)

    def forbid(
        self, loads: Sequence[range], stores: Sequence[range], code: Sequence[range]
    ) -> None:
        for index, spans in enumerate((loads, stores, code)):
            put_spans(self.core.forbidden[index], spans)
        if code != self._unexecutable:
            self._unexecutable = code
            self._library.core_forget(self._address)

    def see_accesses(self, is_wanted: bool) -> None:
        """Of memory too, which takes Unicorn's slow way for each."""
        if is_wanted == self.core.sees_accesses:
            return
        self.core.sees_accesses = is_wanted
        while self._access_hooks:
            self._hooks.remove(self._access_hooks.pop())
        if is_wanted:
            self._access_hooks = [
                self._hooks.add(uc.UC_HOOK_MEM_READ | uc.UC_HOOK_MEM_WRITE, "core_on_access"),
                self._hooks.add(uc.UC_HOOK_MEM_READ_AFTER, "core_on_loaded"),
            ]
        self._engine.ctl_flush_tb()
        self._hooks.flush_tlb()

    def note_change(self, places: Iterable[range]) -> None:
        """Of the memory's block, by anything but a store of the core's."""
        self._stale += places

    def note_entry(self, is_fault: bool, pc: int) -> None:
        self.state.entry_time = self.state.time
        self.faulted_at = (self.state.time, pc) if is_fault else self.faulted_at
        if self.log:
            with _logging:
                self._library.core_log_entry(self._address, is_fault, pc)

    def note_transfer(self, address: int, size: int, value: int) -> None:
        if self.log:
            with _logging:
                self._library.core_log_transfer(self._address, address, size, value)

    def _forget_code(self) -> None:
        stale, self._stale = self._stale, []
        spans = (
            range(region.start + place.start - offset, region.start + place.stop - offset)
            for region, offset in self._memory.image.views
            for place in stale
            if offset <= place.start < offset + region.size
        )
        executed = [span for span in spans if self._has_code(span)]
        for span in executed:
            self._engine.ctl_remove_cache(span.start, span.stop)
        if executed:
            self._hooks.flush_tlb()
            self._library.core_forget(self._address)

    def _has_code(self, span: range) -> bool:
        pages = range(span.start // PAGE, (span.stop - 1) // PAGE + 1)
        return any(self.core.has_code[page // 8] >> page % 8 & 1 for page in pages)

    def _map(self, chip: Chip) -> None:
        engine = self._engine
        self._primer = ctypes.create_string_buffer(_primer_code(chip), PAGE)
        mapped = [
            (region.start, region.size, *self._memory.host_addresses(region, offset))
            for region, offset in self._memory.image.views
        ]
        mapped.append((_PRIMER, PAGE, ctypes.addressof(self._primer), None))
        self._hooks.map_all(mapped, "core_on_device_load", "core_on_device_store")
        for start, size, _, used in mapped:
            if not used:
                engine.mem_protect(start, size, uc.UC_PROT_READ | uc.UC_PROT_EXEC)
                last = start + size - 1
                self._hooks.add(uc.UC_HOOK_MEM_WRITE_PROT, "core_on_rom_store", start, last)


def _primer_code(chip: Chip) -> bytes:
    limits = _SET_LIMITS if chip.cpu == "cortex-m33" else b""
    return b"".join((limits + bytes.fromhex(code) + _BKPT).ljust(32, b"\0") for code in _EXCLUSIVES)
