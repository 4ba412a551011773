"""Why a C64's chips raise no interrupt. Only the text monitor shows their masks and latches."""

import re

from unconcealer.arch.mos6502.interpreter import IRQ_VECTOR, NMI_VECTOR
from unconcealer.core.chip import Setting
from unconcealer.engines.vice.monitor import Monitor

_CIA = re.compile(r"ICR: \w+ \(written: (\w+)\) +CTRLA: (\w+) +CTRLB: (\w+)")
_RASTER = re.compile(r"(?s)>C:d010 +(?:\w\w +){10}(\w\w).*Raster cycle/line: \S+ IRQ: (\d+)")
_MASK, _CONTROLS = 13, {"A": 14, "B": 15}
_RUNNING, _ONE_SHOT, _TIMERS = 0x01, 0x08, 0x03


async def silences(monitor: Monitor, raster_lines: int) -> dict[int, Setting]:
    """By the interrupts' vectors. Only where the program seems to want one."""
    found = {
        IRQ_VECTOR: await _of_raster(monitor, raster_lines) or await _of_cia(monitor, 1, 0xDC00),
        NMI_VECTOR: await _of_cia(monitor, 2, 0xDD00),
    }
    return {vector: setting for vector, setting in found.items() if setting}


async def _of_raster(monitor: Monitor, lines: int) -> Setting | None:
    match = _RASTER.search(await monitor.command("io d000"))
    if not match or not int(match[1], 16) & 1 or (line := int(match[2])) < lines:
        return None
    text = f"bit 7 of $D011 puts the raster interrupt at line {line}, which never comes"
    return Setting(text, range(0xD011, 0xD013), range(0xD011, 0xD012))


async def _of_cia(monitor: Monitor, number: int, base: int) -> Setting | None:
    if not (match := _CIA.search(await monitor.command(f"io {base:04x}"))):
        return None
    mask, *controls = (int(field, 16) for field in match.groups())
    unit, timers = range(base, base + 16), dict(zip(_CONTROLS, controls, strict=True))
    wanted = [name for bit, name in enumerate(timers) if mask >> bit & 1]
    if mask & 0x1F & ~_TIMERS or any(timers[name] & _RUNNING for name in wanted):
        return None
    for name in wanted:
        how = "is not running" + ": it is in one-shot mode" * bool(timers[name] & _ONE_SHOT)
        return Setting(f"timer {name} of CIA {number} {how}", unit, unit[_CONTROLS[name] :][:1])
    # The KERNAL starts the first one's timer, and a program that wants none of it masks that.
    if number == 1 or not any(control & _RUNNING for control in controls):
        return None
    text = f"CIA 2's timer runs, but ${unit[_MASK]:04X} does not enable its NMI: that takes bit 7"
    return Setting(text, unit, unit[_MASK:][:1])
