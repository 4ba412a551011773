"""Follows the one value that is wrong back through copies and memory, to where it was made."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from unconcealer.arch.model import Effect, Place
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.code import NEAR_NULL
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.core.history import Intervention
from unconcealer.runtimes import libc

Concern = Literal["address", "alignment", "zero", "value"]
"""What is wrong with the value, which decides the input to follow through a calculation."""

Ending = Literal["constant", "calculation", "unset", "initial", "device", "outside", "lost"]

_LONGEST_TRAIL = 2000
_CONSTANT_PARTS = 6
_LARGEST_OFFSET = 0x10000


@dataclass
class Trail:
    nodes: list[Node] = field(default_factory=list)
    """Newest first."""
    ending: Ending = "lost"
    intervention: Intervention | None = None
    is_through_null: bool = False
    """Whether the value was read through a null pointer, which the board let pass."""


def follow(run: Run, graph: Graph, user: Node, place: Place, concern: Concern) -> Trail:
    """`place` is where the step of `user` found the value."""
    return _Follower(run, graph, user, concern).follow(place)


def is_initialising(run: Run, step: int) -> bool:
    """Whether a store is the start-up code's clearing or copying of variables."""
    main = run.code.program.symbols.named("main")
    if main and main.kind == "function" and run.code.model.has_null:
        calls = run.calls.of(main.address)
        if calls or main.address in run.execution.pcs or not run.execution.record.is_from_start:
            return _precedes_main(run, step, calls) and not construction(run, step)
    if construction(run, step):
        return False
    # With no `main` to go by: a loop of the entry function's, or of a routine that it called.
    rows = run.execution.rows_between(step, step + 1)
    store = run.execution.use_of(rows.stop - 1) if rows.stop > rows.start else None
    access = run.execution.access(*store) if store else None
    if not store or not access or run.execution.last_stores(step, access.address, access.size):
        return False
    is_preset = any(run.code.program.loaded(access.address, access.size) or b"")
    if is_preset and not run.code.is_library(run.execution.pc(step)):
        return False  # a library's start-up code may reuse its own bytes
    is_outer = sum(activation.kind == "call" for activation in run.calls.at(step).ancestry()) <= 2
    first, last = run.sweep(store)
    return is_outer and first != last and (run.code.model.has_null or not access.value)


def _precedes_main(run: Run, step: int, mains: Sequence[Activation]) -> bool:
    """Since the machine's last start."""
    boot = max((at for at in run.execution.restarts if at <= step), default=-1)
    first = next((call for call in mains if call.start >= boot), None)
    if not first or step >= first.start:
        return False
    return not any(call in mains for call in run.calls.at(step).ancestry())


def construction(run: Run, step: int) -> Activation | None:
    """The compiler's function that constructs a file's globals, if the step is part of one."""
    for call in run.calls.at(step).thread() if run.code.program.symbols.has_cplusplus else ():
        function = run.code.function_at(run.calls.entry_point(call) or 0)
        if function and libc.is_global_constructor(function.name):
            return call
    return None


