"""Eclipse ThreadX on one core. It has no idle task: its scheduler waits with none running."""

import contextlib
import re
from typing import ClassVar

from unconcealer.arch import processor_of
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault, Unsupported
from unconcealer.core.program import Program, source_path
from unconcealer.core.target import Machine, Registers, read_integer, read_string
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
    Record,
    Records,
    file_of,
    layout_of,
    miscount,
)
from unconcealer.runtimes.rtos.threadx_ports import PORTS

_CURRENT = "_tx_thread_current_ptr"
_THREAD_ID, _INITIALISING, _LONGEST_NAME = 0x54485244, 0xF0F0F0F0, 64
_STATES: dict[int, TaskState] = {
    0: "ready",
    1: "deleted",
    2: "deleted",
    3: "suspended",
    14: "ready",
}
_WAITS: dict[int, WaitKind] = {
    5: "queue",
    6: "semaphore",
    7: "event group",
    8: "memory",
    9: "memory",
    13: "mutex",
}
_SLEEPING, _FOREVER = 4, 0xFFFFFFFF
_TICKS_LEFT = "tx_thread_timer.tx_timer_internal_remaining_ticks"
_OBJECT = "tx_thread_suspend_control_block"
_ESSENTIALS = {"tx_thread_id", "tx_thread_stack_ptr", "tx_thread_state", _OBJECT}
_OWN_NAME = re.compile(r"__?txe?_")
_OWN_FILE = re.compile(
    r"(?:^|[/\\])(?:txe?_(?:block|byte|event_flags|initialize|mutex|queue|semaphore|thread|timer?)"
    r"_\w+\.[csS]|tx_port\.h)$"
)


