"""What a vendor's handler can do through its pointers, going by what memory holds now."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.run import Run
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.reach import Reach, reach

_HANDLERS_STACK = 0x400  # bytes
_LONGEST_DEFAULT = 12  # instructions


class Callbacks:
    def __init__(self, tail: Tail, scene: Scene) -> None:
        self._tail, self._scene, self._code = tail, scene, tail.run.code

    def may_write(self, handler: Reach, cells: set[int]) -> bool:
        """A driver knows no variable of the program's, unless it has been given its address."""
        if handler.is_whole or handler.writes(cells):
            return handler.writes(cells)
        variables = [self._code.globals_at(cell)[:1] for cell in cells]
        if not self._scene.ram or self._scene.tasks or not all(variables):
            return True
        spans = [range(whole.address, whole.address + whole.size) for (whole,) in variables]
        if any(((self._words >= s.start) & (self._words < s.stop)).any() for s in spans):
            return True
        ways = [handler, *(self._stored_functions if handler.goes_blindly else ())]
        return any(way.writes(cells) or self._may_point_into(way, spans) for way in ways)

    def leads_to(self, handler: int, cells: set[int]) -> bool:
        """Whether the callbacks that it has now would write to those."""
        return reach(self._code, handler, self._tail.fixed, read=self._read).writes(cells)

    def _may_point_into(self, way: Reach, spans: list[range]) -> bool:
        known = (value for constants in way.constants.values() for value in constants.values())
        has_address = any(value in span for value in set(known) for span in spans)
        is_drivers = all(map(self._code.is_library, way.blind_storers))
        return way.is_cut_short or has_address or not is_drivers

    def _read(self, address: int, size: int) -> int | None:
        for start, data in self._scene.ram:
            if 0 <= address - start < len(data):
                return int.from_bytes(data[address - start :][:size], "little")
        return self._code.constant_at(address, size)

    @cached_property
    def _words(self) -> NDArray[np.uint32]:
        """Of RAM and of constant tables. Not what handlers have left below the stack."""
        tail, program, found = self._tail, self._code.program, []
        sp = tail.run.flow.read(tail.steps.item(-1), "sp") if len(tail.steps) else None
        last = max(
            (s.address + s.size for s in program.symbols if s.address < (sp or 0)), default=0
        )
        dead = range(max(sp - _HANDLERS_STACK, last), sp) if sp else range(0)
        for start, data in self._scene.ram:
            words = np.frombuffer(data, "<u4", len(data) // 4)
            addresses = start + 4 * np.arange(len(words))
            found.append(words[(addresses < dead.start) | (addresses >= dead.stop)])
        vector_table = min(span.start for span in program.read_only or [range(0)])
        for symbol in (s for s in program.symbols if s.kind == "object" and s.size):
            if program.is_read_only(symbol.address) and symbol.address != vector_table:
                data = program.loaded(symbol.address, symbol.size) or b""
                found.append(np.frombuffer(data, "<u4", len(data) // 4))
        return np.unique(np.concatenate(found))

    @cached_property
    def _stored_functions(self) -> list[Reach]:
        """Those that a pointer could lead to, other than the core's vectors."""
        code, scene = self._code, self._scene
        vectors = {line.handler for line in scene.lines}
        starts = {s.address for s in code.program.symbols if s.kind == "function"} - vectors
        stored = starts.intersection((self._words & ~np.uint32(1)).tolist())
        return [reach(code, start, self._tail.fixed) for start in sorted(stored)]


def empty_callbacks(run: Run) -> Iterator[str]:
    """The library's functions that interrupts led to, and that do nothing. Newest first."""
    code = run.code
    for address, calls in sorted(run.calls.by_function.items(), key=lambda p: -p[1][-1].start):
        if (
            calls[-1].handler
            and (function := code.function_at(address))
            and code.is_library(address)
        ):
            body = reach(code, address, {})
            if len(body.instructions) <= _LONGEST_DEFAULT and _does_nothing(code, body):
                yield function.name


def _does_nothing(code: Code, body: Reach) -> bool:
    """Unoptimised, it still makes a frame, and keeps its arguments there."""
    own = {"sp", "pc", "flags", *code.model.frame_pointers}
    sites = body.instructions.values()
    is_local = all(o.base and o.base[0] in own for site in sites for o in site.operands)
    targets = {e.target for site in sites for e in site.effects if isinstance(e.target, str)}
    return body.is_whole and is_local and targets <= own
