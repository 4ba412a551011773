"""Sessions whose crashes fail a test."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

import pytest

from unconcealer.api.blocking import BlockingSession
from unconcealer.api.start_options import StartOptions
from unconcealer.core.errors import DebuggerError
from unconcealer.core.results import Stop
from unconcealer.core.settings import Settings
from unconcealer.report.wording import headline


class _WatchedSession(BlockingSession):
    _reported: Stop | None = None

    def call(self, tool: str, /, **arguments: object) -> Any:
        __tracebackhide__ = True
        self.check()
        result = super().call(tool, **arguments)
        self.check()
        return result

    def check(self) -> None:
        __tracebackhide__ = True
        if not (crash := self.crash) or crash is self._reported:
            return
        self._reported = crash
        try:
            explanation = self.explain()
        except DebuggerError as error:
            explanation = f"crash: {headline(crash)}\nIt could not be traced: {error}"
        pytest.fail(explanation)


class Launcher(ExitStack):
    """Starts a test's programs, and ends them with it."""

    def __init__(self, snapshot_dir: Path) -> None:
        super().__init__()
        self._settings = Settings.load(snapshot_dir=snapshot_dir)
        self._watched: list[_WatchedSession] = []

    def __call__(
        self,
        elf_path: str | os.PathLike[str],
        *,
        allow_crash: bool = False,
        **options: Unpack[StartOptions],
    ) -> BlockingSession:
        kind = BlockingSession if allow_crash else _WatchedSession
        session = self.enter_context(kind(elf_path, settings=self._settings, **options))
        if isinstance(session, _WatchedSession):
            self._watched.append(session)
        return session

    def check(self) -> None:
        __tracebackhide__ = True
        for session in self._watched:
            session.check()
