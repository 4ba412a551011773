"""Motions. Each goes on after its request has been answered, and ends in an event."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import Any

from unconcealer.core.errors import DebuggerError, WrongState
from unconcealer.core.results import Stop
from unconcealer.server.dap.breakpoints import Breakpoints
from unconcealer.server.dap.channel import Json, present
from unconcealer.server.dap.debuggee import Debuggee
from unconcealer.server.dap.threads import Threads
from unconcealer.sessions.firmware.session import FirmwareSession

_CONSOLE_SECONDS = 0.1
_REASONS = {"step": "step", "start_of_history": "entry", "reset": "entry"}
_DESCRIPTIONS = {"start_of_history": "At the start of history", "reset": "At a reset"}


class Running:
    def __init__(self, debuggee: Debuggee, breakpoints: Breakpoints, threads: Threads) -> None:
        self._debuggee = debuggee
        self._breakpoints = breakpoints
        self._threads = threads
        self._motion: asyncio.Task[None] | None = None
        self._is_searching = False
        self.on_crash: Callable[[], None] = lambda: None

    async def on_continue(self, arguments: Json) -> Json:
        self._require_stopped()
        await self._debuggee.call("continue_execution", wait=False)
        self._start(lambda: self._debuggee.session.driver.wait(math.inf))
        return {"allThreadsContinued": True}

    async def on_next(self, arguments: Json) -> None:
        self.move("step_over", instruction=_is_by_instruction(arguments))

    async def on_step_in(self, arguments: Json) -> None:
        self.move("step", instruction=_is_by_instruction(arguments))

    async def on_step_out(self, arguments: Json) -> None:
        self.move("step_out")

    async def on_step_back(self, arguments: Json) -> None:
        self.move("step_back", lines=not _is_by_instruction(arguments))

    async def on_reverse_continue(self, arguments: Json) -> None:
        self.move("reverse_continue")

    async def on_pause(self, arguments: Json) -> None:
        if self._motion and not self._motion.done() and self._is_searching:
            await self.halt()
            self.move("halt")
        else:
            await self._debuggee.session.driver.halt()

    def move(self, tool: str, reason: str | None = None, **arguments: Any) -> None:
        self._require_stopped()
        self._start(lambda: self._debuggee.call(tool, **arguments), reason)
        self._is_searching = tool in ("step_back", "reverse_continue")

    async def halt(self) -> None:
        """With no event."""
        if self._motion:
            self._motion.cancel()
            await asyncio.wait([self._motion])
        await self._debuggee.session.driver.halt()

    async def report(self, stop: Stop, reason: str | None = None) -> None:
        channel = self._debuggee.channel
        channel.print(stop.console or "", "stdout")
        for note in [*(stop.notes or ()), *([stop.gap.summary, stop.gap.hint] if stop.gap else ())]:
            channel.print(f"{note}\n")
        if stop.reason == "exit":
            channel.announce("exited", exitCode=stop.exit_code or 0)
            channel.announce("terminated")
            return
        is_hit = stop.breakpoint is not None and not stop.is_crash
        usual = self._breakpoints.reason_for(stop.breakpoint) if is_hit else "pause"
        body = present(
            reason="exception" if stop.is_crash else reason or _REASONS.get(stop.reason, usual),
            text=(stop.fault.fault_type if stop.fault else stop.reason) if stop.is_crash else None,
            description=_DESCRIPTIONS.get(stop.reason),
            hitBreakpointIds=[stop.breakpoint] if is_hit else None,
        )
        self._debuggee.frames.clear()
        thread = await self._threads.running()
        channel.announce("stopped", threadId=thread, allThreadsStopped=True, **body)
        if stop.is_crash:
            self.on_crash()

    def _require_stopped(self) -> None:
        if self._motion and not self._motion.done():
            raise WrongState("The program is running.", "Pause it first.")

    def _start(self, motion: Callable[[], Awaitable[Stop]], reason: str | None = None) -> None:
        async def carry_out() -> None:
            relay = asyncio.create_task(self._relay_console())
            try:
                stop = await motion()
            except DebuggerError as error:
                self._debuggee.channel.print(f"{error}\n", "important")
                stop = await self._debuggee.call("halt")
            finally:
                relay.cancel()
            await self.report(stop, reason)

        async def guarded() -> None:
            try:
                await carry_out()
            except DebuggerError:  # the machine itself is lost
                self._debuggee.channel.announce("terminated")

        self._motion, self._is_searching = asyncio.create_task(guarded()), False

    async def _relay_console(self) -> None:
        while isinstance(session := self._debuggee.session, FirmwareSession):
            await asyncio.sleep(_CONSOLE_SECONDS)
            if session.driver.is_running:
                self._debuggee.channel.print(session.console_output.news(), "stdout")


def _is_by_instruction(arguments: Json) -> bool:
    return arguments.get("granularity") == "instruction"
