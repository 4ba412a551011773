"""A test of a value too narrow ever to change its outcome: each that it can hold is tried."""

from collections.abc import Callable
from dataclasses import dataclass, field

from unconcealer.arch.model import Place, result_of
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess, Use
from unconcealer.causes.run.widths import Width, narrowing

_DEEPEST = 10

_Term = int | Callable[[int], int | None]
"""A constant, or a function of the one narrow value that varies."""


@dataclass
class NarrowTest:
    tail: Tail
    scene: Scene
    devices: list[MemoryAccess]
    _narrow: dict[int, tuple[Definition, Width]] = field(default_factory=dict)

    def culprit(self, step: int) -> tuple[Definition, Width] | None:
        run = self.tail.run
        branch, test = run.execution.instruction(step), run.flow.assignment(step, "pc")
        if not test or branch.kind != "branch":
            return None
        terms = [self._term(step, source, _DEEPEST) for source in run.flow.effect(test).sources]
        if None in terms or len(self._narrow) != 1:
            return None
        ((source, width),) = self._narrow.values()
        is_taken = run.execution.successor(step) != branch.end
        for value in width.values(run.code.model.register_bits):
            given = _values(terms, value)
            if given is None or run.code.model.is_taken(branch, *given) != is_taken:
                return None
        return source, width

    def _term(self, step: int, place: Place, depth: int) -> _Term | None:
        """None if anything but a narrow value varies."""
        run = self.tail.run
        if isinstance(place, int):
            return self._loaded(Use(step, place))
        found = run.saves.definition(step, place)
        if not found or found.step < self.tail.since:
            return self.scene.read(run, step, place)
        is_old = found.step < self.tail.middle  # it was set up for this wait, or changes slowly
        if not depth or is_old or run.execution.semantics(found.step).condition:
            return None
        effect, mask = run.flow.effect(found), (1 << run.code.model.register_bits) - 1
        known = dict(self._narrow)
        terms = [self._term(found.step, source, depth - 1) for source in effect.sources]
        if None in terms:
            if not (width := narrowing(effect, run.code.model.register_bits)):
                return None
            self._narrow = known
            return self._varying(run.execution.site_of[found.step], found, width)

        def term(value: int) -> int | None:
            given = _values(terms, value)
            result = None if given is None else result_of(effect, given)
            return None if result is None else result & mask

        return term(0) if all(isinstance(part, int) for part in terms) else term

    def _loaded(self, use: Use) -> _Term | None:
        run = self.tail.run
        if not (access := run.execution.access(*use)) or access in self.devices:
            return None
        if self.tail.course(self.tail.rows(use)) == "constant":
            return access.value
        source = Definition(use.step, 0)
        return (
            self._varying(-access.address, source, Width(8 * access.size))
            if access.size <= 2
            else None
        )

    def _varying(self, key: int, source: Definition, width: Width) -> _Term:
        self._narrow[key] = (source, width)
        return int


def _values(terms: list[_Term | None], value: int) -> list[int] | None:
    values = [term(value) if callable(term) else term for term in terms]
    return None if None in values else [value or 0 for value in values]
