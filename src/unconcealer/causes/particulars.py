"""What a line did, where nothing more is held against it than its part in the failure."""

import re
from collections.abc import Callable

from unconcealer.causes.candidates import Candidate
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Value
from unconcealer.causes.run import Run

_COMPARISON = re.compile(r"(?i)cmp\b|cp[xy]\b|(c\.)?c?b(eq|ne|lt|ge|gt|le|n?z)")
_EQUALITY = re.compile(r"(?i)(c\.)?c?b(eq|ne|n?z)")
_SHIFTED = re.compile(r", (ls|as|ro)[lr] ")


def with_particulars(run: Run, suspect: Candidate, tell: Callable[[Node], Event | None]) -> Event:
    """Its reason. `tell` gives a node's load or store of a variable."""
    reason, node = suspect.reason, suspect.node
    own_line = run.lines.of_site(run.execution.site_of[reason.step])
    if not node or node.step != reason.step or own_line != suspect.placement.line:
        return reason
    name, facts = reason.name, Facts()
    if name == "decided" and (facts := _compared(run, node)):
        name = "decided by" if "second" in facts else "decided on"
    elif name == "contributed" and (value := run.flow.value(node.definition)) is not None:
        access, target = tell(node), run.flow.effect(node.definition).target
        if access and access.name in ("stored", "loaded") and target not in ("pc", "flags"):
            name, facts = f"contributed by being {access.name}", {**access.facts}
        elif target in run.code.model.dwarf_names and target not in ("pc", "sp"):
            name, facts = "contributed a value", {"value": Value(value)}
    return reason._replace(name=name, facts={**facts, **reason.facts})


def _compared(run: Run, test: Node) -> Facts:
    made, effect = test.definition, run.flow.effect(test.definition)
    if effect.sources == ("flags",):
        if not (flags := run.flow.definition(test.step, "flags")):
            return {}
        made, effect = flags, run.flow.effect(flags)
    text = run.execution.instruction(made.step).text
    values = [*(run.flow.read(made.step, source) for source in effect.sources), effect.constant]
    if not _COMPARISON.match(text) or _SHIFTED.search(text) or not effect.sources or None in values:
        return {}
    first, second = (_readable(value or 0) for value in values[:2])
    if _EQUALITY.match(run.execution.instruction(test.step).text):
        return {"first": first, "second": second}
    # A compiler may turn `>= 10` into `> 9`.
    return {"first": first} if len(effect.sources) == 1 else {}


def _readable(number: int) -> int | Value:
    return number if number < 0x400 else Value(number)
