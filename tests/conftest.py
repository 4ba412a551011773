import contextlib
import functools

import pytest

from support import building, client, gdb_servers
from support.probe import Probe
from unconcealer.core.settings import Settings


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """`build("counter.c", "m3")` compiles a program once per worker."""

    @functools.cache
    def built(source, platform, optimise="-Og", flags=()):
        return building.build(source, platform, tmp_path_factory.mktemp("built"), optimise, flags)

    return built


@pytest.fixture(scope="session")
def renode(tmp_path_factory):
    with gdb_servers.Renode(tmp_path_factory.mktemp("renode")) as started:
        yield started


@pytest.fixture
def serve(request):
    """`serve(built, "qemu")` puts a program behind a GDB server that is not ours."""
    with contextlib.ExitStack() as servers:

        def start(built, kind="qemu", is_running=False, **options):
            if kind == "renode":
                renode = request.getfixturevalue("renode")
                servers.callback(renode.ask, "Clear")  # or it runs on through all later tests
                return renode.serve(built, is_running)
            qemu = servers.enter_context(gdb_servers.Qemu(built, is_running))
            return qemu if kind == "qemu" else servers.enter_context(Probe(qemu, **options))

        yield start


@pytest.fixture
def debugger(tmp_path):
    with client.in_process(Settings(snapshot_dir=tmp_path / "snapshots")) as connected:
        yield connected
