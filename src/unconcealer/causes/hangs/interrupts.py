"""Which interrupts can come, what their handlers could do, and what keeps the others out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from unconcealer.arch.model import InterruptLine
from unconcealer.causes.findings import Event, Facts, Value
from unconcealer.causes.hangs import obstacles, settings
from unconcealer.causes.hangs.callbacks import Callbacks, ended_transfer
from unconcealer.causes.hangs.dispatch import reach_of
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.tasks import others_may_run
from unconcealer.causes.run.code import NEAR_NULL
from unconcealer.causes.run.reach import Reach
from unconcealer.core.chip import Setting

_KERNAL_VARIABLES = {*range(0x90, 0xFB), *range(0x200, 0xB00)}  # on any Commodore


@dataclass
class Interrupts:
    tail: Tail
    scene: Scene
    is_asleep: bool = False
    is_over: bool = False
    """Whether only the past is in question, and not what the program may yet change."""

    @cached_property
    def free(self) -> list[InterruptLine]:
        return [line for line in self.scene.lines if not self.obstacle(line)]

    def kept_out(
        self, lines: list[InterruptLine], is_wanted: Callable[[InterruptLine], bool]
    ) -> list[InterruptLine]:
        """Of those that are wanted, the ones with the most telling obstacle. Likeliest first."""
        for obstacle in ("outranked", "masked", "disabled"):
            if kept := [li for li in lines if self.obstacle(li) == obstacle and is_wanted(li)]:
                return sorted(
                    kept, key=lambda li: (not self.is_requested(li), li not in self.silences)
                )
        return []

    def blame(self, lines: list[InterruptLine], wait: Event) -> tuple[str, list[Event]]:
        """The kind, and the causes, best first."""
        run, line = self.tail.run, lines[0]
        obstacle = self.obstacle(line)
        if obstacle == "outranked":
            causes = obstacles.outranking(self.tail, self.scene, line, wait)
        elif obstacle == "masked":
            causes = obstacles.masking(run, line, wait)
        elif line.is_enabled and (claim := self._open_claims.get(line)):
            causes = [claim._replace(facts={**wait.facts, **claim.facts})]
        elif line.unread:
            causes = [obstacles.left_raised(run, line.handler, *line.unread, wait)]
        elif silenced := self.silences.get(line) or self._reason_for_absence(line):
            causes = settings.making(run, silenced, wait)
            causes[:0] = ended_transfer(run, line, silenced, causes[0], wait)
        else:
            causes = [obstacles.disabling(run, lines, wait)]
        return f"interrupt_{obstacle}", causes

    def facts_of(self, line: InterruptLine) -> Facts:
        code = self.tail.run.code
        handler = code.context.name_of(line.handler) or Value(line.handler)
        return {"interrupt": code.interrupt_label(line.name), "handler": handler}

    def obstacle(self, line: InterruptLine) -> str | None:
        return "disabled" if line in self.silences else self._core_obstacle(line)

    def may_supply(self, line: InterruptLine, cells: set[int]) -> bool:
        """A ROM's handler keeps to its own variables, and knows nothing of the program's."""
        code = self.tail.run.code
        if code.is_rom(line.handler):
            unloaded = (c for c in cells & _KERNAL_VARIABLES if not code.program.loaded(c, 1))
            return any(cell < NEAR_NULL or not code.globals_at(cell) for cell in unloaded)
        return self.callbacks.may_write(self.reaches[line], cells)

    def would_supply(self, line: InterruptLine, cells: set[int]) -> bool:
        """One that is knocking or let in is taken to be meant, if its code hides what it writes."""
        handler, is_knocking = (
            self.reaches[line],
            line.is_pending and line.is_enabled is not False,
        )
        is_meant = is_knocking or self.is_requested(line) or line in self.silences
        return self.may_supply(line, cells) if is_meant else handler.writes(cells)

    def may_start_another(self, line: InterruptLine) -> bool:
        """Whether its handler may enable or raise an interrupt. A kernel's does so to switch."""
        code = self.tail.run.code
        stores = self.reaches[line].stores
        return not code.kernel and any(code.model.starts_interrupts(span.start) for span in stores)

    def may_change(self, units: list[range], lines: list[InterruptLine]) -> bool:
        """Whether the loop, a task or one of these lines' handlers may write to a peripheral."""
        execution = self.tail.run.execution
        lines = [line for line in lines if not self.tail.run.code.is_rom(line.handler)]
        since = execution.last if self.is_asleep else self.tail.middle
        return others_may_run(self.scene) or any(
            len(execution.rows_at(unit, since, execution.last, is_store=True))
            or any(self.callbacks.may_write(self.reaches[line], unit) for line in lines)
            for unit in units
        )

    def is_firing(self, line: InterruptLine) -> bool:
        return not self.is_asleep and line.handler in self.tail.all_addresses - self.tail.addresses

    def is_requested(self, line: InterruptLine) -> bool:
        return line.number in self.scene.peripherals.requests

    @cached_property
    def callbacks(self) -> Callbacks:
        return Callbacks(self.tail, self.scene)

    @cached_property
    def reaches(self) -> dict[InterruptLine, Reach]:
        distinct = {(line.handler, line.identity): line for line in self.scene.lines}
        ways = {key: reach_of(self.tail.run, line) for key, line in distinct.items()}
        return {line: ways[line.handler, line.identity] for line in self.scene.lines}

    @cached_property
    def silences(self) -> dict[InterruptLine, Setting]:
        """Of the lines that are free, but whose peripherals will raise nothing."""
        known = self.scene.peripherals.silences
        free = [line for line in self.scene.lines if not self._core_obstacle(line)]
        found = {
            line: known[line.number]
            for line in free
            if line.number in known and not line.is_pending and not self.is_firing(line)
        }
        others = [line for line in free if line not in found]
        units = [setting.unit for setting in found.values()]
        return found if self.is_over or not self.may_change(units, others) else {}

    def _reason_for_absence(self, line: InterruptLine) -> Setting | None:
        return self.scene.peripherals.silences.get(line.number) if line.is_enabled is None else None

    def _core_obstacle(self, line: InterruptLine) -> str | None:
        if line.is_enabled is False or self._open_claims.get(line):
            return "disabled"
        if self.is_firing(line):
            return None
        if self._is_in_handler and (line.is_masked or line.is_pending or line.is_outranked):
            return "outranked"
        if line.is_masked and not self._masks_vary:
            return "masked"
        return None if line.is_enabled else "disabled"

    @cached_property
    def _is_in_handler(self) -> bool:
        passing = sum(not handler.has_returned for handler in self.tail.handlers)
        return sum(frame.was_interrupted for frame in self.scene.stack) > passing

    @cached_property
    def _masks_vary(self) -> bool:
        execution, masks = self.tail.run.execution, self.tail.run.code.model.mask_registers
        sites = (execution.sites[site] for site in self.tail.sites_of(self.tail.steps))
        is_written = any(effect.target in masks for site in sites for effect in site.effects)
        is_passing = any(not handler.has_returned for handler in self.tail.handlers)
        return self.is_asleep or is_written or is_passing

    @cached_property
    def _open_claims(self) -> dict[InterruptLine, Event | None]:
        claimed = (line for line in self.scene.lines if line.claim)
        return {line: obstacles.open_claim(self.tail.run, line) for line in claimed}
