"""Runs a program to its failure, and prints what led there."""

import contextlib
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from unconcealer.agent.conversation import Conversation, Model
from unconcealer.cli.chat import Transcript
from unconcealer.cli.terminal import call_with_spinner, complain, show, spinner
from unconcealer.core import progress
from unconcealer.core.errors import DebuggerError, Unsupported
from unconcealer.core.files import MAX_FILE_SIZE
from unconcealer.core.results import Diagnosis, Stop
from unconcealer.report import verdict
from unconcealer.report.document import Findings, check_report_destination, write_report
from unconcealer.report.wording import plain
from unconcealer.sessions.chip.caveats import time_covered
from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.sessions.firmware.gaps import gap_diagnosis
from unconcealer.sessions.inquiries.inquiry import Inquiry
from unconcealer.sessions.inquiries.questions import Question, answer
from unconcealer.sessions.outcomes import RAN_THROUGH_RESET
from unconcealer.sessions.outside.board import BoardSession
from unconcealer.sessions.outside.session import OutsideSession
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import dispatcher
from unconcealer.tools.catalogue import find_tool

NO_QUESTION = Question()
_STILL_WORKING = (
    "A longer --timeout may get to a failure. If it should have got further by now, give the text "
    "that you miss as --expect-output, or run `check`."
)
_FAILED_TEST = "To trace a failed test, give what a good run prints as --expect-output."
_SEARCH_SECONDS = 30


@dataclass(frozen=True)
class Outputs:
    as_json: bool = False
    report: Path | None = None
    explainer: Model | None = None


@dataclass(frozen=True)
class Goal:
    """What to look for, and for how long."""

    timeout: float
    question: Question = NO_QUESTION
    until: str | None = None
    against: str | None = None


async def investigate(
    workbench: Workbench, start: Mapping[str, str], goal: Goal, outputs: Outputs
) -> Findings:
    timeout = goal.timeout
    dispatcher.validate(find_tool("continue_execution"), {"timeout": timeout})
    goal.question.check()
    if outputs.report:
        check_report_destination(outputs.report)
    is_plain = goal.question == NO_QUESTION and not goal.against
    if not is_plain and start.keys() & {"attach", "dump"}:
        raise Unsupported(
            "That question needs history, which neither a board nor a dump has.",
            "Use `unconcealer shell`, and there fork_session and build_causal_chain.",
        )
    if start.get("dump") == "-" and workbench.piped is None:
        workbench.piped = sys.stdin.buffer.read(MAX_FILE_SIZE)
    started = await call_with_spinner(workbench, "start_session", start)
    session = workbench.get()
    transcript = Transcript(Console(stderr=outputs.as_json, soft_wrap=True))
    conversation = outputs.explainer and Conversation(workbench, outputs.explainer, transcript)

    is_outside = isinstance(session, OutsideSession)
    job = _examine if is_outside else _run if is_plain else _ask
    stop, diagnosis, has_failed = await job(workbench, goal)
    state = "crashed" if stop.is_crash else (diagnosis and diagnosis.state) or stop.state
    program = session.context.program.path.name
    findings = Findings(program, session.emulator.version, started, stop, timeout, diagnosis)
    findings.has_failed = has_failed
    result: dict[str, Any] = {
        "stop": stop.as_json(),
        "diagnosis": diagnosis and diagnosis.as_json(),
    }
    result |= {"state": state} if state and not stop.gap else {}
    if is_outside:
        await _add_present_state(workbench, findings)
        result |= {"backtrace": [f.as_json() for f in findings.backtrace], "notes": started.notes}
    if not outputs.as_json:
        page = verdict.Page(session.sources)
        if is_outside and has_failed:
            show(page.post_mortem(stop, findings.backtrace))
        elif diagnosis:
            show(page.failure(stop, diagnosis))
        else:
            show(page.no_crash(stop, timeout, findings.backtrace))
        show(map(verdict.note, started.notes))
    if outputs.report:  # before a model can move the machine
        await _add_present_state(workbench, findings)
    if conversation:
        findings.explanation = await _explanation(conversation, transcript, result)
        result["explanation"] = findings.explanation
    if outputs.as_json:
        print(json.dumps(result, indent=2))
    if outputs.report:
        write_report(outputs.report, findings, session.sources)
        show([verdict.labelled("report", "bold", plain(str(outputs.report)))], stderr=True)
    await dispatcher.call(workbench, "stop_session", {"name": started.name})
    return findings


