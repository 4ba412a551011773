"""Ways to move the machine: running on, and stepping."""

from collections.abc import Collection, Sequence

from unconcealer.arch.stacks import stack_of
from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import NO_STOPS, Stops
from unconcealer.core.dataflow import Instruction
from unconcealer.core.errors import MemoryFault
from unconcealer.core.results import StopReason
from unconcealer.core.target import Trap
from unconcealer.runtimes.rtos import kernel_of
from unconcealer.sessions.driver import Driver, Plan

_LONG_JUMPS = ("longjmp", "_longjmp")
_LONGEST_THUNK = 3  # instructions
_SLACK = 64  # bytes that a callee may take off the stack, and less than lie between two tasks'


def run_on(until: Stops = NO_STOPS) -> Plan:
    async def plan(driver: Driver) -> StopReason:
        was_fresh = driver.is_fresh
        await driver.report_arrival()
        if not (was_fresh and await driver.pc() in until):
            await run_to(driver, until)
        driver.unentered_calls = until[await driver.pc()]
        return "breakpoint"

    return plan


def steps(count: int, by_instruction: bool, over_calls: bool) -> Plan:
    async def plan(driver: Driver) -> StopReason:
        for _ in range(count):
            if not by_instruction and driver.context.program.debug.line_near(await driver.pc()):
                await _step_line(driver, over_calls)
            else:
                await _step_instruction(driver, over_calls)
        return "step"

    return plan


def finish(count: int) -> Plan:
    """Leaves the innermost functions, be they real ones or inlined ones."""

    async def plan(driver: Driver) -> StopReason:
        for _ in range(count):
            await _leave(driver, await stack_of(driver.context, driver.timeline.target, 2))
        return "step"

    return plan


async def _leave(driver: Driver, stack: Sequence[StackFrame]) -> None:
    context = driver.context
    if callers := context.scopes_at(stack[0].pc)[1 + driver.unentered_calls :]:
        while context.scopes_at(await driver.pc())[1:][-len(callers) :] == callers:
            await _step_instruction(driver, over_calls=True)
    elif caller := next(iter(stack[1:]), None):
        # A handler has a stack of its own, so only a call can be told from a deeper one.
        await run_to(driver, [caller.pc], caller.registers["sp"] if caller.is_calling else 0)
        callers = context.scopes_at(caller.site)
    driver.unentered_calls = context.inlined_beyond(await driver.pc(), callers[1:])


async def run_to(driver: Driver, addresses: Collection[int], lowest_sp: int = 0) -> None:
    """`lowest_sp` lets deeper calls of the same code pass."""
    traps = frozenset(Trap("execute", address) for address in addresses)
    began = driver.timeline.now
    while True:
        await driver.run(traps)
        registers = await driver.timeline.target.read_registers()
        has_arrived = registers["pc"] in addresses and _is_in_frame(
            driver, registers["sp"], lowest_sp
        )
        if has_arrived and driver.timeline.now != began:
            return


def _is_in_frame(driver: Driver, sp: int, lowest: int) -> bool:
    """Not in a deeper call of the same code, nor in another task's."""
    is_elsewhere = lowest and sp > lowest + _SLACK and kernel_of(driver.context)
    return sp >= lowest and not is_elsewhere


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
    """It also ends where a `longjmp` has left it."""
    symbols, target = driver.context.program.symbols, driver.timeline.target
    jumps = {symbol.address: symbol for name in _LONG_JUMPS if (symbol := symbols.named(name))}
    traps = frozenset(Trap("execute", address) for address in (call.end, *jumps))
    pc = await driver.pc()
    has_ended = pc == call.end
    while not has_ended:
        if jump := jumps.get(pc):
            while jump.covers(await driver.pc()):
                await _step_instruction(driver, over_calls=True)
        else:
            await driver.run(traps)
        registers = await target.read_registers()
        pc = registers["pc"]
        has_returned = pc == call.end and _is_in_frame(driver, registers["sp"], sp)
        has_ended = has_returned or (jump is not None and registers["sp"] >= sp)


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
        span = debug.line_near(pc := await driver.pc())
        if instruction and instruction.kind == "call" and not over_calls:
            if span or await _follow_thunk(driver):
                return await _skip_prologue(driver)
            await _finish_call(driver, instruction, sp)
            span = debug.line_near(pc := await driver.pc())
        if span is None or (instruction and instruction.target == instruction.address == pc):
            return None
        kind = instruction.kind if instruction else None
        if has_returned := kind in ("return", "resume"):
            callers = context.scopes_at(pc - (kind == "return"))[1:]
        entered = context.inlined_beyond(pc, callers) if over_calls else 0
        if context.statement_for(pc, entered) not in (None, line):
            driver.unentered_calls = entered
            return None
        if has_returned:  # in the middle of the caller's line: finish that one
            line = context.scopes_at(pc)[entered].source or span.source


async def _follow_thunk(driver: Driver) -> bool:
    """Whether code with no lines, such as a linker's veneer, jumps straight on to some with."""
    context = driver.context
    for _ in range(_LONGEST_THUNK):
        instruction = await _instruction_here(driver)
        if not instruction or instruction.kind not in ("other", "jump"):
            break
        await _step_instruction(driver, over_calls=False)
        if instruction.kind == "jump":
            return context.program.debug.line_near(await driver.pc()) is not None
    return False


async def _skip_prologue(driver: Driver) -> None:
    function = driver.context.program.symbols.at(await driver.pc())
    if function and function.kind == "function":
        body = driver.context.after_prologue(function)
        while function.address <= await driver.pc() < body:
            await _step_instruction(driver, over_calls=True)
