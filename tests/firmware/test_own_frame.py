"""Steps and values stay with their own call, whatever else runs the same code or registers."""

import pytest

pytestmark = pytest.mark.full


def test_steps_stay_in_their_task(debugger, build):
    debugger.start(built := build("firmware/twins.c", "m3", "-O0"))
    for _ in range(4):
        task = debugger.continue_execution(until=f"twins.c:{built.line('WAIT')}")["task"]
        stop = debugger.step_over()
        assert (stop["task"], stop["location"]["line"]) == (task, built.line("COUNT"))
        assert debugger.step_back(lines=True)["task"] == task
        debugger.step(instruction=True)


def test_a_line_back_goes_over_a_recursive_call(debugger, build):
    debugger.start(built := build("firmware/twins.c", "m3", "-O0"))
    debugger.set_breakpoint(location=f"twins.c:{built.line('PRODUCT')}", condition="n == 4")
    debugger.continue_execution()
    assert debugger.step_back(lines=True)["location"]["line"] == built.line("CALL")
    assert debugger.evaluate(expression="n")["value"] == "4"


@pytest.mark.parametrize("platform", ["m4", "f4"])
def test_interrupted_code_has_its_own_floats(debugger, build, platform):
    debugger.start(built := build("firmware/interrupted_floats.c", platform, "-O2"))
    debugger.continue_execution(until=f"interrupted_floats.c:{built.line('USED')}")
    (frame,) = (f for f in debugger.backtrace()["frames"] if f.get("function") == "hold")
    assert frame["arguments"]["kept"] == "2.5"
