"""`check` passes over what a long run repeats, and over nothing else."""

import pytest

from support.sessions import opened, synchronous
from unconcealer.causes.audit.repetition import eventful_spans
from unconcealer.causes.run.code import Code

LATE = [
    ("rv32", "LONG_COPY", "out_of_bounds_write"),
    pytest.param("f0", "LONG_COPY", "out_of_bounds_write", marks=pytest.mark.full),
    pytest.param("m0", "OLD_BLOCK", "out_of_bounds_write", marks=pytest.mark.full),
    pytest.param("m0", "CARRY", "torn_access", marks=pytest.mark.full),
    pytest.param("f0", "CARRY", "torn_access", marks=pytest.mark.full),
]


def monotony(build, scenario, platform):
    return build("firmware/monotony.c", platform, "-Og", (f"-DSCENARIO={scenario}",))


@pytest.mark.full
@pytest.mark.parametrize("platform", ["m3", "rv32", "f1"])
@synchronous
async def test_most_of_a_monotonous_run_is_passed_over(build, platform):
    async with opened(monotony(build, "NONE", platform)) as debugger:
        await debugger.call("continue_execution", until="finished", timeout=300)
        async with debugger.session.timeline.history() as history:
            spans = await eventful_spans(Code(debugger.session.context), history)
        assert spans[0].start == history.start and spans[-1].end == history.now
        assert sum(span.end.time - span.start.time for span in spans) < history.now.time / 2
        assert (await debugger.call("check_run", timeout=300))["findings"] == []


@pytest.mark.parametrize(("platform", "scenario", "kind"), LATE)
def test_a_mistake_in_the_middle_is_found(debugger, build, platform, scenario, kind):
    built = monotony(build, scenario, platform)
    debugger.start(built)
    (finding,) = debugger.check_run(until="finished", timeout=300)["findings"]
    assert (finding["kind"], finding["location"]["line"]) == (kind, built.line(scenario))
