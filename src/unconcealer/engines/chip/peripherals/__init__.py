"""The models, one class to a kind. `machines/chips/families.py` says where each chip has them."""

from unconcealer.engines.chip.peripherals import mpu, nvic, system
from unconcealer.engines.chip.peripherals.base import Peripheral
from unconcealer.engines.chip.peripherals.nrf import (
    analog,
    counters,
    housekeeping,
    pins,
    pwm,
    tasks,
)
from unconcealer.engines.chip.peripherals.nrf import serial as nrf_serial
from unconcealer.engines.chip.peripherals.nrf import uart as nrf_uart
from unconcealer.engines.chip.peripherals.stm32 import (
    adc,
    dma,
    flash,
    gpio,
    i2c,
    identity,
    rcc,
    spi,
    timer,
    usart,
    watchdogs,
)
from unconcealer.machines.chips.chip import Unit

SYSTEM_UNITS = (
    Unit("ITM", "itm", 0xE0000000, 0x1000),
    Unit("DWT", "dwt", 0xE0001000, 0x1000),
    Unit("SysTick", "systick", 0xE000E010, 0x10),
    Unit("MPU", "mpu", 0xE000ED90, 0x40),
    Unit("SCB", "scb", 0xE000ED00, 0x200),
    Unit("FPU", "fpu", 0xE000EF30, 0x20),
    Unit("NVIC", "nvic", 0xE000E100, 0xE04),
)
"""Of two that overlap, the first is meant."""

MODELS: dict[str, type[Peripheral]] = {
    "itm": system.Itm,
    "dwt": system.Dwt,
    "systick": system.SysTick,
    "mpu": mpu.Mpu,
    "scb": system.Scb,
    "fpu": system.Fpu,
    "nvic": nvic.Nvic,
    "f0-rcc": rcc.F0Rcc,
    "f1-rcc": rcc.F1Rcc,
    "f4-rcc": rcc.F4Rcc,
    "g0-rcc": rcc.G0Rcc,
    "l4-rcc": rcc.L4Rcc,
    "pwr": rcc.Pwr,
    "f1-flash": flash.F1Flash,
    "f4-flash": flash.F4Flash,
    "l4-flash": flash.L4Flash,
    "gpio": gpio.Gpio,
    "f1-gpio": gpio.F1Gpio,
    "syscfg": gpio.Syscfg,
    "exti": gpio.Exti,
    "g0-exti": gpio.G0Exti,
    "usart": usart.Usart,
    "f1-usart": usart.F1Usart,
    "timer": timer.Timer,
    "dma": dma.ChannelDma,
    "f4-dma": dma.StreamDma,
    "dmamux": dma.DmaMux,
    "spi": spi.Spi,
    "i2c": i2c.I2c,
    "f1-i2c": i2c.F1I2c,
    "f0-adc": adc.F0Adc,
    "f1-adc": adc.F1Adc,
    "f4-adc": adc.F4Adc,
    "l4-adc": adc.L4Adc,
    "dbgmcu": identity.Dbgmcu,
    "iwdg": watchdogs.Iwdg,
    "wwdg": watchdogs.Wwdg,
    "nrf-clock": housekeeping.Clock,
    "nrf-rng": housekeeping.Rng,
    "nrf-wdt": housekeeping.Watchdog,
    "nrf-nvmc": housekeeping.Nvmc,
    "nrf-temp": housekeeping.Thermometer,
    "nrf-pwm": pwm.Pwm,
    "nrf-egu": housekeeping.Egu,
    "nrf-ppi": tasks.Ppi,
    "nrf-gpio": pins.Gpio,
    "nrf-gpiote": pins.Gpiote,
    "nrf-timer": counters.Timer,
    "nrf-rtc": counters.Rtc,
    "nrf-uart": nrf_uart.Uart,
    "nrf-serial": nrf_serial.Serial,
    "nrf-saadc": analog.Saadc,
}
