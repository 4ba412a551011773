"""Variables and C expressions in the frames of a stopped machine."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import InvalidArgument, MemoryFault, Unsupported, unknown
from unconcealer.core.language import MOST_PARTS, Form, Part, Value, Variable
from unconcealer.core.target import Machine
from unconcealer.engines.gdb.client import Gdb, GdbDied, find_gdb
from unconcealer.engines.gdb.containers import LITERAL, TypeOf, with_members
from unconcealer.engines.gdb.rsp_server import KNOWN_TO_GDB, RspServer, View
from unconcealer.engines.process import ProcessGroup
from unconcealer.formats.elf_writer import loadable_image, without_address_zero
from unconcealer.wire.gdb_mi import quote

LONGEST_EXPRESSION, DEEPEST_EXPRESSION = 4096, 64

_ASSIGNMENT = re.compile(r"\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)")
_NUMBER = re.compile(r"(?:\(.*?\) )?(-?\d+|0x[0-9a-f]+)(?: .*)?", re.DOTALL)
_BAD_VALUE = re.compile("Cannot access memory|optimized out|not available|Division by zero")
_NAME = re.compile(rf"{LITERAL.pattern}|(?<![\w.$])(?<!->|::)(?P<name>[A-Za-z_]\w*)\b(?!::)")
_TUPLED = re.compile(r"^__(?=\d+$)")
_NOWHERE = 0xFFFFFF00  # GDB hides the inlined frames that begin where it first finds the target


class Place(NamedTuple):
    """A frame as users count them, where an inlined function has one of its own."""

    origin: StackFrame
    """The nearest frame inside it that made no call. GDB unwinds from there, over calls only."""
    pc: int
    rank: int
    """How many frames between the two have the same `pc`."""

    @property
    def site(self) -> int:
        """Within the instruction that it is at, which in an outer frame is a call."""
        return self.pc - (self.pc != self.origin.pc)


def places_of(context: ProgramContext, stack: Sequence[StackFrame]) -> list[Place]:
    places: list[Place] = []
    origin, pcs = stack[0], list[int]()
    for frame in stack:
        if frame.is_calling and len(places) == 1 and not context.program.is_code(origin.pc):
            # GDB cannot unwind from a wild address, so it is shown the call that went there.
            registers = {**frame.registers, "pc": frame.site & ~1}
            frame = replace(frame, registers=registers, is_calling=False)
        if not frame.is_calling:
            origin, pcs = frame, []
        for _ in context.scopes_at(frame.site):
            places.append(Place(origin, frame.pc, pcs.count(frame.pc)))
            pcs.append(frame.pc)
    return places


def assigns(expression: str) -> bool:
    return bool(_ASSIGNMENT.search(LITERAL.sub("", expression)))


class Viewer:
    """GDB starts at first need."""

    def __init__(
        self, context: ProgramContext, gdb_path: Path | None, processes: ProcessGroup
    ) -> None:
        self._context = context
        self._gdb_path = gdb_path
        self._processes = processes
        self._server = RspServer(context)
        self._gdb: Gdb | None = None
        self._turn = asyncio.Lock()

    def vet(self, expression: str) -> None:
        """GDB's `$` functions can run programs, so `$` may only name a register."""
        if len(expression) > LONGEST_EXPRESSION:
            raise InvalidArgument("The expression is longer than the limit of 4,096 characters.")
        if not expression.strip() or not expression.isprintable():
            raise InvalidArgument("The expression is not one line of C.")
        for name in re.findall(r"\$(\w*)", expression):
            is_alias = re.fullmatch(r"[sx]\d\d?|fp", name)
            if name not in self._server.sizes and not is_alias:
                raise unknown("register", name, self._server.sizes, "`$` names only registers.")
        depth = 0
        for character in LITERAL.sub("", expression):
            depth += (character in "([{") - (character in ")]}")
            if depth > DEEPEST_EXPRESSION:
                raise InvalidArgument("The expression is deeper than the limit of 64 levels.")

    async def check(self, expression: str, machine: Machine, place: Place) -> None:
        """Looks its names up. The machine is not there yet, so values may be missing or wrong."""
        try:
            async with self._looking_at(machine, place) as gdb:
                await _type_of(gdb, await self._expanded(gdb, expression))
        except (InvalidArgument, MemoryFault) as error:
            if not _BAD_VALUE.search(error.message):
                raise

    async def evaluate(
        self, expression: str, machine: Machine, place: Place, form: Form | None = None
    ) -> tuple[Value, View]:
        """The value, and what the expression would write."""
        async with self._looking_at(machine, place) as gdb:
            expression = await self._expanded(gdb, expression)
            kind = await _type_of(gdb, expression)
            if form:
                text = await gdb.command(f"output/{form} ({expression})")
                return Value(text.strip(), kind), self._server.view
            text = await _value_of(gdb, expression)
            number = _number(text)
            if number is None and re.fullmatch(r"[\w.+-]+", text) and not assigns(expression):
                with contextlib.suppress(InvalidArgument):  # an enumerator, a boolean or a float
                    asked = f"({expression}) != 0" if "." in text else f"({expression}) + 0"
                    number = _number(await _value_of(gdb, asked))
            is_pointer = number is not None and ("*" in kind or "0x" in text.split(" <")[0])
            return Value(text, kind, number, is_pointer), self._server.view

    async def variables(self, machine: Machine, place: Place) -> list[Variable]:
        async with self._looking_at(machine, place) as gdb:
            typed = (await gdb.ask("-stack-list-variables --simple-values"))["variables"]
            with contextlib.suppress(GdbDied):
                valued = (await gdb.ask("-stack-list-variables --all-values"))["variables"]
                pairs = zip(typed, valued, strict=True)
                return [Variable(one["name"], one["type"], other["value"]) for one, other in pairs]
        # One by one, so that only the value that ends GDB is lost. A name means its innermost.
        found: list[Variable] = []
        for one in typed:
            value = one.get("value", "<GDB cannot show it>")
            if "value" not in one and all(one["name"] != name for name, *_ in found):
                with contextlib.suppress(GdbDied, InvalidArgument, MemoryFault):
                    value = (await self.evaluate(one["name"], machine, place))[0].text
            found.append(Variable(one["name"], one["type"], value))
        return found

    async def parts(self, expression: str, machine: Machine, place: Place, depth: int) -> Part:
        async with self._looking_at(machine, place) as gdb:
            expression = await self._expanded(gdb, expression)
            return await _whole(gdb, expression, depth, self._is_rust(place.site))

    async def arguments(self, machine: Machine, places: list[Place]) -> list[dict[str, str]]:
        found: list[dict[str, str]] = []
        while len(found) < len(places):
            origin = places[len(found)].origin
            group = [place for place in places if place.origin is origin]
            async with self._looking(machine, origin) as gdb:
                levels = await _levels(gdb, last := 2 * len(group) + 2)
                frames = (await gdb.ask(f"-stack-list-arguments 1 0 {last}"))["stack-args"]
            for place in group:
                level = _level_of(place, levels)
                listed: list[Any] = frames[level]["args"] if level is not None else []
                found.append({a["name"]: a["value"] for a in listed if "@" not in a["name"]})
        return found

    def close(self) -> None:
        if self._gdb:
            self._gdb.close()

    @contextlib.asynccontextmanager
    async def _looking_at(self, machine: Machine, place: Place) -> AsyncIterator[Gdb]:
        async with self._looking(machine, place.origin, place.site) as gdb:
            await self._select(gdb, place)
            yield gdb

    @contextlib.asynccontextmanager
    async def _looking(
        self, machine: Machine, frame: StackFrame, site: int | None = None
    ) -> AsyncIterator[Gdb]:
        """In the language of the code at `site`, or else of the frame's own."""
        async with self._turn:
            gdb = await self._started()
            view = self._server.view = View(machine, frame.registers, not frame.is_switched_out)
            try:
                await gdb.command("maintenance flush register-cache")
                if self._context.program.symbols.has_cplusplus:
                    is_rust = self._is_rust(frame.site if site is None else site)
                    await gdb.ask(f"-gdb-set language {'rust' if is_rust else 'c++'}")
                yield gdb
            except (InvalidArgument, MemoryFault) as error:
                raise view.failure or error from None

    async def _expanded(self, gdb: Gdb, expression: str) -> str:
        """Without what GDB cannot read: C's macros, though it prints them, and C++'s calls."""

        async def type_of(part: str) -> str | None:
            with contextlib.suppress(InvalidArgument, MemoryFault):
                return await _type_of(gdb, part)
            return None

        is_c = not self._context.program.symbols.has_cplusplus
        macros = {"NULL": "0"} | ({"true": "1", "false": "0"} if is_c else {})
        plain = _NAME.sub(lambda match: macros.get(match["name"], match[0]), expression)
        return plain if is_c else await with_members(await self._scoped(plain, type_of), type_of)

    async def _scoped(self, expression: str, type_of: TypeOf) -> str:
        """A global whose name is unique needs no module or namespace."""
        scoped = {}
        for name in {match["name"] for match in _NAME.finditer(expression)} - {None}:
            found = [s for s in self._context.program.symbols.matching(name) if s.kind == "object"]
            if len(found) == 1 and found[0].name != name and not await type_of(name):
                scoped[name] = found[0].name
        return _NAME.sub(lambda match: scoped.get(match["name"], match[0]), expression)

    def _is_rust(self, site: int) -> bool:
        is_mangled = self._context.program.symbols.has_cplusplus
        return is_mangled and (self._context.locate(site).file or "").endswith(".rs")

    async def _started(self) -> Gdb:
        if self._gdb and self._gdb.is_alive:
            return self._gdb
        program = self._context.program
        if program.architecture not in KNOWN_TO_GDB:
            raise Unsupported(
                f"GDB cannot show {program.architecture.title()}'s variables.", "Call read_memory."
            )
        gdb = Gdb(find_gdb(program.architecture, self._gdb_path), self._processes)
        try:
            symbols = self._processes.new_file("elf")
            symbols.write_bytes(without_address_zero(program.elf or loadable_image(program)))
            self._server.view = View(registers={"pc": _NOWHERE})
            await gdb.connect(symbols, self._server)
        except BaseException:
            gdb.close()
            raise
        self._gdb = gdb
        return gdb

    async def _select(self, gdb: Gdb, place: Place) -> None:
        if place.origin.pc == place.pc and not place.rank:
            return
        for last in (16, 400):
            if (level := _level_of(place, await _levels(gdb, last))) is not None:
                await gdb.ask(f"-stack-select-frame {level}")
                return
        raise Unsupported("GDB cannot find that frame's variables.", "Build the program with -g.")


