"""Shifts of a word by as many places as it has bits, or more. C leaves their result undefined."""

import re
from collections.abc import Iterator
from itertools import islice

from unconcealer.arch.model import result_of
from unconcealer.causes.checkers.full_width import LEFT_SHIFT, line_sites
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding
from unconcealer.causes.run import Run

_BY_REGISTER = re.compile(r"(lsls?|[la]srs?|sll|sr[la])(\.w)? [^#]*$")
_SIGN = re.compile(r"(c\.)?(asr|srai).* #?(0x1f|31)$")
_WORD, _NODES_JUDGED = 32, 1000


def check(inspection: Inspection) -> Iterator[Finding]:
    run = inspection.run
    if run.code.model.register_bits != _WORD or inspection.failure.reason == "fault":
        return
    for node in islice(inspection.nodes, _NODES_JUDGED):
        text, effect = run.execution.instruction(node.step).text, run.flow.effect(node.definition)
        if _BY_REGISTER.match(text) and LEFT_SHIFT.match(text) and len(effect.sources) == 2:
            places = run.flow.read(node.step, effect.sources[1]) or 0
            if _WORD <= places < 2 * _WORD and effect.target != "flags" and _is_meant(run, node):
                facts: Facts = {"places": places, "bits": _WORD}
                yield Finding("wrap_around", Event("long shift", node.step, facts), node, node.step)


def _is_meant(run: Run, node: Node) -> bool:
    """Whether the source has that count, and shifts a single word by it."""
    sites = line_sites(run, node)
    texts = [site.instruction.text for site in sites]
    effect, user = run.flow.effect(node.definition), node.user
    if sum(bool(_BY_REGISTER.match(text)) for text in texts) != 1:
        return False  # a compiler shifts two words with several, and relies on what they give
    if result_of(effect, [1, _WORD]) == 1:
        # Where the core takes the count modulo 32, a compiler leaves the source's `% 32` out.
        after = (s for s in sites if s.instruction.address > run.execution.pc(node.step))
        return any(
            _SIGN.match(s.instruction.text) and effect.target in s.effects[0].sources for s in after
        )
    # A mask of 32 ones, and a switch's test of one bit, may rely on the zero that it gives.
    return user is not None and run.execution.instruction(user.step).text.startswith(("orr", "asr"))
