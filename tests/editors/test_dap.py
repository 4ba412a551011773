"""The Debug Adapter, as an editor uses it."""

import base64
import shutil

import pytest

from support import building
from support.building import PROGRAMS
from support.client import run_command
from support.selection import quick_among


def at_line(editor, built, marker, **more):
    wanted = [{"line": built.line(marker), **more}] if marker else []
    return editor.setBreakpoints(source={"path": str(built.source)}, breakpoints=wanted)


def test_from_a_crash_to_the_guilty_line_and_back(editor, overrun):
    options, guilty_line, variable, member = overrun
    editor.initialize(adapterID="unconcealer")
    editor.launch(**options)
    reason, crashed = editor.move("configurationDone")
    assert reason == "exception"
    while "/seek" not in editor.output:  # unasked
        editor.event("output")
    info = editor.exceptionInfo(threadId=1)
    assert f":{guilty_line}" in info["details"]["stackTrace"]
    overwritten = editor.under(editor.scope(crashed, "Globals"), variable)[member]["value"]

    cause, *others = editor.chain()["targets"]
    reason, frame = editor.move("goto", targetId=cause["id"])
    assert (reason, frame["line"]) == ("goto", guilty_line)
    assert cause in editor.gotoTargets(source=frame["source"], line=guilty_line)["targets"]
    hover = editor.evaluate(expression=variable, frameId=frame["id"], context="hover")
    assert editor.under(hover)[member]["value"] != overwritten

    frame = editor.move("goto", targetId=others[0]["id"])[1]
    assert frame["name"] == crashed["name"]
    assert editor.under(hover)[member]["value"] == overwritten
    editor.disconnect()
    assert editor.process.wait() == 0


@pytest.mark.parametrize("platform", quick_among(["m3", "rv32", "f1"], "m3"))
def test_breakpoints_steps_and_variables(editor, build, platform):
    editor.open(built := build("firmware/variables.c", platform, "-O0"))
    (point,) = at_line(editor, built, "VISIT", condition="step >= 1", hitCondition="2")[
        "breakpoints"
    ]
    assert point["line"] == built.line("VISIT")
    reason, frame = editor.move("configurationDone")
    own = editor.scope(frame, "Locals")
    assert (reason, editor.under(own)["step"]["value"]) == ("breakpoint", "2")
    assert editor.under(own, "label")["1"]["value"] == "98 'b'"
    changed = editor.setVariable(
        variablesReference=own["variablesReference"], name="step", value="9"
    )
    assert changed["value"] == editor.evaluate(expression="step", context="watch")["result"] == "9"

    assert editor.move("next")[1]["line"] == built.line("VISITED")
    assert editor.move("stepBack")[1]["line"] == built.line("VISIT")
    frame = editor.move("stepIn")[1]
    assert editor.under(editor.scope(frame, "Locals"), "point")["y"]["value"] == "-4"
    assert editor.move("stepOut")[1]["name"] == "visit"

    at_line(editor, built, "VISITED", logMessage="round {step} of {nothing}")
    info = editor.dataBreakpointInfo(name="total")
    editor.setDataBreakpoints(breakpoints=[{"dataId": info["dataId"]}])
    assert editor.move("continue")[0] == "data breakpoint"
    assert "round 9 of <" in editor.output
    editor.setDataBreakpoints(breakpoints=[])
    editor.setFunctionBreakpoints(breakpoints=[{"name": "main"}])
    reason, frame = editor.move("reverseContinue")
    assert (reason, frame["name"]) == ("function breakpoint", "main")


def test_memory_registers_and_instructions(editor, build):
    editor.open(build("firmware/variables.c", "f1"))
    editor.setFunctionBreakpoints(breakpoints=[{"name": "scale"}])
    frame = editor.move("configurationDone")[1]
    pc = frame["instructionPointerReference"]
    assert editor.under(editor.scope(frame, "Registers"))["pc"]["value"] == pc
    caller = editor.stackTrace(threadId=1)["stackFrames"][1]
    assert editor.under(editor.scope(caller, "Registers of the top frame"))["pc"]["value"] == pc
    assert editor.under(editor.scope(frame, "Peripherals"), "RCC", "CR")["HSION"]["value"][0] == "1"

    origin = editor.under(editor.scope(frame, "Locals"))["point"]["memoryReference"]
    editor.writeMemory(memoryReference=origin, offset=4, data=base64.b64encode(b"\7").decode())
    data = editor.readMemory(memoryReference=origin, count=5)["data"]
    assert base64.b64decode(data) == b"\3\0\0\0\7"
    assert editor.readMemory(memoryReference="0x90000000", count=4)["unreadableBytes"] == 4

    listed = editor.disassemble(memoryReference=pc, instructionOffset=-5, instructionCount=8)
    addresses = [row["address"] for row in listed["instructions"]]
    assert (len(addresses), addresses[5]) == (8, pc)
    editor.setInstructionBreakpoints(breakpoints=[{"instructionReference": addresses[6]}])
    assert editor.move("continue")[0] == "instruction breakpoint"
    assert (
        editor.move("stepBack", granularity="instruction")[1]["instructionPointerReference"] == pc
    )


