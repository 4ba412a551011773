"""Textbook mistakes, each with the reason that is given for it."""

import pytest

from support.reports import MISTAKES, reports
from support.selection import quick_among

PROGRAMS = reports(MISTAKES)
REASONS = {
    "about_the_target": "meets the same values over and over",
    "address_of_pointer": "start gave away the address",
    "alarm_never_raised": "a copy gives the expected value",
    "answer_wiped": "after PendSV_Handler has answered",
    "base_case_passed": "descend recursed",
    "counter_and_ticks": "both had changed by then",
    "blink_at_rollover": "only one of them has wrapped round",
    "block_by_number": "the block allocated here has 4 bytes",
    "bonus_assigned": "values that add up to the right one",
    "break_left_out": "runs straight on",
    "byte_index_in_frame": "fits in this counter's 8 bits",
    "bytes_reversed": "with its bytes reversed",
    "checksum_never_started": "used `sum`, which was never set",
    "claimed_twice": "claim tested `busy`, and on_tick changed it",
    "cleared_callback": "notify tested `callback`, and on_tick changed it",
    "continue_before_step": "always goes this way",
    "copy_cut_by_handler": "had copied part of `samples`",
    "count_cleared_after_call": "main reset `clicks`",
    "delay_in_handler": "debounce waits here in a handler",
    "division_first": "drops the remainder",
    "drained_level": "excess tested `level`, and on_tick changed it",
    "entry_of_moved_table": "main used the block",
    "even_steps": "gone past",
    "fade_to_one": "when a float is exactly 1,",
    "field_set_again": "bits 0x30 stay set",
    "first_difference": "read before the start of `trace.levels`",
    "flag_cleared_late": "clears a flag in `ready` that on_tick has raised",
    "flag_hidden": "hides `has_ticked`",
    "fraction_of_integers": "charge divides",
    "global_hidden": "hides `zero_point`",
    "index_long_before_item": "set `next` before it had stored `items[",
    "leftover_in_member": "`port.on_error`",
    "length_below_header": "wrote past the end of `payload`",
    "lock_in_handler": "which the code that it interrupted holds",
    "masked_and_inlined": "post left by this way",
    "masked_bit_awaited": "no value masked with 0x4",
    "masked_bit_untested": "left its test out",
    "mean_by_sizeof": "takes -220 as unsigned",
    "mean_of_shares": "drops the remainder",
    "member_left_out": "nothing has set `port.parity_bits`",
    "middle_kept": "no longer changes anything",
    "next_of_closed": "main used the block",
    "number_as_name": "read past the end of `modes.names`",
    "opcode_off_by_one": "read past the end of `menu.commands`",
    "other_bit_awaited": "wants yet another value",
    "pin_past_word": "32 bits by 35 places",
    "port_in_network_order": "wants those bytes in reverse: 0x0035",
    "product_before_division": "computed 3460297500",
    "pulses_cleared_late": "poll reset `pulses`",
    "section_ended_midway": "record let interrupts in",
    "request_before_data": "set `is_ready` before it had stored `packet[",
    "ring_shortened": "enqueue stored",
    "shared_text": "calls a routine that the program was in",
    "short_total": "in 16 bits",
    "signed_total": "in 16 bits",
    "size_of_pointer": "save stopped just short of `eeprom[4]`",
    "timer_armed_twice": "ring",
    "tokens_shared": "_strtok_last` while the interrupted code",
    "total_overwritten": "values that add up to the right one",
    "unsigned_countdown": "counts down with no test",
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
@pytest.mark.parametrize(
    ("platform", "words"), [("m3", "made 0x0000001f, which"), ("rv32", "failure, comparing")]
)
def test_a_suspect_with_nothing_against_it_says_what_it_did(debugger, tmp_path, platform, words):
    program = PROGRAMS["bonus_assigned"]
    debugger.start(program.build(platform, tmp_path, corrected=True))
    diagnosis = debugger.build_causal_chain(timeout=300, **program.question | {"expect": "7"})
    told = " ".join(suspect["event"] for suspect in diagnosis["suspects"])
    assert words in told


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
