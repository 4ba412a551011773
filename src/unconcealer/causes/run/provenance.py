"""Where a pointer came from, and so which object an access was meant for."""

from itertools import accumulate
from typing import NamedTuple

from unconcealer.arch.model import Effect, Place
from unconcealer.causes.run.calls import Activation, Calls
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.dataflow import Dataflow, Definition
from unconcealer.causes.run.execution import ENTRY, Execution, Use
from unconcealer.causes.run.halves import named_by_halves
from unconcealer.causes.run.heap import Block, Heap
from unconcealer.causes.run.offsets import Offsets
from unconcealer.causes.run.saves import Saves
from unconcealer.causes.run.sweeps import sweep

_LONGEST_WALK = 3000
_SUMS_KEPT = 32
_DEEPEST_TERM = 5


class Pointer(NamedTuple):
    root: int
    """The address that it was made from."""
    block: Block | None = None
    frame: Activation | None = None
    """For a pointer to a local, whose it is."""
    taken: int = -1
    """The step that took a local's address, or a global's from the code."""
    escape: int = -1
    """The last step of that local's function that carried it."""
    varies: bool = False
    """Whether an index or a loop has moved it."""
    sums: tuple[tuple[int, int], ...] = ()
    """The constants that were added, by site. A loop's own count as nothing."""
    is_tabled: bool = False
    """Whether an offset from a constant table has moved it, as to any member of a struct."""

    @property
    def anchor(self) -> int:
        """Where it would point with a zero index, in the first turn of any loop."""
        return self.root + sum(constant for _, constant in self.sums)

    @property
    def held(self) -> int:
        """As the anchor, but without the offset that an access adds."""
        return self.root + sum(constant for site, constant in self.sums if site >= 0)

    @property
    def base(self) -> int:
        """As the anchor, but without what was taken from an index."""
        return self.root + sum(max(constant, 0) for _, constant in self.sums)

    def plus(self, site: int, constant: int) -> "Pointer":
        for count, rest in enumerate(accumulate(added for _, added in reversed(self.sums)), 1):
            if constant and rest == -constant:  # from a member back to its struct
                return self._replace(sums=self.sums[:-count])
        if any(site == known for known, _ in self.sums):
            sums = tuple((known, 0 if known == site else added) for known, added in self.sums)
            return self._replace(varies=True, sums=sums)
        if len(self.sums) == _SUMS_KEPT:
            return self._replace(varies=True)
        return self._replace(sums=(*self.sums, (site, constant))) if constant else self


class _Term(NamedTuple):
    """An input of a sum."""

    step: int
    place: Place
    value: int
    sign: int = 1


class _Hop(NamedTuple):
    definition: Definition
    constant: int
    varies: bool


