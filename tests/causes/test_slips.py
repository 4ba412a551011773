"""Slips whose line has no code of its own, or several copies, or leaves only a stale byte."""

import pytest

from support.selection import quick_among

REASONS = {
    "inlined_free": "in announce: the block",
    "unterminated": "has 12 bytes, but strcmp read",
    "short_copy": "memcpy stopped just short of `banner[7]`",
    "inlined_test": "a copy runs to its end",
}
# picolibc clears each block with its padding, which ends any string.
BUILDS = [f"{slip} {platform}" for slip in REASONS for platform in ("m3", "rv32")]
BUILDS.remove("unterminated rv32")


@pytest.mark.parametrize("name", quick_among(BUILDS, "inlined_free m3"))
def test_the_line_with_the_slip_is_named_with_its_reason(debugger, build, name):
    slip, platform = name.split()
    debugger.start(built := build("history/slips.c", platform, "-Og", (f"-DSCENARIO={slip}",)))
    diagnosis = debugger.build_causal_chain(timeout=120)
    # With GCC 14, the call that gives the short size comes before the allocation.
    best = diagnosis["suspects"][: 2 if slip == "unterminated" else 1]
    found = {suspect["location"]["line"]: suspect for suspect in best}[built.line(slip)]
    assert REASONS[slip] in f"in {found['location']['function']}: {found['event']}"


UNRESTORED = {"slot": "is_taken` changed", "nesting": "left `depth` changed"}
WAYS_OUT = [f"{slip} {board}" for slip in UNRESTORED for board in ("m3 -Og", "m3 -O0", "rv32 -Og")]


@pytest.mark.parametrize("name", quick_among(WAYS_OUT, "slot m3 -Og"))
def test_the_way_out_that_does_not_put_a_variable_back_is_named(debugger, build, name):
    slip, platform, level = name.split()
    debugger.start(built := build("history/unrestored.c", platform, level, (f"-DSCENARIO={slip}",)))
    cause = debugger.build_causal_chain(timeout=60)["root_cause"]
    assert (cause["location"]["line"], cause["confidence"]) == (built.line(slip), "likely")
    assert UNRESTORED[slip] in cause["event"]


@pytest.mark.full
@pytest.mark.parametrize("scenario", ["backlog", "reservation"])
def test_a_count_that_is_meant_to_be_left_higher(debugger, build, scenario):
    debugger.start(build("history/unrestored.c", "m3", "-Og", (f"-DSCENARIO={scenario}",)))
    suspects = debugger.build_causal_chain(timeout=60)["suspects"]
    assert suspects
    assert not [suspect for suspect in suspects if "put it back" in suspect["event"]]
