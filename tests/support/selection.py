"""Which cases of a matrix `make test` runs. `make test-full` runs them all."""

import pytest


def quick_among(names, *quick):
    return [name if name in quick else pytest.param(name, marks=pytest.mark.full) for name in names]
