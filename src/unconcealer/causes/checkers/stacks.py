"""Stacks that grew out of their space. The line to name is the one that took most of it."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding, Memory, Value
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.lines import Line
from unconcealer.core.program import Extent

_DEEPEST = 1500  # frames
_SMALLEST_STACK = 96  # bytes, as are the rest
_LARGEST_EXCEPTION_FRAME = 160
_LONGEST_ADJUSTMENT = 6  # instructions
_FURTHEST_OVERSHOOT = 1 << 24
_WATERMARK, _EDGE = 32, 1024


def check(inspection: Inspection) -> Iterator[Finding]:
    run, symptom, last = inspection.run, inspection.symptom, inspection.run.execution.last
    if run.code.model.pushes_return_address:
        return
    yield from _pushes_below_ram(inspection)
    judged = set(run.calls.stack_switchers)
    for sliced in inspection.accesses:
        address = sliced.victim.address
        is_refused = sliced.use == symptom.access and symptom.problem == "protection"
        if not is_refused and not _is_taken(run, address, sliced.step):
            continue
        pointer = run.pointers.of_access(sliced.use)
        if not pointer or not pointer.frame or pointer.frame in judged:
            continue
        if not (run.flow.read(sliced.step, "sp") or 0) - _LARGEST_EXCEPTION_FRAME <= address:
            continue
        judged.add(pointer.frame)
        if is_refused or _is_below_own_stack(inspection, sliced.step, address):
            yield _blame(inspection, sliced.step, address, sliced.node)
    yield from _pushes_below_block(inspection)
    if symptom.problem == "stacking":
        yield _blame(inspection, last, run.flow.read(last, "sp") or 0, None)
    if inspection.failure.is_overflow_report:
        yield from _reported(inspection)


def _pushes_below_ram(inspection: Inspection) -> Iterator[Finding]:
    """Some boards lose them with no fault, and the program goes on with what it pops."""
    run, execution = inspection.run, inspection.run.execution
    for start in (region.start for region in run.code.context.board.memory if region.kind == "ram"):
        below = range(max(0, start - _FURTHEST_OVERSHOOT), start)
        for row in execution.rows_at(below, 0, execution.last, is_store=True)[:8].tolist():
            step, address = execution.rows.steps.item(row), execution.rows.addresses.item(row)
            sp = run.flow.read(step, "sp") or 0
            if not run.code.is_memory(address) and sp in below and sp - _EDGE < address:
                yield _blame(inspection, step, address, inspection.node_at(step))
                return


def _pushes_below_block(inspection: Inspection) -> Iterator[Finding]:
    """What lies there is the kernel's, and its damage may take any way to the failure."""
    run, execution = inspection.run, inspection.run.execution
    for start in (root.start + 1 for root in run.calls.roots[1:] if run.code.kernel):
        top = run.flow.read(start, "sp")
        if top and (block := run.heap.live_block_at(top - 1, start)):
            below = range(block.address - _EDGE, block.address)
            rows = execution.rows_at(below, start, execution.last, is_store=True)
            steps, threads = execution.rows.steps[rows], inspection.races.threads
            is_own = execution.uses_stack[execution.site[steps]] & (
                threads[steps] == threads[start]
            )
            for row in rows[is_own][:1].tolist():
                step, address = execution.rows.steps.item(row), execution.rows.addresses.item(row)
                yield _blame(inspection, step, address, inspection.node_at(step))


def _is_taken(run: Run, address: int, step: int) -> bool:
    """Whether an address is something else than free RAM."""
    is_in_block = run.heap.blocks and run.heap.live_block_at(address, step)
    return bool(not run.code.is_ram(address) or run.code.globals_at(address) or is_in_block)


def _is_stack(part: Extent) -> bool:
    return part.kind in ("array", "unknown") and part.size >= _SMALLEST_STACK


