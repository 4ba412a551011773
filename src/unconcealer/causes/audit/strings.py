"""Text that fills its array, so that the C library reads on in search of its end."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.core.program import Extent

_CALLS_JUDGED = 200


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    if not (routine := run.code.program.symbols.named("strlen")):
        return
    first = run.code.arguments[0]
    calls = (call for call in run.calls.of(routine.address) if call.has_returned)
    texts = {(run.flow.read(call.start + 1, first), call.end - call.start): call for call in calls}
    for (text, _), call in [*texts.items()][:_CALLS_JUDGED]:
        if text and (array := _array_of(run, call, text)):
            rest = run.execution.held_at(call.start, text, array.address + array.size - text)
            if rest and 0 not in rest:
                event = Event("unterminated", call.start, {"object": array})
                yield Finding("out_of_bounds_read", event)


def _array_of(run: Run, call: Activation, text: int) -> Extent | None:
    """A whole variable. A member may share its bytes with a longer one."""
    pointer = run.pointers.of(call.start + 1, run.code.arguments[0])
    path = run.objects_at(text, pointer.frame, pointer.taken) if pointer else []
    return path[0] if path and path[0].kind == "array" else None
