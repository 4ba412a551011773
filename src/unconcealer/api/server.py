"""The MCP server, to embed in a program of one's own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp.server import Server

from unconcealer.core.settings import Settings
from unconcealer.server.mcp import create_server
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import catalogue


def create_debug_server(
    toolset: str = "firmware", *, settings: Settings | None = None
) -> Server[Any]:
    """The official SDK's `Server`. Its emulators end when the last of its runs does."""
    workbench = Workbench(settings or Settings.load())
    runs = 0

    @asynccontextmanager
    async def lifespan(server: Server[Any]) -> AsyncIterator[None]:
        nonlocal runs
        runs += 1
        try:
            yield
        finally:
            runs -= 1
            if not runs:
                await workbench.close()

    server = create_server(workbench, catalogue.toolset(toolset))
    server.lifespan = lifespan
    return server
