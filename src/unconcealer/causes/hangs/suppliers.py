"""Who could supply what a loop waits for, and why that does not happen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from unconcealer.arch.model import InterruptLine
from unconcealer.causes.dependences import Graph
from unconcealer.causes.findings import Actor, Event, Facts, Memory, Value
from unconcealer.causes.hangs import obstacles, settings
from unconcealer.causes.hangs.conditions import Condition
from unconcealer.causes.hangs.holds import kept_lock, last_change, repeated_request
from unconcealer.causes.hangs.interrupts import Interrupts
from unconcealer.causes.hangs.polls import stalled_test
from unconcealer.causes.hangs.rearming import not_rearmed
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.signals import lost_signal, wiped_gate
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import IDLE, Verdict, stuck
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.run.execution import ENTRY
from unconcealer.causes.trails import is_initialising
from unconcealer.runtimes.drivers import TICK_COUNT, TICK_COUNTER, TICK_STEP

_ROUNDS = 3
_LONGEST_WAIT = 24  # instructions in its loop


@dataclass
class Suppliers:
    tail: Tail
    graph: Graph
    scene: Scene
    conditions: list[Condition]
    exits: list[Condition]
    is_asleep: bool = False
    """For good, so that the tail is only what led up to that."""

    def of_devices(self) -> Verdict:
        """A device may be waiting for input, unless it is known to be stopped."""
        reads = [access for condition in self.conditions for access in condition.devices]
        for line in self.scene.lines:
            if self.exits and all(access.address in line.stopped_counter for access in reads):
                facts: Facts = {"address": Value(reads[0].address), "interrupt": line.name}
                wait = Event("poll", self.exits[0].step, facts)
                cause = obstacles.disabling(self.tail.run, [line], wait)
                cause = cause._replace(name="stopped timer", facts=facts)
                return stuck(wait, "timer_stopped", cause, self.exits[0].nodes[:1])
        is_wait = self.exits or not (self.tail.handlers or self.tail.makes_progress)
        stalls = self.scene.peripherals.stalls if is_wait else ()
        if not stalls or not (found := stalled_test(self.conditions, stalls)):
            return IDLE
        condition, stall = found
        cells = {cell for condition in self.conditions for cell in condition.cells}
        free = self._interrupts.free
        is_open = self._interrupts.may_change([stall.unit, stall.setting.unit], free)
        if is_open or (cells and any(self._interrupts.may_supply(line, cells) for line in free)):
            return IDLE
        wait = Event("stalled", condition.step, {"register": stall.register})
        cause, *rivals = settings.making(self.tail.run, stall.setting, wait)
        return stuck(wait, "peripheral_misconfiguration", cause, condition.nodes[:1], rivals=rivals)

    def of_variables(self) -> Verdict | None:
        """None if no handler has anything to do with it."""
        cells = {cell for condition in self.conditions for cell in condition.cells}
        free = self._interrupts.free
        if self._lacks_tick_counter(cells):
            return None
        if any(cell in span for span in self.scene.peripherals.buffers for cell in cells):
            return IDLE
        if any(self._interrupts.may_start_another(line) for line in free):
            return IDLE
        gates: list[Condition] = []
        for _ in range(_ROUNDS):
            able = [line for line in free if self._interrupts.may_supply(line, cells)]
            if any(not line.is_timer or not self._interrupts.is_firing(line) for line in able):
                return lost_signal(self.tail.run, self.exits, needs_request=True) or IDLE._replace(
                    wants="start" if self.exits else None
                )
            gates = [*self._gates(cells)] if able else []
            moving = [gate for gate in gates if gate.devices or gate.course == "changing"]
            if any(gate.devices or not gate.has_overshot for gate in moving):
                return IDLE
            more = {cell for gate in gates if gate not in moving for cell in gate.cells}
            if more <= cells:
                break
            cells |= more
        else:
            return IDLE
        gates = [g for g in gates if not self.tail.run.execution.instruction(g.step).is_indirect]
        # Where sources share a handler, one that is off matters only if the others have no say.
        has_say = any(gate.variables for gate in gates) or self._is_supplied(cells)
        lines = [
            line for line in self.scene.lines if not (has_say and self._interrupts.is_firing(line))
        ]
        return (
            lost_signal(self.tail.run, self.exits, needs_request=False)
            or self._kept_out(lines, cells)
            or self._gated(gates)
        )

    @cached_property
    def _interrupts(self) -> Interrupts:
        return Interrupts(self.tail, self.scene, self.is_asleep)

    def _lacks_tick_counter(self, cells: set[int]) -> bool:
        """Whether it waits only for a vendor's clock, which no code moves."""
        run = self.tail.run
        counts = run.code.addresses_of([TICK_COUNT])
        names = {part.name for cell in cells for part in run.code.globals_at(cell)}
        if names - {TICK_STEP} != {TICK_COUNT}:
            return False
        is_called = any(map(Diversions(run).is_called, run.code.addresses_of([TICK_COUNTER])))
        is_written = any(way.writes(counts) for way in self._interrupts.reaches.values())
        return bool(counts) and not is_called and not is_written

    def _is_supplied(self, cells: set[int]) -> bool:
        return not self.is_asleep and self.tail.stores_to(cells)

    def _gates(self, cells: set[int]) -> Iterator[Condition]:
        """The tests in handlers that have kept them from a store to those."""
        for step in self.tail.handlers_tests:
            if self.tail.other_way(step).may_write(cells):
                yield Condition(self.tail, self.graph, self.scene, step)

    def _wait(self, cells: set[int] | None = None) -> tuple[Condition, Event]:
        waiting = [c for c in (*self.exits, *self.conditions) if c.variables]
        pairs = [(c, access) for c in waiting for access in c.variables.values()]
        condition, access = next((p for p in pairs if p[1].address in (cells or ())), pairs[0])
        facts: Facts = {"variable": Memory(*access[:2])}
        return condition, Event("sleep" if self.is_asleep else "wait", condition.step, facts)

    def _kept_out(self, lines: list[InterruptLine], cells: set[int]) -> Verdict | None:
        interrupts = self._interrupts
        able = interrupts.kept_out(lines, lambda line: interrupts.would_supply(line, cells))
        if not able:
            return None
        able.sort(key=lambda line: not interrupts.callbacks.leads_to(line.handler, cells))
        if interrupts.obstacle(able[0]) != "disabled" or not self._is_unused(able):
            # Of lines that share a handler, one that the core lets in is the one that is meant.
            return self._blame([line for line in able if line.is_let_in] or able)
        is_in_doubt = self.tail.run.execution.record.missing
        return IDLE._replace(wants="search" if is_in_doubt else None)

    def _blame(self, lines: list[InterruptLine]) -> Verdict:
        interrupts = self._interrupts
        ways = (interrupts.reaches[lines[0]], *interrupts.callbacks.ways_of(lines[0].handler)[1:])
        stores = [span for way in ways for span in way.stores]
        condition, wait = self._wait({at for span in stores for at in span})
        wait = wait._replace(facts={**wait.facts, **interrupts.facts_of(lines[0])})
        kind, (cause, *rivals) = interrupts.blame(lines, wait)
        if kind != "interrupt_outranked":  # then it is among them already
            rivals.append(wait._replace(name="waiting line"))
        wait = wait._replace(name=f"{wait.name} for handler")
        return stuck(wait, kind, cause, condition.nodes[:1], rivals=rivals)

    def _is_unused(self, lines: list[InterruptLine]) -> bool:
        """Whether they may be off on purpose, for a feature that is not in use or no longer."""
        tail = self.tail
        is_busy = tail.makes_progress and not self.is_asleep
        silences = (self._interrupts.silences.get(line) for line in lines)
        holds_input = any(silence and silence.holds_input for silence in silences)
        is_unheard = any(line in lines for line in self.scene.unheard(tail.run.code))
        if self.exits or holds_input or (is_unheard and not obstacles.has_run(tail.run, lines)):
            return is_busy and len(tail.addresses) > _LONGEST_WAIT
        has_input = bool(self._interrupts.free)
        return is_busy or has_input or obstacles.has_run(tail.run, lines)

    def _gated(self, gates: list[Condition]) -> Verdict | None:
        if repeated := repeated_request(self.conditions, gates):
            return repeated
        gate = max((g for g in reversed(gates) if g.variables), key=self._closed_at, default=None)
        is_still = gate and not self.tail.makes_progress
        if is_still and (kept := kept_lock(self.conditions, needs_release=not self.exits)):
            return kept
        if not gate or not self.exits or not is_still:
            is_flag_set = any(a.value for c in self.conditions for a in c.variables.values())
            may_be_held = gate and is_flag_set and (is_still or self.exits)
            resting = IDLE._replace(wants="start" if may_be_held else None)
            return resting if gates and (may_be_held or not self.exits) else None
        condition, wait = self._wait()
        if missed := wiped_gate(self.tail.run, gates, wait) or self._passed_deadline(gates, wait):
            kind, cause, *others = missed
            return stuck(wait, kind, cause, condition.nodes[:1], support=others, rivals=others)
        use, access = gate.tested
        facts = {**wait.facts, "gate": Memory(*access[:2]), "user": Actor(gate.step)}
        test = Event("gated", gate.step, facts)
        stores = self.graph.producers(*use)[:1]
        own = (store for store in stores if not is_initialising(self.tail.run, store.step))
        cause, *rivals = (*(Event("gate set", store.step, facts) for store in own), test)
        if skipped := not_rearmed(gate):
            cause, rivals = skipped[0], [*skipped[1:], cause]
        elif self._was_answered(condition):
            cause, rivals = Event("answer not taken", condition.step, facts), [cause, *rivals]
        elif self._has_worked_since(stores, gate):  # so the handler has closed the gate itself
            cause, rivals = Event("waits too late", condition.step, facts), [cause, *rivals]
        seeds = [*condition.nodes[:1], *gate.nodes[:1]]
        return stuck(wait, "endless_loop", cause, seeds, support=rivals, rivals=rivals)

    def _closed_at(self, gate: Condition) -> int:
        """When the program closed a gate that had been open. Else -1."""
        run = self.tail.run
        turns = run.execution.instances(run.execution.site_of[gate.step])
        stores = (s.step for use in gate.variables for s in self.graph.producers(*use)[:1])
        own = (step for step in stores if step > turns.item(0) and not run.calls.at(step).handler)
        return max(own, default=-1)

    def _passed_deadline(
        self, gates: list[Condition], wait: Event
    ) -> tuple[str, Event, Event] | None:
        """The handler acts when a count equals a value, and the count is past that."""
        for gate in (gate for gate in gates if gate.course == "changing"):
            test = Event("overshot gate", gate.step, wait.facts)
            for use, access in gate.variables.items():
                is_fixed = self.tail.course(self.tail.rows(use)) == "constant"
                for store in self.graph.producers(*use)[:is_fixed]:
                    facts: Facts = {"gate": Memory(*access[:2]), "user": Actor(gate.step)}
                    return "missed_value", Event("deadline passed", store.step, facts), test
            return "missed_value", test, wait._replace(name="waiting line")
        return None

    def _was_answered(self, condition: Condition) -> bool:
        """Whether a handler has changed what a test reads, since this wait's call began."""
        run = self.tail.run
        began = run.calls.at(condition.step).start
        spans = (
            (use.step, range(a, a + size)) for use, (a, size, _) in condition.variables.items()
        )
        stores = filter(None, (last_change(run, *span) for span in spans))
        return any(store.step > began and run.calls.at(store.step).handler for store in stores)

    def _has_worked_since(self, stores: list[Definition], gate: Condition) -> bool:
        """Whether a handler has got past a gate after those, and changed what it tests."""
        run = self.tail.run
        turns = run.execution.instances(run.execution.site_of[gate.step])
        later = turns[
            (turns > min((s.step for s in stores), default=0)) & (turns < run.execution.last)
        ]
        if len(set(run.execution.site[later + 1].tolist()) - {ENTRY}) < 2:
            return False
        gates = self._gates({cell for condition in self.conditions for cell in condition.cells})
        others = (
            store.step
            for gate in gates
            for use in gate.variables
            for store in self.graph.producers(*use)[:1]
        )
        return any(run.calls.at(step).handler and step > s.step for step in others for s in stores)
