"""Zephyr on one core. Names, stack bounds and the list of threads are all optional in its build."""

import contextlib
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from unconcealer.arch.cortex_m.exceptions import CALLEE_SAVED
from unconcealer.arch.cortex_m.tasks import stacked_frame
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault, Unsupported
from unconcealer.core.program import Extent, Program, source_path
from unconcealer.core.target import Machine, Registers, read_integer
from unconcealer.runtimes.libc import Contract
from unconcealer.runtimes.rtos.kernel import (
    FatalError,
    Kernel,
    Task,
    TaskList,
    TaskState,
    Wait,
    WaitKind,
)
from unconcealer.runtimes.rtos.records import (
    MOST_TASKS,
    Layout,
    Record,
    Records,
    file_of,
    layout_of,
)
from unconcealer.runtimes.rtos.stacks import stack_from

_DUMMY, _PENDING, _DEAD = 1, 2, 8
_HELD_BACK = 4 | 16  # not started, asleep or suspended: which is which has changed over time
_QUEUE, _TIMEOUT = "base.pended_on", "base.timeout.node.next"
_ESSENTIALS = {_QUEUE, "base.thread_state", "base.prio", "join_queue"}
_CURRENT = "cpus[0].current"
_REASONS = {0: "a CPU exception", 1: "an unhandled interrupt", 3: "an oops", 4: "a panic"}
_STACK_CHECK_FAILED = 2
# An object's type is known by a member that no other has.
_KINDS: dict[str, WaitKind] = {
    "owner": "mutex",
    "limit": "semaphore",
    "msg_size": "queue",
    "data_q": "queue",
    "events": "event group",
    "free_list": "memory",
    "heap": "memory",
}
_LARGEST_OBJECT, _DEEPEST_CALL = 64, 6
_OWN_NAME = re.compile(r"z_|k_|arch_|sys_clock_|_kernel$|_k_")
_OWN_FOLDERS = ("kernel", "include", "lib", "arch", "soc", "drivers", "subsys")
_HEAPS = {
    "k_malloc": Contract((0,)),
    "k_calloc": Contract((0, 1), clears=True),
    "k_realloc": Contract((1,), releases=0),
    "k_aligned_alloc": Contract((1,)),
    "z_thread_malloc": Contract((0,)),
    "z_thread_aligned_alloc": Contract((1,)),
    "k_free": Contract(releases=0),
    "k_heap_alloc": Contract((1,)),
    "k_heap_calloc": Contract((1, 2), clears=True),
    "k_heap_realloc": Contract((2,), releases=1),
    "k_heap_aligned_alloc": Contract((2,)),
    "k_heap_free": Contract(releases=1),
}


