"""Boards, as GDB servers show them. The contract suite has the running and the looking."""

import json
import signal
import socket
import subprocess

import pytest

from support.building import Built
from support.client import COMMAND, number, run_command
from support.editor import Editor
from support.selection import quick_among
from unconcealer.core.errors import InvalidArgument
from unconcealer.engines.remote.address import allowed_address
from unconcealer.tools.catalogue import toolset
from unconcealer.wire.rsp import Frame, Frames

full = pytest.mark.full


def attach(debugger, built, server, **options):
    return debugger.start_session(elf_path=str(built.path), attach=server.address, **options)


def address_of(built, name):
    symbols = subprocess.check_output(["nm", built.path], text=True).splitlines()
    return next(int(line.split()[0], 16) for line in symbols if line.endswith(f" {name}"))


def functions(debugger, **arguments):
    return [frame["function"] for frame in debugger.backtrace(**arguments)["frames"]]


def crashed(serve, built, kind="qemu"):
    server = serve(built, kind, is_running=True)
    while not server.word(address_of(built, "has_faulted")):
        pass
    return server


@pytest.mark.parametrize(
    "board", quick_among(["m3 qemu", "m0 qemu", "rv32 qemu", "rv64 qemu", "m3 renode"], "m3 qemu")
)
def test_an_earlier_crash_is_found_and_the_server_runs_on(debugger, build, serve, board):
    platform, kind = board.split()
    server = crashed(serve, built := build("firmware/crash.c", platform), kind)
    for _ in range(2):
        stop = attach(debugger, built, server, name="board")["stop"]
        assert (stop["reason"], stop["location"]["line"]) == ("fault", built.line("CRASH"))
        if platform != "m0":
            assert stop["fault"]["fault_type"] in ("undefined_instruction", "illegal_instruction")
        assert functions(debugger)[:3] == ["inner", "outer", "main"]
        assert debugger.evaluate(expression="settings.limit")["value"] == "42"
        spins = debugger.integer("has_faulted")
        debugger.stop_session(name="board")
        while server.word(address_of(built, "has_faulted")) == spins:
            assert server.process.poll() is None


@pytest.mark.parametrize("platform", quick_among(["m3", "rv32"], "m3"))
@pytest.mark.parametrize("scenario", quick_among(["LOAD", "ASSERT"], "LOAD"))
def test_a_crash_stops_a_run(debugger, provoke, serve, platform, scenario):
    if (platform, scenario) == ("rv32", "LOAD"):  # its handler would switch QEMU off
        program = provoke(scenario, "sifive_e", serve)
    else:
        program = provoke(scenario, platform, serve)
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["line"]) == (
        "fault" if scenario == "LOAD" else "assertion",
        program.line(scenario),
    )
    assert debugger.halt()["location"] == stop["location"]
    assert debugger.analyze_crash()["fault"]["is_valid"] == (scenario == "LOAD")


@full
def test_a_crash_on_the_process_stack_is_unwound_though_qemu_hides_psp(debugger, provoke, serve):
    program = provoke("TASK", "m3", serve)
    assert debugger.continue_execution()["location"]["line"] == program.line("LOAD")
    assert functions(debugger)[:2] == ["load", "task"]


@pytest.mark.parametrize("acknowledges", quick_among([True, False], True))
def test_attaching_writes_nothing_and_leaving_leaves_nothing(debugger, build, serve, acknowledges):
    probe = serve(built := build("counter.c", "m3"), "probe", acknowledges=acknowledges)
    assert attach(debugger, built, probe, name="board")["notes"] == []
    looking = ("qSupported", "QStartNoAckMode", "qqemu", "qXfer", "vCont?", "?", "g", "p", "m")
    assert all(request.startswith(looking) for request in probe.requests)
    debugger.set_breakpoint(location="_start")
    debugger.set_watchpoint(address="0x20002000")
    debugger.continue_execution(wait=False)
    while len(probe.traps) < 2:
        debugger.list_sessions()
    debugger.stop_session(name="board")
    probe.wait_until_left()
    assert (probe.traps, probe.requests[-1], probe.qemu.is_running) == (set(), "D", True)


