"""Watchpoints on bit fields and locals."""

import pytest

pytestmark = pytest.mark.full
PLATFORMS = pytest.mark.parametrize("platform", ["m3", "rv32"])


def change(found):
    return found["location"]["line"], found["old_value"], found["new_value"]


@PLATFORMS
def test_a_bit_field_is_told_from_its_neighbours(build, debugger, platform):
    debugger.start(program := build("firmware/scopes.c", platform, "-Og"))
    debugger.continue_execution(until="main")
    debugger.set_watchpoint(address="port.level")
    assert change(debugger.continue_execution()) == (program.line("LEVEL"), "-3", "-6")
    (write,) = debugger.find_last_write(address="port.priority")["writes"]
    assert change(write) == (program.line("PRIORITY"), "2", "5")
    debugger.delete_breakpoint(number=1)
    debugger.set_watchpoint(address="port.priority")
    assert change(debugger.reverse_continue()) == change(write)


@PLATFORMS
def test_a_watchpoint_on_a_local_ends_with_its_frame(build, debugger, platform):
    debugger.start(program := build("firmware/scopes.c", platform, "-Og"))
    debugger.continue_execution(until=f"scopes.c:{program.line('FIRST')}")
    assert "count is in register" in debugger.failure("set_watchpoint", address="count")
    assert debugger.set_watchpoint(address="cells[0]")["number"] == 1
    assert debugger.continue_execution()["location"]["line"] == program.line("FILL")
    stop = debugger.continue_execution(until="finished")
    assert stop["location"]["function"] == "finished"
    assert "Watchpoint 1 was deleted: the call of first" in stop["notes"][0]
    assert debugger.list_breakpoints()["total"] == 0


def test_a_watchpoint_on_a_stack_address_stays(build, debugger):
    debugger.start(program := build("firmware/scopes.c", "m3", "-Og"))
    debugger.continue_execution(until=f"scopes.c:{program.line('FILLED')}")
    debugger.set_watchpoint(address=debugger.read_memory(address="cells")["address"])
    assert debugger.continue_execution(until="finished")["reason"] == "watchpoint"


def test_an_element_is_watched_through_a_pointer_in_a_register(build, debugger):
    debugger.start(program := build("firmware/scopes.c", "m3", "-Og"))
    debugger.continue_execution(until="fill")
    debugger.set_watchpoint(address="cells[2]")
    line, _, new = change(debugger.continue_execution())
    assert (line, int(new, 16)) == (program.line("FILL"), 3)
