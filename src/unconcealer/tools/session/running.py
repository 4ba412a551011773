"""Running, stepping and breakpoints."""

from typing import Annotated

from pydantic import Field

from unconcealer.core.results import Location, Result, Stop
from unconcealer.core.target import Trap
from unconcealer.sessions import plans
from unconcealer.sessions.driver import Plan
from unconcealer.sessions.session import Session
from unconcealer.tools.tool import Address, Done, Seconds, tool

StepCount = Annotated[int, Field(ge=1, le=100_000)]

_STEP_SECONDS = 10.0


class Stepped(Stop):
    changed_registers: dict[str, str]


class BreakpointSet(Result):
    number: int
    location: Location


@tool("running", "changes", drives=True)
async def continue_execution(
    session: Session, timeout: Seconds = 10, wait: bool = True, until: Address | None = None
) -> Stop:
    """Run until a breakpoint, a crash or the timeout, which halts the target and shows where it
    is. Crashes need no breakpoint. After one, call build_causal_chain.

    Args:
        timeout: Seconds to wait.
        wait: If false, return at once and leave the target running.
        until: Also stop at this address, symbol or file:line.
    """
    driver = session.driver
    stops = session.subject.resolve_stops(until) if until is not None else []
    if stops:
        await driver.halt()
    async with driver.paused():
        running = await driver.stop_here("running")
        if not driver.is_running:
            driver.start(plans.run_on(stops))
    return await driver.wait(timeout) if wait else running


@tool("running", "changes", drives=True)
async def step(session: Session, instruction: bool = False, count: StepCount = 1) -> Stepped:
    """Step one source line, into calls. Where there are no lines, step one instruction.

    Args:
        instruction: Step by instruction even where there are lines.
        count: How many steps.
    """
    return await stepped(session, plans.steps(count, instruction, over_calls=False))


@tool("running", "changes", drives=True)
async def step_over(session: Session, instruction: bool = False, count: StepCount = 1) -> Stepped:
    """As step, but run through calls.

    Args:
        instruction: Step by instruction even where there are lines.
        count: How many steps.
    """
    return await stepped(session, plans.steps(count, instruction, over_calls=True))


async def stepped(session: Session, plan: Plan) -> Stepped:
    async with session.driver.paused():
        before = await session.target.read_registers()
        session.driver.start(plan)
    stop = await session.driver.wait(_STEP_SECONDS)
    async with session.driver.paused():
        after = await session.target.read_registers()
    changed = {name: value for name, value in after.items() if before[name] != value}
    return Stepped(**dict(stop), changed_registers=session.subject.show_registers(changed))


@tool("running", "changes", drives=True)
async def halt(session: Session) -> Stop:
    """Stop a running target, and say where it is."""
    return await session.driver.halt() or await session.driver.stop_here("halt")


@tool("running", "destroys", drives=True)
async def reset(session: Session) -> Stop:
    """Put the machine back at the program's start, halted. Breakpoints stay."""
    await session.driver.halt()
    async with session.driver.paused():
        return await session.reset()


@tool("running", "changes")
async def set_breakpoint(
    session: Session,
    location: Address,
    condition: str | None = None,
    temporary: bool = False,
    ignore_count: Annotated[int, Field(ge=0)] = 0,
) -> BreakpointSet:
    """Stop whenever execution reaches a place.

    Args:
        location: A function (past its prologue), file:line, label or address. *name is exact.
        condition: Stop only if this expression is true.
        temporary: Delete it at its first stop.
        ignore_count: Let this many hits pass first.
    """
    addresses = session.subject.resolve_stops(location)
    test = await session.expression(condition, addresses[0]) if condition else None
    traps = frozenset(Trap("execute", address) for address in addresses)
    added = session.breakpoints.add(traps, test, temporary, ignore_count)
    return BreakpointSet(number=added.number, location=session.subject.locate_stop(addresses[0]))


@tool("running", "changes")
async def delete_breakpoint(session: Session, number: int) -> Done:
    """Remove a breakpoint or watchpoint.

    Args:
        number: The number that it was given.
    """
    session.breakpoints.delete(number)
    return Done()
