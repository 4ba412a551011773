"""Vendors' drivers and middleware, Arduino's cores and crates. They pass on what they are given."""

import re
from functools import lru_cache

_NAMES = re.compile(
    r"_{0,2}(HAL|LL)_\w+"  # ST's HAL and LL
    r"|(DMA|UART|USART|SPI|I2C|ADC)_[A-Z][a-z]\w*"  # their inner functions, and ST's older library
    r"|dma_(set|enable)_\w+"  # libopencm3
    r"|nrfx?_\w+|(spim|twim|uarte)_xfer"
)
_FILES = re.compile(
    r"(?:^|/)(?:stm32\w+xx_(?:hal|ll)(?!_msp|_timebase|_conf)\w*\.[ch]"  # not the user's three
    r"|core_cm\w+\.h|(?:mpu|pmu|cachel1)_armv[78]\.h|armv[78]m_(?:mpu|pmu|cachel1)\.h"
    r"|cmsis_(?:gcc|clang|armclang|os2?)\w*\.[ch]|nrfx_\w+\.[ch]|nrf_bitmask\.h|haly?/nrfy?_\w+\.h"
    r"|arm_\w+_[fq]\d\d?\.c|arm_math\.h|dsp/\w+_functions\.h"  # CMSIS-DSP
    r"|etl/(?:private/)?\w+\.h"  # the Embedded Template Library
    r"|unity(?:_fixture)?\.c"  # the test framework
    r"|nrf\d+_erratas\.h|system_nrf\w+\.c"
    r"|lib/(?:cm3|stm32/(?:common|[fghl]\d))/\w+\.c)$"  # libopencm3, wherever it was put
    r"|(?:^|/)(?i:lwip)[^/]*/src/(?:core|api|netif|include)/"
    r"|/os/(?:rt|nil|oslib)/(?:src|include)/ch\w*\.[ch]$|/os/common/ports/"  # ChibiOS
    r"|/libopencm3/(?:lib|include)/|/include/libopencm3/"
    r"|/\.cargo/(?:registry|git)/|/(?:registry/src|git/checkouts)/[^/]+-[0-9a-f]{16}/"  # crates
    r"|(?:^|/)(?:\.pio/libdeps|src/ArduinoJson)/"
    r"|/\.?[Aa]rduino15/packages/|/\.platformio/packages/|/cores/arduino/"
    r"|(?:^|/)asm/(?:inline|lib)\.rs$"  # the part of `cortex-m` that comes prebuilt
)

ERROR_HANDLERS = (
    *("Error_Handler", "_Error_Handler", "app_error_handler", "app_error_handler_bare"),
    "chSysHalt",
)
"""Where the code that ST and Nordic generate goes when a driver has failed, and ChibiOS's."""

TICK_COUNT, TICK_STEP, TICK_COUNTER = "uwTick", "uwTickFreq", "HAL_IncTick"
"""ST's clock, its step, and what the program's handler has to call to move it."""


@lru_cache(maxsize=4096)
def is_driver_file(file: str) -> bool:
    return bool(_FILES.search(file.replace("\\", "/")))


def returns_status(function: str) -> bool:
    """Whether it sends something, and returns 0 unless it has refused."""
    return bool(re.fullmatch(r"HAL_\w+_Transmit\w*", function))


def is_driver(function: str, file: str = "") -> bool:
    """A library that was built with no lines still has its names."""
    return is_driver_file(file) or bool(_NAMES.fullmatch(function))
