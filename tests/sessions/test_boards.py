"""One walk through a debugging session, on every board."""

import pytest

from support import client
from support.building import PLATFORMS
from support.client import number
from support.selection import quick_among
from unconcealer.core.settings import Settings


@pytest.mark.parametrize("platform", quick_among(PLATFORMS, "m0", "m33", "rv64", "sifive_e"))
def test_break_inspect_watch_save_and_run_on_in_a_new_server(build, tmp_path, platform):
    program, settings = build("counter.c", platform), Settings(snapshot_dir=tmp_path)
    with client.in_process(settings) as debugger:
        debugger.start(program)
        debugger.set_breakpoint(location="next_value", ignore_count=2, temporary=True)
        assert debugger.continue_execution()["location"]["line"] == program.line("INNER")
        frames = debugger.backtrace()["frames"]
        assert [frame["function"] for frame in frames[:3]] == ["next_value", "count", "main"]
        debugger.set_watchpoint(address="counter")
        stop = debugger.continue_execution()
        assert stop["location"]["line"] == program.line("STORE")
        assert (number(stop["old_value"]), number(stop["new_value"])) == (2, 3)
        debugger.save_snapshot(name="third")
        registers, ticks = debugger.read_registers(), debugger.integer("ticks")
    with client.in_process(settings) as debugger:
        debugger.start(program)
        debugger.load_snapshot(name="third")
        assert (debugger.read_registers(), debugger.integer("counter")) == (registers, 3)
        debugger.set_watchpoint(address="ticks")
        for more in (1, 2, 3):
            assert number(debugger.continue_execution()["new_value"]) == ticks + more
