"""A loop that ends only when two floats are equal, where rounding has taken one past the other."""

import re
import struct
from itertools import pairwise

from unconcealer.arch.model import Place
from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event
from unconcealer.causes.hangs.scene import Scene
from unconcealer.causes.hangs.tail import Tail
from unconcealer.causes.hangs.verdict import WORKING, Verdict, stuck

_ROUTINE = re.compile(r"__aeabi_([fd])cmpeq|__(?:eq|ne)([sd])f2")
_EQUALITY = re.compile(r"b(eq|ne)")
_NEAR, _SAMPLES = 8, 4

Operands = list[tuple[Place, ...]]
"""Each is a float's register, or a double's two."""


def missed_float(tail: Tail, graph: Graph, scene: Scene) -> Verdict | None:
    """Any other test of the programmer's may yet turn the value round."""
    exits = [s for s in tail.tests if not tail.run.code.is_library(tail.run.execution.pc(s))]
    is_only_test = tail.loop and len(exits) == 1 and tail.is_own_exit(exits[0])
    test = graph.test_at(exits[0]) if is_only_test and not scene.kernel else None
    if not test or tail.sleeps or not (comparison := _comparison(tail, graph, Node(test))):
        return None
    step, operands, offset = comparison
    turns = tail.turns(tail.run.execution.site_of[step])[:-1]
    steps = turns[:: max(len(turns) // _SAMPLES, 1)][:_SAMPLES].tolist()
    pairs = [[_number(tail, scene, at + offset, each) for each in operands] for at in steps]
    numbers = [(a, b) for a, b in pairs if a is not None and b is not None]
    limits = [values[0] for values in zip(*numbers, strict=True) if len({*values}) == 1]
    distances = [abs(a - b) for a, b in numbers]
    if len(numbers) < _SAMPLES or not limits or any(a >= b for a, b in pairwise(distances)):
        return None
    nodes = graph.slice([Node(test)], _NEAR**3, 2, lambda node: node.step >= tail.since)
    loads = (read.address for node in nodes for read in tail.run.flow.loaded(node.definition))
    is_fed = not all(tail.is_proper(node.step) for node in nodes)
    if is_fed or any(map(tail.run.code.model.is_device, loads)):
        return None  # what comes from outside may yet turn round
    first = tail.run.execution.instances(tail.run.execution.site_of[step]).item(0)
    a, b = (_number(tail, scene, first + offset, each) for each in operands)
    if a is None or b is None or (a - b) * (numbers[0][0] - numbers[0][1]) >= 0:
        return WORKING._replace(wants="start")  # unless it was once on the other side
    cause = Event("float overshot", exits[0], {"limit": f"{limits[0]:.7g}"})
    return stuck(Event("loop", exits[0]), "missed_value", cause, [Node(test)])


def _comparison(tail: Tail, graph: Graph, test: Node) -> tuple[int, Operands, int] | None:
    """Its instruction or its call, what it compares, and how many steps later that is read."""
    run = tail.run
    for node in graph.slice([test], _NEAR, follows=lambda node: node.edge != "control"):
        text, place = run.execution.instruction(node.step).text, run.lines.place(node.step)
        sources = run.flow.effect(node.definition).sources
        is_equality = _EQUALITY.match(run.execution.instruction(test.step).text)
        if text.startswith("feq.s") or (text.startswith("vcmp.f32") and is_equality):
            return (node.step, [(source,) for source in sources], 0) if len(sources) == 2 else None
        called = run.function_at(place.step + 1) if place and place.step != node.step else None
        if place and called and (routine := _ROUTINE.fullmatch(called.name)):
            words, registers = 1 + ("d" in routine.groups()), run.code.arguments
            if run.code.word_size == 4:
                return place.step, [(*registers[at : at + words],) for at in (0, words)], 1
    return None


def _number(tail: Tail, scene: Scene, step: int, places: tuple[Place, ...]) -> float | None:
    words = [scene.read(tail.run, step, place) for place in places]
    if None in words:
        return None
    data = b"".join(((word or 0) % (1 << 32)).to_bytes(4, "little") for word in words)
    return float(struct.unpack("<d" if len(words) == 2 else "<f", data)[0])
