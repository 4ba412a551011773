"""Whose code could serve a kernel's object, resume a task, or let an interrupt in."""

from collections import defaultdict
from collections.abc import Callable, Container
from functools import cache, cached_property, partial

from unconcealer.arch.model import InterruptLine
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.run import Run
from unconcealer.causes.run.reach import Reach, reach
from unconcealer.causes.run.references import unreferenced
from unconcealer.core.architecture import StackFrame
from unconcealer.runtimes.rtos.kernel import Task

_MOST_FUNCTIONS = 600
_NEAR = 1 << 16  # bytes


def _writers(controls: list[range | str], code: Reach) -> set[int]:
    """A store to a computed address counts if the code has a constant near one of those."""
    spans = [control for control in controls if isinstance(control, range)]
    stores = zip(code.storers, code.stores, strict=True)
    known = {at for at, store in stores if any(store.start in span for span in spans)}
    known |= {
        at for at, s in code.instructions.items() if any(e.target in controls for e in s.effects)
    }
    constants = {value for values in code.constants.values() for value in values.values()}
    constants |= {effect.constant for site in code.instructions.values() for effect in site.effects}
    constants |= {4 * value for value in constants}  # it may be added to an index of words
    is_near = any(abs(value % (1 << 32) - s.start) < _NEAR for value in constants for s in spans)
    return known | set(code.blind_storers if is_near else ())


