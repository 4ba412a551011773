"""Stepping over calls that were inlined."""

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
