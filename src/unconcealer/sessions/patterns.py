"""Matching users' patterns."""

import asyncio
import json
import re
import sys

from unconcealer.core.errors import InvalidArgument

_PATIENCE = 5.0
_SEARCH = """
import json, re, sys
pattern, lines = json.load(sys.stdin)
search = re.compile(pattern).search
print(json.dumps([index for index, line in enumerate(lines) if search(line)]))
"""


async def matching(pattern: str, lines: list[str]) -> list[int]:
    """The indices of the lines that hold the pattern, as text or as a regular expression."""
    found = {index for index, line in enumerate(lines) if pattern in line}
    if re.search(r"[\\.^$*+?{\[|(]", pattern):
        found.update(await _search_apart(pattern, lines))
    return sorted(found)


async def _search_apart(pattern: str, lines: list[str]) -> list[int]:
    """In a process of its own, because a search cannot be interrupted and may take years."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-I", "-S", "-c", _SEARCH, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        async with asyncio.timeout(_PATIENCE):
            output, _ = await process.communicate(json.dumps([pattern, lines]).encode())
    except TimeoutError:
        raise InvalidArgument(
            f"The pattern took over {_PATIENCE:.0f} seconds to match.", "Simplify it."
        ) from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    return json.loads(output) if output else []  # no output: it is only text