@full
def test_a_signal_too_removes_the_breakpoints(build, serve):
    probe = serve(built := build("counter.c", "m3"), "probe")
    command = [COMMAND, "analyze", built.path, "--attach", probe.address, "--timeout", "600"]
    with subprocess.Popen(command) as process:
        while "vCont;c" not in probe.requests:
            assert process.poll() is None
        process.send_signal(signal.SIGTERM)
    probe.wait_until_left()
    assert (probe.traps, probe.qemu.is_running) == (set(), True)


def test_few_breakpoints_go_to_the_user_and_flash_is_not_written(debugger, build, serve):
    probe = serve(built := build("firmware/crash.c", "m3"), "probe", breakpoints=2)
    attach(debugger, built, probe)
    debugger.set_breakpoint(location="outer")
    debugger.set_breakpoint(location="inner")
    assert "with 2 in use" in debugger.failure("set_breakpoint", location="main")
    assert debugger.list_breakpoints()["total"] == 2
    assert "flash" in debugger.failure("write_memory", address="main", data="00")
    stops = [debugger.continue_execution() for _ in range(3)]
    assert [stop["reason"] for stop in stops] == ["breakpoint", "breakpoint", "fault"]
    assert stops[-1]["location"]["line"] == built.line("CRASH")
    assert not any(request.startswith(("Z0", "M")) for request in probe.requests)


@pytest.mark.full
def test_a_lost_link_leaves_no_old_registers_to_read(debugger, build, serve):
    server = serve(built := build("counter.c", "m3"))
    attach(debugger, built, server)
    debugger.read_registers()
    server.process.kill()
    server.process.wait()
    debugger.list_sessions()
    assert "link to the board is lost" in debugger.failure("read_registers")


def test_a_lost_link_is_a_clear_failure(debugger, build, serve):
    server = serve(built := build("counter.c", "m3"))
    attach(debugger, built, server, name="board")
    server.process.kill()
    assert "link to the board is lost" in debugger.failure("continue_execution")
    assert debugger.list_sessions()["sessions"][0]["state"] == "lost"
    debugger.stop_session(name="board")
    server.process.wait()
    assert "No GDB server" in debugger.failure(
        "start_session", elf_path=str(built.path), attach=server.address
    )


@full
def test_another_build_is_flagged_and_another_core_is_refused(debugger, build, serve):
    server = serve(build("counter.c", "m3"))
    other = str(build("counter.c", "rv32").path)
    assert "no riscv32" in debugger.failure("start_session", elf_path=other, attach=server.address)
    assert "another build" in attach(debugger, build("counter.c", "m3", "-O0"), server)["notes"][0]


def test_only_loopback_is_allowed_and_no_name_is_looked_up(debugger, build, monkeypatch):
    def forbidden(*arguments, **options):
        raise AssertionError("It went to the network.")

    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, forbidden)
    path = str(build("counter.c", "m3").path)
    for host in ("192.0.2.1", "lab.invalid", "localhost.invalid", "0.0.0.0", "[2001:db8::1]"):
        refusal = debugger.failure("start_session", elf_path=path, attach=f"{host}:3333")
        assert "--allow-attach" in refusal
    assert allowed_address("Lab.invalid:1", "other.invalid, lab.invalid") == ("lab.invalid", 1)
    assert allowed_address(":3333", None) == allowed_address("3333", None) == ("localhost", 3333)
    assert allowed_address("[::1]:2", None) == ("::1", 2)
    for text in ("localhost", "localhost:0", "localhost:65536", "tcp://localhost:1"):
        with pytest.raises(InvalidArgument):
            allowed_address(text, None)


