"""Accesses that left the variable, or the array in it, that their pointer was made for."""

import re
from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection, SlicedAccess
from unconcealer.causes.checkers.leads import has_leapt, overlong_call, steering
from unconcealer.causes.checkers.races import is_kernels
from unconcealer.causes.checkers.traversals import Traversal
from unconcealer.causes.checkers.wrapped_stacks import is_on_software_stack
from unconcealer.causes.findings import Actor, Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.heap import Block
from unconcealer.causes.run.lines import is_compiled
from unconcealer.causes.run.provenance import Pointer
from unconcealer.causes.trails import is_initialising
from unconcealer.core.program import Extent

_LARGEST_ELEMENT, _SMALLEST_TABLE = 1024, 32
_TAKES_STRING = re.compile(r"printf$|puts$|^str(?!n)")


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for sliced in (*inspection.accesses, *_first_reads(inspection)):
        pointer = run.pointers.of_access(sliced.use)
        if not pointer or not pointer.varies:
            continue
        if pointer.block and not _is_in_struct(run, pointer.block, sliced):
            continue
        is_byte_pointer = len(run.execution.operand(sliced.use).base) > 1
        if is_byte_pointer and not sliced.is_store:  # reading on past a label is everyday work
            continue
        if is_byte_pointer and is_on_software_stack(run, sliced.use):
            continue
        if not run.execution.operand(sliced.use).base and _is_runtimes(run, sliced.step):
            continue  # it names the place itself, in a table of its own that has several labels
        if is_kernels(run, sliced.step) and not run.lines.place(sliced.step):
            continue
        if _is_librarys(run, pointer, sliced.step):
            continue  # the C library keeps within its own variables
        traversal = Traversal(run, sliced, pointer)
        overrun = _overrun_object(run, traversal)
        if not overrun or (sliced.is_store and is_initialising(run, sliced.step)):
            continue
        if is_kernels(run, sliced.step) and not _is_handed_over(run, pointer, overrun):
            continue  # it walks tables that the linker has put together from single variables
        if pointer.block and overrun.size == overrun.element_size:
            continue  # `data[1]` ends a struct that is allocated with room for more
        is_counted = traversal.routine and traversal.swept
        if is_counted and run.code.model.has_null and traversal.may_mean_section():
            continue
        address, size = sliced.victim[:2]
        if not sliced.is_store and _is_word_scan(run, traversal, overrun):
            continue
        if has_leapt(inspection, sliced.use, overrun.address) or traversal.shares_slot(overrun):
            continue
        is_doubtful = traversal.may_mean_struct or traversal.may_mean_other(overrun)
        is_doubtful |= run.code.model.has_null and traversal.may_have_offset_index(overrun)
        is_doubtful |= traversal.may_go_by_table(overrun)
        is_harmless = not sliced.is_store and not inspection.symptom.kind
        if is_harmless and (
            is_doubtful or (run.code.model.has_null and traversal.may_mean_section())
        ):
            continue  # no failure bears it out
        if is_harmless and _runs_into_table(run, sliced, overrun):
            continue
        if not inspection.nodes and traversal.may_fill_struct(overrun):
            continue  # nor does a wrong value
        overrun = _nearest_like(traversal, overrun)
        facts: Facts = {
            "verb": "wrote" if sliced.is_store else "read",
            "side": "past the end" if address >= overrun.address else "before the start",
            "object": overrun,
            "object_size": overrun.size,
            "offset": address - overrun.address,
            "address": Value(address),
            "victim": Memory(address, size, pointer.frame),
        }
        event = blamed = Event("overrun" if sliced.is_store else "over-read", sliced.step, facts)
        if overlong := overlong_call(inspection, sliced.use, overrun):
            call, length = overlong
            told: Facts = {"callee": Actor(call.start + 1), "given_length": length}
            if call.end < sliced.step:
                told |= {"callee": Actor(sliced.step), "keeper": Actor(call.start + 1)}
            blamed = Event(event.name, call.start, facts | told)
        is_explaining_read = inspection.nodes and not (overlong or sliced.is_store)
        filling = _filling(run, sliced, overrun) if is_explaining_read else None
        blamed = Event("filled up", filling, facts) if filling else blamed
        yield Finding(
            "out_of_bounds_write" if sliced.is_store else "out_of_bounds_read",
            blamed,
            sliced.node,
            broken_at=sliced.step,
            is_certain=sliced.is_store and not (is_doubtful or traversal.clears_rest()),
            support=[event] * bool(overlong or filling),
            rivals=[event] * bool(filling),
            leads={"bound": steering(inspection, sliced.use)},
        )


