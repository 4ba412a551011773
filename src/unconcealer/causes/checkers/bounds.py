"""Accesses that left the variable, or the array in it, that their pointer was made for."""

import re
from collections.abc import Iterator
from functools import cached_property

from unconcealer.causes.checkers.inspection import Inspection, SlicedAccess
from unconcealer.causes.checkers.leads import has_leapt, steering
from unconcealer.causes.checkers.races import is_kernels
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use
from unconcealer.causes.run.provenance import Pointer
from unconcealer.causes.trails import is_initialising
from unconcealer.core.program import Extent

_LARGEST_ELEMENT = 1024
_TIGHT_LOOP = 8  # steps to a byte


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for sliced in (*inspection.accesses, *_first_reads(inspection)):
        pointer = run.pointers.of_access(sliced.use)
        if not pointer or pointer.block or not pointer.varies:
            continue
        is_byte_pointer = len(run.execution.operand(sliced.use).base) > 1
        if is_byte_pointer and not sliced.is_store:  # reading on past a label is everyday work
            continue
        if is_kernels(run, sliced.step) and not run.lines.place(sliced.step):
            continue  # it walks tables that the linker has put together from single variables
        owner = run.calls.entry_point(pointer.frame) if pointer.frame else None
        if owner and run.code.is_library(owner):
            continue  # the C library keeps within its own locals
        judged = _Judged(run, sliced, pointer)
        overrun = judged.overrun_object()
        if not overrun or (sliced.is_store and is_initialising(run, sliced.step)):
            continue
        address, size = sliced.victim[:2]
        if has_leapt(inspection, sliced.use, overrun.address):
            continue
        is_doubtful = judged.may_mean_struct or judged.may_mean_other(overrun)
        if is_doubtful and not sliced.is_store and not inspection.symptom.kind:
            continue  # no failure bears it out
        overrun = judged.nearest_like(overrun)
        facts: Facts = {
            "verb": "wrote" if sliced.is_store else "read",
            "side": "past the end" if address >= overrun.address else "before the start",
            "object": overrun,
            "object_size": overrun.size,
            "offset": address - overrun.address,
            "address": Value(address),
            "victim": Memory(address, size, pointer.frame),
        }
        yield Finding(
            "out_of_bounds_write" if sliced.is_store else "out_of_bounds_read",
            Event("overrun" if sliced.is_store else "over-read", sliced.step, facts),
            sliced.node,
            broken_at=sliced.step,
            is_certain=sliced.is_store and not (is_doubtful or judged.clears_rest()),
            leads={"bound": steering(inspection, sliced.use)},
        )


def _first_reads(inspection: Inspection) -> Iterator[SlicedAccess]:
    """Of the loops that a wrong value was summed up in. The nearest accesses are their last."""
    execution = inspection.run.execution
    reads = (s for s in inspection.accesses if not s.is_store and not s.node.controls)
    for sliced in {(execution.site_of[s.step], s.use.slot): s for s in reads}.values():
        first = inspection.run.sweep(sliced.use)[0] if inspection.failure.is_wrong else sliced.use
        access, node = execution.access(*first), inspection.node_at(first.step)
        if first != sliced.use and access and node and not node.controls:
            yield SlicedAccess(first, access, False, node, access)


