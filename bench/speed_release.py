"""Each operation's time beside another release's. Usage: speed_release.py OTHER/bin/unconcealer

Both servers run at once and take turns, as a machine drifts by more than two releases differ.
"""

import contextlib
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import in_turn, median_ms, row, value
from speed_vice import caller

from support.building import build
from support.client import COMMAND
from support.commodore import serving
from support.processes import RawServer

_QUIET = ("--log-level", "ERROR")
_CALLS, _RUNS, _SECONDS = 1000, 15, 2


def timed(call, tool, /, **arguments):
    return median_ms(lambda: call(tool, **arguments), 1)


def compare(calls, name, measure, rounds=_CALLS):
    row(name, *in_turn(*(partial(measure, call) for call in calls), rounds))


def compare_runs(calls, name, measure):
    """By the best of each: one server's runs differ by a quarter, and so can their medians."""
    row(name, *in_turn(*(partial(measure, call) for call in calls), _RUNS, min), "ns")


def tell(calls, tool, /, **arguments):
    for call in calls:
        call(tool, **arguments)


def run_freely(call):
    """Ends in a halt, since a timeout also works out the program's state. Gives the ms taken."""
    began = time.perf_counter()
    call("continue_execution", wait=False)
    time.sleep(_SECONDS)
    call("halt")
    return 1000 * (time.perf_counter() - began)


def firmware_rows(calls, folder):
    program = build("counter.c", "m3", folder).arguments

    def start(call):
        took = timed(call, "start_session", **program, name="brief")
        call("stop_session", name="brief")
        return took

    def registers(call):
        call("step", instruction=True)
        return timed(call, "read_registers")

    def free_run(call):
        call("reset")
        took = run_freely(call)
        return 1e6 * took / call("find_last_write", address="counter")["writes"][0]["time"]

    compare(calls, "start_session", start, 3 * _RUNS)
    tell(calls, "start_session", **program)
    tell(calls, "set_breakpoint", location="count")
    compare(calls, "continue to a breakpoint", lambda call: timed(call, "continue_execution"))
    compare(calls, "256 bytes", lambda c: timed(c, "read_memory", address="counter", length=256))
    compare(calls, "registers after a step", registers)
    compare(calls, "step, one instruction", lambda call: timed(call, "step", instruction=True))
    tell(calls, "delete_breakpoint", number=1)
    compare_runs(calls, "running freely, an instruction", free_run)


def commodore_rows(calls, folder):
    def registers(call):
        call("vice.execution.step")
        return timed(call, "vice.registers.get")

    def read(size, call):
        return timed(call, "vice.memory.read", address=0, size=size)

    def free_run(call):
        call("vice.cycles.stopwatch", action="reset")
        took = run_freely(call)
        return 1e6 * took / call("vice.cycles.stopwatch", action="read")["cycles"]

    def traced(call):
        file = str(folder / f"{time.time_ns()}.trace")
        trace = call("vice.trace.start", output_file=file, max_instructions=10**7)["trace_id"]
        took = run_freely(call)
        return 1e6 * took / call("vice.trace.stop", trace_id=trace)["instructions_recorded"]

    tell(calls, "start_session", **build("counter.s", "c64", folder).arguments)
    compare(calls, "C64: registers after a step", registers)
    compare(calls, "C64: 256 bytes", partial(read, 256))
    compare(calls, "C64: 64 KiB", partial(read, 65_536), 200)
    tell(calls, "vice.start")
    tell(calls, "halt")
    compare_runs(calls, "C64: running freely, a cycle", free_run)
    compare_runs(calls, "C64: a trace, an instruction", traced)


def main(commands, folder):
    print(f"{'':58}{'ours':>10}{'theirs':>10}")
    with contextlib.ExitStack() as stack:
        servers = (RawServer(folder, *_QUIET, command=command) for command in commands)
        firmware_rows([partial(value, stack.enter_context(each)) for each in servers], folder)
    with contextlib.ExitStack() as stack:
        servers = (serving("mcp-server", "--http", *_QUIET, command=each) for each in commands)
        commodore_rows([caller(stack.enter_context(each).port) for each in servers], folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        main((COMMAND, sys.argv[1]), Path(name))
