"""A program's mistakes in the use of a library, which has pools of its own."""

import pytest

from support.selection import quick_among

pytestmark = [
    pytest.mark.parametrize("level", quick_among(["-Og", "-O2"], "-Og")),
    pytest.mark.parametrize("platform", quick_among(["m3", "rv32"], "m3")),
]


@pytest.fixture
def started(debugger, build, platform, level):
    def start(case, *flags):
        built = build("history/middleware.c", platform, level, (f"-DCASE={case}", *flags))
        debugger.start(built)
        return built

    return start


def test_too_great_a_length_is_the_caller_s_mistake(debugger, started):
    built = started("LONG_LENGTH")
    cause = debugger.build_causal_chain()["root_cause"]
    assert cause["location"]["line"] == built.line("LONG_LENGTH")
    assert cause["event"].startswith("receive wrote past the end of `command.line`")
    assert cause["evidence"]["given_length"] == "20"


def test_lwip_s_pools_are_checked(debugger, started):
    built = started("EARLY_FREE")
    found = [(each["kind"], each["location"]["line"]) for each in debugger.check_run()["findings"]]
    assert found == [("use_after_free", built.line("EARLY_FREE"))]


@pytest.mark.parametrize("flags", [(), ("-DUNNAMED",)])
def test_no_size_is_guessed_from_a_pool_s_number_or_a_doubtful_move(debugger, started, flags):
    started("SOUND", *flags)
    assert debugger.check_run()["findings"] == []
    assert debugger.build_causal_chain(why="total", until="report")["root_cause"] is None
