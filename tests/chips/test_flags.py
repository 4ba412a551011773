"""A flag that a callback fails to set, in a main loop that other interrupts keep busy."""

import pytest

from support.building import scenarios_of
from support.client import analyzed

pytestmark = [pytest.mark.full, pytest.mark.parametrize("level", ["-O0", "-O2"])]


@pytest.fixture
def built_for(build, level):
    def built(scenario):
        number = scenarios_of("chips/callbacks.c").index(scenario)
        flags = (f"-DSCENARIO={number}", "-fdata-sections", "--specs=nosys.specs")
        return build("chips/callbacks.c", "f1", level, flags)

    return built


@pytest.fixture
def typed(stimulus):
    return stimulus('10ms console "hello\\n"')


@pytest.mark.parametrize(
    ("scenario", "text", "words"),
    [
        ("NO_INTERRUPT", "sample 3", "TIM2.DIER enables no interrupt"),
        ("NOT_SET_UP", "sample 3", "HAL_TIM_Base_Start_IT returned HAL_ERROR"),
        ("MISSPELT", "sample 3", "empty `HAL_TIM_PeriodElapsedCallback`"),
        ("OTHER_TIMER", "sample 3", "by the interrupt, and so turns away"),
        ("NOT_RESTARTED", "temperature 8", "without starting it again"),
        ("LONG_RECEIVE", "temperature 8", "asks for 16 items"),
        ("SENSOR_REFUSES", "temperature 8", "HAL_UART_Ask returned HAL_ERROR"),
        ("NO_OUTPUT", "booted 1 times", "`_write`, which wrote to no device"),
    ],
)
def test_the_line_that_withholds_it_is_named(built_for, typed, scenario, text, words):
    built = built_for(scenario)
    cause = analyzed(built, "--stimulus", typed, "--expect-output", text)["root_cause"]
    assert words in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


@pytest.mark.parametrize(
    ("scenario", "text", "words"),
    [
        ("UNCOUNTED", "booted", "never calls HAL_IncTick"),
        ("ONE_PULSE", "sample 3", "TIM2.CR1.CEN is 0"),
        ("UNTRIGGERED", "converted", "ADC1 waits for a trigger, but TIM3.CR1.CEN is 0"),
    ],
)
def test_what_is_left_out_is_named(built_for, typed, scenario, text, words):
    built = built_for(scenario)
    cause = analyzed(built, "--stimulus", typed, "--expect-output", text)["root_cause"]
    assert words in cause["event"]


def test_a_series_that_is_still_coming_has_no_cause(built_for, typed):
    diagnosis = analyzed(built_for("NONE"), "--stimulus", typed, "--expect-output", "sample 90000")
    assert not diagnosis.get("root_cause")
    assert "still printing" in diagnosis["summary"]


def test_the_right_program_prints_it_all(debugger, built_for, typed):
    debugger.start(built_for("NONE"), stimulus=typed)
    for text in ("booted 1 times", "sample 3", "temperature 8", "converted"):
        assert "as expected" in debugger.build_causal_chain(expect_output=text)["summary"]
    assert debugger.continue_execution(timeout=0.3)["state"] != "stuck"
