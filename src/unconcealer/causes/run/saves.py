"""A register that a callee or a handler saved and restored has not changed."""

import numpy as np

from unconcealer.causes.run.calls import Calls
from unconcealer.causes.run.dataflow import Dataflow, Definition
from unconcealer.causes.run.execution import Execution, Use

_SAVES_CHECKED = 8


class Saves:
    def __init__(self, execution: Execution, flow: Dataflow, calls: Calls) -> None:
        self._execution = execution
        self._flow = flow
        self._calls = calls
        self._known: dict[Definition, Definition | None] = {}

    def definition(self, step: int, register: str) -> Definition | None:
        """As `Dataflow.definition`, but past the saves. One that was overwritten is a change."""
        found, passed = self._flow.definition(step, register), list[Definition]()
        while found and self._calls.at(found.step).end < step:
            if found in self._known:
                found = self._known[found]
                break
            if (save := self._save_behind(found)) is None:
                break
            passed.append(found)
            found = self._flow.definition(step := save, register)
            if len(passed) == _SAVES_CHECKED:
                found = self._leap(step, register) or found
        if passed:
            self._known.update(dict.fromkeys(passed, found))
        return found

    def _save_behind(self, restore: Definition) -> int | None:
        flow, effect = self._flow, self._flow.effect(restore)
        slot = effect.sources[0] if effect.operation == "copy" else None
        if not isinstance(slot, int):
            return None
        if self._execution.operand(Use(restore.step, slot)).base != ("sp",):
            return None
        for store in flow.stores(restore.step, slot)[:1]:
            is_same = effect.target in flow.effect(flow.stored_by(store)).sources
            if is_same and self._calls.at(store.step) is self._calls.at(restore.step):
                return store.step
        return None

    def _leap(self, step: int, register: str) -> Definition | None:
        """Over a long series of calls, to a caller's own write, if it gave the same value."""
        writers, end = np.asarray(self._flow.steps_writing(register)), step
        for activation in self._calls.at(step).ancestry():
            low, high = np.searchsorted(writers, (activation.start, end))
            own = self._calls.last_own(activation, writers[low:high])
            if own is not None and (found := self._flow.definition(own + 1, register)):
                is_same = self._flow.value(found) in (None, self._flow.read(step, register))
                return found if is_same and not self._execution.has_gap(own, step) else None
            end = activation.start + 1
        return None
