"""Why a variable holds what it does."""

import re
from dataclasses import replace

from unconcealer.causes.parts import start_of
from unconcealer.causes.symptoms.naming import variable_named_in
from unconcealer.causes.symptoms.symptom import Failure
from unconcealer.causes.symptoms.values import LARGEST_VARIABLE
from unconcealer.core.context import Stops, parse_number
from unconcealer.core.errors import InvalidArgument, unknown
from unconcealer.core.language import Value
from unconcealer.core.program import Extent
from unconcealer.core.target import Machine, Trap, read_integer
from unconcealer.sessions.chip.causes import with_dma
from unconcealer.sessions.chip.caveats import assumptions_of, time_covered
from unconcealer.sessions.driver import Driver
from unconcealer.sessions.firmware.session import FirmwareSession
from unconcealer.sessions.inquiries.encodings import encoding_of
from unconcealer.sessions.inquiries.inquiry import Answer, Inquiry, remark
from unconcealer.sessions.session import Session

_PLAIN = re.compile(r"(?:0x|\$)[0-9a-fA-F]+|\d+|[A-Za-z_]\w*(?:\.\w+|\[\d+\])*(?:\+\w+)?")
_FRACTION = re.compile(r"(?i)-?(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[+-]?\d+)?f?")
_WIDTHS = {"byte": 1, "word": 2, "long": 4}
_WITH_WIDTH = re.compile(rf"(?i)({'|'.join(_WIDTHS)}) *\((.+)\)")
_REGISTER = re.compile(r"in register \$(\w+)")


async def explain(inquiry: Inquiry, expression: str, expect: str | None) -> Answer:
    """At `until`, else where the session is, or at the end of a run that has not begun."""
    session, expression = inquiry.session, expression.strip()
    if not inquiry.until:  # a local needs a place, so the name can be checked before the run
        await locate(session, session.driver, expression)
    if not inquiry.until and not inquiry.is_fresh:
        return await _explain_here(inquiry, session.driver, expression, expect)
    async with inquiry.going_on() as copy:
        stop = await inquiry.run_to_end(copy)
        if stop.gap:
            return await inquiry.of_stop(copy, stop)
        if inquiry.until and stop.reason != "breakpoint":
            if await _go_back_to(copy, inquiry.until):
                found = await _explain_here(inquiry, copy, expression, expect)
                passed = f"at time {copy.timeline.now.time:,}, when it last reached `until`"
                found.diagnosis.notes.insert(0, f"This is the program {passed}.")
                return found
            found = await inquiry.of_stop(copy, stop)
            is_busy = stop.state == "working"
            notes = (
                ["Give a longer timeout.", *time_covered(copy)]
                if is_busy
                else found.diagnosis.notes
            )
            found.diagnosis.notes = ["The program did not reach `until`.", *notes]
            return inquiry.noted(copy, found._replace(has_failed=True))
        return inquiry.noted(copy, await _explain_here(inquiry, copy, expression, expect))


async def explain_named(inquiry: Inquiry, variable: Extent, expect: str | None) -> Answer:
    """If nothing has written it yet, a copy runs on."""
    driver, failure = inquiry.session.driver, Failure("value", variable=variable)
    if not inquiry.until:
        found = await _diagnose(inquiry, driver, failure, expect)
        if found.diagnosis.root_cause or len(found.diagnosis.chain) > 1 or driver.crash:
            return found
    async with inquiry.going_on() as copy:
        await inquiry.run_to_end(copy)
        return inquiry.noted(copy, await _diagnose(inquiry, copy, failure, expect))


async def locate(session: Session, driver: Driver, expression: str) -> tuple[Extent, str | None]:
    """Where a variable is: in memory, or in the register that is named."""
    context, machine, pc = session.context, driver.timeline.target, await driver.pc()
    is_local = re.split(r"\W", expression)[0] in context.program.debug.local_names(pc)
    plain = variable_named_in(context, expression) if _PLAIN.fullmatch(expression) else None
    is_member = bool(re.search(r"[.\[]", expression))
    if plain and not is_local and (plain.name == expression or not is_member):
        return plain, None
    if not isinstance(session, FirmwareSession):
        if sized := _WITH_WIDTH.fullmatch(expression):
            start, _ = await locate(session, driver, sized[2].replace(" ", ""))
            return Extent(expression, start.address, _WIDTHS[sized[1].lower()], "scalar"), None
        if is_member:
            span = await session.member(expression)
            return Extent(expression, span.start, len(span), "scalar"), None
        raise unknown("variable", expression, (symbol.name for symbol in context.program.symbols))

    async def value(text: str) -> Value:
        return await (await session.expression(text, {pc: driver.unentered_calls})).value(machine)

    size = (await value(f"sizeof({expression})")).number
    try:
        address = (await value(f"&({expression})")).number
    except InvalidArgument as error:
        if register := _REGISTER.search(error.message):
            name = context.architecture.register_name(register[1])
            return Extent(expression, 0, size or 1, "scalar"), name
        await value(expression)  # it may have no value
        hint = "Name a variable, a member or an element, where it is in use."
        raise InvalidArgument(f"`{expression}` is nowhere in the machine.", hint) from None
    return Extent(expression, address or 0, size or 1, "scalar"), None


