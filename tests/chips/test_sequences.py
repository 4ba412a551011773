"""An nRF52's PWM and thermometer."""

import pytest


@pytest.mark.full
def test_two_loops_of_two_sequences_stop_a_period_later(debugger, build):
    debugger.start(build("chips/nrf_sequences.c", "nrf52"))
    debugger.set_peripheral(name="TEMP.TEMP", value="0x54")
    debugger.continue_execution(timeout=1)
    assert debugger.read_console()["text"].split() == ["milliseconds", "11", "quarters", "54"]
