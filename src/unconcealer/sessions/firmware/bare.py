"""Sets a bare core up to end its runs where the session would stop."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from unconcealer.arch import MODELS
from unconcealer.core.rerun import BareCore, Ending
from unconcealer.engines.bare.core import Setup, UnicornCore
from unconcealer.sessions.firmware.reruns import empty_loops

if TYPE_CHECKING:
    from unconcealer.sessions.firmware.session import FirmwareSession

_MEGABYTES = 1 << 12
_UNSIZED = 0x100  # bytes, for a last function whose symbol has no size


def bare_core(session: "FirmwareSession", readings: Mapping[int, int]) -> BareCore | None:
    """None unless the symbols show where the code is, and all that is loaded lies in memory."""
    context, board = session.context, session.context.board
    program, start = context.program, (context.program.entry or 0) & ~1
    region = board.region_at(start)
    symbols = (symbol for symbol in program.symbols if region and symbol.address in region)
    functions = [symbol for symbol in symbols if symbol.kind == "function"]
    homes = ((board.region_at(segment.address), segment.span) for segment in program.segments)
    is_loadable = all(home and span.stop <= home.span.stop for home, span in homes)
    if not (functions and is_loadable and board.is_known):
        return None
    first = min(start, *(function.address for function in functions))
    code = range(first, max(start, *(f.address + f.size for f in functions)) + _UNSIZED)
    stops: dict[int, Ending] = dict.fromkeys(empty_loops(context), "idle")
    stops |= dict.fromkeys(session.endings, "assertion")
    if exit := program.symbols.named("_exit"):
        stops[exit.address] = "exit"
    is_device = MODELS[context.architecture.name].is_device
    devices = [number for number in range(_MEGABYTES) if is_device(number << 20)]
    devices += [board.finisher >> 20] if board.finisher else []
    guards = [range(trap.address, trap.address + trap.size) for trap in session.code_guards]
    stack, sites = session.processor.initial_stack(program), list(session.semihosting_sites)
    return UnicornCore(Setup(context, code, start, stack, stops, guards, sites, devices, readings))
