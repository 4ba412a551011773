"""Kernels that have stopped scheduling, and tasks that nothing will wake."""

import pytest

from support.selection import quick_among

CAUSES = {
    "CRITICAL": ("interrupt_masked", "left"),
    "SUSPENDED": ("starvation", "left"),
    "MASKED": ("interrupt_masked", "left"),
    "WATCHED": ("interrupt_masked", "left"),
    "NO_TICK": ("timer_stopped", "NO_TICK"),
    "TICK_OFF": ("timer_stopped", "TICK_OFF"),
    "NEGATIVE": ("wrap_around", "NEGATIVE"),
    "NEVER_ENABLED": ("interrupt_disabled", "NEVER_ENABLED"),
    "HOLDER": ("deadlock", "HOLDER"),
    "NO_ROOM": ("out_of_memory", "NO_ROOM"),
    "ASSERTED": ("assertion", "left"),
    "POLLS_HANDLER": ("interrupt_disabled", "POLLS_HANDLER"),
    "POLLS_TASK": ("endless_loop", "POLLS_TASK"),
    "POLLS_ENDED": ("endless_loop", "POLLS_ENDED"),
}


def start(debugger, build, scenario, is_fixed):
    flags = (f"-DSCENARIO={scenario}", f"-DFIXED={is_fixed:d}")
    debugger.start(built := build("firmware/scheduling.c", "m3", "-Og", flags))
    if scenario != "NO_ROOM" or is_fixed:
        debugger.continue_execution(until="worker")
    return built


@pytest.mark.parametrize("scenario", quick_among(CAUSES, "CRITICAL"))
def test_what_stopped_the_tasks_is_named(debugger, build, scenario):
    built = start(debugger, build, scenario, is_fixed=False)
    cause = debugger.build_causal_chain(timeout=40)["root_cause"]
    kind, marker = CAUSES[scenario]
    assert (cause["kind"], cause["location"]["line"]) == (kind, built.line(marker))


@pytest.mark.full
@pytest.mark.parametrize("scenario", CAUSES)
def test_the_corrected_program_is_idle(debugger, build, scenario):
    start(debugger, build, scenario, is_fixed=True)
    assert debugger.continue_execution(timeout=0.5)["state"] == "idle"


@pytest.mark.full
@pytest.mark.parametrize("scenario", ["LONG_WORK", "QUIET_WORK", "NO_DEADLINE"])
def test_work_with_no_ticks_and_a_wait_with_no_deadline_are_not_stuck(debugger, build, scenario):
    start(debugger, build, scenario, is_fixed=True)
    assert debugger.continue_execution(timeout=0.5)["state"] in ("working", "idle")


@pytest.mark.full
@pytest.mark.parametrize(
    "scenario",
    [
        "POLLS_POINTER",
        "POLLS_A_WHILE",
        "POLLS_COMMAND",
        "POLLS_ELEMENT",
        "OPTION_OFF",
        "KEEPS_ALIVE",
    ],
)
def test_a_poll_that_may_end_or_that_holds_nothing_up_is_idle(debugger, build, scenario):
    start(debugger, build, scenario, is_fixed=False)
    assert debugger.continue_execution(timeout=0.5)["state"] == "idle"