class _Follower:
    def __init__(self, run: Run, graph: Graph, user: Node, concern: Concern) -> None:
        self._run = run
        self._graph = graph
        self._concern = concern
        self._trail = Trail([user])
        self._part: range | None = None
        """The bytes in question, by their offsets, while a wider copy has them."""
        self._first_line = run.lines.of_site(run.execution.site_of[user.step])

    def follow(self, place: Place | None) -> Trail:
        trail, step = self._trail, self._trail.nodes[0].step
        while place is not None and len(trail.nodes) < _LONGEST_TRAIL:
            node = self._through_memory(Use(step, place)) if isinstance(place, int) else None
            if not (node := node or self._through_register(step, place)):
                break
            trail.nodes.append(node)
            step, place = self._run.flow.first_of_stride(node.definition)[0], self._input_of(node)
        return trail

    def _through_register(self, step: int, place: Place) -> Node | None:
        if not isinstance(place, str):
            return None
        for producer in self._graph.producers(step, place):
            return self._trail.nodes[-1].extended(producer, "carrier")
        found = self._run.flow.definition(step, place)
        changes = self._run.execution.interventions(found.step if found else -1, step)
        if change := next((change for change in changes if change.register == place), None):
            self._trail.ending, self._trail.intervention = "outside", change
        return None

    def _through_memory(self, load: Use) -> Node | None:
        run, trail, code = self._run, self._trail, self._run.code
        if not (access := run.execution.access(*load)):
            return None
        if self._is_stray(load):  # the board let a bad read through, so the pointer is what matters
            self._concern, trail.is_through_null = "address", access.address < NEAR_NULL
            return self._through_register(load.step, run.execution.operand(load).base[0])
        if code.is_constant(access.address):
            trail.ending = "constant"
            return None
        stores = self._stores_of_part(load, access)
        if stores and not is_initialising(run, stores[0].step):
            return trail.nodes[-1].extended(stores[0], "carrier", load)
        latest = run.execution.last_stores(load.step, access.address, access.size)
        if change := self._graph.outside_write(load, latest[0].step if latest else -1):
            trail.ending, trail.intervention = "outside", change
        elif not code.is_memory(access.address) or code.model.is_device(access.address):
            trail.ending = "device"
        elif stores or not (latest or run.execution.has_gap(-1, load.step)):
            is_loaded = stores or code.program.loaded(access.address, 1)
            trail.ending = "initial" if access.value and is_loaded else "unset"
        return None

    def _stores_of_part(self, load: Use, loaded: MemoryAccess) -> list[Definition]:
        """Newest first. It notes where the part lies in what the newest stored."""
        flow, offsets = self._run.flow, self._part or range(loaded.size)
        wanted = MemoryAccess(loaded.address + offsets.start, len(offsets))
        stores = self._graph.producers(*load)
        for store in stores:
            slot = flow.effect(store).target
            stored = self._run.execution.access(store.step, slot) if isinstance(slot, int) else None
            if stored and stored.overlaps(*wanted[:2]):
                start = wanted.address - stored.address
                is_within = start >= 0 and start + wanted.size <= stored.size > wanted.size
                self._part = range(start, start + wanted.size) if is_within else None
                return [store]
        self._part = None
        return stores

    def _is_stray(self, load: Use) -> bool:
        run, code = self._run, self._run.code
        operand, access = run.execution.operand(load), run.execution.access(*load)
        if not access or not code.model.has_null or not operand.base:
            return False
        if operand.base == ("sp",):
            return False
        is_mapped = code.is_pointer(access.address) or code.model.is_device(access.address)
        if access.address >= NEAR_NULL:
            return not is_mapped
        return (run.flow.read(load.step, operand.base[0]) or 0) < 0x40

    def _input_of(self, node: Node) -> Place | None:
        """The input that the trouble came in by. None if this step made it."""
        effect, fixed = self._run.flow.effect(node.definition), self._run.code.model.fixed_registers
        inputs = [source for source in effect.sources if source not in ("sp", "pc", *fixed)]
        is_upper_half = self._run.execution.instruction(node.step).text.startswith("movt")
        if not inputs or effect.operation == "link" or is_upper_half:
            self._trail.ending = "constant"
            return None
        is_copy = effect.operation == "copy" or self._completes_constant(node.step, effect)
        self._part = self._part if effect.operation == "copy" else None
        chosen = inputs[0] if is_copy else self._suspect(node, effect, inputs)
        if chosen is None:
            self._trail.ending = "calculation"
        return chosen

    def _completes_constant(self, step: int, effect: Effect) -> bool:
        """A wide constant takes several instructions."""
        flow = self._run.flow
        for _ in range(_CONSTANT_PARTS):
            is_sum = effect.operation == "add" and effect.sources == (effect.target,)
            found = flow.definition(step, effect.target) if is_sum else None
            if not found or step - found.step > _CONSTANT_PARTS:
                return False
            if not (effect := flow.effect(found)).sources:
                return True
            step = found.step
        return False

    def _suspect(self, node: Node, effect: Effect, inputs: list[Place]) -> Place | None:
        run = self._run
        values = {source: run.flow.read(node.step, source) or 0 for source in inputs}
        largest, result = max(inputs, key=values.__getitem__), run.flow.value(node.definition)
        if self._concern == "zero":
            zeros = [source for source in inputs if not values[source]]
            is_sum = effect.operation in ("add", "subtract") and len(zeros) < len(inputs)
            return zeros[0] if zeros and not is_sum else None
        if self._concern == "alignment":
            return largest if values[largest] & 3 else None
        if self._concern == "address" and run.code.model.has_null:
            return self._bad_part_of_address(effect, values, result)
        if effect.operation in ("mask", "compare"):
            return largest
        if unchanged := [s for s in inputs if values[s] == result and effect.operation == "add"]:
            return unchanged[0]
        line = run.lines.of_site(run.execution.site_of[node.step])
        is_repeated = any(
            n.step != node.step and self._is_alike(n, node) for n in self._trail.nodes
        )
        return largest if line == self._first_line and not is_repeated else None

    def _is_alike(self, one: Node, other: Node) -> bool:
        return self._run.execution.site_of[one.step] == self._run.execution.site_of[other.step]

    def _bad_part_of_address(
        self, effect: Effect, values: dict[Place, int], result: int | None
    ) -> Place | None:
        code = self._run.code
        if any(map(code.is_pointer, values.values())):
            return None  # a good pointer went in, and a bad one came out
        if effect.operation == "mask" or not (result or any(values.values())):
            return next(iter(values))
        unscaled = [place for place in values if effect.scale == 1 or place != effect.sources[-1]]
        if effect.operation != "add" or not unscaled or abs(effect.constant) >= _LARGEST_OFFSET:
            return None
        largest = max(unscaled, key=lambda source: abs(code.signed(values[source])))
        nulls = [source for source in unscaled if not values[source]]
        return nulls[0] if nulls and values[largest] < NEAR_NULL else largest
