"""Pairing the lines of two builds and the ways of their runs, with no emulator."""

import numpy as np
import pytest

from unconcealer.causes.regressions.alignment import align
from unconcealer.causes.regressions.paths import Fork, Path, forks_of

OLD = {line: frozenset({5, 8 + line * line % 23}) for line in range(10, 40) if line % 6}


def edited(first, shift, **changes):
    moved = {line + shift * (line >= first): columns for line, columns in OLD.items()}
    return moved | {int(line[1:]): frozenset(columns) for line, columns in changes.items()}


def paired(new, old=OLD, likeness=lambda new, old: 0):
    return align(new, old, likeness)


def test_an_added_line_has_no_partner_and_moves_the_rest():
    pairs = paired(edited(20, 1, _20={5, 70}))
    assert 20 not in pairs
    assert (pairs[19], pairs[21], pairs[40]) == (19, 20, 39)


def test_a_dropped_line_is_nobodys_partner():
    new = {line - (line > 21): columns for line, columns in OLD.items() if line != 21}
    assert set(OLD) - set(paired(new).values()) == {21}


def test_a_rewritten_line_keeps_its_partner():
    assert paired(edited(0, 3, _25={1, 2})) == {line + 3: line for line in OLD}


@pytest.mark.parametrize("dropped", [2, 3, 4])
def test_among_lines_that_look_alike_the_code_decides(dropped):
    old = dict.fromkeys(range(1, 8), frozenset({5}))
    kept = [line for line in old if line != dropped]
    new = dict.fromkeys(range(1, 7), frozenset({5}))
    pairs = paired(new, old, lambda new, old: 0.5 * (kept[new - 1] == old))
    assert list(pairs.values()) == kept


def forks_between(new, old):
    """Each letter is a statement of ten steps."""
    arrays = (np.array([*text.encode()]) for text in (new, old))
    return list(forks_of(*(Path(a, 10 * np.arange(len(a))).since(0, []) for a in arrays)))


def test_runs_that_differ_only_in_length_or_in_the_turns_of_a_poll_have_no_fork():
    assert forks_between("abpppcd", "abpcdefg") == []


def test_a_statement_that_lost_its_mark_is_one_fork_and_hides_no_later_one():
    new, old = "abd" * 50 + "exyzxyzxyz", "abcd" * 50 + "efghfghfghfgh"
    assert forks_between(new, old) == [Fork(10, 20, rejoins=True), Fork(1500, 1510, rejoins=False)]
