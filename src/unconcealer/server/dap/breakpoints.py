"""An editor gives each kind of breakpoint as a whole list, which replaces the last."""

import json
import re
from collections.abc import Awaitable, Callable
from functools import partial

from unconcealer.core.errors import DebuggerError, InvalidArgument
from unconcealer.server.dap.channel import Json
from unconcealer.server.dap.debuggee import Debuggee, address_in, reference
from unconcealer.sessions.breakpoints import Owner
from unconcealer.sessions.inquiries.encodings import Encoding
from unconcealer.tools.session.breakpoints import BreakpointSet, WatchpointSet
from unconcealer.tools.session.reloading import Reloaded

Setter = Callable[[Json], Awaitable[BreakpointSet | WatchpointSet]]


class Breakpoints:
    def __init__(self, debuggee: Debuggee) -> None:
        self._debuggee = debuggee
        self._lists: dict[str, list[int]] = {}
        """By source file, or else by the reason that their stops give."""
        self._skips: dict[int, int] = {}
        """How many hits each lets pass in a run."""

    async def on_set_breakpoints(self, arguments: Json) -> Json:
        file = self._debuggee.file(arguments["source"])
        setter = self._at(lambda point: f"{file}:{self._debuggee.line(point['line'])}")
        return await self._replace(file, arguments, setter)

    async def on_set_function_breakpoints(self, arguments: Json) -> Json:
        return await self._replace("function breakpoint", arguments, self._at(lambda p: p["name"]))

    async def on_set_instruction_breakpoints(self, arguments: Json) -> Json:
        setter = self._at(lambda point: hex(address_in(point, "instructionReference")))
        return await self._replace("instruction breakpoint", arguments, setter)

    async def on_set_data_breakpoints(self, arguments: Json) -> Json:
        return await self._replace("data breakpoint", arguments, self._watch)

    async def on_set_exception_breakpoints(self, arguments: Json) -> None:
        """Crashes need none."""

    def reason_for(self, number: int | None) -> str:
        kinds = (kind for kind, numbers in self._lists.items() if number in numbers)
        return next((kind for kind in kinds if kind.endswith(" breakpoint")), "breakpoint")

    def follow(self, reloaded: Reloaded) -> None:
        announce = partial(self._debuggee.channel.announce, "breakpoint", reason="changed")
        for standing in self._debuggee.session.breakpoints:  # a new run counts its hits anew
            standing.ignore_count = self._skips.get(standing.number, standing.ignore_count)
        for point in reloaded.breakpoints:
            place = self._debuggee.place(point.location)
            announce(breakpoint={"id": point.number, "verified": True, **place})
        for lost in reloaded.lost:
            announce(breakpoint={"id": lost.number, "verified": False, "message": lost.reason})

    def _at(self, location: Callable[[Json], str]) -> Setter:
        return lambda point: self._debuggee.call(
            "set_breakpoint", location=location(point), condition=point.get("condition") or None
        )

    async def _watch(self, point: Json) -> WatchpointSet:
        """The id says it all, since the list comes again when the name means something else."""
        span, _, more = point["dataId"].partition(" ")
        field, owner = json.loads(more) if more else (None, None)
        address, _, size = span.rpartition("/")
        access = point.get("accessType", "write").replace("readWrite", "access")
        condition = point.get("condition") or None
        added: WatchpointSet = await self._debuggee.call(
            "set_watchpoint", address=address, size=size, access=access, condition=condition
        )
        standing = self._debuggee.session.breakpoints.get(added.number)
        standing.field, standing.owner = field and Encoding(*field), owner and Owner(*owner)
        return added

    async def _replace(self, kind: str, arguments: Json, setter: Setter) -> Json:
        standing = {point.number for point in self._debuggee.session.breakpoints}
        for number in standing.intersection(self._lists.get(kind, ())):
            await self._debuggee.call("delete_breakpoint", number=number)
        results = [await self._add(point, setter) for point in arguments.get("breakpoints", ())]
        self._lists[kind] = [result["id"] for result in results if result["verified"]]
        return {"breakpoints": results}

    async def _add(self, wanted: Json, setter: Setter) -> Json:
        try:
            if not (first := re.fullmatch(r"(?:>=)?\s*(\d*)", wanted.get("hitCondition", ""))):
                raise InvalidArgument("A hit count is a number: that of the first hit to stop at.")
            added = await setter(wanted)
        except DebuggerError as error:
            return {"verified": False, "message": str(error)}
        point = self._debuggee.session.breakpoints.get(added.number)
        point.ignore_count = self._skips[added.number] = max(int(first[1] or 1) - 1, 0)
        if message := wanted.get("logMessage"):
            point.stops, point.on_hit = False, partial(self._log, message)
        result: Json = {"id": added.number, "verified": True}
        if isinstance(added, BreakpointSet):
            result["instructionReference"] = reference(added.location.address)
            result |= self._debuggee.place(added.location)
        return result

    async def _log(self, message: str) -> None:
        """Between two motions, when the machine is already ours."""
        session, parts = self._debuggee.session, re.split(r"\{([^{}]+)\}", message)
        for position in range(1, len(parts), 2):
            try:
                parts[position] = (await session.evaluate(parts[position])).text
            except DebuggerError as error:
                parts[position] = f"<{error.message}>"
        self._debuggee.channel.print("".join(parts) + "\n")
