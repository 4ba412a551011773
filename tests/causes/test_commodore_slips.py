"""Everyday mistakes in a C64's programs."""

import pytest

from support.selection import quick_among

CAUSES = {
    "DECIMAL": ("stray_flag", "leaves the decimal mode"),
    "CARRY": ("stray_flag", "takes in a carry"),
    "TESTED_CARRY": ("stray_flag", "takes in a carry"),
    "INLINE_TEXT": ("bad_pointer", "still had its initial value"),
    "UNDER_BASIC": ("rom_switched_in", "leaves the BASIC ROM in"),
    "OPCODE": ("code_overwritten", "wrote over the opcode"),
    "CLOCK": ("rom_variable", "the ROM has written to it in an interrupt"),
    "TABLE": ("bad_pointer", "one byte into an instruction"),
    "HALF_VECTOR": ("torn_access", "only this half of the vector at $0314"),
    "DEVICES_OUT": ("rom_switched_out", "switched I/O out"),
    "CIA_LEFT_ON": ("interrupt_storm", "CIA 1 keeps the interrupt raised"),
    "NINTH_BIT": ("interrupt_disabled", "at line 456, which never comes"),
    "UNREAD": ("interrupt_disabled", "CIA 2 keeps the interrupt raised"),
    "ONE_SHOT": ("interrupt_disabled", "it is in one-shot mode"),
    "MASK_BIT": ("interrupt_disabled", "does not enable its NMI"),
    "HIGH_BYTE": ("endless_loop", "writes $00FC"),
}


@pytest.mark.parametrize("scenario", quick_among(CAUSES, "CARRY"))
def test_the_line_is_named_with_its_reason(debugger, build, scenario):
    debugger.start(built := build("commodore/slips.s", "c64", flags=(f"-D{scenario}",)))
    question = {"why": "total", "expect": 40, "until": "finished"}
    kind, reason = CAUSES[scenario]
    is_hang = kind.startswith(("interrupt", "endless", "rom_switched"))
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
def test_nor_is_it_blamed_for_a_value(debugger, build):
    debugger.start(build("commodore/handler.c", "c64", "-O0"))
    diagnosis = debugger.build_causal_chain(why="total", until="finished", timeout=120)
    assert diagnosis["root_cause"] is None


@pytest.mark.full
def test_the_idioms_of_assembly_are_no_findings(debugger, build):
    debugger.start(build("commodore/slips.s", "c64", flags=("-DIDIOMS",)))
    debugger.continue_execution(until="finished")
    assert debugger.integer("total", 1) == 40
    assert debugger.check_run()["findings"] == []


TRAIL = """#include <stdio.h>
unsigned char columns[8], rows[8], length = 9;
void finished(void) {}
int main(void)
{
    signed char n;
    for (n = length - 1; n > 0; --n)
        columns[n] = columns[n - 1] + 1; /* shift */
    printf("%u", length);
    finished();
    return 0;
}
"""


@pytest.mark.full
def test_a_c_variable_ends_where_the_librarys_data_begins(debugger, build, tmp_path):
    (source := tmp_path / "trail.c").write_text(TRAIL)
    debugger.start(build(source, "c64"))
    diagnosis = debugger.build_causal_chain(why="length", expect=9, until="finished")
    assert diagnosis["summary"] == "`length` is 9, as expected."


@pytest.mark.full
def test_a_c_array_is_known_by_the_address_that_the_line_adds_to(debugger, build, tmp_path):
    (source := tmp_path / "trail.c").write_text(TRAIL)
    debugger.start(built := build(source, "c64"))
    (finding,) = debugger.check_run(until="finished")["findings"]
    assert finding["location"]["line"] == built.line("shift")
    assert "past the end of `_columns`" in finding["event"]


@pytest.mark.full
def test_an_array_does_not_end_with_the_start_up_code_under_it(debugger, build, tmp_path):
    (source := tmp_path / "wide.c").write_text(
        "unsigned char cells[100];\nvoid finished(void) {}\nint main(void)\n{\n"
        "    unsigned char n;\n    for (n = 0; n < 100; ++n)\n        cells[n] = n;\n"
        "    finished();\n    return 0;\n}\n"
    )
    built = build(source, "c64")
    built.path.with_suffix(".lbl").unlink()  # only that has the linker's own symbols
    debugger.start(built)
    assert debugger.check_run(until="finished")["findings"] == []
    diagnosis = debugger.build_causal_chain(why="word(cells + 2)", expect=0x302, until="finished")
    assert diagnosis["summary"].endswith("as expected.")


GAME = """#include <string.h>
unsigned char map[8][10], lives = 44, level = 9;
struct foe { unsigned char x, y; int strength; } foes[6];
char name[4];
unsigned char score;
void finished(void) {}
int main(void)
{
    unsigned char row, column;
    for (row = 0; row < 8; ++row)
        for (column = 0; column < 10; ++column)
            map[row][column] = row + column;
    for (row = 0; row < 6; ++row)
        foes[row].x = 5;
    memcpy(name, "heroes", 6); /* copy */
    finished();
    return 0;
}
"""


@pytest.fixture
def game(debugger, build, tmp_path):
    (source := tmp_path / "game.c").write_text(GAME)
    built = build(source, "c64", "-O0")
    built.path.with_suffix(".lbl").unlink()
    debugger.start(built)
    return built


@pytest.mark.full
def test_a_routine_that_serves_two_arrays_overruns_neither_and_has_its_name(debugger, game):
    (finding,) = debugger.check_run(until="finished")["findings"]
    assert finding["location"]["line"] == game.line("copy")
    assert finding["event"].startswith("_memcpy wrote past the end of `_name`")


@pytest.mark.full
def test_a_c_variable_is_not_widened_to_hold_what_is_expected(debugger, game):
    diagnosis = debugger.build_causal_chain(why="lives", expect=300, until="finished", timeout=120)
    assert diagnosis["chain"][0]["event"] == "`lives` holds 44, not 300"
    assert "`lives` has 8 bits, too few for 300." in diagnosis["notes"]


@pytest.mark.full
def test_a_byte_that_counts_to_300(debugger, build, tmp_path):
    (source := tmp_path / "paint.c").write_text(
        "int main(void)\n{\n    unsigned char cell;\n"
        "    for (cell = 0; cell < 300; ++cell) /* loop */\n"
        "        *(char *)(0xD800 + cell) = 1;\n    return 0;\n}\n"
    )
    debugger.start(built := build(source, "c64", "-O2"))
    cause = debugger.build_causal_chain(timeout=60)["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == ("narrow_counter", built.line("loop"))


@pytest.mark.full
def test_a_text_that_comes_late_is_found(debugger, build):
    debugger.start(build("commodore/slips.s", "c64", flags=("-DLATE",)))
    diagnosis = debugger.build_causal_chain(expect_output="game on", until="finished", timeout=120)
    assert diagnosis["summary"].endswith("as expected.")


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
