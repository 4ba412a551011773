"""libstdc++'s containers and exceptions, in an imitation that has its names and layouts."""

import pytest

from support.selection import quick_among
from unconcealer.core.toolchains import is_toolchain_file


def library(build, scenario, level="-Og"):
    unwinders = (f"-Wl,--defsym=__aeabi_unwind_cpp_pr{n}=0" for n in range(2))
    flags = (f"-DSCENARIO={scenario}", *unwinders)
    return build("languages/library.cpp", "m3", level, flags)


NOTES = {
    "THROWN": 'The exception is Overrange("level is too high").',
    "UNSET": "The C++ library raised std::bad_function_call.",
}


@pytest.mark.parametrize("level", quick_among(["-Og", "-O0"], "-Og"))
@pytest.mark.parametrize("scenario", quick_among(NOTES, "THROWN"))
def test_an_exception_is_named_and_put_on_the_line_that_raised_it(debugger, build, scenario, level):
    debugger.start(built := library(build, scenario, level))
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["line"]) == ("assertion", built.line(scenario))
    assert stop["notes"][0].endswith(NOTES[scenario])
    diagnosis = debugger.build_causal_chain(timeout=60)
    assert diagnosis["root_cause"]["location"]["line"] == built.line(scenario)
    assert "assertion" not in diagnosis["chain"][0]["event"]


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O0", "-Og", "-O2"])
def test_a_loop_that_reads_on_out_of_memory_is_stuck(debugger, build, level):
    debugger.start(built := library(build, "EMPTY", level))
    cause = debugger.build_causal_chain(timeout=10)["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == ("out_of_bounds_read", built.line("EMPTY"))


def test_containers_take_subscripts_and_tell_their_sizes(debugger, build):
    debugger.start(library(build, "NONE"))
    debugger.continue_execution(until="finished")
    values = {
        "channels[1].gain": "5",
        "channels[channels.size() - 1].taps[2]": "8",
        "-channels[0].taps.size() * -2": "6",
        "selected->size()": "2",
        "selected[0][1].gain": "5",
        "storage[1].taps[0]": "6",
        '"a[1"[1] == 91': "true",
    }
    assert {text: debugger.evaluate(expression=text)["value"] for text in values} == values
    assert "never called" in debugger.failure("build_causal_chain", why="scale(1)")


@pytest.mark.parametrize(
    ("file", "is_theirs"),
    [
        ("/usr/lib/gcc/arm-none-eabi/12.2.1/include/unwind-arm-common.h", True),
        ("/build/gcc/include/unwind.h", True),
        ("/usr/lib/llvm-14/lib/clang/14.0.6/include/arm_acle.h", True),
        ("/home/a/lamp/include/board.h", False),
        ("/home/a/lamp/gcc/app/include/board.h", False),
    ],
)
def test_a_compiler_s_own_headers_are_not_the_programmer_s(file, is_theirs):
    assert is_toolchain_file(file) == is_theirs
