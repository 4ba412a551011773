"""Decisions on memory that was never set. Merely copying it is no mistake."""

from collections.abc import Iterator

from unconcealer.arch.model import Place
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.checkers.unset import unset_facts, unset_object
from unconcealer.causes.findings import Event, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.execution import Use

_LOOKAHEAD = 24  # steps


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    for sliced in (sliced for sliced in inspection.accesses if not sliced.is_store):
        # A library reads strings by the word, and on past their ends.
        is_library = run.lines.of_site(run.execution.site_of[sliced.step]) is None
        if is_library and sliced.access.size > 1:
            continue
        if (lifetime := unset_object(inspection, sliced)) and _decides(run, sliced.use):
            facts = unset_facts(run, sliced, lifetime)
            yield Finding("uninitialised", Event("unset field", sliced.step, facts))


def _decides(run: Run, load: Use) -> bool:
    """Whether the value soon chooses a way or an address, or is a count that is raised."""
    execution, tainted = run.execution, set[Place]([load.slot])
    loaded, is_sum = execution.access(*load), False
    for step in range(load.step, min(load.step + _LOOKAHEAD, execution.last) + 1):
        site = execution.semantics(step)
        if execution.is_entry(step):
            return False
        pointers = (place for o in site.operands for place in (*o.base, o.index_register))
        if step > load.step and not tainted.isdisjoint(pointers):
            return True
        # Of a value that is combined with another, only a part may matter.
        made = {
            effect.target
            for effect in site.effects
            if not tainted.isdisjoint(effect.sources)
            if len(effect.sources) == 1
            or effect.operation in ("add", "subtract", "compare", "divide")
        }
        stores = (execution.access(step, slot) for slot in made if isinstance(slot, int))
        if "pc" in made or (is_sum and any(s and loaded and s[:2] == loaded[:2] for s in stores)):
            return True
        is_sum |= any(e.target in made and e.operation in ("add", "subtract") for e in site.effects)
        tainted = {
            p for p in tainted - {e.target for e in site.effects} | made if isinstance(p, str)
        }
    return False
