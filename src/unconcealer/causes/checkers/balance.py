"""Returns from an unbalanced stack."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Actor, Event, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.lines import is_compiled

_DISPATCH_LENGTH = 3  # instructions from a jump table's first push to its return
_CALLEES = 64
_LONGEST_ROUTINE = 200_000  # steps


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    judge = _unbalanced if run.code.model.pushes_return_address else _unequal
    for node in inspection.nodes:
        kind = run.execution.instruction(node.step).kind
        is_return = node.user is None and kind in ("return", "resume")
        is_taken = is_return and run.flow.was_executed(node.step)
        event = judge(run, run.calls.at(node.step), node.step) if is_taken else None
        if event and not _may_be_misled(run, event.step):
            yield Finding("stack_imbalance", event, node, node.step, is_certain=True)


def _may_be_misled(run: Run, step: int) -> bool:
    """A compiler pairs its pushes, unless a stack that has wrapped round leads into their midst."""
    if not run.code.model.pushes_return_address or not run.execution.gaps:
        return False
    place = run.lines.place(step)
    return bool(place and is_compiled(place.line))


def _unequal(run: Run, routine: Activation, end: int) -> Event | None:
    """The first return, its own or a callee's, that left `sp` elsewhere. Assembly may do so."""
    callees = [c for c in run.calls.activations if c.parent is routine and c.end < end][-_CALLEES:]
    for call, last in (*((callee, callee.end) for callee in callees), (routine, end)):
        is_whole = call.kind == "call" and run.calls.at(last) is call
        if is_whole and (left := _left_on_stack(run, call, last)):
            return Event("unequal return", last, {"bytes": f"{left:+}", "returner": Actor(end)})
    return None


def _left_on_stack(run: Run, call: Activation, last: int) -> int:
    """Nothing if it is a library's, has gone astray, or moved `sp` by other than constants."""
    execution, function, total = run.execution, run.function_at(last), 0
    if not function or function.address != run.calls.entry_point(call):
        return 0
    if any(call.start < step < last for step in run.calls.strays):
        return 0
    if run.code.is_library(execution.pc(last)) or execution.has_gap(call.start, last):
        return 0
    moves = np.asarray(run.flow.steps_writing("sp"))
    moves = moves[(moves > call.start) & (moves <= last)]
    for step in moves[run.calls.owners_of(moves) == id(call)].tolist():
        if (found := run.flow.assignment(step, "sp")) and run.flow.was_executed(step):
            effect = run.flow.effect(found)
            if (effect.operation, effect.sources) != ("add", ("sp",)):
                return 0
            total += run.code.signed(effect.constant)
    return total


def _unbalanced(run: Run, routine: Activation, end: int) -> Event | None:
    while routine.kind == "tail" and routine.parent:
        routine = routine.parent
    facts, pushes = {"returner": Actor(end)}, list[tuple[int, str]]()
    for step, change in _pushes_and_pulls(run, routine, end):
        if change < 0:
            pushes.append((step, _register_moved(run, step, -1)))
        elif not pushes:
            return Event("stolen pull", step, facts)
        else:  # the push that it was meant to undo saved the register that it restores
            meant = [push for push in pushes if push[1] == _register_moved(run, step, 1)]
            pushes.remove((meant or pushes)[-1])
    own = [step for step, _ in pushes if run.lines.of_site(run.execution.site_of[step]) is not None]
    if len(own) == run.code.word_size and end - own[0] <= _DISPATCH_LENGTH:
        return None
    if own:
        return Event("unpulled push", own[-1], facts)
    is_resume = run.execution.instruction(end).kind == "resume"
    is_wrong = pushes or (routine.kind != "root" and is_resume != (routine.kind == "handler"))
    return Event("wrong return", end) if is_wrong else None


def _pushes_and_pulls(run: Run, routine: Activation, end: int) -> Iterator[tuple[int, int]]:
    """With what each adds to `sp`, through the routines that this one jumped on to."""
    for part in reversed([a for a in run.calls.at(end).ancestry() if a.start >= routine.start]):
        for step in islice(run.calls.own_steps(part, part.start + 1, end), _LONGEST_ROUTINE):
            found = run.flow.assignment(step, "sp")
            if found and abs(change := run.flow.effect(found).constant) == 1:
                yield step, change


def _register_moved(run: Run, step: int, direction: int) -> str:
    """Other registers reach the stack through one, by a copy just before or just after."""
    own = run.execution.semantics(step).effects[0]
    register = own.sources[0] if direction < 0 else own.target
    for target, operation, sources, *_ in run.execution.semantics(step + direction).effects[:1]:
        near, far = (target, next(iter(sources), 0))[::-direction]
        if operation == "copy" and near == register and isinstance(far, str):
            return far
    return str(register)
