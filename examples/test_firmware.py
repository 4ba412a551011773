"""Testing firmware with the `debug_session` fixture."""

from importlib.resources import files

FIRMWARE = str(files("unconcealer") / "demos/thermostat.elf")


def test_the_fan_is_off_in_a_cool_room(debug_session):
    board = debug_session(FIRMWARE, machine="mps2-an385")
    assert board.continue_execution(until="rename_zone").reason == "breakpoint"
    assert board.evaluate("fan_speed").value == "0"


def test_the_fan_starts_in_a_hot_room(debug_session):
    board = debug_session(FIRMWARE, machine="mps2-an385")
    board.continue_execution(until="check_temperature")
    board.evaluate("ticks = 1000")
    board.step_out()
    assert board.evaluate("fan_speed").value == "3"
