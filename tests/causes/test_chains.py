"""build_causal_chain on the planted bugs."""

import shutil

import pytest

from support import client, corpus
from support.client import number
from support.selection import quick_among

CASES = corpus.all_cases()
# Once inlined, a clearing that is too long is the same code as a store of a null pointer.
OTHER_KINDS = {"member_clear": "null_pointer"}


def builds():
    """The quick run has one build of every fourth case, taking platforms and levels in turn."""
    for turn, (name, case) in enumerate(CASES.items()):
        for index, (platform, level) in enumerate(case.builds):
            is_quick = turn % 4 == 0 and index == turn // 4 % len(case.builds)
            marks = () if is_quick else pytest.mark.full
            yield pytest.param(case, platform, level, marks=marks, id=f"{name}-{platform}{level}")


@pytest.mark.parametrize(("case", "platform", "level"), list(builds()))
def test_the_guilty_line_is_the_root_cause(debugger, tmp_path, case, platform, level):
    debugger.start(case.build(platform, level, tmp_path))
    assert debugger.continue_execution(timeout=120)["reason"] in ("fault", "lockup", "assertion")
    diagnosis = debugger.build_causal_chain(timeout=300)
    cause, summary = diagnosis["root_cause"], diagnosis["summary"]
    assert cause, summary
    assert cause["location"]["line"] == case.guilty_line, summary
    assert cause["kind"] in (case.kind, OTHER_KINDS.get(case.source.stem)), summary
    assert 1 <= len(diagnosis["suspects"]) <= 5
    assert diagnosis["suspects"][0] | {"confidence": cause["confidence"]} == cause
    assert cause["location"]["file"].endswith(case.source.name)
    times = [link["time"] for link in diagnosis["chain"]]
    assert times == sorted(times, reverse=True)


@pytest.mark.full
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_corrected_build_has_no_root_cause(debugger, tmp_path, case):
    debugger.start(case.build(*case.builds[-1], tmp_path, corrected=True))
    diagnosis = debugger.build_causal_chain(timeout=0.6)
    assert diagnosis["root_cause"] is None
    assert diagnosis["summary"].startswith("No crash")


@pytest.mark.parametrize(
    ("name", "board"), [("strcpy_smash", "lm3s"), ("loop_overrun", "rv64"), ("irq_vector", "c64")]
)
def test_over_stdio_it_runs_to_the_crash_itself_and_leaves_the_session(tmp_path, name, board):
    case = CASES[name]
    with client.over_stdio(mode="legacy") as debugger:
        start = debugger.start(case.build(board, "-Og", tmp_path))
        cause = debugger.build_causal_chain(timeout=120)["root_cause"]
        assert cause["location"]["line"] == case.guilty_line
        assert debugger.halt()["location"] == start["location"]


@pytest.mark.full
@pytest.mark.parametrize("name", ["loop_overrun", "recursion"])
def test_a_board_that_lets_bad_addresses_through_gives_the_same_cause(debugger, tmp_path, name):
    case = CASES[name]
    debugger.start(case.build("lm3s", "-Og", tmp_path))
    assert debugger.continue_execution(timeout=120)["reason"] in ("fault", "lockup")
    cause = debugger.build_causal_chain()["root_cause"]
    assert (cause["location"]["line"], cause["kind"]) == (case.guilty_line, case.kind)


def test_the_chain_holds_across_breakpoints_and_steps(debugger, tmp_path):
    case = CASES["memcpy_overrun"]
    debugger.start(case.build("rv32", "-O0", tmp_path))
    debugger.continue_execution(until="set_name")
    debugger.step(instruction=True, count=60)
    debugger.continue_execution(until="wait_ticks")
    assert debugger.continue_execution(timeout=120)["reason"] == "fault"
    debugger.step(instruction=True, count=3)
    assert debugger.build_causal_chain()["root_cause"]["location"]["line"] == case.guilty_line


@pytest.mark.parametrize("symptom", ["device.poll is garbage", "device", "device+16"])
def test_a_named_variable_is_traced_before_any_crash(debugger, tmp_path, symptom):
    case = CASES["memcpy_overrun"]
    debugger.start(case.build("m3", "-Og", tmp_path))
    debugger.continue_execution(until="set_name")
    debugger.step_out()
    cause = debugger.build_causal_chain(symptom=symptom)["root_cause"]
    assert cause["location"]["line"] == case.guilty_line
    assert cause["evidence"]["object"] == "device.name"


