"""Causes on a chip, and gaps, which have none."""

import json

import pytest

from support.client import number, run_command

LINE = '1ms console "a line that is too long\\n"'


@pytest.fixture
def commands(build, debugger, stimulus):
    def start(*flags):
        program = build("chips/commands.c", "f1", flags=flags)
        debugger.start(program, stimulus=stimulus(LINE))
        return program

    return start


@pytest.fixture
def needy(build):
    return lambda scenario: build("chips/needy.c", "f1", flags=(f"-DSCENARIO={scenario}",))


def test_an_overrun_in_a_handler(debugger, commands):
    program = commands()
    cause = debugger.build_causal_chain()["root_cause"]
    assert cause["location"]["line"] == program.line("HANDLER")


def test_a_stimulus_goes_on_after_a_snapshot_that_was_saved_without(build, debugger, commands):
    debugger.start(build("chips/commands.c", "f1"))
    debugger.continue_execution(until="main")
    debugger.save_snapshot(name="plain")
    commands()
    debugger.load_snapshot(name="plain")
    assert debugger.continue_execution()["reason"] == "fault"


def test_a_transfer_that_is_too_long_is_blamed_on_the_drivers_caller(debugger, commands):
    program = commands("-DBY_DMA")
    assert debugger.continue_execution()["reason"] == "fault"
    cause = debugger.build_causal_chain()["root_cause"]
    assert (cause["location"]["line"], cause["confidence"]) == (program.line("DMA"), "proven")
    assert "12 past the end of `command.text`" in cause["event"]
    (write,) = debugger.find_last_write(address="command.run", size=4)["writes"]
    assert write["by_dma"] == "DMA1 channel 6"
    assert write["backtrace"][1]["line"] == program.line("DMA")
    assert number(write["new_value"]) == debugger.integer("command.run")


def test_a_transfer_is_not_blamed_for_another_lines_crash(debugger, commands):
    program = commands("-DBY_DMA", "-DOTHER_BUG")
    diagnosis = debugger.build_causal_chain()
    assert diagnosis["root_cause"]["location"]["line"] == program.line("OTHER")
    assert any("past the end of `command.text`" in note for note in diagnosis["notes"])


def test_a_transfer_that_is_too_long_is_found_with_no_crash(debugger, commands):
    program = commands("-DBY_DMA")
    (finding,) = debugger.check_run(until=f"commands.c:{program.line('RUN')}")["findings"]
    assert finding["location"]["line"] == program.line("DMA")
    diagnosis = debugger.build_causal_chain(
        why="command.run", until=f"commands.c:{program.line('RUN')}"
    )
    assert diagnosis["root_cause"]["location"]["line"] == program.line("DMA")


@pytest.mark.parametrize("chip", ["f1", "nrf52"])
def test_a_transfer_must_not_outlive_a_local(debugger, build, chip):
    debugger.start(program := build("chips/greeting.c", chip))
    (finding,) = debugger.check_run()["findings"]
    assert finding["kind"] == "dangling_pointer"
    assert finding["location"]["line"] == program.line("GIVEN")
    debugger.start(build("chips/greeting.c", chip, flags=("-DWAITS",)))
    assert debugger.check_run()["findings"] == []


def test_garbled_output_is_blamed_on_the_local_that_was_sent(debugger, build):
    debugger.start(program := build("chips/greeting.c", "f1"))
    cause = debugger.build_causal_chain(expect_output="good morning")["root_cause"]
    assert cause["location"]["line"] == program.line("GIVEN")


def test_a_pass_says_what_the_chip_let_through(debugger, build, tmp_path):
    source = tmp_path / "unclocked.c"
    source.write_text("int n; int main(void) { *(volatile int *)0x40000400 = 1; for (;;); }")
    debugger.start(build(source, "f1"))
    for answer in (debugger.check_run(), debugger.build_causal_chain(why="n", expect="0")):
        assert any("TIM3 was written while its clock was off" in note for note in answer["notes"])


def test_a_frame_that_reaches_the_system_rom_is_an_overflow(debugger, build, tmp_path):
    source = tmp_path / "frame.c"
    source.write_text(
        "#include <string.h>\n"
        "void draw(void) { char frame[40000]; memset(frame, 1, sizeof frame); }\n"
        "int main(void) { draw(); }"
    )
    debugger.start(build(source, "f1", "-O0"))
    cause = debugger.build_causal_chain()["root_cause"]
    assert (cause["kind"], cause["location"]["function"]) == ("stack_overflow", "draw")


def test_a_watchpoint_sees_dma(debugger, commands):
    commands("-DBY_DMA")
    debugger.continue_execution(until="each_round")
    debugger.set_watchpoint(address="command.run")
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["function"]) == ("watchpoint", "HAL_UART_Receive_DMA")


