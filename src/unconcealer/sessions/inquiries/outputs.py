"""Why a text was printed, or why it was not."""

import contextlib
import difflib
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import partial
from itertools import product, takewhile

from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.run.code import Code
from unconcealer.causes.states import machine_at
from unconcealer.causes.symptoms.complaints import line_of_failure
from unconcealer.causes.symptoms.numerals import numerals_in
from unconcealer.causes.symptoms.symptom import Failure
from unconcealer.core.chip import ChipTarget
from unconcealer.core.errors import InvalidArgument
from unconcealer.core.firmware import FirmwareTarget
from unconcealer.core.program import Program
from unconcealer.core.results import Diagnosis
from unconcealer.machines.commodore import Model
from unconcealer.runtimes.rtos.waits import endless_waits, started_tasks
from unconcealer.sessions.chip.causes import with_dma_output
from unconcealer.sessions.chip.caveats import assumptions_of, time_covered, with_chip_time
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.inquiries.inquiry import Answer, Inquiry, remark, state_at
from unconcealer.sessions.inquiries.printing import (
    console_of,
    moment_in_console,
    moment_of,
    output_of,
    quoted,
    text_of,
)
from unconcealer.sessions.inquiries.series import (
    is_next_in_series,
    is_still_coming,
    is_still_printing,
)
from unconcealer.sessions.inquiries.wordings import Parting, parting_of
from unconcealer.sessions.outcomes import look_again

_CLOSE = 0.6
_GARBLINGS = ("dangling_pointer", "out_of_bounds_read", "out_of_bounds_write", "use_after_free")
_STANDSTILLS = ("interrupt_disabled", "interrupt_masked", "deadlock", "starvation")
_MOST_LINES, _LONGEST_NUMBER, _SHORTEST_START = 2000, 7, 4
_NUMBER = re.compile(r"-?\b(?:0x)?(?:[0-9A-Fa-f]*\d[0-9A-Fa-f]*|[A-F]{2})\b|-?\d+")
_SUCCESS = re.compile(r"(?i)pass|\bok\b|succe|good|fail|error")


async def explain_printed(inquiry: Inquiry, text: str) -> Answer:
    async with _having_printed(inquiry, text) as driver:
        line = next((line for line in console_of(driver).splitlines() if text in line), text)
        numerals = numerals_in(text)
        is_other_figure = numerals and not line_of_failure([text]) and numerals_in(line) != numerals
        complaint = "" if is_other_figure else line
        printed = text_of(driver, text)._replace(numerals=numerals, complaint=complaint)
        failure = Failure("output", text=printed, is_wrong=bool(inquiry.baseline))
        if found := await _diagnose(inquiry, driver, text, failure):
            return inquiry.noted(driver, Answer(found, found.root_cause is not None))
        lines = console_of(driver).splitlines()
        close = [*difflib.get_close_matches(text, lines, 1), *lines[-1:]]
        hint = f"It printed, for example: {quoted(close[0])}." if close else "Allow more time."
        raise InvalidArgument(f"The program did not print {quoted(text)}.", hint)


async def explain_absence(inquiry: Inquiry, text: str) -> Answer:
    async with _having_printed(inquiry, text) as driver:
        is_printed = text in console_of(driver)
        is_stuck = driver.last_stop and await state_at(driver, driver.last_stop) == "stuck"
        if not isinstance(driver.timeline.target, FirmwareTarget) and not is_stuck:
            async with driver.timeline.history() as history:
                is_printed = await moment_of(driver, history, text_of(driver, text)) is not None
        if is_printed and not driver.crash:
            summary = f"The program printed {quoted(text)}, as expected."
            return Answer(remark(summary, *assumptions_of(driver)), False)
        if stop := driver.last_stop:
            await look_again(driver, stop)
        found = await inquiry.of_stop(driver, stop) if stop else None
        if not found or not found.has_failed:
            missing = (await _in_place_of(inquiry, driver, text)).diagnosis
            missing = await with_dma_output(inquiry.session, driver, missing)
            found = Answer(with_chip_time(driver, missing), True)
        return inquiry.noted(driver, found)


async def explain_difference(inquiry: Inquiry, driver: Driver, old: str, before: Program) -> Answer:
    """The first line that the two builds did not print alike."""
    new = await output_of(driver)
    # Where a good run counts errors too, such a count tells of no failed test.
    shapes = {_NUMBER.sub("", line) for line in old.splitlines() if line_of_failure([line])}
    later = new[new.rfind("\n", 0, _agreeing(old, new)) + 1 :].splitlines()
    news = [line for line in later if line not in old and _NUMBER.sub("", line) not in shapes]
    if not new.startswith(old) and (found := await _of_failed_test(inquiry, driver, news)):
        return Answer(found, True)
    parting = parting_of(new, old, driver.context.program, before)
    answer = await _of_parting(inquiry, driver, parting, is_comparable=bool(old and new))
    if parting.reworded:
        answer.diagnosis.notes.append(
            f"Lines with text that only one build has, such as {quoted(parting.reworded[0])}, "
            "were passed over. To ask about one, give it as `why_output` or `expect_output`."
        )
    return answer


