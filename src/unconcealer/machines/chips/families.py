"""Where each family has its peripherals. Which of them a part has, modm-devices says."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from unconcealer.core.board import Region
from unconcealer.machines.chips.chip import Unit


@dataclass(frozen=True)
class Family:
    hertz: int
    priority_bits: int
    units: Mapping[str, str]
    """By kind: each name, and its address in hex from 0x40000000."""
    devices: tuple[range, ...]
    svds: Mapping[str, str] = field(default_factory=dict)
    """By a pattern for the part's name. The first that matches is taken."""
    factory: tuple[Region, ...] = ()
    flash_size_at: int | None = None
    device_ids: Mapping[str, int] = field(default_factory=dict)
    """By a pattern, as `svds` is."""

    def all_units(self, size: int) -> Iterator[Unit]:
        for kind, listing in self.units.items():
            for name, _, offset in (item.partition("=") for item in listing.split()):
                yield Unit(name, kind, 0x40000000 + int(offset, 16), _SIZES.get(kind, size))


def _ports(first: int, letters: str) -> str:
    return " ".join(f"GPIO{x}={first + 0x400 * (ord(x) - ord('A')):x}" for x in letters)


_SIZES = {"f4-adc": 0x100, "l4-adc": 0x100, "nrf-gpio": 0x300}
_STM32_DEVICES = (
    *(range(0x40000000, 0x40080000), range(0x48000000, 0x48002400)),
    *(range(0x50000000, 0x50070000), range(0xA0000000, 0xA0002000)),
)
# Nothing lies just below RAM, so a stack that overflows faults there.
_SYSTEM_MEMORY = (Region("rom", 0x1FFF0000, 0xFC00),)
_LOW_TIMERS = (
    "TIM2=0 TIM3=400 TIM4=800 TIM5=c00 TIM6=1000 TIM7=1400 TIM12=1800 TIM13=1c00 TIM14=2000"
)
_SMALL_TIMERS = "TIM15=14000 TIM16=14400 TIM17=14800"
_LOW_UARTS = "USART2=4400 USART3=4800 UART4=4c00 UART5=5000"
_SPIS = "SPI1=13000 SPI2=3800 SPI3=3c00"
_I2CS = "I2C1=5400 I2C2=5800"
_DEBUG_UNIT = "DBGMCU=a0042000"
_STM32 = {"pwr": "PWR=7000", "iwdg": "IWDG=3000", "wwdg": "WWDG=2c00"}

_NRF_DEVICES = (range(0x40000000, 0x40080000), range(0x50000000, 0x50001000))
_NRF_FACTORY = (Region("rom", 0x10000000, 0x2000), Region("rom", 0xF0000000, 0x1000))
_NRF = {
    "nrf-clock": "CLOCK=0",
    "nrf-gpiote": "GPIOTE=6000",
    "nrf-timer": "TIMER0=8000 TIMER1=9000 TIMER2=a000 TIMER3=1a000 TIMER4=1b000",
    "nrf-rtc": "RTC0=b000 RTC1=11000 RTC2=24000",
    "nrf-rng": "RNG=d000",
    "nrf-temp": "TEMP=c000",
    "nrf-wdt": "WDT=10000",
    "nrf-nvmc": "NVMC=1e000",
    "nrf-ppi": "PPI=1f000",
}

