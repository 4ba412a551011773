"""One program under the debugger, for asynchronous code."""

import os
from collections.abc import Coroutine
from typing import Any, Self, Unpack

from unconcealer.api.calling import Namespace
from unconcealer.api.methods import Methods
from unconcealer.api.start_options import StartOptions
from unconcealer.core.errors import WrongState
from unconcealer.core.results import Stop
from unconcealer.core.settings import Settings
from unconcealer.report.verdict import Page
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import dispatcher
from unconcealer.tools.session.sessions import Started


class DebugSession(Methods):
    """`async with DebugSession("firmware.elf") as session` loads a program, halted at its start.

    Each session tool is a method, and the Commodore tools are under `vice`. A call that fails
    raises a `DebuggerError`.
    """

    started: Started

    def __init__(
        self,
        elf_path: str | os.PathLike[str],
        *,
        settings: Settings | None = None,
        **options: Unpack[StartOptions],
    ) -> None:
        self._start = {"elf_path": elf_path, **options}
        self._workbench = Workbench(settings or Settings.load())
        self._is_open = False
        self.vice: Namespace[Coroutine[Any, Any, Any]] = Namespace(self.call, "vice")

    async def __aenter__(self) -> Self:
        self._is_open = True
        try:
            self.started = await self.call("start_session", **self._start)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._is_open = False
        await self._workbench.close()

    async def call(self, tool: str, /, **arguments: object) -> Any:
        """Any tool, by its name."""
        if not self._is_open:
            raise WrongState("This session is not open.", "Use it in a `with` statement.")
        values = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in arguments.items()
        }
        return await dispatcher.call(self._workbench, tool, values)

    @property
    def crash(self) -> Stop | None:
        """The crash that the current session has met, unless it was since reset or taken back."""
        crash = self._workbench.get().driver.crash if any(self._workbench) else None
        return crash.stop if crash else None

    async def explain(self) -> str:
        """The causal chain, as `unconcealer analyze` prints it."""
        diagnosis = await self.build_causal_chain()
        page = Page(self._workbench.get().sources)
        lines = page.failure(self.crash, diagnosis) if self.crash else page.diagnosis(diagnosis)
        return "\n".join(line.plain for line in lines)
