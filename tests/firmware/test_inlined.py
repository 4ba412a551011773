"""Steps and breakpoints, where the compiler has inlined, cloned or merged code."""

import pytest

from support import building

PROGRAM = """volatile int port, total;
static inline __attribute__((always_inline)) void put(int value)
{
    port = value; /* inner */
    port = 0;
}
__attribute__((noipa)) void send(int word)
{
    total++; /* first */
    put(word); /* low */
    put(word >> 8); /* high */
    total++; /* last */
}
int main(void) { send(0x1234); for (;;); }
"""


@pytest.fixture(params=["m3 gcc", pytest.param("rv32 clang", marks=pytest.mark.full)])
def program(request, debugger, tmp_path):
    (source := tmp_path / "send.c").write_text(PROGRAM)
    platform, compiler = request.param.split()
    built = building.build(source, platform, tmp_path, "-O0", clang=compiler == "clang")
    debugger.start(built)
    debugger.continue_execution(until=f"send.c:{built.line('first')}")
    return built


def place(reply):
    return reply["location"]["function"], reply["location"]["line"]


def test_a_step_over_stays_in_the_caller(debugger, program):
    for marker in ("low", "high", "last"):
        assert place(debugger.step_over()) == ("send", program.line(marker))
        frames = debugger.backtrace()["frames"]
        assert [frame["function"] for frame in frames[:2]] == ["send", "main"]
        assert [local["name"] for local in debugger.list_locals()["locals"]] == ["word"]


def test_a_step_goes_in_and_a_step_out_comes_back(debugger, program):
    debugger.step_over()
    assert place(debugger.step()) == ("put", program.line("inner"))
    assert place(debugger.step_out())[0] == "send"
    assert place(debugger.step_out())[0] == "main"


def test_a_line_back_stays_in_the_caller(debugger, program):
    debugger.step_over(count=3)
    for marker in ("high", "low", "first"):
        assert place(debugger.step_back(lines=True)) == ("send", program.line(marker))


def test_a_step_out_leaves_the_chosen_frame(debugger, program):
    debugger.continue_execution(until="put")
    assert place(debugger.step_out(frame=1))[0] == "main"


@pytest.fixture(params=["m3 gcc", "rv32 gcc", "m3 clang"])
def calls_first(request, debugger, tmp_path):
    """Both `send` and each of its first lines begin with an inlined call."""
    (source := tmp_path / "send.c").write_text(PROGRAM.replace("total++; /* first */", ""))
    platform, compiler = request.param.split()
    debugger.start(
        built := building.build(source, platform, tmp_path, "-O2", clang=compiler == "clang")
    )
    return built


@pytest.mark.full
def test_a_breakpoint_stops_in_the_function_that_it_names(debugger, calls_first):
    made = debugger.set_breakpoint(location="send", condition="word == 0x1234")
    assert place(made) == place(debugger.continue_execution()) == ("send", calls_first.line("low"))
    assert debugger.evaluate(expression="word")["value"] == "4660"
    assert place(debugger.step()) in [("put", calls_first.line("inner") + n) for n in (0, 1)]
    debugger.step(instruction=True)
    assert place(debugger.reverse_continue()) == place(made)
    assert debugger.backtrace()["frames"][0]["function"] == "send"


@pytest.mark.full
def test_a_run_to_a_line_stops_in_front_of_its_inlined_call(debugger, calls_first):
    line = calls_first.line("high")
    assert place(debugger.continue_execution(until=f"send.c:{line}")) == ("send", line)
    assert [local["name"] for local in debugger.list_locals()["locals"]] == ["word"]


@pytest.mark.full
def test_a_files_name_means_the_programs_own_before_the_compilers(debugger, tmp_path):
    (theirs := tmp_path / "library/core/src").mkdir(parents=True)
    (theirs / "send.c").write_text("int other(int a)\n{\n    return a + 1;\n}\n")
    (source := tmp_path / "send.c").write_text(PROGRAM)
    debugger.start(building.build(source, "m3", tmp_path, "-O0", flags=(theirs / "send.c",)))
    assert place(debugger.set_breakpoint(location="send.c:4")) == ("put", 4)
    assert place(debugger.set_breakpoint(location="src/send.c:3")) == ("other", 3)


OPTIMISED = """#include <setjmp.h>
volatile int port;
jmp_buf start;
int put(int value) { return port = value; }
int (*volatile putter)(int) = put;
__attribute__((noinline)) static int scale(int value, int factor, int unused)
{
    return port = value * factor;
}
__attribute__((noinline)) void give_up(void) { longjmp(start, 1); }
__attribute__((noinline)) void choose(int key)
{
    switch (key) {
    case 0: port = 3; break;
    case 1: port = 5; port = 1; break;
    case 2: port = 7; port = 1; break;
    case 3: port = 9; break;
    }
}
__attribute__((noinline)) void finished(void) { for (;;) port = 0; }
int main(void)
{
    put(1); /* first */
    putter(2); /* second */
    scale(port, 7, 0); /* third */
    choose(port & 3); /* fourth */
    if (!setjmp(start))
        give_up(); /* jump */
    finished();
}
"""


@pytest.fixture(params=["m3 gcc", "rv32 gcc", "m3 clang"])
def optimised(request, debugger, tmp_path):
    (source := tmp_path / "main.c").write_text(OPTIMISED)
    platform, compiler = request.param.split()
    debugger.start(
        built := building.build(source, platform, tmp_path, "-O2", clang=compiler == "clang")
    )
    return built


@pytest.mark.full
@pytest.mark.parametrize(("function", "calls"), [("put", 2), ("scale", 1)])
def test_a_breakpoint_is_on_each_copy_of_its_function(debugger, optimised, function, calls):
    debugger.set_breakpoint(location=function)
    stops = [debugger.continue_execution(until="finished") for _ in range(calls + 1)]
    assert [stop["location"]["function"] for stop in stops] == [function] * calls + ["finished"]


@pytest.mark.full
def test_steps_stop_only_at_lines(debugger, optimised):
    debugger.continue_execution(until="choose")
    while (location := debugger.step_over()["location"])["function"] == "choose":
        assert "line" in location


@pytest.mark.full
def test_no_line_is_skipped_on_the_way_back(debugger, optimised):
    debugger.continue_execution(until=f"main.c:{optimised.line('fourth')}")
    for marker in ("third", "second"):
        assert place(debugger.step_back(lines=True)) == ("main", optimised.line(marker))


@pytest.mark.full
def test_a_step_over_a_call_ends_where_that_jumps_back(debugger, optimised):
    debugger.continue_execution(until=f"main.c:{optimised.line('jump')}")
    stop = debugger.step_over()
    assert (stop["reason"], stop["location"]["function"]) == ("step", "main")
