"""Sums outcomes up as Markdown."""

import statistics

from real.changes import KINDS

_TITLES = {"crash": "Crashes", "assertion": "Failed assertions", "hang": "Hangs"}
_COLUMNS = {
    "Changed line first": lambda outcome: outcome.is_first,
    "Among the suspects": lambda outcome: outcome.is_suspected,
    "Proven and wrong": lambda outcome: outcome.is_proven_and_wrong,
    "No answer": lambda outcome: not outcome.cause,
    "In GDB's backtrace": lambda outcome: outcome.is_in_backtrace,
}


def tables(outcomes):
    parts = [
        _table(title, failed)
        for failure, title in _TITLES.items()
        if (failed := [outcome for outcome in outcomes if outcome.failure == failure])
    ]
    if left_out := sum(not outcome.failure for outcome in outcomes):
        parts.append(f"Left out, as they did not run to a failure: {left_out}")
    return "\n\n".join(parts)


def _table(title, outcomes):
    groups = {
        **{f"`{kind}`": [o for o in outcomes if o.mutant.kind == kind] for kind in KINDS},
        "Tuning": [o for o in outcomes if not o.mutant.held_out],
        "Held out": [o for o in outcomes if o.mutant.held_out],
        "All": outcomes,
    }
    head = [title, "Mutants", *_COLUMNS, "Median"]
    rows = [head, ["---"] * len(head), *(_row(*group) for group in groups.items() if group[1])]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(name, outcomes):
    counts = (sum(map(applies, outcomes)) for applies in _COLUMNS.values())
    shares = (f"{count} ({count / len(outcomes):.0%})" for count in counts)
    median = statistics.median(outcome.seconds for outcome in outcomes)
    return [name, str(len(outcomes)), *shares, f"{median:.1f} s"]
