"""Tells a member's offset from an index, where both are in registers."""

from collections.abc import Sequence
from functools import cache

from unconcealer.arch.model import Place
from unconcealer.causes.run.calls import Calls
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.dataflow import Dataflow
from unconcealer.causes.run.execution import Execution, MemoryAccess, Use
from unconcealer.causes.run.layouts import Variables

_THUMB1_CORES = ("cortex-m0", "cortex-m1", "cortex-m23")
_THUMB1_REACH, _USUAL_REACH = 8, 2048
_LONGEST_MAKING, _LONGEST_UNPACKING = 64, 10  # instructions


class Offsets:
    def __init__(
        self, code: Code, execution: Execution, flow: Dataflow, calls: Calls, variables: Variables
    ) -> None:
        self._code, self._execution, self._flow = code, execution, flow
        self._calls, self._variables = calls, variables
        is_thumb1 = (code.program.cpu or "").startswith(_THUMB1_CORES)
        self._least = _THUMB1_REACH if is_thumb1 else _USUAL_REACH
        self._of_site = cache(self._fixed_value)
        self._is_tabled = cache(self._reads_table)

    def held_in(self, step: int, place: Place) -> int | None:
        """A constant that is too large for the instruction."""
        return self._of_site(self._execution.site_of[step], place)

    def adds_from_table(self, step: int) -> bool:
        """As code does that is driven by a description of a struct."""
        return self._is_tabled(self._execution.site_of[step])

    def _reads_table(self, site: int) -> bool:
        execution = self._execution
        semantics, step = execution.sites[site], execution.instances(site).item(0)
        indices = [
            o.index_register for o in semantics.operands if o.index_register and o.scale == 1
        ]
        sums = (e for e in semantics.effects if e.operation == "add" and e.scale == 1)
        added: Sequence[Place] = indices or [
            source for e in sums if len(e.sources) == 2 for source in e.sources
        ]
        offsets = (at for at in added if not self._code.is_pointer(self._flow.read(step, at) or 0))
        return any(self._is_from_table(step, place) for place in offsets)

    def _is_from_table(self, step: int, place: Place, depth: int = _LONGEST_UNPACKING) -> bool:
        """By way of shifts, masks and copies."""
        load = self._execution.access(step, place) if isinstance(place, int) else None
        if load and self._code.is_constant(load.address):
            return not self._is_literal(load)
        if not depth or not (made := self._flow.definition(step, place)):
            return False
        effect = self._flow.effect(made)
        sources = effect.sources if len(effect.sources) == 1 or effect.operation == "mask" else ()
        return any(self._is_from_table(made.step, source, depth - 1) for source in sources)

    def _fixed_value(self, site: int, place: Place) -> int | None:
        """A loop's index is a constant too in its first turn, but not in the next."""
        turns = self._execution.instances(site)
        steps = {*turns[:2].tolist(), turns.item(-1)}
        values = {self._flow.read(step, place) for step in steps}
        if len(values) > 1 or (value := values.pop()) is None:
            return None
        is_large = abs(self._code.signed(value)) >= self._least
        is_fixed = is_large and all(self._is_constant(step, place) for step in steps)
        return self._code.signed(value) if is_fixed else None

    def _is_constant(self, step: int, place: Place) -> bool:
        """Whether its own function made it from constants alone, with no loop."""
        execution, call = self._execution, self._calls.at(step)
        pending, steps = [(step, place)], dict[int, int]()
        while pending and len(steps) < _LONGEST_MAKING:
            step, place = pending.pop()
            if isinstance(place, int) and not self._is_spilt(Use(step, place)):
                if not (load := execution.access(step, place)) or not self._is_literal(load):
                    return False
            elif not (made := self._flow.definition(step, place)):
                continue  # it is older than the record
            elif (maker := self._calls.at(made.step)) is not call:
                if place not in self._code.model.preserved_registers or made.step <= call.start:
                    return False
                callees = (each.start for each in maker.ancestry() if each.parent is call)
                pending += [(start, place) for start in callees]
            elif steps.setdefault(execution.site_of[made.step], made.step) != made.step:
                return False
            else:
                pending += {(made.step, source) for source in self._flow.effect(made).sources}
        return not pending

    def _is_literal(self, load: MemoryAccess) -> bool:
        return self._code.is_constant(load.address) and bool(self._code.function_at(load.address))

    def _is_spilt(self, load: Use) -> bool:
        """Whether it comes from a slot of the frame that is no variable."""
        execution = self._execution
        pc, access = execution.pc(load.step), execution.access(*load)
        is_own = any(self._code.is_frame_register(pc, at) for at in execution.operand(load).base)
        call = self._calls.at(load.step)
        return bool(is_own and access and not self._variables(access.address, call, load.step))
