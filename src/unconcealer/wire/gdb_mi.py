"""GDB's machine interface."""

import re
from typing import Any, NamedTuple

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w-]+=|[\[\]{}]')
_ESCAPE = re.compile(r"\\([0-7]{1,3}|.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b", "a": "\a", "b": "\b", "f": "\f"}


class Reply(NamedTuple):
    status: str
    values: dict[str, Any]


def quote(text: str) -> str:
    """One argument, which can hold no second command."""
    escaped = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in text.encode())
    return '"' + "".join(escaped) + '"'


def unquote(literal: str) -> str:
    def meant(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code, 8) & 0xFF) if code[0] in "01234567" else _ESCAPED.get(code, code)

    return _ESCAPE.sub(meant, literal[1:-1]).encode("latin-1").decode(errors="replace")


def parse_reply(line: str) -> Reply:
    """A `^` record, decoded as Latin-1. The names of a list's items are dropped."""
    status, _, rest = line[1:].partition(",")
    values: dict[str, Any] = {}
    open_values: list[Any] = [values]
    name = ""
    for token in _TOKEN.findall(rest):
        if token in "]}":
            open_values.pop()
        elif token.endswith("="):
            name = token[:-1]
        else:
            value: Any = [] if token == "[" else {} if token == "{" else unquote(token)
            if isinstance(parent := open_values[-1], list):
                parent.append(value)
            else:
                parent[name] = value
            if not isinstance(value, str):
                open_values.append(value)
    return Reply(status.strip(), values)
