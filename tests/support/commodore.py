"""The `vice.` tools by their short names, and a server to call them on."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from http.client import HTTPConnection

from support.client import COMMAND


class Vice:
    def __init__(self, debugger):
        self.debugger = debugger

    def __call__(self, tool, /, **arguments):
        result = self.debugger.call(f"vice.{tool}", **arguments)
        assert result["status"] == "ok"
        return result

    def failure(self, tool, /, **arguments):
        return self.debugger.failure(f"vice.{tool}", **arguments)

    def peek(self, address, size=1, **arguments):
        data = self("memory.read", address=address, size=size, **arguments)["data"]
        return list(bytes.fromhex("".join(data)))

    def address(self, name):
        return self("symbols.lookup", name=name)["address"]

    def frames(self, count):
        assert self("run_until", frames=count, timeout=60)["reason"] == "frames"

    def shows(self, text):
        return self("display.read_text", wait_for=text, timeout=60)["found"]


def free_port():
    """Left in TIME_WAIT, so that a server can ask for it, but no other test is handed it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
        return address[1]


def wait_for_port(port, process):
    while True:
        assert process.poll() is None
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.05)


class Server:
    def __init__(self, port, process):
        self.port, self.process = port, process

    def send(self, body, headers=None, method="POST", path="/mcp"):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        body = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(
            method, path, body, {"Content-Type": "application/json", **(headers or {})}
        )
        return connection.getresponse()

    def reply(self, method, /, **params):
        return json.load(self.send({"jsonrpc": "2.0", "method": method, "params": params, "id": 1}))

    def __call__(self, method, /, **params):
        reply = self.reply(method, **params)
        assert "result" in reply, reply
        return reply["result"]


@contextmanager
def serving(*arguments, env=None, port_option="--port", vice_options=(), command=COMMAND):
    port = free_port()
    words = [command, *map(str, arguments), port_option, str(port), *vice_options]
    with subprocess.Popen(words, env=os.environ | (env or {})) as process:
        try:
            wait_for_port(port, process)
            yield Server(port, process)
        finally:
            process.terminate()
