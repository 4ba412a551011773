"""Ways to move the machine: running on, and stepping."""

import operator
from collections.abc import Collection, Sequence
from itertools import takewhile

from unconcealer.core.architecture import StackFrame
from unconcealer.core.dataflow import Instruction
from unconcealer.core.errors import MemoryFault
from unconcealer.core.program import Scope
from unconcealer.core.results import StopReason
from unconcealer.core.target import Trap
from unconcealer.sessions.driver import Driver, Plan


def run_on(until: Collection[int] = ()) -> Plan:
    async def plan(driver: Driver) -> StopReason:
        was_fresh = driver.is_fresh
        await driver.report_arrival()
        if not (was_fresh and await driver.pc() in until):
            await run_to(driver, until)
        return "breakpoint"

    return plan


def steps(count: int, by_instruction: bool, over_calls: bool) -> Plan:
    async def plan(driver: Driver) -> StopReason:
        for _ in range(count):
            if not by_instruction and driver.context.program.debug.line_at(await driver.pc()):
                await _step_line(driver, over_calls)
            else:
                await _step_instruction(driver, over_calls)
        return "step"

    return plan


def finish(stack: Sequence[StackFrame]) -> Plan:
    """Leaves the innermost function of a stack, be it a real one or an inlined one."""

    async def plan(driver: Driver) -> StopReason:
        context = driver.context
        inlined_in = context.scopes_at(stack[0].pc)[1 + driver.unentered_calls :]
        if not inlined_in:
            caller = stack[1]
            # A handler has a stack of its own, so only a call can be told from a deeper one.
            await run_to(driver, [caller.pc], caller.registers["sp"] if caller.is_calling else 0)
        while inlined_in and context.scopes_at(await driver.pc())[-len(inlined_in) :] == inlined_in:
            if len(context.scopes_at(await driver.pc())) == len(inlined_in):
                break
            await _step_instruction(driver, over_calls=True)
        callers = (inlined_in or context.scopes_at(stack[1].site))[1:]
        driver.unentered_calls = _inlined_beyond(context.scopes_at(await driver.pc()), callers)
        return "step"

    return plan


async def run_to(driver: Driver, addresses: Collection[int], lowest_sp: int = 0) -> None:
    """`lowest_sp` lets deeper calls of the same code pass."""
    traps = frozenset(Trap("execute", address) for address in addresses)
    began = driver.timeline.now
    while True:
        await driver.run(traps)
        registers = await driver.timeline.target.read_registers()
        has_arrived = registers["pc"] in addresses and registers["sp"] >= lowest_sp
        if has_arrived and driver.timeline.now != began:
            return


async def _instruction_here(driver: Driver) -> Instruction | None:
    architecture, pc = driver.context.architecture, await driver.pc()
    try:
        code = await driver.timeline.target.read_memory(pc, architecture.longest_instruction)
    except MemoryFault:
        return None
    return architecture.decode(code, pc)


async def _step_instruction(driver: Driver, over_calls: bool) -> Instruction | None:
    target = driver.timeline.target
    before, instruction = await target.read_registers(), await _instruction_here(driver)
    await driver.step()
    if (resume := await driver.context.architecture.interrupted_at(target, before)) is not None:
        await run_to(driver, [resume.pc], resume.lowest_sp)
    if over_calls and instruction and instruction.kind == "call":
        await _finish_call(driver, instruction, before["sp"])
    return instruction


async def _finish_call(driver: Driver, call: Instruction, sp: int) -> None:
    if await driver.pc() != call.end:
        await run_to(driver, [call.end], sp)


async def _step_line(driver: Driver, over_calls: bool) -> None:
    context, unentered = driver.context, driver.unentered_calls
    if unentered and not over_calls:
        driver.unentered_calls -= 1
        return None
    debug, pc = context.program.debug, await driver.pc()
    line = context.scope_of_stop(pc, unentered).source
    callers = context.scopes_at(pc)[1 + unentered :]
    while True:
        sp = (await driver.timeline.target.read_registers())["sp"]
        instruction = await _step_instruction(driver, over_calls)
        span = debug.line_at(pc := await driver.pc())
        if instruction and instruction.kind == "call" and not over_calls:
            if span:
                return await _skip_prologue(driver)
            await _finish_call(driver, instruction, sp)
            span = debug.line_at(pc := await driver.pc())
        if span is None or (instruction and instruction.target == instruction.address == pc):
            return None
        kind = instruction.kind if instruction else None
        if has_returned := kind in ("return", "resume"):
            callers = context.scopes_at(pc - (kind == "return"))[1:]
        entered = _inlined_beyond(context.scopes_at(pc), callers) if over_calls else 0
        statement, call = debug.statement_at(pc), context.scope_of_stop(pc, entered).source
        if statement and (call if entered else statement) != line:
            driver.unentered_calls = entered
            return None
        if has_returned:  # in the middle of the caller's line: finish that one
            line = call if entered else span.source


def _inlined_beyond(scopes: list[Scope], callers: list[Scope]) -> int:
    """How many of the scopes lie within the function that has those callers, or one of them."""
    shared = takewhile(bool, map(operator.eq, reversed(scopes[1:]), reversed(callers)))
    return len(scopes) - 1 - sum(shared)


async def _skip_prologue(driver: Driver) -> None:
    function = driver.context.program.symbols.at(await driver.pc())
    if function and function.kind == "function":
        body = driver.context.after_prologue(function)
        while function.address <= await driver.pc() < body:
            await _step_instruction(driver, over_calls=True)
