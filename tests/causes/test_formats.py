"""Formats that do not fit their arguments, or the C library."""

import pytest

from support.building import PROGRAMS
from unconcealer.runtimes.formats import words_taken

PROGRAM = """#include "console.h"
volatile float level = 2.5f;
volatile long long uptime = 77;
volatile int channel = 3;
NOINLINE int noisy(void) { return level * 3 / channel; }
int main(void) {
    char text[40];
    channel = noisy() + 1;
    %s; /* call */
    finished();
}"""
CASES = {
    "float for int": ('print("level %d\\n", level)', "level 2", "sizes that `%d` take"),
    "long long for int": ('print("time %d\\n", uptime)', "time 77", "sizes that `%d` take"),
    "too few": ('noisy(); print("pair %d %d\\n", channel)', "pair 3 12345", "fewer arguments"),
    "no floats": ('print("level %.1f V\\n", level)', "level 2.5", "-u _printf_float"),
    "no long long": ('print("time %lld\\n", uptime)', "time 77", "the length in `%lld`"),
}


def test_a_wide_argument_begins_at_an_even_word():
    assert words_taken("%d%% of %*s is %f", 1, 4) == {1, 2, 3, 4, 5}
    assert words_taken("%llu %c", 1, 4) == {2, 3, 4}
    assert words_taken("%llu %c", 1, 8) == {1, 2}


def explained(debugger, build, folder, call, right, platform="m3"):
    (source := folder / "report.c").write_text(PROGRAM % call)
    flags = (f"-I{PROGRAMS / 'applications'}",)
    debugger.start(built := build(source, platform, "-Og", flags))
    diagnosis = debugger.build_causal_chain(expect_output=right, until="finished", timeout=300)
    return built, diagnosis


@pytest.mark.full
@pytest.mark.parametrize("case", CASES)
def test_the_call_is_named_with_its_format(debugger, build, tmp_path, case):
    call, right, reason = CASES[case]
    built, diagnosis = explained(debugger, build, tmp_path, call, right)
    cause = diagnosis["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == ("bad_format", built.line("call"))
    assert reason in cause["event"]


@pytest.mark.full
def test_a_formatter_of_the_programs_own_may_know_more(debugger, build, tmp_path):
    (source := tmp_path / "own.c").write_text("""#include "console.h"
volatile long long uptime = 77;
NOINLINE void tell(const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    long long number = va_arg(rest, long long);
    va_end(rest);
    print("%c%c%c\\n", format[0], '0' + (int)(number / 10), '0' + (int)(number % 10));
    __asm__ volatile("");
}
int main(void) { tell("t%lld", uptime); finished(); }""")
    debugger.start(build(source, "m3", "-Og", (f"-I{PROGRAMS / 'applications'}",)))
    diagnosis = debugger.build_causal_chain(why_output="t77", until="finished", timeout=300)
    assert diagnosis["chain"]
    assert diagnosis["root_cause"] is None


@pytest.mark.full
@pytest.mark.parametrize("platform", ["m3", "rv32"])
@pytest.mark.parametrize(
    "arguments", ["channel, noisy()", "noisy(), 70 % channel", "1, 2, 3", "1, (int)(uptime % 1000)"]
)
def test_a_format_that_fits_is_not_blamed(debugger, build, tmp_path, platform, arguments):
    call = f'print("pair %d %d\\n", {arguments})'
    _, diagnosis = explained(debugger, build, tmp_path, call, "pair 9 9", platform)
    assert diagnosis["suspects"]
    assert "bad_format" not in [suspect["kind"] for suspect in diagnosis["suspects"]]


@pytest.mark.full
def test_a_register_that_only_served_as_an_index_is_no_argument(debugger, build, tmp_path):
    index = '__asm__ volatile("movs r2, #0; ldrsh r3, [%0, r2]" :: "l"(&channel) : "r2", "r3")'
    call = f'static volatile int kept; {index}; print("level %d\\n", kept = channel + 1)'
    _, diagnosis = explained(debugger, build, tmp_path, call, "level 99")
    assert diagnosis["suspects"]
    assert "bad_format" not in [suspect["kind"] for suspect in diagnosis["suspects"]]
