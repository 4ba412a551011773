"""The live machine and its journal. Whatever moves or changes the machine goes through here."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from unconcealer.core.errors import Unsupported
from unconcealer.core.history import Intervention, Moment
from unconcealer.core.target import Emulator, Halt, Run, SingleStep, Target, Traps
from unconcealer.replay.history import ReplayHistory
from unconcealer.replay.journal import NO_INPUT, Change, Entry
from unconcealer.replay.piece_cache import PieceCache
from unconcealer.replay.recording import Recording

HISTORY_LIMIT = 512 << 20

_ENTRIES_PER_SNAPSHOT = 100
_SAVES_PER_SLICE = 15  # so that on a slow host, too, snapshots take a small share of a run
_LONGEST_SLICE = 2.0  # seconds


class Mark(NamedTuple):
    """A present to come back to, with its whole past."""

    now: Moment
    state: bytes
    entries: list[Entry]
    is_complete: bool
    queued_input: memoryview


class Timeline:
    def __init__(
        self, emulator: Emulator, target: Target, now: int, state: bytes | None = None
    ) -> None:
        self.emulator = emulator
        self.target = target
        self.now = Moment(0, now)
        self.entries: list[Entry] = []
        self.is_complete = True
        self.has_lost_history = False
        self.queued_input = NO_INPUT
        """Typed, and yet to reach the machine. A view, so that the entries share its bytes."""
        self.revision = 0
        """Grows whenever the machine is changed from outside, or put back in time."""
        self.changes = 0
        """How often it was changed from outside."""
        self.limit = HISTORY_LIMIT
        self.cache = PieceCache()
        self._known_state = state
        self._entries_since_snapshot = 0
        self._seconds_since_snapshot = 0.0
        self._snapshots_since_trim = 0
        self._slice_seconds = emulator.slice_seconds
        self._age = emulator.slice_seconds / 4
        """Slices start short, since a program often does its work at once and then idles."""

    def continued_on(self, copy: Target, state: bytes) -> "Timeline":
        """A timeline with the same past, for a copy of the machine that is in `state`."""
        continued = Timeline(self.emulator, copy, self.now.time, state)
        continued.now, continued.is_complete = self.now, self.is_complete
        continued.entries, continued.cache = list(self.entries), self.cache
        continued.queued_input = self.queued_input
        return continued

    @property
    def has_run(self) -> bool:
        """Since the start, or since the machine was last replaced."""
        for entry in reversed(self.entries):
            if not isinstance(entry.action, Change):
                if entry.has_executed:
                    return True
            elif entry.action.intervention.replaces_everything:
                return False
        return not self.is_complete and not self.entries

    @property
    def was_influenced(self) -> bool:
        """Whether input, a write or a snapshot has made the run other than a plain one."""
        changes = (e.action.intervention for e in self.entries if isinstance(e.action, Change))
        own = takewhile(lambda change: not change.is_reset, reversed([*changes]))
        return bool(self.queued_input) or any(change.is_users for change in own)

    def take_input(self, count: int) -> bytes:
        taken, self.queued_input = self.queued_input[:count], self.queued_input[count:]
        return bytes(taken)

    async def run(self, traps: Traps, interrupt: asyncio.Event) -> Halt:
        """Runs one slice at most."""
        snapshot, began = await self._snapshot_if_due(), time.monotonic()
        alarm = asyncio.get_running_loop().call_later(
            min(self._slice_seconds, self._age), interrupt.set
        )
        try:
            halt = await self.target.run(traps, interrupt)
        finally:
            alarm.cancel()
        self._add(Run(traps, self.now.time, halt), Moment(self.now.era, halt.time), snapshot)
        self._seconds_since_snapshot += (seconds := time.monotonic() - began)
        self._age += seconds
        return await self._return_to_fault(halt) if halt.fault_window else halt

    async def step(self, traps: Traps) -> Halt:
        snapshot = await self._snapshot_if_due()
        halt = await self.target.step(traps)
        last = self.entries[-1].action if self.entries else None
        is_jammed = (
            halt.cause == "fault" and isinstance(last, Run | SingleStep) and last.halt == halt
        )
        if not is_jammed:  # no snapshot holds a jam, so a replay would move
            self._add(SingleStep(traps, halt), Moment(self.now.era, halt.time), snapshot)
        return halt

    async def change(
        self, intervention: Intervention, apply: Callable[[Target], Awaitable[None]]
    ) -> None:
        """`apply` must do the same to any copy of the machine, and nothing if it fails."""
        snapshot = await self._snapshot_if_due()
        await apply(self.target)
        end = Moment(self.now.era + 1, await self.target.time())
        self._add(Change(intervention, apply), end, snapshot)
        self.revision, self.changes = self.revision + 1, self.changes + 1

    async def write_memory(self, address: int, data: bytes) -> None:
        span = range(address, address + len(data))
        await self.change(
            Intervention(self.now, "the debugger wrote it", memory=span),
            lambda target: target.write_memory(address, data),
        )

    async def write_register(self, name: str, value: int) -> None:
        await self.change(
            Intervention(self.now, "the debugger wrote it", register=name),
            lambda target: target.write_register(name, value),
        )

    async def restore(self, snapshot: bytes, description: str, is_reset: bool = False) -> None:
        before = await self._snapshot_if_due()
        await self.target.restore(snapshot)
        self.queued_input = NO_INPUT
        # It is never repeated, since the next entry holds a snapshot.
        event = Intervention(self.now, description, replaces_everything=True, is_reset=is_reset)
        change = Change(event, _nothing)
        self._add(change, Moment(self.now.era + 1, await self.target.time()), before)
        self._known_state = snapshot
        self.revision, self.changes = self.revision + 1, self.changes + 1

    async def mark(self) -> Mark:
        state = self._known_state or await self.target.save()
        return Mark(self.now, state, list(self.entries), self.is_complete, self.queued_input)

    async def return_to(self, mark: Mark) -> None:
        await self._adopt(mark.state, mark.now)
        self.entries, self.is_complete = list(mark.entries), mark.is_complete
        self.queued_input = mark.queued_input

    async def rewind(self, moment: Moment, pc: int | None = None) -> None:
        """Makes a past moment the present. Only a mark still knows what followed it."""
        async with self.history() as history:
            scratch = await history.visit(moment, pc)
            await self._adopt(await scratch.save(), Moment(moment.era, await scratch.time()))
        while self.entries and self.entries[-1].start >= self.now:
            self.entries.pop()
        if self.entries:
            whole = self.entries.pop()
            self.entries.append(replace(whole, end=self.now, was_rewound=True))
            self.cache.share(whole, self.entries[-1])
        self.queued_input = self.entries[-1].queued_input if self.entries else NO_INPUT

    def forget(self) -> None:
        """Makes the present the program's start."""
        self.entries, self.is_complete, self.changes = [], True, self.changes + 1

    async def revive(self) -> None:
        """Replaces a live machine that died in a motion with one as it was before that motion."""
        if not (snapshot := self._known_state):
            async with self.history() as history:
                snapshot = await (await history.replayer.go_before(len(self.entries))).save()
        await self._adopt(snapshot, self.now)

    @asynccontextmanager
    async def history(self) -> AsyncIterator[ReplayHistory]:
        """The past, to question while the live machine stays as it is."""
        scratch = self.emulator.scratch()
        recording = Recording(self.entries, self.emulator, self.cache, self.limit)
        try:
            yield ReplayHistory(
                self.entries,
                self.now,
                self.is_complete,
                self.emulator,
                self.target,
                scratch,
                recording,
            )
        finally:
            await recording.close()
            await scratch.close()

    async def _return_to_fault(self, late: Halt) -> Halt:
        assert late.fault_window
        async with self.history() as history:
            scratch = await history.replayer.cue(len(self.entries) - 1)
            halt = await scratch.find_fault(*late.fault_window)
            await self._adopt(await scratch.save(), Moment(self.now.era, halt.time))
        self.entries[-1].end = self.now
        return replace(halt, ignored_faults=late.ignored_faults)

    async def _adopt(self, snapshot: bytes, moment: Moment) -> None:
        await self.target.restore(snapshot)
        self.now, self._known_state = moment, snapshot
        self.revision += 1

    async def _snapshot_if_due(self) -> bytes | None:
        is_due = (
            not self.entries
            or not self.entries[-1].is_repeatable
            or self._entries_since_snapshot >= _ENTRIES_PER_SNAPSHOT
            or self._seconds_since_snapshot >= self._slice_seconds
        )
        if is_due and not self._known_state:
            began = time.monotonic()
            try:
                self._known_state = await self.target.save()
            except (OSError, Unsupported):  # there is no room, which must not stop the run
                self.entries, self.is_complete, self.has_lost_history = [], False, True
            fitting = min(_SAVES_PER_SLICE * (time.monotonic() - began), _LONGEST_SLICE)
            self._slice_seconds = max(self.emulator.slice_seconds, fitting)
        return self._known_state

    def _add(self, action: Run | SingleStep | Change, end: Moment, snapshot: bytes | None) -> None:
        entry = Entry(action, self.now, end, queued_input=self.queued_input)
        if self.entries or snapshot is not None:
            self.entries.append(entry)
        self.now, self._known_state = end, None
        self._entries_since_snapshot += 1
        if snapshot:
            entry.keep(snapshot)
            self._entries_since_snapshot, self._seconds_since_snapshot = 0, 0.0
            self._snapshots_since_trim += 1
            if self._snapshots_since_trim * len(entry.packed or b"") > self.limit // 32:
                self._trim()

    def _trim(self) -> None:
        """Drops the oldest entries, leaving room for those that come before the next trim."""
        self._snapshots_since_trim, size = 0, 0
        oldest_kept = len(self.entries) - 1
        for index in reversed(range(len(self.entries))):
            size += self.entries[index].size
            if size > self.limit * 7 // 8:
                del self.entries[:oldest_kept]
                self.is_complete = self.is_complete and not oldest_kept
                return
            if self.entries[index].packed:
                oldest_kept = index


async def _nothing(target: Target) -> None:
    return
