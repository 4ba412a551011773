"""Runs variants of a program, each from the moment at which it first differs."""

import ctypes
import mmap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from unicorn import arm_const, riscv_const
from unicorn import unicorn_const as uc

from unconcealer.arch import exits
from unconcealer.core.context import ProgramContext
from unconcealer.core.rerun import Divergence, Ending, Variant
from unconcealer.engines.bare.state import MOST_PAGES, Edit, Halfword, Reason, State, bare_library
from unconcealer.engines.native.hooks import Hooks
from unconcealer.engines.native.shared import NEVER, put_spans

_LONGEST_INSTRUCTION = 4
_SLACK = 100_000  # halfwords
_SPARE_PAGES = 512


@dataclass(frozen=True)
class Setup:
    context: ProgramContext
    code: range
    """To run anything outside it is a fault."""
    start: int
    stack: int | None
    stops: Mapping[int, Ending]
    guards: Sequence[range]
    """Where a store is a fault."""
    semihosting_sites: Sequence[int]
    devices: Sequence[int]
    """The megabytes that hold any, by number."""
    readings: Mapping[int, int]
    """What their registers read as. Others read as zero, and stores do nothing."""


class UnicornCore:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._library = setup, bare_library()
        context = setup.context
        self._state = state = State.from_buffer(_zeros(self._library.bare_size(), mmap.PAGESIZE))
        self._address = ctypes.addressof(state)
        self._hooks = Hooks(context.architecture.name, context.cpu, state)
        self._engine = engine = self._hooks.engine
        is_arm = engine.ctl_get_arch() == uc.UC_ARCH_ARM
        self._names = (arm_const, "UC_ARM_REG_") if is_arm else (riscv_const, "UC_RISCV_REG_")
        self._code = np.zeros(len(setup.code) // 2, np.dtype(Halfword))
        self._code["is_stop"][[self._index(at) for at in setup.stops if at in setup.code]] = True
        state.code, state.code_length = self._code.ctypes.data, len(self._code)
        state.code_start, state.page_size = setup.code.start, engine.ctl_get_page_size()
        state.pc_register, state.pointer_tag = self._number("pc"), context.architecture.pointer_tag
        state.result_register = self._number(context.architecture.argument_registers[0])
        state.finisher = context.board.finisher or NEVER
        put_spans(state.guards, setup.guards)
        put_spans(state.readings, (range(at, at + n + 1) for at, n in setup.readings.items()))
        for megabyte in setup.devices:
            state.is_device[megabyte] = True
        self._hooks.add(uc.UC_HOOK_BLOCK, "bare_on_block")
        self._hooks.add(uc.UC_HOOK_TLB_FILL, "bare_on_translation")
        self._hooks.add(uc.UC_HOOK_INTR, "bare_on_exception")
        for site in setup.semihosting_sites:
            self._hooks.add(uc.UC_HOOK_CODE, "bare_on_semihosting", site, site)
        self._memories = {r.start: _zeros(r.size, state.page_size) for r in context.board.memory}
        self._hooks.map_all(
            ((at, len(block), _address_of(block), None) for at, block in self._memories.items()),
            "bare_on_device_load",
            "bare_on_device_store",
        )
        for address, data in context.program.segments:
            self._write(address, data)
        engine.reg_write(self._number("sp"), setup.stack or 0)
        self._reset = engine.context_save()
        self._edited: dict[int, int] = {}
        self._firsts = np.zeros(0, np.uint64)
        self.length = 0

    def run_unchanged(self, limit: int) -> tuple[Ending, int]:
        state = self._state
        state.is_control, state.most_pages = True, MOST_PAGES // 4
        self._run(self._setup.start, limit)
        state.is_control, state.initial_pages = False, state.page_count
        state.most_pages = 3 * state.page_count + _SPARE_PAGES
        self._firsts = np.sort(self._code["first"][self._code["first"] > 0])
        self.length = state.time
        return self._ending()[0], state.pc

    def first_time(self, address: int) -> int | None:
        first = self._code["first"].item(self._index(address)) if address in self._setup.code else 0
        return first - 1 if first else None

    def run_variants(
        self, variants: Sequence[tuple[int, Variant]], limit: int
    ) -> Iterator[Divergence]:
        state, engine, forked_at, pc = self._state, self._engine, -1, self._setup.start
        self._roll_back(0, state.initial_pages)
        engine.context_restore(self._reset)
        state.time = 0
        for time, variant in variants:
            if time != forked_at:
                self._run(pc, time)
                forked_at, pc, fork = time, state.pc, engine.context_save()
                to_cover = len(self._firsts) - int(self._firsts.searchsorted(time, "right"))
                state.page_count, state.forked_at = state.initial_pages, time
                self._hooks.flush_tlb()
            originals = self._install(variant)
            state.to_cover = to_cover
            self._run(pc, self.length * 9 // 8 + _SLACK, limit)
            divergence = Divergence(*self._ending(), state.gained, state.to_cover)
            self._roll_back(state.initial_pages, state.page_count)
            self._patch(originals)
            engine.context_restore(fork)
            state.time, state.edit_count = time, 0
            yield divergence

    def _run(self, pc: int, limit: int, last_limit: int = 0) -> None:
        self._state.limit, self._state.last_limit = limit, last_limit
        self._library.bare_run(self._address, pc)

    def _ending(self) -> tuple[Ending, int]:
        state = self._state
        match state.ending:
            case Reason.STOPPED:
                ending = self._setup.stops[state.pc]
                return ending, state.value if ending == "exit" else 0
            case Reason.FINISHED:
                code = exits.finisher_exit(state.value)
                return ("fault", 0) if code is None else ("exit", code)
            case Reason.EXITED:
                return "exit", self._semihosted_exit()
        return "fault" if state.ending == Reason.FAULTED else "limit", 0

    def _semihosted_exit(self) -> int:
        architecture, engine = self._setup.context.architecture, self._engine
        registers = map(self._number, architecture.argument_registers[:2])
        (operation, argument), size = map(engine.reg_read, registers), architecture.word_size
        places = range(argument, argument + size * exits.exit_block_words(operation, size), size)
        block = [int.from_bytes(self._read(at, size), "little") for at in places]
        return exits.semihosted_exit(argument, block)

    def _roll_back(self, first: int, end: int) -> None:
        """Puts back those of the pages that were kept."""
        self._library.bare_roll_back(self._address, first, end)
        if self._state.changed_code_end:
            self._engine.ctl_remove_cache(self._state.changed_code, self._state.changed_code_end)
            self._state.changed_code_end = 0
        self._hooks.flush_tlb()

    def _install(self, variant: Variant) -> list[tuple[int, bytes]]:
        """Gives the code that it has replaced."""
        state = self._state
        state.edit_count = len(variant.edits)
        for index, (at, timing, target, source, factor, addend) in enumerate(variant.edits):
            names = map(self._number, (target, source))
            state.edits[index] = Edit(at, *names, factor, addend, timing)
        wanted = {edit.address for edit in variant.edits}
        for address in self._edited.keys() ^ wanted:
            if address in wanted:  # with the next instruction, at which an edit ends
                last = address + _LONGEST_INSTRUCTION
                self._edited[address] = self._hooks.add(
                    uc.UC_HOOK_CODE, "bare_on_instruction", address, last
                )
            else:
                self._hooks.remove(self._edited.pop(address))
            self._forget(address, _LONGEST_INSTRUCTION + 1)
        return self._patch(variant.patches)

    def _patch(self, patches: Sequence[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
        originals = [(address, self._read(address, len(code))) for address, code in patches]
        for address, code in patches:
            self._write(address, code)
            self._forget(address, len(code))
        return originals

    def _read(self, address: int, size: int) -> bytes:
        region = self._setup.context.board.region_at(address)
        if not region:
            return b""
        return self._memories[region.start][address - region.start : address - region.start + size]

    def _write(self, address: int, data: bytes) -> None:
        region = self._setup.context.board.region_at(address)
        assert region
        offset = address - region.start
        self._memories[region.start][offset : offset + len(data)] = data

    def _forget(self, address: int, size: int) -> None:
        self._engine.ctl_remove_cache(address, address + size)

    def _index(self, address: int) -> int:
        return (address - self._setup.code.start) // 2

    def _number(self, register: str) -> int:
        return int(getattr(self._names[0], self._names[1] + register.upper()))


def _zeros(size: int, page: int) -> mmap.mmap:
    """Whole pages, which take no memory until they are used."""
    return mmap.mmap(-1, -(-size // page) * page, flags=mmap.MAP_PRIVATE)


def _address_of(block: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(block))
