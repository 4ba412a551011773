"""Loops with no way out, because their counter can never fail their test."""

import numpy as np

from unconcealer.arch.model import Effect
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event
from unconcealer.causes.hangs.conditions import Condition
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.causes.run import Run
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.reach import reach
from unconcealer.causes.run.widths import Width, narrowing
from unconcealer.core.dataflow import Instruction
from unconcealer.core.program import SourceLine

_TURNS_SLICED, _SLICE_SIZE = 4, 12
_INCREMENT = 2  # bytes


def wrapping_index(tail: Tail, graph: Graph) -> Verdict | None:
    """The counter is too narrow for its limit."""
    run, execution, sites = tail.run, tail.run.execution, tail.sites_of(tail.steps)
    if not _is_compiled(tail):
        return None
    branches = (site for site in sites if decides(run, execution.sites[site].instruction))
    # A loop's first turn tests only a constant.
    turns = (step for site in branches for step in tail.turns(site)[-_TURNS_SLICED:].tolist())
    tests = [Node(test) for step in turns if (test := run.flow.assignment(step, "pc"))]
    tested = {execution.site_of[node.step] for test in tests for node in graph.slice([test], 6)}
    for site in (site for site in sites if site not in tested):
        step, bits = tail.turns(site).item(-1), run.code.model.register_bits
        for effect in execution.sites[site].effects:
            found = run.flow.assignment(step, effect.target)
            width = narrowing(effect, bits) or _stored_width(run, step, effect)
            if found and width and len(tail.turns(site)) > 1 << width.bits:
                nodes = graph.slice([Node(found)], _SLICE_SIZE)
                earlier = next((n for n in nodes[1:] if execution.site_of[n.step] == site), None)
                if not earlier or any(execution.site_of[n.step] in tested for n in earlier.path()):
                    continue
                if _is_loop_index(tail, graph, step):
                    cause = Event("too narrow", step, {"bits": width.bits})
                    return stuck(Event("loop", step), "narrow_counter", cause, nodes[:1])
    return None


def decides(run: Run, instruction: Instruction) -> bool:
    """On an 8-bit processor, a branch over one increment only carries a sum to its high byte."""
    skipped = (instruction.target or 0) - instruction.end
    is_carry = run.code.model.register_bits == 8 and 0 < skipped <= _INCREMENT
    return instruction.kind == "branch" and not is_carry


def outgrown_index(tail: Tail, exits: list[Condition]) -> Verdict | None:
    """A compiled test reads a counter of one byte, but goes by its limit's high byte alone."""
    run, execution, table = tail.run, tail.run.execution, tail.run.execution.rows
    if run.code.model.register_bits > 8 or len(exits) != 1 or not _is_compiled(tail):
        return None
    if exits[0].devices or exits[0].course != "constant":
        return None
    test, heading = exits[0].step, tail.line(execution.pc(exits[0].step))
    sites = execution.site[table.steps[tail.stores]]
    for site in np.unique(sites).tolist():
        rows = tail.stores[(sites == site) & (table.steps[tail.stores] < test)]
        if tail.line(execution.sites[site].instruction.address) != heading:
            continue
        if len(np.unique(table.values[rows])) == 1 << 8:
            step, address = table.steps.item(rows[-1]), table.addresses.item(rows[-1])
            if len(execution.rows_at(range(address, address + 1), step + 1, test, False)):
                cause = Event("too narrow", test, {"bits": 8})
                return stuck(Event("loop", test), "narrow_counter", cause, exits[0].nodes[:1])
    return None


def untested_countdown(tail: Tail) -> Verdict | None:
    """The counter is unsigned, and the loop was to end when it went below zero."""
    run, sites = tail.run, tail.sites_of(tail.steps)
    instructions = [run.execution.sites[site].instruction for site in sites]
    tested = {tail.line(i.address) for i in instructions if i.kind == "branch"}
    for site in sites if _is_compiled(tail) else ():
        step, semantics = tail.turns(site).item(-1), run.execution.sites[site]
        for number, effect in enumerate(semantics.effects):
            is_sum = effect.operation == "add" and len(effect.sources) == 1
            is_decrement = is_sum and run.code.signed(effect.constant) == -1
            is_decrement |= _stores_one_less(tail, site, effect)
            is_untested = is_decrement and tail.line(semantics.instruction.address) not in tested
            if is_untested and _is_in_heading(tail, step):
                wait, cause = Event("loop", step), Event("untested countdown", step)
                return stuck(wait, "wrap_around", cause, [Node(Definition(step, number))])
    return None


def _stores_one_less(tail: Tail, site: int, effect: Effect) -> bool:
    """Than in the turn before, where the subtraction itself hangs on a carry."""
    execution = tail.run.execution
    if tail.run.code.model.register_bits > 8 or not isinstance(effect.target, int):
        return False
    rows = execution.rows_of_operand(tail.turns(site), effect.target)
    steps = np.diff(execution.rows.values[rows].astype(np.uint8))
    is_one_place = len(np.unique(execution.rows.addresses[rows])) == 1
    return is_one_place and len(steps) > 1 << 8 and bool((steps == 0xFF).all())


