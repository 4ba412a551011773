"""validate_fix_hypothesis, on a race that no plain run shows."""

import pytest

from support import corpus
from support.selection import quick_among


def patch(debugger, address, new):
    original = debugger.read_memory(address=address, length=len(new) // 2)["data"]
    return [{"address": address, "original": original, "patched": new}]


def race(debugger, build, platform, deposits=1, delay=0):
    """Starts the program, and gives the question with the real fix."""
    question = {"description": "lock", "start": "begin", "until": "done"}
    if platform == "c64":
        debugger.start(built := build("history/race.s", "c64"))
        check, fix = "@(balance) - @(interest) == 10", patch(debugger, "lock", "78")
    else:
        flags = (f"-DDEPOSITS={deposits}", f"-DDELAY={delay}")
        debugger.start(built := build("history/race.c", platform, flags=flags))
        debugger.continue_execution(until="main")
        check = f"balance - interest == {10 * deposits}"
        fix = patch(debugger, "lock", debugger.read_memory(address="real_lock", length=4)["data"])
    return built, question | {"check": check, "patches": fix}


@pytest.mark.parametrize("platform", quick_among(["m3", "rv32", "c64"], "c64"))
def test_the_control_loses_an_update_and_the_real_fix_does_not(debugger, build, platform):
    built, question = race(debugger, build, platform)
    result = debugger.validate_fix_hypothesis(**question)
    assert result["verdict"] == "fixed"
    assert 0 < result["control"]["failures"] <= 4 < result["control"]["trials"]
    assert result["patched"]["failures"] == 0
    assert 0 <= built.line("RACE") - result["first_failure"]["interrupt_at"]["line"] <= 3
    assert "every one of" in result["varied"]


@pytest.mark.parametrize("board", quick_among(["m3", "rv32"], "rv32"))
def test_a_patch_that_does_nothing_is_not_a_fix_even_in_a_long_stretch(debugger, build, board):
    _, question = race(debugger, build, board, deposits=3, delay=9000)
    idle = {"patches": patch(debugger, "spare", "07000000"), "test_iterations": 10}
    result = debugger.validate_fix_hypothesis(**question | idle)
    assert result["verdict"] == "not_fixed"
    assert result["first_failure"]["variant"] == "patched"
    assert result["first_failure"]["trial"] > 1
    assert "beside accesses" in result["varied"]


def test_a_fault_that_no_trial_shows_is_not_reproduced(debugger, build):
    _, question = race(debugger, build, "m3")
    lenient = {"check": "balance >= 10", "test_iterations": 3}
    result = debugger.validate_fix_hypothesis(**question | lenient)
    assert result["verdict"] == "not_reproduced"
    assert result["control"] == {"trials": 3, "failures": 0}


@pytest.mark.full
def test_after_a_crash_the_patch_goes_in_at_main(debugger, tmp_path):
    debugger.start(corpus.all_cases()["loop_overrun"].build("m3", "-Og", tmp_path))
    assert debugger.continue_execution()["reason"] == "fault"
    fix = patch(debugger, "sample_count", "07000000")
    result = debugger.validate_fix_hypothesis(description="fewer", patches=fix, test_iterations=3)
    assert (result["verdict"], result["control"]["failures"]) == ("fixed", 3)


def test_a_wrong_original_is_refused(debugger, build):
    _, question = race(debugger, build, "m3")
    question["patches"][0]["original"] = "deadbeef"
    assert "not the `original`" in debugger.failure("validate_fix_hypothesis", **question)
