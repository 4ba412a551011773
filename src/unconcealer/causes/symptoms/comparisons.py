"""The two texts behind a test of `strcmp`. They often differ in what cannot be seen."""

import json
from difflib import SequenceMatcher
from itertools import takewhile

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Facts
from unconcealer.causes.run import Run

_ROUTINES = ("strcmp", "strcasecmp", "strncmp", "strncasecmp")
_SLICE_SIZE, _CALLS_COMPARED, _LONGEST_TEXT = 8, 32, 80


def compared_texts(run: Run, graph: Graph, test: Node) -> Event | None:
    for node in graph.slice([test], _SLICE_SIZE, follows=lambda node: node.is_operand):
        call, routine = run.calls.at(node.step), run.function_at(node.step)
        if routine and routine.name in _ROUTINES and len(_arguments(run, call.start)) == 2:
            step = _nearest_miss(run, call.start)
            first, second = (json.dumps(text.decode("latin-1")) for text in _arguments(run, step))
            facts: Facts = {"routine": routine.name, "first": first, "second": second}
            return Event("compared texts", step, facts)
    return None


def _nearest_miss(run: Run, call: int) -> int:
    """Of a search through a table that found nothing, the turn whose texts were most alike."""
    turns = run.execution.instances(run.execution.site_of[call])
    likeness = {}
    for step in turns[turns <= call][::-1][:_CALLS_COMPARED].tolist():
        if len(texts := _arguments(run, step)) == 2:
            if texts[0] == texts[1]:
                break
            likeness[step] = SequenceMatcher(None, texts[0], texts[1]).ratio()
    return max(likeness, key=likeness.__getitem__, default=call)


def _arguments(run: Run, call: int) -> list[bytes]:
    """Those of its first two that the record shows up to their ends."""
    texts = []
    for start in filter(None, (run.flow.read(call + 1, at) for at in run.code.arguments[:2])):
        held = [_byte_at(run, call, at) for at in range(start, start + _LONGEST_TEXT)]
        text = b"".join(takewhile(lambda byte: byte not in (b"", b"\0"), held))
        texts += [text] * (held[len(text) : len(text) + 1] == [b"\0"])
    return texts


def _byte_at(run: Run, step: int, address: int) -> bytes:
    if run.code.is_constant(address):
        return run.code.program.loaded(address, 1) or b""
    return run.execution.held_at(step, address, 1) or b""
