"""Programs that run under a watchdog, and whose work is due late."""

import pytest

from support.building import scenarios_of
from support.client import analyzed

pytestmark = pytest.mark.full


@pytest.fixture
def built_for(build):
    def built(scenario):
        number = scenarios_of("chips/watched.c").index(scenario)
        return build(
            "chips/watched.c", "f1", "-O0", (f"-DSCENARIO={number}", "--specs=nosys.specs")
        )

    return built


def test_the_clock_leaps_over_a_loop_that_feeds_it(debugger, built_for):
    debugger.start(built := built_for("NONE"))
    stop = debugger.continue_execution(until=f"watched.c:{built.line('LATE')}", timeout=60)
    assert stop["reason"] == "breakpoint"
    assert debugger.find_last_write(address="beats")["writes"][0]["time"] < 1500 * 80_000 / 100


def test_a_snapshot_does_not_move_the_leaps(debugger, built_for):
    def time_of_later_beat():
        for _ in range(5):
            debugger.continue_execution(until="SysTick_Handler")
        return debugger.find_last_write(address="beats")["writes"][0]["time"]

    debugger.start(built_for("NONE"))
    time_of_later_beat()
    debugger.save_snapshot(name="beat")
    first = time_of_later_beat()
    debugger.load_snapshot(name="beat")
    assert time_of_later_beat() == first


@pytest.mark.parametrize(
    ("scenario", "options", "words"),
    [
        ("FED_ONCE", (), "nothing feeds the watchdog after this"),
        ("DEAF", ("--expect-output", "a key"), "CR1.RE is 0"),
    ],
)
def test_a_main_loops_mistake_is_named(built_for, scenario, options, words):
    cause = analyzed(built := built_for(scenario), *options)["root_cause"]
    assert words in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


def test_a_pin_is_not_taken_for_a_timers_acknowledgement(built_for):
    assert "does not clear" in analyzed(built_for("UNCLEARED"))["root_cause"]["event"]


def test_a_delay_that_ends_each_time_is_not_accused(built_for):
    diagnosis = analyzed(built := built_for("DELAYED"), "--expect-output", "time is up")
    assert diagnosis["chain"][1]["location"]["line"] == built.line("DELAYED")


def test_a_leap_leaves_a_slow_handler_its_time(debugger, built_for):
    debugger.start(built_for("SLOW_BEAT"))
    for _ in range(4):
        stop = debugger.continue_execution(until="SysTick_Handler", timeout=60)
        assert stop["reason"] == "breakpoint"


def test_it_still_bites_just_after_a_last_feeding(debugger, built_for):
    debugger.start(built_for("UNFED"))
    stop = debugger.continue_execution(timeout=60)
    assert (stop["reason"], stop.get("state")) == ("reset", None)


def test_a_hang_that_it_ends_has_its_own_cause(built_for):
    cause = analyzed(built := built_for("WAIT_IN_HANDLER"))["root_cause"]
    assert cause["kind"] == "interrupt_outranked"
    assert cause["location"]["line"] == built.line("WAIT_IN_HANDLER")


def test_a_short_run_says_how_far_it_got(built_for):
    diagnosis = analyzed(built_for("BUSY"), "--expect-output", "time is up")
    assert not diagnosis.get("root_cause")
    assert any("of the chip's time" in note for note in diagnosis["notes"])


def test_the_choice_of_a_word_is_among_the_suspects(built_for):
    found = analyzed(built := built_for("OTHER_WORD"), "--expect-output", "the lamp is lit")
    assert built.line("OTHER_WORD") in [each["location"]["line"] for each in found["suspects"]]


def test_the_wait_of_the_task_that_feeds_it_is_named(build):
    cause = analyzed(built := build("chips/tasks_watched.c", "nrf52", "-O0"))["root_cause"]
    assert "task supervisor waits here until" in cause["event"]
    assert cause["location"]["line"] == built.line("waits")
