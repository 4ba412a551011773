"""What the program's file says of its code and data. Its source files are never read."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from unconcealer.arch import MODELS
from unconcealer.arch.flow import is_in_empty_loop
from unconcealer.arch.model import Place, Semantics
from unconcealer.core.context import ProgramContext
from unconcealer.core.dataflow import Instruction
from unconcealer.core.errors import Unsupported
from unconcealer.core.program import Extent, Scope, SourceLine
from unconcealer.core.record import Site
from unconcealer.core.symbols import Symbol
from unconcealer.core.toolchains import is_toolchain_file
from unconcealer.runtimes import drivers, libc, rust
from unconcealer.runtimes.rtos import kernel_of

NEAR_NULL = 0x400
"""Addresses below this are taken for a null pointer plus a member's offset."""
_DECODED_AT_ONCE = 128  # bytes


class Code:
    def __init__(self, context: ProgramContext) -> None:
        if context.architecture.name not in MODELS:
            raise Unsupported(
                "Data flow cannot be followed on this processor.", "Set a watchpoint."
            )
        self.context = context
        self.program = context.program
        self.model = MODELS[context.architecture.name]
        self.word_size = context.architecture.word_size
        self.arguments = context.architecture.argument_registers
        self.function_at = cache(self._function_at)
        self.is_library = cache(self._is_library)
        self.own_scopes = cache(self._own_scopes)
        self.globals_at = cache(self._globals_at)
        self.is_pointer = cache(self._is_pointer)
        self.kernel = kernel = kernel_of(context)
        self._is_kernels = cache(lambda file: kernel is not None and kernel.owns_file(file))
        self._semantics: dict[int, Semantics] = {}
        self._unwind_rule = cache(context.program.debug.unwind_rule)

    def signed(self, value: int) -> int:
        limit = 1 << 8 * self.word_size
        return (value + limit // 2) % limit - limit // 2

    def is_memory(self, address: int) -> bool:
        return self.context.board.region_at(address) is not None

    def is_ram(self, address: int) -> bool:
        return self.is_pointer(address) and not self.is_constant(address)

    def is_variable(self, address: int) -> bool:
        """As `is_ram`, but with the lowest addresses on a machine that uses them."""
        is_low = not self.model.has_null and address < NEAR_NULL
        return (is_low or self.is_ram(address)) and not self.model.is_device(address)

    def is_rom(self, address: int) -> bool:
        """Whether it lies in a ROM that came with the machine."""
        if self.model.has_null or self.program.loaded(address, 1):
            return False
        region = self.context.board.region_at(address)
        return region is not None and region.kind == "rom"

    def is_constant(self, address: int) -> bool:
        return self.program.is_read_only(address) or self.is_rom(address)

    def is_frame_register(self, pc: int, register: Place) -> bool:
        """Whether the function at `pc` finds its frame by it."""
        if register == "sp" or register not in self.model.frame_pointers:
            return register == "sp"
        rule = self._unwind_rule(pc)
        return rule is not None and self.model.dwarf_names.index(register) == rule.cfa_register

    def frame_slots(self, sites: Iterable[Semantics], is_store: bool) -> set[int]:
        """The offsets of the locals that they access. Unoptimised code keeps them all in memory."""
        return {
            operand.displacement
            for site in sites
            for operand in site.operands
            if operand.is_store == is_store and not operand.index_register
            if any(self.is_frame_register(site.instruction.address, at) for at in operand.base)
        }

    def is_instruction(self, address: int) -> bool:
        """Whether the program, as built, has an instruction there."""
        if self.is_rom(address):
            return True
        if self.model.has_null and self.function_starts:
            return self.function_at(address) is not None
        if not self.program.loaded(address, 1) or self.program.is_loader(address):
            return False
        if not (span := self.program.debug.line_at(address)):
            return True
        code = self.program.loaded(span.start, span.end - span.start) or b""
        starts = (i.address for i in self.context.architecture.listing(code, span.start))
        is_fill = len(code) > self.context.architecture.longest_instruction and len(set(code)) == 1
        return not span.is_data and not is_fill and address in starts

    def constant_at(self, address: int, size: int) -> int | None:
        data = self.program.loaded(address, size) if self.program.is_read_only(address) else None
        return int.from_bytes(data, "little") if data else None

    def semantics_at(self, address: int) -> Semantics | None:
        """As built. It is decoded with those after it, which it may make conditional."""
        if address not in self._semantics:
            code = self.program.loaded(address, _DECODED_AT_ONCE) or b""
            listing = self.context.architecture.listing(code, address)
            longest = self.context.architecture.longest_instruction
            end = address + len(code) - longest * (len(code) == _DECODED_AT_ONCE)
            sites = [Site(i.address, i.code) for i in listing if i.address < end]
            for site in self.model.describe(sites):
                self._semantics.setdefault(site.instruction.address, site)
        return self._semantics.get(address)

    def may_return(self, address: int) -> bool:
        """Of a function."""
        return not (self.is_assertion_reporter(address) or is_in_empty_loop(self.context, address))

    def is_assertion_reporter(self, address: int) -> bool:
        function = self.function_at(address)
        name = function.name if function else ""
        return name in (*libc.ASSERTION_REPORTERS, *drivers.ERROR_HANDLERS) or rust.is_panic(name)

    def interrupt_label(self, name: str) -> str:
        """With a chip's own name for it."""
        own = self.context.board.own_name_of(name)
        return f"{name} ({own})" if own else name

    def changed_bytes(self, instruction: Instruction) -> list[int]:
        """Where an executed instruction differs from what was loaded."""
        loaded = self.program.loaded(instruction.address, len(instruction.code)) or b""
        pairs = enumerate(zip(loaded, instruction.code, strict=False))
        return [instruction.address + offset for offset, (old, new) in pairs if old != new]

    def is_sound(self, instruction: Instruction) -> bool:
        """Whether it is one that the program was built with, but for a modified operand."""
        changed = self.changed_bytes(instruction)
        if self.model.modifies_operands:
            changed = [address for address in changed if address == instruction.address]
        return bool(instruction.code) and not changed and self.is_instruction(instruction.address)

    def is_entry_point(self, address: int) -> bool:
        symbol = self.program.symbols.at(address)
        return not self.program.symbols or (symbol is not None and symbol.address == address)

    def is_just_inside_label(self, address: int) -> bool:
        """Whether it is the second byte of an instruction that has one."""
        span = self.program.debug.line_at(address)
        is_inside = span and span.start < address and not self.is_instruction(address)
        return (
            bool(is_inside)
            and self.is_entry_point(address - 1)
            and self.is_instruction(address - 1)
        )

    def is_bulk_routine(self, address: int) -> bool:
        function = self.function_at(address)
        return function is not None and libc.is_bulk_routine(function.name)

    def _function_at(self, address: int) -> Symbol | None:
        symbol = self.program.symbols.at(address)
        return symbol if symbol and symbol.kind in ("function", "label") else None

    def _is_library(self, address: int) -> bool:
        """Whether this is code that the programmer would not change."""
        if self.is_bulk_routine(address) or self.is_rom(address):
            return True
        if not (span := self.program.debug.line_near(address)):
            return self._has_lines
        return span.is_library or self._is_toolchains(span.source.file)

    def _own_scopes(self, address: int) -> list[Scope]:
        """The programmer's lines at an address, innermost first. Libraries may be inlined."""
        span = self.program.debug.line_near(address)
        if self.is_library(address) and not (span and self._is_toolchains(span.source.file)):
            return []
        scopes = self.context.scopes_at(max(address, span.start) if span else address)
        return [s for s in scopes if not s.source or not self._is_toolchains(s.source.file)]

    def own_statements(self, address: int) -> list[SourceLine]:
        statements = self.program.debug.statements_at(address)
        return [line for line in statements if not self._is_toolchains(line.file)]

    def returns_by_link(self, site: Semantics) -> bool:
        link = self.context.architecture.link_register
        return any(effect.target == "pc" and effect.sources == (link,) for effect in site.effects)

    def arguments_of(self, function: int | None) -> Sequence[str]:
        """The registers that it may take. The others hold only what its caller left there."""
        debug = self.program.debug
        return self.arguments[
            : debug.argument_words(function, self.word_size) if function else None
        ]

    def addresses_of(self, names: Iterable[str]) -> set[int]:
        """Of those symbols that the program has."""
        return {symbol.address for symbol in map(self.program.symbols.named, names) if symbol}

    def is_in_kernel(self, address: int) -> bool:
        function = self.function_at(address)
        return bool(self.kernel and function and self.kernel.owns(function.name))

    def is_vendors(self, file: str) -> bool:
        """A kernel's, or a driver's."""
        return self._is_kernels(file) or drivers.is_driver_file(file)

    def _is_toolchains(self, file: str) -> bool:
        if self.is_vendors(file):
            return True
        return is_toolchain_file(file) and not self._is_among_toolchain

    def _globals_at(self, address: int) -> list[Extent]:
        """The variable at an address and its parts there, from types or else from a symbol."""
        if path := self.program.debug.globals_at(address):
            return path
        symbol = self.program.symbols.at(address)
        kinds = ("object",) if self.model.has_null else ("object", "label")
        if not symbol or symbol.kind not in kinds:
            return []
        return [Extent(symbol.name, symbol.address, max(symbol.size, 1), "unknown", 1)]

    def _is_pointer(self, value: int) -> bool:
        """Whether a value could be a good address of the program's."""
        if value < NEAR_NULL or not (region := self.context.board.region_at(value)):
            return self.program.is_read_only(value) and value >= 0x40
        return (
            region.start > 0 or not self.model.has_null or self.program.loaded(value, 1) is not None
        )

    @cached_property
    def function_starts(self) -> frozenset[int]:
        return frozenset(s.address for s in self.program.symbols if s.kind == "function")

    @cached_property
    def own_functions(self) -> list[int]:
        """Where the programmer's start, lowest first."""
        return sorted(start for start in self.function_starts if not self.is_library(start))

    @cached_property
    def _main_file(self) -> str | None:
        main = self.program.symbols.named("main")
        address = main.address if main else self.program.entry
        source = None if address is None else self.context.scopes_at(address)[-1].source
        return source.file if source else None

    @cached_property
    def _has_lines(self) -> bool:
        return self._main_file is not None

    @cached_property
    def _is_among_toolchain(self) -> bool:
        return is_toolchain_file(self._main_file or "")
