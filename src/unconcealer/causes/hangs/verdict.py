"""The outcome of looking at a program that has not crashed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.symptoms.symptom import Symptom
from unconcealer.core.results import State


class Verdict(NamedTuple):
    state: State
    symptom: Symptom | None = None
    """Of one that is stuck."""
    wants: Literal["start", "search", "turns"] | None = None
    """What might yet show that it is: the run's start, what the record misses, or a longer tail."""
    rests_in_rom: bool = False
    """Whether only a ROM runs, and gets nowhere, as at BASIC's prompt."""

    def with_body(self, steps: list[int]) -> "Verdict":
        return self._replace(symptom=self.symptom and replace(self.symptom, loop_body=steps))


IDLE, WORKING = Verdict("idle"), Verdict("working")


def stuck(
    wait: Event,
    kind: str,
    cause: Event,
    seeds: Sequence[Node] = (),
    support: Sequence[Event] = (),
    rivals: Sequence[Event] = (),
    is_certain: bool = False,
) -> Verdict:
    """Any rule that was broken on the way to the wait goes before this cause."""
    node = seeds[0] if seeds else None
    finding = Finding(kind, cause, node, wait.step, is_certain, True, support, rivals)
    return Verdict("stuck", Symptom(wait, kind, seeds=list(seeds), findings=[finding]))