async def _of_parting(
    inquiry: Inquiry, driver: Driver, parting: Parting, is_comparable: bool
) -> Answer:
    new, old, reworded = parting
    stop = driver.last_stop
    has_ended = stop and (stop.reason != "timeout" or stop.state == "idle")
    is_cut_off = old.startswith(new) and (not has_ended or await is_still_printing(driver))
    if is_cut_off or new.startswith(old):
        outcome = "printed what the old build did" + ", but for its wording" * bool(reworded)
        outcome += ", as far as it got" * (not new.startswith(old))
        outcome = outcome if is_comparable else "no output could be compared"
        hint = "If a value differs, name it with `why`."
        notes = [hint, *time_covered(driver) * (not new.startswith(old))]
        return Answer(remark(f"The program did not fail, and {outcome}.", *notes), False)
    expected, actual = (text.partition("\n")[0] for text in (old, new))
    failure = _misprint(driver, actual, expected, range(_agreeing(expected, actual), len(actual)))
    if actual and (found := await _diagnose(inquiry, driver, actual, failure)):
        return Answer(found, True)
    return await _in_place_of(inquiry, driver, expected)


@contextlib.asynccontextmanager
async def _having_printed(inquiry: Inquiry, text: str) -> AsyncIterator[Driver]:
    """The session, if that is past the text or has crashed; else a run that goes on to it."""
    driver = inquiry.session.driver
    is_screen = not isinstance(driver.timeline.target, FirmwareTarget)
    if text in console_of(driver) or driver.crash or (is_screen and not inquiry.is_fresh):
        yield driver
        return
    async with inquiry.going_on() as copy:
        await inquiry.run_to_end(copy, lambda: text in console_of(copy))
        yield copy


async def _in_place_of(inquiry: Inquiry, driver: Driver, text: str) -> Answer:
    """A message of failure, or a line with other numbers. Else the text's own code did not run."""
    lines, right = (await output_of(driver)).splitlines(), text
    if _SUCCESS.search(text) and (found := await _of_failed_test(inquiry, driver, lines)):
        return Answer(found, True)
    if isinstance(driver.context.board, Model):  # either case may be shown for either
        lines, right = [line.strip().lower() for line in lines], text.lower()
    parts = [part for line in lines[-_MOST_LINES:] for part in _parts_like(right, line)]
    alike = difflib.get_close_matches(right, parts, 1, 0)
    code, target, silence = Code(driver.context), driver.timeline.target, None
    is_overdue = isinstance(target, FirmwareTarget) and is_next_in_series(right, parts)
    is_series = is_overdue and len(parts) > 1
    if is_series and driver.timed_out and await is_still_coming(driver, parts):
        summary = f"The timeout came while the program was still printing: {quoted(parts[-1])}."
        return Answer(remark(summary, f"Allow more time for it to reach {quoted(text)}."), True)
    if is_overdue or (
        isinstance(target, ChipTarget) and (await Scene.of(code, target, 0)).unheard(code)
    ):
        silence = await _of_silence(inquiry, driver, text, lines, is_overdue)
        if silence.root_cause and (is_series or silence.root_cause.kind in _STANDSTILLS):
            return Answer(silence, True)  # a line like it may only be the last that got out
    for line in alike or difflib.get_close_matches(right, lines, 1, _CLOSE):
        if found := await _of_other_number(inquiry, driver, line, right, text):
            return Answer(found, True)
    found = await _of_garbled(inquiry, driver, right, lines[-_MOST_LINES:])
    return Answer(found or silence or await _of_silence(inquiry, driver, text, lines), True)


async def _of_other_number(
    inquiry: Inquiry, driver: Driver, line: str, right: str, text: str
) -> Diagnosis | None:
    """`right` is the text in the line's case. None if no digit is among what differs."""
    same = _agreeing(line, right)
    end = len(line) - _agreeing(line[same:][::-1], right[same:][::-1])
    if not any(character.isdigit() for character in line[same:end] + right[same:]):
        return None
    misprint = _misprint(driver, line, right, range(same, end))
    return await _diagnose(inquiry, driver, line, _with_goal(inquiry, driver, misprint, text))