class Zephyr(Kernel):
    name = "Zephyr"
    stack_fill = 0xAA
    urgency = -1
    assertion_reporters = ("assert_post_action",)
    blocking_calls = (
        *("z_impl_k_sleep", "z_impl_k_usleep", "z_impl_k_yield"),
        *("z_impl_k_mutex_lock", "z_pend_curr"),
    )
    fatal_handlers = ("z_fatal_error",)

    def __init__(self, context: ProgramContext, kernel: int) -> None:
        self._context = context
        self._program = context.program
        self._kernel = kernel
        self._word = context.architecture.word_size
        self._records = Records(context, self.name)
        current = layout_of(self._program, "_kernel").get(_CURRENT)
        self.current = kernel + (current.address if current else 2 * self._word)
        self.stack_guard = 4 if self._program.symbols.named("z_check_stack_sentinel") else 0

    @classmethod
    def find(cls, context: ProgramContext) -> "Zephyr | None":
        named = context.program.symbols.named
        kernel, is_single = named("_kernel"), not named("z_smp_init")
        return (
            cls(context, kernel.address)
            if kernel and named("z_main_thread") and is_single
            else None
        )

    @classmethod
    def allocators(cls, program: Program) -> dict[str, Contract]:
        """Version 3.5 moved a slab's sizes into `info`, and began to free by the block itself."""
        slab = layout_of(program, "_k_mem_slab_list_start")
        if not (size := slab.get("info.block_size") or slab.get("block_size")):
            return _HEAPS
        return _HEAPS | {
            "k_mem_slab_alloc": Contract(result_at=1, size_in_pool=size),
            "k_mem_slab_free": Contract(releases=1, is_indirect="block_size" in slab),
        }

    async def running(self, machine: Machine) -> Task | None:
        if not (handle := await read_integer(machine, self.current, self._word)):
            return None
        thread = await self._thread(machine, handle)
        task = self._task(thread)
        if thread["base.thread_state"] == _DUMMY:
            return None
        return task._replace(state="running")

    async def list_tasks(self, machine: Machine) -> TaskList:
        running, tasks = None, dict[int, Task]()
        with contextlib.suppress(MemoryFault):
            running = await self.running(machine)
        first = layout_of(self._program, "_kernel").get("threads")
        pending = [running.handle] if running else []
        if first:
            pending.append(await read_integer(machine, self._kernel + first.address, self._word))
        pending += self._static_threads
        while pending and len(tasks) < MOST_TASKS:
            if (handle := pending.pop(0)) in tasks or not self._records.could_be_record(handle):
                continue
            with contextlib.suppress(MemoryFault):
                thread = await self._thread(machine, handle)
                task = self._task(thread)
                if running and handle == running.handle:
                    task = running
                elif not task.saved_sp or thread["base.thread_state"] == _DUMMY:
                    continue  # not created yet, or only the boot code's stand-in
                elif task.state == "blocked" and not task.is_damaged:
                    task = task._replace(waiting_on=await self._wait(machine, thread, task))
                tasks[handle] = task
                pending.append((task.waiting_on and task.waiting_on.holder) or 0)
                pending.append(0 if task.is_damaged else thread["next_thread"])
        notes = (
            [] if first else ["Without CONFIG_THREAD_MONITOR, threads on a heap may be missing."]
        )
        listed = sorted(tasks.values(), key=lambda task: task.handle)
        return TaskList(listed, notes, may_wake=not first or await self._has_timeouts(machine))

    async def saved_registers(self, machine: Machine, task: Task) -> Registers | None:
        thread = await self._thread(machine, task.handle)
        if "callee_saved.psp" in thread:
            saved = {name: thread[f"callee_saved.v{n}"] for n, name in enumerate(CALLEE_SAVED, 1)}
            code = 0xFFFFFF00 | (thread["arch.mode_exc_return"] or 0xFD)
            with contextlib.suppress(MemoryFault):
                frame = await stacked_frame(self._context, machine, task.saved_sp, code)
                return frame and {**saved, **frame}
        if not self._context.program.is_code(pc := thread["callee_saved.ra"]) or not pc:
            return None
        names = ("ra", "sp", *(f"s{number}" for number in range(12)))
        saved = {name: thread[f"callee_saved.{name}"] for name in names}
        return {**await machine.read_registers(), **saved, "pc": pc}

    async def fatal_error(self, machine: Machine, handler: str, arguments: list[int]) -> FatalError:
        if (reason := arguments[0]) != _STACK_CHECK_FAILED:
            what = _REASONS.get(reason, f"reason {reason}")
            return FatalError(f"The kernel reports a fatal error: {what}.")
        task = None
        with contextlib.suppress(MemoryFault, Unsupported):
            task = await self.running(machine)
        return FatalError.overflow(task and task.name, task)

    def is_idler(self, task: Task) -> bool:
        idlers = self._program.symbols.named("z_idle_threads")
        return idlers is not None and idlers.covers(task.handle)

    def gives_mutex(self, function: str) -> bool:
        return function.partition(".")[0] in ("z_impl_k_mutex_unlock", "k_mutex_unlock")

    def owns(self, name: str) -> bool:
        symbol = self._program.symbols.named(name)
        file = file_of(self._program, name) if symbol and symbol.kind == "function" else None
        return self.owns_file(str(file)) if file and self._root else bool(_OWN_NAME.match(name))

    def owns_file(self, file: str) -> bool:
        path = source_path(file)
        if "syscalls" in path.parts[-2:] and "generated" in path.parts:
            return True
        return any(self._root and path.is_relative_to(self._root / name) for name in _OWN_FOLDERS)

    @cached_property
    def _root(self) -> PurePosixPath | None:
        file = file_of(self._program, "z_cstart")
        return file.parent.parent if file and file.parts[-2:] == ("kernel", "init.c") else None

    @cached_property
    def _layout(self) -> Layout:
        return layout_of(self._program, "z_main_thread")

    @cached_property
    def _static_threads(self) -> list[int]:
        """The records that are globals, or parts of globals."""
        return [*self._find_static_threads()] if self._layout else []

    def _find_static_threads(self) -> Iterator[int]:
        program, queue = self._program, self._layout.get(_QUEUE)
        for symbol in program.symbols:
            is_large = symbol.kind == "object" and symbol.size >= self._layout[""].size
            if not queue or not is_large or program.is_read_only(symbol.address):
                continue
            layout = program.debug.members_of(symbol.address)
            for path, member in layout.items():
                if path == _QUEUE or path.endswith(f".{_QUEUE}"):
                    start = symbol.address + member.address - queue.address
                    yield from range(start, symbol.address + symbol.size, layout[""].size)

    async def _thread(self, machine: Machine, handle: int) -> Record:
        return await self._records.read(machine, handle, self._layout, _ESSENTIALS)

    def _task(self, thread: Record) -> Task:
        sp = thread["callee_saved.psp"] or thread["callee_saved.sp"]
        start, size = thread["stack_info.start"] or None, thread["stack_info.size"] or None
        pointers = (
            sp,
            start,
            thread[_QUEUE],
            thread["next_thread"],
            thread["base.qnode_dlist.next"],
        )
        is_damaged = not all(self._records.is_memory(at) for at in pointers if at)
        own = self._program.debug.globals_at(thread.address)
        whole = next(
            (p.name for p in own if p.address == thread.address and p.kind == "struct"), ""
        )
        name = "" if is_damaged else thread.text("name")
        return Task(
            handle=thread.address,
            name=name or _plain_name(whole) or self._context.hex(thread.address),
            state=_state_of(thread),
            priority=int.from_bytes(thread.raw("base.prio"), "little", signed=True),
            stack_start=start,
            stack_size=None if is_damaged else size,
            saved_sp=sp,
            is_damaged=is_damaged,
        )

    async def _wait(self, machine: Machine, thread: Record, task: Task) -> Wait | None:
        """None for a mere sleep."""
        if not (queue := thread[_QUEUE]):
            return None
        kind, address = self._global_object(queue) or (
            await self._kind_by_call(machine, task),
            queue,
        )
        wait = Wait(kind, address, is_endless=not thread[_TIMEOUT], mark=thread.address_of(_QUEUE))
        if kind != "mutex":
            return wait
        at = queue + self._layout["join_queue"].size  # the owner follows the queue of waiters
        holder = await read_integer(machine, at, self._word)
        return wait._replace(holder=holder, claim=range(at, at + self._word))

    def _global_object(self, queue: int) -> tuple[WaitKind, int] | None:
        """The struct that has a queue of waiters here."""
        parts_at = self._program.debug.globals_at
        for whole, part in pairwise(parts_at(queue)):
            if part.name.endswith(".wait_q"):
                span = range(whole.address, whole.address + min(whole.size, _LARGEST_OBJECT))
                members = {_member(whole, p) for at in span[:: self._word] for p in parts_at(at)}
                return next((_KINDS[m] for m in _KINDS if m in members), "other"), whole.address
        return None

    async def _kind_by_call(self, machine: Machine, task: Task) -> WaitKind:
        """An object on a heap or a stack has no type to go by."""
        saved = await self.saved_registers(machine, task)
        stack = await stack_from(self._context, machine, saved, _DEEPEST_CALL)
        calls = [s.function for frame in stack for s in self._context.scopes_at(frame.site)]
        innermost = next((name for name in calls if name and name.startswith("z_impl_k_")), "")
        return "mutex" if innermost == "z_impl_k_mutex_lock" else "other"

    async def _has_timeouts(self, machine: Machine) -> bool:
        head = self._program.symbols.named("timeout_list")
        return not head or await read_integer(machine, head.address, self._word) != head.address


def _state_of(thread: Record) -> TaskState:
    state = thread["base.thread_state"]
    if state & _DEAD:
        return "deleted"
    if state & _PENDING or (state & _HELD_BACK and thread[_TIMEOUT]):
        return "blocked"
    return "suspended" if state & _HELD_BACK else "ready"


def _plain_name(variable: str) -> str:
    """What a thread would be called with CONFIG_THREAD_NAME."""
    own = {"z_main_thread": "main", "z_idle_threads[0]": "idle"}
    return own.get(variable) or variable.removeprefix("_k_thread_obj_")


def _member(whole: Extent, part: Extent) -> str:
    return part.name.removeprefix(f"{whole.name}.")
