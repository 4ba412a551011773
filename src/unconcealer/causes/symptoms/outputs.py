"""Text that was printed and should not have been, or that should have been and was not."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from unconcealer.causes.dependences import Graph, Node
from unconcealer.causes.findings import Event, Facts, Finding
from unconcealer.causes.run import Run
from unconcealer.causes.run.diversions import Diversions
from unconcealer.causes.symptoms.assertions import decided
from unconcealer.causes.symptoms.symptom import Symptom, Text
from unconcealer.core.record import Accesses

_ENDINGS_TRIED = 400
_SHORTEST_LITERAL = 4


def rows_of_text(table: Accesses, spellings: Sequence[bytes]) -> list[int]:
    """The stores of its characters, when it first went to a port or was laid out in memory."""
    rows = np.flatnonzero(table.is_store & table.has_value & (table.values <= 0xFF))
    finders = (_sent, _laid_out)
    found = (finder(table, rows, text) for finder in finders for text in spellings)
    return next(filter(None, found), [])


def _sent(table: Accesses, rows: NDArray[np.intp], text: bytes) -> list[int]:
    ports = np.unique(table.addresses[rows[table.values[rows] == text[0]]])
    if len(text) > 1:
        ports = np.intersect1d(ports, table.addresses[rows[table.values[rows] == text[-1]]])
    for port in ports[::-1][:_ENDINGS_TRIED]:  # devices lie above memory, mostly
        sent = rows[(table.addresses[rows] == port) & (table.values[rows] != ord("\r"))]
        if (start := table.values[sent].astype(np.uint8).tobytes().find(text)) >= 0:
            return [int(row) for row in sent[start : start + len(text)]]
    return []


def _laid_out(table: Accesses, rows: NDArray[np.intp], text: bytes) -> list[int]:
    rows = rows[(table.sizes[rows] == 1) & np.isin(table.values[rows], list(text))]
    cells: dict[int, tuple[int, int]] = {}
    columns = (rows.tolist(), table.addresses[rows].tolist(), table.values[rows].tolist())
    for row, address, value in zip(*columns, strict=True):
        cells[address] = (value, row)
        for start in (address - len(text) + 1, address) if value in (text[0], text[-1]) else ():
            if all(cells.get(start + n, (None,))[0] == byte for n, byte in enumerate(text)):
                return [cells[start + n][1] for n in range(len(text))]
    return []


def printed(run: Run, text: Text, is_wrong: bool) -> Symptom:
    execution, facts = run.execution, {"text": text.shown}
    rows = rows_of_text(execution.rows, text.spellings)
    doubted = [rows[n] for n in text.doubted if n < len(rows)] or rows
    stores = [use for row in doubted if (use := execution.use_of(row))]
    event = Event("printed", stores[-1].step if stores else execution.last, facts)
    seeds = [Node(run.flow.stored_by(store)) for store in reversed(stores)]
    limit = Event("no broken rule" if stores else "no characters", event.step)
    return Symptom(event, "wrong_value" if is_wrong and stores else None, seeds=seeds, limit=limit)


def never_printed(run: Run, graph: Graph, text: Text) -> Symptom:
    """From the code that refers to the text, to the test that turned away from it."""
    facts: Facts = {"text": text.shown}
    event = Event("not printed", run.execution.last, facts)
    diversions = Diversions(run)
    users = diversions.uses_of({*_literals(run, text.spellings[0])})
    if not (branches := diversions.from_unreached(users)):
        return Symptom(event, None, limit=Event("no printer", event.step))
    symptom = decided(run, graph, Symptom(event, "missing_output"), max(branches))
    turned = Event("turned away", max(branches), facts)
    test = next(iter(symptom.seeds), None)
    symptom.findings.append(Finding("missing_output", turned, test, turned.step))
    symptom.jump = turned
    return symptom


def _literals(run: Run, text: bytes) -> Iterator[int]:
    """The strings that hold its longest beginning. The rest may be a format's."""
    for length in range(len(text), min(len(text), _SHORTEST_LITERAL) - 1, -1):
        segments = run.code.program.segments
        if found := [(s, at) for s in segments if (at := s.data.find(text[:length])) >= 0]:
            for (address, data), at in found:
                yield from range(address + data.rfind(b"\0", 0, at) + 1, address + at + 1)
            return
