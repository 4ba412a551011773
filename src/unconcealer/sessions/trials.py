"""Trials of a fix and of its control: one stretch, interrupted in another place each time."""

import asyncio
import os
from collections import deque
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Literal, NamedTuple

from unconcealer.analysis.interrupt_points import choose_interrupt_points, shared_data
from unconcealer.core import progress
from unconcealer.core.context import Stops
from unconcealer.core.errors import InvalidArgument, MemoryFault, Timeout
from unconcealer.core.history import Intervention, Moment
from unconcealer.core.language import Expression
from unconcealer.core.processor import Interrupt
from unconcealer.core.results import Location, Result, Stop
from unconcealer.core.target import NO_TRAPS, Scratch, Traps
from unconcealer.sessions.copies import copy_from, run_for, scratch_for
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.outcomes import has_crashed
from unconcealer.sessions.plans import run_on
from unconcealer.sessions.session import Session

Variant = Literal["control", "patched"]

_WAIT_SECONDS = 5.0  # for the start, and for the end of the plain run
_QUIET_STRETCH = 2_000_000  # in time: how long a run with no end and no crash is tried
_SLACK = 300_000  # in time: what an interrupt may add to a stretch
_NO_INPUT = (
    "The session's input and writes were not repeated: go back to after them, and ask there."
)
_WHEN_STUCK = (
    "The patches went in when it was stuck already. For a cause before that, give `start`."
)


class Patch(NamedTuple):
    address: int
    original: bytes
    patched: bytes


class Failure(Result):
    variant: Variant
    trial: int
    reason: str
    interrupt_at: Location | None = None
    """Absent if the plain run failed, with no interrupt added."""
    stop: Stop


@dataclass
class TrialResults:
    variant: Variant
    varied: str = ""
    trials: int = 0
    failures: list[Failure] = field(default_factory=list)


class _Trial(NamedTuple):
    results: TrialResults
    number: int
    state: bytes
    time_left: int