async def _whole(gdb: Gdb, expression: str, depth: int, is_rust: bool) -> Part:
    try:
        made = await gdb.ask(f"-var-create - * {quote(expression)}")
    except InvalidArgument:
        await _type_of(gdb, expression)  # which says why
        raise
    try:
        return await _part(gdb, made, expression, depth, expression if is_rust else None)
    finally:
        await gdb.ask(f"-var-delete {made['name']}")


async def _part(
    gdb: Gdb, variable: dict[str, Any], name: str, depth: int, rust_path: str | None
) -> Part:
    """GDB spells every path as C does, so Rust's are made here."""
    handle, kind, value = quote(variable["name"]), variable["type"], variable.get("value", "")
    path = rust_path or (await gdb.ask(f"-var-info-path-expression {handle}"))["path_expr"]
    is_array = bool(re.fullmatch(r"\[\d*\]", value))
    if is_array or value in ("{...}", ""):
        try:
            value = await _value_of(gdb, path)
        except (InvalidArgument, MemoryFault) as error:
            value = f"<{error.message}>"
    size = 0 if value == "0x0" else int(variable["numchild"])
    if rust_path and depth and size and kind.startswith("*"):
        return Part(name, path, kind, value, size, False, await _pointed_at(gdb, path, depth))
    children = await _children(gdb, handle) if depth and size else []
    if rust_path and len(children) == 1 and _is_variant(children[0], kind):
        children = await _children(gdb, quote(children[0]["name"]))
    parts = [
        await _part(gdb, c, c["exp"], depth - 1, rust_path and _within(rust_path, c["exp"]))
        for c in children
    ]
    return Part(name, path, kind, value, size, is_array, tuple(parts))


