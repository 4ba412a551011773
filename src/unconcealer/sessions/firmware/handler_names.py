"""A function that was meant for an interrupt's handler, but is in no vector because of its name."""

import difflib
import re

from unconcealer.core.context import ProgramContext

_NAME = re.compile(rb"(?i)(?<=\0)(?:_Z\d+)?\w{1,40}(?:handler|isr)v?(?=\0)")
_SUFFIXED = re.compile(r"(\w+?)_(?:irqhandler|handler|isr)")
_CLOSE = 0.9


def misnamed_handler(context: ProgramContext, interrupt: str, pc: int) -> str | None:
    """The linker may have dropped it, and then only the debug information has its name."""
    program, own = context.program, context.board.own_name_of(interrupt) or interrupt
    forms = [symbol for symbol in program.symbols if _stem(symbol.name) == _stem(f"{own}_isr")]
    if not forms:
        return None
    default = (program.symbols.at(pc) or forms[0]).address
    handler = min(forms, key=lambda symbol: symbol.address != default)
    wanted = handler.name
    if handler.address != default:
        return f"{wanted} exists, but the table in use does not have it in this slot."
    names = {name.decode() for name in _NAME.findall(program.elf or b"")}
    if f"_Z{len(wanted)}{wanted}v" in names:
        return f'{wanted} is compiled as C++, and so is in no vector. Declare it `extern "C"`.'
    unlinked = {
        name.lower(): name
        for name in sorted(names)
        if not ((symbol := program.symbols.named(name)) and symbol.address == default)
        if re.findall(r"\d+", name) == re.findall(r"\d+", wanted)
    }
    near = [name for name in unlinked.values() if _stem(name) == _stem(wanted)]
    near += map(
        unlinked.__getitem__, difflib.get_close_matches(wanted.lower(), unlinked, 1, _CLOSE)
    )
    return (
        f"The vector calls for {wanted}. Was {near[0]} meant to have that name?" if near else None
    )


def _stem(name: str) -> str | None:
    """CMSIS's `TIM2_IRQHandler` is libopencm3's `tim2_isr`."""
    match = _SUFFIXED.fullmatch(name.lower())
    return match and match[1].replace("_", "")
