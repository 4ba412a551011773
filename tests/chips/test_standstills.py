"""Hangs that have a cause elsewhere than the wait."""

import pytest

pytestmark = pytest.mark.full


@pytest.fixture
def cause_of(debugger, build, stimulus):
    def found(scenario):
        built = build("chips/standstills.c", "f1", "-O2", (f"-DSCENARIO={scenario}",))
        debugger.start(built, stimulus=stimulus('1ms console "button"\n2ms pin PA4 1'))
        return built, debugger.build_causal_chain(expect_output="done", timeout=10)["root_cause"]

    return found


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("OTHER_PIN", "EXTI.PR"),
        ("OVERRUN", "past the end"),
        ("UNREAD_OVERRUN", "`uwTick`"),
        ("CACHED", "must be volatile"),
    ],
)
def test_the_line_is_named(cause_of, scenario, words):
    built, cause = cause_of(scenario)
    assert words in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


def test_a_pin_whose_interrupt_is_off_may_be_so_on_purpose(debugger, build, stimulus):
    built = build("chips/standstills.c", "f1", "-O2", ("-DSCENARIO=SWITCHED_OFF",))
    debugger.start(built, stimulus=stimulus("2ms pin PA4 1"))
    assert debugger.continue_execution(timeout=0.3)["state"] == "idle"


def test_a_tick_that_leaves_the_vendors_clock_alone(cause_of):
    assert "never calls HAL_IncTick" in cause_of("UNCOUNTED")[1]["event"]