async def _of_garbled(
    inquiry: Inquiry, driver: Driver, text: str, lines: list[str]
) -> Diagnosis | None:
    """Of a line that begins as the text does. Only a broken rule shows that it was meant for it."""
    line = max(lines, key=partial(_agreeing, text), default="")
    if not _SHORTEST_START <= (same := _agreeing(text, line)) < len(line):
        return None
    garbled = text_of(driver, line)._replace(doubted=range(same, len(line)))
    found = await _diagnose(inquiry, driver, line, Failure("output", text=garbled))
    return found if found and found.root_cause and found.root_cause.kind in _GARBLINGS else None


async def _of_silence(
    inquiry: Inquiry, driver: Driver, text: str, lines: list[str], is_overdue: bool = False
) -> Diagnosis:
    context, target = driver.context, driver.timeline.target
    right = text.lower() if isinstance(context.board, Model) else text
    waits = await endless_waits(context, target, await started_tasks(context, target))
    status = driver.last_stop.exit_code if driver.last_stop else None
    missing = text_of(driver, text)._replace(
        complaint=line_of_failure(lines[::-1]) or "",
        printed=max(n for n in range(len(text) + 1) if text[:n] in "\n".join(lines[-_MOST_LINES:])),
        exit_code=status,
        is_overdue=is_overdue,
    )
    failure = _with_goal(inquiry, driver, Failure("silence", text=missing, waits=waits), text)
    async with inquiry.finder(driver) as finder:
        diagnosis = await finder.of(failure, finder.history.now, target)
    printed = [line for line in lines[-_MOST_LINES:] if line.strip()]
    last = (
        [] if isinstance(context.board, Model) else printed[-1:]
    )  # a screen has the ROM's text too
    nearest = difflib.get_close_matches(right, printed, 1, _CLOSE) or last
    if nearest and not diagnosis.root_cause:
        diagnosis.notes.append(f"It did print {quoted(nearest[0])}.")
    if not diagnosis.root_cause and (stop := driver.timed_out):
        diagnosis.notes += [note for note in stop.notes or () if note not in diagnosis.notes]
    return diagnosis


def _with_goal(inquiry: Inquiry, driver: Driver, failure: Failure, text: str) -> Failure:
    has_trials = isinstance(driver.timeline.target, FirmwareTarget) and not inquiry.baseline
    return replace(failure, right_text=text.encode()) if has_trials else failure


async def _of_failed_test(inquiry: Inquiry, driver: Driver, lines: list[str]) -> Diagnosis | None:
    """Of the first among those that tells of one."""
    if not (line := line_of_failure(lines)):
        return None
    failure = Failure("output", text=text_of(driver, line)._replace(complaint=line))
    found = await _diagnose(inquiry, driver, line, failure)
    return found if found and found.root_cause else None


def _parts_like(text: str, line: str) -> Iterator[str]:
    """Those that differ from it only in their numbers."""
    words = _NUMBER.split(text)
    any_number = f"(?:{_NUMBER.pattern})" if any(words) else rf"\b[0-9A-Fa-f]{{{len(text)}}}\b"
    is_specific = len(words) > 1 and (any(words) or len(text) > _LONGEST_NUMBER)
    pattern = any_number.join(map(re.escape, words)) + "(?![a-z])" * text[-1].isalpha()
    found = re.finditer(pattern, line) if is_specific else ()
    return (match[0] for match in found)


def _misprint(driver: Driver, shown: str, right: str, doubted: range) -> Failure:
    """`doubted` is where the two texts differ. A number there has a right value to try for."""
    touched = range(doubted.start - 1, doubted.start + 1)
    numerals = [n for n in numerals_in(shown) if any(at in n.characters for at in touched)]
    text = text_of(driver, shown)._replace(doubted=doubted, numerals=numerals)
    failure = Failure("output", text=text, is_wrong=True)
    modulus = 1 << 8 * driver.context.architecture.word_size
    for wrong, meant in product(numerals, numerals_in(right)):
        if wrong.characters.start == meant.characters.start:
            is_expected = (meant.number % modulus).__eq__
            failure = replace(failure, value=wrong.number % modulus, is_expected=is_expected)
    return failure


async def _diagnose(
    inquiry: Inquiry, driver: Driver, shown: str, failure: Failure
) -> Diagnosis | None:
    """At the moment when the text was printed. None if it never was."""
    async with inquiry.finder(driver) as finder:
        if not (moment := await moment_of(driver, finder.history, text_of(driver, shown))):
            if shown not in console_of(driver):
                return None
            moment = await moment_in_console(finder.history, shown)
        return await finder.of(failure, moment, await machine_at(finder.history, moment))


def _agreeing(one: str, other: str) -> int:
    """How many characters at the start."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))