def emptied_loop(tail: Tail) -> Verdict | None:
    """Nothing in its body could change its test, so all that is left of it is a jump to itself.

    A loop that was written empty has no statements, and no test on its own line before it.
    """
    run, step = tail.run, tail.run.execution.last
    spin, function = run.execution.instruction(step), run.function_at(step)
    if spin.target != spin.address or not function or function.name == "main":
        return None
    statements = run.code.own_statements(spin.address)
    for site in reach(run.code, function.address, {}, follows_calls=False).instructions.values():
        branch = site.instruction
        if branch.kind == "branch" and spin.address in (branch.end, branch.target):
            test = run.code.context.scopes_at(branch.address)[0].source
            # The test comes again after the body, as it would in each turn.
            if test and any(
                line.file == test.file and line > test and test in statements[index:]
                for index, line in enumerate(statements)
            ):
                verdict = stuck(Event("loop", step), "endless_loop", Event("emptied loop", step))
                return verdict.with_body([step])
    return None


def untested_poll(tail: Tail) -> Verdict | None:
    """One line that reads for ever and tests nothing, as when a mask rules its value out."""
    run, step = tail.run, tail.run.execution.last
    numbers = tail.sites_of(tail.steps)
    sites = [run.execution.sites[number] for number in numbers]
    function, addresses = run.function_at(step), [site.instruction.address for site in sites]
    if not run.code.model.has_null or not function or function.name == "main" or len(sites) > 4:
        return None
    operands = [operand for site in sites for operand in site.operands]
    is_bare = {site.instruction.kind for site in sites} == {"other", "jump"}
    lines = {line for at in addresses for line in (tail.line(at), *run.code.own_statements(at))}
    if not is_bare or len(lines) != 1 or None in lines or not all(map(function.covers, addresses)):
        return None
    if not operands or any(operand.is_store for operand in operands):
        return None
    turn = (tail.turns(number).item(0) for number in numbers)
    reads = (run.execution.access(*use) for at in turn for use in run.execution.uses(at))
    if not any(read and run.code.globals_at(read.address) for read in reads):
        return None  # a loop may be meant to drain a device
    return stuck(Event("loop", step), "endless_loop", Event("no exit", step))


def _is_compiled(tail: Tail) -> bool:
    """In assembly for an 8-bit processor every counter is narrow, and wraps by design."""
    lines = filter(None, map(tail.line, tail.addresses))
    return tail.run.code.model.register_bits > 8 or any(line.is_compiled for line in lines)


def _stored_width(run: Run, step: int, effect: Effect) -> Width | None:
    """Of a counter that lives in the frame, or wherever an 8-bit processor has room."""
    site = run.execution.semantics(step)
    is_local = run.code.model.register_bits == 8 or run.code.frame_slots([site], is_store=True)
    if not isinstance(effect.target, int) or not is_local:
        return None
    return Width(8 * size) if (size := site.operands[effect.target].size) <= 2 else None


def _is_loop_index(tail: Tail, graph: Graph, counter: int) -> bool:
    """Other counters run free by design."""
    run, site_of = tail.run, tail.run.execution.site_of
    if _is_in_heading(tail, counter):
        return True
    lines = _own_lines(tail, counter).values()
    if not lines or tail.line(run.execution.pc(counter)) != min(lines):
        return False
    for step in (tail.turns(site).item(-1) for site in tail.sites_of(tail.steps)):
        for operand in run.execution.semantics(step).operands:
            places = filter(None, (*operand.base, operand.index_register))
            seeds = [Node(found) for place in places for found in graph.producers(step, place)]
            makers = graph.slice(seeds, _SLICE_SIZE, follows=lambda node: node.is_operand)
            if any(site_of[node.step] == site_of[counter] for node in makers):
                return True
    return False


def _is_in_heading(tail: Tail, step: int) -> bool:
    """Of a `for`, whose step stands above the loop's body in the source, and runs after it."""
    pc = tail.run.execution.pc(step)
    if tail.run.calls.at(step) is not tail.loop or not (heading := tail.line(pc)):
        return False
    lines = _own_lines(tail, step)
    body = {at: line for at, line in lines.items() if line != heading}
    if tail.run.code.model.register_bits == 8:  # cc65 shares the step's store with the start's
        pc = max(lines.keys() - body, default=pc)
    return bool(body) and max(body) < pc and min(body.values()) > heading


def _own_lines(tail: Tail, step: int) -> dict[int, SourceLine]:
    """Of the loop's instructions in a step's function, by address. A jump may have any line."""
    run = tail.run
    loop = (run.execution.sites[site].instruction for site in tail.sites_of(tail.steps))
    work = (instruction.address for instruction in loop if instruction.kind != "jump")
    own = (at for at in work if run.code.function_at(at) == run.function_at(step))
    return {at: line for at in own if (line := tail.line(at))}
