"""Rust's panics. Their text is only a template until a handler formats it, and most never do."""

import contextlib
import re
from collections.abc import AsyncIterator
from itertools import takewhile

from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault
from unconcealer.core.target import Machine, read_integer
from unconcealer.runtimes.libc import Contract

PANIC = "core::panicking::panic_fmt"
HANDLERS = ("rust_begin_unwind", "__rustc::rust_begin_unwind")

_HEAP = {
    "__rust_alloc": Contract((0,)),
    "__rust_alloc_zeroed": Contract((0,), clears=True),
    "__rust_realloc": Contract((3,), releases=0),
    "__rust_dealloc": Contract(releases=0),
}
ALLOCATORS = _HEAP | {f"__rustc::{name}": contract for name, contract in _HEAP.items()}

_TYPE = re.compile(r"<(?:\w+::)+(\w+)(?:<.*>)? as core::fmt::")
_PANICKING = re.compile(r"core::(panicking::|\w+::(unwrap|expect)_failed|slice::index::\w+_fail)")
_REASON = re.compile(r"::panic_(?!fmt)|_(fail|failed|error|overflow)$")
_INTEGER = re.compile(r"Display for ([iu])(\w+)>|<([iu])(\w+) as core::fmt::Display>")
_LONGEST, _MOST_PIECES = 300, 16
_LONG_TEXT, _PLACEHOLDER = 0x80, 0xC0
_OPTION_SIZES = (4, 2, 2, 2)  # flags, width, precision and index, each if its bit is set


def is_panic(function: str) -> bool:
    return function in HANDLERS or bool(_PANICKING.match(function))


def reason_among(functions: list[str]) -> str | None:
    """Where a panic has no message, the library's function that raised it tells most."""
    own = takewhile(lambda name: re.match(r"(core|alloc|__rustc)::", name), functions)
    return next((name for name in [*own][::-1] if _REASON.search(name)), None)


class Message:
    """A `fmt::Arguments`. A value that is no integer or string stays `{}`, or `{ItsType}`."""

    def __init__(self, context: ProgramContext, machine: Machine) -> None:
        self._program = context.program
        self._machine = machine
        self._word = context.architecture.word_size

    async def read(self, first: int, second: int) -> str | None:
        """From the first two arguments of `PANIC`."""
        with contextlib.suppress(MemoryFault, IndexError):
            is_template = self._is_constant(first) and not await self._pieces(first)
            parts = self._of_template(first, second) if is_template else self._of_pieces(first)
            text = "".join([part async for part in parts]).replace("\n", " ")[:_LONGEST]
            # Where no handler reads it, an optimiser passes nothing, and the registers are stale.
            return text if text and text.isprintable() and "\ufffd" not in text else None
        return None

    async def _of_template(self, template: int, arguments: int) -> AsyncIterator[str]:
        """As since Rust 1.93: a byte code. An odd second word is the length of a plain text."""
        if arguments & 1:
            yield await self._text(template, arguments >> 1)
            return
        code, index = self._program.loaded(template, 2 * _LONGEST) or b"", 0
        while kind := code[0]:
            if kind >= _PLACEHOLDER:
                end = 1 + sum(size for bit, size in enumerate(_OPTION_SIZES) if kind >> bit & 1)
                index = int.from_bytes(code[end - 2 : end], "little") if kind & 8 else index
                yield await self._argument(arguments, index)
                index += 1
            else:
                start = 3 if kind == _LONG_TEXT else 1
                end = start + (int.from_bytes(code[1:3], "little") if start == 3 else kind)
                yield code[start:end].decode(errors="replace")
            code = code[end:]

    async def _of_pieces(self, address: int) -> AsyncIterator[str]:
        """As before: slices of texts, of arguments and of formats, in an order that varies."""
        slices = [await self._pair(address, number) for number in (1, 2)]
        values, count = next(([at, n] for at, n in slices if n and self._is_in_ram(at)), (0, 0))
        for index, text in enumerate(await self._pieces(address)):
            yield text + (await self._argument(values, index) if index < count else "")

    async def _pieces(self, address: int) -> list[str]:
        start, count = await self._pair(address, 0)
        if not start or not 0 < count <= _MOST_PIECES:
            return []
        return [await self._text(*await self._pair(start, number)) for number in range(count)]

    async def _argument(self, arguments: int, index: int) -> str:
        value, formatter = await self._pair(arguments, index)
        name = symbol.name if (symbol := self._program.symbols.at(formatter & ~1)) else ""
        if integer := _INTEGER.search(name):
            sign, bits = filter(None, integer.groups())
            size = int(bits) // 8 if bits.isdigit() else self._word
            data = await self._machine.read_memory(value, size)
            return str(int.from_bytes(data, "little", signed=sign == "i"))
        start, length = await self._pair(value, 0)
        is_text = re.match(r"<&(str|T) as core::fmt::Display>", name) and length <= _LONGEST
        if is_text and self._is_constant(start):
            return await self._text(start, length)
        return f"{{{kind[1]}}}" if (kind := _TYPE.match(name)) else "{}"

    def _is_constant(self, address: int) -> bool:
        return self._program.is_read_only(address)

    def _is_in_ram(self, address: int) -> bool:
        return address > 0 and not self._is_constant(address)

    async def _pair(self, address: int, number: int) -> tuple[int, int]:
        machine, word = self._machine, self._word
        at = address + 2 * word * number
        return await read_integer(machine, at, word), await read_integer(machine, at + word, word)

    async def _text(self, address: int, length: int) -> str:
        data = await self._machine.read_memory(address, min(length, _LONGEST)) if length else b""
        return data.decode(errors="replace")
