"""The shell, from a pipe and on a terminal."""

import os
import re

import pexpect
import pytest

from support.client import COMMAND, run_command
from support.demos import SCORES


def test_short_names_and_tools_from_a_pipe(build):
    built = build("counter.c", "m3")
    script = [
        *("\ufeff# saved on Windows", "b next_value if counter == 26", "c 60\r\rbt"),
        *("p/x counter", "x/1w &counter", "x/s greeting", "x/2i $pc", "up", "l", "who counter"),
        *("set var counter = 7", "read_memory counter length=0x2", "stpe", "back", "info b"),
        *("q", "p 6*7"),
    ]
    result = run_command("shell", built.path, "--machine", built.machine, input="\r\n".join(script))
    for pattern in (
        rf"#1 .*counter\.c:{built.line('CALL')} in count",
        *("counter = 0x1a", r"0x2\w+  0000001a ", "'hello'", rf"=> +{built.line('CALL')} \|"),
        rf"0x00000019 -> 0x0000001a\n.*counter\.c:{built.line('STORE')}",
        *(r"0x2\w+  07 00 ", "counter == 26"),
    ):
        assert re.search(pattern, result.stdout), (pattern, result.stdout)
    assert "= 42" not in result.stdout
    assert "\x1b" not in result.stdout + result.stderr
    assert (result.returncode, result.stderr.count("error:")) == (2, 1)
    assert "Did you mean step" in result.stderr


def test_a_value_is_shown_to_the_depth_that_is_asked_for(build):
    built = build("firmware/variables.c", "m3")
    script = "b scale\nc 60\nevaluate point depth=1"
    result = run_command("shell", built.path, "--machine", built.machine, input=script)
    assert re.search(r"^point = .*\n  x = 3\n  y = ", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.full
def test_a_commodore_from_a_pipe():
    script = "c 60\nwhy\nrun 60\nscreen\nl end_level\nvice.memory.fill $C000 $C001 $AB,1\nx/2 $C000"
    result = run_command("shell", SCORES, input=script)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("fault: brk") == 2
    for text in ("--> scores.s:29", "READY.", "jmp (on_level_end)", "$C000  ab 01"):
        assert text in result.stdout


def test_completion_history_and_ctrl_c_on_a_terminal(build, tmp_path):
    built = build("counter.c", "m3")
    env = {"TERM": "xterm", "XDG_STATE_HOME": str(tmp_path), "PROMPT_TOOLKIT_NO_CPR": "1"}
    with pexpect.spawn(
        COMMAND, ["shell", str(built.path)], env=os.environ | env, encoding="utf-8", timeout=120
    ) as shell:
        shell.delaybeforesend = None

        def type_at_prompt(keys, expected):
            shell.expect_exact("(unconcealer)")
            shell.send(keys)
            shell.expect(expected)

        type_at_prompt("p greeti\t", "ng")
        shell.send("\r")
        shell.expect('"hello"')
        type_at_prompt("c\r", "Continue execution")
        shell.sendintr()
        shell.expect("halt|Interrupted")
        type_at_prompt("p 6*7\r", "= 42")
        type_at_prompt("\x04", pexpect.EOF)
    assert shell.exitstatus == 0
    assert "+p greeting" in (tmp_path / "unconcealer/shell-history").read_text()


def test_formats_and_displays_are_as_in_gdb(build):
    built = build("editing/meter.c", "m3")
    script = [
        *("u main", "p/x gauges", "p/t gauges[1]", "p/d (char)200 - 300", "p/c 65", "p/x -1"),
        *("display/x samples", "display/i $pc", "set samples = 26", "si", "undisplay 1", "si"),
    ]
    result = run_command("shell", built.path, "--machine", built.machine, input="\n".join(script))
    for text in (
        "{{low = 0x1, level = 0x2}, {low = 0x3, level = 0x4}}",
        *("{low = 11, level = 100}", "= -100", "= 65 'A'", "= 0xffffffff", "1: samples = 0x1a"),
    ):
        assert text in result.stdout, result.stdout + result.stderr
    assert [len(re.findall(f"^{n}: ", result.stdout, re.M)) for n in (1, 2)] == [2, 3]