class ThreadX(Kernel):
    name = "ThreadX"
    stack_fill = 0xEF
    urgency = -1
    blocking_calls = ("_tx_thread_sleep",)
    fatal_handlers = ("_tx_thread_stack_error_handler",)
    timed_calls: ClassVar = {
        "_txe_semaphore_get": 1,
        "_txe_mutex_get": 1,
        "_txe_queue_send": 2,
        "_txe_queue_front_send": 2,
        "_txe_queue_receive": 2,
        "_txe_block_allocate": 2,
        "_txe_byte_allocate": 3,
    }
    set_up_hooks = ("tx_application_define",)
    creators = ("_tx_thread_create", "_txe_thread_create")
    resumers = ("_tx_thread_resume", "_txe_thread_resume")

    def __init__(self, context: ProgramContext, current: int) -> None:
        self.current = current
        self._context = context
        self._word = context.architecture.word_size
        self._records = Records(context, self.name)
        self.tick_count = self._records.span_of("_tx_timer_system_clock")

    @classmethod
    def find(cls, context: ProgramContext) -> "ThreadX | None":
        current = context.program.symbols.named(_CURRENT)
        is_single = current and current.size <= context.architecture.word_size
        return cls(context, current.address) if current and is_single else None

    @classmethod
    def allocators(cls, program: Program) -> dict[str, Contract]:
        size = layout_of(program, "_tx_block_pool_created_ptr").get("tx_block_pool_block_size")
        contracts = {
            "byte_allocate": Contract((2,), result_at=1),
            "byte_release": Contract(releases=0),
        }
        if size:
            contracts["block_allocate"] = Contract(result_at=1, size_in_pool=size)
            contracts["block_release"] = Contract(releases=0)
        return {f"{kind}_{name}": c for name, c in contracts.items() for kind in ("_tx", "_txe")}

    async def has_started(self, machine: Machine) -> bool:
        state = await self._records.variable(machine, "_tx_thread_system_state") or 0
        count = await self._records.variable(machine, "_tx_thread_created_count")
        return bool(count) and state < _INITIALISING

    async def running(self, machine: Machine) -> Task | None:
        if not (handle := await read_integer(machine, self.current, self._word)):
            return None
        task = await self._task(machine, await self._thread(machine, handle))
        return task._replace(state="running", waiting_on=None)

    async def list_tasks(self, machine: Machine) -> TaskList:
        tasks = dict[int, Task]()
        with contextlib.suppress(MemoryFault):
            if running := await self.running(machine):
                tasks[running.handle] = running
        # Both ways round the ring, so that one overwritten record hides no other.
        for link in ("tx_thread_created_next", "tx_thread_created_previous"):
            handle = await self._records.variable(machine, "_tx_thread_created_ptr") or 0
            seen = set[int]()
            with contextlib.suppress(MemoryFault):
                while handle not in seen and self._records.could_be_record(handle):
                    thread = await self._thread(machine, handle)
                    if handle not in tasks:
                        tasks[handle] = await self._task(machine, thread)
                    seen.add(handle)
                    handle = thread[link] if len(seen) < MOST_TASKS else 0
        counted = await self._records.variable(machine, "_tx_thread_created_count")
        timers = await self._records.variable(machine, "_tx_timer_created_count")
        listed = sorted(tasks.values(), key=lambda task: task.handle)
        return TaskList(listed, miscount(counted, len(tasks)), may_wake=bool(timers))

    async def saved_registers(self, machine: Machine, task: Task) -> Registers | None:
        context = self._context
        port = PORTS.get(context.cpu) or PORTS.get(context.architecture.name)
        return await (port or processor_of(context).saved_context)(context, machine, task.saved_sp)

    async def fatal_error(self, machine: Machine, handler: str, arguments: list[int]) -> FatalError:
        task = None
        with contextlib.suppress(MemoryFault, Unsupported):
            task = await self._task(machine, await self._thread(machine, arguments[0]))
        return FatalError.overflow(task and task.name, task)

    def runs_timers(self, task: Task) -> bool:
        thread = self._context.program.symbols.named("_tx_timer_thread")
        return thread is not None and task.handle == thread.address

    def gives_mutex(self, function: str) -> bool:
        return function in ("_tx_mutex_put", "_txe_mutex_put")

    def owns(self, name: str) -> bool:
        return bool(_OWN_NAME.match(name))

    def owns_file(self, file: str) -> bool:
        """Each is named after its function. A program's `tx_queue_pump.c` is about transmitting."""
        if not _OWN_FILE.search(file):
            return False
        path, known = source_path(file), file_of(self._context.program, "_tx_thread_create")
        is_beside = not known or known.parent == path.parent or path.suffix == ".h"
        return is_beside or bool(self._context.program.symbols.named(f"_{path.stem}"))

    async def _thread(self, machine: Machine, handle: int) -> Record:
        layout = layout_of(self._context.program, _CURRENT)
        return await self._records.read(machine, handle, layout, _ESSENTIALS)

    async def _task(self, machine: Machine, thread: Record) -> Task:
        start, state = thread["tx_thread_stack_start"], thread["tx_thread_state"]
        is_damaged = thread["tx_thread_id"] != _THREAD_ID or not self._records.is_memory(start)
        name, is_waiting = b"", state not in _STATES and state != _SLEEPING
        if thread["tx_thread_name"] and not is_damaged:
            name = await read_string(machine, thread["tx_thread_name"], _LONGEST_NAME)
        is_endless = thread[_TICKS_LEFT] == _FOREVER
        return Task(
            handle=thread.address,
            name=name.decode(errors="replace") or self._context.hex(thread.address),
            state=_STATES.get(state, "blocked"),
            priority=thread["tx_thread_priority"],
            stack_start=start,
            stack_size=None if is_damaged else thread["tx_thread_stack_size"],
            saved_sp=thread["tx_thread_stack_ptr"],
            is_damaged=is_damaged,
            waiting_on=await self._wait(machine, thread) if is_waiting and not is_damaged else None,
            ticks_left=0 if state in _STATES or is_damaged or is_endless else thread[_TICKS_LEFT],
            mark=thread.address_of("tx_thread_state"),
        )

    async def _wait(self, machine: Machine, thread: Record) -> Wait | None:
        wait = Wait(
            _WAITS.get(thread["tx_thread_state"], "other"),
            thread[_OBJECT],
            is_endless=thread[_TICKS_LEFT] == _FOREVER,
            mark=thread.address_of(_OBJECT),
        )
        if wait.kind != "mutex":
            return wait
        owner = layout_of(self._context.program, "_tx_mutex_created_ptr").get("tx_mutex_owner")
        with contextlib.suppress(MemoryFault):
            if owner:
                at = thread[_OBJECT] + owner.address
                holder = await read_integer(machine, at, owner.size)
                return wait._replace(holder=holder, claim=range(at, at + owner.size))
        return None
