"""Tells the caller when an answer is about an old build, or quotes source that was edited."""

from unconcealer.core.results import Diagnosis, Result, Stop
from unconcealer.sessions.session import Session
from unconcealer.tools.tool import Tool


def add_warnings(session: Session, tool: Tool, result: Result) -> None:
    noted = stop if isinstance(stop := vars(result).get("stop"), Stop) else result
    if not (tool.drives or tool.is_slow) or "notes" not in vars(noted):
        return
    warnings = session.warnings()
    if isinstance(result, Diagnosis):
        links = (*result.chain, *result.suspects)
        warnings += session.sources.edit_notes(link.location.file for link in links)
    if warnings:
        notes = vars(noted)["notes"] or ()
        vars(noted)["notes"] = list(dict.fromkeys([*notes, *warnings]))