class Users:
    """Of the kernel's objects, going by the programmer's code alone."""

    def __init__(self, run: Run, scene: Scene) -> None:
        self._code, self._fixed, self._scene = run.code, run.fixed, scene

    def helpers(self, task: Task) -> set[int]:
        """The tasks that could yet serve what it waits on. Empty if other code could too."""
        return self._tasks_reaching(self._services(task)) or set()

    def serving_lines(self, task: Task) -> list[InterruptLine]:
        """Those whose handlers serve what it waits on. Empty if other code could too."""
        return self._lines_reaching(self._roots(self._services(task)))

    def lines_left_for(self, sites: set[int], stopped: Task) -> list[InterruptLine] | None:
        """Those whose handlers lead to some instructions. None if other code may yet."""
        if self._tasks_on_way(sites) - {stopped.handle}:
            return None
        others = self._live_roots(sites) - self._on_stacks
        return (self._lines_reaching(others) or None) if others else []

    def _lines_reaching(self, roots: set[int]) -> list[InterruptLine]:
        lines = self._scene.lines
        if not roots or roots & self._on_stacks:
            return []
        ways = {at: self._reach(at) for at in {line.handler for line in lines}}
        serving = [line for line in lines if roots & ways[line.handler].instructions.keys()]
        others = (ways[line.handler] for line in lines if line.is_enabled and line not in serving)
        has_callbacks = not roots <= ways.keys()
        if has_callbacks and any(way.goes_blindly or way.is_cut_short for way in others):
            return []
        reached = {at for line in serving for at in ways[line.handler].instructions}
        return serving if roots <= reached else []

    def may_resume(self, sleeper: Task) -> bool:
        """Whether any code that may yet run ends a suspension."""
        code, kernel = self._code, self._scene.kernel
        if not kernel or not kernel.resumers or not self._functions:
            return True
        resumers = code.addresses_of(kernel.resumers)

        def calls(way: Reach) -> set[int]:
            return {at for at, s in way.instructions.items() if s.instruction.target in resumers}

        waits = {task.handle: task.waiting_on for task in self._scene.tasks}
        held_up = {h for h, w in waits.items() if w and w.is_endless and w.holder == sleeper.handle}
        return self._may_run(calls, held_up | {sleeper.handle})

    def may_enable(self, lines: list[InterruptLine], but: Task) -> bool:
        """Whether other code that may yet run could write to the controls of interrupts."""
        controls = [control for line in lines for control in line.controls]
        return self._may_run(partial(_writers, controls), {but.handle})

    def _may_run(self, find: Callable[[Reach], set[int]], stopped: set[int]) -> bool:
        """Of instructions in the program's own code, or in a driver or a wrapper that it calls."""
        code, sites = self._code, set[int]()

        @cache
        def leads_there(target: int | None) -> bool:
            callee = code.function_at(target) if target and target not in self._functions else None
            if not callee or callee.address != target or code.is_in_kernel(target):
                return False
            return bool(find(self._reach(target)))

        for start, own in self._functions.items():
            sites |= set() if code.is_in_kernel(start) else find(own)
            sites |= {at for at, s in own.instructions.items() if leads_there(s.instruction.target)}
        is_tasks_own = self._live_roots(sites) <= self._on_stacks
        return not is_tasks_own or bool(self._tasks_on_way(sites) - stopped)

    def _live_roots(self, sites: set[int]) -> set[int]:
        """Without dead code, and the functions of tasks that only the set-up creates."""
        code, kernel, roots = self._code, self._scene.kernel, self._roots(sites)
        creators = code.addresses_of(kernel.creators if kernel else ())
        set_up = self._set_up if self._is_set_up_over and self._knows_all_tasks else set()
        created = {
            value & ~1
            for own in filter(None, map(self._functions.get, set_up))
            for value, at in own.arguments
            if own.instructions[at].instruction.target in creators
        }
        ended = unreferenced(code, (roots & created) - self._on_stacks, self._fixed, but=set_up)
        return roots - ended - unreferenced(code, roots - ended, self._fixed)

    def _reach(self, start: int, stops: Container[int] = ()) -> Reach:
        return reach(self._code, start, self._fixed, stops, enters_cases=True)

    def constants_passed(self, task: Task) -> list[int]:
        """By the calls that it is in."""
        return [
            value
            for frame in self._scene.task_stacks.get(task.handle, ())
            if (function := self._functions.get(self._start_of(frame.site)))
            for value, at in function.arguments
            if function.instructions[at].instruction.end == frame.pc
        ]

    def _services(self, task: Task) -> set[int]:
        code, stacks, awaited = self._code, self._scene.task_stacks, task.awaited
        is_named = awaited in self._scene.handles.values() or code.globals_at(awaited)
        if task.handle not in stacks or not is_named:
            return set()
        under_way = {self._start_of(frame.site) for frame in stacks[task.handle]}
        return {at for at, callee in self._calls_on(awaited).items() if callee not in under_way}

    def _tasks_reaching(self, sites: set[int]) -> set[int] | None:
        """None if a handler or a callback may get there too."""
        if not self._roots(sites) <= self._on_stacks or not all(self._scene.task_stacks.values()):
            return None
        return self._tasks_on_way(sites)

    def _tasks_on_way(self, sites: set[int]) -> set[int]:
        stacks = self._scene.task_stacks.items() if sites else ()
        return {handle for handle, stack in stacks if not stack or self._may_get_to(sites, stack)}

    def _may_get_to(self, sites: set[int], stack: list[StackFrame]) -> bool:
        libraries = self._code.function_starts - self._functions.keys()
        starts = (frame.pc for frame in stack if self._start_of(frame.site) in self._functions)
        ways = (self._reach(start, libraries) for start in starts)
        return any(way.is_cut_short or sites & way.instructions.keys() for way in ways)

    def _calls_on(self, awaited: int) -> dict[int, int]:
        """Each with its callee. Empty if the handle also goes where the code does not show."""
        code, kernel, found = self._code, self._scene.kernel, dict[int, int]()
        holders = {at for at, value in self._scene.handles.items() if value == awaited}
        for function in self._functions.values():
            calls = {
                at
                for value, at in function.arguments
                if value == awaited
                for register in code.arguments_of(function.instructions[at].instruction.target)
                if function.constants[at].get(register) == awaited
            }
            if not calls and any(span.start in holders for span in function.loads):
                return {}
            for at in calls:
                callee = code.function_at(function.instructions[at].instruction.target or 0)
                is_kernels = (
                    callee and kernel and (kernel.owns(callee.name) or callee.name[:2] == "os")
                )
                if (
                    not (callee and is_kernels)
                    or function.constants[at].get(code.arguments[0]) != awaited
                ):
                    return {}
                found[at] = callee.address
        return found

    def _roots(self, sites: set[int]) -> set[int]:
        """The functions that lead there and are not called: tasks', handlers and callbacks."""
        set_up, reached = self._set_up, [*{self._start_of(site) for site in sites}]
        for function in reached:
            if function not in set_up:
                reached += self._callers[function] - {*reached}
        roots = {function for function in reached if not self._callers[function]}
        return roots - set_up if self._is_set_up_over else roots | set_up.intersection(reached)

    @cached_property
    def _knows_all_tasks(self) -> bool:
        """Whether each stack was unwound as far as its task's function."""
        kernel, stacks = self._scene.kernel, self._scene.task_stacks
        entries = {start for start in self._functions if not self._callers[start]}
        return all(
            any(self._start_of(frame.site) in entries for frame in stacks[task.handle])
            for task in self._scene.tasks
            if task.handle in stacks and kernel
            if not (kernel.is_idler(task) or kernel.runs_timers(task))
        )

    @cached_property
    def _set_up(self) -> set[int]:
        kernel = self._scene.kernel
        named = self._code.addresses_of(("main", *(kernel.set_up_hooks if kernel else ())))
        return named.union(*(self._callers[main] for main in self._code.addresses_of(["main"])))

    @cached_property
    def _is_set_up_over(self) -> bool:
        return not any(task.name == "main" for task in self._scene.tasks)

    def _start_of(self, address: int) -> int:
        function = self._code.function_at(address)
        return function.address if function else 0

    @cached_property
    def _on_stacks(self) -> set[int]:
        """The functions that some task is in."""
        return {self._start_of(f.site) for stack in self._scene.task_stacks.values() for f in stack}

    @cached_property
    def _callers(self) -> defaultdict[int, set[int]]:
        callers = defaultdict[int, set[int]](set)
        for start, function in self._functions.items():
            for site in function.instructions.values():
                if (target := site.instruction.target) in self._functions and target != start:
                    callers[target].add(start)
        return callers

    @cached_property
    def _functions(self) -> dict[int, Reach]:
        """A variable that holds a handle counts as a constant."""
        code, handles = self._code, self._scene.handles
        starts, own = code.function_starts, code.own_functions

        def read(address: int, size: int) -> int | None:
            return handles.get(address) or code.constant_at(address, size)

        return {
            start: reach(code, start, self._fixed, starts - {start}, False, read, enters_cases=True)
            for start in (own if len(own) <= _MOST_FUNCTIONS else ())
        }
