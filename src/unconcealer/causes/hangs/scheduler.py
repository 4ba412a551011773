"""A kernel that has stopped counting time, or that never started."""

from unconcealer.causes.findings import Event, Facts
from unconcealer.causes.hangs import obstacles
from unconcealer.causes.hangs.partners import has_input
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.sections import Section, taking_of
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.tasks import (
    is_long_ago,
    is_resting,
    last_write,
    others_may_run,
    programs_call,
    state_change,
)
from unconcealer.causes.hangs.verdict import IDLE, Verdict, stuck
from unconcealer.causes.run import Run
from unconcealer.causes.run.reach import reach
from unconcealer.runtimes.rtos.kernel import Kernel, Lock


def stopped_clock(tail: Tail, scene: Scene) -> Verdict | None:
    kernel, run = scene.kernel, tail.run
    count = kernel and kernel.tick_count
    if not kernel or not count or not others_may_run(scene) or tail.stores_to({count.start}):
        return None
    lock = next((lock for lock in scene.held_locks if not _is_released(tail, lock)), None)
    if lock:
        verdict = _kept_lock(tail, scene, kernel, lock, count)
    else:
        verdict = _masked_tick(tail, scene, count) or _missing_tick(tail, scene, count)
    last_tick = last_write(run, count) if verdict else None
    return verdict if last_tick is not None and is_long_ago(run, last_tick) else None


def refused_start(run: Run, scene: Scene) -> Verdict | None:
    """Asked of a program that has ended."""
    starter = scene.kernel and scene.kernel.starter
    symbol = run.code.program.symbols.named(starter) if starter else None
    if not symbol or scene.tasks:
        return None
    if not (calls := [call for call in run.calls.of(symbol.address) if call.has_returned]):
        return IDLE._replace(wants="start")
    call = calls[-1]
    if not any(call.start < failed.start < call.end for failed, _ in run.heap.failures):
        return None
    facts: Facts = {"callee": symbol.name}
    wait, cause = Event("not started", call.start, facts), Event("no room to start", call.start)
    return stuck(wait, "out_of_memory", cause)


def _is_released(tail: Tail, lock: Lock) -> bool:
    execution = tail.run.execution
    rows = execution.rows_at(lock.depth, tail.since, execution.last, is_store=True)
    return not execution.rows.values[rows].all()


def _waiting_call(tail: Tail, scene: Scene) -> int | None:
    """The program's last call in the tail by which the kernel took the running task for blocked."""
    execution = tail.run.execution
    marks = (task.mark for task in scene.tasks if task.state == "running" and task.mark)
    stores = [store for mark in marks for store in execution.last_stores(execution.last, mark, 1)]
    is_recent = stores and stores[0].step > tail.middle
    return programs_call(tail.run, stores[0].step) if is_recent else None


def _look_at_clock(tail: Tail, count: range) -> int | None:
    """By a loop that does nothing else."""
    execution = tail.run.execution
    steps = execution.rows.steps[execution.rows_at(count, tail.middle, execution.last, False)]
    steps = steps[tail.are_proper(steps)]
    return (
        programs_call(tail.run, steps.item(-1)) if len(steps) and not tail.makes_progress else None
    )


def _kept_lock(
    tail: Tail, scene: Scene, kernel: Kernel, lock: Lock, count: range
) -> Verdict | None:
    """Long work under a lock is no mistake, unless it waits, or the lock's taker has gone."""
    run, execution = tail.run, tail.run.execution
    kind = "interrupt_masked" if lock.masks_interrupts else "starvation"
    waiting = _waiting_call(tail, scene) or _look_at_clock(tail, count)
    wait = Event("no switches", waiting or execution.last, {"section": lock.section})
    for mark in (count.start, kernel.current):  # it was taken soon after the last tick or switch
        last_write(run, range(mark, mark + 1))
    section = Section.locked(run, lock.depth)
    taking = taking_of(run, lock)
    cause, *rivals = (
        [wait._replace(name=section.waits)] if taking is None else section.unended(taking, wait)
    )
    return (
        stuck(wait, kind, cause, rivals=rivals) if waiting or cause.name == section.left else None
    )


def _masked_tick(tail: Tail, scene: Scene, count: range) -> Verdict | None:
    """A task asks to wait, and goes on, since the switch is masked too; or it watches the clock."""
    tick = next((t for t in scene.lines if t.is_timer and t.is_masked and t.is_pending), None)
    if not tick or tail.handlers:
        return None
    if waiting := _waiting_call(tail, scene):
        wait = Event("switch masked", waiting, {"interrupt": tick.name})
    elif waiting := _look_at_clock(tail, count):
        wait = Event("clock masked", waiting, {"interrupt": tick.name})
    else:
        return None
    cause, *rivals = obstacles.masking(tail.run, tick, wait, tail)
    return stuck(wait, "interrupt_masked", cause, rivals=rivals)


def _missing_tick(tail: Tail, scene: Scene, count: range) -> Verdict | None:
    """A task waits for a time, and no interrupt that is on has code to count that."""
    run = tail.run
    if not (task := next((task for task in scene.tasks if task.ticks_left), None)):
        return None
    handlers = {line.handler for line in scene.lines}
    ways = {at: reach(run.code, at, run.fixed, enters_cases=True) for at in handlers}
    counters = [line for line in scene.lines if ways[line.handler].writes(count)]
    timers = [line for line in scene.lines if line.is_timer and line.is_enabled]
    is_hidden = any(ways[t.handler].goes_blindly or ways[t.handler].is_cut_short for t in timers)
    if is_hidden or any(line.is_enabled is not False for line in counters):
        return None
    if not counters and not timers:
        return None
    if counters and (has_input(scene) or not is_resting(tail, scene)):
        return None  # it may be off only until some work or a deep sleep has ended
    step = state_change(run, task) or run.execution.last
    line = (counters or timers)[0]
    wait = Event("no ticks", step, {"task": task.name, "interrupt": line.name})
    if counters:
        return stuck(wait, "timer_stopped", obstacles.disabling(run, counters, wait))
    entries = run.execution.steps_where(run.execution.pcs == line.handler)
    if not len(entries):
        return None
    return stuck(wait, "timer_stopped", Event("tick not passed on", entries.item(-1), wait.facts))
