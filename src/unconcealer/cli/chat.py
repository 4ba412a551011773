"""A conversation with a model, on the terminal."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import aclosing

from rich.console import Console
from rich.text import Text

from unconcealer.agent.conversation import Conversation, Model
from unconcealer.agent.provider import Outcome, ToolCall
from unconcealer.cli import terminal
from unconcealer.cli.rendering import welcome
from unconcealer.core.errors import DebuggerError
from unconcealer.report.wording import plain, plain_lines
from unconcealer.sessions.workbench import Workbench

_PREVIEW = 160


class Transcript:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._is_mid_line = False

    def text(self, piece: str) -> None:
        if piece:
            print(plain_lines(piece), end="", file=self._console.file, flush=True)
            self._is_mid_line = not piece.endswith("\n")

    def call(self, call: ToolCall) -> None:
        self.end_line()
        self._console.print(Text(plain(f"-> {call.name} {json.dumps(call.arguments)}"), "cyan"))

    def outcome(self, outcome: Outcome) -> None:
        preview = outcome.text[:_PREVIEW] + "..." * (len(outcome.text) > _PREVIEW)
        self._console.print(Text(f"   {plain(preview)}", "red" if outcome.is_error else "dim"))

    def end_line(self) -> None:
        if self._is_mid_line:
            self.text("\n")


async def chat(workbench: Workbench, start: Mapping[str, str], model: Model) -> bool:
    """Whether all went well. A pipe's first failure ends it."""
    started = await terminal.call_with_spinner(workbench, "start_session", start)
    transcript = Transcript(Console(soft_wrap=True))
    async with aclosing(Conversation(workbench, model, transcript)) as conversation:
        terminal.show(welcome(started, "Ask about it. Ctrl-C interrupts, and Ctrl-D leaves."))
        async for question in terminal.read_lines("you> ", "debug"):
            if question.lower() in ("q", "quit", "exit"):
                break
            if not question:
                continue
            answer = asyncio.create_task(conversation.ask(question))
            with terminal.on_interrupt(answer.cancel):
                await asyncio.wait([answer])
            transcript.end_line()
            try:
                answer.result()
            except asyncio.CancelledError:
                transcript.text("Interrupted.\n")
            except DebuggerError as error:
                terminal.complain(error)
                if not terminal.is_interactive():
                    return False
    return True
