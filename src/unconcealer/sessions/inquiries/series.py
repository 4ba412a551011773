"""Numbered lines that a program prints one after another."""

from unconcealer.arch.flow import is_asleep, is_in_empty_loop
from unconcealer.causes.run.code import Code
from unconcealer.causes.symptoms.numerals import numerals_in
from unconcealer.core.chip import ChipTarget
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.inquiries.printing import console_of, printed_by


def is_next_in_series(text: str, lines: list[str]) -> bool:
    """Whether a number counts those lines, from 0 or 1, and has not come as far as the text's."""
    rows = [[numeral.number for numeral in numerals_in(line)] for line in (*lines, text)]
    series = ([*range(len(lines))], [*range(1, len(lines) + 1)])
    columns = zip(*rows, strict=False) if lines else ()
    are_ahead = [wanted > counts[-1] for *counts, wanted in columns if counts in series]
    return bool(are_ahead) and all(are_ahead)


async def is_still_coming(driver: Driver, lines: list[str]) -> bool:
    return lines[-1] not in await _printed_lately(driver, len(lines))


async def is_still_printing(driver: Driver) -> bool:
    """Anything at all, when the timeout came."""
    if not (printed := console_of(driver)) or not driver.timed_out:
        return False
    return printed != await _printed_lately(driver, printed.count("\n"))


async def _is_asleep_for_good(driver: Driver) -> bool:
    context, target = driver.context, driver.timeline.target
    if isinstance(target, ChipTarget):
        return target.is_asleep_for_good()
    if not is_asleep(context, await driver.pc()):
        return False
    lines = await Code(context).model.interrupt_lines(target, context)
    return not any(line.is_timer and line.is_enabled for line in lines)


async def _printed_lately(driver: Driver, lines: int) -> str:
    """Up to halfway through the run; or, if that may have ended, to two lines' time ago."""
    if await _is_asleep_for_good(driver):  # so its time, a count of instructions, stands still
        return console_of(driver)
    may_have_ended = is_in_empty_loop(driver.context, await driver.pc())
    share = 1 - 2 / (lines + 2) if may_have_ended else 1 / 2
    async with driver.timeline.history() as history:
        lately = max(history.start, history.moment_at(int(history.now.time * share)))
        return printed_by(await history.visit(lately))
