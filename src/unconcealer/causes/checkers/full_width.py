"""Results that overflow a whole register, apart from those that only the compiler asked for."""

import re
from dataclasses import replace
from itertools import takewhile

from unconcealer.arch.model import Effect, Semantics, result_of
from unconcealer.arch.semantics import signed
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event
from unconcealer.causes.run import Run
from unconcealer.causes.run.widths import narrowing

ARITHMETIC = re.compile(r"(c\.)?(add|sub|rsb|neg|mul(?!h)|ml[as]|lsl|sll|[su]xta)")

_UNSIGNED = re.compile(r"(c\.)?(udiv|divu|remu|lsr|srl|umull|mulhu)")
LEFT_SHIFT, _RIGHT = re.compile(r"(c\.)?(lsl|sll)"), re.compile(r"(c\.)?([la]sr|sr[la])")
_CARRIES = re.compile(r"adc|sbc|sltu ")
_POINTER_SUMS = ([True, False, True], [False, True, True])  # which of `a + b = c` lie in RAM
_TURNS_JUDGED, _FEWEST_OVERFLOWS, _FEEDBACK_SLICE = 12, 3, 120


def overflowed(run: Run, node: Node) -> Event | None:
    effect, bits = run.flow.effect(node.definition), run.code.model.register_bits
    text = run.execution.instruction(node.step).text
    is_arithmetic = ARITHMETIC.match(text) and ", asr" not in text  # its formula is unsigned
    result = run.flow.value(node.definition)
    if (
        effect.operation == "add"
        and len(effect.sources) == effect.scale == 1
        and not effect.constant
    ):
        return None  # RV64 takes a register's low word so
    if effect.target in ("flags", "sp") or not is_arithmetic or result is None:
        return None
    users = (n for n in node.path() if n is not node)
    user = next((n for n in users if run.flow.effect(n.definition).operation != "copy"), None)
    use = run.execution.instruction(user.step).text if user else ""
    if user and effect.scale > 1 and _takes_bits(run, run.flow.effect(user.definition), text, use):
        return None
    is_unsigned = bool(_UNSIGNED.match(use)) and bits == 32
    values = [run.flow.read(node.step, source) or 0 for source in effect.sources]
    kept = result if is_unsigned else signed(result, bits)
    effect = _with_exact_shift(effect, text)
    whole = exact_result(effect, [signed(value, bits) for value in values], bits)
    if not values or whole is None or whole == kept:
        return None
    if is_unsigned and exact_result(effect, values, bits) == kept:
        return None
    is_signed = effect.operation != "add" or any(signed(value, bits) < 0 for value in values)
    if LEFT_SHIFT.match(text) and len(values) > 1 and whole == signed(result, bits):
        return None  # by a count, as to bring a number's highest bit to the top
    if user and whole == signed(result, bits) and is_signed:
        return Event("taken as unsigned", user.step, {"whole": whole, "result": kept})
    width = 32 if bits == 64 and text.split()[0].endswith("w") else bits
    is_packing = LEFT_SHIFT.match(text) and 0 <= whole < 1 << width
    if is_packing or _makes_address(run, node) or _is_half(run, node):
        return None
    return Event("overflowed", node.step, {"whole": whole, "result": kept, "bits": width})


def is_mixing(inspection: Inspection, node: Node) -> bool:
    """Whether it overflows turn after turn on its own results, as in a hash or a generator."""
    run, site = inspection.run, inspection.run.execution.site_of[node.step]
    turns = turns_of(run, node, slice(_TURNS_JUDGED))
    if sum(bool(overflowed(run, turn)) for turn in turns) < _FEWEST_OVERFLOWS:
        return False
    last = Node(turns[-1].definition)
    makers = inspection.graph.slice([last], _FEEDBACK_SLICE, 2, lambda n: n.is_operand)
    return any(run.execution.site_of[maker.step] == site for maker in makers[1:])


def exact_result(effect: Effect, values: list[int], constant_bits: int) -> int | None:
    if effect.operation == "add" and len(values) < 3:
        effect = effect._replace(formula=None, constant=signed(effect.constant, constant_bits))
    return result_of(effect, values)


def turns_of(run: Run, node: Node, which: slice) -> list[Node]:
    """Some executions of its instruction, each with the same users."""
    steps = run.execution.instances(run.execution.site_of[node.step])[which].tolist()
    return [replace(node, definition=node.definition._replace(step=step)) for step in steps]


def line_sites(run: Run, node: Node) -> list[Semantics]:
    usage = run.lines.usages.get(run.lines.of_site(run.execution.site_of[node.step]) or 0)
    return [run.execution.sites[site] for site in (usage.sites if usage else ())]


def _with_exact_shift(effect: Effect, text: str) -> Effect:
    """The processor's own formula cuts a shifted operand to a word."""
    if ", lsl #" not in text or not text.startswith(("sub", "rsb")):
        return effect
    sign = 1 if text.startswith("sub") else -1
    return effect._replace(formula=lambda a, b: sign * (a - b * effect.scale))


def _takes_bits(run: Run, later: Effect, shift: str, use: str) -> bool:
    """A shift to the left and one to the right are how a compiler takes some bits of a value."""
    is_pair = LEFT_SHIFT.match(shift) and _RIGHT.match(use) and len(later.sources) == 1
    return bool(is_pair) or narrowing(later, run.code.model.register_bits) is not None


def _makes_address(run: Run, node: Node) -> bool:
    """For `a[i - 1]`, a compiler may add a quarter of the address space and let it fall off."""

    def is_sum(each: Node) -> bool:
        effect = run.flow.effect(each.definition)
        return effect.operation in ("add", "copy") and isinstance(effect.target, str)

    def moves_pointer(each: Node) -> bool:
        terms = [run.flow.read(each.step, at) for at in run.flow.effect(each.definition).sources]
        values = (*terms, run.flow.value(each.definition))
        return [run.code.is_ram(value or 0) for value in values] in _POINTER_SUMS

    sums = takewhile(is_sum, node.path())
    return any(each.edge == "address" or moves_pointer(each) for each in sums)


def _is_half(run: Run, node: Node) -> bool:
    """Of a sum or a product in two registers: its line makes the upper word too."""
    sites = line_sites(run, node)
    factors = [{*s.effects[0].sources} for s in sites if s.instruction.text.startswith("mulh")]
    has_upper_word = {*run.flow.effect(node.definition).sources} in factors
    carries = any(_CARRIES.match(site.instruction.text) for site in sites)
    return run.code.word_size == 4 and (has_upper_word or carries)
