"""A stack of one page has no end: too deep a recursion overwrites its oldest entries.

cc65 keeps a second one, which grows down into the program.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Event, Facts, Finding, Memory
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.causes.run.execution import Use
from unconcealer.core.target import Trap

_DEEPEST, _DEEP_RECURSION = 1500, 12  # frames


def is_on_software_stack(run: Run, use: Use) -> bool:
    """Whether it goes through cc65's stack pointer."""
    pointer, operands = (
        run.code.program.symbols.named("sp"),
        run.execution.semantics(use.step).operands,
    )
    is_indirect = len(operands[use.slot].base) > 1
    return is_indirect and pointer is not None and operands[0].displacement == pointer.address


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    if not run.code.model.pushes_return_address:
        return
    most_calls = (1 << run.code.model.register_bits) // run.code.word_size
    for sliced in inspection.accesses:
        is_push = sliced.is_store and run.execution.operand(sliced.use).base == ("sp",)
        is_over_program = (
            sliced.is_store
            and is_on_software_stack(run, sliced.use)
            and run.code.program.loaded(sliced.access.address, 1)
        )
        if is_over_program or (is_push and sliced.node.is_carrier):
            calls = [*islice(run.calls.at(sliced.step).ancestry(), _DEEPEST)]
            if is_over_program or len(calls) >= most_calls:
                step, depth = _commonest(run, calls)
                facts: Facts = {"depth": depth, "victim": Memory(sliced.access.address)}
                event = Event("recursion", step, facts)
                yield Finding("stack_overflow", event, sliced.node, sliced.step, is_certain=True)
                return
    if inspection.failure.fault and run.execution.gaps and run.code.program.symbols.named("sp"):
        yield from _still_recursing(run)


def _still_recursing(run: Run) -> Iterator[Finding]:
    """Where the record breaks off. The software stack may then take long to reach anything."""
    execution = run.execution
    calls = [*islice(run.calls.at(execution.gaps[0] - 1).ancestry(), _DEEPEST)]
    step, depth = _commonest(run, calls)
    if depth < _DEEP_RECURSION or not (pushed := execution.access(step, 0)):
        return
    bottom = pushed.address >> run.code.model.register_bits << run.code.model.register_bits
    rows = execution.rows_at(range(bottom, bottom + 1), step, execution.last, is_store=True)
    for push in execution.rows.steps[rows][:1].tolist():
        newest, depth = _commonest(run, [*islice(run.calls.at(push).ancestry(), _DEEPEST)])
        if depth > 1 and run.function_at(newest) == run.function_at(step):
            event = Event("endless recursion", newest)
            yield Finding("stack_overflow", event, None, push, is_certain=True)
            return
    pushers = frozenset(site.instruction.address for site in execution.sites)
    execution.record.missing_after.append((Trap("write", bottom, 1), pushers, step))


def _commonest(run: Run, calls: list[Activation]) -> tuple[int, int]:
    """The newest call from the line that made most of them, and how many that made."""
    site_of = run.execution.site_of
    site, count = Counter(site_of[call.start] for call in calls).most_common(1)[0]
    return next(call.start for call in calls if site_of[call.start] == site), count