def test_a_variable_with_a_legal_past_has_no_culprit(debugger, work):
    debugger.continue_execution(until="finished")
    diagnosis = debugger.build_causal_chain(symptom="guard")
    assert diagnosis["root_cause"] is None
    assert work.line("GUARD") in [link["location"].get("line") for link in diagnosis["chain"]]


def test_the_debuggers_own_write_is_not_blamed_on_the_program(debugger, tmp_path):
    debugger.start(CASES["memcpy_overrun"].build("m3", "-Og", tmp_path, corrected=True))
    debugger.continue_execution(until="poll")
    debugger.write_memory(address="device+16", data="01 00 00 f0")
    assert number(debugger.continue_execution()["location"]["address"]) == 0xF0000000
    diagnosis = debugger.build_causal_chain()
    assert diagnosis["root_cause"] is None
    assert "the debugger wrote it" in diagnosis["summary"]


def test_a_broken_rule_is_proven_and_a_legal_origin_is_likely(debugger, tmp_path):
    for name, confidence in (("loop_overrun", "proven"), ("cleared_pointer", "likely")):
        debugger.start(CASES[name].build("m3", "-Og", tmp_path))
        diagnosis = debugger.build_causal_chain()
        assert diagnosis["root_cause"]["confidence"] == confidence
        assert ("Likely cause" in diagnosis["summary"]) == (confidence == "likely")


def test_the_chain_of_an_unchecked_result_holds_the_return(debugger, tmp_path):
    debugger.start(CASES["unchecked_lookup"].build("rv32", "-Og", tmp_path))
    assert "return NULL;" in [link.get("source") for link in debugger.build_causal_chain()["chain"]]


@pytest.mark.parametrize("platform", quick_among(["m3", "rv32"], "m3"))
def test_no_variable_of_a_correct_container_has_a_cause(debugger, build, platform):
    debugger.start(build("history/containers.c", platform, "-O2"))
    debugger.continue_execution(until="finished")
    for variable in ("waiting.after", "waiting.before", "spare", "beats", "timers"):
        diagnosis = debugger.build_causal_chain(symptom=variable)
        assert (diagnosis["root_cause"], diagnosis["suspects"]) == (None, []), variable


def verdict(diagnosis):
    links = (*diagnosis["chain"], *diagnosis["suspects"])
    return diagnosis["summary"], [(link["event"], link["time"], link["location"]) for link in links]


@pytest.mark.parametrize(
    "name",
    quick_among(["sensor_array", "wrapped_free", "stale_level", "missing_rts"], "sensor_array"),
)
def test_the_verdict_is_the_same_with_the_source_absent(debugger, tmp_path, name):
    case, sources = CASES[name], tmp_path / "sources"
    sources.mkdir()
    moved = corpus.read_case(shutil.copy(case.source, sources / case.source.name))
    built = moved.build(*case.builds[-1], tmp_path)
    debugger.start(built)
    with_source = debugger.build_causal_chain()
    shutil.rmtree(sources)
    debugger.start(built)
    without = debugger.build_causal_chain()
    assert "source" in with_source["root_cause"] and "source" not in without["root_cause"]
    assert verdict(without) == verdict(with_source)


@pytest.mark.full
@pytest.mark.parametrize(("name", "platform"), [("stale_level", "m3"), ("inner_section", "rv32")])
def test_the_same_run_gives_the_same_answer(debugger, tmp_path, name, platform):
    built, answers = CASES[name].build(platform, "-O2", tmp_path), []
    for _ in range(20):
        session = debugger.start(built)["name"]
        answers.append(verdict(debugger.build_causal_chain()))
        debugger.stop_session(name=session)
    assert answers == answers[:1] * 20


def test_a_search_that_runs_out_of_time_says_so_and_can_be_repeated(debugger, tmp_path):
    case = CASES["loop_overrun"]
    debugger.start(case.build("m3", "-Og", tmp_path))
    debugger.continue_execution()
    hurried = debugger.build_causal_chain(timeout=0.001)
    assert hurried["chain"] and hurried["root_cause"] is None
    assert any("timeout" in note for note in hurried["notes"])
    assert debugger.build_causal_chain()["root_cause"]["location"]["line"] == case.guilty_line


def test_a_crash_is_searched_once_and_the_next_one_anew(debugger, tmp_path):
    debugger.start(CASES["loop_overrun"].build("m3", "-Og", tmp_path))
    debugger.continue_execution()
    first = debugger.build_causal_chain()
    assert debugger.build_causal_chain(timeout=0.001) == first
    debugger.reset()
    debugger.continue_execution()
    assert debugger.build_causal_chain(timeout=0.001)["root_cause"] is None


