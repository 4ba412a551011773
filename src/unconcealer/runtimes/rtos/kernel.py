"""What the debugger needs to know about an RTOS. Each is one subclass of `Kernel`."""

from typing import ClassVar, Literal, NamedTuple, Protocol

from unconcealer.core.architecture import StackFrame
from unconcealer.core.context import ProgramContext
from unconcealer.core.program import Program
from unconcealer.core.results import Gap
from unconcealer.core.target import Machine, Registers
from unconcealer.runtimes.libc import Contract

TaskState = Literal["running", "ready", "blocked", "suspended", "deleted"]
WaitKind = Literal["mutex", "semaphore", "queue", "event group", "notification", "memory", "other"]


class Wait(NamedTuple):
    kind: WaitKind
    address: int | None = None
    holder: int | None = None
    """A task's handle."""
    is_endless: bool = False
    """Whether it has no time limit."""
    mark: int = 0
    """An address that the kernel wrote as the wait began."""
    claim: range = range(0)
    """Where the kernel wrote a mutex's holder, or a semaphore's count."""
    is_sending: bool = False
    """Whether it waits for room."""
    is_own_work: bool = False
    """Whether the kernel's timer task waits for its next command."""


class Task(NamedTuple):
    handle: int
    """The address of the kernel's record of it."""
    name: str
    state: TaskState
    priority: int
    stack_start: int | None
    """The lowest address."""
    stack_size: int | None
    saved_sp: int
    is_damaged: bool = False
    """Whether the record has been overwritten, so that the rest means little."""
    waiting_on: Wait | None = None
    ticks_left: int = 0
    """Of a delay, or of a wait with a time limit."""
    mark: int = 0
    """An address that the kernel wrote as the task took its state."""

    @property
    def is_far_from_waking(self) -> bool:
        return self.ticks_left >= 1 << 31 and not self.waiting_on

    @property
    def awaited(self) -> int:
        """The address of what it waits on. A notification is sent to the task itself."""
        return (self.waiting_on and self.waiting_on.address) or self.handle

    @property
    def stack(self) -> range | None:
        """Empty, but with the right start, where the size is unknown."""
        if self.is_damaged or self.stack_start is None:
            return None
        return range(self.stack_start, self.stack_start + (self.stack_size or 0))


class TaskList(NamedTuple):
    tasks: list[Task]
    notes: list[str]
    may_wake: bool = False
    """Whether something that is not listed, such as a timer's callback, could wake a task."""


class Lock(NamedTuple):
    """It keeps all other tasks from running."""

    depth: range
    """Where the kernel counts how often it is held."""
    masks_interrupts: bool

    @property
    def section(self) -> str:
        return "a critical section" if self.masks_interrupts else "a suspension of the scheduler"


class FatalError(NamedTuple):
    note: str
    is_overflow: bool = False
    task: Task | None = None
    """Whose stack has overflowed. It need not be the one that is running."""

    @classmethod
    def overflow(cls, name: str | None, task: Task | None) -> "FatalError":
        whose = f"task {name!r}" if name else "a task"
        return cls(f"The kernel found that the stack of {whose} has overflowed.", True, task)


class BadSetting(NamedTuple):
    """Why the kernel refuses to start. No line of the program is to blame for it."""

    summary: str
    gap: Gap | None = None


class Kernel(Protocol):
    """Only the members up to `saved_registers` have no default."""

    name: ClassVar[str]
    stack_fill: int
    """The byte that new stacks are painted with."""
    current: int
    """The address of the running task's handle."""

    @classmethod
    def find(cls, context: ProgramContext) -> "Kernel | None":
        """An instance, if the program's symbols show this kernel."""

    async def running(self, machine: Machine) -> Task | None:
        """None until the scheduler starts, and while a kernel with no idle task rests."""

    async def list_tasks(self, machine: Machine) -> TaskList: ...

    async def saved_registers(self, machine: Machine, task: Task) -> Registers | None:
        """As a task was last switched out. None if they cannot be read."""

    stack_guard: int = 0
    """How many of a stack's lowest bytes hold something else than paint."""
    urgency: ClassVar[Literal[1, -1]] = 1
    """-1 if the lesser priority is the more urgent."""
    assertion_reporters: ClassVar[tuple[str, ...]] = ()
    blocking_calls: ClassVar[tuple[str, ...]] = ()
    """Those that only a task may make, whatever their arguments."""
    timed_calls: ClassVar[dict[str, int]] = {}
    """Those that a handler may make only if the argument at that position says not to wait."""
    shortage_hook: ClassVar[str | None] = None
    """The program's function that is called when the heap has no room."""
    task_exit: ClassVar[str | None] = None
    """Where a task's function goes if it returns, which it must not."""
    fatal_handlers: ClassVar[tuple[str, ...]] = ()
    """The functions at which `fatal_error` is asked."""
    starter: ClassVar[str | None] = None
    """It starts the scheduler, and returns only if there is no memory for that."""
    set_up_hooks: ClassVar[tuple[str, ...]] = ()
    """The program's functions that it calls once, before any task runs."""
    creators: ClassVar[tuple[str, ...]] = ()
    """The functions that are given a new task's function."""
    resumers: ClassVar[tuple[str, ...]] = ()
    """All the functions that end a task's suspension."""
    tick_count: range | None = None
    """Where it counts time, if it does so at each tick."""
    locks: tuple[Lock, ...] = ()

    @classmethod
    def allocators(cls, program: Program) -> dict[str, Contract]:
        return {}

    async def has_started(self, machine: Machine) -> bool:
        return await self.running(machine) is not None

    async def fatal_error(self, machine: Machine, handler: str, arguments: list[int]) -> FatalError:
        return FatalError(f"The kernel called {handler}.")

    async def bad_setting(self, machine: Machine, assertion: str) -> BadSetting | None:
        """Asked at a failed assertion, with its line of source, or "" if that is not at hand."""
        return None

    async def warnings(self, machine: Machine) -> list[str]:
        """Of interrupts that are set up against the kernel's rules."""
        return []

    async def fix_unwind(
        self, machine: Machine, stack: list[StackFrame], depth: int
    ) -> list[StackFrame]:
        """The live stack, corrected for what the kernel hides from the unwinder."""
        return self.trimmed(stack)

    def trimmed(self, stack: list[StackFrame]) -> list[StackFrame]:
        """Without the made-up caller that a task starts with."""
        return stack

    def is_idler(self, task: Task) -> bool:
        """Whether it is the kernel's own, which runs when no other can."""
        return False

    def runs_timers(self, task: Task) -> bool:
        """Whether it calls the timers' callbacks."""
        return False

    def gives_mutex(self, function: str) -> bool:
        return False

    def owns(self, name: str) -> bool:
        """Whether a function or a variable is the kernel's."""
        return False

    def owns_file(self, file: str) -> bool:
        """Whether a source file is the kernel's, so that its lines are never blamed."""
        return False
