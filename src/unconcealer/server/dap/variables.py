"""Scopes and what expands in them."""

import contextlib
import json
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

from unconcealer.core.errors import InvalidArgument, MemoryFault, Unsupported
from unconcealer.core.language import MOST_PARTS, Part
from unconcealer.engines.gdb.viewer import assigns
from unconcealer.server.dap.channel import Json, present
from unconcealer.server.dap.debuggee import Debuggee, FrameAt, reference
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.tools.members import bit_field, owner_of, span_of
from unconcealer.tools.session.peripherals import RegisterValue

_LONGEST_VALUE = 500

Lister = Callable[[], Awaitable[list[Json]]]


class _Container(NamedTuple):
    children: Lister
    frame: FrameAt


class Variables:
    def __init__(self, debuggee: Debuggee) -> None:
        self._debuggee = debuggee
        self._containers: list[_Container] = []
        self._references: dict[object, int] = {}
        """They stand for expressions and not for values, so they last from stop to stop."""

    async def on_scopes(self, arguments: Json) -> Json:
        frame, session = self._debuggee.frame(arguments["frameId"]), self._debuggee.session
        listers: dict[str, Lister] = {"Locals": partial(self._locals, frame)}
        listers["Globals"] = self._globals
        if not frame.task:
            listers["Registers of the top frame" if frame.level else "Registers"] = self._registers
        if isinstance(session, FirmwareSession) and session.device:
            listers["Peripherals"] = partial(self._peripherals, session.device.names)
        scopes = (
            {
                "name": name,
                "variablesReference": self._reference(name, frame, lister),
                "expensive": name in ("Globals", "Peripherals"),
            }
            for name, lister in listers.items()
        )
        return {"scopes": [*scopes]}

    async def on_variables(self, arguments: Json) -> Json:
        return {"variables": await self._container(arguments).children()}

    async def on_set_variable(self, arguments: Json) -> Json:
        expression, frame = await self._named(arguments)
        if expression.startswith("$"):
            register, value = expression[1:], arguments["value"]
            await self._debuggee.call("write_register", register=register, value=value)
        else:
            await self._assign(expression, arguments["value"], frame)
        return {"value": (await self._child(arguments))["value"]}

    async def on_data_breakpoint_info(self, arguments: Json) -> Json:
        expression, frame = arguments["name"], self._debuggee.frame(arguments.get("frameId"))
        session = self._debuggee.session
        try:
            if "variablesReference" in arguments:
                expression, frame = await self._named(arguments)
            async with session.driver.paused():
                span = await span_of(session, expression, level := _own_level(frame))
                # These two see the names of the top frame.
                field = None if level else await bit_field(session, expression, span)
                owner = None if level else await owner_of(session, expression, span)
        except (InvalidArgument, MemoryFault, Unsupported) as error:
            return {"dataId": None, "description": error.message}
        return {
            "dataId": f"{span.start:#x}/{len(span)} {json.dumps([field, owner])}",
            "description": expression,
            "accessTypes": ["read", "write", "readWrite"],
        }

    async def evaluate(self, expression: str, frame: FrameAt, may_assign: bool) -> Json:
        if may_assign and (not frame.task or assigns(expression)):
            level = _own_level(frame)
            value = await self._debuggee.call("evaluate", expression=expression, frame=level)
            if "=" in expression or "++" in expression or "--" in expression:
                return present(result=value.value, type=value.type, variablesReference=0)
        shown = self._shown(await self._part(expression, frame), frame)
        del shown["name"], shown["evaluateName"]
        return {"result": shown.pop("value"), **shown}

    async def _assign(self, expression: str, value: str, frame: FrameAt) -> None:
        session, level = self._debuggee.session, _own_level(frame)
        if isinstance(session, FirmwareSession):
            await self._debuggee.call("evaluate", expression=f"{expression} = {value}", frame=level)
            return
        async with session.driver.paused():  # a Commodore's expressions do not assign
            span = await session.member(expression, level)
            number = (await session.evaluate(value.lstrip("-"), level)).number
            if number is None or len(span) > 4 or number >> 8 * len(span):
                raise InvalidArgument(f"{value} does not fit in {expression}.")
            number = -number % 256 ** len(span) if value.startswith("-") else number
            await session.timeline.write_memory(span.start, number.to_bytes(len(span), "little"))

    async def _locals(self, frame: FrameAt) -> list[Json]:
        session, shown = self._debuggee.session, []
        try:
            async with session.driver.paused():
                variables = await session.variables(*frame)
        except Unsupported:
            return []
        for name, kind, value in variables:
            part = Part(name, name, kind, value)
            with contextlib.suppress(InvalidArgument, MemoryFault, Unsupported):  # its value says
                part = (await self._part(name, frame))._replace(value=value)
            shown.append(self._shown(part, frame))
        return shown

    async def _globals(self) -> list[Json]:
        names, shown = self._debuggee.session.global_names(), []
        for name in islice(sorted(names, key=lambda name: (name[0] == "_", name)), MOST_PARTS):
            with contextlib.suppress(InvalidArgument, MemoryFault, Unsupported):
                shown.append(self._shown(await self._part(name, FrameAt()), FrameAt()))
        return shown

    async def _registers(self) -> list[Json]:
        registers = (await self._debuggee.call("read_registers")).registers
        return [
            _leaf(name, value, evaluateName=f"${name}", memoryReference=reference(value))
            for name, value in registers.items()
        ]

    async def _peripherals(self, names: list[str]) -> list[Json]:
        return [self._branch(name, name, "", partial(self._peripheral, name)) for name in names]

    async def _peripheral(self, name: str) -> list[Json]:
        async def fields(register: str) -> list[Json]:
            found: RegisterValue = (await read(name=register)).registers[0]
            return [
                _leaf(f.name, f"{f.value} {f.meaning or ''}".strip()) for f in found.fields or ()
            ]

        read = partial(self._debuggee.call, "read_peripheral")
        return [
            self._branch(path, r.name, r.value, partial(fields, path))
            if r.value
            else _leaf(r.name, f"<{r.skipped}>")
            for r in (await read(name=name)).registers
            for path in [f"{name}.{r.name}"]
        ]

    async def _part(self, expression: str, frame: FrameAt, depth: int = 0) -> Part:
        async with (session := self._debuggee.session).driver.paused():
            return await session.parts(expression, frame.level, depth, frame.task)

    def _shown(self, part: Part, frame: FrameAt) -> Json:
        async def children() -> list[Json]:
            whole = await self._part(part.expression, frame, 1)
            rest = [_leaf("...", f"{whole.size - MOST_PARTS} more")] * (whole.size > MOST_PARTS)
            return [*(self._shown(child, frame) for child in whole.parts), *rest]

        is_pointer = "*" in part.type and part.value.startswith(("0x", "$"))
        return present(
            name=part.name,
            value=part.value[:_LONGEST_VALUE],
            type=part.type or None,
            evaluateName=part.expression,
            memoryReference=reference(part.value.split()[0]) if is_pointer else None,
            variablesReference=part.size and self._reference([part.expression], frame, children),
        )

    def _branch(self, path: str, name: str, value: str, children: Lister) -> Json:
        number = self._reference(("peripheral", path), FrameAt(), children)
        return {"name": name, "value": value, "variablesReference": number}

    def _reference(self, key: object, frame: FrameAt, children: Lister) -> int:
        number = self._references.setdefault((repr(key), frame), len(self._containers) + 1)
        self._containers[number - 1 : number] = [_Container(children, frame)]
        return number

    def _container(self, arguments: Json) -> _Container:
        number: int = arguments["variablesReference"]
        if not 0 < number <= len(self._containers):
            raise InvalidArgument(f"There are no variables under {number}.")
        return self._containers[number - 1]

    async def _child(self, arguments: Json) -> Json:
        for child in await self._container(arguments).children():
            if child["name"] == arguments["name"] and "evaluateName" in child:
                return child
        raise InvalidArgument(f"{arguments['name']} is no variable here.")

    async def _named(self, arguments: Json) -> tuple[str, FrameAt]:
        return (await self._child(arguments))["evaluateName"], self._container(arguments).frame


def _leaf(name: str, value: str, **more: str) -> Json:
    return {"name": name, "value": value, "variablesReference": 0, **more}


def _own_level(frame: FrameAt) -> int:
    if frame.task:
        raise Unsupported("That belongs to a task that is not running.", "Use its address.")
    return frame.level