FAMILIES = {
    "stm32f0": Family(
        8_000_000,
        2,
        _STM32
        | {
            "f0-rcc": "RCC=21000",
            "f1-flash": "FLASH=22000",
            "gpio": _ports(0x8000000, "ABCDEF"),
            "syscfg": "SYSCFG=10000",
            "exti": "EXTI=10400",
            "usart": "USART1=13800 USART2=4400 USART3=4800 USART4=4c00 USART5=5000 USART6=11400 "
            "USART7=11800 USART8=11c00",
            "timer": f"TIM1=12c00 {_LOW_TIMERS} {_SMALL_TIMERS}",
            "dma": "DMA1=20000 DMA2=20400",
            "spi": _SPIS,
            "i2c": _I2CS,
            "f0-adc": "ADC=12400",
            "dbgmcu": "DBGMCU=15800",
        },
        _STM32_DEVICES,
        {"": "STM32F0xx"},
        _SYSTEM_MEMORY,
        0x1FFFF7CC,
        {"F04|F070.6": 0x445, "F05|F030.8": 0x440, "F07": 0x448, "F09|C$": 0x442, "": 0x444},
    ),
    "stm32f1": Family(
        8_000_000,
        4,
        _STM32
        | {
            "f1-rcc": "RCC=21000",
            "f1-flash": "FLASH=22000",
            "f1-gpio": _ports(0x10800, "ABCDEFG"),
            "syscfg": "AFIO=10000",
            "exti": "EXTI=10400",
            "f1-usart": f"USART1=13800 {_LOW_UARTS}",
            "timer": f"TIM1=12c00 TIM8=13400 TIM9=14c00 TIM10=15000 TIM11=15400 {_LOW_TIMERS} "
            f"{_SMALL_TIMERS}",
            "dma": "DMA1=20000 DMA2=20400",
            "spi": _SPIS,
            "f1-i2c": _I2CS,
            "f1-adc": "ADC1=12400 ADC2=12800 ADC3=13c00",
            "dbgmcu": _DEBUG_UNIT,
        },
        _STM32_DEVICES,
        {"": "STM32F103xx"},
        _SYSTEM_MEMORY,
        0x1FFFF7E0,
        {"F10[57]": 0x418, "F100.[CDE]": 0x428, "F100": 0x420}
        | {"[46]$": 0x412, "[8B]$": 0x410, "[CDE]$": 0x414, "": 0x430},
    ),
    "stm32f4": Family(
        16_000_000,
        4,
        _STM32
        | {
            "f4-rcc": "RCC=23800",
            "f4-flash": "FLASH=23c00",
            "gpio": _ports(0x20000, "ABCDEFGHIJK"),
            "syscfg": "SYSCFG=13800",
            "exti": "EXTI=13c00",
            "f1-usart": f"USART1=11000 USART6=11400 UART7=7800 UART8=7c00 {_LOW_UARTS}",
            "timer": f"TIM1=10000 TIM8=10400 TIM9=14000 TIM10=14400 TIM11=14800 {_LOW_TIMERS}",
            "f4-dma": "DMA1=26000 DMA2=26400",
            "spi": f"{_SPIS} SPI4=13400 SPI5=15000 SPI6=15400",
            "f1-i2c": f"{_I2CS} I2C3=5c00",
            "f4-adc": "ADC1=12000 ADC2=12100 ADC3=12200",
            "dbgmcu": _DEBUG_UNIT,
        },
        _STM32_DEVICES,
        {"f4[01]": "STM32F41x", "": "STM32F429x"},
        _SYSTEM_MEMORY,
        0x1FFF7A22,
        {"F401.[BC]": 0x423, "F401": 0x433, "F410": 0x458, "F411": 0x431, "F412": 0x441}
        | {"F4[12]3": 0x463, "F446": 0x421, "F4[67]9": 0x434, "F4[23]": 0x419, "": 0x413},
    ),
    "stm32g0": Family(
        16_000_000,
        2,
        _STM32
        | {
            "g0-rcc": "RCC=21000",
            "l4-flash": "FLASH=22000",
            "gpio": _ports(0x10000000, "ABCDEF"),
            "syscfg": "SYSCFG=10000",
            "g0-exti": "EXTI=21800",
            "usart": "USART1=13800 USART2=4400 USART3=4800 USART4=4c00 USART5=5000 USART6=13c00 "
            "LPUART1=8000 LPUART2=8400",
            "timer": f"TIM1=12c00 {_LOW_TIMERS} {_SMALL_TIMERS}",
            "dma": "DMA1=20000 DMA2=20400",
            "dmamux": "DMAMUX=20800",
            "spi": _SPIS,
            "i2c": f"{_I2CS} I2C3=8800",
            "f0-adc": "ADC1=12400",
            "dbgmcu": "DBG=15800",
        },
        _STM32_DEVICES,
        {},
        _SYSTEM_MEMORY,
        0x1FFF75E0,
        {"G0[34]": 0x466, "G0[56]": 0x456, "G0[78]": 0x460, "": 0x467},
    ),
    "stm32l4": Family(
        4_000_000,
        4,
        _STM32
        | {
            "l4-rcc": "RCC=21000",
            "l4-flash": "FLASH=22000",
            "gpio": _ports(0x8000000, "ABCDEFGHI"),
            "syscfg": "SYSCFG=10000",
            "exti": "EXTI=10400",
            "usart": f"USART1=13800 LPUART1=8000 {_LOW_UARTS}",
            "timer": f"TIM1=12c00 TIM8=13400 {_LOW_TIMERS} {_SMALL_TIMERS}",
            "dma": "DMA1=20000 DMA2=20400",
            "spi": _SPIS,
            "i2c": f"{_I2CS} I2C3=5c00 I2C4=8400",
            "l4-adc": "ADC1=10040000 ADC2=10040100 ADC3=10040200",
            "dbgmcu": _DEBUG_UNIT,
        },
        _STM32_DEVICES,
        {"l4[1-6]": "STM32L4x2", "": "STM32L4x5"},
        _SYSTEM_MEMORY,
        0x1FFF75E0,
        {"L4[12]": 0x464, "L4[34]": 0x435, "L4[56]": 0x462, "L4[78]": 0x415}
        | {"L4[9A]": 0x461, "L4[PQ]": 0x471, "": 0x470},
    ),
    "nrf51": Family(
        16_000_000,
        2,
        _NRF
        | {
            "nrf-gpio": "GPIO=10000500",
            "nrf-uart": "UART0=2000",
            "nrf-serial": "SPI0=3000 SPI1=4000",
        },
        _NRF_DEVICES,
        {"": "nrf51"},
        _NRF_FACTORY,
    ),
    "nrf52": Family(
        64_000_000,
        3,
        _NRF
        | {
            "nrf-gpio": "P0=10000500 P1=10000800",
            "nrf-uart": "UARTE0=2000 UARTE1=28000",
            "nrf-serial": "SPIM0=3000 SPIM1=4000 SPIM2=23000 SPIM3=2f000",
            "nrf-saadc": "SAADC=7000",
            "nrf-pwm": "PWM0=1c000 PWM1=21000 PWM2=22000 PWM3=2d000",
            "nrf-egu": "EGU0=14000 EGU1=15000 EGU2=16000 EGU3=17000 EGU4=18000 EGU5=19000",
        },
        _NRF_DEVICES,
        {"52840": "nrf52840", "528(33|20)": "nrf52833", "": "nrf52"},
        _NRF_FACTORY,
    ),
}