class _Judged:
    """Machine code keeps no types, so this is all from addresses and from how they were made."""

    def __init__(self, run: Run, sliced: SlicedAccess, pointer: Pointer) -> None:
        self._run = run
        self._sliced = sliced
        self._pointer = pointer
        self._address = sliced.victim.address
        self._routine = run.pointers.bulk_routine(sliced.step)
        self.may_mean_struct = False

    def overrun_object(self) -> Extent | None:
        anchor, here = self._pointer.anchor, self._objects_at(self._address)
        start = self._swept.start if self._swept.start != self._sliced.access.address else anchor
        if here and "[" in here[-1].name and not self._routine:
            alike = (part for at in (anchor, start) for part in self._objects_at(at)[-1:])
            if any(_shape(part) == _shape(here[-1]) for part in alike):
                return None
        if arrays := self._arrays_meant(anchor, start):
            if any(_shape(part) == _shape(array) for part in here for array in arrays):
                return None
            return None if self._means_struct(arrays[0]) else arrays[0]
        variable = next(iter(self._objects_at(anchor)), None)
        if not variable or variable.covers(self._address) or variable.size <= 1:
            return None
        is_sure = self._routine or (variable.covers(start) and self._swept.start == start)
        # An anchor just before an array, or at its end, is a compiler's way to index it.
        is_beside = any(
            part.address - 2 * part.element_size <= anchor <= part.address + part.size
            for part in here
            if part.kind == "array"
        )
        is_first = 0 <= anchor - variable.address < max(variable.element_size, 1)
        return variable if is_sure or (is_first and not is_beside) else None

    def may_mean_other(self, array: Extent) -> bool:
        """An array's start is also that of the struct it begins, and the end of what lies before.

        The instruction shows which it means by going up to the last byte of one, and no further.
        """
        execution, (step, slot) = self._run.execution, self._sliced.use
        starts = execution.addresses_of(execution.instances(execution.site_of[step]), slot)
        size, path = self._sliced.access.size, self._objects_at(self._address)
        if self._address < array.address:
            is_own = (starts >= array.address) & (starts < array.address + array.size)
            ends = (part.address + part.size for part in path if part.kind == "array")
            return self._pointer.anchor in ends and not is_own.any()
        ends = (p.address + p.size for p in path if p.address == array.address)
        return not self._copies_text() and any(
            end - size in starts and end not in starts
            for end in ends
            if end > array.address + array.size + max(size, array.element_size)
        )

    def clears_rest(self) -> bool:
        """Of a struct, as a compiler does for an initialiser that names only the first members."""
        if not self._routine or self._sliced.access.value:
            return False
        wholes = (part for part in self._objects_at(self._swept.start) if part.kind == "struct")
        return any(whole.address + whole.size == self._swept.stop for whole in wholes)

    def nearest_like(self, member: Extent) -> Extent:
        """An anchor lies in an enclosing array's first element, whichever one was meant."""
        lowest = max(member.address + member.size - 1, self._address - _LARGEST_ELEMENT)
        places = range(self._address, lowest, -1) if "[" in member.name else ()
        parts = (part for place in places for part in self._objects_at(place))
        return next((part for part in parts if _shape(part) == _shape(member)), member)

    def _objects_at(self, address: int) -> list[Extent]:
        return self._run.objects_at(address, self._pointer.frame, self._pointer.taken)

    def _array_at(self, address: int) -> Extent | None:
        """The one whose plain element is there. A symbol with no type may be one."""
        path = self._objects_at(address)
        if path and path[-1].kind == "unknown" and path[-1].size > 1:
            return path[-1]
        return path[-2] if len(path) > 1 and path[-2].kind == "array" else None

    def _arrays_meant(self, anchor: int, start: int) -> list[Extent]:
        """Likeliest first."""
        held, size = self._array_at(anchor), self._sliced.access.size
        if self._routine or not self._run.code.model.has_null:
            return [held] if held else []
        arrays = [held] if held and anchor - held.address <= 2 * held.element_size else []
        if not arrays or arrays[0].address != anchor:
            # In `a[i - 1]`, and in a loop that steps first, the anchor lies just before the array.
            following = self._array_at(anchor + size)
            arrays += [following] if following and following.address > anchor else []
        swept = self._array_at(start) if start != anchor else None
        return [*arrays, swept] if swept else arrays

    @cached_property
    def _swept(self) -> range:
        """What the whole loop or routine went over. Empty for a string routine."""
        run, access = self._run, self._sliced.access
        if routine := self._routine:
            function = run.code.function_at(run.calls.entry_point(routine) or 0)
            length = run.flow.read(routine.start + 1, run.code.arguments[2]) or 0
            is_counted = function and "mem" in function.name
            return range(self._pointer.anchor, self._pointer.anchor + length * bool(is_counted))
        first, last = (run.execution.access(*use) for use in run.sweep(self._sliced.use))
        return range((first or access).address, (last or access).address + access.size)

    def _means_struct(self, array: Extent) -> bool:
        """A pointer to a struct's first member is also one to the struct, which may be meant."""
        path = self._objects_at(array.address)
        wholes = [p for p in path if p.address == array.address and p.size > array.size]
        length = self._swept.stop - array.address if self._swept and self._is_one_pass() else 0
        is_whole = length and any(
            whole.covers(self._address) and (whole.kind == "array" or not length % whole.size)
            for whole in wholes
        )
        if not (is_whole or self._reads_up_to_member(array, wholes)) or self._copies_text():
            return False
        self.may_mean_struct = True
        if not self._sliced.is_store:
            return True
        source = self._source()
        if self._routine:  # bytes from a buffer are more often a name than a whole struct
            return source is None or self._run.code.globals_at(source)[:1] != [
                self._array_at(source)
            ]
        return source is not None or not self._sliced.access.value

    def _reads_up_to_member(self, array: Extent, wholes: list[Extent]) -> bool:
        """As a checksum does, which leaves out the member that holds it."""
        stop = self._swept.stop
        is_bytewise = self._routine or (self._sliced.access.size == 1 and self._is_in_callee())
        if self._sliced.is_store or not is_bytewise or stop <= array.address + array.size + 1:
            return False
        members = (part for part in self._objects_at(stop) if not part.name.endswith("]"))
        return any(w.covers(stop) for w in wholes) and any(m.address == stop for m in members)

    def _is_in_callee(self) -> bool:
        """Whether it is all the work of one call, which need not know what it was given."""
        run, step = self._run, self._sliced.step
        call = run.calls.at(step)
        given = (run.flow.read(call.start + 1, register) for register in run.code.arguments)
        is_given = self._swept.start in given and call.start < run.sweep(self._sliced.use)[0].step
        return is_given or bool(run.lines.inlining(step))

    def _copies_text(self) -> bool:
        """Whether a loop over bytes went on until it had read a zero, which it did not store."""
        run, load = self._run, self._feeding_load()
        if self._routine or not load or not self._sliced.is_store:
            return False
        last = run.sweep(load)[1]
        ending = run.execution.access(*last)
        is_later = last.step > run.sweep(self._sliced.use)[1].step
        return is_later and ending is not None and (ending.size, ending.value) == (1, 0)

    def _is_one_pass(self) -> bool:
        """Whether it is the work of a routine, of a loop that does nothing else, or of a callee."""
        first, last = self._run.sweep(self._sliced.use)
        is_tight = last.step - first.step <= _TIGHT_LOOP * len(self._swept)
        return bool(self._routine) or is_tight or self._is_in_callee()

    def _source(self) -> int | None:
        """Where the stored value was loaded from, if it is being copied."""
        if not (load := self._feeding_load()) or not (read := self._run.execution.access(*load)):
            return None
        first, last = self._run.sweep(load)
        return read.address if self._routine or first != last else None

    def _feeding_load(self) -> Use | None:
        flow = self._run.flow
        for register in flow.effect(self._sliced.node.definition).sources:
            found = flow.definition(self._sliced.step, register)
            for slot in flow.effect(found).sources if found else ():
                if found and isinstance(slot, int):
                    return Use(found.step, slot)
        return None


def _shape(part: Extent) -> str:
    return re.sub(r"\[\d+\]", "[]", part.name)
