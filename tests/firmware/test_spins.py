"""Assertions that call no reporter that a library has."""

import pytest

from support.selection import quick_among

MACROS = ["MASKED", "PLAIN", "CALLED"]


@pytest.mark.parametrize("platform", quick_among(["m3", "rv32", "f1"], "m3"))
@pytest.mark.parametrize("form", quick_among([*MACROS, "NAMED", "BLINKING", "IN_MAIN"], "PLAIN"))
def test_one_that_spins_is_a_crash_with_a_cause(build, debugger, form, platform):
    debugger.start(built := build("firmware/spins.c", platform, "-Og", (f"-DFORM={form}",)))
    stop = debugger.continue_execution(timeout=120)
    line = built.line("CHECK" if form in MACROS else form)
    assert (stop["reason"], stop["location"]["line"]) == ("assertion", line)
    cause = debugger.build_causal_chain(timeout=300)["root_cause"]
    assert cause["location"]["line"] == built.line("GUILTY")


@pytest.mark.full
@pytest.mark.parametrize("level", ["-Og", "-Os"])
@pytest.mark.parametrize(
    ("form", "last"), [("ENDED", "rest"), ("REPORTED", "count_errors_and_rest")]
)
def test_a_programs_last_loop_is_none(build, debugger, form, last, level):
    debugger.start(build("firmware/spins.c", "m3", level, (f"-DFORM={form}",)))
    debugger.continue_execution(until=last, timeout=120)
    assert debugger.continue_execution(timeout=0.5)["state"] == "idle"


@pytest.mark.full
@pytest.mark.parametrize("level", ["-Og", "-O2"])
@pytest.mark.parametrize("question", [{}, {"expect_output": "all served"}])
def test_a_wait_in_the_main_loop_decides_nothing(build, debugger, question, level):
    debugger.start(
        built := build("firmware/super_loop.c", "m3", level, ("-DTRAP",) * len(question))
    )
    diagnosis = debugger.build_causal_chain(**question, timeout=120)
    lines = [link["location"]["line"] for link in diagnosis["chain"]]
    assert lines[0] == built.line("TRAP" if question else "CHECK")
    assert not any(
        "delay" in link["event"] and "test" in link["event"] for link in diagnosis["suspects"]
    )