class Provenance:
    def __init__(
        self,
        code: Code,
        execution: Execution,
        flow: Dataflow,
        calls: Calls,
        saves: Saves,
        heap: Heap,
        offsets: Offsets,
    ) -> None:
        self._code = code
        self._execution = execution
        self._flow = flow
        self._calls = calls
        self._saves = saves
        self._heap = heap
        self._offsets = offsets
        self._known: dict[Definition, Pointer | None] = {}

    def of_access(self, use: Use) -> Pointer | None:
        operand, access = self._execution.operand(use), self._execution.access(*use)
        if not access:
            return None
        if operand.base == ("sp",) and self._code.model.pushes_return_address:
            return Pointer(access.address)
        if not operand.base or isinstance(operand.base[0], int):
            return self._of_bytes(use)
        if operand.base != ("sp",) and (routine := self.bulk_routine(use.step)):
            return self._of_argument(routine, access.address, operand.is_store)
        sources = (*operand.base, *filter(None, [operand.index_register]))
        address = Effect("", "add", sources, operand.displacement, operand.scale)
        term, constant, varies = self._split(use.step, address)
        pointer = term and self.of(term.step, term.place)
        if not pointer:
            return None
        sums = (*pointer.sums, (-1, constant))
        pointer = pointer._replace(sums=sums)
        return self._varied(pointer, use.step) if varies else pointer

    def of(self, step: int, place: Place) -> Pointer | None:
        """Of the pointer that a step read."""
        hops: list[_Hop] = []
        pointer = self._walk(step, place, hops)
        for definition, constant, varies in reversed(hops):
            if pointer:
                pointer = pointer.plus(self._execution.site_of[definition.step], constant)
                pointer = self._varied(pointer, definition.step) if varies else pointer
                if pointer.frame and (own := self._carrier_in(pointer.frame, definition)):
                    pointer = pointer._replace(escape=own)
            self._known[definition] = pointer
        return pointer

    def bulk_routine(self, step: int) -> Activation | None:
        """The call of `memcpy` or the like that a step is part of."""
        found = None
        for activation in self._calls.at(step).thread():
            if not self._code.is_bulk_routine(self._calls.entry_point(activation) or -1):
                break
            found = activation
        return found

    def _varied(self, pointer: Pointer, step: int) -> Pointer:
        is_tabled = pointer.is_tabled or self._offsets.adds_from_table(step)
        return pointer._replace(varies=True, is_tabled=is_tabled)

    def _carrier_in(self, frame: Activation, made: Definition) -> int | None:
        """The function's own step, or its call of one that stored the pointer."""
        if self._calls.at(made.step) is frame:
            return made.step
        is_store = made.step < frame.end and isinstance(self._flow.effect(made).target, int)
        call = self._calls.leading_to(made.step, frame) if is_store else made.step
        return None if call == made.step else call

    def _of_bytes(self, use: Use) -> Pointer | None:
        """One that is made and moved a byte at a time is known by name, or by its sweep's start."""
        named = named_by_halves(self._code, self._execution, self._flow, use)
        own = self._execution.access(*use)
        if named and own and own.address >= named:  # else it may be the end of what lies before
            return Pointer(named, varies=own.address != named)
        first = sweep(self._code, self._execution, use)[0]
        callers = {self._execution.pc(max(self._calls.at(u.step).start, 0)) for u in (first, use)}
        if len(callers) > 1 and self._code.is_library(self._execution.pc(use.step)):
            return None  # a runtime's routine serves one array after another
        operand, access = self._execution.operand(first), self._execution.access(*first)
        halves = [self._flow.read(first.step, half) or 0 for half in operand.base]
        root = halves[0] | halves[1] << 8 if halves else operand.displacement
        varies = first != use or bool(operand.index_register and access and access.address != root)
        return Pointer(root, varies=varies) if access else None

    def _of_argument(self, routine: Activation, address: int, is_store: bool) -> Pointer | None:
        step, registers = routine.start + 1, self._code.arguments[: 1 if is_store else 2]
        function = self._code.function_at(self._calls.entry_point(routine) or 0)
        if not is_store and function and "cat" not in function.name:
            registers = registers[1:]
        given = {register: self._flow.read(step, register) or 0 for register in registers}
        register = min(given, key=lambda name: (address - (given[name] & ~3)) % (1 << 64))
        pointer = self.of(step, register)
        return pointer and pointer._replace(varies=True)

    def _walk(self, step: int, place: Place, hops: list[_Hop]) -> Pointer | None:
        code, execution, flow = self._code, self._execution, self._flow
        while len(hops) < _LONGEST_WALK:
            if code.is_frame_register(execution.pc(step), place):
                sp = flow.read(step, place)
                return None if sp is None else Pointer(sp, None, self._calls.at(step), step, step)
            is_fixed = place in code.model.fixed_registers
            found = None if is_fixed else self._definition(step, place)
            if found and self._is_in_pieces(found):
                found = self._before_copying(found, step, place)
            if not found or self._is_in_pieces(found):
                value = flow.read(step, place)
                is_old = value and not found and not is_fixed  # `gp` may lie in any block
                older = self._heap.live_block_at(value or 0, -1) if is_old else None
                if older and value:
                    start = Pointer(older.address, older, varies=value != older.address)
                    return start.plus(ENTRY, value - older.address)  # it may be to any member
                load = execution.access(step, place) if isinstance(place, int) else None
                is_settled = load and (not execution.gaps or code.is_constant(load.address))
                is_original = is_settled and not found
                taken = step if is_fixed or (load and code.is_constant(load.address)) else -1
                return Pointer(value, taken=taken) if value and (is_fixed or is_original) else None
            call = self._heap.operation_at(found.step)
            if call and (block := self._heap.handed_over(call, step, place)):
                return Pointer(block.address, block)
            if call and self._heap.is_link(call, step, place):
                return None
            if found in self._known:
                return self._known[found]
            if flow.outcome(found.step) is None:
                return None
            effect = flow.effect(found)
            if not effect.sources or execution.instruction(found.step).text.startswith("movt"):
                value = flow.value(found)
                return Pointer(value, taken=found.step) if value else None
            first, count = flow.first_of_stride(found)
            if count > 1:
                hops.append(_Hop(found, 0, True))
                step, place = first, effect.sources[0]
                continue
            term, constant, varies = self._split(found.step, effect)
            if not term:
                return None
            hops.append(_Hop(found, constant, varies))
            step, place = term.step, term.place
        return None

    def _definition(self, step: int, place: Place) -> Definition | None:
        if isinstance(place, str):
            return self._saves.definition(step, place)
        return self._flow.definition(step, place)

    def _before_copying(self, found: Definition, step: int, place: Place) -> Definition:
        """Where `memcpy` has moved a pointer byte by byte, the store that had made it whole."""
        execution, flow, size = self._execution, self._flow, self._code.word_size
        load = execution.access(step, place) if isinstance(place, int) else None
        address, original = load.address if load and load.size == size else 0, found
        while (
            address and self._is_in_pieces(original) and (call := self.bulk_routine(original.step))
        ):
            to, source = (flow.read(call.start + 1, at) or 0 for at in self._code.arguments[:2])
            address += source - to
            if not (stores := execution.last_stores(call.start, address, size)):
                break
            original = flow.stored_by(stores[0])
        is_same = load and not self._is_in_pieces(original) and flow.value(original) == load.value
        return original if is_same else found

    def _is_in_pieces(self, found: Definition) -> bool:
        target = self._flow.effect(found).target
        access = self._execution.access(found.step, target) if isinstance(target, int) else None
        return access is not None and access.size < self._code.word_size

    def _split(self, step: int, effect: Effect) -> tuple[_Term | None, int, bool]:
        """The pointer that went into a sum, the rest's constant part, and whether it varies."""
        sources = effect.sources
        if len(sources) == 1 and effect.scale == 1 and effect.operation in ("copy", "add", "mask"):
            constant = self._code.signed(effect.constant) if effect.operation == "add" else 0
            return _Term(step, sources[0], 0), constant, False
        if effect.operation not in ("add", "subtract"):
            return None, 0, True
        terms = self._terms(step, effect, 1, _DEEPEST_TERM)
        added = [term for term in terms if term.sign > 0]
        # In `new + (top - old)` the last two cancel, whichever way the compiler has grouped them.
        for subtracted in (term for term in terms if term.sign < 0 and added):
            added.remove(min(added, key=lambda term: abs(term.value - subtracted.value)))
        in_ram = [term for term in added if self._code.is_ram(term.value)]
        if len(candidates := in_ram or added) != 1:
            candidates = [term for term in candidates if self._code.globals_at(term.value)]
        if len(candidates) != 1:
            return None, 0, True
        pointer = candidates[0]
        if pointer.step != step or effect.operation == "subtract" or len(sources) > 2:
            return pointer, 0, True
        other = next((source for source in sources if source != pointer.place), pointer.place)
        constant, is_fixed = self._constant_part(step, other, _DEEPEST_TERM)
        if not is_fixed and (offset := self._offsets.held_in(step, other)) is not None:
            constant, is_fixed = offset, True
        scale = effect.scale if other == sources[-1] else 1
        return pointer, self._code.signed(effect.constant + constant * scale), not is_fixed

    def _terms(self, step: int, effect: Effect, sign: int, depth: int) -> list[_Term]:
        """The pointers that a sum adds and subtracts."""
        flow, terms = self._flow, list[_Term]()
        for position, place in enumerate(effect.sources):
            is_last = position == len(effect.sources) - 1
            if (is_last and effect.scale != 1) or (len(effect.sources) > 2 and position):
                continue
            own_sign = -sign if is_last and effect.operation == "subtract" else sign
            value = flow.read(step, place) or 0
            made = flow.definition(step, place) if depth and not self._code.is_ram(value) else None
            inner = flow.effect(made) if made else None
            parts = []
            if made and inner and inner.operation in ("copy", "add", "subtract"):
                parts = self._terms(made.step, inner, own_sign, depth - 1)
            if any(self._code.is_ram(part.value) for part in parts):
                terms += parts
            elif self._code.is_pointer(value):
                terms.append(_Term(step, place, value, own_sign))
            elif self._code.is_ram((negated := -self._code.signed(value)) + 1):  # as in `1 - start`
                terms.append(_Term(step, place, negated, -own_sign))
        return terms

    def _constant_part(self, step: int, place: Place, depth: int) -> tuple[int, bool]:
        """Of an index, and whether that is all of it. What comes from beyond a branch varies."""
        made = self._flow.definition(step, place) if depth and isinstance(place, str) else None
        if not made or step - made.step > 16:
            return 0, False
        between = (self._execution.instruction(s) for s in range(made.step, step))
        effect = self._flow.effect(made)
        if effect.operation not in ("add", "copy") or any(i.kind != "other" for i in between):
            return 0, False
        parts = [self._constant_part(made.step, source, depth - 1) for source in effect.sources]
        constants = [constant for constant, _ in parts]
        total = sum(constants[:-1]) + sum(constants[-1:]) * effect.scale + effect.constant
        return self._code.signed(total), all(is_fixed for _, is_fixed in parts)
