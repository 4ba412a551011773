"""The HTTP server, called as curl, the MCP client and an event listener would."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import mcp
import pytest

from support import client
from support.commodore import free_port, serving, wait_for_port
from support.selection import quick_among

PING = {"jsonrpc": "2.0", "method": "vice.ping", "params": {}, "id": 1}
LIST = {"method": "tools/list", "id": 1}
ROMS = [
    x for n in ("kernal", "basic", "chargen") for x in (f"-{n}", f"/usr/share/open-roms/C64/{n}")
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "bad.vsf").write_text("junk")
    options = ("--workspace", folder, "--snapshot-dir", folder, "--allow-origin", "http://ide.test")
    with serving("vice", "-mcpserver", *options, port_option="-mcpserverport") as started:
        yield started


def test_plain_calls_beside_the_official_client(server):
    for mode in ("auto", "legacy"):
        with client.connected(
            mcp.Client(f"http://127.0.0.1:{server.port}/mcp", mode=mode)
        ) as agent:
            result = json.load(server.send(PING))["result"]
            assert (result["status"], result["machine"]) == ("ok", "C64")
            assert agent.vice_ping() == result
    assert server("initialize", protocolVersion="2024-11-05")["serverInfo"]["name"] == "VICE MCP"
    names = [tool["name"] for tool in server("tools/list")["tools"]]
    assert "vice.ping" in names
    assert len(names) <= 80
    call = server("tools/call", name="vice.memory.read", arguments={"address": 0, "size": 65536})
    assert len(json.loads(call["content"][0]["text"])["data"]) == 65536
    assert "colour" in server("vice.ping", colour=1)["warnings"][0]


def test_failures_have_their_codes(server):
    replies = [
        *(json.load(server.send(body)) for body in ("{", [])),
        server.reply("vice.nothing"),
        server.reply("initialize", protocolVersion="1"),
        server.reply("vice.display.screenshot", path="../outside.png"),
        server.reply("vice.cycles.stopwatch", action="read", memspace="drive9"),
        server.reply("vice.snapshot.load", name="bad"),
    ]
    codes = [-32700, -32600, -32601, -32602, -32602, -32000, -32004]
    assert [reply["error"]["code"] for reply in replies] == codes
    assert json.load(server.send(PING | {"id": "\ud800"}))["id"] == "\ud800"
    assert server.send({"method": "vice.ping"}).status == 202
    assert server.send(PING, {"Content-Type": "text/plain"}).status == 415
    assert server.send(PING, {"Accept": "text/html"}).status == 406
    assert server.send(" " * (11 << 20)).status == 413


def test_foreign_pages_and_names_are_refused(server):
    for method, path in (("POST", "/mcp"), ("GET", "/events")):
        assert server.send(PING, {"Origin": "http://other.test"}, method, path).status == 403
        assert server.send(PING, {"Host": "other.test"}, method, path).status == 421
    allowed = server.send(PING, {"Origin": "http://ide.test"})
    assert (allowed.status, allowed.headers["Access-Control-Allow-Origin"]) == (
        200,
        "http://ide.test",
    )


def test_sixteen_callers_and_then_a_listener(server):
    def work(caller):
        for value in range(4):
            server("vice.memory.write", address=0xC000 + caller, data=[16 * value + caller])
            read = server("vice.memory.read", address=0xC000 + caller, size=1)
            assert read["data"] == [f"{value:X}{caller:X}"]

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert server("vice.ping")["execution"] == "running"
    with server.send(None, method="GET", path="/events") as stream:
        number = server("vice.watch.add", address=0xA2)["checkpoint_num"]
        lines = (line.decode().strip().partition(": ") for line in stream)
        fields = (value for name, _, value in lines if name in ("event", "data"))
        assert next(fields) == "breakpoint"
        assert json.loads(next(fields))["session"] == "c64"
        assert next(fields) == "execution_stopped"
    server("vice.checkpoint.delete", checkpoint_num=number)
    server("vice.execution.run")


@pytest.mark.parametrize("way", [(("--token", "s3"), {}), ((), {"DEBUGGER_TOKEN": "s3"})])
def test_the_token_is_demanded(way):
    with serving("mcp-server", "--http", *way[0], env=way[1]) as server:
        headers = ({}, {"Authorization": "Bearer s"}, {"Authorization": "Bearer s3"})
        assert [server.send(LIST, header).status for header in headers] == [401, 401, 200]
        assert server.send(None, method="GET", path="/events").status == 401


def test_streams_connections_and_ports_are_limited():
    assert "1024" in client.run_command("mcp-server", "--http", "--port", 80).stderr
    with serving("mcp-server", "--http") as server, ExitStack() as held:
        streams = [server.send(None, method="GET", path="/events") for _ in range(11)]
        assert [stream.status for stream in streams] == [200] * 10 + [503]
        for _ in range(90):
            held.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        assert b"100 connections" in server.send(LIST).read()


@pytest.mark.full
def test_an_idle_connection_is_closed(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as idle:
        assert idle.recv(1) == b""


@pytest.fixture(params=quick_among(["no window", "window"], "no window"))
def display(request):
    if request.param == "no window":
        yield {}
        return
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-noreset"], stdout=subprocess.PIPE) as xvfb:
        yield {"DISPLAY": f":{int(xvfb.stdout.readline())}"}
        xvfb.terminate()


def test_vice_takes_its_own_options(display):
    window = ["--window"] * bool(display)
    with serving("vice", *window, env=display, vice_options=("--", "-ntsc")) as server:
        assert server("vice.machine.config.get")["video_standard"] == "NTSC"
        server("vice.keyboard.type", text='print "hi"\n')
        assert server("vice.display.read_text", wait_for="\nHI", timeout=60)["found"]


@pytest.mark.parametrize("ending", quick_among([signal.SIGTERM, signal.SIGKILL], signal.SIGTERM))
def test_the_users_vice_is_left_running_and_clean(display, tmp_path, ending):
    port = free_port()
    (tmp_path / ".local/state/vice").mkdir(parents=True)
    command = ["x64sc", *["-console"] * (not display), "-default", "-sounddev", "dummy", *ROMS]
    command += ["-binarymonitor", "-binarymonitoraddress", f"ip4://127.0.0.1:{port}"]
    environment = os.environ | display | {"HOME": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as emulator:
        try:
            wait_for_port(port, emulator)
            for _ in range(2):
                with serving("vice", "--attach", f"127.0.0.1:{port}") as server:
                    assert server("vice.display.read_text", wait_for="READY.", timeout=60)["found"]
                    server("vice.watch.add", address=0xA2)
                    assert server("vice.run_until", timeout=60)["reason"] == "checkpoint"
                    server.process.send_signal(ending)
            with socket.create_connection(("127.0.0.1", port), timeout=60) as monitor:
                monitor.sendall(bytes.fromhex("0202 00000000 07000000 14"))  # list the checkpoints
                received = b""
                while b"\x14\0\7\0\0\0" not in received[:-3]:
                    received += monitor.recv(1)
                assert received.endswith(b"\x14\0\7\0\0\0\0\0\0")
        finally:
            emulator.kill()
