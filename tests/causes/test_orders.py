"""An analysis gives the same answer whatever the session did just before it."""

import pytest

from support.client import run_command
from support.selection import quick_among

TOO_LONG = "abcdefghijkl\n"
pytestmark = pytest.mark.parametrize("platform", quick_among(["m3", "rv32"], "m3"))


@pytest.fixture
def program(debugger, build, platform):
    debugger.start(built := build("history/typed_name.c", platform))
    debugger.read_console(wait_for="ready>", timeout=60)
    return built


def crash(debugger):
    debugger.write_console(text=TOO_LONG)
    assert debugger.continue_execution(timeout=60)["reason"] == "fault"


def guilty_line(debugger):
    return debugger.build_causal_chain()["root_cause"]["location"]["line"]


def test_moving_about_in_the_handler_keeps_the_crash(debugger, program):
    crash(debugger)
    debugger.step(instruction=True, count=3)
    debugger.continue_execution(timeout=0.1)
    assert guilty_line(debugger) == program.line("GUILTY")
    debugger.step_back()
    assert guilty_line(debugger) == program.line("GUILTY")
    (found,) = debugger.check_run(until="greet", timeout=0.2)["findings"]
    assert found["location"]["line"] == program.line("GUILTY")


def test_queued_input_reaches_a_copy_and_goes_back_in_time(debugger, program):
    debugger.write_console(text=TOO_LONG)
    cause = debugger.build_causal_chain()["root_cause"]
    assert cause["location"]["line"] == program.line("GUILTY")
    debugger.seek(time=cause["time"])
    assert debugger.continue_execution(timeout=60)["reason"] == "fault"
    assert bytes.fromhex(debugger.read_memory(address="zone", length=12)["data"]) == b"abcdefghijkl"


@pytest.mark.full
def test_a_snapshot_of_a_crash_has_no_cause_and_says_why(debugger, program):
    crash(debugger)
    debugger.save_snapshot(name="late")
    debugger.load_snapshot(name="late")
    found = debugger.build_causal_chain(timeout=2)
    assert (found["root_cause"], found["state"]) == (None, "crashed")
    assert "before the snapshot" in found["summary"]
    assert all(each["kind"] == "crash" for each in debugger.check_run(timeout=1)["findings"])


@pytest.mark.full
def test_a_failed_assertion_stays_a_crash(debugger, program):
    debugger.write_console(text="?\n")
    assert debugger.continue_execution(timeout=60)["reason"] == "assertion"
    first = debugger.build_causal_chain()
    assert debugger.continue_execution(timeout=0.2)["state"] == "crashed"
    assert debugger.build_causal_chain() == first
    debugger.save_snapshot(name="late")
    debugger.load_snapshot(name="late")
    assert "before the snapshot" in debugger.build_causal_chain(timeout=2)["summary"]


@pytest.mark.full
def test_start_up_code_is_not_accused_after_a_reset(debugger, program):
    debugger.write_console(text="#\n")
    assert debugger.continue_execution(timeout=60)["reason"] == "reset"
    debugger.continue_execution(until="greet", timeout=60)
    assert debugger.check_run()["findings"] == []


@pytest.mark.full
@pytest.mark.parametrize("policy", ["unhandled", "none"])
@pytest.mark.parametrize("value", ["02", "03"])
def test_a_patch_that_resets_or_crashes_is_no_fix(debugger, build, platform, policy, value):
    debugger.start(build("history/typed_name.c", platform), stop_on_fault=policy)
    patches = [{"address": "go", "original": "00", "patched": value}]
    found = debugger.validate_fix_hypothesis(
        description="", patches=patches, start="main", test_iterations=1
    )
    assert (found["control"]["failures"], found["patched"]["failures"]) == (0, 1)


@pytest.mark.full
def test_output_that_input_led_to_is_no_regression(debugger, program):
    debugger.write_console(text="a\n")
    debugger.continue_execution(until="greet", timeout=60)
    found = debugger.build_causal_chain(against=str(program.path), timeout=1)
    assert found["root_cause"] is None
    assert "without this session's input" in found["notes"][-1]


@pytest.mark.full
def test_a_hang_is_judged_again_after_a_write(debugger, program):
    debugger.write_console(text="!\n")
    assert any(debugger.continue_execution(timeout=0.5)["state"] == "stuck" for _ in range(60))
    debugger.write_memory(address="go", data="01")
    assert debugger.build_causal_chain(timeout=2)["state"] == "idle"


@pytest.mark.full
def test_until_may_lie_behind(debugger, program):
    crash(debugger)
    found = debugger.build_causal_chain(why="greetings", expect="0", until="greet", timeout=2)
    assert "as expected" in found["summary"]
    assert "when it last reached" in found["notes"][0]


@pytest.mark.full
def test_back_at_the_start_a_copy_runs_and_midway_a_note_says_so(debugger, program):
    debugger.step_back(count=5)
    assert "up to the present" in debugger.coverage()["notes"][0]
    debugger.reverse_continue()
    assert debugger.coverage(timeout=0.5)["covered"]


@pytest.mark.full
def test_halt_gives_a_stop_that_nobody_waited_for_once(debugger, program):
    debugger.write_console(text=TOO_LONG)
    debugger.continue_execution(wait=False)
    while debugger.list_sessions()["sessions"][0]["state"] == "running":
        pass
    assert [debugger.halt()["reason"] for _ in range(2)] == ["fault", "halt"]


@pytest.mark.full
def test_a_jump_into_reserved_space_is_a_crash(debugger, program):
    debugger.write_console(text="abcdefghiik\n")
    assert debugger.continue_execution(timeout=60)["reason"] == "fault"


@pytest.mark.full
def test_a_path_that_the_terminal_cannot_show_is_escaped(build, platform, tmp_path):
    built = build("causes/sensor_array.c", platform)
    (path := tmp_path / "żuraw.elf").write_bytes(built.path.read_bytes())
    options = ("--machine", built.machine, "--lcov", tmp_path / "żuraw.info")
    result = run_command("coverage", path, *options, env={"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, "\\u017curaw" in result.stdout) == (0, True), result.stderr
