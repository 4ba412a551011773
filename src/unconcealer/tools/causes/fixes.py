"""Testing a fix, beside a control."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from unconcealer.core.results import Result
from unconcealer.sessions.session import Session
from unconcealer.sessions.trials import Experiment, Failure, Patch, TrialResults
from unconcealer.tools.session.looking import hex_bytes
from unconcealer.tools.tool import Address, Seconds, tool


class PatchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    address: Address = Field(description="A number, a symbol or symbol+offset.")
    original: str = Field(description="The bytes that are there, as hex in memory order.")
    patched: str = Field(description="As many bytes to put there.")


class Count(Result):
    trials: int
    failures: int


class Validation(Result):
    verdict: Literal["fixed", "not_fixed", "not_reproduced"]
    description: str
    control: Count
    patched: Count
    first_failure: Failure | None = None
    varied: str


@tool("causes", is_slow=True)
async def validate_fix_hypothesis(
    session: Session,
    description: str,
    patches: Annotated[list[PatchRequest], Field(min_length=1, max_length=64)],
    test_iterations: Annotated[int, Field(ge=1, le=10_000)] = 100,
    start: Address | None = None,
    until: Address | None = None,
    check: str | None = None,
    interrupt: str | None = None,
    timeout: Seconds = 120,
) -> Validation:
    """Test a patch beside an unpatched control, in copies, with an interrupt landing at another
    instruction in each trial. This also finds races that a plain run does not show.

    Args:
        description: What the patch is meant to mend.
        patches: The changes to memory.
        test_iterations: Trials, for each of the control and the patch.
        start: Where the patches go in. Default: here, or main after a crash, exit or reset.
        until: Where a trial ends well. Default: it runs for a while, and must not crash.
        check: An expression that must be true at the end.
        interrupt: Which to raise: timer (the default), IRQ5, PendSV, software, nmi.
        timeout: Seconds for all the trials.
    """
    context = session.context
    changes = [
        Patch(
            context.resolve(patch.address),
            hex_bytes(patch.original, "original"),
            hex_bytes(patch.patched, "patched"),
        )
        for patch in patches
    ]
    ends = context.resolve_stops(until or None)
    test = await session.expression(check, ends) if check else None
    raised = session.interrupt_named(interrupt or "timer")
    experiment = Experiment(session, raised, ends, test, timeout)
    control, patched = await experiment.run(start, changes, test_iterations)
    verdict: Literal["fixed", "not_fixed", "not_reproduced"] = "not_reproduced"
    if control.failures:
        verdict = "not_fixed" if patched.failures else "fixed"
    varied = (f"{each.variant.title()}: {each.varied}" for each in (control, patched))
    return Validation(
        verdict=verdict,
        description=description[:500],
        control=_count(control),
        patched=_count(patched),
        first_failure=min(
            patched.failures or control.failures, key=lambda f: f.trial, default=None
        ),
        varied=" ".join([*dict.fromkeys(varied), *experiment.notes]),
    )


def _count(results: TrialResults) -> Count:
    return Count(trials=results.trials, failures=len(results.failures))
