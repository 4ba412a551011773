"""Whatever a tool is given, a result or a clear failure comes out."""

import random
import shutil

import pytest

from support import client
from support.selection import quick_among
from unconcealer.core.settings import Settings
from unconcealer.tools.catalogue import TOOLS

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
PROGRAM = "program"
# These would reach beyond the test: to another process's port, or to the desktop.
NEVER_GIVEN = ("session", "attach", "window")


@pytest.fixture
def debugger(tmp_path, monkeypatch):
    """Some tools write where their argument says."""
    monkeypatch.chdir(tmp_path)
    settings = Settings(snapshot_dir=tmp_path / "snapshots", workspace=tmp_path)
    with client.in_process(settings) as connected:
        yield connected


def draw(chance, name, schema):
    if name == "timeout":
        return 0.05
    if name in ("elf_path", "program") and chance.random() < 0.7:
        return PROGRAM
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


@pytest.mark.parametrize("rounds", quick_among([1, 6], 1))
@pytest.mark.parametrize("platform", quick_among(["m3", "c64"], "m3"))
def test_no_arguments_break_a_tool(debugger, build, tmp_path, platform, rounds):
    chance, bugs = random.Random(rounds), []
    built = build("counter.s" if platform == "c64" else "counter.c", platform)
    for file in built.path.parent.iterdir():
        shutil.copy(file, tmp_path)
    shutil.copy(built.path, PROGRAM)
    start = built.arguments | {"elf_path": built.path.name, "name": "main"}
    debugger.start_session(**start)
    tools = [tool for tool in TOOLS if platform == "c64" or "." not in tool.name]
    for tool in tools * rounds:
        schema = tool.input_schema
        arguments = {
            name: draw(chance, name, part)
            for name, part in schema["properties"].items()
            if name in (*schema.get("required", ()), "timeout")
            or (name not in NEVER_GIVEN and chance.random() < 0.4)
        }
        result = debugger.raw(tool.name, **arguments)
        if result.is_error and result.content[0].text.startswith(("internal", "emulator_lost")):
            bugs.append((tool.name, arguments, result.content[0].text))
        names = {session["name"] for session in debugger.list_sessions()["sessions"]}
        for name in names - {"main"}:
            debugger.stop_session(name=name)
        if "main" not in names:
            debugger.start_session(**start)
        debugger.halt()
    assert bugs == []