def _runs_into_table(run: Run, read: SlicedAccess, table: Extent) -> bool:
    """In assembly one table may end with the next, as a sine's does with the cosine's."""
    line, end = run.lines.of_site(run.execution.site_of[read.step]), table.address + table.size
    following, address = run.code.globals_at(end), read.access.address
    if table.kind != "unknown" or is_compiled(line):
        return False
    if not following or not following[0].covers(address) or following[0].size < table.size:
        return False
    stores = run.execution.rows_at(range(table.address, address + 1), 0, read.step, is_store=True)
    return table.size >= _SMALLEST_TABLE and not len(stores)


def _filling(run: Run, read: SlicedAccess, array: Extent) -> int | None:
    """The store to the last byte of an array that is taken for a string, and has no zero."""
    own, end = run.lines.place(read.step), array.address + array.size
    call = run.calls.started_at(own.step) if own and own.step != read.step else None
    routine = run.function_at(call.start + 1) if call else None
    if not routine or not _TAKES_STRING.search(routine.name) or read.access.address < end:
        return None
    text = run.execution.held_at(read.step, array.address, array.size)
    if array.element_size != 1 or not text or 0 in text:
        return None
    store = run.execution.last_stores(read.step, end - 1, 1)[0].step
    return None if is_initialising(run, store) else store


def _is_in_struct(run: Run, block: Block, sliced: SlicedAccess) -> bool:
    """What leaves the block, or meets it when it is freed, is for the heap's own checkers."""
    is_inside = block.is_live(sliced.step) and block.covers(*sliced.access[:2])
    return is_inside and not run.heap.operation_at(sliced.step) and bool(run.layouts.of(block))


def _is_handed_over(run: Run, pointer: Pointer, overrun: Extent) -> bool:
    """Whether the program gave a kernel the object, or may have given it the index."""
    is_programs = pointer.taken >= 0 and not is_kernels(run, pointer.taken)
    return is_programs or pointer.block is not None or overrun.kind == "array"


def _is_librarys(run: Run, pointer: Pointer, step: int) -> bool:
    if pointer.frame:
        owner = run.calls.entry_point(pointer.frame)
        return bool(owner and run.code.is_library(owner))
    if pointer.taken < 0:
        return False
    if is_kernels(run, pointer.taken):  # it indexes by what it is given, but keeps no such pointer
        return run.calls.at(pointer.taken).end < step
    return run.lines.of_site(run.execution.site_of[pointer.taken]) is None


def _is_word_scan(run: Run, traversal: Traversal, text: Extent) -> bool:
    """The C library reads a string by the word, and a word ahead."""
    step, access = traversal.sliced.step, traversal.sliced.access
    is_counted = traversal.routine and traversal.swept
    is_near = (
        text.address - access.size < access.address < text.address + text.size + 2 * access.size
    )
    is_library = run.lines.of_site(run.execution.site_of[step]) is None
    return is_library and access.size > 1 and is_near and not is_counted


def _is_runtimes(run: Run, step: int) -> bool:
    """With no lines, all of a cc65 program may be. Its start-up code has those of the variables."""
    program, pc = run.code.program, run.execution.pc(step)
    is_c, once = (program.symbols.named(name) for name in ("callmain", "__ONCE_RUN__"))
    is_unknown = not program.debug.line_near(pc) or (once and pc >= once.address)
    return run.code.is_library(pc) or bool(is_c and is_unknown)


