"""Results that did not fit. Programs often mean that, so it counts only for a doubted value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unconcealer.arch.model import Effect, Place, result_of
from unconcealer.arch.semantics import signed
from unconcealer.causes.checkers.full_width import (
    ARITHMETIC,
    LEFT_SHIFT,
    exact_result,
    is_mixing,
    line_sites,
    overflowed,
    turns_of,
)
from unconcealer.causes.checkers.inspection import Inspection
from unconcealer.causes.dependences import Node
from unconcealer.causes.findings import Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.dataflow import Definition
from unconcealer.causes.run.execution import MemoryAccess
from unconcealer.causes.run.widths import narrowing

_PRODUCT = re.compile(r"mul(?!h)|ml[as]")
_LONGEST_TRAIL, _NEAR = 6, 12  # steps
_TURNS_JUDGED, _LEAPS_JUDGED = 64, 2
_MODULAR = 3  # lines that wrap, in code that means to, such as a cipher


class _Cut(NamedTuple):
    """A value that a step cut down to fewer bits."""

    step: int
    source: Place
    bits: int
    is_signed: bool | None
    """None where the program does not say."""

    def holds(self, number: int) -> bool:
        fits = {False: 0 <= number < 1 << self.bits, True: number == signed(number, self.bits)}
        return any(fits.values()) if self.is_signed is None else fits[self.is_signed]

    def of(self, number: int) -> int:
        return signed(number, self.bits) if self.is_signed else number % (1 << self.bits)


def check(inspection: Inspection) -> Iterator[Finding]:
    run, failure = inspection.run, inspection.failure
    if failure.reason not in ("value", "output") or not run.code.model.has_null:
        return
    is_printed = failure.reason == "output"  # digits come from a table, by their address
    inputs = set[Node | None]([None])
    for node in sorted(inspection.nodes, key=lambda node: -node.step):
        is_input = node.edge != "address" or is_printed or _indexes_odd_array(run, node)
        if not node.controls and node.user in inputs and is_input:
            inputs.add(node)
    found = [*_wraps(inspection, [node for node in inspection.nodes if node in inputs])]
    lines = {run.lines.of_site(run.execution.site_of[each.event.step]) for each in found}
    if failure.is_wrong or len(lines) < _MODULAR:
        yield from _without_mixing(inspection, found)


def _wraps(inspection: Inspection, inputs: list[Node]) -> Iterator[Finding]:
    run, failure = inspection.run, inspection.failure
    # Oldest first, so that each value is known when the next needs it.
    for node in sorted(inputs, key=lambda node: node.step):
        run.flow.value(node.definition)
        if run.lines.of_site(run.execution.site_of[node.step]) is None:
            continue
        event = _narrowed(run, node) or overflowed(run, node)
        if event and not failure.is_wrong and _takes_part(run, node, event):
            continue
        if event and (event.name == "wrapped" or failure.is_wrong or failure.reason == "output"):
            kind = "truncation" if event.name == "truncated" else "wrap_around"
            yield Finding(kind, event, node, node.step)
    by_site = {run.execution.site_of[node.step]: node for node in reversed(inputs)}
    for site, node in by_site.items() if failure.is_wrong else ():
        if run.lines.of_site(site) is not None and (
            event := _other_product(run, node) or _earlier_wrap(inspection, node)
        ):
            yield Finding("wrap_around", event, node, event.step)


def _takes_part(run: Run, cut: Node, event: Event) -> bool:
    """Whether some bits of a shifted value are picked out, or a later line masks a sum."""
    lines = {run.lines.of_site(run.execution.site_of[step]) for step in (cut.step, event.step)}
    is_in_register = isinstance(run.flow.effect(cut.definition).target, str)
    is_apart = len(lines) > 1 or LEFT_SHIFT.match(run.execution.instruction(event.step).text)
    return bool(event.name == "wrapped" and is_in_register and is_apart and not _is_kept(run, cut))


def _is_kept(run: Run, cut: Node) -> bool:
    """Whether the narrow value is what a variable or a result then holds."""
    return not cut.user or run.flow.effect(cut.user.definition).operation == "copy"


def _without_mixing(inspection: Inspection, found: list[Finding]) -> list[Finding]:
    """A sum that keeps overflowing may still be why a value is not the one that is expected."""
    run, site_of = inspection.run, inspection.run.execution.site_of
    nodes = {site_of[f.node.step]: f.node for f in found if f.node and f.event.name == "overflowed"}
    mixing = {
        run.lines.of_site(site)
        for site, node in nodes.items()
        if not inspection.failure.is_wrong
        or any(_PRODUCT.match(s.instruction.text) for s in line_sites(run, node))
        if is_mixing(inspection, node)
    }
    return [each for each in found if run.lines.of_site(site_of[each.event.step]) not in mixing]


def _indexes_odd_array(run: Run, index: Node) -> bool:
    """Only into an array whose size is a power of two may an index be meant to wrap."""
    access = run.execution.access(index.user.step, 0) if index.user else None
    parts = run.code.globals_at(access.address) if access else []
    return any(part.kind == "array" and part.size.bit_count() > 1 for part in parts)


def _other_product(run: Run, node: Node) -> Event | None:
    """A product that overflowed may have lost a comparison, and so have no part in the value."""
    if not _PRODUCT.match(run.execution.instruction(node.step).text):
        return None
    turns = turns_of(run, node, slice(-_TURNS_JUDGED, None))
    return next(filter(None, (overflowed(run, turn) for turn in turns)), None)


def _earlier_wrap(inspection: Inspection, store: Node) -> Event | None:
    """A narrow sum in memory may have wrapped round further back than any slice reaches."""
    run, execution = inspection.run, inspection.run.execution
    slot = run.flow.effect(store.definition).target
    access = execution.access(store.step, slot) if isinstance(slot, int) else None
    if not access or access.size > 2:
        return None
    span = range(access.address, access.address + access.size)
    rows = execution.rows_at(span, 0, store.step, is_store=True)
    steps = execution.rows.steps[rows]
    others = np.flatnonzero(execution.site[steps] != execution.site[store.step])
    since = int(others.max(initial=-1)) + 1
    values, half = execution.rows.values[rows[since:]].astype(np.int64), 1 << 8 * access.size - 1
    leaps = (np.abs(np.diff(values)) > half) | (np.abs(np.diff(values ^ half)) > half)
    for step in steps[since + 1 :][leaps][-_LEAPS_JUDGED:].tolist():
        turn = Node(store.definition._replace(step=step))
        nodes = inspection.graph.slice([turn], _NEAR, 1, lambda node: node.is_operand)
        events = filter(None, (_narrowed(run, node) for node in nodes))
        is_sum = any(read.address in span for n in nodes for read in run.flow.loaded(n.definition))
        if is_sum and (event := next((e for e in events if e.name == "wrapped"), None)):
            return event
    return None


def _cut_by(run: Run, step: int, effect: Effect) -> _Cut | None:
    bits = run.code.model.register_bits
    if isinstance(effect.target, int):
        access = run.execution.access(step, effect.target)
        if not access or access.size > 2 or len(effect.sources) != 1:
            return None
        return _Cut(step, effect.sources[0], 8 * access.size, _is_signed(run, step, access))
    if not (width := narrowing(effect, bits)):
        return None
    if effect.operation != "compute":
        return _Cut(step, effect.sources[0], *width)
    shift = run.flow.definition(step, effect.sources[0])  # to the left, before this to the right
    if not shift or run.flow.effect(shift).scale != 1 << bits - width.bits:
        return None
    return _Cut(shift.step, run.flow.effect(shift).sources[0], *width)


def _is_signed(run: Run, step: int, stored: MemoryAccess) -> bool | None:
    """A buffer's bytes may stand for anything."""
    parts = run.objects_at(stored.address, run.calls.at(step), step)
    if not parts or parts[-1].size != stored.size or any(p.element_size == 1 for p in parts):
        return None
    return parts[-1].is_signed


