"""Choosing boards, several sessions, stepping, and snapshots that must be refused."""

import pytest

from support.building import PLATFORMS, arm


@pytest.mark.parametrize("platform", ["lm3s", "m0", "m4", "m33", "stm32", "rv64", "sifive_e"])
def test_a_board_is_worked_out_from_the_file(build, debugger, platform):
    started = debugger.start_session(elf_path=str(build("counter.c", platform).path))
    assert started["machine"] == PLATFORMS[platform].machine


def test_a_board_or_processor_that_does_not_fit_is_refused(build, debugger):
    def failure(platform, **options):
        arguments = build("counter.c", platform).arguments | {"cpu": None} | options
        return debugger.failure("start_session", **arguments)

    assert "It fits: netduinoplus2" in failure("stm32", machine="mps2-an385")
    assert "Choose from: cortex-m3" in failure("m3", cpu="cortex-m4")
    assert "Did you mean mps2-an385" in failure("m3", machine="mps2an385")
    assert "--chip" in failure("m3", machine="STM32F103C8")
    assert "is firmware" in failure("m3", machine="c64")
    assert "no board" in failure("m3", machine="mps2-an385,dumpdtb=x")
    assert "does not fit" in failure("stm32", machine="lm3s811evb")
    assert debugger.list_sessions()["sessions"] == []


def test_an_m0_plus_and_an_unlisted_board_run_with_a_note(build, debugger):
    started = debugger.start(build("counter.c", "m0"), cpu="cortex-m0plus")
    assert (started["cpu"], "M0+" in started["notes"][0]) == ("cortex-m0", True)
    started = debugger.start(build("counter.c", arm("netduino2", "cortex-m3", 0x08000000)))
    assert "not a known board" in started["notes"][0]
    assert debugger.continue_execution(until="count")["reason"] == "breakpoint"
    debugger.write_memory(address="counter", data="07")
    assert debugger.integer("counter") == 7


def test_sessions_of_two_architectures_step_side_by_side_with_timers_ticking(build, debugger):
    for platform in ("m3", "rv32"):
        program = build("counter.c", platform)
        debugger.start(program, name=platform)
        debugger.continue_execution(until="on_tick")
        debugger.continue_execution(until=f"counter.c:{program.line('CALL')}")
    for platform in ("m3", "rv32"):
        assert debugger.step_over(session=platform)["location"]["line"] == program.line("STORE")
        visited = {debugger.step(session=platform)["location"]["function"] for _ in range(12)}
        assert visited == {"main", "count", "next_value"}


@pytest.mark.parametrize("platform", ["m3", "rv32"])
def test_functions_that_the_linker_removed_name_no_frame_and_hide_no_line(
    build, debugger, platform
):
    flags = ("-ffunction-sections", "-Wl,--gc-sections")
    program = build("firmware/pruned.c", platform, flags=flags)
    debugger.start(program)
    assert debugger.continue_execution(until="kept")["location"]["line"] == program.line("KEPT")
    inner, outer = debugger.backtrace()["frames"][:2]
    assert (inner["function"], inner["arguments"]) == ("kept", {"amount": "7"})
    assert (outer["function"], outer.get("arguments")) == ("main", None)


def test_corrupt_and_foreign_snapshots_are_refused_and_change_nothing(build, debugger, tmp_path):
    debugger.start(build("counter.c", "m3", "-O0"))
    debugger.save_snapshot(name="foreign")
    debugger.start(build("counter.c", "m3"))
    debugger.save_snapshot(name="good")
    debugger.continue_execution(until="count")
    before = debugger.read_registers()
    (path,) = tmp_path.rglob("good.snapshot")
    data = path.read_bytes()
    for damaged, complaint in (
        (data[:-9], "corrupt"),
        (b"", "corrupt"),
        (data[:-50] + bytes([data[-50] ^ 1]) + data[-49:], "corrupt"),
        (data.replace(b"snapshot 1", b"snapshot 2", 1), "format version"),
        (data.replace(b"QEMU ", b"QEMU 1", 1), "another emulator"),
    ):
        path.write_bytes(damaged)
        assert complaint in debugger.failure("load_snapshot", name="good")
    assert "another program" in debugger.failure("load_snapshot", name="foreign")
    assert "Bad `name`" in debugger.failure("save_snapshot", name="../up")
    assert debugger.read_registers() == before


def test_a_board_without_replay_says_so_and_stays_usable(build, debugger):
    debugger.start(build("counter.c", "sifive_u"))
    debugger.continue_execution(until="count")
    assert "cannot replay" in debugger.failure("find_last_write", address="counter")
    assert debugger.continue_execution(until="next_value")["reason"] == "breakpoint"


@pytest.mark.parametrize("platform", ["m3", "rv32"])
def test_looking_often_at_a_target_under_a_hot_watchpoint_loses_no_hit(build, debugger, platform):
    debugger.start(build("counter.c", platform))
    debugger.continue_execution(until="count")
    debugger.set_watchpoint(address="counter", condition="counter == 100")
    debugger.continue_execution(wait=False)
    while debugger.list_sessions()["sessions"][0]["state"] == "running":
        debugger.read_registers(registers=["pc"])
    assert debugger.integer("counter") == 100
    assert debugger.list_breakpoints()["breakpoints"][0]["hit_count"] == 1
