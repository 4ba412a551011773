"""Calls that were inlined, and so have no activation."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from unconcealer.arch.model import Semantics
from unconcealer.causes.run import Run
from unconcealer.causes.run.reach import reach


class InlinedCall(NamedTuple):
    body: dict[int, Semantics]
    end: int | None
    """Its last step, if its caller has gone on since."""


def inlined_calls(run: Run, step: int) -> Iterator[InlinedCall]:
    """Those that a step is in, innermost first."""
    code, execution, caller = run.code, run.execution, run.calls.at(step)
    sites = reach(code, run.calls.entry_point(caller) or 0, {}, follows_calls=False).instructions
    scopes = code.own_scopes(execution.pc(step))
    for depth in reversed(range(1, len(scopes))):
        is_inside = (code.own_scopes(at)[1:][-depth:] == scopes[-depth:] for at in sites)
        body = dict(compress(sites.items(), is_inside))
        newest_first = run.calls.own_steps(caller, min(caller.end, execution.last), step - 1)
        newest = next(newest_first)
        inside = (own for own in newest_first if execution.pc(own) in body)
        yield InlinedCall(body, None if execution.pc(newest) in body else next(inside, step))
