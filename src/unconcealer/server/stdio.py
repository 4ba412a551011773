"""MCP over stdin and stdout."""

import asyncio
import contextlib
import logging
import os
import stat
import sys
from collections.abc import AsyncIterator, Sequence
from typing import Any

from mcp.server.stdio import stdio_server

from unconcealer.server.mcp import create_server
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.tool import Tool

log = logging.getLogger(__name__)


class _Pipes:
    """Stands in for the SDK's files, whose trips to a thread take half of a quick call's time."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> None:
        self._reader = reader
        self._writer = writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        """The transport does, as fast as the client reads."""


async def serve_stdio(workbench: Workbench, listed: Sequence[Tool]) -> None:
    """Returns when stdin closes."""
    server = create_server(workbench, listed)
    log.info("Serving %d tools over stdio", len(listed))
    async with _pipes() as pipes, stdio_server(pipes, pipes) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


@contextlib.asynccontextmanager
async def _pipes() -> AsyncIterator[Any]:
    """None for a file or a terminal, which the SDK serves its own way."""
    modes = [os.fstat(descriptor).st_mode for descriptor in (0, 1)]
    if os.path.sameopenfile(0, 1) or not all(stat.S_ISFIFO(m) or stat.S_ISSOCK(m) for m in modes):
        yield None
        return
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit=sys.maxsize)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    writer, closing = await loop.connect_write_pipe(_Closing, sys.stdout)
    yield _Pipes(reader, writer)
    writer.close()
    await closing.done.wait()


class _Closing(asyncio.Protocol):
    def __init__(self) -> None:
        self.done = asyncio.Event()

    def connection_lost(self, exc: Exception | None) -> None:
        self.done.set()
