import functools

import pytest

from support import building, client
from unconcealer.core.settings import Settings


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """`build("counter.c", "m3")` compiles a program once per worker."""

    @functools.cache
    def built(source, platform, optimise="-Og", flags=()):
        return building.build(source, platform, tmp_path_factory.mktemp("built"), optimise, flags)

    return built


@pytest.fixture
def debugger(tmp_path):
    with client.in_process(Settings(snapshot_dir=tmp_path / "snapshots")) as connected:
        yield connected
