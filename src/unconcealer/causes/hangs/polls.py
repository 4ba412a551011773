"""Which bits of the registers that a test reads could turn it the other way."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from operator import or_

from unconcealer.arch.model import Place, result_of
from unconcealer.causes.hangs.conditions import Condition
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess
from unconcealer.core.chip import Stall

_DEEPEST = 12  # steps of a calculation

_Flips = Mapping[int, int]
"""By the address of a word: the bits that would read the other way."""
_Term = Callable[[_Flips], int]


class _Unknown(Exception):
    """The record does not show enough to work the test out again."""


class Poll:
    def __init__(self, condition: Condition) -> None:
        self._condition, self._run = condition, condition.tail.run
        self.words: dict[int, int] = {}
        """What it read, by address."""
        step, site = condition.step, self._run.execution.semantics(condition.step)
        test = self._run.flow.assignment(step, "pc")
        self._decides: Callable[..., bool | None]
        if site.condition:
            self._decides = site.condition
            self._terms = [*filter(None, [self._term(step, "flags", _DEEPEST)])]
        else:
            self._decides = partial(self._run.code.model.is_taken, site.instruction)
            is_branch = site.instruction.kind == "branch"
            self._terms = (self._operands(test, _DEEPEST) if test and is_branch else None) or []

    def may_turn(self, flips: _Flips) -> bool:
        """True too if that cannot be told."""
        try:
            old, new = ([term(given) for term in self._terms] for given in ({}, flips))
        except _Unknown:
            return True
        way = self._decides(*old) if old else None
        return way is None or self._decides(*new) != way

    def _operands(self, made: Definition, depth: int) -> list[_Term] | None:
        """None if no device has a part in them."""
        sources = self._run.flow.effect(made).sources
        terms = [self._term(made.step, source, depth) for source in sources]
        if not any(terms):
            return None
        return [t or self._constant(made.step, s) for t, s in zip(terms, sources, strict=True)]

    def _constant(self, step: int, place: Place) -> _Term:
        value = self._condition.scene.read(self._run, step, place)
        return lambda _: _known(value)

    def _term(self, step: int, place: Place, depth: int) -> _Term | None:
        run = self._run
        access = run.execution.access(step, place) if isinstance(place, int) else None
        if access and run.code.model.is_device(access.address):
            return self._reading(access)
        made = (
            run.saves.definition(step, place)
            if isinstance(place, str)
            else run.flow.definition(step, place)
        )
        if not made or not depth or made.step < self._condition.tail.middle:
            return None
        holds, effect = run.execution.semantics(made.step).condition, run.flow.effect(made)
        flags = self._term(made.step, "flags", depth - 1) if holds else None
        if not (operands := self._operands(made, depth - 1)) and not flags:
            return None
        mask = (1 << (8 * access.size if access else run.code.model.register_bits)) - 1
        unchanged = None if operands else self._constant(step, place)

        def term(flips: _Flips) -> int:
            if holds and flags and holds(flags(flips)) != holds(flags({})):
                raise _Unknown
            given = [operand(flips) for operand in operands or ()]
            return unchanged(flips) if unchanged else mask & _known(result_of(effect, given))

        return term

    def _reading(self, access: MemoryAccess) -> _Term:
        word, shift = access.address & ~3, 8 * (access.address & 3)
        value, mask = access.value or 0, (1 << 8 * access.size) - 1
        self.words[word] = value << shift
        return lambda flips: value ^ flips.get(word, 0) >> shift & mask


def stalled_test(
    conditions: Sequence[Condition], stalls: Sequence[Stall]
) -> tuple[Condition, Stall] | None:
    """If each test of a device could turn only on bits that cannot change: one, and its bits."""
    found = []
    for condition in (condition for condition in conditions if condition.devices):
        poll = Poll(condition)
        if not poll.words and any(condition.follows(other) for other in conditions):
            continue
        if not (stall := _decisive(poll, [s for s in stalls if s.address in poll.words])):
            return None
        found.append((condition, stall))
    return found[0] if found else None


def _decisive(poll: Poll, stalls: list[Stall]) -> Stall | None:
    free = {
        word: ~reduce(or_, (stall.bits for stall in stalls if stall.address == word), 0)
        for word in poll.words
    }
    ways = [
        {},
        {word: ~value & free[word] for word, value in poll.words.items()},
        {word: value & free[word] for word, value in poll.words.items()},
        *({word: bit} for word in poll.words for bit in _bits_of(free[word])),
    ]
    if not stalls or any(map(poll.may_turn, ways)):
        return None
    for stall in stalls:
        unset = stall.bits & ~poll.words[stall.address]
        for bits in (*_bits_of(stall.bits), unset):
            if any(
                poll.may_turn({**flips, stall.address: flips.get(stall.address, 0) | bits})
                for flips in ways[:3]
            ):
                return stall
    return None


def _bits_of(mask: int) -> list[int]:
    return [1 << bit for bit in range(32) if mask >> bit & 1]


def _known(value: int | None) -> int:
    if value is None:
        raise _Unknown
    return value
