"""A failed check: the branch that led to its report, and the values that it compared."""

from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.reach import reach
from unconcealer.causes.symptoms.comparisons import compared_texts
from unconcealer.causes.symptoms.jumps import trails_of_target
from unconcealer.causes.symptoms.settings import RecordedConfiguration, chooser_of
from unconcealer.causes.symptoms.symptom import Failure, Symptom
from unconcealer.causes.symptoms.throws import raising_line, throw
from unconcealer.causes.trails import Trail, follow
from unconcealer.core.program import SourceLine
from unconcealer.runtimes.libc import FILE_ARGUMENT

_WRAPPERS = 6


def failed_assertion(run: Run, graph: Graph, failure: Failure) -> Symptom:
    execution, step = run.execution, run.execution.last
    if failure.complaint:
        test = max(run.control.last_steps(failure.complaint.test))
        event = Event("complaint", test, {"message": failure.complaint.message})
        return decided(run, graph, Symptom(event, "assertion"), test)
    reporter = run.calls.at(step)
    if reporter.start == step - 1 and reporter.kind != "handler":
        step = reporter.start
    else:  # it spins, and may have done so for long
        step = max(reporter.start + 1, execution.instances(execution.site_of[step]).item(0))
    if (handler := run.calls.at(step).handler) and not run.lines.place(step):
        asked = max(handler.start - 1, 0)  # a kernel's panic is a system call
        step = asked if execution.instruction(asked).text.startswith("svc") else step
    name = "overflow report" if failure.is_overflow_report else "assertion"
    hook, kernel = run.function_at(execution.last), run.code.kernel
    name = "shortage report" if hook and kernel and hook.name == kernel.shortage_hook else name
    if thrown := throw(run):
        step = thrown.step
    symptom = tested(run, graph, thrown or Event(name, _own_step(run, step)), step, "assertion")
    if (jump := run.flow.assignment(step, "pc")) and _is_through_table(run, step):
        symptom.trails, symptom.seeds = trails_of_target(run, graph, Node(jump)), []
    symptom.findings += (*_task_exit(run), *raising_line(run, symptom.event))
    loads = (node for trail in symptom.trails for node in trail.nodes)
    if any(map(run.code.model.is_priority_register, _addresses_read(run, list(loads)))):
        symptom.kind = "priority_misconfiguration"
        symptom.trails.sort(key=lambda trail: not _reads_priority(run, trail))
        symptom.findings += _chosen_priority(run, graph, symptom.trails)
    return symptom


def _own_step(run: Run, call: int) -> int:
    """Where assertions share a call, the step that gave it this one's line."""
    reporter, at = run.function_at(run.execution.last), run.lines.place(call)
    if not reporter or (position := FILE_ARGUMENT.get(reporter.name)) is None or not at:
        return call
    given = run.flow.definition(call, run.code.arguments[position + 1])
    own = run.lines.place(given.step) if given else None
    if given and own and own.line != at.line and isinstance(own.line, SourceLine):
        return given.step if own.line.line == run.flow.value(given) else call
    return call


def _task_exit(run: Run) -> Iterator[Finding]:
    name = run.code.kernel and run.code.kernel.task_exit
    if name and (symbol := run.code.program.symbols.named(name)):
        for step in run.execution.steps_where(run.execution.pcs == symbol.address)[:1].tolist():
            yield returned_task(run, step - 1, "assertion")


def returned_task(run: Run, step: int, kind: str) -> Finding:
    tails = (call.start for call in run.calls.at(step).thread() if call.kind == "tail")
    last = min(tails, default=step)
    event = Event("task returned", last, depth=len(run.lines.inlining(last)))
    return Finding(kind, event, broken_at=step, is_certain=True)


