"""A blocked task that nothing will wake, though no other task is waiting for it."""

from unconcealer.arch.flow import is_in_empty_loop
from unconcealer.arch.model import InterruptLine
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Actor, Event, Facts, Value
from unconcealer.causes.hangs import obstacles, settings
from unconcealer.causes.hangs.conditions import FAR
from unconcealer.causes.hangs.partners import have_all_stopped
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tasks import is_long_ago, state_change, wait_of
from unconcealer.causes.hangs.users import Users
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.causes.run import Run


def silent_handler(run: Run, scene: Scene, users: Users) -> Verdict | None:
    """Only a handler serves what a task waits on, and its interrupt has never been let in."""
    waiters = [
        task
        for task in scene.tasks
        if task.waiting_on and task.waiting_on.is_endless and task.waiting_on.kind != "mutex"
    ]
    for task in waiters if waiters and _has_unused_handler(run, scene) else ():
        lines = users.serving_lines(task)
        enabled = [line for line in lines if line.is_enabled is not False]
        if not lines or (_may_come(scene, enabled) if enabled else users.may_enable(lines, task)):
            continue
        blocked, line = wait_of(run, scene, task), (enabled or lines)[0]
        if obstacles.has_run(run, lines) or not is_long_ago(run, blocked.step):
            continue
        facts: Facts = {
            "task": task.name,
            "object": blocked.facts["object"],
            "interrupt": run.code.interrupt_label(line.name),
            "handler": run.code.context.name_of(line.handler) or Value(line.handler),
        }
        wait = Event("blocked for handler", blocked.step, facts)
        cause, *rivals = (
            settings.making(run, scene.peripherals.silences[line.number], wait)
            if enabled
            else [obstacles.disabling(run, lines, wait)]
        )
        return stuck(wait, "interrupt_disabled", cause, rivals=rivals)
    return None


def _has_unused_handler(run: Run, scene: Scene) -> bool:
    off = {line.handler for line in scene.lines if line.is_enabled is False}
    has_work = (not is_in_empty_loop(run.code.context, handler) for handler in off)
    return bool(scene.peripherals.silences) or any(has_work)


def _may_come(scene: Scene, lines: list[InterruptLine]) -> bool:
    """Not if their peripherals will raise nothing, and nothing else could change that."""
    others = (line for line in scene.lines if line.is_enabled and not line.is_timer)
    return not have_all_stopped(scene) or any(
        line.is_pending or line.number not in scene.peripherals.silences
        for line in (*lines, *others)
    )


def negative_delay(run: Run, graph: Graph, scene: Scene, users: Users) -> Verdict | None:
    """A difference of two times that went below zero, and so is weeks away."""
    for task in (task for task in scene.tasks if task.is_far_from_waking):
        if any(value >= task.ticks_left for value in users.constants_passed(task)):
            continue  # it asked for that, and no search of the past is needed
        if (call := state_change(run, task)) is None:
            continue
        for register in run.code.arguments:
            ticks, origin = scene.read(run, call, register), graph.origin(call, register)
            whole = run.code.signed(ticks or 0)
            if origin and -FAR <= whole < 0 and _is_difference(run, scene, origin):
                facts: Facts = {"whole": whole, "user": Actor(call + 1)}
                wait = Event("long delay", call, {"task": task.name, "count": task.ticks_left})
                cause = Event("negative limit", origin.step, facts)
                return stuck(wait, "wrap_around", cause, [origin])
    return None


def _is_difference(run: Run, scene: Scene, node: Node) -> bool:
    """A deadline of -1 stands for "never"."""
    made = run.flow.effect(node.definition)
    if made.operation == "subtract" and made.sources:
        return run.code.signed(scene.read(run, node.step, made.sources[0]) or 0) != -1
    return made.operation == "add" and bool(made.sources)
