"""The cost of each firmware operation through MCP over stdio, beside its baseline, in one run."""

import json
import os
import re
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import in_turn, median_ms, row, value

from support.building import build
from support.client import number
from support.processes import RawServer

CALLS = int(os.environ.get("CALLS", 100_000))
SESSIONS = int(os.environ.get("SESSIONS", 200))


class BareQemu:
    def __init__(self, program, folder):
        self.stub = folder / "stub"
        self.stub.unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [
                *("qemu-system-arm", "-M", "mps2-an385", "-kernel", program, "-S", "-nic", "none"),
                *("-display", "none", "-serial", "null", "-icount", "shift=4,sleep=off"),
                *("-gdb", f"unix:{self.stub},server=on,wait=off", "-qmp", "stdio"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.ask("qmp_capabilities")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()

    def ask(self, command):
        print(json.dumps({"execute": command}), file=self.process.stdin, flush=True)
        return next(m["return"] for m in map(json.loads, self.process.stdout) if "return" in m)


def gdb_times(program, folder):
    """One instruction step, and a breakpoint and continue, through GDB/MI alone."""
    with BareQemu(program, folder) as qemu:
        command = ["gdb-multiarch", "-nx", "-q", "--interpreter=mi", program]
        gdb = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

        def move(line):
            print(line, file=gdb.stdin, flush=True)
            next(reply for reply in gdb.stdout if reply.startswith("*stopped"))

        try:
            move(f"-target-select remote {qemu.stub}")
            move("-break-insert count\n-exec-continue")
            onward = median_ms(lambda: move("-exec-continue"))
            return median_ms(lambda: move("-exec-step-instruction")), onward
        finally:
            gdb.kill()
            gdb.communicate()


def bare_rate(program, folder, handler, seconds):
    """Instructions a second, with the breakpoint that catches faults."""
    with BareQemu(program, folder) as qemu, socket.socket(socket.AF_UNIX) as stub:
        stub.connect(str(qemu.stub))
        for packet in (f"Z0,{handler:x},2".encode(), b"c"):
            stub.sendall(b"$%s#%02x" % (packet, sum(packet) & 255))
        time.sleep(seconds)
        qemu.ask("stop")
        return qemu.ask("query-replay")["icount"] / seconds


def firmware_rows(server, folder):
    built = build("counter.c", "m3", folder)
    empty = median_ms(lambda: server.call("list_sessions"))

    def start():
        server.call("start_session", **built.arguments, name="bench")

    def start_bare():
        with BareQemu(built.path, folder):
            pass

    starts = []
    for _ in range(15):
        starts.append(median_ms(start, 1))
        server.call("stop_session", name="bench")
    row(
        "start_session / bare QEMU's start (at most 4)",
        statistics.median(starts),
        median_ms(start_bare, 15),
    )
    start()
    server.call("set_breakpoint", location="count")
    server.call("continue_execution")
    memory = median_ms(lambda: server.call("read_memory", address="counter", length=256))
    row("read_memory, 256 bytes / empty call (at most 3)", memory, empty)

    def fresh_registers():
        server.call("step", instruction=True)
        return median_ms(lambda: server.call("read_registers"), 1)

    registers = statistics.median(fresh_registers() for _ in range(200))
    row("read_registers after a step / empty call (at most 6)", registers, empty)
    onward = median_ms(lambda: server.call("continue_execution"))
    step = median_ms(lambda: server.call("step", instruction=True))
    row("step, one instruction / empty call (at most 8)", step, empty)
    row("continue to a breakpoint / empty call (at most 15)", onward, empty)
    gdb_step, gdb_onward = gdb_times(built.path, folder)
    row("step / GDB/MI's (at most 1)", step, gdb_step)
    row("continue / GDB/MI's (at most 1)", onward, gdb_onward)
    server.call("delete_breakpoint", number=1)
    handler = number(value(server, "read_memory", address="Default_Handler")["address"])

    def our_rate():
        server.call("reset")
        value(server, "continue_execution", timeout=3)
        return value(server, "find_last_write", address="counter")["writes"][0]["time"] / 3

    ours, bare = in_turn(our_rate, lambda: bare_rate(built.path, folder, handler, 3), rounds=5)
    row("running freely / bare QEMU (at least 0.8)", ours / 1e6, bare / 1e6, "MIPS")
    server.call("stop_session", name="bench")


def footprint(server):
    process = Path(f"/proc/{server.process.pid}")
    resident = int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1])
    return f"{resident / 1024:.0f} MB and {len(list((process / 'fd').iterdir()))} open files"


def endurance(server, folder):
    built = build("counter.c", "m3", folder)
    server.call("start_session", **built.arguments)
    print(f"at first: {footprint(server)}")
    for half in (1, 2):
        for _ in range(CALLS // 2):
            value(server, "read_memory", address="counter", length=16)
        print(f"after {half * CALLS // 2:,} reads: {footprint(server)}")
    for _ in range(SESSIONS):
        server.call("start_session", **built.arguments, name="brief")
        server.call("stop_session", name="brief")
    print(f"after {SESSIONS} sessions: {footprint(server)}")
    value(server, "step", instruction=True, count=CALLS // 10)
    print(f"after {CALLS // 10:,} steps, which history keeps: {footprint(server)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, RawServer(name, "--log-level", "ERROR") as bench:
        print(f"{'':58}{'ours':>10}{'baseline':>10}")
        for part in (firmware_rows, endurance):
            part(bench, Path(name))
