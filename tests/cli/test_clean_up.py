"""No process and no scratch folder outlives the server."""

import shutil
import signal
from pathlib import Path

import pytest

from support import corpus
from support.processes import RawServer, have_ended, watch
from unconcealer.engines.process import ProcessGroup


@pytest.fixture
def server(tmp_path):
    (scratch := tmp_path / "longer than the path of a socket may be, ".ljust(110, "x")).mkdir()
    with RawServer(scratch) as started:
        yield started


def keep_busy(server, build):
    """Gives it a QEMU, a GDB and a VICE, and a call that is still waiting."""
    server.call("start_session", **build("counter.c", "m3").arguments)
    server.call("continue_execution", until="count")
    assert not server.call("list_locals").get("isError")
    server.call("start_session", **build("counter.s", "c64").arguments)
    server.begin("continue_execution", timeout=600)
    server.call("list_sessions")
    children = server.children()
    assert len(children) == 3
    return watch(children)


@pytest.mark.parametrize("ending", ["closed stdin", signal.SIGTERM, signal.SIGINT])
def test_nothing_is_left(server, build, ending):
    children = keep_busy(server, build)
    if ending == "closed stdin":
        server.process.stdin.close()
        server.process.stdin = None
    else:
        server.process.send_signal(ending)
    server.process.wait(60)
    assert have_ended(children)
    assert not list(server.scratch.iterdir())


def test_after_sigkill_the_emulators_end_and_the_next_start_clears_up(server, build):
    children = keep_busy(server, build)
    server.process.kill()
    assert have_ended(children, patience=60)
    stale = set(server.scratch.iterdir())
    with RawServer(server.scratch) as successor:
        successor.call("start_session", **build("counter.c", "m3").arguments)
        assert stale
        assert not stale & set(server.scratch.iterdir())


def test_a_stopped_session_and_a_failed_start_leave_nothing(server, build):
    server.call("start_session", **build("counter.c", "rv32").arguments, name="one")
    server.call("stop_session", name="one")
    failed = server.call(
        "start_session", **build("counter.c", "m3").arguments | {"machine": "none"}
    )
    assert failed["isError"]
    assert not server.children()
    assert not list(server.scratch.iterdir())


@pytest.mark.parametrize("tool", ["build_causal_chain", "validate_fix_hypothesis"])
def test_a_cancelled_analysis_shows_progress_and_leaves_no_process(server, tmp_path, tool):
    built = corpus.all_cases()["loop_overrun"].build("m3", "-Og", tmp_path, corrected=True)
    server.call("start_session", **built.arguments)
    live = server.children()
    patches = [{"address": "flushes", "original": "00", "patched": "01"}]
    options = {"description": "", "patches": patches} if tool.startswith("validate") else {}
    request = server.begin(tool, timeout=600, **options)
    assert next(server.messages())["method"] == "notifications/progress"
    server.notify("notifications/cancelled", {"requestId": request})
    assert not server.call("read_registers").get("isError")  # it gets its turn once that has ended
    assert server.children() == live


def test_a_search_leaves_no_file_open(server, build):
    def open_files():
        server.call("list_sessions")  # by its reply, the last call's sockets have closed
        return len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))

    before = open_files()
    server.call("start_session", **build("counter.c", "m3").arguments, name="searched")
    server.call("continue_execution", until="count")
    assert not server.call("find_last_write", address="counter").get("isError")
    server.call("stop_session", name="searched")
    assert open_files() == before


def test_unicorn_is_loaded_only_for_a_chip(server):
    assert "unicorn" not in Path(f"/proc/{server.process.pid}/maps").read_text()


def test_a_group_whose_folder_was_deleted_still_closes_its_files():
    before = set(Path("/proc/self/fd").iterdir())
    group = ProcessGroup()
    shutil.rmtree(group.folder)
    group.close()
    group.close()
    assert set(Path("/proc/self/fd").iterdir()) <= before
