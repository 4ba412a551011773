"""Slips that only a changed value mends, and the bare core that tries such changes."""

import pytest

from support.building import CHIPS, PLATFORMS, scenarios_of
from support.selection import quick_among
from support.sessions import opened, synchronous
from unconcealer.core.rerun import Edit, Timing, Variant

REPAIRS = {
    "no_terminator": "with 1 added to one of its values",
    "other_variable": "with another variable for one that it uses",
    "no_factor": "with one of its values multiplied by 2",
}
CORES = [name for name in (*PLATFORMS, *CHIPS) if name != "sifive_u"]
LIMIT = 1_000_000


@pytest.fixture
def scenario(build):
    def built(name, platform, optimise="-Og"):
        number = scenarios_of("history/variants.c").index(name)
        return build("history/variants.c", platform, optimise, (f"-DSCENARIO={number}",))

    return built


CASES = [f"{slip} {platform}" for slip in REPAIRS for platform in ("m3", "rv32")]
CASES += [f"no_terminator {platform}" for platform in CORES if platform not in ("m3", "rv32")]


@pytest.mark.parametrize(
    "name", quick_among(CASES, "no_terminator m3", "other_variable rv32", "no_factor m3")
)
def test_the_line_is_named_with_the_change_that_mends_it(debugger, scenario, name):
    slip, platform = name.split()
    debugger.start(built := scenario(slip, platform))
    cause = debugger.build_causal_chain(timeout=120)["root_cause"]
    assert cause["location"]["line"] == built.line(slip)
    assert f"{REPAIRS[slip]}, a copy runs to its end" in cause["event"]


@pytest.mark.parametrize(
    ("name", "platform"), [("waits_for_ticks", "m3"), ("reads_cycles", "rv32")]
)
def test_a_run_that_needs_time_to_pass_is_left_to_the_emulator(debugger, scenario, name, platform):
    debugger.start(built := scenario(name, platform))
    suspects = debugger.build_causal_chain(timeout=120)["suspects"]
    assert built.line("other_variable") in [each["location"]["line"] for each in suspects]
    assert not any(each["location"]["function"] == "wait_ticks" for each in suspects)
    assert not any("another variable" in each["event"] for each in suspects)


@pytest.mark.parametrize("platform", quick_among(["m3", "m0", "m33", "rv32", "rv64"], "m3", "rv32"))
@synchronous
async def test_a_variant_ends_the_same_whatever_came_before(scenario, platform):
    async with opened(scenario("no_factor", platform, "-O2")) as debugger:
        (core,) = await debugger.session.bare_cores({}, 1)
        assert core.run_unchanged(LIMIT)[0] == "assertion"
        first, second, *_ = debugger.session.context.architecture.argument_registers

        def timed(function, register, addend):
            at = debugger.address(function)
            edit = Edit(at, Timing.BEFORE, register, register, 1, addend)
            return core.first_time(at), Variant(edits=(edit,))

        variants = [
            timed("reserve", first, 0),
            timed("reserve", first, 0x70000000),
            timed("fill", second, 2),
            timed("weighted", second, 0),
        ]
        found = list(core.run_variants(variants, LIMIT))
        assert found[0] == found[3] == ("assertion", 0, 0, 0)
        assert found[1].ending == "fault" and found[1].lost > found[1].gained
        for variant, divergence in zip(variants[::-1], found[::-1], strict=True):
            assert list(core.run_variants([variant], LIMIT)) == [divergence]


ENDINGS = {
    "m3": {
        "semihost(0x18, (void *)0x20026)": ("exit", 0),
        "semihost(0x18, 0)": ("exit", 1),
        "semihost(0x20, (unsigned[]){0x20026, 3})": ("exit", 3),
        "for (;;);": ("idle", 0),
        "(*(void (**volatile)(void))12)()": ("fault", 0),
    },
    "rv32": {
        "semihost(0x20, (unsigned[]){0x20026, 0})": ("exit", 0),
        "*(volatile int *)0x100000 = 0x5555": ("exit", 0),
        "*(volatile int *)0x100000 = 0x23333": ("exit", 2),
        "*(volatile int *)0x100000 = 0x7777": ("fault", 0),
    },
}


@pytest.mark.parametrize(
    ("platform", "statement"), [(name, each) for name, own in ENDINGS.items() for each in own]
)
@synchronous
async def test_a_bare_core_tells_how_a_program_ends(build, platform, statement, tmp_path):
    source = tmp_path / "hosted.c"
    source.write_text(
        f'#include "{build("counter.c", platform).source.parent}/firmware/io.h"\n'
        '#pragma GCC diagnostic ignored "-Warray-bounds"\n'
        "NOINLINE void printed(void) { ticks++; }\n"
        f'int main(void) {{ semihost(0x04, "bye"); printed(); {statement}; ticks++; }}\n'
    )
    async with opened(build(source, platform)) as debugger:
        (core,) = await debugger.session.bare_cores({}, 1)
        core.run_unchanged(LIMIT)
        time = core.first_time(debugger.address("printed"))
        (found,) = core.run_variants([(time, Variant())], LIMIT)
        assert found[:2] == ENDINGS[platform][statement]