def _chosen_priority(run: Run, graph: Graph, trails: list[Trail]) -> Iterator[Finding]:
    """The line that set the priority which the check refused: the one that was read last."""
    nodes = sorted((node for trail in trails for node in trail.nodes), key=lambda node: -node.step)
    read = filter(run.code.model.is_priority_register, _addresses_read(run, nodes))
    for address in islice(read, 1):
        for write in RecordedConfiguration(run).stores(range(address, address + 1))[-1:]:
            if run.lines.place(write.step):
                facts: Facts = {"setting": "the priority", "consequence": "fails the assertion"}
                event = Event("setting", chooser_of(run, graph, write.step), facts)
                written = Event("written setting", write.step, facts)
                kind, last = "priority_misconfiguration", run.execution.last
                yield Finding(kind, event, None, last, True, rivals=[written])


def _is_through_table(run: Run, step: int) -> bool:
    """As a pure virtual function is called: no test led there, but an address."""
    is_far = run.execution.instruction(max(step - 1, 0)).text.startswith("auipc")
    return run.execution.instruction(step).is_indirect and not is_far


def tested(run: Run, graph: Graph, event: Event, step: int, kind: str) -> Symptom:
    """For a step that should never have run."""
    symptom, branch = Symptom(event, kind), run.control.last_branch(step)
    for _ in range(_WRAPPERS):
        if branch is None and (step := run.calls.at(step).start) > 0:
            branch = run.control.last_branch(step)
    while branch is not None and kind == "assertion" and _fails_either_way(run, branch):
        branch = run.control.last_branch(branch)
    return symptom if branch is None else decided(run, graph, symptom, branch)


def _fails_either_way(run: Run, step: int) -> bool:
    """A compiler leaves out the test of a check that always fails, so the last is another's."""
    code, branch = run.code, run.execution.instruction(step)
    other = branch.target if run.execution.successor(step) == branch.end else branch.end
    if branch.kind != "branch" or other is None:
        return False
    way = reach(code, other, {}, follows_calls=False)
    instructions = [site.instruction for site in way.instructions.values()]
    reports = {
        i.address
        for i in instructions
        if i.kind == "call" and code.is_assertion_reporter(i.target or 0)
    }
    may_loop = any(i.kind in ("jump", "branch") and i.target not in reports for i in instructions)
    return bool(reports) and not (may_loop or way.may_return or way.is_cut_short)


def decided(run: Run, graph: Graph, symptom: Symptom, branch: int) -> Symptom:
    """Adds the values that a branch went the wrong way on."""
    if not (decision := graph.test_at(branch) or run.flow.assignment(branch, "flags")):
        return symptom
    test = Node(decision)
    for flags in graph.producers(branch, "flags") if _tests_flags(run, test) else ():
        test = test.extended(flags, "carrier")
    sources = run.flow.effect(test.definition).sources
    trails = [follow(run, graph, test, source, "value") for source in sources]
    # Of the values compared, one is the limit, and the other has come further.
    symptom.trails = sorted(trails, key=lambda trail: not _has_travelled(run, trail))
    symptom.seeds, symptom.comparison = list(test.path()), compared_texts(run, graph, test)
    return symptom


def _tests_flags(run: Run, branch: Node) -> bool:
    return run.flow.effect(branch.definition).sources == ("flags",)


def _addresses_read(run: Run, nodes: list[Node]) -> list[int]:
    slots = ((n.step, s) for n in nodes for s in run.flow.effect(n.definition).sources)
    accesses = (run.execution.access(step, slot) for step, slot in slots if isinstance(slot, int))
    return [access.address for access in accesses if access]


def _reads_priority(run: Run, trail: Trail) -> bool:
    return any(map(run.code.model.is_priority_register, _addresses_read(run, trail.nodes)))


def _has_travelled(run: Run, trail: Trail) -> bool:
    owner = run.calls.at(trail.nodes[0].step)
    is_local = all(run.calls.at(node.step) is owner and not node.load for node in trail.nodes)
    return trail.ending != "initial" and not (is_local and trail.ending == "constant")
