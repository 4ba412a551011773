"""MCP over stdin and stdout."""

import logging
from collections.abc import Sequence

from mcp.server.stdio import stdio_server

from unconcealer.server.mcp import create_server
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.tool import Tool

log = logging.getLogger(__name__)


async def serve_stdio(workbench: Workbench, listed: Sequence[Tool]) -> None:
    """Returns when stdin closes."""
    server = create_server(workbench, listed)
    log.info("Serving %d tools over stdio", len(listed))
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
