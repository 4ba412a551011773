"""A reset that comes again after every start."""

from unconcealer.causes.dependences import Graph
from unconcealer.causes.findings import Event, Facts, Finding, Value
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import TAIL, Tail
from unconcealer.causes.hangs.tasks import is_resting, wait_of
from unconcealer.causes.run import Run
from unconcealer.causes.run.races import Races
from unconcealer.causes.symptoms.assertions import tested
from unconcealer.causes.symptoms.settings import RecordedConfiguration
from unconcealer.causes.symptoms.symptom import Symptom

_AT_ONCE = 8  # steps


def request(run: Run) -> int | None:
    """The store by which the program asked for it. None for a watchdog's."""
    execution, code = run.execution, run.code
    rows = execution.rows_between(execution.last - _AT_ONCE, execution.last + 1)
    for row in reversed(range(rows.start, rows.stop)):
        address = execution.rows.addresses.item(row)
        if execution.rows.is_store[row] and code.model.is_reset_register(
            address, code.context.board
        ):
            return int(execution.rows.steps[row])
    # A store into a board's finisher is stopped before it is made.
    attempts = filter(None, (execution.access(*use) for use in execution.uses(execution.last)))
    board = code.context.board
    return execution.last if any(access.address == board.finisher for access in attempts) else None


def requested_reset(run: Run, graph: Graph, step: int) -> Symptom:
    """The line to name is the one beside the test that chose it."""
    symptom = tested(run, graph, Event("reset loop", step), step, "reset_loop")
    for test in symptom.seeds[-1:]:
        calls = (call.start for call in run.calls.at(step).thread() if call.start > test.step)
        cause, rivals = (
            Event("asks for reset", min(calls, default=step)),
            [Event("chose reset", test.step)],
        )
        symptom.findings.append(
            Finding("reset_loop", cause, test, step, support=rivals, rivals=rivals)
        )
    return symptom


def watchdog_reset(run: Run, scene: Scene) -> Symptom:
    """The line that had been running for longest is the one that took too long."""
    last, watchdog = run.execution.last, scene.peripherals.watchdog
    calls = [call.start for call in run.calls.at(last).thread() if call.kind in ("call", "tail")]
    stores = run.execution.rows.addresses[run.execution.rows.is_store]
    steps = run.execution.rows.steps[run.execution.rows.is_store]
    pairs = zip(steps[::-1].tolist(), stores[::-1].tolist(), strict=True)
    is_feed = watchdog.registers.__contains__ if watchdog else run.code.model.is_device
    fed = next((step for step, address in pairs if is_feed(address)), -1)
    slow = [start for start in calls if start > fed and last - start > (last - fed) // 2]
    tail = Tail(
        run, max(run.execution.moment(max(fed, 0)).time, run.execution.record.end.time - TAIL)
    )
    exits = [*filter(tail.is_own_exit, tail.tests)]
    causes = [Event("too slow", step) for step in (*slow[:2], *exits[:1], last)]
    if waits := _waits_of_feeders(run, scene, fed) if is_resting(tail, scene) else []:
        causes[:0] = waits
    elif watchdog and fed >= 0 and tail.loop and not slow and not exits:
        causes.insert(0, Event("last fed", fed))
    if watchdog:
        for write in RecordedConfiguration(run).stores(watchdog.registers)[-1:]:
            if write.value is not None and write.value not in watchdog.keys:
                facts: Facts = {"value": Value(write.value), "key": Value(watchdog.keys[0])}
                causes.insert(0, Event("wrong key", write.step, facts))
            elif watchdog.unfed:
                causes.insert(0, Event("partly fed", write.step, {"register": watchdog.unfed[0]}))
    cause, *rivals = causes
    finding = Finding("reset_loop", cause, None, last, rivals=rivals)
    return Symptom(Event("watchdog", last), "reset_loop", findings=[finding])


def _waits_of_feeders(run: Run, scene: Scene, fed: int) -> list[Event]:
    """Of the task that last fed it. If none has, of each that may be meant to."""
    tasks = [task for task in scene.tasks if task.waiting_on and not task.waiting_on.is_own_work]
    waits = [wait_of(run, scene, task)._replace(name="waits unfed") for task in tasks]
    waits = sorted((w for w in waits if w.step < run.execution.last), key=lambda w: -w.step)
    threads = Races(run).threads
    return [wait for wait in waits if fed >= 0 and threads[wait.step] == threads[fed]] or waits
