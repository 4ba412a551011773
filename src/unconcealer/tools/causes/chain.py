"""From a symptom to its cause."""

from typing import Annotated

from pydantic import Field

from unconcealer.core.results import Diagnosis
from unconcealer.sessions.inquiries.inquiry import Inquiry
from unconcealer.sessions.inquiries.questions import Question, answer
from unconcealer.sessions.session import Session
from unconcealer.tools.tool import Address, Seconds, tool

Words = Annotated[str, Field(max_length=4096)]


@tool("causes", is_slow=True)
async def build_causal_chain(
    session: Session,
    symptom: Words | None = None,
    timeout: Seconds = 30,
    why: Words | None = None,
    expect: Address | None = None,
    until: Address | None = None,
    why_output: Words | None = None,
    expect_output: Words | None = None,
    against: Words | None = None,
) -> Diagnosis:
    """Trace a crash, a hang, a wrong value or wrong output back to the guilty line by replaying
    the run. If nothing has failed yet, a copy runs on until it does. The session stays where it is.
    A cause is proven or likely; `suspects` are the lines to read next.

    Args:
        symptom: Words that name a variable or address whose value is wrong.
        timeout: Seconds to wait for a failure, and as many to search. Then it says what it has.
        why: A variable or expression whose value is to be explained.
        expect: The value that it should have.
        until: First run a copy on to this place.
        why_output: Text that was printed, to be explained.
        expect_output: Text whose absence is the failure.
        against: An older build that worked.
    """
    question = Question(symptom, why, expect, why_output, expect_output)
    stops = session.context.resolve_stops(until or None)
    return (await answer(Inquiry(session, timeout, stops, against), question)).diagnosis
