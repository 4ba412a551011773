"""Plain JSON-RPC: no handshake, dotted names, and failures as errors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from unconcealer import __version__
from unconcealer.core.errors import DebuggerError, InvalidArgument, Unsupported
from unconcealer.formats.vsf import UnreadableSnapshot
from unconcealer.server.mcp import describe
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import dispatcher
from unconcealer.tools.catalogue import find_tool
from unconcealer.tools.tool import Tool

Json = dict[str, Any]

NOT_JSON, _NOT_A_REQUEST, _NO_SUCH_METHOD, _BAD_ARGUMENT, _OTHER = (
    -32700,
    *range(-32600, -32604, -1),
)
_CODES = ((UnreadableSnapshot, -32004), (InvalidArgument, _BAD_ARGUMENT), (Unsupported, -32000))


class _Failure(Exception):
    """Its arguments are a code and a message."""


def failure(code: int, message: str, request_id: object = None) -> Json:
    return {"jsonrpc": "2.0", "error": {"code": code, "message": message}, "id": request_id}


@dataclass(frozen=True)
class PlainServer:
    workbench: Workbench
    listed: Sequence[Tool]
    name: str

    async def answer(self, request: object) -> Json | None:
        """None for a notification."""
        request_id = request.get("id") if isinstance(request, dict) else None
        if not isinstance(request, dict) or not isinstance(request.get("method"), str):
            return failure(_NOT_A_REQUEST, "Send one object with a `method`.", request_id)
        try:
            result = await self._result(request["method"], _object(request.get("params")))
            reply = {"jsonrpc": "2.0", "result": result, "id": request_id}
        except _Failure as error:
            reply = failure(error.args[0], error.args[1], request_id)
        except DebuggerError as error:
            code = next((code for kind, code in _CODES if isinstance(error, kind)), _OTHER)
            reply = failure(code, str(error), request_id)
        return reply if "id" in request else None

    async def _result(self, method: str, parameters: Json) -> Json:
        if method == "initialize":
            version = parameters.get("protocolVersion", HANDSHAKE_PROTOCOL_VERSIONS[-1])
            if version not in HANDSHAKE_PROTOCOL_VERSIONS:
                known = ", ".join(HANDSHAKE_PROTOCOL_VERSIONS)
                raise InvalidArgument("That protocol version is unknown.", f"Use one of: {known}.")
            about = {"name": self.name, "version": __version__}
            return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
        if method == "ping" or method.startswith("notifications/"):
            return {}
        if method == "tools/list":
            return {"tools": [_listed(tool) for tool in self.listed]}
        if method != "tools/call":
            return await self._call(method, parameters)
        if not isinstance(name := parameters.get("name"), str):
            raise InvalidArgument("tools/call needs the `name` of a tool.")
        result = await self._call(name, _object(parameters.get("arguments")))
        return {"content": [{"type": "text", "text": json.dumps(result)}]}

    async def _call(self, name: str, arguments: Json) -> Json:
        try:
            known = find_tool(name).fields
        except InvalidArgument as error:
            raise _Failure(_NO_SUCH_METHOD, f"Method not found. {error}") from None
        taken = {key: value for key, value in arguments.items() if key in known}
        result = (await dispatcher.call(self.workbench, name, taken)).as_json()
        ignored = [f"The argument {key!r} was ignored." for key in arguments if key not in known]
        return result | {"warnings": [*result.get("warnings", ()), *ignored]} if ignored else result


def _listed(tool: Tool) -> Json:
    return describe(tool).model_dump(by_alias=True, exclude_none=True) | {"name": tool.name}


def _object(given: object) -> Json:
    if given and not isinstance(given, dict):
        raise InvalidArgument("Arguments go in an object, by name.")
    return given if isinstance(given, dict) else {}
