"""A fault that comes of how the processor was set up."""

from collections.abc import Iterator
from itertools import islice

from unconcealer.arch.model import Problem, Write
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.execution import Use
from unconcealer.causes.symptoms.symptom import Symptom
from unconcealer.causes.trails import follow
from unconcealer.core.architecture import FaultState
from unconcealer.core.target import Trap

_WRITES_KEPT = 512
_SHORTEST_ROUTINE = 12  # steps


class RecordedConfiguration:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._execution = run.execution

    def stores(self, addresses: range) -> list[Write]:
        execution, writes = self._execution, list[Write]()
        words = range(addresses.start & ~3, addresses.stop)
        # QEMU reports the fault at the very store that has forbidden the next fetch.
        for row in execution.rows_at(words, 0, execution.last + 1, is_store=True)[-_WRITES_KEPT:]:
            use = execution.use_of(int(row))
            access = execution.access(*use) if use else None
            if use and access and access.overlaps(addresses.start, len(addresses)):
                value = self._run.flow.value(self._run.flow.stored_by(use))
                writes.append(Write(use.step, value, execution.instruction(use.step), *access[:2]))
        if execution.has_gap(writes[-1].step if writes else -1, execution.last):
            trap = Trap("write", addresses.start, len(addresses))
            execution.record.missing.append((trap, execution.last))
        return writes

    def writes(self, register: str) -> list[Write]:
        return [*self.writes_before(register, self._execution.last)][::-1]

    def writes_before(self, register: str, step: int) -> Iterator[Write]:
        """Newest first."""
        flow = self._run.flow
        for _ in range(_WRITES_KEPT):
            if not (found := flow.last_write(step, register)):
                return
            step, effect = found.step, flow.effect(found)
            operands = [source for source in effect.sources if source != register]
            value = flow.read(step, operands[0]) if operands else effect.constant
            yield Write(step, value, self._execution.instruction(step))

    def jumps(self) -> Iterator[Write]:
        run, execution = self._run, self._execution
        graph = Graph(run)
        for site, semantics in enumerate(execution.sites):
            if semantics.instruction.kind in ("call", "jump") and not semantics.instruction.target:
                for step in execution.instances(site)[:1].tolist():
                    jump = run.flow.assignment(step, "pc")
                    for source in run.flow.effect(jump).sources[:1] if jump else ():
                        trail = follow(run, graph, Node(jump), source, "value") if jump else None
                        for node in trail.nodes if trail else ():
                            slot = next(iter(run.flow.effect(node.definition).sources), None)
                            if isinstance(slot, int) and (
                                read := execution.access(node.step, slot)
                            ):
                                yield Write(step, read.value, semantics.instruction, *read[:2])

    def word(self, address: int) -> int | None:
        for store in self._execution.last_stores(self._execution.last, address, 4)[:1]:
            return self._run.flow.value(self._run.flow.stored_by(store))
        data = self._run.code.program.loaded(address, 4)
        return int.from_bytes(data, "little") if data else None

    def is_code(self, address: int) -> bool:
        return address > 0 and self._run.code.program.is_code(address)


def misconfigured(
    run: Run, graph: Graph, symptom: Symptom, problem: Problem, state: FaultState
) -> Symptom:
    symptom.problem = problem
    found = run.code.model.misconfiguration(problem, state, RecordedConfiguration(run))
    if not found:
        symptom.limit = None if symptom.kind else Event("no setting", symptom.event.step)
        return symptom
    facts = {"setting": run.code.interrupt_label(found.setting), "consequence": found.consequence}
    if found.step is None:
        event = Event("never set", symptom.event.step, facts)
        symptom.findings.append(Finding(found.kind, event, broken_at=event.step))
    elif problem == "alignment":  # the setting is sound, and only shows the mistake
        symptom.jump = Event("setting", found.step, facts)
    else:
        chosen = Event("setting", chooser_of(run, graph, found.step), facts)
        written = Event("written setting", found.step, facts)
        # A rule that forbids an access may be right, and the access wrong.
        finding = Finding(found.kind, chosen, None, run.execution.last, rivals=[written])
        finding.is_certain = found.is_certain and problem != "protection"
        finding.has_equal_rival = not found.is_certain and found.kind != "unhandled_interrupt"
        symptom.findings.append(finding)
    return symptom


def chooser_of(run: Run, graph: Graph, step: int) -> int:
    """A setting is often written by a helper, so the step to name is the call that chose it."""
    writer, effects = run.calls.at(step), run.execution.semantics(step).effects
    found = run.flow.assignment(step, effects[0].target) if effects else None
    sources = run.flow.effect(found).sources if found else ()
    if not found or sources in ((), (effects[0].target,)):
        return writer.start if _only_sets(run, writer) else step
    chosen = step
    for node in graph.slice([Node(found)], 40):
        is_value = all(link.edge in ("carrier", "copy", "input") for link in node.path())
        is_argument = run.flow.effect(node.definition).target in run.code.arguments
        if is_value and is_argument and not _is_load(run, node):
            for callee in writer.thread():
                if callee.parent is run.calls.at(node.step) and node.step < callee.start < chosen:
                    chosen = callee.start
    return chosen


def _only_sets(run: Run, routine: Activation) -> bool:
    """Whether a routine is short, and changes no variable beside making the setting."""
    steps = list(
        islice(run.calls.own_steps(routine, routine.start + 1, routine.end), _SHORTEST_ROUTINE)
    )
    uses = (Use(s, n) for s in steps for n in range(len(run.execution.semantics(s).operands)))
    stores = (run.execution.access(*use) for use in uses if run.execution.operand(use).is_store)
    is_short = routine.kind != "root" and len(steps) < _SHORTEST_ROUTINE
    return is_short and not any(store and run.code.globals_at(store.address) for store in stores)


def _is_load(run: Run, node: Node) -> bool:
    return any(run.execution.operand(use).base for use in run.flow.loads(node.definition))
