"""Records a motion by making it again, under the plugin."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from unconcealer.arch.cortex_m.exceptions import (
    EXCEPTION,
)
from unconcealer.core.errors import EmulatorLost, MemoryFault, Unsupported
from unconcealer.core.history import Moment
from unconcealer.core.record import Stretch, Summary, Survey
from unconcealer.core.target import NO_TRAPS, Halt, Run, SingleStep, Traps, read_integer
from unconcealer.engines.channel import PATIENCE, first_of
from unconcealer.engines.native.shared import NEVER, Job
from unconcealer.engines.qemu.plugin import PluggedTarget
from unconcealer.engines.qemu.target import Setup

_POLL_SECONDS = 0.002
_NEAR = 4_000_000  # instructions
_PAIR_OPCODES = (b"\xe8", b"\xe9")


Piece = TypeVar("Piece", Stretch, Summary, Survey)


class _Repetition(PluggedTarget, ABC, Generic[Piece]):
    @abstractmethod
    def _take(self, start: Moment) -> Piece: ...

    async def record(
        self, motion: Run | SingleStep, since: Moment, until: Moment
    ) -> AsyncGenerator[Piece]:
        shared, expected = self.shared, motion.halt
        is_whole = expected.is_repeatable and until.time == expected.time
        shared.log(since.time, NEVER if is_whole else until.time)
        try:
            if isinstance(motion, SingleStep):
                self._check(await self.step(motion.traps), expected, is_whole=True)
            elif not self.wants_reset:
                await self._prepare(_stopping(motion) if is_whole else NO_TRAPS)
                stopped = self.instance.stub.send(self._motion("c"))
                may_sleep = expected.cause == "interrupted" and until.time == expected.time
                while await self._wait_for_piece(stopped, until.time if may_sleep else NEVER):
                    piece = self._take(since)
                    shared.resume()
                    if piece.end.time > expected.time:  # it has missed its stop, and may never end
                        self._check(replace(expected, time=piece.end.time), expected, is_whole=True)
                    yield piece
                    since = piece.end
                if not stopped.done():
                    self.instance.stub.interrupt()
                halt = await self._halt(await self.instance.stub.answer(stopped), motion.traps)
                self._check(
                    halt, expected if is_whole else replace(halt, time=until.time), is_whole
                )
        except EmulatorLost:
            if not shared.state.is_finished:  # else it locked up after all that matters
                raise
        last = self._take(since)
        shared.log()
        yield last

    async def _start(self, stream: bytes | None, replay: str = "") -> None:
        await super()._start(stream, replay)
        if await self._has_just_entered():
            self.shared.state.entry_time = await self.time()

    async def _has_just_entered(self) -> bool:
        """A snapshot may lie between an exception and its handler's first instruction."""
        registers = await self.read_registers()
        pc = registers["pc"]
        try:
            if not self._registers.is_cortex_m:
                csrs = await self.read_named_registers(["mtvec", "mcause"])
                base = csrs["mtvec"] & ~3
                vectors = [base, base + 4 * (csrs["mcause"] & 0xFF) * (csrs["mtvec"] & 1)]
            elif number := registers["xpsr"] & EXCEPTION:
                table = (await self.read_system_registers())["vtor"]
                vectors = [await read_integer(self, table + 4 * number, 4) & ~1]
            else:
                return False
            if pc not in vectors:
                return False
            return self._setup.architecture.decode(await self.read_memory(pc, 4), pc).target != pc
        except MemoryFault:
            return False

    async def _wait_for_piece(self, stopped: "asyncio.Future[str | None]", end: int) -> bool:
        """False once all is logged. A core that sleeps for good at `end` never says so itself."""
        shared, idle = self.shared, 0.0
        while not shared.is_waiting.is_set():
            time = shared.state.time
            if stopped.done() or shared.state.is_finished or idle > PATIENCE:
                return False
            if time >= end and await self.instance.instruction_count() >= end:
                return False
            seconds = _POLL_SECONDS * (1 if shared.state.until - time < _NEAR else 10)
            await first_of(stopped, shared.is_waiting.wait(), asyncio.sleep(seconds))
            idle = idle + seconds if shared.state.time == time else 0
        return True

    def _check(self, halt: Halt, expected: Halt, is_whole: bool) -> None:
        is_same = (halt.time, halt.pc) == (expected.time, expected.pc)
        if not (is_same if is_whole else halt.time >= expected.time):
            raise Unsupported(
                f"The run could not be reproduced: it reached instruction {expected.time}, "
                f"and its repetition stopped at {halt.time}.",
                "Reset the session and run again.",
            )
        # A halt from outside may come between the two starts of an instruction.
        if self.shared.state.time - halt.time not in (0, not halt.is_repeatable):
            raise Unsupported(
                f"The record has {self.shared.state.time} instructions where QEMU counts "
                f"{halt.time}, so it cannot be trusted."
            )


class QemuRecorder(_Repetition[Stretch]):
    def __init__(self, setup: Setup, library: Path) -> None:
        super().__init__(setup, library, Job.LOGGING)

    def _take(self, start: Moment) -> Stretch:
        stretch = self.shared.take(start)
        if self._registers.is_cortex_m:
            stretch = _with_pairs_split(stretch)
        accesses = stretch.accesses
        for rom in (region for region in self._setup.board.memory if region.kind == "rom"):
            # Values may have been read back, and ROM does not hold what was stored into it.
            offsets = accesses.addresses - np.uint64(rom.start)
            dropped = accesses.is_store & (offsets < rom.size)
            accesses.has_value[dropped], accesses.values[dropped] = False, 0
        return stretch


class QemuSummariser(_Repetition[Summary]):
    def __init__(self, setup: Setup, library: Path) -> None:
        super().__init__(setup, library, Job.SUMMARISING)

    def _take(self, start: Moment) -> Summary:
        return self.shared.take_summary(start)


class QemuSurveyor(_Repetition[Survey]):
    def __init__(self, setup: Setup, library: Path) -> None:
        super().__init__(setup, library, Job.SURVEYING)

    def _take(self, start: Moment) -> Survey:
        return self.shared.take_survey(start)


def _with_pairs_split(stretch: Stretch) -> Stretch:
    """LDRD and STRD move two words, which QEMU 10 does in one access."""
    whole = stretch.accesses
    wide = np.flatnonzero(whole.sizes == 8)
    is_pair = np.array([site.code[1:2] in _PAIR_OPCODES for site in stretch.sites], np.bool_)
    pairs = wide[is_pair[stretch.steps[whole.steps[wide]]]]
    if not len(pairs):
        return stretch
    split = whole.where(np.insert(np.arange(len(whole.steps)), pairs, pairs))
    low = pairs + np.arange(len(pairs))
    split.sizes[low] = split.sizes[low + 1] = 4
    split.addresses[low + 1] += np.uint64(4)
    split.values[low] &= np.uint64(0xFFFFFFFF)
    split.values[low + 1] >>= np.uint64(32)
    return replace(stretch, accesses=split)


def _stopping(run: Run) -> Traps:
    """A trap that was never hit left no mark on the run, and would only slow its page.

    QEMU may name the wrong watchpoint, though, so of those all are kept or none.
    """
    if run.halt.access:
        return frozenset(trap for trap in run.traps if trap.kind != "execute")
    return frozenset(t for t in run.traps if t.kind == "execute" and t.covers(run.halt.pc))
