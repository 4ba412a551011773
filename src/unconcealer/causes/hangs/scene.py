"""What a machine that has not crashed shows."""

import contextlib
import re
from dataclasses import dataclass, field

from unconcealer.arch.model import InterruptLine, Place
from unconcealer.arch.stacks import stack_of
from unconcealer.causes.hangs.stale import StaleRead, stale_read
from unconcealer.causes.run import Run
from unconcealer.causes.run.code import Code
from unconcealer.core.architecture import StackFrame
from unconcealer.core.chip import ChipTarget, Peripherals, Silenceable
from unconcealer.core.context import ProgramContext
from unconcealer.core.errors import MemoryFault, Unsupported
from unconcealer.core.firmware import FirmwareMachine
from unconcealer.core.history import History, Moment
from unconcealer.core.program import Segment
from unconcealer.core.target import Machine, Registers
from unconcealer.runtimes.rtos import handle_variables, kernel_of, object_name
from unconcealer.runtimes.rtos.kernel import Kernel, Lock, Task
from unconcealer.runtimes.rtos.stacks import task_stack

_DEEPEST, _MOST_RAM = 32, 1 << 20
_SERIAL_PORT = re.compile(r"US?ART")
_FLOAT = re.compile(r"(?:s|f[tsa])\d+")


@dataclass
class Scene:
    since: int
    """The time from which the run is judged."""
    lines: list[InterruptLine] = field(default_factory=list)
    sleeps_on_exit: bool = False
    is_asleep_for_good: bool = False
    """Only a chip can tell."""
    peripherals: Peripherals = field(default_factory=Peripherals)
    ram: list[Segment] = field(default_factory=list)
    """Only of a chip, which has little, and gives it at once."""
    stack: list[StackFrame] = field(default_factory=list)
    stale: StaleRead | None = None
    kernel: Kernel | None = None
    tasks: list[Task] = field(default_factory=list)
    may_wake: bool = False
    """Whether the kernel has timers, or tasks that are not listed."""
    object_names: dict[int | None, str | None] = field(default_factory=dict)
    handles: dict[int, int] = field(default_factory=dict)
    """The globals that hold what a task waits on for ever, by their addresses."""
    task_stacks: dict[int, list[StackFrame]] = field(default_factory=dict)
    """By their handles."""
    held_locks: list[Lock] = field(default_factory=list)
    samples: dict[Moment, Registers | None] = field(default_factory=dict)
    """Registers that the record does not show. None until the machine has been asked."""
    sampled_floats: set[str] = field(default_factory=set)
    """A machine gives these only when they are named."""

    @classmethod
    async def of(cls, code: Code, machine: Machine, since: int) -> "Scene":
        context = code.context
        scene = cls(since, kernel=kernel_of(context))
        scene.stack = await stack_of(context, machine, _DEEPEST)
        if isinstance(machine, ChipTarget):
            scene.peripherals = machine.peripherals()
            scene.is_asleep_for_good = machine.is_asleep_for_good()
            for region in (
                r for r in context.board.memory if r.kind == "ram" and r.size <= _MOST_RAM
            ):
                data = await machine.read_memory(region.start, region.size)
                scene.ram.append(Segment(region.start, data))
        elif isinstance(machine, Silenceable) and context.board.rom_switches:
            scene.peripherals = Peripherals(silences=await machine.silences())
        with contextlib.suppress(MemoryFault, Unsupported):
            scene.lines = await code.model.interrupt_lines(machine, context)
            scene.sleeps_on_exit = await code.model.sleeps_on_exit(machine)
            scene.stale = await stale_read(code, machine, scene.stack, scene.lines)
            if scene.kernel and await scene.kernel.has_started(machine):
                scene.tasks, _, scene.may_wake = await scene.kernel.list_tasks(machine)
                for lock in scene.kernel.locks:
                    if any(await machine.read_memory(lock.depth.start, len(lock.depth))):
                        scene.held_locks.append(lock)
                await scene._look_at_waits(context, scene.kernel, machine)
        return scene

    async def _look_at_waits(
        self, context: ProgramContext, kernel: Kernel, machine: Machine
    ) -> None:
        waiting = [task for task in self.tasks if task.waiting_on and task.waiting_on.is_endless]
        variables = await handle_variables(context, machine) if waiting else {}
        for task in waiting:
            self.object_names[task.awaited] = object_name(context.program, variables, task.awaited)
            self.handles |= {s.address: v for s, v in variables.items() if v == task.awaited}
        for task in (task for task in self.tasks if task.state != "deleted"):
            saved = await task_stack(context, kernel, machine, task, [], _DEEPEST)
            self.task_stacks[task.handle] = saved + self.stack * (task.state == "running")

    def unheard(self, code: Code) -> list[InterruptLine]:
        """Those that a serial port is raising and the core has not enabled, despite a handler.

        Another peripheral may well be polled, or serve a feature that is off.
        """
        requests = self.peripherals.requests.items()
        ports = {number for number, request in requests if _SERIAL_PORT.search(request.flag)}
        raised = (line for line in self.lines if line.number in ports)
        return [li for li in raised if li.is_enabled is False and code.may_return(li.handler)]

    @property
    def lacks_samples(self) -> bool:
        return None in self.samples.values()

    async def take_samples(self, history: History) -> bool:
        """Those that a judgement has asked for. False if there are none."""
        wanted = sorted(at for at, sample in self.samples.items() if sample is None)
        for at in wanted:
            machine = await history.visit(at)
            sample = dict(await machine.read_registers())
            if self.sampled_floats and isinstance(machine, FirmwareMachine):
                sample |= await machine.read_named_registers(sorted(self.sampled_floats))
            self.samples[at] = sample
        return bool(wanted)

    def read(self, run: Run, step: int, place: Place) -> int | None:
        if (value := run.flow.read(step, place)) is not None or isinstance(place, int):
            return value
        if _FLOAT.fullmatch(place) and place not in (
            *run.execution.record.registers,
            *self.sampled_floats,
        ):
            self.sampled_floats.add(place)
            self.samples = dict.fromkeys(self.samples)
        return self.registers_at(run, step).get(place)

    def registers_at(self, run: Run, step: int) -> Registers:
        """Empty until the samples have been taken."""
        sample = self.samples.setdefault(run.execution.moment(step), None)
        return sample if sample and sample["pc"] == run.execution.pc(step) else {}
