"""Ranking and the weighing of trials, on small records and with no emulator."""

import asyncio
from dataclasses import replace

from support.listings import Listing
from unconcealer.causes.narration import Narrator
from unconcealer.causes.ranking import is_guess, is_proven, rank
from unconcealer.causes.undoing import Undoing
from unconcealer.core.rerun import Outcome, Probe

WRONG_BRANCH = """main:
    addi s1, zero, 3  # INPUT
    addi s2, zero, 5  # UNRELATED
    call check
    bne a0, zero, .fail  # CHECK
    ret
.fail:
    call abort
check:
    addi t0, zero, 3
    bltu s1, t0, .good  # TEST
    addi a0, zero, 1  # ERROR
    ret
.good:
    addi a0, zero, 0
    ret
"""
OVERRUN = """main:
    li a0, table
    li t1, 0x70000000  # VALUE
    addi t2, a0, 20
.next:
    sw t1, 0(a0)  # STORE
    addi a0, a0, 4
    bne a0, t2, .next
    li t0, hook
    lw t1, 0(t0)
    jalr ra, 0(t1)
"""


def test_an_error_code_leads_through_its_branch_to_what_that_tested():
    listing = Listing(WRONG_BRANCH)
    found = listing.search()
    lines = {found.inspection.run.lines.place(node.step).line for node in found.inspection.nodes}
    assert {listing.line(marker) for marker in ("ERROR", "TEST", "INPUT")} <= lines
    assert listing.line("UNRELATED") not in lines


def test_a_broken_rule_outranks_the_values_origin_and_is_proven():
    listing = Listing(OVERRUN, {"table": 16, "hook": 4})
    found = listing.search()
    ranked = rank(found.candidates)
    lines = [candidate.placement.line for candidate, _ in ranked]
    assert lines.index(listing.line("STORE")) == 0 < lines.index(listing.line("VALUE"))
    assert is_proven(found, ranked)
    assert not is_guess(ranked)


def test_a_legal_step_is_only_ever_likely():
    found = Listing(WRONG_BRANCH).search()
    ranked = rank(found.candidates)
    assert not is_proven(found, ranked)
    diagnosis = Narrator(found, lambda line: None).diagnosis([ranked[0][0]], is_proven=False)
    assert "Likely cause" in diagnosis.summary


def test_the_first_of_three_lines_with_equal_evidence_is_a_guess():
    (best, _), *_ = rank(Listing(OVERRUN, {"table": 16, "hook": 4}).search().candidates)
    assert is_guess(rank([best] * 3))


def undecided(found):
    """So that only the trials tell its lines apart."""
    for candidate in found.candidates:
        candidate.evidence.clear()
    return found


def undo(found, outcome_of):
    async def rerun(patches, limit, probe):
        return outcome_of(patches)

    asyncio.run(Undoing(undecided(found), 10, 1000).carry_out([rerun]))
    return rank(found.candidates)


def test_the_line_whose_change_lets_the_program_finish_comes_first():
    listing = Listing(WRONG_BRANCH)
    (span,) = (span for span in listing.spans if span.source == listing.line("TEST"))
    failing = Outcome("assertion", 0, frozenset(range(10)))
    finishing = Outcome("idle", 0, frozenset(range(1000)))
    best, _ = undo(listing.search(), lambda p: finishing if span.start in p else failing)[0]
    assert best.placement.line == listing.line("TEST")
    assert best.reason.facts["outcome"] == "finished"


def test_a_change_that_loses_more_code_than_it_gains_does_not_outdo_a_repair():
    listing = Listing(WRONG_BRANCH)
    (span,) = (span for span in listing.spans if span.source == listing.line("TEST"))

    def outcome_of(patches):
        if span.start in patches:
            return Outcome("idle", 0, frozenset(range(2400)))
        return Outcome("assertion", 0, frozenset(range(5000, 6500) if patches else range(2000)))

    best, *others = (candidate for candidate, _ in undo(listing.search(), outcome_of))
    assert best.placement.line == listing.line("TEST")
    assert best.evidence["undone: finishes"] == 1
    assert not any("outcome" in candidate.reason.facts for candidate in others)


def test_the_failed_assertions_own_test_is_never_changed():
    listing = Listing(WRONG_BRANCH)
    ranked = undo(listing.search(), lambda p: Outcome("assertion", 0, frozenset()))
    tried = {each.placement.line for each, _ in ranked if "undone: tried" in each.evidence}
    assert listing.line("TEST") in tried
    assert listing.line("CHECK") not in tried


def test_trials_count_for_nothing_if_the_unchanged_program_does_not_fail():
    ranked = undo(Listing(WRONG_BRANCH).search(), lambda p: Outcome("idle", 0, frozenset(p)))
    assert not any("undone: tried" in candidate.evidence for candidate, _ in ranked)


def undo_value(listing, value_of):
    """As if a variable held 1 at the end, and should hold 5."""

    async def rerun(patches, limit, probe):
        return Outcome("probe", 0, frozenset(), value_of(patches))

    found = listing.search()
    wrong = {"value": 1, "is_expected": lambda bits: bits == 5}
    found.inspection.failure = replace(found.inspection.failure, reason="value", **wrong)
    asyncio.run(Undoing(undecided(found), 10, 1000, Probe(0, 0, 4)).carry_out([rerun]))
    return [candidate for candidate, _ in rank(found.candidates)]


def test_the_line_whose_change_gives_the_expected_value_comes_first():
    listing = Listing(WRONG_BRANCH)
    (span,) = (span for span in listing.spans if span.source == listing.line("TEST"))
    best, *others = undo_value(listing, lambda patches: 5 if span.start in patches else 1)
    assert (best.placement.line, best.reason.facts["outcome"]) == (listing.line("TEST"), "right")
    assert not any("outcome" in candidate.reason.facts for candidate in others)


def test_trials_count_for_nothing_if_the_unchanged_program_gives_another_value():
    candidates = undo_value(Listing(WRONG_BRANCH), lambda patches: 5)
    assert not any(name.startswith("undone") for c in candidates for name in c.evidence)


def test_a_branch_that_fails_either_way_is_not_taken_for_the_check():
    listing = Listing(WRONG_BRANCH.replace("    ret\n.fail:", "    call abort\n.fail:"))
    assert not listing.search().inspection.symptom.seeds
    assert Listing(WRONG_BRANCH).search().inspection.symptom.seeds
