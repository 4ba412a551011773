"""Turns a search into a diagnosis. This alone makes sentences, and nothing parses them."""

from collections.abc import Sequence
from dataclasses import replace

from unconcealer.causes.candidates import Candidate
from unconcealer.causes.checkers.origins import origin_of
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Memory, Value
from unconcealer.causes.links import Linker, SourceText
from unconcealer.causes.particulars import with_particulars
from unconcealer.causes.run.execution import Use
from unconcealer.causes.search import Search
from unconcealer.core.results import Diagnosis, Link, Location, RootCause, Suspect

_NEWEST_LINKS, _OLDEST_LINKS = 5, 4
_OPERANDS = 2000


class Narrator:
    def __init__(self, search: Search, source_text: SourceText, history_start: int = 0) -> None:
        self._history_start = history_start
        self._inspection = search.inspection
        self._symptom = search.inspection.symptom
        self._is_hang = search.inspection.failure.reason == "hang"
        self._violation = search.violation
        self._refusal = search.refusal
        self._run = search.inspection.run
        self.linker = Linker(self._run, source_text)

    def diagnosis(self, suspects: Sequence[Candidate], is_proven: bool) -> Diagnosis:
        suspects = [replace(c, reason=with_particulars(self._run, c, self._tell)) for c in suspects]
        events, notes = self._chain(suspects[0] if suspects else None)
        chain = [self.linker.link(Link, event) for event in events]
        opening, notes = sentence(chain[0].event), [*notes, *self._device_note()]
        if not suspects:
            summary = f"{opening} {self._limit()}"
            return Diagnosis(summary=summary, chain=chain, root_cause=None, notes=notes)
        best = suspects[0]
        confidence = "proven" if is_proven else "likely"
        root = self.linker.link(
            RootCause, best.reason, best.placement, kind=best.kind, confidence=confidence
        )
        label = "Cause" if is_proven else "Likely cause"
        return Diagnosis(
            summary=f"{opening} {label}, at {_place(root.location)}: {root.event}.",
            chain=chain,
            root_cause=root,
            suspects=[
                self.linker.link(Suspect, c.reason, c.placement, kind=c.kind) for c in suspects
            ],
            notes=notes,
        )

    def _chain(self, best: Candidate | None) -> tuple[list[Event], list[str]]:
        """The symptom, then one event to a line, newest first, back to the cause."""
        symptom, trails = self._symptom, self._symptom.trails
        essential = [*filter(None, (self._jump(), symptom.comparison, symptom.first_sign))]
        essential += filter(None, [self._refusal])
        path = list(best.node.path())[::-1] if best and best.node else []
        if best:
            finding = best.finding or self._violation
            is_rival = (
                finding and finding is not best.finding and finding.event.step != best.reason.step
            )
            essential += [*(finding.support if finding else ()), best.reason]
            essential += [finding.event] if finding and is_rival and not finding.support else []
        elif trails:
            path = trails[0].nodes
            essential += [origin[0]] if (origin := origin_of(self._run, trails[0])) else []
        elif self._inspection.failure.reason == "output":
            path = self._operands()
        taken = {self._line(event.step) for event in (symptom.event, *essential)}
        told: dict[object, Event] = {}
        for event in filter(None, map(self._tell, path)):
            if self._line(event.step) not in taken:
                told.setdefault(self._line(event.step), event)
        kept, notes = list(told.values()), []
        if (left_out := len(kept) - _NEWEST_LINKS - _OLDEST_LINKS) > 0:
            del kept[_NEWEST_LINKS:-_OLDEST_LINKS]
            notes.append(f"{left_out} steps in the middle of the chain are left out.")
        events = {(event.name, event.step): event for event in (*kept, *essential)}
        earlier = (
            event for event in events.values() if event.step <= symptom.event.step or self._is_hang
        )
        return [symptom.event, *sorted(earlier, key=lambda event: -event.step)], notes

    def _device_note(self) -> list[str]:
        """A line that only passes on a reading is not what made it wrong."""
        failure, value = self._inspection.failure, self._run.flow.value
        trails = (trail for trail in self._symptom.trails[:1] if trail.ending == "device")
        same = (
            t for t in trails if failure.variable and value(t.nodes[-1].definition) == failure.value
        )
        origins = (origin_of(self._run, trail) for trail in same)
        texts = (self.linker.wording.text(origin[0]) for origin in origins if origin)
        return [f"The value is a reading, unchanged: {text}." for text in texts]

    def _operands(self) -> list[Node]:
        """What the printed value was made from in the program's own code, newest first."""
        graph, seeds = self._inspection.graph, self._symptom.seeds[:1]
        nodes = graph.slice(seeds, _OPERANDS, follows=lambda node: node.is_operand)
        site_of, lines = self._run.execution.site_of, self._run.lines
        own = (node for node in nodes if lines.of_site(site_of[node.step]) is not None)
        return sorted(own, key=lambda node: -node.step)

    def _jump(self) -> Event | None:
        """With the variable that its own line took the target from."""
        jump, trails = self._symptom.jump, self._symptom.trails
        told = (self._tell(node) for trail in trails[:1] for node in trail.nodes)
        load = next((event for event in told if event and event.name == "loaded"), None)
        if (
            not jump
            or jump.name != "jump"
            or not load
            or self._line(load.step) != self._line(jump.step)
        ):
            return jump
        source = load.facts["variable"]
        is_named = isinstance(source, Memory) and self._run.code.globals_at(source.address)
        return jump._replace(facts={**jump.facts, "through": source}) if is_named else jump

    def _line(self, step: int) -> object:
        placement = self._run.lines.place(step)
        return placement.line if placement else self._run.execution.pc(step)

    def _tell(self, node: Node) -> Event | None:
        """Only decisions, loads and stores, and of a function's own frame the named variables."""
        run, step = self._run, node.step
        effect, instruction = run.flow.effect(node.definition), run.execution.instruction(step)
        if instruction.kind == "branch":
            return Event("branched", step)
        slot = next((s for s in (effect.target, *effect.sources) if isinstance(s, int)), None)
        access = None if slot is None else run.execution.access(step, slot)
        if (
            slot is None
            or not access
            or run.execution.is_entry(step)
            or step in run.execution.exits
        ):
            return None
        operand = run.execution.operand(Use(step, slot))
        if not operand.base and not operand.index_register and run.code.is_constant(access.address):
            return None
        is_in_frame = any(run.code.is_frame_register(instruction.address, r) for r in operand.base)
        if is_in_frame and not run.objects_at(access.address, run.calls.at(step), step):
            return None
        pointer = run.pointers.of_access(Use(step, slot))
        frame = pointer.frame if pointer and pointer.frame and pointer.frame.end >= step else None
        facts: Facts = {
            "address": Value(access.address),
            "variable": Memory(access.address, access.size, frame),
            "value": Value(access.value, access.size),
        }
        return Event("stored" if operand.is_store else "loaded", step, facts)

    def _limit(self) -> str:
        """With no cause: how far the evidence goes."""
        run, symptom = self._run, self._symptom
        if symptom.limit:
            return sentence(self.linker.wording.text(symptom.limit))
        for trail in symptom.trails[:1]:
            if change := trail.intervention:
                time, description = change.before.time, change.description
                return f"The value came from outside: at time {time}, {description}."
            if origin := origin_of(run, trail):
                return f"No step was illegal in itself: {self.linker.wording.text(origin[0])}."
        if run.execution.has_gap(-1, 0):
            start = run.execution.moment(0).time
            if start > self._history_start:
                return f"The search got back only as far as time {start}."
            return f"The value is older than history, which starts at time {start}."
        return "The value could not be followed further back."


def _place(location: Location) -> str:
    place = f"{location.file}:{location.line}" if location.file else location.address
    return f"{place} in {location.function}" if location.function else place


def sentence(text: str) -> str:
    """A function's name keeps its case."""
    is_phrase = text.startswith(("the ", "an ", "no ", "where ", "task "))
    return (text[0].upper() + text[1:] if is_phrase else text) + "."
