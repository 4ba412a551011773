"""A hang that comes of how a peripheral was set up."""

import pytest

from support.selection import quick_among

INPUTS = '0 i2c 0x48 19\n5ms console "xy"\n5ms pin PA4 1'
SOURCES = {"f1": "chips/stm32_setups.c", "nrf52": "chips/nrf_setups.c"}
MISTAKES = {
    "f1 PLL": "RCC.CR.PLLON is 0",
    "f1 PLL_UNFED": "RCC.CR.HSEON is 0",
    "f1 RECEIVER": "USART2.CR1.RE is 0",
    "f1 SPI_OFF": "SPI1.CR1.SPE is 0",
    "f1 SPI_UNSENT": "nothing has been written to SPI1.DR",
    "f1 COUNTER_OFF": "TIM3.CR1.CEN is 0",
    "f1 COUNTER_CLEARED": "TIM3.CR1.CEN is 0",
    "f1 SHORT_COUNTER": "counts only up to 65535",
    "f1 ADC_UNSTARTED": "no conversion",
    "f1 DMA_REQUEST": "USART2.CR3.DMAT is 0",
    "f1 DMA_RELOAD": "takes no write while its channel is enabled",
    "f1 I2C_ADDRESS": "I2C device 0x24",
    "f1 TIMER_SILENT": "TIM3.DIER enables no interrupt",
    "f1 EDGE_MASKED": "EXTI.IMR.MR4 is 0",
    "f1 WRONG_SOURCE": "USART2.CR1.TXEIE",
    "f1 NOT_REARMED": "a byte waits unread",
    "f1 WRONG_KEY": "aaaa",
    "nrf52 CRYSTAL": "TASKS_LFCLKSTART has not been triggered",
    "nrf52 UART_MODE": "ENABLE is 1",
    "nrf52 TIMER_UNSTARTED": "TIMER0.TASKS_START has not been triggered",
    "nrf52 EVENT_OFF": "has not enabled COMPARE[0]",
    "nrf52 INTERRUPT_CLEARED": "TIMER0 has no interrupt enabled",
    "nrf52 WRONG_EVENT": "EVENTS_COMPARE[1]",
    "nrf52 WRONG_KEY": "6e524635",
    "nrf52 HALF_FED": "also waits for RR[1]",
    "nrf52 CHANNEL_OFF": "PPI channel 0, which would trigger SAADC.TASKS_SAMPLE, is off",
    "nrf52 STOP_SHORT": "SHORTS has stopped the timer at COMPARE[0]",
    "nrf52 STOPPED": "TIMER0.TASKS_STOP has stopped it",
    "nrf52 SEEN_AND_STOPPED": "TIMER0 has no interrupt enabled",
}
PATIENT = ("RECEIVER", "I2C_ADDRESS", "EDGE_MASKED", "WRONG_SOURCE", "TWO_PORTS")
PATIENT += ("STARTED_BY_HANDLER", "POLLED_AFTER_HANDLER")
QUICK = ("f1 RECEIVER", "f1 TIMER_SILENT", "nrf52 UART_MODE")


@pytest.fixture
def start(debugger, build, stimulus):
    def started(case, *flags, level="-Og", inputs=INPUTS):
        chip, scenario = case.split()
        built = build(SOURCES[chip], chip, level, (f"-DSCENARIO={scenario}", *flags))
        debugger.start(built, stimulus=stimulus(inputs if chip == "f1" else ""))
        return built

    return started


@pytest.mark.parametrize("case", quick_among(MISTAKES, *QUICK))
@pytest.mark.parametrize("level", quick_among(["-O0", "-O2"], "-O2"))
def test_the_setting_and_its_line_are_named(debugger, start, case, level):
    built = start(case, level=level)
    diagnosis = debugger.build_causal_chain(timeout=10)
    assert diagnosis["state"] == "stuck"
    assert MISTAKES[case] in diagnosis["root_cause"]["event"]
    assert diagnosis["root_cause"]["location"]["line"] == built.line(case.split()[1])


@pytest.mark.full
@pytest.mark.parametrize(
    "case",
    [
        *("f1 UNCLOCKED", "f1 CLOCKED_LATE", "f1 HASTY", "f1 UNROUTED_PIN"),
        *("nrf52 NO_SLOW_CLOCK", "nrf52 FROM_FLASH", "nrf52 UNERASED", "nrf52 READ_ONLY"),
        "nrf52 REUSED",
    ],
)
def test_check_names_what_a_real_chip_would_refuse(debugger, build, case):
    chip, scenario = case.split()
    debugger.start(built := build("chips/misused.c", chip, "-Og", (f"-DSCENARIO={scenario}",)))
    (finding,) = debugger.check_run(until="finished")["findings"]
    assert finding["kind"] == "peripheral_misconfiguration"
    assert finding["location"]["line"] == built.line(scenario)
    debugger.start(build("chips/misused.c", chip, "-Og", (f"-DSCENARIO={scenario}", "-DRIGHT")))
    assert debugger.check_run(until="finished")["findings"] == []


@pytest.mark.full
def test_a_text_that_dma_cannot_read_is_why_nothing_is_printed(debugger, build):
    debugger.start(built := build("chips/misused.c", "nrf52", "-Og", ("-DSCENARIO=FROM_FLASH",)))
    cause = debugger.build_causal_chain(expect_output="hello", timeout=1)["root_cause"]
    assert cause["location"]["line"] == built.line("FROM_FLASH")


@pytest.mark.full
def test_a_backtrace_begins_at_the_last_reset(debugger, start):
    start("f1 WRONG_KEY")
    frames = debugger.build_causal_chain()["root_cause"]["backtrace"]
    assert [frame["function"] for frame in frames].count("main") == 1


@pytest.mark.full
@pytest.mark.parametrize("case", MISTAKES)
def test_the_right_setting_ends_the_wait(debugger, start, case):
    start(case, "-DRIGHT")
    assert debugger.continue_execution(until="finished")["reason"] == "breakpoint"


@pytest.mark.parametrize("scenario", quick_among(PATIENT, "POLLED_AFTER_HANDLER"))
def test_a_wait_that_input_could_end_is_idle(debugger, start, scenario):
    start(f"f1 {scenario}", "-DRIGHT", inputs="")
    assert debugger.continue_execution(timeout=0.2)["state"] == "idle"