def test_a_bad_address_in_an_inlined_function_is_not_its_callers(debugger, build, tmp_path):
    (source := tmp_path / "port.c").write_text("""
        volatile int count;
        static void enable(void) {
            count = 1;
            *(volatile int *)0x70 = 1; /* store */
        }
        int main(void) { enable(); for (;;); }""")
    debugger.start(built := build(source, "rv32", "-O2"))
    assert debugger.build_causal_chain()["root_cause"]["location"]["line"] == built.line("store")


@pytest.mark.parametrize("platform", quick_among(["m3", "f4"], "m3"))
@pytest.mark.parametrize("has_flash", [True, False])
def test_a_stack_that_the_mpu_leaves_out_has_not_overflowed(
    debugger, build, tmp_path, platform, has_flash
):
    (source := tmp_path / "protect.c").write_text("""
        #define MPU ((volatile unsigned *)0xE000ED90)
        volatile int count;
        __attribute__((noipa)) void work(void) { volatile int step = 1; count += step; }
        int main(void) {
            MPU[3] = 0x10;
            MPU[4] = 6 << 24 | 28 << 1 | HAS_FLASH;
            MPU[1] = 1; /* enable */
            for (;;) work();
        }""")
    debugger.start(built := build(source, platform, "-Og", (f"-DHAS_FLASH={has_flash:d}",)))
    cause = debugger.build_causal_chain()["root_cause"]
    assert (cause["kind"], cause["location"]["line"]) == (
        "protection_violation",
        built.line("enable"),
    )


SETTINGS = {
    "unset_process_stack": "whose pointer was never set",
    "low_end": "starts a stack at the low end of `stack`",
    "short_pop": "moved by -4 bytes",
    "unpopped": "moved by -4 bytes",
    "long_period": "SysTick is off",
}


@pytest.mark.parametrize("platform", quick_among(["m3", "f4"], "m3"))
@pytest.mark.parametrize("scenario", quick_among(SETTINGS, "low_end", "unpopped"))
def test_a_stack_or_timer_that_is_set_up_wrongly(debugger, build, platform, scenario):
    flags = (f"-DSCENARIO={scenario}", "-fno-toplevel-reorder")
    debugger.start(built := build("history/settings.c", platform, "-Og", flags))
    cause = debugger.build_causal_chain(timeout=60)["root_cause"]
    assert SETTINGS[scenario] in cause["event"]
    assert cause["location"]["line"] == built.line(scenario)


@pytest.mark.parametrize("use", ["count = 1", "set(&count)"])
def test_a_global_pointer_that_is_wrong_is_the_cause(debugger, build, tmp_path, use):
    (source := tmp_path / "boot.c").write_text(f"""
        volatile int before[8], count, after[8];
        __attribute__((noipa)) void set(volatile int *place) {{ *place = 1; }}
        int main(void) {{
            __asm__ volatile("li gp, 0"); /* lost */
            {use};
        }}""")
    debugger.start(built := build(source, "rv32"))
    cause = debugger.build_causal_chain()["root_cause"]
    assert "gp does not point at the variables" in cause["event"]
    assert cause["location"]["line"] == built.line("lost")


def test_a_cause_far_back_in_a_long_run_is_found(debugger, tmp_path):
    source = tmp_path / "long_run.c"
    text = CASES["loop_overrun"].source.read_text()
    source.write_text(text.replace("(3)", "(1500)").replace("(200)", "(4000)"))
    case = corpus.read_case(source)
    debugger.start(case.build("m3", "-Og", tmp_path))
    diagnosis = debugger.build_causal_chain(timeout=120)
    assert diagnosis["root_cause"]["location"]["line"] == case.guilty_line
    assert diagnosis["root_cause"]["kind"] == case.kind
    assert diagnosis["chain"][0]["time"] - diagnosis["root_cause"]["time"] > 6_000_000


def test_a_board_that_cannot_replay_says_so(debugger, build):
    debugger.start(build("history/work.c", "sifive_u"))
    debugger.continue_execution(until="finished")
    assert "cannot replay" in debugger.failure("find_last_write", address="guard")


def test_a_string_literal_in_low_flash_is_no_null_pointer(debugger, build, tmp_path):
    source = tmp_path / "literal.c"
    source.write_text('char *name = "sensor";\nint main(void) { name[1] = 0; }')
    debugger.start(build(source, "m3"))
    diagnosis = debugger.build_causal_chain()
    assert "string literals" in diagnosis["summary"]
    assert diagnosis["root_cause"]["kind"] == "bad_pointer"
