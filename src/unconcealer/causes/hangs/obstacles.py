"""The step that put something in an interrupt's way. Each list of events is best first."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from unconcealer.arch.model import InterruptLine, Write
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Actor, Event, Value
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.sections import Section
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.run import Run
from unconcealer.causes.symptoms.settings import RecordedConfiguration
from unconcealer.core.target import Trap

_ENABLE_ARRAY = 0x40  # bytes
_MASK_WRITES, _CALLS_JUDGED, _COPIES = 256, 16, 12
_LONGEST_SEARCH = 200_000  # steps


def masking(run: Run, line: InterruptLine, wait: Event, tail: Tail | None = None) -> list[Event]:
    """Of nested critical sections, the one that began first is the one that has not ended.

    With a `tail`, it began before that, whose own sections may be too many to look through.
    """
    found = _first_maskings(run, run.execution.last)
    if tail:
        found = [step for step in found if step < tail.since] or _first_maskings(run, tail.onset)
    first = max(found, default=None)
    if first is None:
        run.execution.record.missing.append((Trap("execute", line.handler), wait.step))
        enabling = _control_writes(run, [line._replace(blockers=())])
        return [Event("never unmasked", enabling[-1].step if enabling else wait.step, wait.facts)]
    return Section.masked(run).unended(first, wait)


def _first_maskings(run: Run, step: int) -> list[int]:
    """One for each register that masks at a step."""
    model, found = run.code.model, list[int]()
    for register in model.mask_registers:
        first = None
        for write in _lasting_writes(run, register, step):
            masks = model.masks_interrupts(write)
            handler = run.calls.at(write.step).handler
            if masks is None or (handler and handler.has_returned and not model.stacking):
                continue
            if not masks:
                break
            first = write.step
        found += [] if first is None else [first]
    return found


def _lasting_writes(run: Run, register: str, step: int) -> Iterator[Write]:
    """Newest first. None between the saving of a mask and its restoring."""
    setup, graph = RecordedConfiguration(run), Graph(run)
    for _ in range(_MASK_WRITES):
        if not (write := next(setup.writes_before(register, step), None)):
            return
        made = [Node(found) for found in filter(None, [run.flow.assignment(write.step, register)])]
        copies = graph.slice(made, _COPIES, follows=lambda node: node.edge == "copy")[1:]
        saves = (n.step for n in copies if run.flow.effect(n.definition).sources == (register,))
        if (step := next(saves, write.step)) == write.step:
            yield write


def outranking(tail: Tail, scene: Scene, line: InterruptLine, wait: Event) -> list[Event]:
    run = tail.run
    calls = [*run.calls.at(wait.step).thread()]
    sites = [call.start for call in calls if call.kind in ("call", "tail")]
    sites.sort(key=lambda step: _also_runs_outside_handlers(run, step))
    if calls[-1].kind != "handler":
        entries = (frame.site for frame in scene.stack[1:2])
        run.execution.record.missing += [(Trap("execute", at), wait.step) for at in entries]
    priorities = RecordedConfiguration(run).stores(line.priority) if line.priority else []
    return [
        *(Event("waits in handler", step, wait.facts) for step in (*sites[:3], wait.step)),
        *(Event("priority", write.step, wait.facts) for write in priorities[-1:]),
    ]


def _also_runs_outside_handlers(run: Run, step: int) -> bool:
    """Then the call is sound, and the mistake was to come to it from a handler."""
    earlier = run.execution.instances(run.execution.site_of[step])[:_CALLS_JUDGED].tolist()
    return any(at < step and not run.calls.at(at).handler for at in earlier)


def disabling(run: Run, lines: Sequence[InterruptLine], wait: Event) -> Event:
    """Where none of its controls was ever written, the set-up that left them out is the place."""
    execution, facts = run.execution, {**wait.facts, "user": Actor(wait.step)}
    step = last_device_store(run, _first_turn(run, wait.step), _LONGEST_SEARCH)
    stores = RecordedConfiguration(run).stores(lines[0].priority) if lines[0].priority else []
    priorities = [w for w in stores if not run.code.is_in_kernel(execution.pc(w.step))]
    if writes := _control_writes(run, lines):
        entries = execution.steps_where(np.isin(execution.pcs, [line.handler for line in lines]))
        # The source has fired since then, so another of its registers has silenced it.
        if step is not None and len(entries) and writes[-1].step < entries[-1] < step:
            return Event("silenced", step, facts)
        if lines[0].priority and not any(_is_for(lines[0], write) for write in writes):
            return Event("never enabled", (priorities or writes)[-1].step, wait.facts)
        return Event("disabled", writes[-1].step, facts)
    if priorities and not lines[0].is_timer:
        step = priorities[-1].step
    if step is None:
        return Event("never set up", wait.step, wait.facts)
    return Event("never enabled", step, wait.facts)


def _is_for(line: InterruptLine, write: Write) -> bool:
    if line.enable_bit < 0 or write.value is None:
        return True
    return bool(write.value << 8 * (write.address % _ENABLE_ARRAY) & line.enable_bit)


def open_claim(run: Run, line: InterruptLine) -> Event | None:
    """Of a handler that has returned, and left its source shut out."""
    execution = run.execution
    reads = execution.rows.steps[execution.rows_at(line.claim, 0, execution.last, is_store=False)]
    if line.is_held_back and execution.has_gap(reads[-1] if len(reads) else -1, execution.last):
        trap = Trap("read", line.claim.start, len(line.claim))
        execution.record.missing.append((trap, execution.last))
    for step in reads[-1:].tolist():
        if not (handler := run.calls.at(step).handler) or not handler.has_returned:
            continue
        completions = RecordedConfiguration(run).stores(line.claim)
        if line.is_held_back and completions and completions[-1].step > handler.start:
            return Event("completed wrongly", completions[-1].step)
        if line.is_held_back or not (completions or run.flow.read(step, 0) == 0):
            return Event("never completed", step)
    return None


def left_raised(run: Run, handler: int, device: str, register: int, wait: Event) -> Event:
    """At the end of the handler's last run."""
    entries = run.execution.steps_where(run.execution.pcs == handler)[-1:].tolist()
    calls = [call for call in (run.calls.at(step).handler for step in entries) if call]
    if not calls:
        run.execution.record.missing.append((Trap("execute", handler), wait.step))
    steps = (step for call in calls for step in range(call.end, call.start, -1))
    own = (step for step in steps if not run.code.is_rom(run.execution.pc(step)))
    facts = {**wait.facts, "device": device, "address": Value(register)}
    return Event("device ignored", next(own, None) or wait.step, facts)


