import pytest

from support.client import number


@pytest.fixture
def program(build, debugger):
    built = build("firmware/xtensa.c", "xtensa")
    assert debugger.start(built, machine=None, cpu=None)["machine"] == "sim"
    return built


def test_running_stepping_and_changing(debugger, program):
    debugger.set_breakpoint(location="twice")
    debugger.continue_execution()
    assert debugger.continue_execution()["location"]["line"] == program.line("twice")
    assert number(debugger.read_registers(registers=["a2"])["registers"]["a2"]) == 2
    frames = debugger.backtrace()["frames"]
    assert [(frame["function"], frame["line"]) for frame in frames[1:3]] == [
        ("work", program.line("call")),
        ("main", program.line("loop")),
    ]

    debugger.write_register(register="a2", value=21)
    assert debugger.step_out()["location"]["function"] == "work"
    debugger.set_watchpoint(address="counter")
    stop = debugger.continue_execution()
    assert (stop["location"]["line"], number(stop["new_value"])) == (program.line("store"), 42)

    assert debugger.reset()["location"]["function"] == "_start"
    assert debugger.integer("counter") == 0


def test_stepping_by_line(debugger, program):
    debugger.continue_execution(until=f"xtensa.c:{program.line('call')}")
    assert debugger.step_over()["location"]["line"] == program.line("store")
    debugger.continue_execution(until=f"xtensa.c:{program.line('call')}")
    assert debugger.step()["location"]["function"] == "twice"


@pytest.mark.parametrize(
    ("scenario", "marker", "cause", "address"),
    [(0, "illegal", 0, None), (1, "unaligned", 9, "0x3ffe8001"), (2, "unmapped", 15, "0x70000000")],
)
def test_exccause_is_decoded(debugger, program, scenario, marker, cause, address):
    debugger.write_memory(address="scenario", data=f"{scenario:02x}")
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["line"]) == ("fault", program.line(marker))
    assert number(stop["fault"]["raw_registers"]["exccause"]) == cause
    assert stop["fault"].get("fault_address") == address
    assert debugger.read_fault_registers(architecture="xtensa") == stop["fault"]
    assert debugger.analyze_crash()["backtrace"][0]["function"] == "fail"


def test_the_rest_is_unsupported(debugger, program):
    debugger.write_memory(address="scenario", data="03")
    assert debugger.continue_execution(timeout=0.2)["reason"] == "timeout"
    for tool, arguments in {
        "save_snapshot": {"name": "one"},
        "find_last_write": {"address": "counter"},
        "disassemble": {"location": "main"},
        "list_locals": {},
        "show_interrupt_controller": {},
        "show_memory_protection": {},
    }.items():
        assert debugger.failure(tool, **arguments).startswith("unsupported")
    assert "no ESP32" in debugger.failure(
        "start_session", **program.arguments | {"machine": "esp32"}
    )
