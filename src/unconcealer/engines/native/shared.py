"""The memory that we share with the library. It mirrors `recorder.h`."""

import asyncio
import ctypes
import mmap
import os
import socket
import tempfile
from collections.abc import Callable, Iterable
from ctypes import c_uint8, c_uint32, c_uint64
from enum import IntEnum
from itertools import count, islice
from pathlib import Path

import numpy as np

from unconcealer.core.errors import Unsupported
from unconcealer.core.history import Moment
from unconcealer.core.record import Accesses, Site, Stretch, Summary, Survey
from unconcealer.engines.channel import Channel

NEVER = (1 << 64) - 1

_MOST_SITES, MOST_ROWS, MOST_SPANS = 1 << 22, 1 << 18, 1 << 12
_CHAINS = _SURVEY_SLOTS = 1 << 20
_IS_ENTRY, _IS_UNCOUNTED = 1 << 31, 1 << 30
_ROUNDS = count(1)  # machines in one process share the library's tables, which go by round


class Job(IntEnum):
    LOGGING, SUMMARISING, TRYING, SURVEYING = range(4)


def fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Span(ctypes.Structure):
    _fields_ = fields(c_uint64, "start size")


class _Site(ctypes.Structure):
    _fields_ = (
        ("address", c_uint64),
        *fields(c_uint32, "code size next round"),
        ("time", c_uint64),
    )


class _Access(ctypes.Structure):
    _fields_ = (
        *fields(c_uint64, "address value"),
        ("step", c_uint32),
        *fields(c_uint8, "size is_store has_value by_device"),
    )


class _Trial(ctypes.Structure):
    _fields_ = (
        *fields(c_uint64, "ending pc is_at_entry caller interrupted"),
        *fields(c_uint64, "effort most_effort blank_sites"),
        *fields(Span * MOST_SPANS, "stops guards handled_faults"),
    )


class _Survey(ctypes.Structure):
    _fields_ = (
        ("interrupted", c_uint64),
        *fields(c_uint64 * _SURVEY_SLOTS, "noted values"),
        *fields(c_uint32 * _SURVEY_SLOTS, "writers addresses"),
    )


class _State(ctypes.Structure):
    _fields_ = (
        *fields(c_uint64, "job round time entry_time since until alarm is_finished"),
        *fields(c_uint64, "site_count step_count access_count"),
        ("trial", _Trial),
        ("memory", Span * MOST_SPANS),
        ("steps", c_uint32 * MOST_ROWS),
        ("accesses", _Access * MOST_ROWS),
        ("sites", _Site * _MOST_SITES),
        ("chains", c_uint32 * _CHAINS),
        ("survey", _Survey),
    )


def put_spans(array: "ctypes.Array[Span]", spans: Iterable[range]) -> None:
    pairs = [Span(span.start, span.stop - span.start) for span in islice(spans, len(array) - 1)]
    for index, pair in enumerate([*pairs, Span()]):
        array[index] = pair


