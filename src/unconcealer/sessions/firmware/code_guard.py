"""Stops a run at a store into the program's code."""

from collections.abc import Iterator

from unconcealer.arch import processor_of
from unconcealer.arch.flow import stores_of
from unconcealer.causes.run.code import NEAR_NULL
from unconcealer.core.context import ProgramContext
from unconcealer.core.history import Moment
from unconcealer.core.results import Fault, Stop
from unconcealer.core.target import Halt, Registers, Trap, Traps
from unconcealer.sessions.driver import Driver


def code_guards(context: ProgramContext) -> Traps:
    spans: list[range] = []
    for span in sorted(_code_spans(context), key=lambda span: span.start):
        if spans and span.start <= spans[-1].stop + 3:
            span = range(spans[-1].start, max(span.stop, spans.pop().stop))
        spans.append(span)
    if (mirror := context.board.mirror) is not None:
        shown = context.board.region_at(mirror)
        spans += [
            range(s.start - mirror, s.stop - mirror) for s in spans if shown and s.start in shown
        ]
    return frozenset(Trap("write", span.start, len(span)) for span in spans)


def _code_spans(context: ProgramContext) -> Iterator[range]:
    """Only what is loaded where it runs: the program itself copies the rest into place."""
    program = context.program
    yield from (span for span in program.read_only if program.loaded(span.start, 1))
    # One writable table makes a whole section writable, with the code and the vectors in it.
    for symbol in program.symbols:
        is_code = symbol.kind == "function" and symbol.size
        if (
            is_code
            and not program.is_read_only(symbol.address)
            and program.loaded(symbol.address, 1)
        ):
            yield range(symbol.address, symbol.address + symbol.size)
    for address in context.board.boot:
        if table := program.loaded(address, processor_of(context).system_vectors_size):
            named = program.symbols.at(address)
            yield range(address, address + (named.size if named and named.size else len(table)))


class CodeSentinel:
    def __init__(self, driver: Driver, guards: Traps) -> None:
        self._driver = driver
        self._guards = guards
        self._before: Registers = {}
        self._reported: Moment | None = None

    async def traps(self) -> Traps:
        self._before = await self._driver.timeline.target.read_registers()
        return self._guards

    async def react(self, halt: Halt) -> Stop | None:
        access, timeline, context = halt.access, self._driver.timeline, self._driver.context
        if not access or not access.traps & self._guards:
            return None
        moment = Moment(timeline.now.era, access.time)
        if halt.cause == "before_access":
            self._before = await timeline.target.read_registers()
        elif moment == self._reported:
            return None  # the user has chosen to go on
        stores = await stores_of(context, timeline.target, self._before)
        hit = [c.address for c in stores if any(g.covers(c.address, c.size) for g in self._guards)]
        if not hit and (stores or not access.traps <= self._guards):
            return None  # it is another watchpoint's, in the same range
        self._reported = moment
        location = context.locate(access.pc)
        fault = Fault(
            fault_type="write_to_code",
            fault_address=context.hex(hit[0]) if hit else None,
            is_valid=bool(hit),
            raw_registers={},
            decoded={"write_to_code": "a store into the program's vectors, code or constants"},
            location=location,
        )
        note = "If the program means to do this, start the session with guard_code: false."
        is_null = hit and hit[0] < NEAR_NULL
        note = f"It may have gone through a null pointer. {note}" if is_null else note
        return Stop(reason="fault", location=location, fault=fault, notes=[note])
