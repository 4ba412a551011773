"""Writes the typed methods from the catalogue: `python -m unconcealer.api.generate`."""

import subprocess
import sys
import textwrap
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from unconcealer.tools.catalogue import find_tool, toolset
from unconcealer.tools.session.sessions import START_FILES
from unconcealer.tools.tool import Address, Tool

_HEADER = '"""Generated from the catalogue by `python -m unconcealer.api.generate`."""\n'
# `session` keeps the position that callers know, and these parameters came later.
_AFTER_SESSION = {
    "build_causal_chain": "why",
    "evaluate": "format",
    "find_last_write": "timeout",
    "list_locals": "depth",
    "reverse_continue": "timeout",
    "step_back": "timeout",
    "step_out": "frame",
}
_TAKES_A_NUMBER = get_args(Address)[1]


def generated() -> dict[Path, str]:
    tools = toolset("firmware")
    results = [f"from {t.result_type.__module__} import {t.result_type.__name__}" for t in tools]
    methods = [
        *(_HEADER, "from os import PathLike", "from typing import Any, Literal"),
        *("from unconcealer.api.calling import Caller", *results),
        *("class Methods(Caller):", *map(_method, tools)),
    ]
    blocking = [
        *(_HEADER, "from unconcealer.api.calling import blocking"),
        *("from unconcealer.api.methods import Methods", "class BlockingMethods:"),
        *(f"    {tool.name} = blocking(Methods.{tool.name})" for tool in tools),
    ]
    _, *options = _types(find_tool("start_session")).items()
    start = [
        *(_HEADER, "from os import PathLike", "from typing import Literal, TypedDict"),
        "class StartOptions(TypedDict, total=False):",
        *(f"    {name}: {kind}" for name, kind in options),
    ]
    files = {"methods.py": methods, "blocking_methods.py": blocking, "start_options.py": start}
    folder = Path(__file__).parent
    return {folder / name: _tidied(folder / name, lines) for name, lines in files.items()}


def _method(tool: Tool) -> str:
    fields = tool.fields
    parameters = [
        f"{name}: {kind}" + ("" if fields[name].is_required() else f" = {fields[name].default!r}")
        for name, kind in _types(tool).items()
    ]
    if first_later := _AFTER_SESSION.get(tool.name):
        parameters.insert([*fields].index(first_later), parameters.pop())
    returned = tool.result_type.__name__
    summary = tool.description.partition(". ")[0].removesuffix(".")
    return (
        f"    async def {tool.name}({', '.join(['self', *parameters])}) -> {returned}:\n"
        + textwrap.indent(textwrap.fill(f'"""{summary}."""', 92), " " * 8)
        + f"\n        return await self._forward({tool.name!r}, {returned}, locals())"
    )


def _types(tool: Tool) -> dict[str, str]:
    hints = get_type_hints(tool.function, include_extras=True) | {"session": str | None}
    spelled = {name: _spelled(hints[name]) for name in tool.fields}
    return {
        name: kind.replace("str", "str | PathLike[str]") if name in START_FILES else kind
        for name, kind in spelled.items()
    }


def _spelled(hint: Any) -> str:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return "int | str" if _TAKES_A_NUMBER in parts else _spelled(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_spelled, parts))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin:
        return f"{origin.__name__}[{', '.join(map(_spelled, parts))}]"
    if issubclass(hint, BaseModel):
        return "dict[str, Any]"
    return "None" if hint is NoneType else str(hint.__name__)


def _tidied(path: Path, lines: list[str]) -> str:
    text = "\n".join(lines) + "\n"
    for step in (["check", "--fix-only"], ["format"]):
        command = [sys.executable, "-m", "ruff", *step, "-q", "--stdin-filename", str(path), "-"]
        text = subprocess.check_output(command, input=text, text=True)
    return text


if __name__ == "__main__":
    for file, source in generated().items():
        file.write_text(source)