class Log:
    """What one machine has done. Touch it only while the core is stopped."""

    def __init__(self, job: Job, memory: Iterable[range], file: int = -1) -> None:
        self.state = state = _State.from_buffer(mmap.mmap(file, ctypes.sizeof(_State)))
        state.job = job
        state.since = state.until = state.entry_time = NEVER
        put_spans(state.memory, memory)
        self.steps = np.frombuffer(state.steps, np.uint32)
        self.accesses = np.frombuffer(state.accesses, np.dtype(_Access))
        self.site_rows = np.frombuffer(state.sites, np.dtype(_Site))
        self._sites: list[Site] = []

    def log(self, since: int = NEVER, until: int = NEVER) -> None:
        state = self.state
        state.since, state.until = since, until
        state.is_finished = state.alarm = 0
        self._begin_round()

    def retract(self) -> None:
        """Forgets the newest step, which was stopped half done and will be begun again."""
        state = self.state
        state.time -= 1
        if state.job == Job.LOGGING and state.step_count and not state.is_finished:
            state.step_count -= 1
            steps = self.accesses["step"][: state.access_count]
            state.access_count = int(np.searchsorted(steps, state.step_count))

    def take(self, start: Moment) -> Stretch:
        """What has been logged since the last time."""
        state = self.state
        words, rows = self.steps[: state.step_count], self.accesses[: state.access_count]
        self._begin_round()
        flagged = np.flatnonzero(words >= _IS_UNCOUNTED)
        uncounted = flagged[words[flagged] & _IS_UNCOUNTED != 0]
        times = np.arange(start.time, start.time + len(words))
        if len(uncounted):
            times -= np.searchsorted(uncounted, np.arange(len(words)))
        accesses = Accesses(
            rows["step"].astype(np.int32),
            rows["address"].copy(),
            rows["size"].copy(),
            rows["is_store"].astype(np.bool_),
            rows["value"].copy(),
            rows["has_value"].astype(np.bool_),
            rows["by_device"].astype(np.bool_),
        )
        return Stretch(
            start,
            start.later(len(words) - len(uncounted)),
            self._known_sites(),
            (words & _IS_UNCOUNTED - 1).view(np.int32),
            times,
            flagged[words[flagged] >= _IS_ENTRY].astype(np.int32),
            accesses,
        )

    def take_summary(self, start: Moment) -> Summary:
        state = self.state
        ran, rows = self.steps[: state.step_count].copy(), self.accesses[: state.access_count]
        self._begin_round()
        return Summary(
            start,
            Moment(start.era, min(state.time, state.until)),
            self._known_sites(),
            ran,
            self.site_rows["time"][ran].astype(np.int64),
            rows["address"].copy(),
            rows["size"].copy(),
            rows["is_store"].astype(np.bool_),
            rows["step"].copy(),
            rows["value"].astype(np.int64),
        )

    def take_survey(self, start: Moment) -> Survey:
        state = self.state
        ran = self.site_rows["address"][self.steps[: state.step_count]].tolist()
        fingerprints = self.accesses["address"][: state.access_count].tolist()
        self._begin_round()
        return Survey(start, Moment(start.era, min(state.time, state.until)), ran, fingerprints)

    def _begin_round(self) -> None:
        self.state.step_count = self.state.access_count = 0
        self.state.round = next(_ROUNDS)

    def _known_sites(self) -> list[Site]:
        """One list, which grows."""
        if self.state.site_count == _MOST_SITES:
            raise Unsupported(f"The run went through more than {_MOST_SITES} instructions' places.")
        new = self.site_rows[len(self._sites) : self.state.site_count]
        self._sites += [
            Site(address, code.to_bytes(4, "little")[:size])
            for address, code, size, *_ in new.tolist()
        ]
        return self._sites


class Shared(Log):
    """The log of another process. It may also be touched while that `is_waiting`."""

    def __init__(self, job: Job, folder: Path, memory: Iterable[range]) -> None:
        self._file = (
            os.fdopen(os.memfd_create("record"), "r+b")
            if hasattr(os, "memfd_create")
            else tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - closed by `attach`
        )
        self._file.truncate(ctypes.sizeof(_State))
        self._socket, self._their_socket = socket.socketpair()
        self.descriptors = self._file.fileno(), self._their_socket.fileno()
        """For the emulator to inherit."""
        self.is_waiting = asyncio.Event()
        """Set while the core waits for `resume`."""
        self.on_waiting: Callable[[], None] = self.is_waiting.set
        self._link = Channel(lambda data: self.on_waiting(), lambda: None)
        super().__init__(job, memory, self._file.fileno())

    async def attach(self) -> None:
        """Once the emulator has been started."""
        self._file.close()
        self._their_socket.close()
        await self._link.attach(self._socket)

    def close(self) -> None:
        self._link.close()

    def resume(self) -> None:
        self.is_waiting.clear()
        self._link.send(b"\0")
