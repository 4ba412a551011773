"""The line of the programmer's own that a step belongs to, and when each line first ran."""

from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from unconcealer.causes.run.calls import Calls
from unconcealer.causes.run.code import Code
from unconcealer.causes.run.execution import ENTRY, Execution
from unconcealer.core.program import LineSpan, SourceLine

Line = SourceLine | int
"""An address stands for a line where there is no debug information."""


def is_compiled(line: Line | None) -> bool:
    return isinstance(line, SourceLine) and line.is_compiled


def beside(line: Line) -> list[SourceLine]:
    if not isinstance(line, SourceLine):
        return []
    return [line._replace(line=line.line + offset) for offset in (-2, -1, 1, 2)]


class Placement(NamedTuple):
    step: int
    """The step itself, or the call that led from the line into a library."""
    line: Line
    depth: int = 0
    """How many inlined functions lie between the line and the instruction."""
    is_static: bool = False
    """Whether the line defines a variable that the step read, and so never runs."""


class Usage(NamedTuple):
    """How a line was executed in the record."""

    first: int
    executions: int
    sites: list[int]


class Lines:
    def __init__(self, code: Code, execution: Execution, calls: Calls) -> None:
        self._code = code
        self._execution = execution
        self._calls = calls
        self.of_site = cache(self._line_of)

    def place(self, step: int, depth: int = 0) -> Placement | None:
        """None for library code that the programmer did not call."""
        if depth:
            return next(caller for caller in self.inlining(step) if caller.depth == depth)
        if (line := self.of_site(self._execution.site_of[step])) is not None:
            return Placement(step, line)
        calls = (call.start for call in self._calls.at(step).thread() if call.kind != "root")
        for at in chain([step], calls):
            if (
                line := self.of_site(self._execution.site_of[at - self.is_unplaced(at)])
            ) is not None:
                return Placement(at, line)
        return None

    def is_unplaced(self, step: int) -> bool:
        """Whether a test led to an end with no line: a trap, or a panic, that many share."""
        execution, debug = self._execution, self._code.program.debug
        if not 0 < step <= execution.last or execution.instruction(step - 1).kind != "branch":
            return False
        call = self._calls.started_at(step)
        if step < execution.last and (not call or call.end <= execution.last):
            return False
        is_own = self.of_site(execution.site_of[step - 1]) is not None
        return is_own and not debug.line_near(execution.pc(step))

    def inlining(self, step: int) -> list[Placement]:
        """The lines that called the inlined functions which a step is in, innermost first."""
        scopes = self._code.own_scopes(self._execution.pc(step))
        return [Placement(step, s.source, n) for n, s in enumerate(scopes) if n and s.source]

    def way_to(self, step: int) -> list[Placement]:
        """Its line, and those of the calls that led there, inlined or not, as far as a handler."""
        calls = (call for call in self._calls.at(step).thread() if call.kind in ("call", "tail"))
        own = (
            (at, line)
            for at in (step, *(call.start for call in calls))
            if (line := self.of_site(self._execution.site_of[at])) is not None
        )
        return [each for at, line in own for each in (Placement(at, line), *self.inlining(at))]

    def entry_to_shared(self, step: int, other: int) -> Placement | None:
        """The call by which a step's thread came into the functions that another step was in."""
        theirs = {self._function_of(placement) for placement in self.way_to(other)}
        ours = self.way_to(step)
        shared = [n for n, placement in enumerate(ours) if self._function_of(placement) in theirs]
        return next(iter(ours[shared[-1] + 1 :]), None) if shared else None

    def _function_of(self, placement: Placement) -> object:
        pc = self._execution.pc(placement.step)
        scopes = self._code.own_scopes(pc)[placement.depth :]
        return (scopes and scopes[0].function) or self._code.function_at(pc)

    def usage_at(self, placement: Placement) -> Usage:
        """A line with no code of its own has run as often as the code that stands for it."""
        steps = self._execution.instances(self._execution.site_of[placement.step])
        return self.usages.get(placement.line) or Usage(steps.item(0), len(steps), [])

    def merged_with(self, placement: Placement) -> list[Placement]:
        """The statements that begin in a line's code, but may have none of their own."""
        debug, pc = self._code.program.debug, self._execution.pc(placement.step)
        span = debug.line_at(pc)
        others = self._code.own_statements(span.start) if span else []
        if span and self._code.is_entry_point(span.start):
            del others[:1]  # an opening brace
        return [placement._replace(line=line) for line in others if line != placement.line]

    def is_declaration(self, placement: Placement) -> bool:
        """GCC marks a function's heading and `int n;` as statements."""
        _, line, depth, is_static = placement
        if line in self.usages or depth or is_static or not isinstance(line, SourceLine):
            return False
        debug, pc = self._code.program.debug, self._execution.pc(placement.step)
        span = debug.line_at(pc)
        return debug.only_declares(line, span.start if span else pc)

    def is_epilogue(self, line: Line | None) -> bool:
        """Of a closing brace. A line with a test in it may return early, but is none."""
        usage = None if line is None else self.usages.get(line)
        kinds = {self._execution.sites[s].instruction.kind for s in (usage.sites if usage else ())}
        return bool(kinds & {"return", "resume"}) and "branch" not in kinds

    @cached_property
    def usages(self) -> dict[Line, Usage]:
        usages: dict[Line, Usage] = {}
        for site in range(len(self._execution.sites)):
            steps = self._execution.instances(site)
            if len(steps) and (line := self.of_site(site)) is not None:
                first, count, sites = usages.get(line) or (self._execution.last, 0, [])
                sites.append(site)
                usages[line] = Usage(min(first, steps.item(0)), max(count, len(steps)), sites)
        return usages

    @cached_property
    def statements(self) -> dict[SourceLine, int]:
        """When each first began, be it in another line's code."""
        firsts: dict[SourceLine, int] = {}
        for number, site in enumerate(self._execution.sites):
            for step in self._execution.instances(number)[:1].tolist():
                for line in self._code.own_statements(site.instruction.address):
                    firsts[line] = min(step, firsts.get(line, step))
        return firsts

    def _line_of(self, site: int) -> Line | None:
        address = self._execution.sites[site].instruction.address
        if site == ENTRY:
            return None
        span = self._code.program.debug.line_near(address)
        if self._code.is_library(address):
            # Only a header's code is inlined into the programmer's.
            is_header = span and not span.source.file.lower().endswith((".c", ".s"))
            scopes = self._code.own_scopes(address) if is_header else []
            return scopes[0].source if scopes else None
        if span and self._is_early_constant(site, span):
            span = self._code.program.debug.line_near(span.end) or span
        elif span and self._is_late_result(site, span):
            brace = span.source
            while span.source == brace:
                if begun := self._code.own_statements(span.start):
                    return begun[-1]
                if not (earlier := self._code.program.debug.line_at(span.start - 1)):
                    break
                span = earlier
        if span and self._code.is_library(span.start):
            return next((scope.source for scope in self._code.own_scopes(span.start)), None)
        return span.source if span else address

    def _is_late_result(self, site: int, span: LineSpan) -> bool:
        """GCC counts the last step in working out a function's result to its closing brace."""
        code, (_, effects, operands, _) = self._code, self._execution.sites[site]
        results = (*code.arguments[:1], *code.model.float_registers)
        is_load = any("sp" not in operand.base for operand in operands)
        is_result = any(e.target in results and (e.operation != "copy" or is_load) for e in effects)
        is_brace = span.column == 1 and not span.is_statement
        return is_result and is_brace and not code.is_entry_point(span.start)

    def _is_early_constant(self, site: int, span: LineSpan) -> bool:
        """LLVM counts a statement's constants to the opening brace, or to the call before them."""
        code, (instruction, effects, *_) = self._code, self._execution.sites[site]
        function = code.function_at(span.start)
        is_constant = all(e.target != "sp" and set(e.sources) <= {e.target} for e in effects)
        if not is_constant or code.program.debug.has_lines_for_constants(span.start):
            return False
        if not function or not function.covers(span.end) or instruction.kind != "other":
            return False
        listing = code.context.architecture.listing
        own = listing(code.program.loaded(span.start, span.end - span.start) or b"", span.start)
        transfers = [each for each in own if each.kind != "other"]
        last = transfers[-1] if transfers else None
        is_after_call = last and last.kind == "call" and last.address < instruction.address
        return function.address == span.start or bool(
            is_after_call and not any(e.sources for e in effects)
        )
