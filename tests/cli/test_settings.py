"""Each setting takes effect, as a flag and as a variable."""

import shutil

import pytest

from support import client
from support.selection import quick_among


@pytest.fixture(params=quick_among(["flag", "variable"], "variable"))
def given(request):
    """The options and the environment that set one setting."""

    def setting(name, value):
        if request.param == "flag":
            return [f"--{name}", value], {}
        return [], {f"DEBUGGER_{name.upper().replace('-', '_')}": str(value)}

    return setting


def spy(folder, name):
    """A program that leaves a mark, and fails."""
    path = folder / name
    path.write_text(f"#!/bin/sh\ntouch '{folder}/ran'\nexit 1\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("setting", "platform", "program"),
    [
        ("qemu-arm-path", "m3", "emulator"),
        ("qemu-riscv32-path", "rv32", "emulator"),
        ("qemu-riscv64-path", "rv64", "emulator"),
        ("qemu-path", "m3", "qemu-system-arm"),
        ("vice-path", "c64", "x64sc"),
    ],
)
def test_the_emulator_that_is_named_is_run(given, build, tmp_path, setting, platform, program):
    path = spy(tmp_path, program)
    options, env = given(setting, path if program == "emulator" else tmp_path)
    built = build("counter.s" if platform == "c64" else "counter.c", platform)
    result = client.run_command("analyze", built.path, *options, env=env)
    assert result.returncode == 2
    assert (tmp_path / "ran").exists()


def test_rom_dir(given, build, tmp_path):
    shutil.copytree("/usr/share/open-roms/C64", tmp_path / "roms")
    options, env = given("rom-dir", tmp_path / "roms")
    program = build("counter.s", "c64").path
    result = client.run_command("analyze", program, "--timeout", 0.05, *options, env=env)
    assert f"ROMs: {tmp_path / 'roms'}" in result.stdout


def test_log_level(given):
    options, env = given("log-level", "debug")
    assert "DEBUG" in client.run_command("analyze", "absent", *options, env=env).stderr
    assert "DEBUG" not in client.run_command("analyze", "absent").stderr


def test_log_file(given, tmp_path):
    options, env = given("log-file", tmp_path / "log")
    result = client.run_command("analyze", "absent", "--verbose", *options, env=env)
    assert "start_session" in (tmp_path / "log").read_text()
    assert "DEBUG" not in result.stderr


def test_workspace(given, build, tmp_path):
    (tmp_path / "link.elf").symlink_to(build("counter.c", "m3").path)
    options, env = given("workspace", tmp_path)
    result = client.run_command("analyze", tmp_path / "link.elf", *options, env=env)
    assert "outside the workspace" in result.stderr


def test_max_sessions(given, build):
    options, env = given("max-sessions", 1)
    with client.over_stdio(*options, env=env) as debugger:
        debugger.start(built := build("counter.c", "m3"))
        assert "limit of 1 sessions" in debugger.failure("start_session", **built.arguments)


def test_the_flag_wins_and_a_bad_value_is_refused():
    env = {"DEBUGGER_MAX_SESSIONS": "none"}
    assert "DEBUGGER_MAX_SESSIONS" in client.run_command("analyze", "absent", env=env).stderr
    assert (
        "not exist" in client.run_command("analyze", "absent", "--max-sessions", 2, env=env).stderr
    )


def test_a_toolset_decides_what_is_listed_but_not_what_can_be_called():
    with client.over_stdio("--toolset", "running") as debugger:
        names = {tool.name for tool in debugger.portal.call(debugger.client.list_tools).tools}
        assert "step" in names
        assert "list_sessions" not in names
        assert debugger.list_sessions() == {"sessions": []}