class Experiment:
    def __init__(
        self,
        session: Session,
        interrupt: Interrupt,
        ends: Stops,
        check: Expression | None,
        timeout: float,
    ) -> None:
        self._session = session
        self._interrupt = interrupt
        self._ends = ends
        self._check = check
        self._deadline = asyncio.get_running_loop().time() + timeout
        self._length = _QUIET_STRETCH
        self.notes: list[str] = []
        """On where the trials begin."""

    async def run(
        self, start: str | None, patches: list[Patch], count: int
    ) -> tuple[TrialResults, TrialResults]:
        control, patched = TrialResults("control"), TrialResults("patched")
        async with scratch_for(self._session) as scratch:
            plain = await self._starting_state(scratch, start)
            changed = await self._patched_state(scratch, plain, patches)
            trials = [await self._plan(scratch, control, plain, count)]
            trials.append(await self._plan(scratch, patched, changed, count))
        # In turns, so that a timeout leaves the two with equal counts.
        queue = deque(filter(None, chain.from_iterable(zip_longest(*trials))))
        workers = [asyncio.create_task(self._work(queue)) for _ in range(os.cpu_count() or 1)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
        if queue and not patched.failures:
            raise Timeout(
                f"Only {control.trials} trials of the control, with {len(control.failures)} "
                f"failures, and {patched.trials} of the patch, with none, fitted the timeout.",
                "Raise `timeout`, or lower `test_iterations`.",
            )
        return control, patched

    async def _starting_state(self, scratch: Scratch, start: str | None) -> bytes:
        session = self._session
        last, is_fresh = session.driver.present_stop, session.driver.is_fresh
        has_ended = last and (last.reason in ("exit", "reset") or last.state == "crashed")
        is_over = bool(session.driver.crash or (has_ended and not is_fresh))
        self.notes += [_NO_INPUT] * (is_over and session.timeline.was_influenced)
        self.notes += [_WHEN_STUCK] * bool(last and last.state == "stuck" and start is None)
        states = [] if is_over else [await session.target.save()]
        if start is None and is_over and session.context.program.symbols.named("main"):
            start = "main"
        if start is None:
            return [*states, session.initial_state][0]
        places = session.context.resolve_stops(start)
        for state in (*states, session.initial_state):
            async with copy_from(session, scratch, state) as copy:
                if await copy.pc() not in places:
                    await copy.drive(run_on(places), _WAIT_SECONDS)
                if await copy.pc() in places:
                    return await scratch.save()
        raise InvalidArgument(f"The program does not reach {start}.", "Give another `start`.")

    async def _patched_state(self, scratch: Scratch, state: bytes, patches: list[Patch]) -> bytes:
        await scratch.restore(state)
        for address, original, patched in patches:
            where = self._session.context.hex(address)
            if len(original) != len(patched):
                raise InvalidArgument(
                    f"The patch at {where} changes the length.", "Pad it with NOPs."
                )
            if (found := await scratch.read_memory(address, len(original))) != original:
                raise InvalidArgument(
                    f"{where} holds {found.hex()}, not the `original` {original.hex()}.",
                    "Take the bytes from disassemble or read_memory.",
                )
            await scratch.write_memory(address, patched)
        return await scratch.save()

    async def _plan(
        self, scratch: Scratch, results: TrialResults, state: bytes, count: int
    ) -> list[_Trial]:
        """Makes the first trial, with no interrupt added, and prepares the rest from its replay."""
        await progress.report(f"Running the {results.variant} program")
        async with copy_from(self._session, scratch, state) as copy:
            start = copy.timeline.now
            is_open_ended = results.variant == "control" or self._ends
            plan = run_on(self._ends) if is_open_ended else run_for(self._length)
            stop = await copy.drive(plan, _WAIT_SECONDS if self._ends or not is_open_ended else 2.0)
            await self._judge(copy, _Trial(results, 1, state, 0), stop, None)
            length = copy.timeline.now.time - start.time
            if results.variant == "control" and stop.reason != "timeout":
                self._length = 2 * length + _SLACK
            if stop.reason == "timeout" and (self._ends or not is_open_ended):
                results.varied = "the plain run did not end, so no interrupt was tried."
                return []
            end = start.time + min(length, self._length)
            allowed = start.time + (2 * length + _SLACK if self._ends else self._length)
            states, results.varied = await self._states_to_interrupt(copy, end, count - 1)
        return [
            _Trial(results, number, state, allowed - time)
            for number, (time, state) in enumerate(states, 2)
        ]

    async def _states_to_interrupt(
        self, copy: Driver, end: int, most: int
    ) -> tuple[list[tuple[int, bytes]], str]:
        name = self._interrupt.name
        async with copy.timeline.history() as history:
            history.now = history.moment_at(end)
            last = await history.visit(max(history.start, history.now.later(-1)))
            if most < 1 or history.now == history.start:
                return [], "only the plain run was made."
            if not await self._interrupt.is_enabled(last):
                return [], f"{name} is not enabled, so only the plain run was made."
            shared = await self._shared_data(await last.save())
            moments, coverage = await choose_interrupt_points(history, shared, most)
            states: dict[Moment, bytes] = {}
            for moment in sorted(moments):
                await progress.report(f"Preparing trial {len(states) + 1} of {len(moments)}")
                machine = await history.visit(moment)
                if await self._interrupt.is_enabled(machine):
                    states[moment] = await machine.save()
        left_out = len(moments) - len(states)
        early = f" (but for {left_out} from before it was enabled)" if left_out else ""
        chosen = [(moment.time, states[moment]) for moment in moments if moment in states]
        return chosen, f"the plain run, and {name} raised {coverage}{early}."

    async def _shared_data(self, state: bytes) -> Traps:
        session = self._session
        async with scratch_for(session) as scratch:
            await scratch.restore(state)
            await self._interrupt.raise_on(scratch)
            async with copy_from(session, scratch, await scratch.save()) as copy:
                start, span = copy.timeline.now, session.emulator.trace_span
                await copy.drive(run_for(span), _WAIT_SECONDS)
                async with copy.timeline.history() as history:
                    traced = await history.trace(min(history.now, start.later(span)))
        if not traced:
            return NO_TRAPS
        return shared_data(session.context, traced[1])

    async def _work(self, queue: deque[_Trial]) -> None:
        loop, session = asyncio.get_running_loop(), self._session
        async with scratch_for(session) as scratch:
            while queue and loop.time() < self._deadline:
                trial = queue.popleft()
                await progress.report(f"{len(queue) + 1} trials to go")
                async with copy_from(session, scratch, trial.state) as copy:
                    interrupt_at = session.context.locate(await copy.pc())
                    raised = Intervention(copy.timeline.now, "a trial raised an interrupt")
                    await copy.timeline.change(raised, self._interrupt.raise_on)
                    plan = run_for(trial.time_left, self._ends, first_slice=0.05)
                    await self._judge(
                        copy, trial, await copy.drive(plan, 2 * _WAIT_SECONDS), interrupt_at
                    )

    async def _judge(
        self, copy: Driver, trial: _Trial, stop: Stop, interrupt_at: Location | None
    ) -> None:
        trial.results.trials += 1
        if reason := await self._failure(copy, stop):
            variant = trial.results.variant
            trial.results.failures.append(
                Failure(
                    variant=variant,
                    trial=trial.number,
                    reason=reason,
                    interrupt_at=interrupt_at,
                    stop=stop,
                )
            )

    async def _failure(self, copy: Driver, stop: Stop) -> str | None:
        if stop.is_crash:
            return f"it crashed: {stop.fault.fault_type if stop.fault else stop.reason}"
        if stop.reason == "reset":
            return "it was reset"
        if await has_crashed(copy):
            return "it crashed"
        if self._ends and stop.reason != "breakpoint":
            return "it did not reach `until`"
        if stop.exit_code:
            return f"it exited with status {stop.exit_code}"
        try:
            if self._check and not (await self._check.value(copy.timeline.target)).number:
                return f"`{self._check.text}` was false"
        except MemoryFault as error:
            return f"the check could not be made: {error.message}"
        return None
