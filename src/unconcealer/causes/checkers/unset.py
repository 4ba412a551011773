"""The store that never came: loads of what was not written in its object's lifetime."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from unconcealer.causes.checkers.inspection import Inspection, SlicedAccess
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Actor, Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.heap import Block
from unconcealer.causes.run.provenance import Pointer
from unconcealer.causes.trails import is_initialising
from unconcealer.core.program import Extent, SourceLine

_KINDS_KEPT = ("bad_pointer", "null_pointer", "divide_by_zero")
_INITIALISERS, _NODES_JUDGED = 64, 200
_LOOKAHEAD = 60  # steps


class Lifetime(NamedTuple):
    """Of an object that begins unset."""

    owner: Block | Extent
    span: range
    start: int
    """The step at which it began."""


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    yield from _unset_registers(inspection)
    for rank, sliced in enumerate(inspection.accesses_of(inspection.nodes)):
        if sliced.is_store or sliced.use == inspection.symptom.access:
            continue
        if (
            run.code.kernel
            and run.calls.at(sliced.step).handler
            and not run.lines.place(sliced.step)
        ):
            continue  # it takes a new task's registers from slots that it has only reserved
        is_near = rank < _NODES_JUDGED
        for load in (sliced, *(_first_turn(run, sliced) if is_near else ())):
            lifetime = unset_object(inspection, load, may_be_local=is_near)
            if lifetime and _is_used(run, load, lifetime):
                yield _finding(inspection, load, lifetime)
                break


def _first_turn(run: Run, load: SlicedAccess) -> Iterator[SlicedAccess]:
    """A sum that was never started shows that only in its first turn, which a slice may lack."""
    execution, address = run.execution, load.access.address
    turns = execution.instances(execution.site_of[load.step])
    if turns.item(0) == load.step or run.code.globals_at(address):
        return
    pointer = run.pointers.of_access(load.use)
    if pointer and pointer.block:
        since = pointer.block.allocation.end
    elif pointer and pointer.frame:
        since = pointer.frame.start
    else:
        return
    turns = turns[(turns > since) & (turns < load.step)]
    for step in turns[execution.addresses_of(turns, load.use.slot) == address][:1].tolist():
        if access := execution.access(step, load.use.slot):
            yield load._replace(use=load.use._replace(step=step), access=access)


def unset_object(
    inspection: Inspection, load: SlicedAccess, may_be_local: bool = True
) -> Lifetime | None:
    run, (address, size, _) = inspection.run, load.access
    stores = run.execution.last_stores(load.step, address, size)
    newest = stores[0].step if stores else -1
    is_unknown = run.execution.has_gap(newest, load.step) or not run.code.is_ram(address)
    if is_unknown or inspection.graph.outside_write(load.use, newest):
        return None
    if run.heap.blocks and (block := run.heap.live_block_at(address, load.step)):
        return _unset_block(run, block, load, newest)
    if inspection.failure.is_expected and not load.node.controls and run.code.globals_at(address):
        return _left_out(run, load, newest)
    return _unset_local(run, load, newest) if may_be_local else None


def _finding(inspection: Inspection, sliced: SlicedAccess, lifetime: Lifetime) -> Finding:
    facts = unset_facts(inspection.run, sliced, lifetime) | {"user": Actor(sliced.step)}
    used = Event("unset field", sliced.step, facts)
    setters = _initialisers(inspection.run, lifetime, sliced)
    first, *rivals = (*(Event(name, step, facts) for name, step in setters), used)
    kind = _kind_of(inspection, sliced.node)
    return Finding(kind, first, sliced.node, sliced.step, support=rivals[-1:], rivals=rivals)


def unset_facts(run: Run, sliced: SlicedAccess, lifetime: Lifetime) -> Facts:
    address, size, _ = sliced.access
    if isinstance(lifetime.owner, Block):
        path = run.layouts.parts(lifetime.owner, address)
    else:
        pointer = run.pointers.of_access(sliced.use) or Pointer(address)
        path = run.objects_at(address, pointer.frame, pointer.taken)
    facts: Facts = {"object": lifetime.owner, "offset": address - lifetime.span.start}
    fields = [part for part in path if (part.address, part.size) == (address, size)]
    return {**facts, "field": fields[-1]} if fields else facts


def _kind_of(inspection: Inspection, node: Node) -> str:
    kind = inspection.symptom.kind
    return kind if node.is_carrier and kind in _KINDS_KEPT else "uninitialised"


def _unset_registers(inspection: Inspection) -> Iterator[Finding]:
    """A local that lives in a register holds, until it is set, what another function left there."""
    run, code = inspection.run, inspection.run.code
    for node in islice(inspection.nodes, _NODES_JUDGED if code.model.has_null else 0):
        register = run.flow.effect(node.definition).target
        if not node.user or node.edge == "control" or not isinstance(register, str):
            continue
        writer, reader = run.calls.at(node.step), run.calls.at(step := node.user.step)
        is_restored = bool(run.flow.loads(node.definition))
        if (
            writer is reader
            or reader.kind != "call"
            or register in ("pc", "sp", "flags", *code.model.fixed_registers)
            or register in code.model.float_registers
        ):
            continue
        if writer.start > reader.start:  # a callee: it may give a result, or restore a register
            is_meant = is_restored or register in (
                *code.arguments[:4],
                *code.model.preserved_registers,
            )
        else:
            is_meant = (
                register in code.arguments or run.flow.effect(node.definition).operation == "link"
            )
        is_save = any(o.base == ("sp",) for o in run.execution.semantics(step).operands)
        is_own = run.lines.of_site(run.execution.site_of[step]) is not None
        is_plain = not writer.handler and register not in code.model.mask_registers
        if is_own and is_plain and not is_meant and not is_save:
            event = Event("unset register", step, {"register": register})
            yield Finding(_kind_of(inspection, node), event, node.user, step)


def _is_used(run: Run, sliced: SlicedAccess, lifetime: Lifetime) -> bool:
    """Setting a bit-field loads its neighbours, set or not."""
    if isinstance(lifetime.owner, Extent) and lifetime.owner.kind == "scalar":
        return True
    user = sliced.node.user
    operation = run.flow.effect(user.definition).operation if user else "copy"
    return sliced.node.is_carrier or operation not in ("mask", "compute")


def _unset_block(run: Run, block: Block, sliced: SlicedAccess, newest: int) -> Lifetime | None:
    if newest > block.allocation.end or not block.contract.size:
        return None
    if run.heap.operation_at(sliced.step) and not block.resized:
        return None
    offset, span = sliced.access.address - block.address, range(block.address, block.end)
    # What a block had before it was resized is judged there, or where it was copied.
    while block.previous and offset < (block.previous.size or 0):
        if block.previous.address != block.address:
            return None
        block = block.previous
    if block.previous and block.previous.size is None:
        return None
    is_unset = newest <= block.allocation.end and not block.contract.clears
    return Lifetime(block, span, block.allocation.end) if is_unset else None


def _left_out(run: Run, load: SlicedAccess, newest: int) -> Lifetime | None:
    """A static is zero by rule. But one call set the members on both sides, and nothing this."""
    execution, (address, size, value) = run.execution, load.access
    whole = run.code.globals_at(address)[0]
    span = range(whole.address, whole.address + whole.size)
    if value != 0 or (newest >= 0 and not is_initialising(run, newest)):
        return None
    if len(execution.rows_at(range(address, address + size), newest + 1, execution.last, True)):
        return None
    sides = (at for at in (address - 1, address + size) if at in span)
    steps = [s.step for at in sides for s in execution.last_stores(load.step, at, 1)]
    if len(steps) != 2 or any(is_initialising(run, step) for step in steps):
        return None
    below, above = steps
    is_one_call = run.calls.at(below) is run.calls.at(above)
    is_by_name = execution.site_of[below] != execution.site_of[above]
    since = run.calls.at(below).start
    return Lifetime(whole, span, max(since, newest)) if is_one_call and is_by_name else None


def _unset_local(run: Run, sliced: SlicedAccess, newest: int) -> Lifetime | None:
    address, pointer = sliced.access.address, run.pointers.of_access(sliced.use)
    frame = pointer.frame if pointer else None
    if not pointer or not frame or frame.kind == "root" or frame.end < sliced.step:
        return None
    if run.execution.instruction(sliced.step).text.startswith("pop"):
        return None
    if (newest >= frame.start and not _makes_room(run, newest)) or run.code.globals_at(address):
        return None
    if address >= (run.flow.read(frame.start + 1, "sp") or 0):
        return None
    path = run.objects_at(address, frame, pointer.taken)
    if path and path[-1].kind == "struct" and run.pointers.bulk_routine(sliced.step):
        # Padding, which is copied with the rest. A word with no member at all has bit-fields.
        word = run.objects_at(address - address % run.code.word_size, frame, pointer.taken)
        if word[-1:] != path[-1:]:
            return None
    for local in path[:1]:
        return Lifetime(local, range(local.address, local.address + local.size), frame.start)
    is_own = run.calls.at(sliced.step) is frame and sliced.node.is_carrier
    if is_own and run.code.program.debug.has_unplaced_locals(run.execution.pc(sliced.step)):
        size = sliced.access.size
        local = Extent("a local", address, size, "unknown")
        return Lifetime(local, range(address, address + size), frame.start)
    return None


def _makes_room(run: Run, store: int) -> bool:
    """To save space, a compiler may grow a frame by pushing more registers than it must."""
    text = run.execution.instruction(store).text
    return text.startswith("push") and text.endswith("lr}")


def _initialisers(run: Run, lifetime: Lifetime, sliced: SlicedAccess) -> Iterator[tuple[str, int]]:
    """Fields are mostly set in their order, and by the call that sets the first of them.

    So the missing store belongs after that call's store to the field below it.
    """
    execution, address = run.execution, sliced.access.address
    rows = execution.rows_at(lifetime.span, lifetime.start + 1, sliced.step, True)[:_INITIALISERS]
    columns = (execution.rows.addresses[rows].tolist(), execution.rows.steps[rows].tolist())
    stores = [pair for pair in zip(*columns, strict=True) if not _makes_room(run, pair[1])]
    first = run.lines.place(stores[0][1]) if stores else None
    built_at = run.calls.at(first.step).end if first else sliced.step
    later = [pair for pair in stores if pair[1] > built_at and pair[0] < address]
    stores = [pair for pair in stores if pair[1] <= built_at]
    below = max((s for s in stores if s[0] < address), key=lambda s: (s[0], -s[1]), default=None)
    above = min((s for s in stores if s[0] > address), default=None)
    if below and run.pointers.bulk_routine(below[1]):
        yield "short fill", below[1]
    if below and (following := _next_line(run, below[1], sliced.step)) is not None:
        yield "missing store", following
    yield from (("neighbouring store", pair[1]) for pair in (below, above) if pair)
    yield from (("first initialiser", step) for _, step in stores[:1])
    if later:
        yield "later neighbour", max(later)[1]
    if stores and isinstance(lifetime.owner, Block):
        yield "unset block", lifetime.owner.allocation.start


def _next_line(run: Run, step: int, until: int) -> int | None:
    """The first step of a later line of the same function, its closing brace aside."""
    if not (placement := run.lines.place(step)) or not isinstance(placement.line, SourceLine):
        return None
    steps = run.calls.own_steps(run.calls.at(placement.step), placement.step, until)
    for later in islice(steps, _LOOKAHEAD):
        line = run.lines.of_site(run.execution.site_of[later])
        is_later = isinstance(line, SourceLine) and line > placement.line
        if is_later and not run.lines.is_epilogue(line):
            return later
    return None
