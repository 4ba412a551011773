"""What a compiler does on the way to a right result is no mistake."""

import pytest

from support.selection import quick_among

VARIABLES = ("previous", "scaled", "level", "micros", "noise", "upper")


@pytest.mark.parametrize("level", quick_among(["-Os", "-O2"], "-Os"))
@pytest.mark.parametrize("platform", quick_among(["m4", "m0", "rv32", "rv64"], "m4"))
def test_no_value_has_a_cause(debugger, build, platform, level):
    debugger.start(build("history/intermediates.c", platform, level))
    debugger.continue_execution(until="report")
    assert debugger.check_run()["findings"] == []
    assert "holds -100" in debugger.build_causal_chain(why="level")["summary"]
    for name in VARIABLES:
        for question in ({}, {"expect": "77"}):
            cause = debugger.build_causal_chain(why=name, **question)["root_cause"]
            assert not cause or (question and cause["kind"] == "wrong_value"), (
                name,
                cause["event"],
            )


@pytest.mark.full
def test_an_element_s_address_that_is_passed_on_has_not_overflowed(debugger, build):
    debugger.start(build("firmware/last_element.c", "m3", "-O0"))
    question = {"why": "shown", "expect": "5", "until": "finished"}
    suspects = debugger.build_causal_chain(**question, timeout=60)["suspects"]
    assert suspects
    assert "wrap_around" not in {suspect["kind"] for suspect in suspects}
