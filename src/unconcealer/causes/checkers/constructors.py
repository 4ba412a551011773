"""A global that another global's constructor uses before its own has run."""

from collections.abc import Iterator

from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.findings import Actor, Event, Facts, Finding
from unconcealer.causes.trails import construction, is_initialising


def check(inspection: Inspection) -> Iterator[Finding]:
    run, execution = inspection.run, inspection.run.execution
    for node in (t.nodes[-1] for t in inspection.symptom.trails if t.ending == "unset"):
        accesses = (execution.access(*use) for use in run.flow.loads(node.definition))
        variables = (run.code.globals_at(access.address) for access in accesses if access)
        variable = next((path[0] for path in variables if path and path[0].kind == "struct"), None)
        if not variable or not (definer := construction(run, node.step)):
            continue
        span = range(variable.address, variable.address + variable.size)
        stores = execution.rows.steps[execution.rows_at(span, 0, node.step, is_store=True)]
        if all(is_initialising(run, step) for step in stores[-1:].tolist()):
            facts: Facts = {"object": variable, "user": Actor(node.step)}
            step = run.calls.leading_to(node.step, definer)
            event = Event("constructed early", step, facts)
            yield Finding("uninitialised", event, node, node.step, is_certain=True)
