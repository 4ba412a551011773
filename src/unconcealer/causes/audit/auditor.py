"""Goes through a run part by part, so that memory stays bounded, and keeps one finding a site."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from unconcealer.causes.audit import decisions, habits, strings
from unconcealer.causes.audit.sampling import Sampler, Seen
from unconcealer.causes.checkers import (
    block_bounds,
    bounds,
    clobbers,
    frames,
    landings,
    lifetimes,
    races,
    refusals,
    returns,
    roms,
    stacks,
    tears,
    wrapped_stacks,
)
from unconcealer.causes.checkers.inspection import Checker, Inspection, SlicedAccess
from unconcealer.causes.checkers.races import is_kernels
from unconcealer.causes.dependences import Graph
from unconcealer.causes.findings import Event, Finding, Value
from unconcealer.causes.links import Linker, SourceText
from unconcealer.causes.run import Run
from unconcealer.causes.run.heap import Block
from unconcealer.causes.symptoms.symptom import Failure, Symptom
from unconcealer.core.program import Extent
from unconcealer.core.results import Defect

_CHECKERS: tuple[Checker, ...] = (
    *(lifetimes.check, block_bounds.check, stacks.check, wrapped_stacks.check),
    *(bounds.check, frames.check),
    *(races.check, tears.check, clobbers.check, decisions.check, strings.check),
    *(habits.unguarded_updates, habits.full_stacks, returns.check, landings.check, roms.check),
    *(refusals.blocking_in_handler, refusals.ignored_shortage),
)
_ONLY_IF_CERTAIN = ("lost update", "lost count", "wiped flag", "torn", "overrun", "rom's variable")
_PLAIN_ALLOCATION = 40  # steps


@dataclass
class _Sample(Inspection):
    seen: Seen

    @cached_property
    def accesses(self) -> list[SlicedAccess]:
        return Sampler(self.run, self.seen).accesses()


class Auditor:
    def __init__(self, source_text: SourceText) -> None:
        self._source_text = source_text
        self._seen: Seen = set()
        self._defects: dict[tuple[object, ...], Defect] = {}

    @property
    def defects(self) -> list[Defect]:
        """Oldest first."""
        return sorted(self._defects.values(), key=lambda defect: defect.time)

    def add(self, run: Run) -> None:
        linker, counted = Linker(run, self._source_text), set[tuple[object, ...]]()
        for finding, event in _findings(run, self._seen):
            placement = run.lines.place(event.step)
            key = (placement.line if placement else run.execution.pc(event.step),)
            if key not in self._defects:
                self._defects[key] = linker.link(Defect, event, kind=finding.kind, count=0)
            if key not in counted:
                self._defects[key].count += finding.times
                counted.add(key)

    def add_defect(self, defect: Defect) -> None:
        place = (defect.location.file, defect.location.line)
        if all((d.location.file, d.location.line) != place for d in self._defects.values()):
            self._defects[place] = defect


def _findings(run: Run, seen: Seen) -> Iterator[tuple[Finding, Event]]:
    symptom = Symptom(Event("end", run.execution.last), None)
    sample = _Sample(run, Graph(run), Failure("value"), symptom, [], seen)
    for finding in (finding for checker in _CHECKERS for finding in checker(sample)):
        event = finding.event
        if event.name == "short block" or event.step < 0:  # the access is what the record shows
            event = next((e for e in finding.support if e.step >= 0), event)
        if event.step >= 0 and _is_sure(run, finding):
            yield finding, event


def _is_in_scope(run: Run, event: Event, *steps: int) -> bool:
    """Outside its block, a local's bytes may be those of a value with no name."""
    local, debug = event.facts["object"], run.code.program.debug
    name = re.split(r"[.\[]", local.name)[0] if isinstance(local, Extent) else ""
    return any(name in debug.local_names(run.execution.pc(step)) for step in steps)


def _also_reads_within(run: Run, event: Event) -> bool:
    """A pointer to an array's start is also the end of what lies before. The next turn tells."""
    execution, array = run.execution, event.facts["object"]
    turns, use = execution.instances(execution.site_of[event.step]), execution.uses(event.step)[0]
    position, pointer = int(turns.searchsorted(event.step)), run.pointers.of_access(use)
    if (
        not pointer
        or not isinstance(array, Extent)
        or run.code.is_library(execution.pc(event.step))
    ):
        return False
    others = (use._replace(step=s) for s in turns[max(position - 1, 0) : position + 2].tolist())
    within = (u for u in others if (read := execution.access(*u)) and array.covers(read.address))
    return any(p.root == pointer.root for p in filter(None, map(run.pointers.of_access, within)))


def _is_sure(run: Run, finding: Finding) -> bool:
    """With no failure to bear it out, a finding must stand by itself."""
    event, step = finding.event, finding.broken_at or 0
    if event.name in _ONLY_IF_CERTAIN and not finding.is_certain:
        return False
    if event.name in ("overrun", "over-read"):
        pointer = next((run.pointers.of_access(use) for use in run.execution.uses(step)), None)
        if pointer and pointer.frame and run.code.is_library(run.execution.pc(pointer.taken)):
            return False
        is_message = pointer and pointer.frame and event.facts["side"] == "past the end"
        if is_kernels(run, step) and not (is_message or (pointer and pointer.block)):
            return False  # it lays out the static memory that it is given from both ends
        if pointer and pointer.frame and not _is_in_scope(run, event, pointer.taken, step):
            return False
        is_before = event.name == "over-read" and event.facts["side"] == "before the start"
        return not is_before or _also_reads_within(run, event)
    # What is known of a program's own allocator is a guess, but for a plain list of equal blocks.
    block = event.facts.get("object")
    if not isinstance(block, Block) and isinstance(start := event.facts.get("block"), Value):
        block = run.heap.block_at(start.number or 0, step)
    if isinstance(block, Block) and not run.heap.is_known(block):
        is_plain = block.allocation.end - block.allocation.start < _PLAIN_ALLOCATION
        return (
            is_plain
            and bool(block.contract.fixed_size)
            and finding.kind in ("use_after_free", "double_free")
        )
    return finding.kind != "invalid_free" or run.heap.is_by_known(step)
