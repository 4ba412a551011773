"""The rules for callers from elsewhere, and for listeners that fall behind."""

import asyncio
from types import SimpleNamespace

from support.commodore import serving
from unconcealer.cli import serve
from unconcealer.core.settings import Settings
from unconcealer.server import http
from unconcealer.server.events import EventStreams
from unconcealer.sessions.events import Events


def test_a_host_name_can_be_allowed():
    with serving("mcp-server", "--http", "--allow-host", "lab.test") as server:
        request = {"method": "list_sessions", "id": 1}
        names = ("lab.test", f"lab.test:{server.port}", "other.test")
        assert [server.send(request, {"Host": name}).status for name in names] == [200, 200, 421]


def test_beyond_loopback_there_is_a_token_and_a_workspace(monkeypatch, tmp_path, capsys):
    def unbound(host, port):  # a test opens no port to the network
        return SimpleNamespace(getsockname=lambda: (host, port))

    monkeypatch.setattr(http, "listen", unbound)
    monkeypatch.chdir(tmp_path)
    near, _ = serve._listen(Settings(), "127.0.0.1", 6510)
    assert (near.token, near.workspace) == (None, None)
    far, _ = serve._listen(Settings(), "0.0.0.0", 6510)
    assert far.workspace == tmp_path
    assert len(far.token) >= 32
    assert f"Token: {far.token}" in capsys.readouterr().err


def test_a_listener_that_falls_behind_gets_an_unbroken_start_and_then_the_end():
    events, bodies = Events(), []

    async def send(message):
        bodies.append(message.get("body", b""))
        if b"listening" in bodies[-1]:
            for number in range(5000):
                events.announce("breakpoint", {"number": number})

    asyncio.run(
        EventStreams(events)(
            {"type": "http", "method": "GET"}, lambda: asyncio.Event().wait(), send
        )
    )
    data = [line for line in b"".join(bodies).splitlines() if line.startswith(b"data")]
    assert data == [b'data: {"number": %d}' % number for number in range(1000)]
