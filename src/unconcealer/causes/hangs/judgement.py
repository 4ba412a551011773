"""Whether a program that has not crashed is working, idle or stuck, and if stuck, on what.

It is stuck only if the record shows that what it waits for cannot come. Any doubt counts for it.
"""

from unconcealer.arch.flow import is_asleep, is_in_empty_loop
from unconcealer.causes.dependences import Graph
from unconcealer.causes.hangs.counters import emptied_loop, untested_poll
from unconcealer.causes.hangs.float_limits import missed_float
from unconcealer.causes.hangs.links import lost_return_address
from unconcealer.causes.hangs.loops import judge_loop, stale_wait
from unconcealer.causes.hangs.pollers import vain_poll
from unconcealer.causes.hangs.runaways import runaway
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.scheduler import refused_start, stopped_clock
from unconcealer.causes.hangs.sleeps import judge_sleep
from unconcealer.causes.hangs.storms import repeated_trap, storm
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.tasks import blocked_timers, deadlock, forgotten_mutex
from unconcealer.causes.hangs.users import Users
from unconcealer.causes.hangs.verdict import IDLE, WORKING, Verdict
from unconcealer.causes.hangs.wakeups import negative_delay, silent_handler
from unconcealer.causes.run import Run


def judge(run: Run, graph: Graph, scene: Scene) -> Verdict:
    tail, users = Tail(run, scene.since), Users(run, scene)
    if found := (
        storm(tail, graph, scene)
        or repeated_trap(tail, graph, scene)
        or deadlock(run, scene, users)
        or stale_wait(run, graph, scene)
        or runaway(tail)
        or lost_return_address(tail)
        or forgotten_mutex(run, scene)
        or blocked_timers(run, scene)
        or stopped_clock(tail, scene)
        or negative_delay(run, graph, scene, users)
        or silent_handler(run, scene, users)
        or vain_poll(run, scene, users)
    ):
        return found
    is_in_doubt = bool(run.execution.record.missing and scene.tasks)
    verdict = _of_program(tail, graph, scene)
    return verdict._replace(wants="search") if is_in_doubt and not verdict.symptom else verdict


def _of_program(tail: Tail, graph: Graph, scene: Scene) -> Verdict:
    run, context = tail.run, tail.run.code.context
    pc = run.execution.record.last.address
    if is_in_empty_loop(context, pc):
        return emptied_loop(tail) or refused_start(run, scene) or IDLE
    sites = (run.execution.sites[site] for site in tail.sites_of(tail.steps))
    if any(run.code.model.reads_requests(site.instruction) for site in sites):
        return WORKING if tail.makes_progress else IDLE
    if is_asleep(context, pc) and not any(
        line.is_timer and line.is_enabled for line in scene.lines
    ):
        return judge_sleep(tail, graph, scene)
    return untested_poll(tail) or missed_float(tail, graph, scene) or judge_loop(tail, graph, scene)
