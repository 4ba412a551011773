"""Textbook mistakes, each with the reason that is given for it."""

import pytest

from support.reports import MISTAKES, reports
from support.selection import quick_among

PROGRAMS = reports(MISTAKES)
REASONS = {
    "alarm_never_raised": "a copy gives the expected value",
    "blink_at_rollover": "only one of them has wrapped round",
    "claimed_twice": "claim tested `busy`, and on_tick changed it",
    "cleared_callback": "notify tested `callback`, and on_tick changed it",
    "drained_level": "excess tested `level`, and on_tick changed it",
    "flag_cleared_late": "clears a flag in `ready` that on_tick has raised",
    "member_left_out": "nothing has set the field at offset 8 of `port`",
}
BUILDS = [f"{name}-{p}" for name, program in PROGRAMS.items() for p in program.platforms]


@pytest.mark.parametrize("name", quick_among(BUILDS, "cleared_callback-m3", "blink_at_rollover-m3"))
def test_the_line_is_named_with_its_reason(debugger, tmp_path, name):
    name, platform = name.split("-")
    program = PROGRAMS[name]
    debugger.start(program.build(platform, tmp_path))
    cause = debugger.build_causal_chain(timeout=300, **program.question)["root_cause"]
    assert cause["location"]["line"] in program.guilty_lines
    assert REASONS[name] in cause["event"]


@pytest.mark.full
@pytest.mark.parametrize("name", PROGRAMS)
def test_the_corrected_program_is_right_and_is_not_accused(debugger, tmp_path, name):
    program = PROGRAMS[name]
    debugger.start(program.build("m3", tmp_path, corrected=True))
    assert debugger.continue_execution(until="finished", timeout=300)["reason"] == "breakpoint"
    assert debugger.check_run()["findings"] == []
    if program.variable:
        assert debugger.integer(program.variable) == int(program.expected)
        assert debugger.build_causal_chain(why=program.variable)["root_cause"] is None
