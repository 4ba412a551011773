"""A format that does not fit its arguments, or that the C library was built without."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.calls import Activation
from unconcealer.runtimes import formats

_LONGEST_FORMAT = 400
_SET_UP = 24  # steps, in which a caller puts its arguments in place
_RESULTS = 2  # registers


def check(inspection: Inspection) -> Iterator[Finding]:
    """Of the call that printed the text in question, or crashed."""
    run, symptom = inspection.run, inspection.symptom
    if not run.code.model.has_null or inspection.failure.reason not in ("output", "fault"):
        return
    for call in run.calls.at(symptom.event.step).thread():
        if not (found := _format_of(run, call)):
            continue
        node = Node(jump) if (jump := run.flow.assignment(call.start, "pc")) else None
        text = inspection.failure.text
        if text and (event := _unsupported(run, call, *found, has_figure=bool(text.numerals))):
            yield Finding("bad_format", event, node, call.start, is_certain=True)
        elif event := _mismatch(run, call, *found):
            yield Finding("bad_format", event, node, call.start)


def _format_of(run: Run, call: Activation) -> tuple[int, str] | None:
    """With its position among the arguments."""
    code, entry = run.code, run.calls.entry_point(call)
    function = code.function_at(entry) if entry and call.kind in ("call", "tail") else None
    if not function or code.is_library(run.execution.pc(call.start)):
        return None
    position = formats.FORMAT_POSITIONS.get(function.name)
    if position is None and (fixed := code.program.debug.fixed_arguments(function.address)):
        position = fixed - 1
    if position is None or position >= len(code.arguments):
        return None
    address = run.flow.read(call.start, code.arguments[position])
    if not address or not code.is_constant(address):
        return None
    data = (code.program.loaded(address, _LONGEST_FORMAT) or b"").partition(b"\0")[0]
    return position, data.decode("latin-1")


def _unsupported(
    run: Run, call: Activation, position: int, text: str, has_figure: bool
) -> Event | None:
    """A figure that is in question may have come out before it, unless it is the first."""
    symbols = run.code.program.symbols
    formatters = (each for name in formats.NANO_FORMATTERS for each in run.calls.named(name))
    # A formatter of the program's own may send its characters through the C library's.
    inner = [each for each in formatters if call in each.ancestry()][:1]
    given = [run.flow.read(each.start + 1, at) for each in inner for at in run.code.arguments[:4]]
    address = run.flow.read(call.start, run.code.arguments[position])
    if not formats.is_nano(symbols) or address not in given:
        return None
    for conversion in formats.conversions(text)[: 1 if has_figure else None]:
        if formats.is_beyond_nano(conversion, symbols):
            name = "no float support" if conversion.is_float else "unknown conversion"
            return Event(name, call.start, {"conversion": f"`{conversion.text}`"})
    return None


def _mismatch(run: Run, call: Activation, position: int, text: str) -> Event | None:
    """The format takes a register that was not set for the call. Only registers are judged."""
    registers = dict(enumerate(run.code.arguments))
    taken = formats.words_taken(text, position + 1, run.code.word_size)
    passed = {n for n, name in registers.items() if n > position and _is_passed(run, call, name)}
    doubtful = (taken & registers.keys()) - passed
    facts: Facts = {"format": ", ".join(f"`{c.text}`" for c in formats.conversions(text))}
    if doubtful and passed - taken:
        return Event("misfit format", call.start, facts)
    if any(n >= _RESULTS and _is_left_by_callee(run, call, registers[n]) for n in doubtful):
        return Event("missing argument", call.start, facts)
    return None


def _is_passed(run: Run, call: Activation, register: str) -> bool:
    """Whether the caller has just set it, and for nothing else."""
    made = run.flow.definition(call.start, register)
    if not made or call.start - made.step > _SET_UP:
        return False
    execution, steps = run.execution, range(made.step, call.start)
    if any(execution.instruction(step).kind != "other" for step in steps):
        return False
    if "sp" in execution.instruction(made.step).writes:
        return False  # a pop before a tail call
    others = (e.target for e in execution.semantics(made.step).effects if e.target != "flags")
    targets = [target for target in others if isinstance(target, str)]
    return not any(execution.reads_first(steps[1:], target) for target in targets)


def _is_left_by_callee(run: Run, call: Activation, register: str) -> bool:
    made = run.saves.definition(call.start, register)
    maker = run.calls.at(made.step) if made else None
    if not maker or maker.end >= call.start or not maker.has_returned or maker.handler:
        return False
    # The routines for long division return their remainder in the next two registers.
    entries = filter(None, map(run.calls.entry_point, maker.thread()))
    return not any("divmod" in (run.code.context.name_of(entry) or "") for entry in entries)
