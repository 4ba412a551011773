"""The `debug_session` fixture. Pytest loads this in every run, so it imports little."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from unconcealer.api.testing import Launcher


@pytest.fixture
def debug_session(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator["Launcher"]:
    """`debug_session("firmware.elf")` starts a program. A crash fails the test, with its cause."""
    from unconcealer.api.testing import Launcher

    with Launcher(tmp_path_factory.mktemp("snapshots")) as launcher:
        request.node.stash[_LAUNCHER] = launcher
        yield launcher


_LAUNCHER = pytest.StashKey["Launcher"]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A program that was left running may have crashed since the test's last call."""
    yield
    if launcher := item.stash.get(_LAUNCHER, None):
        launcher.check()
