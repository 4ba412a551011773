"""A function that returns into itself, since a call has overwritten its link register."""

from unconcealer.causes.findings import Event
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import Verdict, stuck
from unconcealer.core.target import Trap

_FEWEST_TURNS = 16
_FURTHEST = 20  # bytes from the call: a handler may set bits of what it takes for EXC_RETURN


def lost_return_address(tail: Tail) -> Verdict | None:
    run, execution = tail.run, tail.run.execution
    link, sites = run.code.context.architecture.link_register, tail.sites_of(tail.steps)
    effects = [effect for site in sites for effect in execution.sites[site].effects]
    returns = [site for site in sites if run.code.returns_by_link(execution.sites[site])]
    if not returns or any(e.target == link and e.sources != (link,) for e in effects):
        return None
    turns = tail.turns(returns[0]).tolist()
    target = execution.successor(turns[-1]) or 0
    if len(turns) < _FEWEST_TURNS or run.code.function_at(target) != run.function_at(turns[-1]):
        return None
    before = (run.code.semantics_at(target - length) for length in range(2, _FURTHEST, 2))
    calls = [s.instruction for s in before if s and s.instruction.kind == "call"]
    is_moved = any(effect.target == link for effect in effects)
    if not (call := next((call for call in calls if call.end == target or is_moved), None)):
        return None
    wait = Event("returns into itself", turns[-1])
    if not len(steps := execution.steps_where(execution.pcs == call.address)):
        execution.record.missing.append((Trap("execute", call.address), wait.step))
        return stuck(wait, "register_clobber", wait)
    cause = Event("link overwritten", steps.item(-1))
    return stuck(wait, "register_clobber", cause, rivals=[wait], is_certain=True)
