"""One tool call to a running server, for scripts and coding agents."""

import json
from typing import Annotated

import typer

from unconcealer.cli.options import with_settings
from unconcealer.core.settings import Settings


@with_settings
def call(
    settings: Settings,
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TOOL [--PARAM VALUE ...]", show_default=False)
    ] = None,
    url: Annotated[
        str, typer.Option(envvar="DEBUGGER_URL", metavar="ADDRESS", help="The server.")
    ] = "http://127.0.0.1:6510/mcp",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    wants_help: Annotated[
        bool, typer.Option("--help", help="List the tools, or a tool's options.")
    ] = False,
) -> None:
    """Call one tool on a running server.

    Start the server with `unconcealer mcp-server --http` or `unconcealer vice`.

    Example: unconcealer call read_memory --address counter --length 4
    """
    from unconcealer.cli import arguments, remote, rendering, terminal
    from unconcealer.tools import catalogue

    if not words:
        print(context.get_help(), "\nTools:", *arguments.index(catalogue.TOOLS), sep="\n")
        return
    tool = catalogue.find_tool(words[0])
    if wants_help:
        print(*arguments.usage(tool), sep="\n")
        return
    result = remote.call(url, settings.token, tool.name, arguments.parse_arguments(tool, words[1:]))
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        terminal.show(rendering.render_remote(tool, result, settings))
