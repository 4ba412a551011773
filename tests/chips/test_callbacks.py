"""Output that a program on an interrupt-driven driver fails to bring."""

import pytest

from support.building import scenarios_of

pytestmark = [pytest.mark.full, pytest.mark.parametrize("level", ["-O0", "-O2"])]


@pytest.fixture
def start(debugger, build, stimulus, level):
    def started(scenario):
        number = scenarios_of("chips/echo.c").index(scenario)
        flags = (f"-DSCENARIO={number}", "-fdata-sections", "--specs=nosys.specs")
        built = build("chips/echo.c", "f1", level, flags)
        debugger.start(built, stimulus=stimulus('1ms console "hello\\n"'))
        return built

    return started


@pytest.mark.parametrize(
    ("scenario", "text", "words"),
    [
        ("UNROUTED", None, "enabling of IRQ38 (USART2)"),
        ("UNARMED", "thank you", "USART2.CR1 enables no interrupt"),
        ("NOT_RESTARTED", None, "without starting it again"),
        ("OVERLONG", None, "given a length of 16"),
        ("CUT_SHORT", "thank you", "a length of 4"),
        ("BUFFERED", "thank you", "in its buffer"),
        ("REFUSED", "answer 8", "returned HAL_ERROR"),
    ],
)
def test_the_line_that_withholds_it_is_named(debugger, start, scenario, text, words):
    built = start(scenario)
    timeout = 6 if scenario == "UNARMED" else 60  # only that one neither ends nor is stuck
    cause = debugger.build_causal_chain(expect_output=text, timeout=timeout)["root_cause"]
    assert words in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


def test_a_value_that_only_a_handler_gives_leads_to_its_interrupt(debugger, start):
    start("UNARMED")
    debugger.continue_execution(timeout=0.2)
    diagnosis = debugger.build_causal_chain(why="is_ready", expect="1")
    assert diagnosis["root_cause"]["kind"] == "interrupt_disabled"
    assert any("has never come" in link["event"] for link in diagnosis["chain"])


def test_a_request_that_the_core_never_hears_is_a_hang(debugger, start):
    start("UNROUTED")
    assert debugger.continue_execution(timeout=0.3)["state"] == "stuck"


def test_the_right_program_answers(debugger, start):
    start("NONE")
    assert "as expected" in debugger.build_causal_chain(expect_output="answer 8")["summary"]
    assert debugger.continue_execution(timeout=0.3)["state"] == "idle"
