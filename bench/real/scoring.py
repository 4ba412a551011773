"""Asks for the cause of one mutant's failure, and compares the answer with the changed line."""

import asyncio
import json
import time
from dataclasses import dataclass, field
from pathlib import Path

from backtraces import lines_in_gdbs_backtrace
from real.firmware import failure_of
from real.mutants import Mutant

from unconcealer.core.settings import Settings
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.dispatcher import call

_MOST_SUSPECTS = 5


@dataclass
class Outcome:
    mutant: Mutant
    failure: str | None = None
    """None if it ran without failing, as it may when built by another compiler."""
    is_in_backtrace: bool = False
    seconds: float = 0.0
    diagnosis: dict = field(default_factory=dict)
    error: str = ""

    @property
    def cause(self):
        return self.diagnosis.get("root_cause")

    @property
    def is_first(self):
        return bool(self.cause) and self._is_guilty(self.cause)

    @property
    def is_suspected(self):
        suspects = (self.diagnosis.get("suspects") or [])[:_MOST_SUSPECTS]
        return self.is_first or any(map(self._is_guilty, suspects))

    @property
    def is_proven_and_wrong(self):
        return bool(self.cause) and self.cause.get("confidence") == "proven" and not self.is_first

    @property
    def verdict(self):
        verdicts = {
            "no failure": not self.failure,
            "first": self.is_first,
            "proven wrong": self.is_proven_and_wrong,
            "suspected": self.is_suspected,
            "wrong": self.cause,
        }
        return next((name for name, applies in verdicts.items() if applies), "no answer")

    def _is_guilty(self, link):
        place = link["location"]
        is_in_file = Path(place.get("file") or "").name == self.mutant.file
        return is_in_file and place.get("line") in self.mutant.accepted


def judge(mutant, limit, against):
    outcome = Outcome(mutant)
    built = mutant.built()
    question = {"against": str(mutant.unchanged())} if against else {}
    try:
        asyncio.run(_diagnose(outcome, built, question, limit))
    except Exception as error:
        # A finder that breaks, or runs out of time, has given no answer. The others still count.
        outcome.error = repr(error)
    return outcome


async def _diagnose(outcome, built, question, limit):
    async with Workbench(Settings.load()) as workbench:
        await call(workbench, "start_session", built.arguments)
        patience = 1 if outcome.mutant.failure == "hang" else 10
        stop = await call(workbench, "continue_execution", {"timeout": patience})
        outcome.failure = failure_of(stop)
        if not outcome.failure:
            return
        if outcome.failure == "hang" and stop.state != "stuck":
            question = {**question, "timeout": 8}  # a copy runs on for as long
        shown = await _backtrace(workbench.get(), built)
        outcome.is_in_backtrace = any(line in shown for line in outcome.mutant.accepted)
        began = time.perf_counter()
        try:
            asking = call(workbench, "build_causal_chain", question)
            diagnosis = await asyncio.wait_for(asking, limit)
        finally:
            outcome.seconds = time.perf_counter() - began
        outcome.diagnosis = diagnosis.as_json()


async def findings_in(built):
    async with Workbench(Settings.load()) as workbench:
        await call(workbench, "start_session", built.arguments)
        return (await call(workbench, "check_run", {"timeout": 60})).findings


async def _backtrace(session, built):
    kept = built.path.with_name("backtrace.json")
    if not kept.exists():
        kept.write_text(json.dumps(sorted(await lines_in_gdbs_backtrace(session, built))))
    return json.loads(kept.read_text())