@pytest.mark.full
def test_going_back_passes_each_write_by_dma(debugger, commands):
    commands("-DBY_DMA", "-DASLEEP")
    debugger.continue_execution()
    debugger.set_watchpoint(address="command.run")
    writers = (debugger.reverse_continue()["location"]["function"] for _ in range(5))
    assert [*dict.fromkeys(writers)][:2] == ["HAL_UART_Receive_DMA", "main"]


@pytest.mark.full
def test_a_transfer_that_was_set_up_before_a_snapshot_keeps_its_place(debugger, commands):
    commands("-DBY_DMA")
    debugger.continue_execution(until="each_round")
    debugger.save_snapshot(name="armed")
    commands("-DBY_DMA")
    debugger.load_snapshot(name="armed")
    cause = debugger.build_causal_chain()["root_cause"]
    assert cause["location"]["function"] == "HAL_UART_Receive_DMA"


@pytest.mark.full
def test_a_transfer_that_ends_with_the_pointer_behind_its_buffer(debugger, build, stimulus):
    program = build("chips/commands.c", "f1", flags=("-DBY_DMA", "-DLENGTH=16"))
    debugger.start(program, stimulus=stimulus('1ms console "just sixteen ch."'))
    assert debugger.build_causal_chain()["root_cause"]["location"]["line"] == program.line("DMA")


@pytest.mark.parametrize(
    ("scenario", "register"),
    [
        ("PIN", "GPIOA.CRH"),
        ("CRYSTAL", "RCC.CR"),
        pytest.param("IMPATIENT", "RCC.CR", marks=pytest.mark.full),
    ],
)
def test_what_qemu_lacks_is_named_and_the_chip_has_it(debugger, needy, scenario, register):
    program = needy(scenario)
    debugger.start_session(elf_path=str(program.path), machine="netduinoplus2")
    if scenario == "CRYSTAL":
        assert debugger.continue_execution(timeout=0.3)["gap"]["register"] == register
    diagnosis = debugger.build_causal_chain(timeout=0.3 if scenario != "PIN" else 30)
    assert diagnosis["root_cause"] is None
    assert register in diagnosis["summary"] and "--chip STM32F103" in diagnosis["summary"]
    debugger.start(program)
    assert debugger.continue_execution()["reason"] == "exit"


@pytest.mark.parametrize("report", ["gap.md", pytest.param("gap.html", marks=pytest.mark.full)])
def test_analyze_exits_with_2_at_a_gap_and_still_prints_its_result(needy, tmp_path, report):
    result = run_command("analyze", needy("PIN").path, "--json", "--report", tmp_path / report)
    printed = json.loads(result.stdout)
    assert (result.returncode, printed["diagnosis"]["root_cause"]) == (2, None)
    assert printed["diagnosis"]["gap"]["address"] == "0x40010804"
    page = (tmp_path / report).read_text()
    assert "The emulator lacks" in page and "cause was not found" not in page


@pytest.mark.full
@pytest.mark.parametrize("scenario", ["PIN", "CRYSTAL"])
@pytest.mark.parametrize("words", ["analyze", "analyze --expect-output never", "check"])
def test_no_command_blames_the_program_for_a_gap(needy, scenario, words):
    result = run_command(*words.split(), needy(scenario).path, "--timeout", 0.5, "--json")
    printed = json.loads(result.stdout)
    printed = printed.get("diagnosis", printed)
    assert result.returncode == 2 and "--chip STM32F103" in printed["gap"]["hint"]
    assert not printed.get("root_cause") and not printed.get("findings")


@pytest.mark.parametrize("options", [{}, {"chip": None, "cpu": None, "machine": "netduinoplus2"}])
def test_a_wild_pointer_among_the_peripherals_is_no_gap(debugger, needy, options):
    debugger.start(needy("WILD"), **options)
    stop = debugger.continue_execution()
    assert stop["reason"] == "fault" and "gap" not in stop


@pytest.mark.full
@pytest.mark.parametrize("words", ["analyze", "check"])
def test_an_overrun_that_leaves_a_devices_address_is_no_gap(needy, words):
    program = needy("SPOILT")
    result = run_command(words, program.path, "--machine", "netduinoplus2")
    assert result.returncode == 1 and "emulate" not in result.stdout
    assert f"needy.c:{program.line('spoils')}" in result.stdout.partition("out_of_bounds_write")[2]


def test_readiness_is_assumed_and_said(debugger, needy):
    debugger.start(needy("CAN_READY"))
    stop = debugger.continue_execution()
    assert stop["reason"] == "exit"
    (assumed,) = (note for note in stop["notes"] if note.startswith("Assumed"))
    assert "INAK to 1" in assumed


