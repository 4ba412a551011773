"""The call stack, as users see it."""

from contextlib import aclosing

from unconcealer.core.architecture import StackFrame
from unconcealer.core.results import Frame
from unconcealer.core.subject import Subject
from unconcealer.core.target import Machine, Registers

DEFAULT_DEPTH = 20


class Posed:
    """A machine's memory, with the registers of another moment or frame."""

    def __init__(self, machine: Machine, registers: Registers) -> None:
        self._machine = machine
        self._registers = registers

    async def read_memory(self, address: int, length: int) -> bytes:
        return await self._machine.read_memory(address, length)

    async def read_registers(self) -> Registers:
        return self._registers

    async def read_system_registers(self) -> Registers:
        return await self._machine.read_system_registers()

    async def time(self) -> int:
        return await self._machine.time()


async def stack_of(subject: Subject, machine: Machine, depth: int) -> list[StackFrame]:
    frames = []
    async with aclosing(subject.architecture.unwind(machine, subject.program)) as unwinding:
        async for frame in unwinding:
            frames.append(frame)
            if len(frames) >= depth:
                break
    return frames


def from_fault(stack: list[StackFrame]) -> list[StackFrame]:
    """Without the frames of the fault's handler."""
    return stack[next((i for i, frame in enumerate(stack) if frame.was_interrupted), 0) :]


def describe(subject: Subject, stack: list[StackFrame], is_stop: bool = False) -> list[Frame]:
    """An inlined function gets a frame of its own. `is_stop`: the machine is paused there."""
    frames: list[Frame] = []
    for frame in stack:
        for depth, scope in enumerate(subject.scopes_at(frame.site)):
            kind = "exception" if frame.was_interrupted and not depth else "call"
            if is_stop and not frames and kind == "call":
                scope = subject.scope_of_stop(frame.pc)
            location = subject.locate(frame.pc, scope).as_json()
            frames.append(Frame.model_validate(location | {"level": len(frames), "kind": kind}))
    return frames


async def backtrace(subject: Subject, machine: Machine, depth: int = DEFAULT_DEPTH) -> list[Frame]:
    return describe(subject, await stack_of(subject, machine, depth))[:depth]
