"""What a loop or a routine went over, which shows whether it meant an array or its struct."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.checkers.inspection import SlicedAccess
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use
from unconcealer.causes.run.provenance import Pointer
from unconcealer.causes.trails import is_initialising
from unconcealer.core.program import Extent
from unconcealer.runtimes.libc import length_argument

_TIGHT_LOOP = 8  # steps to a byte


class Traversal:
    """Machine code keeps no types, so this is all from addresses and from how they were made."""

    def __init__(self, run: Run, sliced: SlicedAccess, pointer: Pointer) -> None:
        self._run = run
        self.sliced = sliced
        self.pointer = pointer
        self.address = sliced.victim.address
        self.routine = run.pointers.bulk_routine(sliced.step)
        self.may_mean_struct = False

    def objects_at(self, address: int) -> list[Extent]:
        if self.pointer.block:
            return self._run.layouts.parts(self.pointer.block, address)
        return self._run.objects_at(address, self.pointer.frame, self.pointer.taken)

    def array_at(self, address: int) -> Extent | None:
        """The one whose plain element is there. A symbol with no type may be one."""
        path = self.objects_at(address)
        if path and path[-1].kind == "unknown" and path[-1].size > 1:
            return path[-1]
        return path[-2] if len(path) > 1 and path[-2].kind == "array" else None

    @cached_property
    def swept(self) -> range:
        """What the whole loop or routine went over. Empty for a string routine."""
        run, access = self._run, self.sliced.access
        if routine := self.routine:
            function = run.code.function_at(run.calls.entry_point(routine) or 0)
            position = length_argument(function.name) if function else None
            length = position and run.flow.read(routine.start + 1, run.code.arguments[position])
            return range(self.pointer.anchor, self.pointer.anchor + (length or 0))
        first, last = (run.execution.access(*use) for use in run.sweep(self.sliced.use))
        return range((first or access).address, (last or access).address + access.size)

    def means_struct(self, array: Extent) -> bool:
        """A pointer to a struct's first member is also one to the struct, which may be meant."""
        path = self.objects_at(array.address)
        wholes = [p for p in path if p.address == array.address and p.size > array.size]
        is_through = self.swept and self.swept.start < array.address + array.size
        length = self.swept.stop - array.address if is_through and self._is_one_pass() else 0
        is_whole = length and any(
            self._is_in_series(whole, path) and (whole.kind == "array" or not length % whole.size)
            for whole in wholes
        )
        if not (is_whole or self._reads_up_to_member(array, wholes)) or self._copies_text():
            return False
        self.may_mean_struct = True
        if not self.sliced.is_store:
            return True
        source = self._source()
        if self.routine:  # bytes from a buffer are more often a name than a whole struct
            return source is None or self._run.code.globals_at(source)[:1] != [
                self.array_at(source)
            ]
        return source is not None or not self.sliced.access.value

    def shares_slot(self, local: Extent) -> bool:
        """With a larger local that is in scope. One register may point to both in turn."""
        run, frame = self._run, self.pointer.frame
        if not frame or frame.end < self.sliced.step:
            return False
        meant, debug = self.objects_at(local.address)[:1], run.code.program.debug
        return any(
            [other] != meant and other.covers(local.address)
            for step in (self.pointer.taken, run.calls.leading_to(self.sliced.step, frame))
            for other in run.objects_at(self.address, frame, step)[:1]
            if other.name in debug.local_names(run.execution.pc(step))
        )

    def began_in(self, variable: Extent) -> bool:
        """Of a compiled store, as a driver's is that fills a buffer."""
        is_store = self.sliced.is_store and self._run.code.model.has_null
        return is_store and self.ever_meets(variable)

    def may_go_by_table(self, array: Extent) -> bool:
        """To a member of the struct that has the array."""
        wholes = self.objects_at(array.address)[:1] if self.pointer.is_tabled else []
        return any(whole.kind == "struct" and whole.covers(self.address) for whole in wholes)

    def may_mean_other(self, array: Extent) -> bool:
        """An array's start is also that of the struct it begins, and the end of what lies before.

        The instruction shows which it means by going up to the last byte of one, and no further.
        """
        size, path = self.sliced.access.size, self.objects_at(self.address)
        if self.address < array.address:
            if not path and self.pointer.frame and self.pointer.anchor == array.address:
                debug, pc = self._run.code.program.debug, self._run.execution.pc(self.pointer.taken)
                return debug.has_unplaced_locals(pc) and not self.ever_meets(array)
            ends = (part.address + part.size for part in path if part.kind == "array")
            is_at_end = any(0 <= self.pointer.anchor - end <= size for end in ends)
            return is_at_end and not self.ever_meets(array)
        ends = (p.address + p.size for p in path if p.address == array.address)
        return not self._copies_text() and any(
            end - size in self._addresses and end not in self._addresses
            for end in ends
            if end > array.address + array.size + max(size, array.element_size)
        )

    def may_have_offset_index(self, array: Extent) -> bool:
        """In `a[c - '0']` a compiler moves the constant into the base, which then lies anywhere.

        So an instruction that keeps within another array, and never meets this one, may mean that.
        """
        other = next((p for p in self.objects_at(self.address) if p.kind == "array"), None)
        if not other or other.address <= self.pointer.anchor:
            return False
        if self.routine:
            argument = self._run.code.arguments[not self.sliced.is_store]
            given = self._run.flow.read(self.routine.start + 1, argument) or 0
            return given == other.address or (
                other.covers(given)
                and (self.pointer.anchor != array.address or bool(self.pointer.frame))
            )
        if self.ever_meets(array):
            return False
        is_next = (self.pointer.anchor, self.address) == (array.address, array.address + array.size)
        is_alike = array.kind == "array" and self.sliced.access.size in (
            array.element_size,
            min(array.element_size, self._run.code.word_size),
        )
        has_gone_on = self.swept.start == self.address and len(self.swept) > array.element_size
        return not (is_next and is_alike) or (has_gone_on and other.covers(self.swept.stop - 1))

    def may_mean_section(self) -> bool:
        """Its first variable has the address that a checksum of the image, or of all data, has."""
        program, swept = self._run.code.program, self.swept
        is_image = any(swept.start == span.start for span in program.read_only)
        labels = {symbol.address for symbol in program.symbols if symbol.kind == "label"}
        edges = labels | {at for span in program.writable for at in (span.start, span.stop)}
        return is_image or {swept.start, swept.stop} <= edges

    def may_fill_struct(self, array: Extent) -> bool:
        """Whether it could be meant for a part of the struct that the array begins."""
        path = self.objects_at(self.address)
        structs = [p for p in path if p.kind == "struct" and p.address == array.address]
        is_bytewise = self.sliced.access.size == 1 and not self.routine
        if not structs or self._copies_text():
            return False
        if (self.routine or (is_bytewise and self._is_in_callee())) and self._ends_at_member(array):
            return True
        return is_bytewise and self.sliced.is_store and self._is_sole_source(array, structs[0])

    def clears_rest(self) -> bool:
        """Of a struct, as for a partial initialiser. LLVM also joins the clearing of neighbours."""
        if not self.routine or self.sliced.access.value:
            return False
        if not self._run.code.program.debug.has_lines_for_constants(
            self._run.execution.pc(self.routine.start)
        ):
            last = self.objects_at(self.swept.stop - 1)
            if last and last[:1] == self.objects_at(self.swept.start)[:1]:
                return any(
                    part.address + part.size == self.swept.stop
                    for part in last
                    if "]" not in part.name[-1:]
                )
        wholes = (part for part in self.objects_at(self.swept.start) if part.kind == "struct")
        return any(whole.address + whole.size == self.swept.stop for whole in wholes)

    @cached_property
    def _addresses(self) -> NDArray[np.int64]:
        """Of the instruction's access, in all its turns while the variable lived."""
        execution, (step, slot) = self._run.execution, self.sliced.use
        turns = execution.instances(execution.site_of[step])
        if frame := self.pointer.frame:
            turns = turns[(turns >= frame.start) & (turns <= max(frame.end, step))]
        return execution.addresses_of(turns, slot)

    def ever_meets(self, array: Extent) -> bool:
        starts = self._addresses
        return bool(((starts >= array.address) & (starts < array.address + array.size)).any())

    def _reads_up_to_member(self, array: Extent, wholes: list[Extent]) -> bool:
        """As a checksum does, which leaves out the member that holds it."""
        is_bytewise = self.routine or (self.sliced.access.size == 1 and self._is_in_callee())
        if self.sliced.is_store or not is_bytewise:
            return False
        return any(w.covers(self.swept.stop) for w in wholes) and self._ends_at_member(array)

    def _ends_at_member(self, array: Extent) -> bool:
        stop = self.swept.stop
        members = (part for part in self.objects_at(stop) if not part.name.endswith("]"))
        return stop > array.address + array.size + 1 and any(m.address == stop for m in members)

    def _is_in_series(self, whole: Extent, path: list[Extent]) -> bool:
        """Whether the address is in it, or in a later element of its array."""
        holders = (outer for outer, inner in pairwise(path) if inner == whole)
        return next((p for p in holders if p.kind == "array"), whole).covers(self.address)

    def _is_sole_source(self, array: Extent, struct: Extent) -> bool:
        """Of several members after the array, as a receiver is that gets a byte at a time."""
        run, execution = self._run, self._run.execution
        rest = range(array.address + array.size, struct.address + struct.size)
        rows = execution.rows_at(rest, 0, execution.last, True)
        steps, own = execution.rows.steps[rows], execution.site_of[self.sliced.step]
        reach = execution.rows.addresses[rows][execution.site[steps] == own].max(initial=0)
        sizes = (part.size for part in self.objects_at(rest.start) if part.address == rest.start)
        if reach < rest.start + max([run.code.word_size, *sizes]):
            return False
        newest = dict(zip(execution.site[steps].tolist(), steps.tolist(), strict=True))
        return not any(run.code.program.loaded(rest.start, len(rest)) or b"") and all(
            site == own or run.lines.of_site(site) is None or is_initialising(run, step)
            for site, step in newest.items()
        )

    def _is_in_callee(self) -> bool:
        """Whether it is all the work of one call, which need not know what it was given."""
        run, step = self._run, self.sliced.step
        call = run.calls.at(step)
        given = (run.flow.read(call.start + 1, register) for register in run.code.arguments)
        is_given = self.swept.start in given and call.start < run.sweep(self.sliced.use)[0].step
        return is_given or bool(run.lines.inlining(step))

    def _copies_text(self) -> bool:
        """Whether a loop over bytes went on until it had read a zero, which it did not store."""
        run, load = self._run, self._feeding_load()
        if self.routine or not load or not self.sliced.is_store:
            return False
        last = run.sweep(load)[1]
        ending = run.execution.access(*last)
        is_later = last.step > run.sweep(self.sliced.use)[1].step
        return is_later and ending is not None and (ending.size, ending.value) == (1, 0)

    def _is_one_pass(self) -> bool:
        """Whether it is the work of a routine, of a loop that does nothing else, or of a callee."""
        execution, (first, last) = self._run.execution, self._run.sweep(self.sliced.use)
        turns = execution.instances(execution.site_of[first.step])
        count = ((turns >= first.step) & (turns <= last.step)).sum()
        if not self.routine and count * self.sliced.access.size < len(self.swept):
            return False  # it has only picked some out
        is_tight = last.step - first.step <= _TIGHT_LOOP * len(self.swept)
        return bool(self.routine) or is_tight or self._is_in_callee()

    def _source(self) -> int | None:
        """Where the stored value was loaded from, if it is being copied."""
        if not (load := self._feeding_load()) or not (read := self._run.execution.access(*load)):
            return None
        first, last = self._run.sweep(load)
        return read.address if self.routine or first != last else None

    def _feeding_load(self) -> Use | None:
        flow = self._run.flow
        for register in flow.effect(self.sliced.node.definition).sources:
            found = flow.definition(self.sliced.step, register)
            for slot in flow.effect(found).sources if found else ():
                if found and isinstance(slot, int):
                    return Use(found.step, slot)
        return None
