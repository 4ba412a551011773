"""Edit, build, and run again."""

import os
import subprocess

import pytest

from support import building
from support.client import COMMAND, number
from support.editing import Project
from support.selection import quick_among
from unconcealer.sessions.rebinding import moved_line


@pytest.fixture
def project(request, tmp_path, debugger):
    folder = tmp_path / "my project"
    folder.mkdir()
    made = Project(folder, getattr(request, "param", "m3"))
    debugger.start(made.built)
    return made


def on(*platforms):
    return pytest.mark.parametrize(
        "project", quick_among(platforms, "m3", "c64", "f1"), indirect=True
    )


def advises_reload(result):
    return any("call reload" in note for note in result.get("notes", ()))


@on("m3", "rv32", "c64", "f1")
def test_from_a_crash_to_its_fix_with_the_same_breakpoints(debugger, project):
    is_c64, old_line = project.platform == "c64", project.built.line("COUNT")
    crash = debugger.continue_execution()
    assert (crash["reason"], advises_reload(crash)) == ("fault", False)
    points = [
        debugger.set_breakpoint(location="record"),
        debugger.set_watchpoint(address="level" if is_c64 else "gauges[1].level"),
        debugger.set_breakpoint(location=f"{project.source.name}:{old_line}"),
        debugger.set_watchpoint(address="samples"),
    ]
    doomed = debugger.set_breakpoint(location="doomed")

    project.mend()
    assert advises_reload(debugger.reset())
    assert advises_reload(debugger.continue_execution())
    reloaded = debugger.reload()
    assert str(project.built.path) in reloaded["changed"]
    assert [(p["number"], "doomed" in p["reason"]) for p in reloaded["lost"]] == [
        (doomed["number"], True)
    ]
    assert debugger.step_back()["reason"] == "start_of_history"

    while debugger.continue_execution(until="main")["reason"] == "watchpoint":  # start-up code
        pass
    stops = [debugger.continue_execution()]
    while stops[-1]["breakpoint"] != points[-1]["number"]:
        stops.append(debugger.continue_execution())
    assert stops[0]["location"]["function"] == "record"
    assert number(stops[1]["new_value"]) == 7
    assert number(stops[-1]["new_value"]) == 2
    hits = debugger.list_breakpoints()["breakpoints"]
    assert [p["number"] for p in hits if p["hit_count"]] == [p["number"] for p in points]
    assert hits[2]["location"]["line"] == project.built.line("COUNT") != old_line
    assert not any(map(advises_reload, stops))


@pytest.mark.full
def test_a_line_that_is_counted_in_the_edited_source_is_not_moved_again(debugger, project):
    debugger.show_source(location="main")
    project.edit({"/* VARIABLES */": "/* VARIABLES */\n\n"})
    later = project.built.path.stat().st_mtime + 1
    os.utime(project.source, (later, later))
    line = project.built.line("COUNT")
    debugger.set_breakpoint(location=f"{project.source.name}:{line}")
    project.build()
    os.utime(project.source, (later - 1, later - 1))
    (point,) = debugger.reload()["breakpoints"]
    assert point["location"]["line"] == line


@on("m3", "c64")
def test_a_half_written_file_is_refused_and_the_session_stays(debugger, project):
    debugger.set_breakpoint(location="doomed")
    debugger.continue_execution()
    registers, whole = debugger.read_registers(), project.built.path.read_bytes()
    for part in (b"", whole[: len(whole) * 2 // 3], whole[:-1]):
        project.built.path.write_bytes(part)
        assert "keeps the old build" in debugger.failure("reload")
    project.built.path.unlink()
    assert "does not exist" in debugger.failure("reload")
    assert debugger.read_registers() == registers
    assert debugger.list_breakpoints()["total"] == 1
    project.built.path.write_bytes(whole)
    assert not advises_reload(debugger.reset())


def test_edited_source_is_marked_until_it_is_built(debugger, project):
    assert "notes" not in debugger.show_source(location="record")
    os.utime(project.source)
    assert "notes" not in debugger.show_source(location="record")
    project.edit({"samples++": "samples += 2"})
    assert "newer than the build" in debugger.show_source(location="record")["notes"][0]
    assert "newer than the build" in debugger.search_source(pattern="samples")["notes"][0]
    project.build()
    debugger.reload()
    assert "notes" not in debugger.show_source(location="record")


def test_an_element_that_is_gone_is_lost(debugger, project):
    point = debugger.set_watchpoint(address="gauges[1].level")
    project.edit(
        {"gauges[2] = {{1, 2}, {3, 4}}": "gauges[1]", "gauges[1].level": "gauges[0].level"}
    )
    project.build()
    assert [lost["number"] for lost in debugger.reload()["lost"]] == [point["number"]]


def test_what_has_no_name_is_lost_but_a_device_stays(debugger, project):
    stack = debugger.read_registers(registers=["sp"])["registers"]["sp"]
    on_stack = debugger.set_watchpoint(address=number(stack) - 64)
    debugger.set_watchpoint(address="0x40004000")
    tested = debugger.set_breakpoint(location="record", condition="spare == 1")
    project.edit({", spare;": ";"})
    project.mend()
    reloaded = debugger.reload()
    assert [point["number"] for point in reloaded["lost"]] == [on_stack["number"], tested["number"]]
    assert [point["location"]["address"] for point in reloaded["breakpoints"]] == ["0x40004000"]


@pytest.mark.full
def test_a_program_from_autostart_is_reloaded_with_its_checkpoints(debugger, tmp_path):
    project = Project(tmp_path, "c64")
    debugger.call("vice.autostart", path=str(project.built.path))
    debugger.call("vice.checkpoint.add", start="record")
    project.mend()
    assert advises_reload(debugger.call("vice.execution.pause"))
    debugger.reload()
    record = debugger.call("vice.symbols.lookup", name="record")["address"]
    assert debugger.call("vice.run_until", frames=5)["PC"] == record


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("new|a = 1;|b = f(2);|c = 3;", 3),
        ("a = 1;|  b = f(20);|c = 3;", 2),
        ("a = 1;|if (ok)|b = f(2) + 1;|c = 3;", 3),
        ("a = 1;|c = 3;|d|e|b = f(2);", 5),
        ("a = 1;|c = 3;", None),
    ],
)
def test_a_line_is_followed_through_an_edit(after, expected):
    assert moved_line(["a = 1;", "b = f(2);", "c = 3;"], after.split("|"), 2) == expected


@pytest.mark.full
def test_analyze_watches_and_says_what_changed(tmp_path):
    project = Project(tmp_path, "m3")
    command = [
        COMMAND,
        "analyze",
        project.built.path,
        "--machine",
        building.PLATFORMS["m3"].machine,
    ]
    with subprocess.Popen(
        [*command, "--watch", "--timeout", "0.5"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:

        def report():
            lines = []
            while not (line := process.stdout.readline()).startswith("watching"):
                assert line
                lines.append(line)
            return "".join(lines)

        try:
            assert report().startswith("crash")
            project.built.path.write_bytes(b"\x7fELF")
            assert report().startswith("error")
            project.mend()
            assert "verdict: the crash is gone" in report()
        finally:
            process.terminate()
