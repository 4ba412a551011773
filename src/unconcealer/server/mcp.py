"""The catalogue as an MCP server."""

import base64
import json
from collections.abc import Sequence
from itertools import count
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext

from unconcealer import __version__
from unconcealer.core.errors import DebuggerError
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import dispatcher
from unconcealer.tools.tool import Bulky, Tool

_INSTRUCTIONS = (
    "A debugger for firmware (Cortex-M, RISC-V) in QEMU and Commodore programs in VICE. "
    "To learn why a program crashes, call start_session and then build_causal_chain: it replays "
    "the run and names the guilty line. To learn who changed a variable, call find_last_write. "
    "Neither needs a breakpoint, because every run is recorded."
)


def create_server(
    workbench: Workbench, listed: Sequence[Tool], name: str = "unconcealer"
) -> Server[Any]:
    schemas = {tool.listed_name: tool for tool in listed}

    async def list_tools(
        context: ServerRequestContext[Any], parameters: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[describe(tool) for tool in listed])

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        steps = count(1)

        async def report(message: str) -> None:
            await context.session.report_progress(next(steps), message=message)

        try:
            result = await dispatcher.call(workbench, request.name, request.arguments or {}, report)
        except DebuggerError as error:
            text = types.TextContent(text=f"{error.code}: {error}")
            return types.CallToolResult(content=[text], is_error=True)
        result, picture = result.for_model() if isinstance(result, Bulky) else (result, None)
        value = result.as_json()
        text = types.TextContent(text=json.dumps(value, ensure_ascii=False, separators=(",", ":")))
        if picture:  # beside structured content, some clients drop it
            data = base64.b64encode(picture.data).decode()
            image = types.ImageContent(data=data, mime_type=picture.media_type)
            return types.CallToolResult(content=[text, image])
        return types.CallToolResult(content=[text], structured_content=value)

    return Server(
        name,
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: schemas[name].input_schema if name in schemas else None,
    )


def describe(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=tool.effect == "reads", destructive_hint=tool.effect == "destroys"
    )
    return types.Tool(
        name=tool.listed_name,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=annotations,
    )
