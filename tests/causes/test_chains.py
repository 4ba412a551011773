"""build_causal_chain on the planted bugs."""

import pytest

from support import client, corpus
from support.client import number

CASES = corpus.all_cases()


def builds():
    """The quick run has one build of every third case, taking platforms and levels in turn."""
    for turn, (name, case) in enumerate(CASES.items()):
        for index, (platform, level) in enumerate(case.builds):
            is_quick = turn % 3 == 0 and index == turn // 3 % len(case.builds)
            marks = () if is_quick else pytest.mark.full
            yield pytest.param(case, platform, level, marks=marks, id=f"{name}-{platform}{level}")


@pytest.mark.parametrize(("case", "platform", "level"), list(builds()))
def test_the_guilty_line_is_the_root_cause(debugger, tmp_path, case, platform, level):
    debugger.start(case.build(platform, level, tmp_path))
    assert debugger.continue_execution(timeout=120)["reason"] in ("fault", "lockup", "assertion")
    diagnosis = debugger.build_causal_chain()
    cause, summary = diagnosis["root_cause"], diagnosis["summary"]
    assert cause, summary
    assert (cause["location"]["line"], cause["kind"]) == (case.guilty_line, case.kind), summary
    assert cause["location"]["file"].endswith(case.source.name)
    times = [link["time"] for link in diagnosis["chain"]]
    assert times == sorted(times, reverse=True)


@pytest.mark.full
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_corrected_build_has_no_root_cause(debugger, tmp_path, case):
    debugger.start(case.build(*case.builds[-1], tmp_path, corrected=True))
    diagnosis = debugger.build_causal_chain(timeout=0.6)
    assert diagnosis["root_cause"] is None
    assert diagnosis["summary"].startswith("No crash")


@pytest.mark.parametrize(
    ("name", "board"), [("strcpy_smash", "lm3s"), ("loop_overrun", "rv64"), ("irq_vector", "c64")]
)
def test_over_stdio_it_runs_to_the_crash_itself_and_leaves_the_session(tmp_path, name, board):
    case = CASES[name]
    with client.over_stdio(mode="legacy") as debugger:
        start = debugger.start(case.build(board, "-Og", tmp_path))
        cause = debugger.build_causal_chain(timeout=120)["root_cause"]
        assert cause["location"]["line"] == case.guilty_line
        assert debugger.halt()["location"] == start["location"]


@pytest.mark.full
@pytest.mark.parametrize("name", ["loop_overrun", "recursion"])
def test_a_board_that_lets_bad_addresses_through_gives_the_same_cause(debugger, tmp_path, name):
    case = CASES[name]
    debugger.start(case.build("lm3s", "-Og", tmp_path))
    assert debugger.continue_execution(timeout=120)["reason"] in ("fault", "lockup")
    cause = debugger.build_causal_chain()["root_cause"]
    assert (cause["location"]["line"], cause["kind"]) == (case.guilty_line, case.kind)


def test_the_chain_holds_across_breakpoints_and_steps(debugger, tmp_path):
    case = CASES["memcpy_overrun"]
    debugger.start(case.build("rv32", "-O0", tmp_path))
    debugger.continue_execution(until="set_name")
    debugger.step(instruction=True, count=60)
    debugger.continue_execution(until="wait_ticks")
    assert debugger.continue_execution(timeout=120)["reason"] == "fault"
    debugger.step(instruction=True, count=3)
    assert debugger.build_causal_chain()["root_cause"]["location"]["line"] == case.guilty_line


@pytest.mark.parametrize("symptom", ["device.poll is garbage", "device", "device+16"])
def test_a_named_variable_is_traced_before_any_crash(debugger, tmp_path, symptom):
    case = CASES["memcpy_overrun"]
    debugger.start(case.build("m3", "-Og", tmp_path))
    debugger.continue_execution(until="set_name")
    debugger.step_out()
    cause = debugger.build_causal_chain(symptom=symptom)["root_cause"]
    assert cause["location"]["line"] == case.guilty_line
    assert cause["evidence"]["object"] == "device.name"


def test_a_variable_with_a_legal_past_has_no_culprit(debugger, work):
    debugger.continue_execution(until="finished")
    diagnosis = debugger.build_causal_chain(symptom="guard")
    assert diagnosis["root_cause"] is None
    assert work.line("GUARD") in [link["location"].get("line") for link in diagnosis["chain"]]


def test_the_debuggers_own_write_is_not_blamed_on_the_program(debugger, tmp_path):
    debugger.start(CASES["memcpy_overrun"].build("m3", "-Og", tmp_path, corrected=True))
    debugger.continue_execution(until="poll")
    debugger.write_memory(address="device+16", data="01 00 00 f0")
    assert number(debugger.continue_execution()["location"]["address"]) == 0xF0000000
    diagnosis = debugger.build_causal_chain()
    assert diagnosis["root_cause"] is None
    assert "the debugger wrote it" in diagnosis["summary"]


def test_a_board_that_cannot_replay_says_so(debugger, build):
    debugger.start(build("history/work.c", "sifive_u"))
    debugger.continue_execution(until="finished")
    assert "cannot replay" in debugger.failure("find_last_write", address="guard")
