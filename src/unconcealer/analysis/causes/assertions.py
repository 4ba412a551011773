"""Explains a failed check: where the value that it tested came from."""

from unconcealer.analysis.causes import configuration
from unconcealer.analysis.causes.case import Case, Event, Finding, Verdict
from unconcealer.analysis.causes.origins import conclude
from unconcealer.analysis.causes.past import Definition, Point
from unconcealer.analysis.causes.trail import Trail, follow
from unconcealer.core.dataflow import Cell

_WINDOWS = 3


async def explain_test(case: Case, failure: Point, symptom: Event) -> Finding:
    test = await _last_test(case, failure)
    if not test:
        return Finding([symptom], Verdict("assertion", symptom))
    trails = []
    for source in test.flow.sources:
        trails.append(await follow(case, test.point, source, "value"))
        if trails[-1].verdict:
            return conclude(case, symptom, trails[-1], None)
    # Of the values compared, one is the limit, and the other has come further.
    trail = max(trails, key=lambda t: (_reads_priority(t), _has_travelled(case, test, t)))
    kind = "priority_misconfiguration" if _reads_priority(trail) else "assertion"
    return conclude(case, symptom, trail, kind)


async def _last_test(case: Case, failure: Point) -> Definition | None:
    """The comparison behind the last branch, leaving out calls and handlers that have ended."""
    depth = 0
    async for point in case.past.before(failure, _WINDOWS):
        step = point.step
        depth = max(0, depth + step.depth_change)
        if not depth and step.kind == "instruction" and step.instruction.kind == "branch":
            test: object = Definition(point, step.flows[0]) if step.flows else None
            if isinstance(test, Definition) and test.flow.sources == ("flags",):
                test = await case.past.definition(point, "flags")
            return test if isinstance(test, Definition) and test.flow.sources else None
    return None


def _reads_priority(trail: Trail) -> bool:
    cells = (s for hop in trail.hops for s in hop.flow.sources if isinstance(s, Cell))
    return any(configuration.is_priority_register(cell.address) for cell in cells)


def _has_travelled(case: Case, test: Definition, trail: Trail) -> bool:
    function = case.code.function_at(test.step.pc)
    is_local = all(
        case.code.function_at(hop.step.pc) == function and not isinstance(hop.flow.target, Cell)
        for hop in trail.hops
    )
    return trail.ending != "initial" and not (is_local and trail.ending == "constant")
