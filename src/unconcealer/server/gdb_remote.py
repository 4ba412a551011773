"""Serves a session to the user's own GDB, with reverse execution and the shell as `monitor`."""

import asyncio
import contextlib
import math
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from unconcealer.core.errors import DebuggerError
from unconcealer.core.results import Stop
from unconcealer.engines.gdb.rsp_server import RspServer, View
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import dispatcher
from unconcealer.wire import rsp

_FEATURES = "ReverseStep+;ReverseContinue+;vContSupported+;swbreak+"
_WATCHES = {"2": ("write", "watch"), "3": ("read", "rwatch"), "4": ("access", "awatch")}
_SIGINT, _SIGTRAP, _SIGABRT, _SIGSEGV = 2, 5, 6, 11
_SIGNALS = {"halt": _SIGINT, "assertion": _SIGABRT, "fault": _SIGSEGV, "lockup": _SIGSEGV}
_CONSOLE_SECONDS, _BYTES_PER_PACKET = 0.1, 1000
# GDB keeps the stack's memory as well as the registers.
_CATCH_UP = """GDB does not know of the move. Type:
  maintenance flush dcache
  maintenance flush register-cache
"""
_UNLOADED = (
    "What GDB had loaded is gone. `monitor reload` starts the program's file as it is now.\n"
)


class GdbRemote:
    def __init__(self, workbench: Workbench, shell: Callable[[str], Awaitable[str]]) -> None:
        self._workbench = workbench
        self._shell = shell
        self._looking = RspServer(self._session.context, unwinds_exceptions=True)
        self._points: dict[str, int] = {}
        """The number of each, by its `type,address,length`."""
        self._is_past_access = self._has_loaded = False

    async def serve(self, listener: socket.socket) -> None:
        """Until the first client has left."""
        listener.setblocking(False)
        with listener:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader, self._writer = await asyncio.open_connection(sock=connection)
        packets = asyncio.Queue[str]()
        answering = asyncio.create_task(self._answer_all(packets))
        decoder = rsp.Decoder()
        with contextlib.suppress(ConnectionError), contextlib.closing(self._writer):
            while data := await reader.read(1 << 16):
                if data.lstrip(rsp.ACKNOWLEDGE) == rsp.INTERRUPT:
                    await self._session.driver.halt()
                    continue
                for packet in decoder.feed(data):
                    self._writer.write(rsp.ACKNOWLEDGE)
                    packets.put_nowait(packet)
        answering.cancel()

    @property
    def _session(self) -> FirmwareSession:
        session = self._workbench.get()
        assert isinstance(session, FirmwareSession)
        return session

    async def _call(self, tool: str, /, **arguments: Any) -> Any:
        return await dispatcher.call(self._workbench, tool, arguments)

    async def _answer_all(self, packets: asyncio.Queue[str]) -> None:
        while (packet := await packets.get()) != "k":
            try:
                with dispatcher.explaining_errors("gdb-server"):
                    reply = await self._answer(packet)
            except DebuggerError:
                reply = "E01"
            self._writer.write(rsp.encode(reply))
        self._writer.close()

    async def _answer(self, packet: str) -> str:
        if packet.startswith("qSupported"):
            return f"{await self._looking.reply(packet)};{_FEATURES}"
        if packet.startswith("qRcmd,"):
            return await self._monitor(bytes.fromhex(packet[6:]).decode(errors="replace"))
        if packet[:1] in "Zz" and packet:
            return await self._change_point(packet[0] == "Z", packet[1:].partition(";")[0])
        action = (
            packet.removeprefix("vCont;")[:1].lower() if packet.startswith("vCont;") else packet
        )
        if action in ("c", "s", "bc", "bs"):
            return await self._move(action)
        known = {"vCont?": "vCont;c;C;s;S", "qAttached": "1", "D": "OK"}
        return known.get(packet) or await self._look(packet)

    async def _look(self, packet: str) -> str:
        async with (session := self._session).driver.paused():
            view = self._looking.view = View(session.target, await session.target.read_registers())
            reply = await self._looking.reply(packet)
            for address, data in view.memory_writes:
                await session.timeline.write_memory(address, data)
                program = session.context.program
                is_code = program.is_read_only(address)
                self._has_loaded |= is_code and program.loaded(address, len(data)) != data
            for name, number in view.register_writes.items():
                await session.timeline.write_register(name, number)
        return reply

    async def _monitor(self, line: str) -> str:
        before = self._session.driver.last_stop
        try:
            self._print(await self._shell(line) + "\n")
        except DebuggerError as error:
            self._print(f"{error}\n")
        if self._session.driver.last_stop is not before:
            self._print(_CATCH_UP)
            if self._has_loaded and self._session.driver.is_fresh:
                self._print(_UNLOADED)
                self._has_loaded = False
        return "OK"

    async def _change_point(self, is_added: bool, key: str) -> str:
        kind, address, length = key.split(",")
        if not is_added and key in self._points:
            await self._call("delete_breakpoint", number=self._points.pop(key))
        elif is_added and key not in self._points:
            watch = {"address": f"0x{address}", "size": int(length, 16)}
            added = await (
                self._call("set_watchpoint", **watch, access=_WATCHES[kind][0])
                if kind in _WATCHES
                else self._call("set_breakpoint", location=f"0x{address}")
            )
            self._points[key] = added.number
        return "OK"

    async def _move(self, action: str) -> str:
        """GDB expects a watchpoint to stop before the access, and steps over that by itself."""
        is_made, self._is_past_access = self._is_past_access and action == "s", False
        if is_made:
            return self._stop_reply(await self._session.driver.conclude_here("step"))
        try:
            stop = await self._motion(action)
        except DebuggerError as error:
            self._print(f"{error}\n")
            return f"T{_SIGINT:02x}"
        self._is_past_access = stop.reason == "watchpoint" and action in ("c", "s")
        advice = ["Type `monitor why` for the cause."] * stop.is_crash
        self._print(
            (stop.console or "") + "".join(f"{n}\n" for n in (*(stop.notes or ()), *advice))
        )
        return self._stop_reply(stop)

    async def _motion(self, action: str) -> Stop:
        stop: Stop
        if action == "s":
            stop = await self._call("step", instruction=True)
        elif action != "c":
            stop = await self._call("step_back" if action == "bs" else "reverse_continue")
        else:
            await self._call("continue_execution", wait=False)
            waiting = asyncio.create_task(self._session.driver.wait(math.inf))
            while not (await asyncio.wait([waiting], timeout=_CONSOLE_SECONDS))[0]:
                self._print(self._session.console_output.news())
            stop = waiting.result()
        return stop

    def _stop_reply(self, stop: Stop) -> str:
        if stop.reason == "exit":
            return f"W{(stop.exit_code or 0) & 0xFF:02x}"
        reply = f"T{_SIGNALS.get(stop.reason, _SIGTRAP):02x}"
        if stop.reason == "start_of_history":
            return reply + "replaylog:begin;"
        hit = (key.split(",") for key, number in self._points.items() if number == stop.breakpoint)
        for kind, address, _ in () if stop.is_crash else hit:
            reply += f"{_WATCHES[kind][1]}:{address};" if kind in _WATCHES else "swbreak:;"
        return reply

    def _print(self, text: str) -> None:
        data = text.encode()
        for start in range(0, len(data), _BYTES_PER_PACKET):
            self._writer.write(rsp.encode("O" + data[start : start + _BYTES_PER_PACKET].hex()))
