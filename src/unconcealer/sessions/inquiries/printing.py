"""What a program has printed, on a console or a screen, and when."""

import json
import re
from typing import cast

from unconcealer.causes.run.code import Code
from unconcealer.causes.states import machine_at
from unconcealer.causes.symptoms.outputs import time_of_text
from unconcealer.causes.symptoms.symptom import Text
from unconcealer.core.firmware import FirmwareTarget
from unconcealer.core.history import History, Moment
from unconcealer.core.target import Machine
from unconcealer.engines.vice.booting import read_screen
from unconcealer.engines.vice.target import ViceTarget
from unconcealer.formats.commodore.symbol_file import ADDRESSES
from unconcealer.machines.commodore import Model
from unconcealer.sessions.driver import Driver

_SOON_AFTER = 50
_SPANS_READ_WHOLE = 12


async def output_of(driver: Driver) -> str:
    """Of a Commodore, the screen. One that may still be changing counts as empty."""
    target, board, stop = driver.timeline.target, driver.context.board, driver.last_stop
    if not isinstance(board, Model):
        return console_of(driver)
    code = Code(driver.context)
    lines = await code.model.interrupt_lines(target, driver.context)
    is_animated = any(code.program.loaded(line.handler, 1) for line in lines)
    if is_animated or not stop or (stop.reason == "timeout" and stop.state != "idle"):
        return ""
    rows = await read_screen(cast(ViceTarget, target), board)
    return "\n".join(row.rstrip() for row in rows).rstrip() + "\n"


def console_of(driver: Driver) -> str:
    return printed_by(driver.timeline.target)


def text_of(driver: Driver, text: str) -> Text:
    spellings = [text.replace("\r", "").encode()]
    if not isinstance(driver.timeline.target, FirmwareTarget):
        plain = text.upper().encode("ascii", "replace")
        mixed = text.swapcase().encode("ascii", "replace")
        spellings = [bytes(b & 0x3F for b in plain), bytes(_screen_code(b) for b in mixed), plain]
    return Text(quoted(text), spellings)


def quoted(text: str) -> str:
    return json.dumps(text[:200], ensure_ascii=False)


async def moment_of(driver: Driver, history: History, text: Text) -> Moment | None:
    """Just after it was first printed."""
    code, start, overlap = Code(driver.context), history.start, history.record_span // 8
    is_slow, places = isinstance(driver.context.board, Model), set[int]()
    while start < history.now:
        end = min(history.now, history.moment_at(start.time + history.record_span))
        before, places = places, await _places_of(text, history, end) if is_slow else places
        is_early = end.time - history.start.time <= _SPANS_READ_WHOLE * history.record_span
        is_worth_it = not is_slow or is_early or places - before
        for stretch in await history.record(start, end) if is_worth_it else ():
            if (time := time_of_text(code, stretch, text)) is not None:
                return min(history.now, history.moment_at(time + _SOON_AFTER))
        start = history.now if end == history.now else history.moment_at(end.time - overlap)
    return None


async def _places_of(text: Text, history: History, moment: Moment) -> set[int]:
    """In a Commodore's RAM. To look there takes far less time than to record the way there."""
    machine = cast(ViceTarget, await machine_at(history, moment))
    ram = await machine.read_memory(0, ADDRESSES, machine.bank("ram"))
    pattern = b"|".join(map(re.escape, text.spellings))
    return {match.start() for match in re.finditer(pattern, ram)}


async def moment_in_console(history: History, text: str) -> Moment:
    """Of one that came in pieces: just before the debugger served the call that completed it."""
    moments = [change.before for change in history.interventions()]
    low, high = 0, len(moments)
    while low < high:
        middle = (low + high) // 2
        has_come = text in printed_by(await history.visit(moments[middle]))
        low, high = (low, middle) if has_come else (middle + 1, high)
    for call in moments[:low][-1:]:
        if text in printed_by(await history.visit(call._replace(era=call.era + 1))):
            return call
    return history.now


def printed_by(target: Machine) -> str:
    printed = target.output().tail if isinstance(target, FirmwareTarget) else b""
    return printed.decode(errors="replace").replace("\r", "")


def _screen_code(byte: int) -> int:
    """In the set with both cases, of a letter whose case has been swapped."""
    return byte - 0x20 if byte >= 0x60 else byte & 0x3F
