"""Correct code that has the shape of a known mistake."""

import pytest

pytestmark = pytest.mark.full

HEAD = '#include "board.h"\nNOINLINE void finished(void) { for (;;) ; }\n'
VALUES = {
    "a setting that is raised after a wait": (
        """volatile int is_on, power = 2, result;
void on_tick(void) { if (is_on) result += power * 3; }
NOINLINE void start(void) { is_on = 1; wait_ticks(1); power = 9; }
int main(void) { timer_start(); start(); finished(); }""",
        "2",
        "before it had stored",
    ),
    "a value that is cleared and then worked out": (
        """volatile int result, wanted = 8, measured = 5;
int main(void) {
    result = 0;
    result = wanted - measured;
    finished();
}""",
        "0",
        "runs straight on",
    ),
    "a value that is moved back to a slot which a handler has used since": (
        """volatile int slot = 5, shelf, result;
void on_tick(void) { if (ticks < 3) slot = 100 + ticks; }
int main(void) {
    shelf = slot;
    timer_start();
    while (ticks < 6) ;
    for (volatile int n = 0; n < 200; n++) ;
    *(&slot + result) = shelf;
    result = slot;
    finished();
}""",
        "6",
        "back after",
    ),
    "padding that is copied with its struct": (
        """#include <string.h>
struct sample { uint16_t number; uint8_t channel; uint32_t value; };
uint8_t wire[12];
volatile int size = 1, result;
NOINLINE void send(void) {
    struct sample s;
    s.number = 1, s.channel = 2, s.value = 3;
    for (int n = 0; n < 8; n++) memcpy(wire + 1 + n, (char *)&s + n, size);
}
int main(void) { send(); result = wire[3] | wire[4] << 8; finished(); }""",
        "3",
        "offset 3 of `s`",
    ),
    "a dividend that is shifted up as far as it goes": (
        """volatile unsigned top = 0xF9000000, count = 3, result;
int main(void) { result = (top << count) / (count + 7); finished(); }""",
        "5",
        "as unsigned",
    ),
    "a remainder that is not zero": (
        """volatile unsigned slots = 10, total = 24, result;
int main(void) { result = total % slots; finished(); }""",
        "0",
        "drops the remainder",
    ),
    "an allocator that counts in words": (
        """uint32_t store[4][8];
volatile int next, result;
NOINLINE uint32_t *words_malloc(int words) { return store[next++ % words]; }
NOINLINE void words_free(uint32_t *block) { next -= block != 0; }
int main(void) {
    volatile uint32_t *words = words_malloc(8);
    for (int n = 0; n < 8; n++) words[n] = n;
    result = words[7];
    words_free(store[0]);
    finished();
}""",
        "1",
        "has 8 bytes",
    ),
    "a local namesake of a global that other code sets": (
        """volatile int result, level = 3, sink;
NOINLINE void pause(void) { for (volatile int result = 0; result < 4; result++) sink++; }
int main(void) { pause(); if (level > 30) result++; finished(); }""",
        "1",
        "hides",
    ),
}
RIGHT_VALUES = {
    "the fraction of a fixed-point number": """volatile int fixed = -1384666, result;
int main(void) {
    int value = fixed;
    unsigned size = -value;
    result = (size & 0xFFFF) * 1000 / 65536;
    finished();
}""",
    "a flag that is spread over a word": """volatile int flags = 0x46, result;
int main(void) { result = (int8_t)(flags << 5) / 128 + 3; finished(); }""",
}
WAITS = {
    "a float that rises before it falls to its limit": """volatile double height, speed = 2e7;
int main(void) { do height += speed, speed -= 1; while (height != 0); finished(); }""",
    "a loop that drains a port": """NOINLINE void rest(void)
{ for (;;) *(volatile int *)0x40004000; }
int main(void) { timer_start(); rest(); }""",
    "a masked value that is only one of a callee's results": """volatile int status;
NOINLINE int next(void) { if (ticks > 50000000) return 0x100; return status & 0x14; }
int main(void) { timer_start(); while (next() != 0x100) ; finished(); }""",
}


def start(debugger, build, folder, text, level):
    (source := folder / "innocent.c").write_text(HEAD + text)
    debugger.start(build(source, "m3", level))


@pytest.mark.parametrize("case", VALUES)
def test_it_is_not_blamed_for_a_wrong_value(debugger, build, tmp_path, case):
    text, expected, accusation = VALUES[case]
    start(debugger, build, tmp_path, text, "-Og")
    question = {"why": "result", "expect": expected, "until": "finished", "timeout": 300}
    suspects = debugger.build_causal_chain(**question)["suspects"]
    assert suspects
    assert not any(accusation in suspect["event"] for suspect in suspects)


@pytest.mark.parametrize("case", RIGHT_VALUES)
def test_it_is_not_blamed_for_a_value_that_is_only_doubted(debugger, build, tmp_path, case):
    start(debugger, build, tmp_path, RIGHT_VALUES[case], "-Og")
    diagnosis = debugger.build_causal_chain(why="result", until="finished", timeout=300)
    assert diagnosis["root_cause"] is None


def test_a_half_is_followed_through_a_copy_of_its_word(debugger, build, tmp_path):
    text = """union { uint16_t halves[2]; uint32_t word; } volatile from, to;
int main(void) { from.halves[0] = 300; from.halves[1] = 400; to.word = from.word; finished(); }"""
    start(debugger, build, tmp_path, text, "-Og")
    diagnosis = debugger.build_causal_chain(why="to.halves[0]", until="finished", timeout=300)
    assert "012c" in diagnosis["summary"].partition("illegal")[2]


def test_a_walk_that_has_left_memory_is_no_wait_for_a_device(debugger, build, tmp_path):
    text = """struct node { struct node *next; } volatile loop;
int main(void) {
    loop.next = (struct node *)((uintptr_t)&loop + 0x400000); /* the board mirrors its RAM there */
    for (volatile struct node *at = &loop; at; at = at->next) ;
    finished();
}"""
    (source := tmp_path / "walk.c").write_text(HEAD + text)
    debugger.start(build(source, "m3", "-Og"))
    assert debugger.continue_execution(timeout=0.2)["state"] == "stuck"


@pytest.mark.parametrize("level", ["-Og", "-O2"])
@pytest.mark.parametrize("case", WAITS)
def test_it_is_not_called_stuck(debugger, build, tmp_path, case, level):
    start(debugger, build, tmp_path, WAITS[case], level)
    assert debugger.continue_execution(timeout=0.2)["state"] in ("idle", "working")
