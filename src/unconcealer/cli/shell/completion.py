"""Tab completion of commands, tools, their parameters, and the program's symbols."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from unconcealer.cli.shell import commands
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.catalogue import find_tool

_MOST_OFFERED = 500


class Completions(Completer):
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor.lstrip()
        word = re.split(r"[^\w.]", typed)[-1]
        choices = self._choices(commands.split(typed)[0] if typed != word else "help")
        offered = sorted({c for c in choices if c.startswith(word) and c.isprintable()})
        return (Completion(choice, -len(word)) for choice in offered[:_MOST_OFFERED])

    def _choices(self, command: str) -> Iterable[str]:
        if command in ("h", "help"):
            return commands.NAMES
        if command in ("i", "info"):
            return commands.INFO
        choices: list[str] = []
        if command in commands.TOOL_NAMES:
            choices += (f"{name}=" for name in find_tool(command).fields)
        if any(self._workbench):
            program = self._workbench.get().context.program
            choices += (symbol.name for symbol in program.symbols)
            choices += (f"{PurePath(file).name}:" for file in program.debug.files())
        return choices
