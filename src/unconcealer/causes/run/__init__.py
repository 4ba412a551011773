"""A recorded run, with all that can be worked out from the record. Nothing here judges it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from unconcealer.arch.model import Place, Semantics
from unconcealer.causes.run.calls import Activation, Calls
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.control import Control
from unconcealer.causes.run.dataflow import Dataflow
from unconcealer.causes.run.execution import Execution, Use
from unconcealer.causes.run.heap import Block, Heap
from unconcealer.causes.run.layouts import Layouts
from unconcealer.causes.run.lines import Lines
from unconcealer.causes.run.offsets import Offsets
from unconcealer.causes.run.provenance import Provenance
from unconcealer.causes.run.saves import Saves
from unconcealer.causes.run.sweeps import sweep
from unconcealer.core.program import Extent
from unconcealer.core.symbols import Symbol

_LOOKAHEAD = 200  # steps


class Run:
    def __init__(
        self,
        code: Code,
        execution: Execution,
        older_blocks: Sequence[Block] = (),
        is_cautious: bool = False,
    ) -> None:
        """`older_blocks` were allocated before the record begins. For `is_cautious`, see `Heap`."""
        self._is_cautious = is_cautious
        self._older_blocks = older_blocks
        self.code = code
        self.execution = execution
        self.flow = Dataflow(execution)
        self.calls = Calls(code, execution, self.flow)
        self.saves = Saves(execution, self.flow, self.calls)
        self.control = Control(code, execution, self.calls)
        self.lines = Lines(code, execution, self.calls)

    @cached_property
    def fixed(self) -> dict[Place, int]:
        """The registers that always point at the same data."""
        return {
            name: self.execution.record.registers[name] for name in self.code.model.fixed_registers
        }

    @cached_property
    def heap(self) -> Heap:
        return Heap(
            self.code, self.execution, self.flow, self.calls, self._older_blocks, self._is_cautious
        )

    @cached_property
    def pointers(self) -> Provenance:
        parts = (self.code, self.execution, self.flow, self.calls)
        return Provenance(*parts, self.saves, self.heap, Offsets(*parts, self.objects_at))

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.code, self.execution, self.flow, self.calls, self.objects_at)

    def function_at(self, step: int) -> Symbol | None:
        return self.code.function_at(self.execution.pc(step))

    def sites_of(self, function: Symbol | None) -> list[Semantics]:
        """Those of its instructions that ran."""
        return self._sites_by_function[function]

    @cached_property
    def _sites_by_function(self) -> dict[Symbol | None, list[Semantics]]:
        found = defaultdict[Symbol | None, list[Semantics]](list)
        for site in self.execution.sites[1:]:
            found[self.code.function_at(site.instruction.address)].append(site)
        return found

    def drops_result(self, call: Activation) -> bool:
        """Whether the caller never reads what a call returned."""
        later = range(call.end + 1, call.end + _LOOKAHEAD)
        return not self.execution.reads_first(later, self.code.arguments[0])

    def sweep(self, use: Use) -> tuple[Use, Use]:
        return sweep(self.code, self.execution, use)

    def objects_at(self, address: int, frame: Activation | None, step: int) -> list[Extent]:
        """The variable at an address and its parts there. `step` is one of the frame's own."""
        cfa = self.flow.read(frame.start + 1, "sp") if frame else None
        if cfa is None:
            return self.code.globals_at(address)
        pc, sp = self.execution.pc(step), self.flow.read(step, "sp")
        local = self.code.program.debug.locals_at(address, pc, cfa, sp)
        return local or self.code.globals_at(address)