def _frames(run: Run, step: int) -> list[tuple[int, int]]:
    """The step that each function on the stack was at, with its `sp`. Innermost first."""
    frames = [(step, run.flow.read(step, "sp") or 0)]
    for activation in islice(run.calls.at(step).ancestry(), _DEEPEST):
        at = max(activation.start + (activation.kind == "root"), 0)
        if (top := _top_of_own_stack(run, activation, step)) is not None:
            return frames + [(at, top)] * (0 <= top - frames[-1][1] < _FURTHEST_OVERSHOOT)
        if (sp := run.flow.read(at, "sp")) is None:
            break
        limit = _LARGEST_EXCEPTION_FRAME if activation.kind == "handler" else _FURTHEST_OVERSHOOT
        if activation.kind == "handler" and step != activation.start:
            limit += _EDGE
        elif activation in run.calls.stack_switchers:
            limit = _EDGE
        if not 0 <= sp - frames[-1][1] < limit:
            break
        frames.append((at, sp))
    return frames


def _top_of_own_stack(run: Run, call: Activation, step: int) -> int | None:
    """If by that step it is on another stack than its caller, however near the two lie."""
    flow, execution = run.flow, run.execution
    switches = run.calls.stack_switchers.get(call, ())
    if switches := [at for at in switches if at < step and not _is_made_from_sp(run, at)]:
        is_plain = flow.assignment(switches[-1], "sp")
        is_upper_half = is_plain and not flow.effect(is_plain).sources  # the rest is added next
        after = min(switches[-1] + 1 + bool(is_upper_half), step)
        top = flow.read(after, "sp") if is_plain else _first_sp(run, switches[-1], step)
        return None if top == flow.read(switches[0], "sp") else top
    if call.kind != "handler" or call.start not in execution.frames:
        return None
    top = _first_sp(run, call.start, step)
    is_below_frame = top and 0 <= execution.frames[call.start][0].address - top <= _WATERMARK
    return None if is_below_frame else top


def _first_sp(run: Run, since: int, until: int) -> int | None:
    """The record shows which stack the core has chosen only when that is first used."""
    execution = run.execution
    uses = (at for at in range(since + 1, until + 1) if execution.uses_stack[execution.site[at]])
    return next((run.flow.read(at, "sp") for at in uses), None)


def _is_made_from_sp(run: Run, step: int) -> bool:
    """As it is to align it, or for an array of variable length."""
    made = run.flow.assignment(step, "sp")
    for _ in range(_LONGEST_ADJUSTMENT):
        source = next(iter(run.flow.effect(made).sources), None) if made else None
        if not made or not isinstance(source, str):
            break
        if source == "sp":
            return True
        made = run.flow.definition(made.step, source)
    return False


def _is_below_own_stack(inspection: Inspection, step: int, address: int) -> bool:
    run, task = inspection.run, inspection.failure.task_stack
    if _misplaced(run, step, address):
        return True
    top = _frames(run, step)[-1][1] - 1
    if address > top:
        return False
    if not run.code.is_memory(address):
        starts = (region.start for region in run.code.context.board.memory if region.kind == "ram")
        return any(0 < start - address < _FURTHEST_OVERSHOOT for start in starts)
    if task and top in task:
        return address < task.start
    if block := run.heap.live_block_at(top, step):
        return address < block.address
    for part in reversed(run.code.globals_at(top)):
        if _is_stack(part):
            return address < part.address
    return not run.code.globals_at(top)