def has_run(run: Run, lines: Sequence[InterruptLine]) -> bool:
    """True too while the record cannot tell. What it lacks is searched for."""
    execution, handlers = run.execution, [line.handler for line in lines]
    return any(at in execution.pcs[1:] for at in handlers) or execution.may_lack_runs(handlers, -1)


def last_device_store(run: Run, before: int, within: int) -> int | None:
    """By the program proper."""
    execution, rows = run.execution, run.execution.rows_between(before - within, before)
    is_store = execution.rows.is_store[rows]
    steps, addresses = (
        execution.rows.steps[rows][is_store],
        execution.rows.addresses[rows][is_store],
    )
    stores = zip(steps[::-1].tolist(), addresses[::-1].tolist(), strict=True)
    uart = run.code.context.board.uart
    return next(
        (
            step
            for step, address in stores
            if run.code.model.is_device(address) and not run.calls.at(step).handler
            if not uart or address != uart.receive
            if not run.code.is_in_kernel(execution.pc(step))
        ),
        None,
    )


def _first_turn(run: Run, step: int) -> int:
    turns = run.execution.instances(run.execution.site_of[step])
    return int(turns[turns > run.calls.at(step).start][0])


def _control_writes(run: Run, lines: Sequence[InterruptLine]) -> list[Write]:
    """Oldest first."""
    setup = RecordedConfiguration(run)
    controls = (control for line in lines for control in line.blockers or line.controls if control)
    found = (setup.writes(c) if isinstance(c, str) else setup.stores(c) for c in controls)
    timers = (setup.stores(line.stopped_counter) for line in lines if line.stopped_counter)
    return sorted(chain(*found)) or sorted(chain(*timers))
