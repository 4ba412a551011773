"""Whatever the user did, any moment that they saw can be had again."""

import asyncio
import random

import pytest

from support.selection import quick_among
from support.wandering import two_builds, wander


@pytest.mark.parametrize("platform", quick_among(["m3", "rv32", "c64", "f1"], "m3", "f1"))
@pytest.mark.parametrize("seed", quick_among(range(1, 7), 1))
def test_random_moments_come_back_as_they_were_seen(platform, seed, tmp_path):
    builds = two_builds(platform, tmp_path)
    assert asyncio.run(wander(builds, tmp_path, random.Random(seed), calls=70))
