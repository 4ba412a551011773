"""An emulator or GDB is killed or freezes, and a disk fills."""

import os
import resource
import signal

import pytest

from support.processes import RawServer, have_ended, watch


@pytest.fixture
def server(tmp_path):
    with RawServer(tmp_path, "--snapshot-dir", tmp_path / "snapshots") as started:
        yield started


def program(build, platform):
    return build("counter.s" if platform == "c64" else "counter.c", platform)


def kill(pid):
    handles = watch([pid])
    os.kill(pid, signal.SIGKILL)
    assert have_ended(handles, patience=60)


@pytest.mark.parametrize("platform", ["rv32", "c64"])
def test_a_killed_emulator_fails_its_call_and_spares_the_rest(server, build, platform):
    server.call("start_session", **program(build, platform).arguments, name="doomed")
    server.call("save_snapshot", name="kept")
    (victim,) = server.children()
    server.call("start_session", **program(build, "m3").arguments, name="other")
    waiting = server.begin("continue_execution", timeout=600, session="doomed")
    server.call("list_sessions")
    kill(victim)
    failure = server.reply(waiting)
    assert failure["content"][0]["text"].startswith("emulator_lost")
    states = server.call("list_sessions")["structuredContent"]["sessions"]
    assert [session["state"] for session in states] == ["lost", "halted"]
    assert not server.call("step", session="other").get("isError")
    assert not server.call("stop_session", name="doomed").get("isError")
    server.call("start_session", **program(build, platform).arguments)
    assert not server.call("load_snapshot", name="kept").get("isError")


def test_a_lost_gdb_is_restarted_unseen(server, build):
    server.call("start_session", **program(build, "m3").arguments)
    server.call("continue_execution", until="next_value")
    before = server.call("list_locals")
    (gdb,) = (pid for pid, name in server.children().items() if "gdb" in name)
    kill(gdb)
    assert server.call("list_locals") == before


@pytest.mark.full
@pytest.mark.parametrize("platform", ["m3", "c64"])
def test_a_frozen_emulator_fails_its_call(server, build, platform):
    server.call("start_session", **program(build, platform).arguments)
    (victim,) = server.children()
    server.call("continue_execution", wait=False)
    os.kill(victim, signal.SIGSTOP)
    assert server.call("halt")["content"][0]["text"].startswith("emulator_lost")
    server.call("stop_session", name="counter")
    assert not server.children()


def test_a_snapshot_that_does_not_fit_leaves_the_old_one(server, build):
    server.call("start_session", **program(build, "m3").arguments)
    server.call("continue_execution", until="count")
    server.call("save_snapshot", name="kept")
    server.call("continue_execution", until="next_value")
    _, most = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1000, most))
    assert server.call("save_snapshot", name="kept")["isError"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (most, most))
    assert not server.call("load_snapshot", name="kept").get("isError")
    assert server.call("halt")["structuredContent"]["location"]["function"] == "count"
