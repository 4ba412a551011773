"""What the outcomes of trials say of the lines that were changed."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from unconcealer.causes.candidates import Candidate
from unconcealer.causes.run.lines import Line, beside
from unconcealer.causes.symptoms.symptom import Failure
from unconcealer.causes.variants import PROMISE, Trial
from unconcealer.core.rerun import Divergence, Outcome

_NOTICEABLE, _CONVINCING = 20, 300  # instructions that ran in only one of two runs
_AVOIDING, _NUMBERS = {"negation", "removal", "reversal"}, {"constant", "offset"}
_FAMILIES = {
    **dict.fromkeys(("boundary", "sign", "negative"), "an operator"),
    **dict.fromkeys(("one", "constant"), "one"),
    **dict.fromkeys((*_AVOIDING, "zero", "discard"), "avoiding"),
    "scale": "a factor",
    "variable": "another variable",
}
_PARTIAL_REPAIR = 0.2
_TOLD = ("change", "amount", "outcome")


class Result(NamedTuple):
    """An outcome, against that of the unchanged program."""

    ending: str
    gained: int
    """How many instructions ran that had not."""
    lost: int
    is_alike_before: bool = False
    """Whether it printed all the same, up to the text that was missing."""

    @property
    def is_finished(self) -> bool:
        return self.ending == "finished"

    @property
    def progress(self) -> int:
        """A change that breaks the program sooner also reaches new code: that for errors."""
        return max(self.gained - self.lost, 0)


def result_of(divergence: Divergence) -> Result:
    ending, value, gained, lost = divergence
    has_ended = ending == "idle" or (ending == "exit" and not value)
    return Result(
        "finished" if has_ended else "survived" if ending == "limit" else "delayed", gained, lost
    )


def compare(outcome: Outcome, control: Outcome, failure: Failure) -> Result:
    gained, lost = len(outcome.covered - control.covered), len(control.covered - outcome.covered)
    if failure.right_text:
        before, text, _ = outcome.output.replace(b"\r", b"").partition(failure.right_text)
        is_alike = control.output.replace(b"\r", b"").startswith(before.rpartition(b"\n")[0])
        ending = "right" if text else "same" if outcome.output == control.output else "other"
        return Result(ending, gained, lost, is_alike)
    if not failure.is_expected:
        return result_of(Divergence(outcome.ending, outcome.value, gained, lost))
    is_right = outcome.ending == "probe" and failure.is_expected(outcome.value)
    is_same = (outcome.ending, outcome.value) == (control.ending, control.value)
    return Result("right" if is_right else "same" if is_same else "other", gained, lost)


def weigh(
    candidates: Sequence[Candidate], results: Mapping[Trial, Result], failure: Failure
) -> None:
    """Takes the place of what fewer results said."""
    for candidate in candidates:
        candidate.evidence = {n: s for n, s in candidate.evidence.items() if "undone" not in n}
        facts = {n: f for n, f in candidate.reason.facts.items() if n not in _TOLD}
        candidate.reason = candidate.reason._replace(facts=facts)
    if failure.is_expected or failure.right_text:
        _weigh_values(results, failure)
    else:
        _weigh_progress({candidate.placement.line: candidate for candidate in candidates}, results)


def _weigh_values(results: Mapping[Trial, Result], failure: Failure) -> None:
    """Whatever keeps code from running may leave a zero, so that value says less than another."""
    pairs = sorted(results.items(), key=lambda pair: (pair[1].is_alike_before, -pair[1].lost))
    alike = {
        t.candidate for t, result in pairs if result.ending == "right" and result.is_alike_before
    }
    mending = defaultdict[Candidate, set[str]](set)
    for trial in (trial for trial, result in pairs if result.ending == "right"):
        mending[trial.candidate].add(trial.change)
    mattering = {trial.candidate for trial, result in pairs if result.ending != "same"}
    is_zero = failure.is_expected and failure.is_expected(0)
    name = "undone: right value of zero" if is_zero else "undone: right value"
    for trial, result in pairs:
        candidate = trial.candidate
        candidate.note("undone: value stays", candidate not in mattering)
        if result.ending == "right":
            candidate.note(name)
            candidate.note(f"{name} alone", 1 / len(mending))
            candidate.note("undone: right value by avoiding code", mending[candidate] <= _AVOIDING)
            candidate.note("undone: right value by a number", mending[candidate] <= _NUMBERS)
            candidate.note("undone: right value, losing no code", 1 / (1 + result.lost))
            candidate.note(f"undone: right value with {_FAMILIES.get(trial.change, 'a number')}")
            candidate.note("undone: right value, after the same text", candidate in alike)
            candidate.note(
                "undone: right value, alone after the same text",
                (candidate in alike) / max(len(alike), 1),
            )
            _tell(trial, result)


def _weigh_progress(candidates: Mapping[Line, Candidate], results: Mapping[Trial, Result]) -> None:
    furthest = max((result.progress for result in results.values()), default=0)
    significance = min(1.0, math.log1p(furthest) / math.log(_CONVINCING)) ** 2
    by_line = defaultdict[Candidate, dict[Trial, Result]](dict)
    for trial, result in results.items():
        by_line[trial.candidate][trial] = result
    reached = {line: max(r.progress for r in own.values()) for line, own in by_line.items()}
    ahead = sum(progress > furthest / 2 for progress in reached.values())
    for candidate, own in by_line.items():
        candidate.note("undone: tried")
        earlier = sum(r.lost > _NOTICEABLE and r.ending == "delayed" for r in own.values())
        candidate.note("undone: fails earlier", earlier / len(own))
        share = reached[candidate] / max(furthest, 1) * significance
        candidate.note("undone: progress", share)
        candidate.note("undone: progress alone", share / max(ahead, 1))
        # A change there may only avoid the failing code.
        candidate.note("undone: progress in the backtrace", share * candidate.is_in_backtrace)
        if share > 0.5:
            _tell(*max(own.items(), key=lambda pair: (pair[1].progress, PROMISE[pair[0].change])))
            for neighbour in filter(None, map(candidates.get, beside(candidate.placement.line))):
                neighbour.note("undone: progress beside it", share)
    _weigh_repairs(by_line, furthest)


def _weigh_repairs(by_line: Mapping[Candidate, Mapping[Trial, Result]], furthest: int) -> None:
    """A true repair runs all that any trial ran. A change that skips work also gets to the end."""
    finished = [pair for own in by_line.values() for pair in own.items() if pair[1].is_finished]
    most = max([furthest / 2, *(result.progress for _, result in finished)])
    repairs = defaultdict[Candidate, dict[Trial, float]](dict)
    for trial, result in finished:
        skipped = max(result.lost - _NOTICEABLE, 0) / (3 * _NOTICEABLE + result.gained / 4)
        quality = (result.progress + _NOTICEABLE) / (most + _NOTICEABLE) / (1 + skipped)
        if quality > _PARTIAL_REPAIR:
            repairs[trial.candidate][trial] = quality
    qualities = {candidate: max(own.values()) for candidate, own in repairs.items()}
    for candidate, quality in qualities.items():
        results = by_line[candidate]
        best = [trial for trial, other in repairs[candidate].items() if other > 0.9 * quality]
        candidate.note("undone: finishes", quality)
        candidate.note("undone: finishes alone", quality**4 / sum(q**3 for q in qualities.values()))
        candidate.note("undone: finishes best", quality * (quality / max(qualities.values())) ** 20)
        candidate.note("undone: finishes often", quality * len(best) / (len(results) + 10))
        for trial in best:
            family, lost = _FAMILIES.get(trial.change, "a number"), results[trial].lost
            candidate.note(f"undone: finishes by {family}", quality)
            candidate.note("undone: finishes, losing no code", quality / (1 + lost / 16))
        likeliest = max(best, key=lambda trial: PROMISE[trial.change])
        candidate.note("undone: finishes plausibly", quality * PROMISE[likeliest.change])
        if quality > 0.5:
            _tell(likeliest, results[likeliest])


def _tell(trial: Trial, result: Result) -> None:
    reason = trial.candidate.reason
    told = dict(zip(_TOLD, (trial.change, str(trial.amount), result.ending), strict=True))
    trial.candidate.reason = reason._replace(facts={**reason.facts, **told})
