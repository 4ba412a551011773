"""A task that looks at a variable between delays, where no code that may yet run writes to it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from unconcealer.arch.model import Place, Semantics
from unconcealer.causes.findings import Actor, Event, Facts, Memory, Value
from unconcealer.causes.hangs import obstacles
from unconcealer.causes.hangs.partners import have_all_stopped
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import leaves_loop
from unconcealer.causes.hangs.tasks import last_write
from unconcealer.causes.hangs.users import Users
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.causes.run import Run
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.run.reach import address_of, reach
from unconcealer.causes.run.references import all_stores
from unconcealer.causes.trails import is_initialising
from unconcealer.core.target import Trap
from unconcealer.runtimes.rtos.kernel import Task

_LONGEST_TURN = 12  # instructions
_DELAY = re.compile(r"(?i)delay|sleep")


class _Poll(NamedTuple):
    test: int
    exit: int
    variable: range


def vain_poll(run: Run, scene: Scene, users: Users) -> Verdict | None:
    for task in (task for task in scene.tasks if not task.waiting_on and task.state != "suspended"):
        frames = scene.task_stacks.get(task.handle, ())
        own = (frame for frame in frames if not _is_foreign(run.code, frame.site))
        polls = (_poll_of(run, turn) for frame in own for turn in _turns(run.code, frame.pc))
        for poll in dict.fromkeys(filter(None, polls)):
            if found := _judged(run, scene, users, task, poll):
                return found
    return None


def _is_foreign(code: Code, address: int) -> bool:
    return code.is_in_kernel(address) or code.is_library(address)


def _turns(code: Code, pc: int) -> Iterator[list[Semantics]]:
    """Of the short loops round a delay that code there may be in."""
    for resume in {way[-1].instruction.end for way in _ways_to_delay(code, pc, _LONGEST_TURN)}:
        ways = _ways_to_delay(code, resume, _LONGEST_TURN)
        yield from (way for way in ways if way[-1].instruction.end == resume)


def _poll_of(run: Run, turn: list[Semantics]) -> _Poll | None:
    """If it tests one variable, and does no more."""
    code, function = run.code, run.code.function_at(turn[0].instruction.address)
    tests = [site.instruction for site in turn if site.instruction.kind == "branch"]
    if not function or len(tests) != 1 or _carries_values(code, turn):
        return None
    known = reach(code, function.address, run.fixed, follows_calls=False).constants
    loads = {
        (address_of(operand, known.get(site.instruction.address, {})), operand.size)
        for site in turn
        for operand in site.operands
    }
    variables = [(at, size) for at, size in loads if at is None or not code.is_constant(at)]
    loop = {site.instruction.address for site in turn}
    start = tests[0].target if tests[0].end in loop else tests[0].end
    if len(variables) != 1 or not (address := variables[0][0]) or start is None:
        return None
    variable = range(address, address + variables[0][1])
    is_exit = leaves_loop(code, reach(code, start, {}, loop, follows_calls=False), loop)
    return _Poll(tests[0].address, start, variable) if is_exit else None


def _ways_to_delay(code: Code, address: int, room: int) -> Iterator[list[Semantics]]:
    """With no store or other call."""
    site = code.semantics_at(address)
    if not site or not room or any(operand.is_store for operand in site.operands):
        return
    instruction = site.instruction
    if instruction.kind == "call":
        callee = code.function_at(instruction.target or 0)
        if callee and _DELAY.search(callee.name) and _is_foreign(code, callee.address):
            yield [site]
    onward = {
        "other": (instruction.end,),
        "branch": (instruction.end, instruction.target),
        "jump": (instruction.target,),
    }
    for following in filter(None, onward.get(instruction.kind, ())):
        yield from ([site, *rest] for rest in _ways_to_delay(code, following, room - 1))


def _carries_values(code: Code, turn: list[Semantics]) -> bool:
    """From one turn to the next, as a count of tries or the call's result."""
    inputs, written = set[Place](), set[Place]()
    for site in turn[:-1]:
        inputs |= {s for e in site.effects for s in e.sources if isinstance(s, str)} - written
        written |= {effect.target for effect in site.effects}
    steady = {*code.model.preserved_registers, *code.model.fixed_registers} - written
    return not inputs - {"flags", "pc"} <= steady


def _judged(run: Run, scene: Scene, users: Users, task: Task, poll: _Poll) -> Verdict | None:
    own = Diversions(run).stores_to(poll.variable)
    if (lines := users.lines_left_for({*own}, task)) is None:
        return None
    if any(line.is_enabled is not False for line in lines):
        return None
    if (stores := all_stores(run.code, poll.variable, run.fixed)) is None or stores - {*own}:
        return None
    if lines and (users.may_enable(lines, task) or obstacles.has_run(run, lines)):
        return None
    execution = run.execution
    looks, written = run.control.last_steps(poll.test), last_write(run, poll.variable)
    if not looks:
        execution.record.missing.append((Trap("execute", poll.test), execution.last))
    if not looks or execution.successor(max(looks)) == poll.exit:
        return None
    if written is not None and max(looks) - written < _LONGEST_TURN:
        return None  # it may have yet to see the news
    facts: Facts = {"task": task.name, "variable": Memory(poll.variable.start, len(poll.variable))}
    wait = Event("polls", max(looks), facts)
    if lines:
        handler = run.code.context.name_of(lines[0].handler) or Value(lines[0].handler)
        facts |= {"interrupt": run.code.interrupt_label(lines[0].name), "handler": handler}
        wait = Event("wait for handler", wait.step, facts)
        return stuck(wait, "interrupt_disabled", obstacles.disabling(run, lines, wait))
    cause, *rivals = (
        *_obstructions(run, stores, written, wait),
        wait._replace(name="never written"),
    )
    others = replace(scene, tasks=[other for other in scene.tasks if other is not task])
    if not rivals and not have_all_stopped(others):
        return None  # it may only keep alive, for as long as the others work
    return stuck(wait, "endless_loop", cause, rivals=rivals)


def _obstructions(run: Run, stores: set[int], written: int | None, wait: Event) -> list[Event]:
    """The test that went past a store to the variable, and a store that undid an earlier one."""
    unused = [at for at in sorted(stores) if not run.control.last_steps(at)]
    tests = set(Diversions(run).from_unreached(unused)) - {wait.step}
    facts = {**wait.facts, "user": Actor(wait.step)}
    found = [Event("bypass once", step, facts) for step in sorted(tests)[-1:]]
    if written is not None and not is_initialising(run, written) and len(stores) > 1 and not unused:
        found.append(Event("last written", written, facts))
    return found
