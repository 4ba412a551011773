"""Each kind of peripheral, under a program that prints what it finds."""

import pytest

from support.building import CHIPS
from support.selection import quick_among

MICROPYTHON = "/usr/share/firmware-microbit-micropython/firmware.hex"
WORLD = """
0 spi SPI1 ef 40
0 i2c 0x48 19 80
0 adc 3 0x123
500ms pin {pin} 1
510ms pin {pin} 0
520ms pin {pin} 1
600ms console "typed.\\n"
"""
STM32 = (
    "crystal,high 1,low 0,updates 5,periods 5,copied,device {},{}programmed 1234,erased ffff,"
    "spi ef,spi 40,i2c 19,nobody 0,above 1,{}adc 123,button 1,typed."
)
NRF51 = (
    "high 1,compares 5,through ppi 5,rtc 20,random 1,programmed 1234,erased ffffffff,spi ef,"
    "i2c 19,nobody 2,button 1,typed."
)
BURST, INJECTED = "burst 777333,", "injected 123,"
PRINTED = {
    "f0": STM32.format(448, BURST, ""),
    "f1": STM32.format(410, BURST, INJECTED),
    "f4": STM32.format(413, "", INJECTED),
    "g0": STM32.format(460, BURST, ""),
    "l4": STM32.format(415, BURST, ""),
    "nrf51": NRF51,
    "nrf52": NRF51.replace("button", "easy,by dma 4080,button"),
}


@pytest.mark.parametrize("family", CHIPS)
def test_a_tour_ends_with_the_watchdogs_reset(build, debugger, stimulus, family):
    is_nordic = family.startswith("nrf")
    program = build("chips/nrf.c" if is_nordic else "chips/stm32.c", family)
    debugger.start(program, stimulus=stimulus(WORLD.format(pin="P0.4" if is_nordic else "PB4")))
    stop = debugger.continue_execution(timeout=30)
    assert stop["console"].splitlines() == PRINTED[family].split(",")
    assert stop["reason"] == "reset"
    assert stop["notes"][0] == f"The reset was by {'WDT' if is_nordic else 'IWDG'}."
    assert any("I2C device 0x49" in note for note in stop["notes"])
    assert debugger.read_console(wait_for="bitten\n")["found"]


@pytest.mark.parametrize("family", quick_among(["f1", "g0"], "f1"))
def test_the_debugger_gives_the_inputs_and_history_repeats_them(build, debugger, family):
    debugger.start(build("chips/stm32.c", family))
    debugger.set_peripheral(name="adc1.dr", value="0x321")
    assert debugger.read_console(wait_for="adc 321\n")["found"]
    debugger.set_pin(pin="pb4", level=1)
    debugger.continue_execution(until="Peripheral_Handler")
    debugger.step_out()
    debugger.raise_interrupt(interrupt="EXTI4")
    assert debugger.read_console(wait_for="button 1\n")["found"]
    writes = debugger.find_last_write(address="edges", count=2)["writes"]
    assert [int(write["new_value"], 16) for write in writes] == [2, 1]


def test_accesses_are_decoded_and_placed(build, debugger):
    debugger.start(build("chips/stm32.c", "f1"))
    debugger.read_console(wait_for="crystal")
    read, write, poll = debugger.list_peripheral_accesses(name="rcc.cr")["accesses"]
    assert (write["kind"], write["register"], write["fields"]["HSEON"]) == ("write", "RCC.CR", 1)
    assert "HSERDY" in poll["fields"].keys() - read["fields"].keys()
    assert poll["location"]["function"] == "clock"
    (control,) = debugger.read_peripheral(name="USART2.CR1")["registers"]
    assert {field["name"] for field in control["fields"] if field["value"]} == {"UE", "TE", "RE"}


def test_a_wait_for_the_uart_is_passed_over(build, debugger):
    debugger.start(build("chips/stm32.c", "f1"))
    debugger.read_console(wait_for="copied")
    polls = debugger.list_peripheral_accesses(name="USART2.SR")["accesses"]
    assert 1 < max(poll.get("repeats", 1) for poll in polls) < 20


def test_the_itm_and_rtt_are_the_console(build, debugger):
    debugger.start(build("chips/probe.c", "nrf52"))
    debugger.write_console(text="longerthanbothrings")
    assert debugger.read_console(wait_for="RINGS")["text"] == "itm\nLONGERTHANBOTHRINGS"


def test_an_rtos_shows_its_tasks(build, debugger):
    program = build("firmware/tasks.c", "f4")
    debugger.start(program)
    debugger.continue_execution(until=f"tasks.c:{program.line('working')}")
    states = {task["name"]: task["state"] for task in debugger.list_tasks()["tasks"]}
    assert (states["worker"], states["sensor"]) == ("running", "blocked")


@pytest.mark.full
def test_micropython_answers_a_sum(debugger):
    debugger.start_session(elf_path=MICROPYTHON, chip="nRF51822")
    assert debugger.read_console(wait_for=">>> ", timeout=120)["found"]
    debugger.write_console(text="1234 + 4321\r")
    assert debugger.read_console(wait_for="5555", timeout=60)["found"]


WAITS = ["f1 BREAK", "f1 DIRECTION", "f1 COMPARE_TRIGGER", "f1 OUT_OF_RANGE", "f1 LOCKED"]
WAITS += ["g0 MATCH", "l4 PAUSE", "nrf52 ASLEEP"]


@pytest.mark.parametrize("case", quick_among(WAITS, "nrf52 ASLEEP"))
def test_a_wait_that_ends_on_silicon_ends(build, debugger, stimulus, case):
    family, scenario = case.split()
    program = build("chips/waits.c", family, "-Og", (f"-DSCENARIO={scenario}",))
    debugger.start(program, stimulus=stimulus('0 adc 3 100\n9ms adc 3 3000\n9ms console "ab\\n"'))
    assert debugger.continue_execution(until="finished", timeout=20)["reason"] == "breakpoint"
