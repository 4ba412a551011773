"""Whatever comes in, a result or a clear failure comes out."""

import contextlib
import random
from pathlib import Path

import pytest

import unconcealer
from unconcealer.core.errors import DebuggerError
from unconcealer.formats.programs import read_program
from unconcealer.tools.catalogue import TOOLS

DEMOS = Path(unconcealer.__file__).parent / "demos"
WORDS = [
    "",
    " ",
    "counter",
    "count",
    "main",
    "pc",
    "0",
    "-1",
    "$10000",
    "0xffffffff",
    "ff",
    "a b",
    "x\ny",
    '"; quit',
    "é",
    "nothing.c:1",
    "*",
    "counter+2",
    "1 == 1",
]
# These start or end machines, or write where their argument says.
LEFT_OUT = {
    "start_session",
    "stop_session",
    "add_comparison_target",
    "vice.start",
    "vice.trace.start",
    "vice.display.screenshot",
}


@pytest.mark.parametrize("name", ["thermostat.elf", "logger.elf", "scores.dbg"])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    chance, original = random.Random(name), (DEMOS / name).read_bytes()
    (tmp_path / "scores.prg").write_bytes((DEMOS / "scores.prg").read_bytes())
    readable = 0
    for _ in range(120):
        damaged = bytearray(original)
        for _ in range(3):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (tmp_path / name).write_bytes(damaged)
        with contextlib.suppress(DebuggerError):
            program = read_program(tmp_path / name.replace(".dbg", ".prg"))
            for symbol in program.symbols:
                program.debug.scopes_at(symbol.address)
                program.debug.globals_at(symbol.address)
                program.debug.unwind_rule(symbol.address)
            readable += 1
    assert readable


def draw(chance, name, schema):
    if name == "timeout":
        return 0.05
    if chance.random() < 0.1:
        return chance.choice([None, -1, 1.5, 1 << 70, "x" * 5000, [], {}, True])
    match schema["type"]:
        case "array":
            return [draw(chance, name, schema["items"]) for _ in range(chance.randint(0, 2))]
        case "object":
            return {
                key: draw(chance, key, part) for key, part in schema.get("properties", {}).items()
            }
        case "boolean":
            return chance.random() < 0.5
        case "string":
            return chance.choice(schema.get("enum", WORDS))
    return schema.get("minimum", 0) + chance.choice([-1, 0, 0, 1, 2, 8])


@pytest.mark.parametrize("rounds", [1, pytest.param(6, marks=pytest.mark.full)])
@pytest.mark.parametrize("platform", ["m3", "c64"])
def test_no_arguments_break_a_tool(debugger, build, platform, rounds):
    chance, bugs = random.Random(rounds), []
    debugger.start(build("counter.s" if platform == "c64" else "counter.c", platform))
    tools = [
        tool
        for tool in TOOLS
        if tool.name not in LEFT_OUT and (platform == "c64" or "." not in tool.name)
    ]
    for tool in tools * rounds:
        schema = tool.input_schema
        arguments = {
            name: draw(chance, name, part)
            for name, part in schema["properties"].items()
            if name in (*schema.get("required", ()), "timeout")
            or (name != "session" and chance.random() < 0.4)
        }
        result = debugger.raw(tool.name, **arguments)
        if result.is_error and result.content[0].text.startswith(("internal", "emulator_lost")):
            bugs.append((tool.name, arguments, result.content[0].text))
        debugger.halt()
    assert bugs == []