def test_input_is_never_invented(debugger, needy):
    debugger.start(needy("CAN_MESSAGE"))
    gap = debugger.continue_execution(timeout=0.3)["gap"]
    assert "RF0R" in gap["register"] and "set_peripheral" in gap["hint"]
    debugger.set_peripheral(name=f"{gap['register']}.FMP0", value=1)
    assert debugger.continue_execution()["reason"] == "exit"


@pytest.mark.full
@pytest.mark.parametrize(
    ("scenario", "name"),
    [("CHECKSUM", "CRC.DR"), ("CHAINED_TIMER", "TIM3"), ("PACED_DMA", "DMA1_1")],
)
def test_what_depends_on_a_missing_model_is_a_gap(debugger, needy, scenario, name):
    debugger.start(needy(scenario))
    diagnosis = debugger.build_causal_chain(timeout=5)
    assert (diagnosis["root_cause"], diagnosis["gap"]["register"]) == (None, name)


@pytest.mark.full
def test_a_gap_that_has_no_part_in_a_hang_is_no_excuse(debugger, needy):
    debugger.start(needy("UNRELATED"))
    stop = debugger.continue_execution(timeout=0.3)
    assert (stop["state"], stop.get("gap")) == ("stuck", None)


def test_an_interrupt_that_cannot_come_is_a_gap(debugger, needy):
    debugger.start(needy("CAN_INTERRUPT"))
    gap = debugger.continue_execution(timeout=0.3)["gap"]
    debugger.raise_interrupt(interrupt=gap["register"])
    assert debugger.continue_execution()["reason"] == "exit"


@pytest.mark.full
def test_an_update_of_a_port_loses_a_pin_that_a_handler_set(debugger, build, tmp_path):
    (source := tmp_path / "pins.c").write_text("""#include "board.h"
#define PORT ((volatile uint32_t *)0x40010C00)
NOINLINE void finished(void) { for (;;); }
void on_tick(void) { PORT[4] = ticks & 1 ? 1 : 1 << 16; }
int main(void) {
    *(volatile int *)0x40021018 = 8;
    timer_start();
    while (ticks < 30)
        TOGGLE; /* toggle */
    finished();
}""")
    debugger.start(program := build(source, "f1", flags=("-DTOGGLE=PORT[3]^=2",)))
    (finding,) = debugger.check_run(until="finished")["findings"]
    assert finding["location"]["line"] == program.line("toggle")
    assert "wrote `GPIOB.ODR` back" in finding["event"]
    debugger.start(build(source, "f1", flags=("-DTOGGLE=PORT[4]=PORT[3]&2?2<<16:2",)))
    assert debugger.check_run(until="finished")["findings"] == []


@pytest.mark.full
def test_a_single_reset_is_run_through(build, tmp_path):
    (source := tmp_path / "options.c").write_text("""int main(void) {
    volatile int is_cold = !(*(volatile int *)0x40021024 & 1 << 28);
    if (is_cold)
        *(volatile int *)0xE000ED0C = 0x05FA0004;
    while (is_cold);
    __builtin_trap(); /* trap */
}""")
    built = build(source, "f1")
    for command in ("analyze", "check"):
        outcome = run_command(command, built.path, "--chip", built.machine)
        assert (outcome.returncode, f"options.c:{built.line('trap')}" in outcome.stdout) == (
            1,
            True,
        )


@pytest.mark.full
@pytest.mark.parametrize(("clearing", "state"), [("", "stuck"), ("TIM2[4] = 0", "idle")])
def test_a_storm_on_a_core_that_sleeps_on_exit(debugger, build, tmp_path, clearing, state):
    (source := tmp_path / "ticker.c").write_text(f"""#define TIM2 ((volatile int *)0x40000000)
volatile int count;
void Peripheral_Handler(void) {{ count++; {clearing}; }}
int main(void) {{
    *(volatile int *)0x4002101C = 1;
    TIM2[11] = 3000, TIM2[3] = 1, TIM2[0] = 1;
    *(volatile int *)0xE000E100 = 1 << 28;
    *(volatile int *)0xE000ED10 = 2;
    for (;;) __asm__("wfi");
}}""")
    debugger.start(build(source, "f1"))
    assert debugger.continue_execution(timeout=1)["state"] == state


@pytest.mark.full
def test_a_write_to_locked_flash_says_so(debugger, build, tmp_path):
    (source := tmp_path / "save.c").write_text(
        "int main(void)\n{\n    *(volatile short *)0x0800FC00 = 1;\n}\n"
    )
    debugger.start(build(source, "f1"))
    cause = debugger.build_causal_chain(timeout=60)["root_cause"]
    assert "is that unlocked" in cause["event"] and cause["confidence"] == "likely"
