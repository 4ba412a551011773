"""A handler that is entered again as soon as it returns."""

from collections import Counter
from collections.abc import Iterator
from string import digits

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Actor, Event, Facts, Memory, Value
from unconcealer.causes.hangs import settings
from unconcealer.causes.hangs.conditions import Condition
from unconcealer.causes.hangs.polls import Poll
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.execution import ENTRY
from unconcealer.causes.symptoms.settings import RecordedConfiguration
from unconcealer.core.chip import Request
from unconcealer.core.program import SourceLine

_FEWEST_ENTRIES = 6
_ASSEMBLY = (".s", ".asm")


def storm(tail: Tail, graph: Graph, scene: Scene) -> Verdict | None:
    run = tail.run
    entries = [call for call in tail.handlers if call.start >= tail.middle and call.has_returned]
    # The last steps may be those of a handler that the record does not show being entered.
    if len(entries) < _FEWEST_ENTRIES or (tail.steps > entries[0].start).any():
        return None
    unnested = [call for call in entries if not (call.parent and call.parent.handler in entries)]
    ((address, count),) = Counter(map(run.calls.entry_point, unnested)).most_common(1)
    handler = next(call for call in reversed(entries) if run.calls.entry_point(call) == address)
    if scene.sleeps_on_exit and not _ignores_request(tail, scene, address):
        return None  # the record does not show the time between handlers
    steps = range(handler.start + 1, handler.end + 1)
    own = _own_steps(run, handler)
    facts: Facts = {"handler": Actor(own[0]), "entries": count}
    wait = Event("storm", handler.end, facts)
    endings = [Event("not acknowledged", step, facts) for step in (_last_work(run, own), own[0])]
    requests = scene.peripherals.requests
    raising = [r for li in scene.lines if li.handler == address and (r := requests.get(li.number))]
    attempts = _attempts(run, handler, facts, raising)
    events = _gates(tail, graph, scene, facts) + attempts + endings
    if ignored := _ignored_device(tail, scene):
        events.insert(0, Event("device ignored", endings[0].step, facts | ignored))
    for request in raising:
        wait = Event("storm of flag", handler.end, {**facts, "flag": request.flag})
        is_unmeant = request.shares_line and _attends_to_others(tail, graph, scene, request, steps)
        enabling = settings.enabling(run, request, wait)
        events = enabling + events if is_unmeant else events + enabling
    cause, *rivals = events
    return stuck(wait, "interrupt_storm", cause, _pointers(run, attempts), rivals=rivals)


def repeated_trap(tail: Tail, graph: Graph, scene: Scene) -> Verdict | None:
    """A handler returns to the system call that entered it, where it had to step past that."""
    run, execution, call = tail.run, tail.run.execution, tail.run.code.model.repeating_call
    handlers = (each for each in tail.handlers if each.start >= tail.middle and each.has_returned)
    entries = [each for each in handlers if execution.instruction(each.start - 1).text == call]
    if not call or len(entries) < _FEWEST_ENTRIES:
        return None
    own = tail.steps[tail.steps < entries[-1].start]
    if len(tail.sites_of(own)) != 1:
        return None
    # The newest turn of a test may lie in a handler that the stop has cut short.
    tests = (test for test in tail.handlers_tests if test > entries[-2].start)
    gates = (Condition(tail, graph, scene, test) for test in tests)
    if any(gate.devices or gate.variables or gate.course == "changing" for gate in gates):
        return None  # it has the call made again until it can serve it
    steps = _own_steps(run, entries[-1])
    facts: Facts = {"handler": Actor(steps[0]), "instruction": call}
    wait = Event("traps again", own.item(-1), facts)
    ending = Event("not stepped over", _last_work(run, steps), facts)
    register = run.code.model.vector_register
    writes = RecordedConfiguration(run).writes(register)[-1:] if register and scene.tasks else []
    choices = [Event("not the kernel's handler", write.step, facts) for write in writes]
    cause, *rivals = (*choices, ending)
    return stuck(wait, "interrupt_storm", cause, rivals=rivals)


def _own_steps(run: Run, handler: Activation) -> list[int]:
    """Those on the programmer's lines, if there are any. Not of a stub that calls C code."""
    steps = [
        s for s in range(handler.start + 1, handler.end + 1) if run.calls.at(s).handler is handler
    ]
    lines = {step: run.lines.of_site(run.execution.site_of[step]) for step in steps}
    own = [step for step, line in lines.items() if line is not None]
    files = {step: line.file for step, line in lines.items() if isinstance(line, SourceLine)}
    compiled = [step for step, file in files.items() if not file.lower().endswith(_ASSEMBLY)]
    return (compiled if run.code.model.has_null else []) or own or steps


