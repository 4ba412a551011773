"""Code between a masking of interrupts, or a taking of a kernel's lock, and its undoing."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from unconcealer.arch.model import Semantics
from unconcealer.causes.findings import Event
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.inlining import inlined_calls
from unconcealer.causes.run.reach import reach
from unconcealer.runtimes.rtos.kernel import Lock

_SHARED_ENDING, _LONGEST_WRAPPER, _KERNELS_OWN_SECTION = 4, 30, 2000  # steps


class Section(NamedTuple):
    run: Run
    is_boundary: Callable[[Semantics], bool]
    """Whether an instruction may begin one or end it."""
    began: str
    """This and the next two are names of events."""
    left: str
    waits: str

    @classmethod
    def masked(cls, run: Run) -> "Section":
        def is_boundary(site: Semantics) -> bool:
            return any(effect.target in run.code.model.mask_registers for effect in site.effects)

        return cls(run, is_boundary, "masked", "left masked", "waits masked")

    @classmethod
    def locked(cls, run: Run, count: range) -> "Section":
        code = run.code

        @cache
        def storers(function: int) -> set[int]:
            own = reach(code, function, run.fixed, follows_calls=False)
            return {at for at, span in zip(own.storers, own.stores, strict=True) if span == count}

        def is_boundary(site: Semantics) -> bool:
            function = code.function_at(site.instruction.address)
            return function is not None and site.instruction.address in storers(function.address)

        return cls(run, is_boundary, "began section", "left section", "waits in section")

    def unended(self, first: int, wait: Event) -> list[Event]:
        """What to blame for one that began at a step. Best first."""
        run, step = self.run, self.outside_wrappers(first)
        began, owner = Event(self.began, step, wait.facts), run.calls.at(step)
        inlined = (call for call in inlined_calls(run, step) if self._boundaries(call.body) > 1)
        if end := next((call.end for call in inlined), None):
            return [Event(self.left, end, wait.facts), began]
        if owner in run.calls.at(wait.step).thread() or not owner.has_returned:
            return [Event(self.waits, run.calls.leading_to(wait.step, owner), wait.facts), began]
        if not (leaving := leaving_step(run, owner, step)):
            return [began]
        left = Event(self.left, leaving, wait.facts)
        return [left, began] if self._could_end(owner) else [began, left]

    def outside_wrappers(self, step: int) -> int:
        """A wrapper is short, and could not have undone what it did."""
        for call in self.run.calls.at(step).thread():
            if not is_short(call) or self._could_end(call):
                break
            step = call.start
        return step

    def _could_end(self, call: Activation) -> bool:
        """Of a function that begins one."""
        own = reach(self.run.code, self.run.calls.entry_point(call) or 0, {}, follows_calls=False)
        return self._boundaries(own.instructions) > 1

    def _boundaries(self, body: Mapping[int, Semantics]) -> int:
        """In some code, and in all that it calls. One function may serve as both."""
        code, sites = self.run.code, [*body.values()]
        for target, calls in Counter(site.instruction.target for site in body.values()).items():
            if target and (callee := code.function_at(target)) and callee.address == target:
                sites += [*reach(code, target, {}).instructions.values()] * calls
        return sum(map(self.is_boundary, sites))


def taking_of(run: Run, lock: Lock) -> int | None:
    """The store since which it has been held."""
    execution = run.execution
    rows = execution.rows_at(lock.depth, 0, execution.last, is_store=True)
    releases = np.flatnonzero(execution.rows.values[rows] == 0)
    steps: list[int] = execution.rows.steps[rows[releases.max(initial=-1) + 1 :]].tolist()
    if not len(releases) or not steps:
        return None
    release = execution.rows.steps.item(rows[releases[-1]])
    return None if execution.has_gap(release, steps[0] + _KERNELS_OWN_SECTION) else steps[0]


def is_short(call: Activation) -> bool:
    return call.kind in ("call", "tail") and call.end - call.start <= _LONGEST_WRAPPER


def leaving_step(run: Run, call: Activation, since: int) -> int | None:
    """The last of its own before its closing brace, or before an ending that other ways share."""
    entry, debug = run.calls.entry_point(call), run.code.program.debug
    addresses = reach(run.code, entry or 0, {}, follows_calls=False).instructions
    spans = [span for at in (entry or 0, *addresses) if (span := debug.line_at(at))]
    own = run.code.context.scopes_at(entry or 0)[-1].source
    brace = max((s.source for s in spans if own and s.source.file == own.file), default=None)
    steps = run.calls.own_steps(call, min(call.end, run.execution.last), since)
    site_of = run.execution.site_of
    last = [*islice((s for s in steps if run.lines.of_site(site_of[s]) != brace), _SHARED_ENDING)]
    new = (s for s in last if run.execution.instances(site_of[s]).item(0) > call.start)
    return next(new, last[0] if last else None)
