"""Whether a test that has always gone one way could yet go the other."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from unconcealer.arch.model import Effect
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.hangs.narrow_tests import NarrowTest
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import Course, Tail
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.escapes import is_private
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.causes.run.widths import Width, narrowing

_SLICE_SIZE, _TURNS_SLICED = 500, 3
_NEAR_SLICE_SIZE, _MOST_WAYS = 30, 6
_MOST_CELLS, _SPANS = 256, 5
LAGS = (55440, 5040, 840, 60, 12)  # turns: each has many divisors
_BYTES_PERIOD = 1 << 8
_ROUNDS = 16  # of a masked count: one whose stride grows takes several to repeat
_EQUALITY = re.compile(r"(?i)(c\.)?c?b(eq|ne|n?z)|\w+(eq|ne)\b")
_AND = re.compile(r"(c\.)?and")
_COUNTING = ("copy", "compare", "add", "subtract")
_LARGEST_SCALE = 16  # of an index; a longer shift is there to drop bits
_UNSIGNED = re.compile(r"b(hi|hs|lo|ls|ltu|geu|gtu|leu)\b")
FAR = 1 << 20  # from zero, for a difference of two times
_DIFFERENCE = re.compile(r"(c\.)?(c?b(eq|ne|n?z|ltu?|geu?|gtu?|leu?)|cmp|sub|add)")


@dataclass(eq=False)
class Condition:
    tail: Tail
    graph: Graph
    scene: Scene
    step: int

    @cached_property
    def nodes(self) -> list[Node]:
        """The tail's steps that it depends on, from a few turns. Not other such tests."""
        return self._slice(self.tail.settled_sites)

    def _slice(self, closed_sites: set[int]) -> list[Node]:
        tail, site_of = self.tail, self.tail.run.execution.site_of

        def is_open(node: Node) -> bool:
            is_late = node.step >= tail.since and site_of[node.step] not in closed_sites
            return is_late and not self._is_restoring(node)

        tests = filter(None, map(self._decision, tail.distinct_turns(self.step)[:_MOST_WAYS]))
        slices = (self.graph.slice([Node(t)], _SLICE_SIZE, _TURNS_SLICED, is_open) for t in tests)
        return [*islice(chain.from_iterable(slices), _SLICE_SIZE)]

    def _is_restoring(self, node: Node) -> bool:
        """Whether a ROM's handler only gave the program back a register that it had saved."""
        run, user = self.tail.run, node.user
        is_roms = run.code.is_rom(run.execution.pc(node.step)) and not self.tail.is_proper(
            node.step
        )
        return is_roms and user is not None and not node.load and self.tail.is_proper(user.step)

    def _decision(self, step: int) -> Definition | None:
        flow = self.tail.run.flow
        return flow.assignment(step, "pc") or flow.definition(step, "flags")

    def follows(self, other: "Condition") -> bool:
        """Whether another such test chose the value that this one tests, as of a status."""
        return other is not self and self.tail.run.execution.site_of[other.step] in self._near_sites

    @cached_property
    def _near_sites(self) -> set[int]:
        near = self.graph.slice(self.nodes[:1], _NEAR_SLICE_SIZE, 1, lambda n: n.controls <= 1)
        return {self.tail.run.execution.site_of[node.step] for node in near}

    @cached_property
    def loads(self) -> dict[Use, MemoryAccess]:
        """One for each instruction, nearest first."""
        run, found = self.tail.run, dict[tuple[int, int], tuple[Use, MemoryAccess]]()
        for node in self.nodes:
            for use in run.flow.loads(node.definition):
                access, site = run.execution.access(*use), run.execution.site_of[use.step]
                is_core = run.execution.is_entry(use.step) or use.step in run.execution.exits
                if access and not is_core and run.execution.operand(use).size:
                    found.setdefault((site, use.slot), (use, access))
        return dict(found.values())

    @cached_property
    def variables(self) -> dict[Use, MemoryAccess]:
        """The loads of what other code could change."""
        code, execution = self.tail.run.code, self.tail.run.execution
        return {
            use: access
            for use, access in self.loads.items()
            if code.is_variable(access.address) and access not in self.devices
            if not is_private(code, execution.pc(use.step), execution.operand(use), access.address)
        }

    @property
    def tested(self) -> tuple[Use, MemoryAccess]:
        """The variable that it goes by. If that is in a callee, an earlier test's seem nearer."""
        direct = {node.step for node in self.nodes if not node.controls}
        operands = [pair for pair in self.variables.items() if pair[0].step in direct]
        return operands[0] if operands else max(self.variables.items())

    @cached_property
    def cells(self) -> set[int]:
        """Each byte of those, in any turn."""
        table, cells = self.tail.run.execution.rows, set[int]()
        for use, access in self.variables.items():
            starts = np.unique(table.addresses[self.tail.rows(use)])[:_MOST_CELLS].tolist()
            for start in (access.address, *starts):
                cells.update(range(start, start + access.size))
        return cells

    @cached_property
    def devices(self) -> list[MemoryAccess]:
        code = self.tail.run.code
        return [
            access
            for use, access in self.loads.items()
            if code.model.is_device(access.address)
            # A damaged link may lead anywhere.
            or not (code.is_memory(access.address) or self.addresses_itself(use))
        ]

    @cached_property
    def counters(self) -> list[Node]:
        """Registers that each turn makes from their value in the turn before."""
        site_of = self.tail.run.execution.site_of
        return [
            node
            for site, node in self._nearest.items()
            if any(site_of[n.step] == site for n in self._operands(node.definition, False)[1:])
        ]

    @cached_property
    def _nearest(self) -> dict[int, Node]:
        """By site."""
        site_of, nearest = self.tail.run.execution.site_of, dict[int, Node]()
        for node in self.nodes:
            nearest.setdefault(site_of[node.step], node)
        return nearest

    def _has_gone_round(self, node: Node) -> bool:
        """Whether it keeps only the low bits of a count, as a hash table's probe does.

        Those depend on no higher bits, so they repeat however far the count goes.
        """
        run, site_of = self.tail.run, self.tail.run.execution.site_of
        if not _AND.match(run.execution.instruction(node.step).text):
            return False
        makers = self._operands(node.definition, True)
        sums = [m for m in makers if not _AND.match(run.execution.instruction(m.step).text)]
        operations = [(site_of[m.step], run.flow.effect(m.definition).operation) for m in sums]
        steps = [site for site, operation in operations if operation in ("add", "subtract")]
        loads = (run.execution.access(*use) for m in makers for use in run.flow.loads(m.definition))
        if (
            len(makers) == _NEAR_SLICE_SIZE
            or len(set(steps)) == len(steps)  # no sum is made from its own last value
            or any(operation not in _COUNTING for _, operation in operations)
            or any(access in self.devices for access in loads)
        ):
            return False
        turns = min(len(self.tail.turns(site_of[maker.step])) for maker in makers)
        effect = run.flow.effect(node.definition)
        operands = (self.scene.read(run, node.step, source) for source in effect.sources)
        masks = [effect.constant] if effect.constant else list(operands)
        return any(mask and not mask & mask + 1 and _ROUNDS * mask < turns for mask in masks)

    def _operands(self, made: Definition, follows_loads: bool) -> list[Node]:
        """It, and the tail's nearest steps that it was calculated from."""

        def is_open(node: Node) -> bool:
            is_late = node.step >= self.tail.since
            return node.is_operand and is_late and (follows_loads or not node.load)

        return self.graph.slice([Node(made)], _NEAR_SLICE_SIZE, 2, is_open)

    def addresses_itself(self, load: Use) -> bool:
        """Whether its address comes from what it read in an earlier turn, as in a list's walk."""
        run = self.tail.run
        bases = run.execution.operand(load).base
        seeds = [Node(found) for base in bases for found in self.graph.producers(load.step, base)]
        nodes = self.graph.slice(seeds, _SLICE_SIZE, _TURNS_SLICED, lambda n: not n.controls)
        site_of = run.execution.site_of
        return any(site_of[node.step] == site_of[load.step] for node in nodes)

    @cached_property
    def course(self) -> Course:
        """Of all that it depends on, devices aside."""
        if self._has_settled:
            return "constant"
        tail, table = self.tail, self.tail.run.execution.rows
        site_of = tail.run.execution.site_of
        masks = {site for site, node in self._nearest.items() if self._has_gone_round(node)}
        nodes = self._slice(tail.settled_sites | masks) if masks else self.nodes
        sites = {site_of[node.step] for node in nodes}
        courses = {tail.course(tail.rows(use)) for use in self.loads if site_of[use.step] in sites}
        stores = tail.stores[np.isin(table.addresses[tail.stores], list(self.cells))]
        courses |= {tail.course(stores)} if len(stores) else set()
        if "changing" in courses or len(self.nodes) == _SLICE_SIZE:
            return "changing"
        if not all(self._recurs(node) for node in self.counters if site_of[node.step] in sites):
            return "changing"
        return "recurring" if self.counters or masks or "recurring" in courses else "constant"

    @property
    def _has_settled(self) -> bool:
        """In a short run, all that changes may be the set-up, which then lies in the tail too."""
        tail = self.tail
        late = [use for use in self.loads if use.step > tail.middle]
        if tail.since or not late or any(node.step > tail.middle for node in self.counters):
            return False
        return all(tail.course(tail.rows(use)) == "constant" for use in late)

    @cached_property
    def too_narrow(self) -> tuple[Definition, Width] | None:
        """The one value that varies, if none that it can hold would change the outcome."""
        return NarrowTest(self.tail, self.scene, self.devices).culprit(self.step)

    @cached_property
    def has_overshot(self) -> bool:
        """Whether it waits for two values to be equal, and one has gone past the other."""
        return (
            bool(self.equality) and self._diverges and not (self._comes_round or self._is_partial)
        )

    @cached_property
    def _is_partial(self) -> bool:
        """Whether it tests the low word of a longer count, and would lead to the high word's."""
        tail = self.tail
        way = tail.other_way(self.step, follows_calls=False)
        branches = (
            at for at, site in way.instructions.items() if site.instruction.kind == "branch"
        )
        line = tail.line(tail.run.execution.pc(self.step))
        return way.has_met_stop and line is not None and line in map(tail.line, branches)

    @cached_property
    def _comes_round(self) -> bool:
        """Whether it is a prescaler's test: of a remainder, or of only some bits of a count."""
        run = self.tail.run
        if not (test := self._comparison(self.step)):
            return False
        compared = run.flow.effect(test)
        has_limit = compared.constant or len(compared.sources) > 1
        effects = (run.flow.effect(node.definition) for node in self._operands(test, True))
        return any(
            effect.operation not in _COUNTING or effect.scale > _LARGEST_SCALE
            for effect in effects
            # To wait for a 16-bit count to wrap back to a limit is as good as a hang.
            if not (has_limit and _keeps_halfword(effect, run.code.model.register_bits))
        )

    @cached_property
    def negative_limit(self) -> tuple[int, int] | None:
        """A bound that is compared as unsigned, and so is years away: its step, and its value."""
        run = self.tail.run
        test = self._comparison(self.step)
        if not test or not _UNSIGNED.match(run.execution.instruction(self.step).text):
            return None
        first = self._comparison(self.tail.turns(run.execution.site_of[self.step]).item(0)) or test
        for source in run.flow.effect(test).sources:
            then, now = (self.scene.read(run, turn.step, source) for turn in (first, test))
            if now is None or then != now or not -FAR <= (limit := run.code.signed(now)) < 0:
                continue
            origin = self.graph.origin(test.step, source)
            made = origin and run.flow.effect(origin.definition)
            if origin and made and made.sources and made.operation in ("add", "subtract"):
                return origin.step, limit
            if limit < -1 and (not made or made.sources):  # -1 may well stand for "for ever"
                return self.step, limit
        return None

    @property
    def equality(self) -> Definition | None:
        """The comparison, if it is one for equal or unequal."""
        is_equality = _EQUALITY.match(self.tail.run.execution.instruction(self.step).text)
        return self._comparison(self.step) if is_equality else None

    @cached_property
    def tests_for_null(self) -> bool:
        run, test = self.tail.run, self._comparison(self.step)
        effect = run.flow.effect(test) if test else None
        return effect is not None and len(effect.sources) == 1 and not effect.constant

    @cached_property
    def is_receding(self) -> bool:
        """Whether it compares a value with a limit that this is leaving ever further behind."""
        text = self.tail.run.execution.instruction(self.step).text
        return not self.devices and not _EQUALITY.match(text) and self._diverges

    @cached_property
    def _diverges(self) -> bool:
        run = self.tail.run
        turns = self.tail.turns(run.execution.site_of[self.step])
        steps = [*(turns.item(len(turns) * n // _SPANS) for n in range(_SPANS)), self.step]
        distances = [self._distance(step) or 0 for step in steps]
        first, last = distances[0], distances[-1]
        if not (0 < first < last or last < first < 0):
            return False
        # Steadily, for a hash too grows now and then.
        even = np.linspace(first, last, len(steps))
        if np.abs(even - distances).max() > 1 + abs(last - first) / 10:
            return False
        start, now = (run.execution.moment(step).time for step in (steps[0], self.step))
        return abs(last) * (now - start) <= 2 * abs(last - first) * now

    def _comparison(self, branch: int) -> Definition | None:
        run = self.tail.run
        test = self._decision(branch)
        if test and run.flow.effect(test).sources == ("flags",):
            test = run.flow.definition(branch, "flags")
        return (
            test if test and _DIFFERENCE.match(run.execution.instruction(test.step).text) else None
        )

    def _distance(self, step: int) -> int | None:
        run = self.tail.run
        if not (test := self._comparison(step)):
            return None
        effect = run.flow.effect(test)
        values = [self.scene.read(run, test.step, source) for source in effect.sources]
        a, b, *_ = (*values, effect.constant, None)
        return None if a is None or b is None else run.code.signed(a - b)

    def _recurs(self, counter: Node) -> bool:
        run = self.tail.run
        turns = self.tail.turns(run.execution.site_of[counter.step])
        if len(turns) > 2 << run.code.model.register_bits:
            return True
        lags = [*islice((lag for lag in LAGS if lag < len(turns)), 1)]
        lags += [_BYTES_PERIOD] * (len(turns) > 2 * _BYTES_PERIOD)
        sources = run.flow.effect(counter.definition).sources
        steps = (turns.item(-1 - lag) for lag in (0, *lags)) if lags else ()
        values = [[self.scene.read(run, step, source) for source in sources] for step in steps]
        return bool(values) and None not in values[0] and values[0] in values[1:]


def _keeps_halfword(effect: Effect, register_bits: int) -> bool:
    """By itself, or as the first of two shifts."""
    width = narrowing(effect, register_bits)
    return width.bits == 16 if width else effect.scale == 1 << register_bits - 16
