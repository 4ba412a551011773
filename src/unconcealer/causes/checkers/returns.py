"""A C++ function that owes a value and has no `return`. Its compiler gives it no ending."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Finding

_CPLUSPLUS = (".cpp", ".cc", ".cxx", ".ino", ".hpp")


def check(inspection: Inspection) -> Iterator[Finding]:
    run, code, execution = inspection.run, inspection.run.code, inspection.run.execution
    for number, site in enumerate(execution.sites[1:], 1):
        last = site.instruction
        function = code.function_at(last.address)
        if not function or last.end != function.address + function.size:
            continue
        if last.kind not in ("other", "call"):
            continue
        source = code.context.scopes_at(function.address)[-1].source
        if not source or not source.file.endswith(_CPLUSPLUS):
            continue
        if not code.program.debug.has_lines_for_constants(function.address):
            continue  # LLVM also leaves nothing of an empty loop at a function's end
        for step in execution.instances(number)[:1].tolist():
            call = run.calls.started_at(step) if last.kind == "call" else None
            if execution.successor(call.end if call and call.has_returned else step) == last.end:
                own = run.calls.own_steps(run.calls.at(step), step, run.calls.at(step).start)
                calls = (at for at in own if execution.instruction(at).kind == "call")
                event = Event("no return", next(calls, step))
                yield Finding("missing_return", event, None, step, is_certain=True)
