"""One program under the debugger, for code that is not asynchronous."""

import functools
import os
from contextlib import ExitStack
from typing import Any, Self, Unpack

from anyio.from_thread import BlockingPortal, start_blocking_portal

from unconcealer.api.blocking_methods import BlockingMethods
from unconcealer.api.calling import Namespace
from unconcealer.api.session import DebugSession
from unconcealer.api.start_options import StartOptions
from unconcealer.core.errors import WrongState
from unconcealer.core.results import Stop
from unconcealer.core.settings import Settings
from unconcealer.tools.session.sessions import Started


class BlockingSession(BlockingMethods):
    """A `DebugSession` with plain `with` and no `await`. It runs in a thread of its own."""

    def __init__(
        self,
        elf_path: str | os.PathLike[str],
        *,
        settings: Settings | None = None,
        **options: Unpack[StartOptions],
    ) -> None:
        self._session = DebugSession(elf_path, settings=settings, **options)
        self._portal: BlockingPortal | None = None
        self.vice: Namespace[Any] = Namespace(self.call, "vice")

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            stack.enter_context(portal.wrap_async_context_manager(self._session))
            self._portal, self._stack = portal, stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._portal = None
        self._stack.close()

    def call(self, tool: str, /, **arguments: object) -> Any:
        """Any tool, by its name."""
        return self._open().call(functools.partial(self._session.call, tool, **arguments))

    @property
    def started(self) -> Started:
        return self._session.started

    @property
    def crash(self) -> Stop | None:
        return self._session.crash

    def explain(self) -> str:
        """The causal chain, as `unconcealer analyze` prints it."""
        return self._open().call(self._session.explain)

    def _open(self) -> BlockingPortal:
        if not self._portal:
            raise WrongState("This session is not open.", "Use it in a `with` statement.")
        return self._portal
