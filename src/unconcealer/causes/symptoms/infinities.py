"""Where an infinity or a NaN was made from finite numbers. All that is made from one is one too."""

import math

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.floats import maker, number_in, operation_behind

_LONGEST_TRAIL = 5000  # operations


def first_infinity(run: Run, graph: Graph, end: Node) -> Finding | None:
    """`end` loads the value. None unless the numbers that went into the operation are known."""
    stores = graph.producers(end.step, run.flow.effect(end.definition).sources[0])
    made = max(stores, key=lambda store: _address(run, store), default=None)
    is_shown = True  # else it is only the one operand that could be to blame
    for _ in range(_LONGEST_TRAIL if run.code.word_size == 4 else 0):
        if not (found := operation_behind(run, made)):
            break
        made, operation = found
        numbers = {operand: number_in(run, operand) for operand in operation.operands}
        infinite = [o for o, number in numbers.items() if not math.isfinite(number or 0)]
        unknown = [o for o, number in numbers.items() if number is None]
        is_by_zero = operation.name == "div" and numbers[operation.operands[-1]] == 0
        if not infinite and (is_by_zero or (is_shown and not unknown)):
            known = " and ".join(f"{n:.7g}" for n in numbers.values() if n is not None)
            name = "float by zero" if is_by_zero else "not finite"
            event = Event(name, operation.step, {"operands": known})
            return Finding("not_finite", event, end.extended(made, "carrier"), operation.step)
        if not infinite and len(unknown) != 1:
            break
        (step, places), is_shown = (infinite or unknown)[0], bool(infinite)
        made = maker(run, step, places[-1])
    return None


def _address(run: Run, store: Definition) -> int:
    target = run.flow.effect(store).target
    access = run.execution.access(store.step, target) if isinstance(target, int) else None
    return access.address if access else 0
