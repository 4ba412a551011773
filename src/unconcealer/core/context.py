"""A program on a board: turns addresses into places that people know, and back."""

import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePosixPath
from types import MappingProxyType

from unconcealer.core.architecture import Architecture, FaultState
from unconcealer.core.board import Board
from unconcealer.core.errors import InvalidArgument, unknown
from unconcealer.core.program import LineSpan, Program, Scope, SourceLine
from unconcealer.core.results import Fault, Location
from unconcealer.core.symbols import Symbol
from unconcealer.core.toolchains import is_toolchain_file

_NUMBER = re.compile(r"(?:\$|0x)([0-9a-f]{1,32})|%([01]{1,64})|([0-9]{1,32})", re.IGNORECASE)
FILE_AND_LINE = re.compile(r"(.+):([0-9]{1,9})")
_FUNCTION = re.compile(r"[A-Za-z_]\w*(::\w+)*")
_WITH_OFFSET = re.compile(r"(.+?)\s*([+-])\s*([$%\w]+)")
_SPELLINGS = "Write a number (0x20000100, $C000, %1010, 49152), a symbol, or symbol+offset."
_NO_ADDRESS = "The program has that name, but with no address: is it unused, or optimised away?"

Stops = Mapping[int, int]
"""Addresses, each with the number of inlined calls that a stop there is in front of."""
NO_STOPS: Stops = MappingProxyType({})


def parse_number(text: str) -> int | None:
    if not (match := _NUMBER.fullmatch(text.strip())):
        return None
    hexadecimal, binary, decimal = match.groups()
    return int(hexadecimal, 16) if hexadecimal else int(binary, 2) if binary else int(decimal)