def _narrowed(run: Run, node: Node) -> Event | None:
    bits, cut = (
        run.code.model.register_bits,
        _cut_by(run, node.step, run.flow.effect(node.definition)),
    )
    given = run.flow.read(cut.step, cut.source) if cut else None
    if not cut or given is None or cut.holds(whole := signed(given, bits)):
        return None
    if _is_split(run, cut, whole):
        return None
    made = _maker(run, run.flow.definition(cut.step, cut.source))
    first_cut = _cut_by(run, made.step, run.flow.effect(made)) if made else None
    if first_cut and first_cut.bits == cut.bits:  # unoptimised code narrows before it stores
        made = _maker(run, run.flow.definition(first_cut.step, first_cut.source))
    if not made:
        return None
    maker = run.flow.effect(made)
    if not maker.sources or not ARITHMETIC.match(run.execution.instruction(made.step).text):
        is_part = maker.operation in ("mask", "compute") or not maker.sources
        if is_part or _reads_several(run, made) or cut._replace(is_signed=None).holds(whole):
            return None
        return Event(
            "truncated", node.step, {"whole": whole, "result": cut.of(whole), "bits": cut.bits}
        )
    if LEFT_SHIFT.match(run.execution.instruction(made.step).text) and 0 <= whole < 1 << cut.bits:
        return None  # it packs bits, or takes one for a sign
    # A compiler may do narrow sums unsigned, and take one from a byte by adding 255.
    values = [run.flow.read(made.step, source) or 0 for source in maker.sources]
    if any(map(run.code.is_ram, values)):  # a compiler may work an index out from a pointer
        return None
    as_signed = [signed(v, cut.bits if v < 1 << cut.bits else bits) for v in values]
    exact = exact_result(maker, as_signed, cut.bits if 0 < maker.constant < 1 << cut.bits else bits)
    is_negative = cut.is_signed is not False or maker.constant >= 1 << cut.bits - 1
    if _adds_negative(run, made) and cut.holds(whole - (1 << cut.bits)):
        return None
    if (
        is_negative
        and exact is not None
        and cut._replace(is_signed=cut.is_signed or None).holds(exact)
    ):
        return None
    whole = exact if cut.is_signed and exact is not None else whole
    facts: Facts = {"whole": whole, "result": cut.of(whole), "bits": cut.bits}
    return Event("wrapped", made.step, facts)


