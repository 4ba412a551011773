"""What step_out says that a function returned."""

import pytest

from support.selection import quick_among


@pytest.mark.parametrize("platform", quick_among(["m4", "m3", "f4", "rv32", "rv64"], "m4"))
def test_numbers_and_pointers_are_shown_by_their_types(debugger, build, platform):
    debugger.start(build("firmware/results.c", platform))
    expected = {"narrow": "-5", "wide": "5000000000", "single": "1.5", "precise": "-0.25"}
    expected |= {"status": "BROKEN", "pointer": "0x00001234", "pair": None, "nothing": None}
    for function, result in expected.items():
        debugger.continue_execution(until=function)
        assert debugger.step_out().get("returned") == result