def _reported(inspection: Inspection) -> Iterator[Finding]:
    """A kernel has noticed it: the push that last reached the stack's end is the one."""
    run, stack = inspection.run, inspection.failure.task_stack
    stores = [(s.step, s.victim.address) for s in inspection.accesses if s.is_store]
    if stack is not None:
        end = range(stack.start - _EDGE, stack.start + _WATERMARK)
        rows = run.execution.rows_at(end, 0, run.execution.last, is_store=True)[::-1]
        steps, addresses = run.execution.rows.steps[rows], run.execution.rows.addresses[rows]
        below = [(step, at) for step, at in stores if at < end.stop]
        stores = [*zip(steps.tolist(), addresses.tolist(), strict=True)][:_DEEPEST] + below
    lowest = 0 if stack is None else stack.start
    pushes = ((s, at) for s, at in stores if _is_in_stack(run, s, at, lowest))
    if nearest := [*islice(pushes, 64)]:
        step, address = min(nearest, key=lambda push: push[1])
        yield _blame(inspection, step, address, inspection.node_at(step))


def _is_in_stack(run: Run, step: int, address: int, end: int) -> bool:
    """Whether a store is to a stack that begins above an end. Another task's may lie below it."""
    height = address - (run.flow.read(step, "sp") or 0)
    return -_LARGEST_EXCEPTION_FRAME <= height < _EDGE and _frames(run, step)[-1][1] > end


def _blame(inspection: Inspection, step: int, address: int, node: Node | None) -> Finding:
    """What a library takes counts for the line that called it."""
    if misplaced := _misplaced(inspection.run, step, address):
        return Finding("stack_overflow", misplaced, node, step, is_certain=True)
    run, frames = inspection.run, _frames(inspection.run, step)
    taken, depths, steps = Counter[Line](), Counter[Line](), dict[Line, int]()
    for (at, sp), (_, above) in pairwise(frames):
        if placement := run.lines.place(at):
            taken[placement.line] += above - sp
            depths[placement.line] += placement.step == at
            steps.setdefault(placement.line, placement.step)
    outermost = [*run.calls.at(step).ancestry()][-1]  # or the local that overflowed would be named
    facts: Facts = {"victim": Memory(address, frame=outermost), "sp": Value(frames[0][1])}
    qualifier = "over " * (len(frames) > _DEEPEST)
    events = [
        Event("recursion", steps[line], facts | {"depth": f"{qualifier}{depths[line]}"})
        if depths[line] > 1
        else Event("large frame", steps[line], facts | {"bytes": size})
        for line, size in taken.most_common(3)
    ] or [Event("large frame", step, facts | {"bytes": "too many"})]
    reasons = filter(None, [inspection.graph.decision(events[0].step)])
    finding = Finding("stack_overflow", events[0], node, step, is_certain=True)
    finding.rivals = [event._replace(name="also deep") for event in events[1:]]
    block = run.heap.live_block_at(frames[-1][1] - 1, step) if run.code.kernel else None
    if block and block.size and block.allocation.start >= 0:
        finding.support = [Event("stack made", block.allocation.start, {"bytes": block.size})]
    finding.leads = {"recursion": list(reasons)} if events[0].name == "recursion" else {}
    return finding


def _misplaced(run: Run, step: int, address: int) -> Event | None:
    """The step that began the stack at its array's low end, so that all of it lies outside."""
    stacking = run.code.model.stacking
    pointers = ("sp", stacking.stack_pointer) if stacking else ("sp",)
    own = ("sp", *run.code.model.frame_pointers)
    is_setter = [
        any(e.target in pointers and e.sources and e.sources[0] not in own for e in site.effects)
        for site in run.execution.sites
    ]
    setters = run.execution.steps_where(is_setter)
    for setter in setters[setters < step][-1:].tolist():
        made = filter(None, (run.flow.assignment(setter, name) for name in pointers))
        for top in filter(None, map(run.flow.value, made)):
            arrays = [p for p in run.code.globals_at(top) if _is_stack(p) and p.address == top]
            below = range(top - _WATERMARK, top)
            has_room = not any(_is_taken(run, at, step) for at in below) or any(
                map(_is_stack, run.code.globals_at(top - 1))
            )
            if arrays and not has_room and top - _EDGE < address < top + _WATERMARK:
                return Event("misplaced stack", setter, {"object": arrays[0]})
    return None
