"""Functions and handlers that do not end as they must."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run

_CPLUSPLUS = (".cpp", ".cc", ".cxx", ".ino", ".hpp")
_RETURNS_JUDGED = 16


def check(inspection: Inspection) -> Iterator[Finding]:
    yield from _without_ending(inspection.run)
    yield from _unsaved_links(inspection.run)
    model = inspection.run.code.model
    if model.has_null and not model.stacking:  # so handlers are left to return by themselves
        yield from _plain_returns(inspection.run)
        yield from _skipping_returns(inspection)


def _skipping_returns(inspection: Inspection) -> Iterator[Finding]:
    """A handler adds 4 to its return address after an interrupt, or a 2-byte instruction."""
    run, execution = inspection.run, inspection.run.execution
    for handler in inspection.races.handlers:
        before, resumed = execution.instruction(handler.start - 1), execution.successor(handler.end)
        if before.kind != "other" or not resumed or resumed - before.end not in (2, 4):
            continue
        if execution.has_gap(handler.start - 1, handler.end) or not before.code:
            continue
        if (skipped := run.code.semantics_at(before.end)) and skipped.instruction.text == "wfi":
            continue  # or the program would sleep after the interrupt that it waits for
        jump = run.flow.assignment(handler.end, "pc")
        made = jump and inspection.graph.origin(handler.end, run.flow.effect(jump).sources[0])
        if made and made.step > handler.start and run.flow.effect(made.definition).constant == 4:
            event = Event("skips code", made.step, {"bytes": resumed - before.end})
            yield Finding("bad_handler_return", event, None, made.step, True, defies_trials=True)
            return


def _plain_returns(run: Run) -> Iterator[Finding]:
    calls, execution = run.calls, run.execution
    left = (
        call.end for call in calls.activations if call.kind == "handler" and not call.has_returned
    )
    for step in sorted({*calls.strays, *left} - {execution.last + 1})[:_RETURNS_JUDGED]:
        *inner, outermost = calls.at(step).thread()
        is_handlers = outermost.kind == "handler" and all(call.kind == "tail" for call in inner)
        if not is_handlers or execution.instruction(step).kind != "return":
            continue
        link = run.saves.definition(step, run.code.context.architecture.link_register or "")
        if link and link.step > outermost.start:
            continue  # it has chosen where to go
        has_resumed = any(outermost.start < at < step for at in calls.strays)
        if not has_resumed and calls.stack_switchers.keys().isdisjoint((outermost, *inner)):
            yield Finding("bad_handler_return", Event("plain return", step), None, step, True)
            return


def _unsaved_links(run: Run) -> Iterator[Finding]:
    """A function returns through the address that its own call has left in the link register."""
    execution = run.execution
    for number in (n for n, site in enumerate(execution.sites) if run.code.returns_by_link(site)):
        for step in execution.instances(number)[:1].tolist():
            call = run.calls.link_behind(step) if run.flow.was_executed(step) else None
            is_over = call and call.kind == "call" and call.has_returned and call.end < step
            if call and is_over and call.parent is run.calls.at(step):
                cause = Event("link overwritten", call.start)
                rivals = [Event("returns into itself", step)]
                yield Finding("register_clobber", cause, None, step, True, rivals=rivals)


def _without_ending(run: Run) -> Iterator[Finding]:
    """A compiler gives none to a naked function, nor to one in C++ that owes a value."""
    code, execution = run.code, run.execution
    for number, site in enumerate(execution.sites[1:], 1):
        last = site.instruction
        function = code.function_at(last.address)
        if not function or last.end != function.address + function.size:
            continue
        if last.kind not in ("other", "call") or function.kind == "label":
            continue
        source = code.context.scopes_at(function.address)[-1].source
        is_naked = source and source.file.endswith(".c") and last.kind == "other"
        if not source or not (source.file.endswith(_CPLUSPLUS) or is_naked):
            continue
        if not code.program.debug.has_lines_for_constants(function.address):
            continue  # LLVM also leaves nothing of an empty loop at a function's end
        for step in execution.instances(number)[:1].tolist():
            call = run.calls.started_at(step) if last.kind == "call" else None
            if execution.successor(call.end if call and call.has_returned else step) == last.end:
                own = run.calls.own_steps(run.calls.at(step), step, run.calls.at(step).start)
                calls = (at for at in own if execution.instruction(at).kind == "call")
                event = Event("no return", next(calls, step))
                event = Event("naked end", step) if is_naked else event
                yield Finding("missing_return", event, None, step, is_certain=True)