def _ignored_device(tail: Tail, scene: Scene) -> Facts | None:
    execution = tail.run.execution
    touched = execution.rows.addresses[execution.rows_between(tail.middle, execution.last)]
    raisers = (raiser for line in scene.lines for raiser in line.raisers)
    facts: Iterator[Facts] = (
        {"device": name, "address": Value(at)} for name, at in raisers if at not in touched
    )
    return next(facts, None)


def _ignores_request(tail: Tail, scene: Scene, handler: int | None) -> bool:
    """Whether a flag raises its interrupt, and no code has gone near that flag's peripheral."""
    execution, requests = tail.run.execution, scene.peripherals.requests
    lines = (line for line in scene.lines if line.handler == handler and line.number in requests)
    return any(
        not any(len(execution.rows_at(unit, tail.middle, execution.last, k)) for k in (False, True))
        for unit in (requests[line.number].enabling.unit for line in lines)
    )


def _attends_to_others(
    tail: Tail, graph: Graph, scene: Scene, request: Request, last_turn: range
) -> bool:
    """Whether the handler tests flags of the peripheral, but not this one, and writes none."""
    execution, unit = tail.run.execution, request.enabling.unit
    branches = (step for step in last_turn if execution.instruction(step).kind == "branch")
    tests = (Condition(tail, graph, scene, step) for step in {*tail.handlers_tests, *branches})
    polls = [Poll(test) for test in tests if any(read.address in unit for read in test.devices)]
    has_written = len(execution.rows_at(unit, last_turn.start, last_turn.stop, is_store=True))
    is_heeded = any(poll.may_turn({request.address: request.bit}) for poll in polls)
    return bool(polls) and not has_written and not is_heeded


def _gates(tail: Tail, graph: Graph, scene: Scene, facts: Facts) -> list[Event]:
    """The program's store that has turned one of the handler's tests from the way it once went."""
    run, execution, found = tail.run, tail.run.execution, []
    for test in tail.handlers_tests:
        turns = execution.instances(execution.site_of[test])
        ways = execution.site[turns[turns < execution.last] + 1]
        for use, access in Condition(tail, graph, scene, test).variables.items():
            for store in graph.producers(*use)[:1] if len(set(ways.tolist()) - {ENTRY}) > 1 else ():
                if not run.calls.at(store.step).handler and store.step > turns.item(0):
                    gate = Memory(*access[:2])
                    found.append(Event("handler gated", store.step, {**facts, "gate": gate}))
    return sorted(found, key=lambda event: -event.step)[:1]


def _attempts(run: Run, handler: Activation, facts: Facts, raising: list[Request]) -> list[Event]:
    """Its accesses to registers that might have cleared the source: stores first, newest first."""
    execution, found = run.execution, list[tuple[bool, int, int]]()
    rows = execution.rows_between(handler.start + 1, handler.end + 1)
    for row in range(rows.start, rows.stop):
        address = execution.rows.addresses.item(row)
        is_apt = any(_may_clear(run, address, request) for request in raising) or not raising
        if run.code.model.is_acknowledgement(address) and is_apt:
            found.append(
                (execution.rows.is_store.item(row), execution.rows.steps.item(row), address)
            )
    return [
        Event(
            "bad acknowledgement",
            step,
            {**facts, "address": Value(address), "verb": verb, "register": Memory(address)},
        )
        for is_store, step, address in sorted(found, reverse=True)[:3]
        for verb in ["writes" if is_store else "reads"]
    ]


def _may_clear(run: Run, address: int, request: Request) -> bool:
    """A register of its peripheral, or of a like one, which may have been taken for that."""
    names = (run.code.context.register_at(at) or "" for at in (address, request.address))
    kinds = {name.partition(".")[0].rstrip(digits) for name in names}
    return address in request.enabling.unit or len(kinds) == 1 or "" in kinds


def _pointers(run: Run, accesses: list[Event]) -> list[Node]:
    """Damage to a driver's handle sends it to the wrong registers."""
    operands = ((e.step, o) for e in accesses for o in run.execution.semantics(e.step).operands)
    made = (run.flow.definition(step, base) for step, operand in operands for base in operand.base)
    return [Node(found) for found in dict.fromkeys(made) if found and run.flow.loads(found)]


def _last_work(run: Run, own: list[int]) -> int:
    """A closing brace is no line to name, but in assembly the return is."""
    lines = run.lines
    working = (
        s for s in reversed(own) if not lines.is_epilogue(lines.of_site(run.execution.site_of[s]))
    )
    return next(working, own[-1]) if run.code.model.has_null else own[-1]
