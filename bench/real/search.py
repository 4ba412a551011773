"""Looks for mutants of a library that fail, in a seeded order. It never asks for a cause."""

import random
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path

from real import firmware
from real.changes import KINDS, accepted_lines, changes
from real.host import Host
from real.mutants import Mutant, write_changed

from unconcealer.core.errors import DebuggerError

SEED = 1
WANTED, HANGS = 38, 5
_ENDS = ("crash", "assertion")
_MOST_ASSERTIONS = 20
_TRIES_FOR_A_KIND = 200
_TRIES_FOR_A_LINE = 3


def search(library):
    """Yields each mutant as it is kept."""
    with tempfile.TemporaryDirectory() as scratch:
        searching = _Search(library, Path(scratch))
        yield from searching.mutants()
        yield from searching.hangs()


class _Search:
    def __init__(self, library, scratch):
        self._library, self._scratch = library, scratch
        self._host = Host(library, scratch)
        self._counts = self._host.counts()
        self._kept = []

    def mutants(self):
        queues = {kind: self._promising(queue) for kind, queue in self._queues().items()}
        while len(self._kept) < WANTED and queues:
            kinds = Counter(mutant.kind for mutant in self._kept)
            kind = min(queues, key=kinds.__getitem__)
            candidate = next(queues[kind], None)
            if not candidate:
                del queues[kind]
            elif not self._is_taken(*candidate) and (mutant := self._on_a_board(*candidate)):
                self._kept.append(mutant)
                yield mutant

    def hangs(self):
        for file, change in filter(None, chain(*zip_longest(*self._queues().values()))):
            if self._count("hang") < HANGS and not self._is_taken(file, change):
                changed = write_changed(self._library, file, change, self._scratch)
                is_hang = self._host.failure(changed) == "hang"
                if is_hang and (mutant := self._on_a_board(file, change, ("hang",))):
                    self._kept.append(mutant)
                    yield mutant

    def _queues(self):
        """Each executed line has one turn before any has a second, so long lines weigh no more."""
        library, chance = self._library, random.Random(SEED)
        candidates = [
            (file, change)
            for file, counts in self._counts.items()
            for change in changes(library.lines(file), library.free)
            if counts.get(change.line)
        ]
        chance.shuffle(candidates)
        turns, ranked = Counter(), {kind: [] for kind in KINDS}
        for file, change in candidates:
            place = change.kind, file, change.line
            turns[place] += 1
            if turns[place] <= _TRIES_FOR_A_LINE:
                ranked[change.kind].append((turns[place], chance.random(), file, change))
        return {
            kind: [entry[2:] for entry in sorted(entries)[:_TRIES_FOR_A_KIND]]
            for kind, entries in ranked.items()
        }

    def _promising(self, queue):
        """Those that fail on the host. Assertions wait while they would crowd out the crashes."""
        waiting = []
        for file, change in queue:
            failure = self._host.failure(write_changed(self._library, file, change, self._scratch))
            if failure == "assertion" and self._count("assertion") > self._count("crash"):
                waiting.append((file, change))
            elif failure in _ENDS:
                yield file, change
        yield from (candidate for candidate in waiting if self._has_room_for("assertion"))

    def _count(self, failure):
        return sum(mutant.failure == failure for mutant in self._kept)

    def _has_room_for(self, failure):
        return failure != "assertion" or self._count(failure) < _MOST_ASSERTIONS

    def _is_taken(self, file, change):
        return any((mutant.file, mutant.line) == (file, change.line) for mutant in self._kept)

    def _on_a_board(self, file, change, wanted=_ENDS):
        accepted = accepted_lines(change, self._library.lines(file), set(self._counts[file]))
        if not accepted:
            return None
        mutant = Mutant(
            *(self._library.name, file, change.line, change.kind, change.operator, change.digest),
            *(*self._rarest_configuration(change.kind), "", tuple(accepted)),
        )
        try:
            failure = firmware.failure_of(firmware.first_stop(mutant.built()))
        except (firmware.BuildError, DebuggerError):
            failure = None
        if failure not in wanted or not self._has_room_for(failure):
            shutil.rmtree(mutant.folder)
            return None
        return replace(mutant, failure=failure)

    def _rarest_configuration(self, kind):
        def uses(configuration):
            kinds = [m.kind for m in self._kept if (m.platform, m.level) == configuration]
            return len(kinds), kinds.count(kind)

        return min(firmware.CONFIGURATIONS, key=uses)
