"""What the benchmarks share. Importing it makes the tests' support package importable."""

import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))


def median_ms(action, times=200):
    spans = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        spans.append(1000 * (time.perf_counter() - began))
    return statistics.median(spans)


def in_turn(ours, baseline, rounds=7, summary=statistics.median):
    """A summary of each, taken alternately, because a shared machine's speed drifts."""
    pairs = [(ours(), baseline()) for _ in range(rounds)]
    return [summary(side) for side in zip(*pairs, strict=True)]


def row(name, ours, baseline, unit="ms"):
    print(f"{name:58}{ours:10.2f}{baseline:10.2f} {unit:9}{ours / baseline:6.2f}x", flush=True)


def value(server, tool, /, **arguments):
    result = server.call(tool, **arguments)
    assert not result.get("isError"), result
    return result["structuredContent"]
