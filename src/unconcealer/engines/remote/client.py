"""A conversation with a GDB server: one request at a time, acknowledged unless it says not."""

import asyncio
import contextlib
import re
import select
import socket
import time
from collections.abc import Callable, Iterable

from unconcealer.core.errors import EmulatorLost, InvalidArgument
from unconcealer.engines.channel import Channel, answer, settle
from unconcealer.engines.remote.address import Address, connect
from unconcealer.wire import rsp

_STOP = re.compile(r"[ST][0-9a-fA-F]{2}")
_ENDED = re.compile(r"[WX][0-9a-fA-F]{2}(;.*)?")
_PRINTED = re.compile(r"O((?:[0-9a-fA-F]{2})*)")
_FILE_REQUEST, _NO_SUCH_CALL = re.compile(r"F[a-z]+,"), "F-1,58"
_GREETING_SECONDS, _FAREWELL_SECONDS = 5.0, 3.0
_MOST_RETRIES, _LONGEST_DOCUMENT = 5, 1 << 22
_USUAL_PACKET = 400  # what GDB assumes of a server that names no size


class RspClient:
    def __init__(self, address: Address, on_print: Callable[[bytes], None]) -> None:
        self.address = address
        self.features: dict[str, str] = {}
        self.is_running = False
        self._on_print = on_print
        self._channel = Channel(self._receive, self._fail)
        self._frames = rsp.Frames()
        self._socket: socket.socket | None = None
        self._turn = asyncio.Lock()
        self._reply: asyncio.Future[str | None] | None = None
        self._request, self._retries = "", 0
        self._acknowledges = self._is_taken = True
        self._wants_stop = False
        self._ending = "closed the connection"

    async def open(self) -> None:
        connection = await connect(self.address)
        self._socket = connection.dup()
        await self._channel.attach(connection)
        try:
            async with asyncio.timeout(_GREETING_SECONDS):
                offered = await self._send("qSupported:swbreak+;hwbreak+;vContSupported+")
        except TimeoutError:
            offered = None
        if offered is None:
            self.close()
            raise InvalidArgument(
                f"{self.address} does not answer as a GDB server does.",
                "Check the port, and that no other debugger is attached.",
            )
        for feature in offered.split(";"):
            name, _, value = feature.partition("=")
            if not name.endswith("-"):
                self.features[name.removesuffix("+")] = value
        if "QStartNoAckMode" in self.features and await self.ask("QStartNoAckMode") == "OK":
            self._acknowledges = False

    @property
    def is_open(self) -> bool:
        return self._channel.is_open

    @property
    def room(self) -> int:
        """How many bytes fit one packet as hex, in whole words, beside a command."""
        size = self.features.get("PacketSize", "")
        limit = int(size, 16) if re.fullmatch(r"[0-9a-fA-F]+", size) else _USUAL_PACKET
        return max(4, (min(limit, 1 << 14) - 32) // 8 * 4)

    async def ask(self, request: str) -> str:
        # Its reply would be taken for the next request's, so a caller's cancellation must wait.
        asking = asyncio.ensure_future(self._ask(request))
        asking.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(asking)

    async def document(self, kind: str, name: str = "") -> str:
        """Empty if the server has none."""
        text, reply = "", "m" if f"qXfer:{kind}:read" in self.features else ""
        while reply[:1] == "m" and len(text) < _LONGEST_DOCUMENT:
            reply = await self.ask(f"qXfer:{kind}:read:{name}:{len(text):x},{2 * self.room:x}")
            if reply[:1] not in ("m", "l") or reply == "m":
                break
            text += reply[1:]
        return text

    def resume(self, request: str) -> "asyncio.Future[str | None]":
        """The stop to come."""
        self.is_running = True
        return self._send(request, wants_stop=True)

    def interrupt(self) -> None:
        self._channel.send(rsp.INTERRUPT)

    async def answer(self, reply: "asyncio.Future[str | None]") -> str:
        return await answer(reply, self.close, self.lost)

    def lost(self, what: str) -> EmulatorLost:
        what = self._ending if what == "ended unexpectedly" else what
        self._ending = what
        return EmulatorLost(
            f"The link to the board is lost: the GDB server at {self.address} {what}.",
            "Check the server and the probe, then stop this session and attach again.",
        )

    def leave(self, requests: Iterable[str], last_word: str = "") -> None:
        """Halts the target, makes these requests and hangs up. `last_word` gets no reply.

        It does without the event loop, so that it also works as a signal ends the process.
        """
        if self._socket and self._channel.is_open:
            deadline = time.monotonic() + _FAREWELL_SECONDS
            with contextlib.suppress(OSError):
                if self._reply and not self._reply.done() and not self.is_running:
                    self._exchange(b"", self._wants_stop, deadline)
                if self.is_running:
                    self._exchange(rsp.INTERRUPT, True, deadline)
                for request in requests:
                    self._exchange(rsp.encode(request), False, deadline)
                self._socket.sendall(rsp.encode(last_word) if last_word else b"")
                if last_word:  # to hang up on unread data would reset the connection
                    select.select([self._socket], [], [], max(0, deadline - time.monotonic()))
                    self._socket.recv(1 << 16)
        self.close()

    def close(self) -> None:
        connection, self._socket = self._socket, None
        self._channel.close()
        if connection:
            with connection, contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _exchange(self, data: bytes, wants_stop: bool, deadline: float) -> None:
        assert self._socket
        self._socket.sendall(data)
        while select.select([self._socket], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (received := self._socket.recv(1 << 16)):
                raise ConnectionResetError
            packets = [f.payload for f in self._frames.feed(received) if f.kind == "packet"]
            self._socket.sendall(rsp.ACKNOWLEDGE * len(packets) * self._acknowledges)
            replies = (packet for packet in packets if not _PRINTED.fullmatch(packet))
            if any(bool(_STOP.match(reply)) == wants_stop for reply in replies):
                return

    async def _ask(self, request: str) -> str:
        async with self._turn:
            return await self.answer(self._send(request, wants_stop=request == "?"))

    def _send(self, request: str, wants_stop: bool = False) -> "asyncio.Future[str | None]":
        reply: asyncio.Future[str | None] = self._channel.future()
        self._reply = reply
        self._request, self._retries, self._wants_stop = request, 0, wants_stop
        self._is_taken = not self._acknowledges
        self._channel.send(rsp.encode(request))
        return reply

    def _receive(self, data: bytes) -> None:
        for kind, payload in self._frames.feed(data):
            if kind == "taken":
                self._is_taken = True
            elif kind == "refused" and not self._is_taken:
                self._retry(rsp.encode(self._request))
            elif kind == "damaged" and self._acknowledges:
                self._retry(rsp.REFUSE)
            elif kind != "refused":
                self._channel.send(rsp.ACKNOWLEDGE * self._acknowledges)
                self._take(payload)

    def _retry(self, data: bytes) -> None:
        self._retries += 1
        if self._retries > _MOST_RETRIES:
            self._ending = "garbles its packets"
            self.close()
        self._channel.send(data)

    def _take(self, payload: str) -> None:
        if printed := _PRINTED.fullmatch(payload):
            if self.is_running:  # otherwise it is the server's own talk
                self._on_print(bytes.fromhex(printed[1]))
        elif self._wants_stop and _ENDED.fullmatch(payload):
            self._ending = "says that the program has ended"
            self.close()
        elif self.is_running and _FILE_REQUEST.match(payload):
            self._channel.send(rsp.encode(_NO_SUCH_CALL))
        # QEMU announces a stop as it is joined, and Renode announces some stops twice.
        elif not _STOP.match(payload) or (self._wants_stop and self._is_taken):
            self.is_running = False
            settle(self._reply, payload)

    def _fail(self) -> None:
        settle(self._reply, None)
