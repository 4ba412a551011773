"""Runs the MCP server inside this process, and calls it as an agent would."""

import asyncio
from importlib.resources import files

import mcp

from unconcealer import create_debug_server

FIRMWARE = str(files("unconcealer") / "demos/logger.elf")


async def main() -> None:
    async with mcp.Client(create_debug_server()) as client:
        await client.call_tool("start_session", {"elf_path": FIRMWARE})
        result = await client.call_tool("build_causal_chain", {"timeout": 60})
        print(result.structured_content["summary"])


asyncio.run(main())