def _first_reads(inspection: Inspection) -> Iterator[SlicedAccess]:
    """Of the loops that a wrong value was summed up in. The nearest accesses are their last."""
    execution = inspection.run.execution
    reads = (s for s in inspection.accesses if not s.is_store and not s.node.controls)
    for sliced in {(execution.site_of[s.step], s.use.slot): s for s in reads}.values():
        first = inspection.run.sweep(sliced.use)[0] if inspection.failure.is_wrong else sliced.use
        access, node = execution.access(*first), inspection.node_at(first.step)
        if first != sliced.use and access and node and not node.controls:
            yield SlicedAccess(first, access, False, node, access)


def _overrun_object(run: Run, traversal: Traversal) -> Extent | None:
    anchor, here = traversal.pointer.anchor, traversal.objects_at(traversal.address)
    first = traversal.swept.start
    start = first if first != traversal.sliced.access.address else anchor
    behind = next(iter(traversal.objects_at(traversal.pointer.base)), None)
    if behind and behind.address == traversal.pointer.base > anchor and behind in here:
        return None  # it reaches back from an element of that very array
    if here and "[" in here[-1].name and not traversal.routine:
        bases = (anchor, start, traversal.pointer.base)
        alike = (part for at in bases for part in traversal.objects_at(at)[-1:])
        if any(_shape(part) == _shape(here[-1]) for part in alike):
            return None
    if arrays := _arrays_meant(run, traversal, anchor, start):
        if any(_shape(part) == _shape(array) for part in here for array in arrays):
            return None
        return None if traversal.means_struct(arrays[0]) else arrays[0]
    variable = next(iter(traversal.objects_at(anchor)), None)
    if not variable or variable.covers(traversal.address):
        return None
    if not run.code.model.has_null and anchor != variable.address and start != anchor:
        return None
    if variable.size <= 1 and not (variable.kind == "scalar" and traversal.began_in(variable)):
        return None  # a mere label
    is_sure = traversal.routine or (variable.covers(start) and first == start)
    # An anchor just before an array, or at its end, is a compiler's way to index it.
    is_beside = any(
        part.address - 2 * part.element_size <= anchor <= part.address + part.size
        for part in here
        if part.kind == "array"
    )
    is_first = 0 <= anchor - variable.address < max(variable.element_size, 1)
    return variable if is_sure or (is_first and not is_beside) else None


def _arrays_meant(run: Run, traversal: Traversal, anchor: int, start: int) -> list[Extent]:
    """Likeliest first."""
    held, size = traversal.array_at(anchor), traversal.sliced.access.size
    if traversal.routine:
        return [held] if held else []
    if not run.code.model.has_null:
        # In `table-1,x` the base lies in whatever comes before the table.
        is_offset = held and anchor != held.address and not traversal.ever_meets(held)
        meant = traversal.array_at(anchor + 1) if is_offset else held
        return [meant] if meant and (meant != held or not is_offset) else []
    # An unrolled loop has anchors all over its array. It cannot have meant a plain member.
    here = traversal.objects_at(traversal.address)
    is_plain = bool(here) and all(part.kind != "array" for part in here)
    is_meant = held and (is_plain or anchor - held.address <= 2 * held.element_size)
    arrays = [held] if held and is_meant else []
    if not arrays or arrays[0].address != anchor:
        # In `a[i - 1]`, and in a loop that steps first, the anchor lies just before the array.
        following = traversal.array_at(anchor + size)
        arrays += [following] if following and following.address > anchor else []
    swept = traversal.array_at(start) if start != anchor else None
    return [*arrays, swept] if swept else arrays


def _nearest_like(traversal: Traversal, member: Extent) -> Extent:
    """An anchor lies in an enclosing array's first element, whichever one was meant."""
    lowest = max(member.address + member.size - 1, traversal.address - _LARGEST_ELEMENT)
    places = range(traversal.address, lowest, -1) if "[" in member.name else ()
    parts = (part for place in places for part in traversal.objects_at(place))
    return next((part for part in parts if _shape(part) == _shape(member)), member)


def _shape(part: Extent) -> str:
    return re.sub(r"\[\d+\]", "[]", part.name)