@dataclass(frozen=True)
class ProgramContext:
    program: Program
    architecture: Architecture
    board: Board
    cpu: str
    register_at: Callable[[int], str | None] = field(default=lambda _: None, compare=False)
    """A peripheral register's name."""

    def hex(self, value: int, size: int | None = None) -> str:
        return self.architecture.hex(value, size)

    def scopes_at(self, address: int) -> list[Scope]:
        """The functions at an address, innermost first. Never empty."""
        *inlined, real = self.program.debug.scopes_at(address) or [Scope(None, None)]
        symbol = self.program.symbols.at(address)
        return [*inlined, Scope(real.function or (symbol.name if symbol else None), real.source)]

    def locate(self, address: int, scope: Scope | None = None) -> Location:
        function, source = scope or self.scopes_at(address)[0]
        file, line = source or (None, None)
        return Location(address=self.hex(address), function=function, file=file, line=line)

    def scope_of_stop(self, pc: int, unentered_calls: int = 0) -> Scope:
        """A machine that is paused at the start of a line is on that line."""
        scope, *callers = self.scopes_at(pc)
        if unentered := callers[:unentered_calls]:
            return unentered[-1]
        statement = self.program.debug.statement_at(pc)
        is_same_file = statement and scope.source and statement.file == scope.source.file
        is_own = is_same_file and all(statement != caller.source for caller in callers)
        return scope._replace(source=statement) if is_own else scope

    def inlined_beyond(self, pc: int, callers: list[Scope]) -> int:
        """How many inlined calls deep `pc` is, in the function with those callers or in one."""
        own = self.scopes_at(pc)[1:]
        return len(own) - sum(takewhile(bool, map(operator.eq, reversed(own), reversed(callers))))

    def statement_for(self, pc: int, depth: int) -> SourceLine | None:
        """If one begins here: its line, or that of the inlined call so many levels further out."""
        statement = self.program.debug.statement_at(pc)
        return self.scopes_at(pc)[depth].source if statement and depth else statement

    def locate_stop(self, pc: int, unentered_calls: int = 0) -> Location:
        return self.locate(pc, self.scope_of_stop(pc, unentered_calls))

    def name_of(self, address: int) -> str | None:
        """An address as `symbol` or `symbol+offset`."""
        if not (symbol := self.program.symbols.at(address)):
            return None
        offset = address - symbol.address
        return f"{symbol.name}+{offset}" if offset else symbol.name

    def describe_fault(self, fault: FaultState) -> Fault:
        return Fault(
            fault_type=fault.kind,
            fault_address=None if fault.address is None else self.hex(fault.address),
            is_valid=fault.address is not None,
            raw_registers=self.show_registers(dict(fault.raw)),
            decoded=fault.decoded,
            location=self.locate(fault.pc),
        )

    def show_registers(self, registers: dict[str, int]) -> dict[str, str]:
        size_of = self.architecture.register_size
        return {name: self.hex(value, size_of(name)) for name, value in registers.items()}

    def resolve(self, text: str) -> int:
        """The address that a user wrote, in any of the accepted spellings."""
        address = self._resolve(text.strip().removeprefix("*").strip())
        if not 0 <= address < 1 << 8 * self.architecture.word_size:
            bits = 8 * self.architecture.word_size
            raise InvalidArgument(f"{text} is outside the {bits}-bit address space.")
        return address

    def resolve_stops(self, text: str | None) -> Stops:
        """Where to stop for a location: past a function's prologue, or at each copy of a line."""
        addresses = [] if text is None else self._stop_addresses(text.strip())
        return {at: self.unentered_at(text or "", at) for at in addresses}

    def unentered_at(self, location: str, pc: int) -> int:
        """A function or a line may begin with inlined calls, which a stop for it is not in."""
        scopes, location = self.scopes_at(pc), location.strip()
        if scopes[1:] and (match := FILE_AND_LINE.fullmatch(location)):
            file, line = self.statement_from(match[1], int(match[2]))
            sources = ((scope.source, depth) for depth, scope in enumerate(scopes))
            later = [
                (at.line, n) for at, n in sources if at and at.file == file and at.line >= line
            ]
            return min(later, default=(0, 0))[1]
        names = (f"::{scope.function}".partition("<")[0] for scope in scopes)
        named = (depth for depth, name in enumerate(names) if name.endswith(f"::{location}"))
        is_symbol = scopes[1:] and self.program.symbols.matching(location)
        return next(named, len(scopes) - 1 if is_symbol else 0)

    def _stop_addresses(self, text: str) -> list[int]:
        symbols = self.program.symbols.matching(text)
        if not symbols and (match := FILE_AND_LINE.fullmatch(text)):
            return self._line_addresses(match[1], int(match[2]))
        functions = [symbol for symbol in symbols if symbol.kind == "function"]
        if (functions or not symbols) and (stops := self._function_stops(text, functions)):
            return stops
        return [self.resolve(text) & ~self.architecture.pointer_tag]

    def _function_stops(self, name: str, functions: list[Symbol]) -> list[int]:
        """An optimiser may have cloned it, and inlined it."""
        if not _FUNCTION.fullmatch(name):
            return [*map(self.after_prologue, functions)]
        clone = re.compile(rf"{re.escape(name)}(\.(constprop|isra|lto_priv|llvm)\.\d+)+")
        functions = [*functions, *(s for s in self.program.symbols if clone.fullmatch(s.name))]
        inlined = self.program.debug.inlined_copies(name, [f.address for f in functions])
        return [*dict.fromkeys([*map(self.after_prologue, functions), *inlined])]

    def after_prologue(self, function: Symbol) -> int:
        """The first address at which a function's arguments are in place."""
        if body := self.program.debug.body_of(function.address):
            return body
        opening = self.program.debug.line_at(function.address)
        if not opening or not function.covers(opening.end):
            return function.address
        # A function with no frame to set up may loop back to its second line, or skip it.
        address = function.address
        rule_before = self.program.debug.unwind_rule(address)
        if self.program.debug.unwind_rule(opening.end) == rule_before:
            return function.address
        while address < opening.end and (code := self.program.loaded(address, 4)):
            instruction = self.architecture.decode(code, address)
            if instruction.kind != "other":
                return address
            address = instruction.end
        return opening.end

    def find_file(self, name: str) -> str:
        """The source file whose path ends in `name`."""
        debug = self.program.debug
        files = sorted({*debug.files(), *(span.source.file for span in debug.expansions())})
        wanted = PurePosixPath(name.replace("\\", "/").lower()).parts
        paths = {file: PurePosixPath(file.replace("\\", "/").lower()).parts for file in files}
        matches = [
            file
            for file, parts in paths.items()
            if parts[-len(wanted) :] == wanted or wanted[-len(parts) :] == parts
        ]
        if not matches:
            hint = "" if files else "The program has no line information: build it with -g."
            raise unknown("source file", name, {PurePosixPath(file).name for file in files}, hint)
        matches = [file for file in matches if not is_toolchain_file(file)] or matches
        if len(matches) > 1 and name not in matches:
            raise InvalidArgument(f"{name} is ambiguous.", f"Choose from: {', '.join(matches)}.")
        return name if name in matches else matches[0]

    def statement_from(self, name: str, line: int) -> SourceLine:
        """The first line with code, at or after this one."""
        debug, file = self.program.debug, self.find_file(name)
        spans = [*debug.lines_of(file), *(s for s in debug.expansions() if s.source.file == file)]
        later = [
            span.source.line for span in spans if span.source.line >= line and span.is_statement
        ]
        if not later:
            raise InvalidArgument(f"{name} has no code at or after line {line}.")
        return SourceLine(file, min(later))

    def _resolve(self, text: str) -> int:
        if (number := parse_number(text)) is not None:
            return number
        if symbols := self.program.symbols.matching(text):
            if len(symbols) > 1:
                places = ", ".join(f"{s.name} at {self.hex(s.address)}" for s in symbols[:10])
                raise InvalidArgument(
                    f"{text} is ambiguous: {places}.", "Add its scope or its parameter types."
                )
            return symbols[0].address
        if match := FILE_AND_LINE.fullmatch(text):
            return self._line_addresses(match[1], int(match[2]))[0]
        match = _WITH_OFFSET.fullmatch(text) if len(text) < 500 else None
        if match and (offset := parse_number(match[3])) is not None:
            return self._resolve(match[1]) + (offset if match[2] == "+" else -offset)
        if not re.match(r"[A-Za-z_.@]", text):
            raise InvalidArgument(f"{text[:100]!r} is not an address.", _SPELLINGS)
        is_in_source = re.search(rb"\b%b\0" % re.escape(text.encode()), self.program.elf or b"")
        names = (symbol.name for symbol in self.program.symbols)
        raise unknown("symbol", text, names, _NO_ADDRESS if is_in_source else _SPELLINGS)

    def _line_addresses(self, name: str, line: int) -> list[int]:
        file, nearest = source = self.statement_from(name, line)
        if uses := {s.start for s in self.program.debug.expansions() if s.source == source}:
            return sorted(uses)
        spans = [span for span in self.program.debug.lines_of(file) if span.is_statement]
        first_in_function: dict[object, LineSpan] = {}
        for span in sorted(span for span in spans if span.source.line == nearest):
            callers = tuple(self.scopes_at(span.start)[1:])
            first_in_function.setdefault((self.program.symbols.at(span.start), callers), span)
        return [span.start for span in first_in_function.values()]
