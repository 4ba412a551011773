"""Everyday mistakes in a C64's programs."""

import pytest

from support.selection import quick_among

CAUSES = {
    "DECIMAL": ("stray_flag", "leaves the decimal mode"),
    "CARRY": ("stray_flag", "takes in a carry"),
    "CLOCK": ("rom_variable", "the ROM has written to it in an interrupt"),
    "TABLE": ("bad_pointer", "one byte into an instruction"),
    "HALF_VECTOR": ("torn_access", "only this half of the vector at $0314"),
    "DEVICES_OUT": ("rom_switched_out", "switched I/O out"),
    "CIA_LEFT_ON": ("interrupt_storm", "CIA 1 keeps the interrupt raised"),
    "NINTH_BIT": ("interrupt_disabled", "IRQ is off"),
    "HIGH_BYTE": ("endless_loop", "writes $00FC"),
}


@pytest.mark.parametrize("scenario", quick_among(CAUSES, "CARRY"))
def test_the_line_is_named_with_its_reason(debugger, build, scenario):
    debugger.start(built := build("commodore/slips.s", "c64", flags=(f"-D{scenario}",)))
    question = {"why": "total", "expect": 40, "until": "finished"}
    kind, reason = CAUSES[scenario]
    is_hang = scenario in ("DEVICES_OUT", "CIA_LEFT_ON", "NINTH_BIT", "HIGH_BYTE")
    cause = debugger.build_causal_chain(**({} if is_hang else question), timeout=120)["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == (kind, built.line(scenario))
    assert reason in cause["event"]


@pytest.mark.full
@pytest.mark.parametrize("scenario", CAUSES)
def test_the_corrected_program_is_not_accused(debugger, build, scenario):
    debugger.start(build("commodore/slips.s", "c64", flags=(f"-D{scenario}", "-DFIXED")))
    assert debugger.check_run(until="finished")["findings"] == []


@pytest.mark.full
@pytest.mark.parametrize("scenario", ["CLOCK", "TABLE"])
def test_check_needs_no_question(debugger, build, scenario):
    debugger.start(built := build("commodore/slips.s", "c64", flags=(f"-D{scenario}",)))
    (finding,) = debugger.check_run(until="finished")["findings"]
    assert finding["location"]["line"] == built.line(scenario)


@pytest.mark.full
def test_a_handler_that_puts_the_zero_page_back_loses_no_update(debugger, build):
    debugger.start(build("commodore/handler.c", "c64", "-O0"))
    assert debugger.check_run(until="finished")["findings"] == []


@pytest.mark.full
def test_a_jump_in_place_of_a_call(debugger, build):
    debugger.start(built := build("commodore/slips.s", "c64", flags=("-DJUMP",)))
    cause = debugger.build_causal_chain(expect_output="game on", timeout=60)["root_cause"]
    assert cause["location"]["line"] == built.line("JUMP")


ALARMS = {
    "alarm.c": """#include <stdio.h>
unsigned char level = 3;
int main(void)
{
    if (level > 3) /* test */
        puts("too high");
    return 0;
}
""",
    "alarm.s": """start:  lda level
        cmp #4
        bcc done ; test
        ldx #0
print:  lda text,x
        beq done
        jsr $FFD2
        inx
        bne print
done:   rts
level:  .byte 3
text:   .byte "too high", 0
""",
}


@pytest.mark.full
@pytest.mark.parametrize("name", ALARMS)
def test_a_missing_text_leads_to_the_test_that_avoided_it(debugger, build, tmp_path, name):
    (source := tmp_path / name).write_text(ALARMS[name])
    debugger.start(built := build(source, "c64"))
    cause = debugger.build_causal_chain(expect_output="too high", timeout=60)["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == ("missing_output", built.line("test"))


@pytest.mark.full
def test_a_call_through_a_bad_pointer_is_not_overwritten_code(debugger, build, tmp_path):
    (source := tmp_path / "hook.c").write_text(
        "void (*hook)(void);\nint main(void)\n{\n"
        "    hook = (void (*)(void))0x4000; /* set */\n"
        "    *(char *)0x4000 = 2;\n    hook();\n    return 0;\n}\n"
    )
    debugger.start(built := build(source, "c64", "-O0"))
    diagnosis = debugger.build_causal_chain(timeout=60)
    cause = diagnosis["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == ("bad_pointer", built.line("set"))
    # The variables lie over the start-up code, whose lines are not theirs.
    assert all(link["location"]["file"].endswith("hook.c") for link in diagnosis["suspects"])
