"""The struct that a heap block holds, known by the variable that receives it."""

from collections.abc import Callable, Iterator
from itertools import islice

from unconcealer.causes.run.calls import Activation, Calls
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.dataflow import Dataflow
from unconcealer.causes.run.execution import Execution
from unconcealer.causes.run.heap import Block
from unconcealer.core.program import Extent, Pointee

_STEPS_SEARCHED, _CALLERS_SEARCHED = 12, 3

Variables = Callable[[int, Activation, int], list[Extent]]
"""As `Run.objects_at`."""


class Layouts:
    def __init__(
        self, code: Code, execution: Execution, flow: Dataflow, calls: Calls, variables: Variables
    ) -> None:
        self._code = code
        self._execution = execution
        self._flow = flow
        self._calls = calls
        self._variables = variables
        self._known: dict[tuple[int | None, ...], Pointee | None] = {}

    def parts(self, block: Block, address: int) -> list[Extent]:
        """The struct, then its members and elements at an address."""
        pointee = self.of(block)
        return pointee.extents(block.address, address) if pointee else []

    def of(self, block: Block) -> Pointee | None:
        """Only a struct that fills the block will do: more bytes may be of any kind."""
        if block.allocation.start < 0:
            return block.pointee
        calls = [c for c in islice(block.allocation.thread(), _CALLERS_SEARCHED) if c.start >= 0]
        key = (block.size, *(self._execution.site_of[call.start] for call in calls))
        if key not in self._known:
            found = (pointee for call in calls for pointee in self._receivers(call, block.address))
            self._known[key] = next((each for each in found if each.size == block.size), None)
        return self._known[key]

    def _receivers(self, call: Activation, address: int) -> Iterator[Pointee]:
        """What the caller's variables point to, of those that hold the call's result."""
        execution, code = self._execution, self._code
        caller, until = call.parent, execution.last + 1
        if not caller or not call.has_returned or call.end >= execution.last:
            return
        if self._flow.read(call.end + 1, code.arguments[0]) != address:
            return
        for step in islice(self._calls.own_steps(caller, call.end + 1, until), _STEPS_SEARCHED):
            for number, pointee in code.program.debug.pointers_in_registers(execution.pc(step)):
                if self._flow.read(step, code.model.dwarf_names[number]) == address:
                    yield pointee
            for use in execution.uses(step):
                store = execution.operand(use).is_store and execution.access(*use)
                if store and store.value == address:
                    path = self._variables(store.address, caller, step)
                    yield from (part.pointee for part in path[-1:] if part.pointee)
