"""A function that was meant for an interrupt's handler, but is in no vector because of its name."""

import difflib
import re

from unconcealer.core.context import ProgramContext

_NAME = re.compile(rb"(?i)(?<=\0)(?:_Z\d+)?\w{1,40}(?:handler|isr)v?(?=\0)")
_CLOSE = 0.9


def misnamed_handler(context: ProgramContext, interrupt: str, pc: int) -> str | None:
    """The linker may have dropped it, and then only the debug information has its name."""
    program, own = context.program, context.board.own_name_of(interrupt) or interrupt
    forms = (f"{own}_Handler", f"{own}_IRQHandler", f"{own.lower()}_isr")
    if not (handler := next(filter(None, map(program.symbols.named, forms)), None)):
        return None
    wanted, default = handler.name, (program.symbols.at(pc) or handler).address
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
    near = [unlinked[key] for key in difflib.get_close_matches(wanted.lower(), unlinked, 1, _CLOSE)]
    return (
        f"The vector calls for {wanted}. Was {near[0]} meant to have that name?" if near else None
    )
