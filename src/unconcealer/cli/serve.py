"""The commands that serve the tools."""

from typing import Annotated

import typer

from unconcealer.cli.options import with_settings
from unconcealer.core.settings import Settings


@with_settings
def mcp_server(
    settings: Settings,
    toolset: Annotated[
        str, typer.Option(help="What to list: firmware, vice, all, or groups joined by commas.")
    ] = "firmware",
) -> None:
    """Serve the debugger's tools to an AI agent, over MCP.

    Example: unconcealer mcp-server --toolset firmware
    """
    from unconcealer.cli.runtime import run
    from unconcealer.server.stdio import serve_stdio
    from unconcealer.tools import catalogue

    listed = catalogue.toolset(toolset)
    run(settings, lambda workbench: serve_stdio(workbench, listed))
