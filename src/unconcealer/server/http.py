"""MCP, plain JSON-RPC and events, on one port."""

import asyncio
import contextlib
import json
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic_core import PydanticSerializationError, to_json
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from unconcealer.core.errors import InvalidArgument
from unconcealer.server import plain
from unconcealer.server.access import Gate
from unconcealer.server.events import EventStreams
from unconcealer.server.mcp import create_server
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.tool import Tool

MAX_BODY, MAX_CONNECTIONS, IDLE_SECONDS = 10 << 20, 100, 30


def listen(host: str, port: int) -> socket.socket:
    if not 1024 <= port <= 65535:
        raise InvalidArgument(f"Port {port} is outside 1024 to 65535.", "Change --port.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InvalidArgument(
            f"Cannot listen on {host}:{port}: {error.strerror}.", "Change --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


async def serve_http(
    workbench: Workbench,
    listed: Sequence[Tool],
    listener: socket.socket,
    origins: Sequence[str] = (),
    hosts: Sequence[str] = (),
    name: str = "unconcealer",
) -> None:
    server = create_server(workbench, listed, name)
    manager = StreamableHTTPSessionManager(server, max_request_body_size=MAX_BODY)
    endpoint = _Endpoint(manager.handle_request, plain.PlainServer(workbench, listed, name))
    events = Route("/events", EventStreams(workbench.events), methods=["GET"])
    allowed = tuple(origin.rstrip("/") for origin in origins)
    app: ASGIApp = Gate(
        Router([Route("/mcp", endpoint), events]),
        workbench.settings.token,
        allowed,
        tuple(host.lower() for host in hosts),
    )
    if allowed:  # outermost, since a browser's preflight carries no token
        app = CORSMiddleware(app, allowed, ["*"], ["*"], expose_headers=["Mcp-Session-Id"])
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        interface="asgi3",
        proxy_headers=False,
        log_config=None,
        access_log=False,
        timeout_keep_alive=IDLE_SECONDS,
    )
    async with manager.run():
        await _Server(config).serve([listener])


@dataclass(frozen=True)
class _Endpoint:
    mcp: ASGIApp
    plain: plain.PlainServer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, body = Request(scope, receive), bytearray()
        is_too_large = int(request.headers.get("content-length", 0)) > MAX_BODY
        try:
            async for chunk in request.stream():  # to its end, or the sender would miss the reply
                if not (is_too_large := is_too_large or len(body) + len(chunk) > MAX_BODY):
                    body += chunk
        except ClientDisconnect:
            return
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        too_large = PlainTextResponse("The request is larger than the limit of 10 MB.", 413)
        handler = too_large if is_too_large else await self._handler(request, bytes(body))
        await handler(scope, replay, send)

    async def _handler(self, request: Request, body: bytes) -> ASGIApp:
        headers = request.headers
        if "mcp-session-id" in headers or "mcp-protocol-version" in headers:
            return self.mcp
        if request.method != "POST":
            return PlainTextResponse("Send JSON-RPC by POST.", 405, {"Allow": "POST"})
        if _media_types(headers.get("content-type", "")) != {"application/json"}:
            return PlainTextResponse("Send Content-Type: application/json.", 415)
        accepted = _media_types(headers.get("accept") or "*/*")
        if not accepted & {"application/json", "application/*", "*/*"}:
            return PlainTextResponse("Replies are application/json.", 406)
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):
            return _json(plain.failure(plain.NOT_JSON, "Parse error: the body is not JSON."))
        is_handshake = isinstance(message, dict) and message.get("method") == "initialize"
        if is_handshake and "text/event-stream" in accepted:
            return self.mcp
        reply = await self.plain.answer(message)
        return _json(reply) if reply else Response(status_code=202)


def _json(reply: plain.Json) -> Response:
    try:
        body = to_json(reply)  # three times as fast as the standard library
    except PydanticSerializationError:  # a caller's broken Unicode, echoed
        body = json.dumps(reply).encode()
    return Response(body, media_type="application/json")


def _media_types(header: str) -> set[str]:
    return {part.partition(";")[0].strip().lower() for part in header.split(",")}


class _Connection(H11Protocol):
    """Uvicorn times only the pauses between requests, and refuses one connection too early."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            self.app = PlainTextResponse(
                f"The limit of {MAX_CONNECTIONS} connections is reached.",
                503,
                {"Connection": "close"},
            )
        self._time_idleness()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._time_idleness()

    def _time_idleness(self) -> None:
        if not self.cycle or self.cycle.more_body or self.cycle.response_complete:
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self.loop.call_later(IDLE_SECONDS, self.transport.close)


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The command handles them, and ends the emulators."""
        yield