def test_frames_are_the_same_however_the_bytes_arrive():
    stream = b"+$0* }\x03#fa-%Stop:T05#99$OK#00noise$#00"
    expected = [Frame("taken"), Frame("packet", "0000#"), Frame("refused")]
    expected += [Frame("damaged", "OK"), Frame("packet", "")]
    bytewise = Frames()
    assert [frame for byte in stream for frame in bytewise.feed(bytes([byte]))] == expected
    assert Frames().feed(stream) == expected


def test_every_tool_for_causes_points_to_a_fork(debugger, build, serve):
    attach(debugger, built := build("counter.c", "m3"), serve(built))
    plain = [t for t in toolset("causes") if not t.input_schema.get("required")]
    for name in {tool.name for tool in plain} - {"check_barrier_usage"}:
        assert "fork_session" in debugger.failure(name)
    assert "fork_session" in debugger.failure("seek", time=0)
    assert "serial port" in debugger.failure("write_console", text="x")


@full
@pytest.mark.parametrize("platform", ["m3", "rv32"])
def test_tasks_are_listed_and_unwound(debugger, build, serve, platform):
    attach(debugger, built := build("firmware/tasks.c", platform), serve(built))
    assert debugger.continue_execution(until=f"tasks.c:{built.line('working')}")["task"] == "worker"
    others = [task["name"] for task in debugger.list_tasks()["tasks"] if task["name"] != "worker"]
    assert others
    assert all(functions(debugger, task=name) for name in others)
    assert debugger.show_interrupt_controller()["sources"]


@full
def test_peripherals_are_read_by_the_chips_description(debugger, build, serve):
    built = build("counter.c", "f4")
    attach(
        debugger,
        built,
        serve(Built(built.path, built.source, "netduinoplus2", built.cpu)),
        chip=built.machine,
    )
    (status,) = debugger.read_peripheral(name="USART1.SR")["registers"]
    assert number(status["value"]) == debugger.integer(status["address"]) != 0


@full
def test_rtt_is_the_console(debugger, build, serve):
    attach(debugger, built := build("chips/probe.c", "m3", flags=("-DWITHOUT_ITM",)), serve(built))
    debugger.write_console(text="longerthanbothrings")
    assert debugger.read_console(wait_for="RINGS")["text"] == "LONGERTHANBOTHRINGS"


@full
def test_analyze_tells_of_the_crash(build, serve):
    server = crashed(serve, built := build("firmware/crash.c", "m3"))
    result = run_command("analyze", built.path, "--attach", server.address, "--json")
    found = json.loads(result.stdout)
    assert (result.returncode, found["stop"]["location"]["line"]) == (1, built.line("CRASH"))
    assert found["backtrace"][1]["function"] == "outer"
    assert server.is_running


@full
def test_an_editor_attaches(build, serve):
    server = crashed(serve, built := build("firmware/crash.c", "m3"))
    with (editor := Editor()).process:
        editor.initialize(adapterID="unconcealer")
        editor.attach(program=str(built.path), server=server.address)
        editor.event("initialized")
        reason, frame = editor.move("configurationDone")
        assert (reason, frame["line"]) == ("exception", built.line("CRASH"))
        assert editor.exceptionInfo(threadId=1)["description"]
        assert editor.under(editor.scope(frame, "Globals"), "settings")["limit"]["value"] == "42"
        editor.disconnect()
    assert server.is_running


@full
def test_our_own_gdb_server_is_one_more(debugger, build):
    built = build("counter.c", "f1")
    command = [COMMAND, "gdb-server", built.path, "--chip", built.machine, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            debugger.start(built, attach=address)
            debugger.continue_execution(until="count")
            debugger.set_watchpoint(address="counter")
            for expected in (1, 2):
                stop = debugger.continue_execution()
                assert stop["location"]["line"] == built.line("STORE")
                assert number(stop["new_value"]) == expected
        finally:
            server.terminate()
