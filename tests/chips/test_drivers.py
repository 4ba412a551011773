"""Programs on a vendor's drivers, whose own lines are never blamed."""

import pytest

from support.selection import quick_among
from unconcealer.runtimes.drivers import is_driver_file

LEVELS = quick_among(["-O0", "-O2"], "-O2")


@pytest.fixture
def start(debugger, build):
    def started(scenario, level):
        flags = (f"-DSCENARIO={scenario}", "-fdata-sections")
        debugger.start(built := build("chips/generated.c", "f1", level, flags))
        return built

    return started


@pytest.mark.parametrize("level", LEVELS)
def test_the_error_handler_is_a_failure_of_the_call_that_was_refused(debugger, start, level):
    built = start("REFUSED", level)
    stop = debugger.continue_execution()
    assert (stop["reason"], stop["location"]["line"]) == ("assertion", built.line("REPORT"))
    diagnosis = debugger.build_causal_chain()
    suspects = {suspect["location"]["line"]: suspect for suspect in diagnosis["suspects"]}
    assert diagnosis["root_cause"]["confidence"] == "likely"
    assert next(iter(suspects)) in (built.line("REFUSED"), built.line("BAUD"))
    assert "stm32f1xx_hal.h:" in suspects[built.line("REFUSED")]["event"]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("scenario", "words"),
    [("DELAYED", "SysTick cannot"), pytest.param("UNROUTED", "USART2", marks=pytest.mark.full)],
)
def test_a_hang_is_put_on_the_programs_own_line(debugger, start, scenario, words, level):
    built = start(scenario, level)
    cause = debugger.build_causal_chain(timeout=10)["root_cause"]
    assert (cause["location"]["file"], cause["location"]["line"]) == (
        str(built.source),
        built.line(scenario),
    )
    assert words in cause["event"]


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_flag_that_no_driver_can_reach_is_waited_for_in_vain(debugger, start, level):
    built = start("MISSPELT", level)
    cause = debugger.build_causal_chain(timeout=10)["root_cause"]
    assert cause["location"]["line"] == built.line("MISSPELT")
    assert "empty `HAL_UART_TxCpltCallback`" in cause["event"]


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("scenario", ["REGISTERED", "HANDED_OVER", "BY_DMA", "ENABLED_LATER"])
def test_one_that_input_could_yet_change_is_idle(debugger, start, scenario, level):
    start(scenario, level)
    assert debugger.continue_execution(timeout=0.3)["state"] == "idle"


def test_the_right_program_runs_to_its_end(debugger, start):
    start("NONE", "-O2")
    assert debugger.continue_execution(until="finished")["reason"] == "breakpoint"


@pytest.mark.parametrize(
    ("file", "is_vendors"),
    [
        ("Drivers/Src/stm32f4xx_hal_uart.c", True),
        ("Drivers\\CMSIS\\core_cm0plus.h", True),
        ("nrfx/drivers/src/nrfx_uarte.c", True),
        ("nrfx/haly/nrfy_saadc.h", True),
        ("third_party/ocm/lib/stm32/common/spi_common_all.c", True),
        ("app/lib/stm32/board.c", False),
        ("Core/Src/stm32f4xx_hal_msp.c", False),
        ("Core/Src/stm32f4xx_hal_timebase_tim.c", False),
        ("Core/Src/stm32f4xx_it.c", False),
        ("libopencm3-examples/examples/stm32/f1/usart.c", False),
    ],
)
def test_whose_a_file_is(file, is_vendors):
    assert is_driver_file(file) == is_vendors