def _reads_several(run: Run, made: Definition) -> bool:
    """A compiler may load neighbouring bytes at once, and then pick one out."""
    loads = run.flow.loaded(made)
    return any(p.size < size for at, size, _ in loads for p in run.code.globals_at(at)[-1:])


def _is_split(run: Run, cut: _Cut, whole: int) -> bool:
    """Whether the rest of a value is stored too, just before or after."""
    execution, rows = run.execution, run.execution.rows_between(cut.step - _NEAR, cut.step + _NEAR)
    is_other = execution.rows.is_store[rows] & (execution.rows.steps[rows] != cut.step)
    rest, values = (whole >> cut.bits) % (1 << cut.bits), execution.rows.values[rows][is_other]
    own = execution.rows.addresses[rows][execution.rows.steps[rows] == cut.step].tolist()
    others = zip(execution.rows.addresses[rows][is_other].tolist(), values.tolist(), strict=True)
    # The part above it may have been masked.
    is_above = any(at - cut.bits // 8 in own and not value & ~rest for at, value in others)
    return rest in values.tolist() or (is_above and _shifts_rest(run, cut))


def _shifts_rest(run: Run, cut: _Cut) -> bool:
    """Whether a step nearby shifts a value down by the width of the cut."""
    steps = range(max(cut.step - _NEAR, 0), min(cut.step + _NEAR, run.execution.last))
    effects = (e for step in steps for e in run.execution.semantics(step).effects)
    return any(len(e.sources) == 1 and result_of(e, [1 << cut.bits]) == 1 for e in effects)


def _adds_negative(run: Run, total: Definition, depth: int = 2) -> bool:
    """Whether one of a sum's terms was negative before it was cut down."""
    sources = run.flow.effect(total).sources
    for found in filter(None, (_maker(run, run.flow.definition(total.step, s)) for s in sources)):
        effect = run.flow.effect(found)
        if cut := _cut_by(run, found.step, effect):
            if run.code.signed(run.flow.read(cut.step, cut.source) or 0) < 0:
                return True
        elif depth and effect.operation == "add" and _adds_negative(run, found, depth - 1):
            return True
    return False


def _maker(run: Run, found: Definition | None) -> Definition | None:
    """Past copies between registers."""
    for _ in range(_LONGEST_TRAIL):
        if not found or (effect := run.flow.effect(found)).operation != "copy":
            break
        if isinstance(source := effect.sources[0], int):
            break
        found = run.saves.definition(found.step, source)
    return found
