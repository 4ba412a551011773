"""The tree of calls and exceptions, read from the steps. No overwritten stack can mislead it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from unconcealer.arch.model import Effect, Operand, Semantics, Stacking
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.dataflow import Dataflow
from unconcealer.causes.run.execution import ENTRY, Execution, MemoryAccess
from unconcealer.core.dataflow import Instruction

_LONGEST_DATA = 256  # bytes
_LONGEST_TRAIL = 400  # copies of a return address
_LONGEST_JUMP = 2000  # bytes
_STACK_SELECTORS = ("msp", "control")
_FIRST_PUSH = 12  # steps into a handler


@dataclass(slots=True, eq=False)
class Activation:
    """One execution of a function. A `root` was under way already, or is a task's first."""

    kind: Literal["call", "tail", "handler", "root"]
    start: int
    """The step that made the call or took the exception."""
    parent: "Activation | None"
    end: int
    """The step that ended it, else one past the last."""
    return_address: int = -1
    has_returned: bool = False

    def ancestry(self) -> Iterator["Activation"]:
        """Itself, then its callers, on through any handler to the code that it interrupted."""
        activation: Activation | None = self
        while activation:
            yield activation
            activation = activation.parent

    def thread(self) -> Iterator["Activation"]:
        """Itself, then its callers as far as a handler."""
        for activation in self.ancestry():
            yield activation
            if activation.kind == "handler":
                return

    @property
    def handler(self) -> "Activation | None":
        return next((a for a in self.ancestry() if a.kind == "handler"), None)