async def _run(workbench: Workbench, goal: Goal) -> tuple[Stop, Diagnosis | None, bool]:
    session, arguments = workbench.get(), {"timeout": goal.timeout, "until": goal.until}
    stop: Stop = await call_with_spinner(workbench, "continue_execution", arguments)
    if stop.reason == "reset" and stop.state != "stuck":
        stop = await call_with_spinner(workbench, "continue_execution", arguments)
        stop.add_notes(*[RAN_THROUGH_RESET] * (stop.reason != "reset"))
    if goal.until and stop.reason != "breakpoint":
        stop.notes = [*(stop.notes or ()), f"The program did not reach {goal.until}."]
    is_diagnosed = stop.fault or stop.state == "stuck"  # damage may only look like a gap
    if not is_diagnosed and (gap := await gap_diagnosis(session, session.driver, stop)):
        return stop, gap, True
    if stop.is_crash or stop.state == "stuck":
        return stop, await _diagnose(workbench, {}), True
    if stop.reason == "reset":
        diagnosis = await _diagnose(workbench, {"timeout": goal.timeout})
        if diagnosis.state == "stuck":
            return stop, diagnosis, True
    stop.add_notes(*[_FAILED_TEST] * bool(stop.exit_code))
    stop.add_notes(*time_covered(session.driver) * (stop.reason == "timeout"))
    stop.add_notes(*[_STILL_WORKING] * (stop.state == "working"))
    return stop, None, stop.state == "crashed"


async def _examine(workbench: Workbench, goal: Goal) -> tuple[Stop, None, bool]:
    """A dump, or a board, which is run only if it has not crashed yet."""
    stop: Stop = await call_with_spinner(workbench, "halt", {})
    if not stop.is_crash and stop.state != "stuck" and isinstance(workbench.get(), BoardSession):
        arguments = {"timeout": goal.timeout, "until": goal.until}
        stop = await call_with_spinner(workbench, "continue_execution", arguments)
    return stop, None, stop.is_crash or stop.state in ("crashed", "stuck")


async def _ask(workbench: Workbench, goal: Goal) -> tuple[Stop, Diagnosis | None, bool]:
    session = workbench.get()
    stops = session.context.resolve_stops(goal.until or None)
    inquiry = Inquiry(session, goal.timeout, stops, goal.against, True, _SEARCH_SECONDS)
    with (
        spinner("Running") as update,
        progress.reporting_to(update),
        dispatcher.explaining_errors("analyze"),
    ):
        diagnosis, has_failed = await answer(inquiry, goal.question)
        stop = session.driver.last_stop or await session.driver.stop_here("halt")
    return stop, diagnosis, has_failed or stop.is_crash


async def _diagnose(workbench: Workbench, arguments: Mapping[str, float]) -> Diagnosis:
    """A crash that cannot be traced is still a crash."""
    try:
        diagnosis: Diagnosis = await call_with_spinner(workbench, "build_causal_chain", arguments)
    except DebuggerError as error:
        notes = [error.hint] if error.hint else []
        return Diagnosis(summary=error.message, chain=[], root_cause=None, notes=notes)
    return diagnosis


async def _add_present_state(workbench: Workbench, findings: Findings) -> None:
    async def call(tool: str) -> Any:
        return await dispatcher.call(workbench, tool, {})

    with contextlib.suppress(DebuggerError):  # the stack itself may be the casualty
        findings.backtrace = (await call("backtrace")).frames
    if not isinstance(workbench.get(), CommodoreSession):
        findings.console = (await call("read_console")).text
        return
    findings.screen = (await call("vice.display.screenshot")).data_uri
    with contextlib.suppress(DebuggerError):  # it may be showing a bitmap
        findings.screen_text = "\n".join((await call("vice.display.read_text")).lines).rstrip()


async def _explanation(
    conversation: Conversation, transcript: Transcript, result: Mapping[str, Any]
) -> str | None:
    """A model that fails does not cost the user the diagnosis."""
    transcript.text("\n")
    try:
        return await conversation.ask(
            "It has been run, with the result below. Explain what happened and, if something is "
            f"wrong, how to fix it.\n{json.dumps(result)}"
        )
    except DebuggerError as error:
        transcript.end_line()
        complain(error)
        return None
    finally:
        transcript.end_line()
        await conversation.aclose()
