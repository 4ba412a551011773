"""Checkers. Each knows one way in which a step can be wrong, and nothing of the others."""

from unconcealer.causes.checkers import (
    balance,
    block_bounds,
    bounds,
    clobbers,
    deadlines,
    fields,
    frames,
    interrupts,
    lifetimes,
    nulls,
    omissions,
    origins,
    overflows,
    pitfalls,
    races,
    stacks,
    stale_tests,
    sweeps,
    tears,
    unset,
)
from unconcealer.causes.checkers.inspection import Checker

# Of two that find the same step at fault, the earlier is the more exact.
CHECKERS: tuple[Checker, ...] = (
    lifetimes.check,
    block_bounds.check,
    bounds.check,
    frames.check,
    stacks.check,
    balance.check,
    sweeps.check,
    races.check,
    tears.check,
    interrupts.check,
    stale_tests.check,
    clobbers.check,
    overflows.check,
    deadlines.check,
    fields.check,
    pitfalls.check,
    unset.check,
    nulls.check,
    origins.check,
    omissions.check,
)