async def _go_back_to(driver: Driver, places: Stops) -> bool:
    traps = frozenset(Trap("execute", address) for address in places)
    async with driver.timeline.history() as history:
        hit = await history.last_hit(traps, history.now, start_of(history).moment)
    if hit:
        await driver.timeline.rewind(hit)
        driver.unentered_calls = places.get(await driver.pc(), 0)
    return hit is not None


async def _explain_here(
    inquiry: Inquiry, driver: Driver, expression: str, expect: str | None
) -> Answer:
    variable, register = await locate(inquiry.session, driver, expression)
    return await _diagnose(
        inquiry, driver, Failure("value", variable=variable, register=register), expect
    )


async def _diagnose(
    inquiry: Inquiry, driver: Driver, failure: Failure, expect: str | None
) -> Answer:
    machine, variable = driver.timeline.target, failure.variable
    assert variable
    expected = None if expect is None else await _number(inquiry.session, machine, expect)
    context = inquiry.session.context
    is_of_c = context.program.symbols.named("_" + variable.name.removeprefix("_"))
    is_label = variable.kind == "unknown" and not (is_of_c and variable.size <= 4)
    if isinstance(expected, int) and context.architecture.word_size == 2 and is_label:
        # A label says little of how wide its variable is.
        size = max((expected.bit_length() + 7) // 8, variable.size if variable.size <= 4 else 1)
        variable = variable._replace(size=size)
    size = min(variable.size, LARGEST_VARIABLE)
    if failure.register:
        value = (await machine.read_registers())[failure.register] % (1 << 8 * size)
    else:
        value = await read_integer(machine, variable.address, size)
    encoding = await encoding_of(inquiry.session, machine, variable._replace(size=size))
    if encoding.kind == "float" or (encoding.kind == "signed" and "-" in encoding.shown(value)):
        failure = replace(failure, number=encoding.shown(value))
    if expected is not None:
        if encoding.holds(value, expected):
            summary = f"`{variable.name}` is {expect}, as expected."
            return Answer(remark(summary, *assumptions_of(driver)), False)
        if encoding.kind == "unknown" and expected < 0:
            encoding = encoding._replace(kind="signed")
        shown = (encoding.shown(value), str(expected))
        if expect and expect.lower().startswith("0x") and encoding.kind != "float":
            shown = (hex(encoding.bits(value)), expect)
        failure = replace(
            failure,
            mismatch=shown,
            is_expected=lambda bits: encoding.holds(bits, expected),
        )
    is_wrong = expected is not None or inquiry.baseline is not None
    failure = replace(failure, variable=variable, value=value, is_wrong=is_wrong)
    async with inquiry.finder(driver) as finder:
        diagnosis = await finder.of(failure, finder.history.now, machine)
    if not failure.register:
        place = range(variable.address, variable.address + variable.size)
        diagnosis = await with_dma(inquiry.session, driver, diagnosis, place)
    if isinstance(expected, int) and encoding.kind != "float" and abs(expected) >> encoding.width:
        diagnosis.notes.append(
            f"`{variable.name}` has {encoding.width} bits, too few for {expect}."
        )
    diagnosis.notes += assumptions_of(driver)
    return Answer(diagnosis, expected is not None or diagnosis.root_cause is not None)


async def _number(session: Session, machine: Machine, text: str) -> float:
    magnitude = parse_number(text.strip().removeprefix("-"))
    if magnitude is not None:
        return -magnitude if text.strip().startswith("-") else magnitude
    if _FRACTION.fullmatch(text.strip()):
        return float(text.strip().rstrip("fF"))
    value = await (await session.expression(text)).value(machine)
    if _FRACTION.fullmatch(value.text):
        return float(value.text)
    if value.number is None:
        raise InvalidArgument(f"`{text}` is no number or pointer.", "Give expect as one.")
    return value.number
