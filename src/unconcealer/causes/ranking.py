"""Orders the candidates by the weight of their evidence."""

import math
from collections.abc import Iterable, Mapping

from unconcealer.causes.candidates import Candidate
from unconcealer.causes.search import Search
from unconcealer.causes.symptoms.symptom import CRASHES
from unconcealer.causes.weights import WEIGHTS

Ranking = list[tuple[Candidate, float]]

SUSPECTS = 5
_MORE_THAN_LIKELY, _BEYOND_DOUBT = 0.6, 0.9


def score(evidence: Mapping[str, float]) -> float:
    return sum(WEIGHTS.get(name, 0) * strength for name, strength in evidence.items())


def rank(candidates: Iterable[Candidate]) -> Ranking:
    """Best first, each with its share of the suspicion. Of equals, the later step is first."""
    scored = [(candidate, score(candidate.evidence)) for candidate in candidates]
    scored.sort(key=lambda pair: (pair[1], pair[0].placement.step), reverse=True)
    odds = [math.exp(points - scored[0][1]) for _, points in scored]
    total = sum(odds)
    return [(candidate, odd / total) for (candidate, _), odd in zip(scored, odds, strict=True)]


def is_settled(ranked: Ranking) -> bool:
    """Whether no trial could be worth its time."""
    return not ranked or ranked[0][1] > _BEYOND_DOUBT


def is_guess(ranked: Ranking) -> bool:
    """Whether the other lines together are more suspect than the first."""
    return bool(ranked) and ranked[0][1] < 0.5


def is_proven(search: Search, ranked: Ranking) -> bool:
    """Whether the best suspect surely broke a rule, and the failure follows with no decision."""
    violation = search.violation
    if not violation or not ranked or ranked[0][0].finding is not violation:
        return False
    if violation.has_equal_rival:
        return False
    if not violation.is_certain and search.inspection.failure.reason not in CRASHES:
        return False
    is_direct = not violation.node or not violation.node.controls
    return is_direct and ranked[0][1] > (
        _MORE_THAN_LIKELY if violation.is_certain else _BEYOND_DOUBT
    )
