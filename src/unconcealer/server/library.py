"""The prompts and resources that MCP clients are offered."""

from importlib.resources import files
from typing import Any, NamedTuple

from mcp import MCPError, types
from mcp.server import ServerRequestContext

Context = ServerRequestContext[Any]


class _Prompt(NamedTuple):
    title: str
    arguments: dict[str, str]
    """All are required but the board."""
    text: str


_PROGRAM = {
    "program": "The path of the firmware or Commodore program.",
    "machine": "The board. Default: one that fits the program.",
}
_START = "Unless it is open already, load {program} with start_session{machine}. "
_PROMPTS = {
    "why_did_it_crash": _Prompt(
        "Why did it crash?",
        _PROGRAM,
        f"Find out why this program crashes. {_START}Call build_causal_chain, and read the code "
        "around its root cause with show_source. Give me the guilty line, how it led to the "
        "crash, and a fix. If there is no root cause, say how far the evidence goes.",
    ),
    "who_changed_this": _Prompt(
        "Who changed this?",
        {"variable": "A variable, symbol+offset or address.", **_PROGRAM},
        f"Find out who changed {{variable}}. {_START}If it has not run yet, call "
        "continue_execution. Call find_last_write on {variable}, with a count of 3. If a write "
        "looks wrong, call build_causal_chain with {variable} as the symptom. Give me the line "
        "that wrote it, its callers, and the old and new values.",
    ),
}
_MEMORY_MAP = types.Resource(
    uri="unconcealer://c64/memory-map",
    name="c64-memory-map",
    description="Where a C64 keeps its vectors, screen, ROMs and chip registers.",
    mime_type="text/markdown",
)


async def list_prompts(context: Context, page: object) -> types.ListPromptsResult:
    return types.ListPromptsResult(
        prompts=[
            types.Prompt(
                name=name,
                title=prompt.title,
                description=prompt.text.partition(". ")[0].format(variable="a variable") + ".",
                arguments=[
                    types.PromptArgument(name=key, description=about, required=key != "machine")
                    for key, about in prompt.arguments.items()
                ],
            )
            for name, prompt in _PROMPTS.items()
        ]
    )


async def get_prompt(
    context: Context, request: types.GetPromptRequestParams
) -> types.GetPromptResult:
    if not (prompt := _PROMPTS.get(request.name)):
        raise MCPError(types.INVALID_PARAMS, f"The prompts are: {', '.join(_PROMPTS)}.")
    given = dict(request.arguments or {})
    if missing := [key for key in prompt.arguments if key != "machine" and not given.get(key)]:
        raise MCPError(types.INVALID_PARAMS, f"{request.name} needs: {', '.join(missing)}.")
    given["machine"] = f", on the machine {given['machine']}" if given.get("machine") else ""
    content = types.TextContent(text=prompt.text.format_map(given))
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])


async def list_resources(context: Context, page: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(resources=[_MEMORY_MAP])


async def list_templates(context: Context, page: object) -> types.ListResourceTemplatesResult:
    """There are none, but a server with resources must answer."""
    return types.ListResourceTemplatesResult(resource_templates=[])


async def read_resource(
    context: Context, request: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    if request.uri != _MEMORY_MAP.uri:
        message = f"The only resource is {_MEMORY_MAP.uri}."
        raise MCPError(types.INVALID_PARAMS, message, {"uri": request.uri})
    text = (files("unconcealer.server") / "c64-memory-map.md").read_text(encoding="utf-8")
    page = types.TextResourceContents(uri=request.uri, mime_type=_MEMORY_MAP.mime_type, text=text)
    return types.ReadResourceResult(contents=[page])
