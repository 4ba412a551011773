"""A function that returns into itself, since a call has overwritten its link register."""

from unconcealer.causes.findings import Event
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.core.target import Trap


def lost_return_address(tail: Tail) -> Verdict | None:
    run, execution = tail.run, tail.run.execution
    sites = {execution.sites[site].instruction.kind: site for site in tail.sites_of(tail.steps)}
    if run.code.model.pushes_return_address or "call" in sites or "return" not in sites:
        return None
    turns = tail.turns(sites["return"]).tolist()[-3:]
    *_, target = targets = [execution.successor(step) or 0 for step in turns] or [0]
    function = run.code.function_at(target)
    if targets.count(target) < 2 or function != run.function_at(turns[-1]):
        return None
    before = (run.code.semantics_at(target - length) for length in (4, 2))
    calls = [s.instruction for s in before if s and s.instruction.kind == "call"]
    if not (call := next((call for call in calls if call.end == target), None)):
        return None
    wait = Event("returns into itself", turns[-1])
    if not len(steps := execution.steps_where(execution.pcs == call.address)):
        execution.record.missing.append((Trap("execute", call.address), wait.step))
        return stuck(wait, "register_clobber", wait)
    cause = Event("link overwritten", steps.item(-1))
    return stuck(wait, "register_clobber", cause, rivals=[wait], is_certain=True)
