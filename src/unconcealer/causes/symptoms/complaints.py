"""A program's own test that has failed. That is as little in doubt as an assertion.

What the program prints, or exits with, may be only a summary: a flag or a count leads back to the
first comparison that went wrong.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event
from unconcealer.causes.run import Run
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.symptoms.assertions import decided
from unconcealer.causes.symptoms.symptom import Complaint, Symptom
from unconcealer.causes.trails import Trail, follow, is_initialising
from unconcealer.core.program import SourceLine

_FAILURE = re.compile(
    r"(?i)(?<!\b0 )(?<!\bno )(?<!without )"
    r"(?:fail(?:s|ed|ures?)?|\berr(?:ors?)?|mismatch|wrong|\bbad|invalid"
    r"|time.?.?out|corrupt(?:ed)?|expected|not ok)\b(?![:= ]+(?:0+\b|0x0+\b|none))"
)
_PASSED = re.compile(r"\b(?:PASS(?:ED)?|(?<!NOT )OK)\W*$")
_DEEPEST, _LARGEST_COUNT, _CHOICES = 8, 500, 8


def word_of_failure(line: str) -> str | None:
    match = None if _PASSED.search(line) else _FAILURE.search(line)
    return match[0] if match else None


def line_of_failure(lines: Sequence[str]) -> str | None:
    """The first. Other words than "fail" may be only names, such as a timeout's."""
    words = {line: word for line in lines if (word := word_of_failure(line))}
    return min(words, key=lambda line: "fail" not in words[line].lower(), default=None)


def is_printed_after(run: Run, step: int, line: str) -> bool:
    word = word_of_failure(line)
    chosen = _choice_of(run, word.encode()) if word else None
    return bool(chosen and chosen.user and chosen.user.step > step)


def chooser_of(run: Run, graph: Graph, text: bytes) -> int | None:
    """The test that led to a constant text which has just been printed."""
    chosen = _choice_of(run, text)
    return _test_behind(run, graph, chosen) if chosen else None


def complaint_by(run: Run, graph: Graph, line: str) -> Complaint | None:
    """If a line that has just been printed is one."""
    word = word_of_failure(line)
    test = chooser_of(run, graph, word.encode()) if word else None
    return None if test is None else complaint_at(run, graph, test, line.strip())


def complaint_at(run: Run, graph: Graph, test: int, message: str) -> Complaint:
    """Trials need a place that only a failing run gets to."""
    tests = [*islice(_tests_from(run, graph, test), _DEEPEST)]
    ways = ((each, _own_way(run, each)) for each in reversed(tests))
    test, way = next(((each, way) for each, way in ways if way), (tests[-1], None))
    execution, after = run.execution, way or test + 1
    stop = execution.pc(way) if way else None
    return Complaint(message, execution.pc(test), execution.moment(after), stop)


def _choice_of(run: Run, word: bytes) -> Node | None:
    """The step that took the address of the text with that word which was read last."""
    execution, table = run.execution, run.execution.rows
    places = {
        range(address + data.rfind(b"\0", 0, match.start()) + 1, address + match.start() + 1)
        for address, data in run.code.program.segments
        for match in re.finditer(re.escape(word), data)
    }
    offsets = (np.uint64(place[-1]) - table.addresses for place in places)
    rows = [np.flatnonzero(~table.is_store & (offset < table.sizes))[-1:] for offset in offsets]
    if use := execution.use_of(max(np.concatenate(rows))) if any(map(len, rows)) else None:
        pointer = run.pointers.of_access(use)
        taken = pointer.taken if pointer else -1
    else:  # the debugger read it, in a semihosting call
        users = Diversions(run).uses_of({at for place in places for at in place})
        taken = max((step for user in users for step in run.control.last_steps(user)), default=-1)
    end = Node(Definition(use.step if use else execution.last, 0))
    return end.extended(Definition(taken, 0), "address") if taken >= 0 else None


def _test_behind(run: Run, graph: Graph, made: Node) -> int | None:
    """The newest that chose a value over another, or that let its function be called."""
    nodes = graph.slice([made], _CHOICES, follows=lambda n: n.edge == "control" and n.user is made)
    steps = [node.step for node in nodes if node is not made]
    step = max((*steps, *_selections(run, made.definition)), default=None)
    while step is not None and not _is_test(run, step):
        step = run.control.parent(step)
    return None if step is None or is_initialising(run, step) else step


def _selections(run: Run, made: Definition) -> Iterator[int]:
    """The conditional moves that soon take it."""
    register, last = run.flow.effect(made).target, run.execution.last
    for step in islice(run.calls.own_steps(run.calls.at(made.step), made.step + 1, last), _CHOICES):
        site = run.execution.semantics(step)
        is_taken = any(register in effect.sources for effect in site.effects)
        if site.condition and is_taken and run.flow.definition(step, register) == made:
            yield step


def _is_test(run: Run, step: int) -> bool:
    site = run.execution.semantics(step)
    is_comparison = any(effect.target == "flags" for effect in site.effects)
    return site.instruction.kind == "branch" or bool(site.condition) or is_comparison


def _tests_from(run: Run, graph: Graph, test: int | None) -> Iterator[int]:
    """It, and then each earlier one whose verdict it only passes on."""
    while test is not None:
        yield test
        trails = decided(run, graph, Symptom(Event("", test), None), test).trails
        verdict = _verdict(run, graph, trails[0]) if trails else None
        is_own = verdict and _file(run, verdict.step) == _file(run, test)
        test = _test_behind(run, graph, verdict) if verdict and is_own else None


def _verdict(run: Run, graph: Graph, trail: Trail) -> Node | None:
    """The constant that a flag was set to, or the first step of a count. Not a call's status."""
    origin = trail.nodes[-1]
    if trail.ending == "constant":
        loads = (run.execution.access(*node.load) for node in trail.nodes if node.load)
        is_flag = any(load and run.code.globals_at(load.address) for load in loads)
        is_returned = run.calls.at(origin.step).end < trail.nodes[0].step
        return origin if _has_travelled(run, trail) and (is_flag or not is_returned) else None
    first = None
    for _ in range(_LARGEST_COUNT):
        effect = run.flow.effect(origin.definition)
        if (effect.operation, len(effect.sources), effect.constant) != ("add", 1, 1):
            break
        if run.flow.value(origin.definition) == 1:
            return origin
        first, origin = origin, follow(run, graph, origin, effect.sources[0], "zero").nodes[-1]
        if origin is first:
            break
    return None


def _has_travelled(run: Run, trail: Trail) -> bool:
    """Unlike the limit that a value is compared with."""
    return len(trail.nodes) > 2 or trail.nodes[0].step - trail.nodes[-1].step > _DEEPEST


def _own_way(run: Run, test: int) -> int | None:
    """The step after it, if that ran for the first time, and only because of it."""
    execution = run.execution
    way = next(run.calls.own_steps(run.calls.at(test), test + 1, execution.last), None)
    if way is None or execution.instances(execution.site_of[way]).item(0) != way:
        return None
    return way if run.control.parent(way) == test else None


def _file(run: Run, step: int) -> str | None:
    placement = run.lines.place(step)
    return placement.line.file if placement and isinstance(placement.line, SourceLine) else None
