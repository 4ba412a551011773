"""The library and its pytest fixture, as other projects use them."""

import asyncio
import re
import subprocess
import sys
from pathlib import Path

import pytest

from unconcealer import BlockingSession, DebuggerError, DebugSession
from unconcealer.api.generate import generated

EXAMPLES = Path(__file__).parents[2] / "examples"
USERS_TESTS = """
import time

def test_crash_while_waiting(debug_session):
    board = debug_session({firmware!r}, machine="mps2-an385")
    board.write_console("!\\n")
    board.read_console(wait_for="never", timeout=60)

def test_crash_while_running_freely(debug_session):
    board = debug_session({firmware!r}, machine="mps2-an385")
    board.write_console("!\\n")
    board.continue_execution(wait=False)
    while not board.crash:
        time.sleep(0.01)

def test_crash_of_a_commodore(debug_session):
    debug_session({game!r}).continue_execution(timeout=60)

def test_crash_that_is_wanted(debug_session):
    board = debug_session({firmware!r}, machine="mps2-an385", allow_crash=True)
    board.write_console("!\\n")
    assert board.continue_execution(timeout=60).is_crash
"""


def python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)


def test_the_typed_methods_are_up_to_date():
    for file, source in generated().items():
        assert file.read_text() == source, "run `python -m unconcealer.api.generate`"


def test_a_session_takes_python_values_and_raises_errors(build):
    built = build("counter.c", "m3")

    async def main():
        async with DebugSession(built.path, machine=built.machine) as session:
            await session.set_breakpoint("next_value", ignore_count=4)
            stop = await session.continue_execution(60)
            assert (stop.reason, stop.location.line) == ("breakpoint", built.line("INNER"))
            address = int((await session.read_memory("counter")).address, 16)
            assert (await session.read_memory(address, 4)).data == "04000000"
            with pytest.raises(DebuggerError, match="Did you mean counter"):
                await session.read_memory("countr")
        with pytest.raises(DebuggerError, match="not open"):
            await session.step()

    asyncio.run(main())


def test_a_blocking_session_that_cannot_start_says_why(tmp_path):
    with pytest.raises(DebuggerError, match=r"none\.elf"), BlockingSession(tmp_path / "none.elf"):
        pass


@pytest.mark.parametrize(
    ("script", "printed"),
    [("find_the_cause.py", "thermostat.c:22"), ("embed_the_server.py", "journal.readings")],
)
def test_the_example_scripts_run(script, printed, tmp_path):
    result = python(EXAMPLES / script, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert printed in result.stdout


def test_the_example_tests_pass(tmp_path):
    result = python("-m", "pytest", "-p", "no:cacheprovider", EXAMPLES, cwd=tmp_path)
    assert "3 passed" in result.stdout, result.stdout


@pytest.mark.full
def test_a_crash_fails_a_test_with_its_chain_under_xdist(build, tmp_path):
    game = build("causes/vector_overrun.s", "c64")
    programs = {"firmware": str(build("firmware/echo.c", "m3").path), "game": str(game.path)}
    (tmp_path / "test_mine.py").write_text(USERS_TESTS.format(**programs))
    printed = python("-m", "pytest", "-n", "2", cwd=tmp_path).stdout
    assert "3 failed, 1 passed in" in printed, printed
    assert len(re.findall(r"^E +Failed: crash: ", printed, re.MULTILINE)) == 3
    assert re.search(r"cause \(out_of_bounds_write\).*\n.*vector_overrun\.s:", printed)


@pytest.mark.full
def test_a_type_checker_sees_the_methods(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from unconcealer import BlockingSession\n"
        "session = BlockingSession('a.elf', machine='virt')\n"
        "reveal_type(session.step(count=2).location.line)\n"
        "session.step(cuont=2)\n"
    )
    printed = python("-m", "mypy", "mine.py", cwd=tmp_path).stdout
    assert "int | None" in printed
    assert 'Unexpected keyword argument "cuont"' in printed
