"""What every checker is given: a run, how it failed, and the slice behind that."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from unconcealer.arch.alternatives import Change
from unconcealer.causes.checkers.screening import stray_accesses
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.causes.run.heap import Block
from unconcealer.causes.run.lines import Line
from unconcealer.causes.run.races import Races
from unconcealer.causes.symptoms.symptom import Failure, Symptom

_ACCESSES_JUDGED = 160
_STRAYS_JUDGED = 40
_VARIABLES_JUDGED = 12
_TURNS_JUDGED = 3  # of one instruction


class SlicedAccess(NamedTuple):
    """A load or a store that the failure depends on."""

    use: Use
    access: MemoryAccess
    is_store: bool
    node: Node
    victim: MemoryAccess
    """The bytes that matter: for a store, those that were later loaded."""

    @property
    def step(self) -> int:
        return self.use.step


class HeapAccess(NamedTuple):
    use: Use
    access: MemoryAccess
    block: Block
    """The one that its pointer was made for."""
    node: Node | None


@dataclass
class Inspection:
    run: Run
    graph: Graph
    failure: Failure
    symptom: Symptom
    nodes: list[Node]
    """Nearest first."""

    @cached_property
    def accesses(self) -> list[SlicedAccess]:
        """The nearest."""
        return list(islice(self.accesses_of(self.nodes), _ACCESSES_JUDGED))

    @cached_property
    def variable_loads(self) -> list[SlicedAccess]:
        """The nearest that the programmer's lines make of anything but a local."""
        loads = (s for s in self.accesses if not s.is_store and _is_variable(self.run, s))
        return list(islice(loads, _VARIABLES_JUDGED))

    @cached_property
    def heap_accesses(self) -> list[HeapAccess]:
        """The nearest, and the first that met no live block, be they in the slice or not."""
        run, found = self.run, list[HeapAccess]()
        if not run.heap.blocks:
            return found
        uses: dict[Use, Node | None] = {sliced.use: sliced.node for sliced in self.accesses}
        for use in islice(stray_accesses(run), _STRAYS_JUDGED):
            uses.setdefault(use, self.node_at(use.step))
        for use, node in uses.items():
            access = run.execution.access(*use)
            pointer = None if run.heap.operation_at(use.step) else run.pointers.of_access(use)
            if access and pointer and pointer.block:
                found.append(HeapAccess(use, access, pointer.block.at(use.step), node))
        return found

    @property
    def doubted(self) -> Node | None:
        """What has the value in question."""
        trails, seeds = self.symptom.trails, self.symptom.seeds
        return trails[0].nodes[0] if trails else next(iter(seeds), None)

    @cached_property
    def races(self) -> Races:
        return Races(self.run)

    @cached_property
    def checking_lines(self) -> set[Line]:
        """Of a failed assertion's test, and of its report."""
        steps = [self.symptom.event.step, *(node.step for node in self.symptom.seeds)]
        if self.failure.complaint and steps[1:]:  # a loop around it only says how much is checked
            steps += filter(None, [self.run.control.parent(max(steps[1:]))])
        places = map(self.run.lines.place, steps if self.failure.reason == "assertion" else ())
        return {place.line for place in places if place}

    @cached_property
    def evasions(self) -> set[tuple[int, Change]]:
        """By address, changes that only keep a run from the failing code, and would always help."""
        run, step = self.run, self.symptom.event.step
        ways_out: tuple[Change, ...] = ("negation", "reversal")
        found = {(pc, change) for pc in run.control.loops_around(step) for change in ways_out}
        own = run.lines.place(self.symptom.jump.step if self.symptom.jump else step)
        callers = run.calls.at(own.step).thread() if own else ()
        return found | {(run.execution.pc(c.start), "removal") for c in callers if c.kind == "call"}

    @cached_property
    def _by_step(self) -> dict[int, Node]:
        return {node.step: node for node in reversed(self.nodes)}

    def node_at(self, step: int) -> Node | None:
        return self._by_step.get(step)

    @cached_property
    def _by_site(self) -> dict[int, Node]:
        nodes = sorted(self.nodes, key=lambda node: node.controls)
        return {self.run.execution.site_of[node.step]: node for node in reversed(nodes)}

    def node_like(self, step: int) -> Node | None:
        """For a value, any turn of the step's instruction will do: a slice holds only a few."""
        is_value = self.failure.reason in ("value", "output")
        other = self._by_site.get(self.run.execution.site_of[step]) if is_value else None
        return self.node_at(step) or other

    def node_reading(self, memory: MemoryAccess, call: Activation | None = None) -> Node | None:
        """The nearest that loads these bytes, perhaps in a given call. A decision comes last."""
        found = (
            sliced.node
            for sliced in self.all_accesses
            if not sliced.is_store and sliced.access.overlaps(*memory[:2])
            if not call or call.start <= sliced.step <= call.end
        )
        return min(found, key=lambda node: node.controls, default=None)

    @cached_property
    def all_accesses(self) -> list[SlicedAccess]:
        return list(self.accesses_of(self.nodes))

    def accesses_of(self, nodes: Iterable[Node]) -> Iterator[SlicedAccess]:
        execution, turns = self.run.execution, Counter[tuple[int, int, int]]()
        for node in nodes:
            effect = self.run.flow.effect(node.definition)
            for slot in (effect.target, *effect.sources):
                if isinstance(slot, int) and (access := execution.access(node.step, slot)):
                    # The wrong value is followed to every place that it has been in.
                    key = (execution.site_of[node.step], slot, access.address * node.is_carrier)
                    turns[key] += 1
                    if turns[key] <= _TURNS_JUDGED:
                        is_store = slot == effect.target
                        seen = execution.access(*node.load) if is_store and node.load else None
                        victim = _overlap(access, seen) if seen else access
                        yield SlicedAccess(Use(node.step, slot), access, is_store, node, victim)


Checker = Callable[[Inspection], Iterable[Finding]]


def _is_variable(run: Run, sliced: SlicedAccess) -> bool:
    base = run.execution.operand(sliced.use).base
    is_in_frame = any(run.code.is_frame_register(run.execution.pc(sliced.step), b) for b in base)
    is_own = run.lines.of_site(run.execution.site_of[sliced.step]) is not None
    return is_own and not is_in_frame and run.code.is_ram(sliced.access.address)


def _overlap(stored: MemoryAccess, loaded: MemoryAccess) -> MemoryAccess:
    start = max(stored.address, loaded.address)
    end = min(stored.address + stored.size, loaded.address + loaded.size)
    return MemoryAccess(start, end - start)