class Calls:
    def __init__(self, code: Code, execution: Execution, flow: Dataflow) -> None:
        self._code = code
        self._execution = execution
        self._flow = flow
        self._never = execution.last + 1
        self._current = Activation("root", -1, None, self._never)
        self.activations: list[Activation] = []
        """In the order of their starts, without the roots."""
        self.strays: list[int] = []
        """The returns that went where no call was waiting."""
        self.stack_switchers: dict[Activation, list[int]] = {}
        """Those that may have moved `sp` to another stack, each with the steps that did."""
        self._is_on_new_stack = False
        self._changes, self._owners = [0], [self._current]
        self._build()

    def at(self, step: int) -> Activation:
        """A call is its caller's step, and a return its callee's."""
        return self._owners[bisect_right(self._changes, step) - 1]

    def leading_to(self, step: int, outer: Activation) -> int:
        """The call that `outer` made on the way to a step; the step itself, if it made none."""
        return next((call.start for call in self.at(step).thread() if call.parent is outer), step)

    @property
    def roots(self) -> list[Activation]:
        return [owner for owner in dict.fromkeys(self._owners) if owner.kind == "root"]

    def spread(self, number: Callable[[Activation], int]) -> NDArray[np.intp]:
        """For each step, a number of its activation's. Callers are asked before their callees."""
        lengths = np.diff(np.minimum([*self._changes, self._never], self._never))
        return np.repeat(np.array([*map(number, self._owners)], np.intp), np.maximum(lengths, 0))

    def started_at(self, step: int) -> Activation | None:
        position = bisect_left(self.activations, step, key=lambda activation: activation.start)
        found = self.activations[position : position + 1]
        return found[0] if found and found[0].start == step else None

    def entry_point(self, activation: Activation) -> int | None:
        target = self._execution.instruction(max(activation.start, 0)).target
        return self._execution.successor(activation.start) if target is None else target

    def of(self, function: int) -> list[Activation]:
        """The calls of the function at an address."""
        return self.by_function.get(function, [])

    def named(self, function: str) -> list[Activation]:
        symbol = self._code.program.symbols.named(function)
        return self.of(symbol.address) if symbol else []

    @cached_property
    def by_function(self) -> dict[int, list[Activation]]:
        grouped: dict[int, list[Activation]] = {}
        for activation in self.activations:
            if (address := self.entry_point(activation)) is not None:
                grouped.setdefault(address, []).append(activation)
        return grouped

    def own_steps(self, activation: Activation, since: int, until: int) -> Iterator[int]:
        """Without those of its callees. Newest first if `until` is the earlier; it is left out."""
        direction = 1 if since <= until else -1
        position = bisect_right(self._changes, since) - 1
        while 0 <= position < len(self._changes):
            start, ends = self._changes[position], self._changes[position + 1 : position + 2]
            end = ends[0] if ends else self._never
            if (start >= until) if direction > 0 else (end - 1 <= until):
                return
            if self._owners[position] is activation:
                forwards = range(max(start, since), min(end, until))
                backwards = range(min(end - 1, since), max(start - 1, until), -1)
                yield from forwards if direction > 0 else backwards
            position += direction

    def last_own(self, activation: Activation, steps: NDArray[np.intp]) -> int | None:
        """The newest of some steps that is an activation's own."""
        own = steps[self.owners_of(steps) == id(activation)]
        return own.item(-1) if len(own) else None

    def owners_of(self, steps: NDArray[np.integer]) -> NDArray[np.intp]:
        """The `id` of each one's activation."""
        changes, owners = self._timeline
        return owners[np.searchsorted(changes, steps, "right") - 1]

    @cached_property
    def _timeline(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        return np.array(self._changes), np.array([*map(id, self._owners)])

    def _build(self) -> None:
        execution, sites = self._execution, self._execution.sites
        kinds = [site.instruction.kind for site in sites]
        is_event = [
            kind in ("call", "return", "resume") or (kind in ("jump", "branch") and self._leaves(s))
            for kind, s in zip(kinds, sites, strict=True)
        ]
        switches = [self._switches_stack(site) for site in sites]
        selects = [any(e.target in _STACK_SELECTORS for e in site.effects) for site in sites]
        is_event = [*map(any, zip(is_event, switches, selects, strict=True))]
        is_event[ENTRY] = True
        steps = execution.steps_where(is_event)
        steps = steps[steps < execution.last]
        pcs = execution.pcs.astype(np.int64)
        pcs[ENTRY] = -1
        following = pcs[execution.site[steps + 1]]
        gaps = sorted({*execution.gaps, *execution.restarts} - {0}, reverse=True)
        events = zip(
            steps.tolist(), execution.site[steps].tolist(), following.tolist(), strict=True
        )
        futile = None  # a return that left no function, as it may do a million times
        for step, site, successor in events:
            while gaps and gaps[-1] <= step:
                self._cross(gaps.pop())
            kind, current = kinds[site], self._current
            if site == ENTRY:
                self._take_exception(step)
            elif (switches[site] or selects[site]) and kind == "other":
                self._is_on_new_stack |= switches[site]
                self.stack_switchers.setdefault(current, []).append(step)
            elif sites[site].condition and successor == sites[site].instruction.end:
                continue
            elif kind == "call":
                if not self._is_far_jump(call := sites[site].instruction):
                    self._enter(Activation("call", step, current, self._never, call.end))
            elif self._is_on_new_stack and kind in ("return", "resume"):
                self._is_on_new_stack = False
                self._transfer(step, None if successor < 0 else successor, trusts_top=False)
            elif successor == current.return_address and current.kind == "call":
                current.end, current.has_returned = step, True
                self._switch(step + 1, current.parent or current)
            elif (site, successor, current) != futile:
                self._transfer(step, None if successor < 0 else successor)
                is_futile = kind == "return" and self._current is current
                futile = (site, successor, current) if is_futile else futile
        while gaps:
            self._cross(gaps.pop())

    def _is_far_jump(self, call: Instruction) -> bool:
        """In a long function, only a call reaches far enough on a Cortex-M0."""
        function, target = self._code.function_at(call.address), call.target or 0
        is_long = function and function.kind == "function" and function.size > _LONGEST_JUMP
        return bool(function and is_long and function.address < target and function.covers(target))

    def _switches_stack(self, site: Semantics) -> bool:
        """Two tasks may wait at one return address, so that it does not tell them apart."""
        own = ("sp", *self._code.model.frame_pointers)
        return any(
            effect.target == "sp"
            and (effect.sources[0] not in own if effect.sources else effect.operation == "add")
            for effect in site.effects
        )

    def _leaves(self, site: Semantics) -> bool:
        target, function_at = site.instruction.target, self._code.function_at
        if target is None:
            return True
        function = function_at(target)
        is_start = function and function.address == target and function.kind == "function"
        return bool(is_start) and function != function_at(site.instruction.address)

    def _enter(self, activation: Activation) -> None:
        self.activations.append(activation)
        self._switch(activation.start + (activation.kind != "handler"), activation)

    def _switch(self, step: int, activation: Activation) -> None:
        self._changes.append(step)
        self._owners.append(activation)
        self._current = activation

    def _cross(self, gap: int) -> None:
        """Goes on in the innermost call of the function that is running, if there is one."""
        function = self._code.function_at(self._execution.pc(gap))
        for activation in self._current.thread():
            if function and self.entry_point(activation) == function.address:
                return self._unwind_to(gap - 1, activation)
        return self._switch(gap, Activation("root", gap - 1, None, self._never))

    def _transfer(self, step: int, successor: int | None, trusts_top: bool = True) -> None:
        """A jump out of a function, or a return that is not plainly from the innermost call."""
        execution = self._execution
        instruction = execution.instruction(step)
        callee = next(a for a in self._current.ancestry() if a.kind != "tail")
        is_return = instruction.kind == "return"
        is_expected = successor == callee.return_address or (is_return and successor is None)
        if callee.kind == "call" and callee.parent and is_expected and trusts_top:
            return self._unwind_to(step, callee.parent, has_returned=True)
        stacking = execution.model.stacking
        if stacking and instruction.target is None and callee.kind != "call":
            jump = self._flow.assignment(step, "pc")
            target = self._flow.value(jump) if jump else None
            function_at = self._code.function_at
            stays = successor and function_at(successor) == function_at(instruction.address)
            is_likely = target is None and is_return and callee.kind == "handler" and not stays
            if stacking.is_return(target or 0) or is_likely:
                return self._pop_frame(step, stacking, callee, target)
        if instruction.kind in ("return", "resume"):
            return self._follow_return(step, successor, callee)
        function = self._code.function_at(successor or -1)
        is_start = function and function.address == successor and function.kind == "function"
        if is_start and function != self._code.function_at(instruction.address):
            self._enter(Activation("tail", step, self._current, self._never))
        elif function != self._code.function_at(instruction.address) and instruction.target is None:
            origin = self.link_behind(step)  # `longjmp` may end in a plain jump
            if origin and origin.parent and successor == origin.return_address:
                self._unwind_to(step, origin.parent)
        return None

    def _follow_return(self, step: int, successor: int | None, callee: Activation) -> None:
        """Finds the call or the exception that made the address, as after `longjmp`."""
        resumes = (
            self._execution.instruction(step).kind == "resume" or step in self._execution.exits
        )
        origin = self.link_behind(step)
        if origin and origin.parent:
            is_match = (
                origin.kind == "handler" if resumes else successor in (origin.return_address, None)
            )
            if is_match:
                return self._unwind_to(step, origin.parent, origin is callee or resumes)
        if resumes and callee.parent and self._steps_past_trap(callee, successor):
            return self._unwind_to(step, callee.parent, has_returned=True)
        caller = self._code.function_at(callee.return_address - 1)
        is_in_caller = not resumes and caller and caller.covers(successor or -1)
        # It may have read a table or a text after its call.
        if callee.parent and (
            (origin is callee and is_in_caller) or self._passes_data(step, successor, callee)
        ):
            return self._unwind_to(step, callee.parent, has_returned=True)
        is_start = successor is not None and self._code.is_entry_point(successor)
        if callee.kind == "root" and not origin and not self._returns_in_circles(step, successor):
            callee.end, callee.has_returned = step, True
            callee.parent = Activation("root", callee.start, None, self._never)
            return self._switch(step + 1, callee.parent)
        is_new_task = is_start and (resumes or not self._code.model.pushes_return_address)
        # Or one that was switched out in a part of the run that is not at hand.
        is_old_task = resumes and not origin and self._execution.has_gap(-1, step)
        if is_new_task or (is_old_task and self._code.function_at(successor or -1)):
            return self._unwind_to(step, Activation("root", step, None, self._never), True)
        if not is_start:
            self.strays.append(step)
        return None

    def _passes_data(self, step: int, successor: int | None, callee: Activation) -> bool:
        """Whether it pulls its address from where the call pushed one, and goes a bit further."""
        if not self._code.model.pushes_return_address or callee.kind != "call":
            return False
        pushed, pulled = self._execution.access(callee.start, 1), self._execution.access(step, 0)
        is_level = pushed and pulled and pushed.address == pulled.address
        return bool(is_level) and 0 < (successor or 0) - callee.return_address < _LONGEST_DATA

    def _returns_in_circles(self, step: int, successor: int | None) -> bool:
        """Into its own function, through a link that it has not loaded as a recursion would."""
        link, function_at = self._code.context.architecture.link_register, self._code.function_at
        is_plain = self._code.returns_by_link(self._execution.semantics(step))
        if not is_plain or function_at(successor or -1) != function_at(self._execution.pc(step)):
            return False
        made = self._flow.definition(step, link or "")
        return bool(made and self._flow.effect(made).sources == (link,))

    def _steps_past_trap(self, handler: Activation, successor: int | None) -> bool:
        """By a length that it has worked out, so that the address's origin does not show."""
        if handler.kind != "handler" or handler.start < 1 or self._code.model.stacking:
            return False
        is_same_stack = handler not in self.stack_switchers
        return is_same_stack and successor == self._execution.instruction(handler.start - 1).end

    def link_behind(self, step: int) -> Activation | None:
        flow = self._flow
        found = flow.assignment(step, "pc")
        for _ in range(_LONGEST_TRAIL):
            if not found:
                break
            effect = flow.effect(found)
            if effect.operation == "link":
                return self.started_at(found.step)
            if not effect.sources:
                break
            found = flow.definition(found.step, effect.sources[0])
        return None

    def _unwind_to(self, step: int, target: Activation, has_returned: bool = False) -> None:
        """Ends the calls that are left. Those of a task that is switched out stay open."""
        left = []
        for activation in self._current.ancestry():
            if activation is target:
                break
            left.append(activation)
        else:
            handler = self._current.handler
            left = left[: left.index(handler) + 1] if handler else []
        for activation in left:
            activation.end, activation.has_returned = step, has_returned
        self._switch(step + 1, target)

    def _take_exception(self, step: int) -> None:
        if stacking := self._execution.model.stacking:
            sp = self._flow.read(step, "sp")
            # A frame whose place is unknown gets one of its own, outside memory.
            frame = -64 * (step + 1) if sp is None else stacking.place(sp, self._return_code(step))
            self._execution.push_frame(step, frame, len(stacking.registers))
        self._enter(Activation("handler", step, self._current, self._never))

    def _return_code(self, entry: int) -> int | None:
        """A handler's return address shows if it saves that."""
        execution, stacking = self._execution, self._execution.model.stacking
        saved = execution.rows.values[execution.rows_between(entry, entry + _FIRST_PUSH)]
        return next((v for v in saved.tolist() if stacking and stacking.is_return(v)), None)

    def _pop_frame(
        self, step: int, stacking: Stacking, handler: Activation, code: int | None
    ) -> None:
        execution, flow = self._execution, self._flow
        pushed = execution.frames[handler.start][0].address if handler.kind == "handler" else None
        frame, size = pushed, 4 * len(stacking.registers)
        moved = flow.definition(step, stacking.stack_pointer)
        is_outermost = not (handler.parent and handler.parent.handler)
        if moved and moved.step > handler.start and is_outermost:
            frame = flow.value(moved) or pushed
        span = range(frame or 0, (frame or 0) + size)
        is_intact = frame == pushed and not len(execution.rows_at(span, handler.start, step, True))
        if pushed is not None and is_intact and handler.parent:
            flow.note_return(handler.start, step)
            return self._unwind_to(step, handler.parent, has_returned=True)
        own = execution.semantics(step)
        slots = enumerate(stacking.registers, len(own.operands))
        execution.exits[step] = own._replace(
            effects=(
                *own.effects,
                *(Effect(register, "copy", (slot,)) for slot, register in slots),
                Effect("sp", "compute"),
            ),
            operands=(*own.operands, *(Operand(False, 4, ("sp",)) for _ in stacking.registers)),
        )
        start = -64 * (step + 1) if frame is None else frame
        execution.frames[step] = [MemoryAccess(at, 4) for at in range(start, start + size, 4)]
        flow.note_switch(step, None if start < 0 else start + stacking.size(code))
        # An exception that is pending comes before the first instruction there.
        stacked = execution.held_at(step, start + 4 * stacking.registers.index("pc"), 4)
        resumed = int.from_bytes(stacked, "little") & ~1 if stacked else None
        return self._follow_return(step, execution.successor(step) or resumed, handler)
