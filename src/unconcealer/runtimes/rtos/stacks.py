"""Each task's call stack, and how much of its stack it has used."""

from dataclasses import replace
from typing import NamedTuple

from unconcealer.arch.stacks import RegisterOverlay, stack_of
from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault
from unconcealer.core.target import Machine, Registers
from unconcealer.runtimes.rtos.kernel import Kernel, Task
from unconcealer.runtimes.rtos.records import LARGEST_STACK

_CHUNK = 256


class StackUsage(NamedTuple):
    free_min: int | None
    """Bytes that were never used. None where stacks are not painted."""
    overflowed: bool


async def task_stack(
    context: ProgramContext,
    kernel: Kernel,
    machine: Machine,
    task: Task,
    own: list[StackFrame],
    depth: int,
) -> list[StackFrame]:
    """`own` is what the core's stack holds of a task, which is nothing in some context switches."""
    if own and not (own[0].was_interrupted and await _is_another(kernel, machine, task, own[0])):
        return own[:depth]
    saved = None if task.is_damaged else await kernel.saved_registers(machine, task)
    return kernel.trimmed(await stack_from(context, machine, saved, depth))


async def _is_another(kernel: Kernel, machine: Machine, task: Task, frame: StackFrame) -> bool:
    """The kernel names the next task while the core still holds the last one's stack pointer."""
    if not (sp := frame.registers["sp"]):
        return True
    for other in (await kernel.list_tasks(machine)).tasks:
        if other.handle != task.handle and 0 < sp - other.saved_sp <= _CHUNK:
            saved = await kernel.saved_registers(machine, other)
            if saved and (saved["pc"], saved["sp"]) == (frame.pc, sp):
                return True
    return False


async def usages(
    kernel: Kernel, machine: Machine, pointers: dict[Task, int], word_size: int
) -> dict[Task, StackUsage]:
    """`pointers` holds each task's stack pointer."""
    painted = {task: await _painted(machine, task, kernel) for task in pointers}
    has_paint = any(count >= word_size for count in painted.values())
    found = {}
    for task, sp in pointers.items():
        if (stack := task.stack) is None:
            found[task] = StackUsage(None, False)
        elif has_paint:
            room = sp - stack.start - kernel.stack_guard
            free = max(0, min(painted[task], room)) // word_size * word_size
            found[task] = StackUsage(free, not free)
        else:
            found[task] = StackUsage(0, True) if sp < stack.start else StackUsage(None, False)
    return found


async def _painted(machine: Machine, task: Task, kernel: Kernel) -> int:
    count, start = 0, task.stack_start
    while start is not None and count < (task.stack_size or LARGEST_STACK):
        try:
            chunk = await machine.read_memory(start + kernel.stack_guard + count, _CHUNK)
        except MemoryFault:
            break
        rest = chunk.lstrip(bytes([kernel.stack_fill]))
        count += _CHUNK - len(rest)
        if rest:
            break
    return count


async def stack_from(
    context: ProgramContext, machine: Machine, saved: Registers | None, depth: int
) -> list[StackFrame]:
    """Where a task was when it was last switched out. Empty if that cannot be read."""
    if not saved:
        return []
    first, *callers = await stack_of(context, _SwitchedOut(machine, saved), depth)
    return [replace(first, was_interrupted=True, is_switched_out=True), *callers]


class _SwitchedOut(RegisterOverlay):
    """A task that is switched out, to which the core's present exception does not apply."""

    async def read_system_registers(self) -> Registers:
        return {}