@pytest.mark.full
def test_tasks_are_threads(editor, build):
    editor.open(build("firmware/locks.c", "m3", "-O0", ("-DSCENARIO=CROSSED",)))
    editor.setFunctionBreakpoints(breakpoints=[{"name": "idle"}])
    editor.move("configurationDone")
    threads = {thread["name"]: thread["id"] for thread in editor.threads()["threads"]}
    assert (sorted(threads), threads["IDLE"]) == (["IDLE", "display", "sensor"], editor.thread)
    waiting = editor.stackTrace(threadId=threads["sensor"])["stackFrames"][0]
    assert "<screen>" in editor.under(editor.scope(waiting, "Locals"))["wanted"]["value"]
    editor.setFunctionBreakpoints(breakpoints=[])
    editor.ask("continue", threadId=editor.thread)
    assert editor.move("pause")[0] == "pause"
    assert "closed the circle" in editor.evaluate(expression="/why", context="repl")["result"]


def test_output_and_exit(editor, build):
    editor.open(build("firmware/chatty.c", "m3", "-Og", ("-DCALLS=3",)))
    editor.configurationDone()
    assert editor.event("exited")["exitCode"] == 0
    assert editor.output.endswith("aaa")


@pytest.mark.full
def test_restart_takes_the_new_build(editor, tmp_path):
    source = shutil.copy(PROGRAMS / "firmware/variables.c", tmp_path / "my program.c")
    editor.open(built := building.build(source, "m3", tmp_path), stopOnEntry=True)
    at_line(editor, built, "SCALED")
    assert editor.move("configurationDone")[0] == "entry"
    source.write_text("\n\n" + source.read_text().replace("{3, -4}", "{5, -4}"))
    building.build(source, "m3", tmp_path)
    assert editor.move("restart")[0] == "entry"
    assert editor.event("breakpoint")["breakpoint"]["line"] == built.line("SCALED")
    editor.move("continue")
    assert editor.evaluate(expression="origin.x")["result"] == "5"


def test_a_hit_count_holds_after_each_restart(editor, build):
    editor.open(built := build("firmware/variables.c", "m3", "-O0"))
    at_line(editor, built, "VISIT", hitCondition="3")
    for request in ("configurationDone", "restart"):
        editor.move(request)
        assert editor.evaluate(expression="step", context="watch")["result"] == "2"


def test_mistakes_are_refused_and_the_session_goes_on(editor, build):
    editor.initialize(adapterID="unconcealer")
    assert "lacks `program`" in editor.ask("launch")["message"]
    assert "lacks `program`" in editor.ask("launch", program=None)["message"]
    assert "missing.elf" in editor.ask("launch", program="missing.elf")["message"]
    editor.open(built := build("firmware/variables.c", "m3"), stopOnEntry=True)
    (point,) = at_line(editor, built, "VISIT", condition="nothing > 1")["breakpoints"]
    assert (point["verified"], "nothing" in point["message"]) == (False, True)
    assert "not supported" in editor.ask("restartFrame", frameId=1)["message"]
    assert "no frame 7" in editor.ask("scopes", frameId=7)["message"]
    assert editor.move("configurationDone")[0] == "entry"
    refused = run_command("dap", input="help\n\n")
    assert (refused.returncode, "Let an editor" in refused.stderr) == (2, True)


@pytest.mark.full
def test_data_breakpoints_know_bit_fields_and_frames(editor, build):
    editor.open(built := build("firmware/scopes.c", "m3", "-O0"))
    at_line(editor, built, "ON")
    editor.move("configurationDone")

    def watch(name):
        info = editor.dataBreakpointInfo(name=name)
        editor.setDataBreakpoints(breakpoints=[{"dataId": info["dataId"]}])

    watch("port.level")
    assert editor.move("continue")[0] == "data breakpoint"
    assert editor.evaluate(expression="port.level", context="watch")["result"] == "-6"
    at_line(editor, built, "FILLED")
    editor.move("continue")
    watch("cells[0]")
    editor.setFunctionBreakpoints(breakpoints=[{"name": "finished"}])
    assert editor.move("continue")[1]["name"] == "finished"
    assert "was deleted" in editor.output


@pytest.mark.full
def test_the_globals_of_an_assembly_program_are_its_labelled_numbers(editor, build):
    editor.initialize(adapterID="unconcealer")
    editor.launch(program=str(build("symptoms/scroll_and_score.s", "c64").path))
    editor.setFunctionBreakpoints(breakpoints=[{"name": "add_points"}])
    listed = editor.under(editor.scope(editor.move("configurationDone")[1], "Globals"))
    assert {*listed} == {"word(distance)", "word(score)", "byte(frames)"}
    assert listed["word(score)"]["value"] == "0"
