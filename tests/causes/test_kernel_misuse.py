"""What a kernel forbids is put on the program's line."""

import pytest

from support.selection import quick_among

REASONS = {
    "RETURNS": "work returned, which a task must not",
    "IN_HANDLER": "calls osMessagePut in a handler",
    "LOCAL": "handlers have had that stack since the scheduler started",
    "NO_QUEUE": "`queue`, which was never set",
    "SMALL_STACK": "the stack grew out of its space",
    "NO_ROOM": "xTaskCreate found no room for 8000 bytes",
}


@pytest.mark.parametrize("scenario", quick_among(REASONS, "RETURNS"))
def test_the_line_is_named_with_its_reason(debugger, build, scenario):
    debugger.start(built := build("firmware/misuse.c", "m3", "-O0", (f"-DSCENARIO={scenario}",)))
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert REASONS[scenario] in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


@pytest.mark.full
@pytest.mark.parametrize("level", ["-Og", "-O2"])
def test_a_kernel_that_is_not_known_is_not_accused(debugger, build, level):
    debugger.start(build("firmware/own_kernel.c", "m3", level))
    assert debugger.check_run(until="finished", timeout=300)["findings"] == []


@pytest.mark.full
def test_a_race_under_it_is_not_put_on_its_critical_sections(debugger, build):
    debugger.start(built := build("firmware/own_kernel.c", "m3", "-Og", ("-DRACE",)))
    question = {"why": "count", "expect": "6000", "until": "finished"}
    cause = debugger.build_causal_chain(**question, timeout=300)["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == ("lost_update", built.line("race"))


def traps(build, scenario):
    flags = (f"-DSCENARIO={scenario}", f"-DHAS_KERNEL={scenario in ('OTHER_HANDLER', 'RETURNS'):d}")
    return build("firmware/traps.c", "rv32", "-Og", flags)


@pytest.mark.full
@pytest.mark.parametrize(
    ("scenario", "reason"),
    [
        ("SAME_CALL", "without moving its return address past the `ecall`"),
        ("OTHER_HANDLER", "the kernel needs its own"),
        ("RETURNS", "work returned, which a task must not"),
    ],
)
def test_what_comes_back_to_the_wrong_place_on_risc_v(debugger, build, scenario, reason):
    debugger.start(built := traps(build, scenario))
    cause = debugger.build_causal_chain(timeout=10)["root_cause"]
    assert reason in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


@pytest.mark.full
def test_a_loop_of_system_calls_is_not_stuck(debugger, build):
    debugger.start(traps(build, "STEPPED_OVER"))
    assert debugger.continue_execution(timeout=0.3)["state"] != "stuck"