async def _pointed_at(gdb: Gdb, path: str, depth: int) -> tuple[Part, ...]:
    """In Rust. GDB ends if it is asked for the children of a pointer to an enum."""
    with contextlib.suppress(InvalidArgument, MemoryFault):
        target = await _whole(gdb, f"*({path})", depth - 1, is_rust=True)
        if target.size and not target.is_array and not target.type.startswith("*"):
            return (await _whole(gdb, target.expression, depth, is_rust=True)).parts
        return (target._replace(name=f"*{path}"),)
    return ()


def _is_variant(child: dict[str, Any], kind: str) -> bool:
    """An expression reaches a variant's fields through its enum, and cannot name the variant."""
    return bool(child["type"] == f"{kind}::{child['exp']}")


def _within(path: str, child: str) -> str:
    """In Rust, where GDB calls a tuple's fields `__0` and so on."""
    return f"({path})[{child}]" if child.isdecimal() else f"({path}).{re.sub(_TUPLED, '', child)}"


async def _children(gdb: Gdb, handle: str) -> list[dict[str, Any]]:
    """With those of `public` and of unnamed members in their place."""
    found: list[dict[str, Any]] = []
    listed = await gdb.ask(f"-var-list-children --all-values {handle} 0 {MOST_PARTS}")
    for child in listed.get("children", []):
        is_grouping = "type" not in child or child["exp"].startswith("<anonymous")
        found += await _children(gdb, quote(child["name"])) if is_grouping else [child]
    return found


async def _levels(gdb: Gdb, last: int) -> list[int]:
    """The `pc` of each of GDB's frames, which include ones that it infers for tail calls."""
    frames = (await gdb.ask(f"-stack-list-frames 0 {last}"))["stack"]
    return [int(frame["addr"], 16) if frame["addr"][0] == "0" else -1 for frame in frames]


def _level_of(place: Place, pcs: list[int]) -> int | None:
    levels = [level for level, pc in enumerate(pcs) if pc == place.pc]
    return levels[place.rank] if place.rank < len(levels) else None


async def _type_of(gdb: Gdb, expression: str) -> str:
    told = await gdb.command(f"whatis ({expression})")
    return told.partition("\nWarning: ")[0].strip().removeprefix("type = ")


async def _value_of(gdb: Gdb, expression: str) -> str:
    return str((await gdb.ask(f"-data-evaluate-expression {quote(expression)}"))["value"])


def _number(text: str) -> int | None:
    match = _NUMBER.fullmatch(text)
    return int(match[1], 0) if match else {"true": 1, "false": 0}.get(text)
