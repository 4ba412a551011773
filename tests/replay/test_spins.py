"""A search passes over a loop that can never end, and over no other."""

import pytest

from support.sessions import opened, synchronous
from unconcealer.causes.hangs.tail import TAIL
from unconcealer.core.errors import Timeout


async def run_in_slices(debugger):
    """Those that no timeout has recorded. On a busy host, the first few may precede the loop."""
    await debugger.call("continue_execution", until="main")
    timeline, older = debugger.session.timeline, []
    while 2 * sum(entry.start.time > 10_000 for entry in older) < len(older) + 4:
        await debugger.call("continue_execution", timeout=0.01)
        older = [entry for entry in timeline.entries if entry.end.time < timeline.now.time - TAIL]
    return older


@pytest.mark.parametrize("platform", ["m3", "rv32"])
@synchronous
async def test_an_endless_spin_is_not_run_again(build, platform):
    async with opened(built := build("history/idle.c", platform)) as debugger:
        entries = await run_in_slices(debugger)
        (write,) = (await debugger.call("find_last_write", address="result"))["writes"]
        assert write["location"]["line"] == built.line("RESULT")
        assert all(entry.spin for entry in entries[-3:])
        end = debugger.session.timeline.now
        await debugger.call("set_watchpoint", address="done", access="read")
        await debugger.call("reverse_continue")
        assert end.time - debugger.session.timeline.now.time < 8


@pytest.mark.parametrize("kind", ["TICKING", "DELAY"])
@synchronous
async def test_interrupts_and_delays_are_no_spin_and_a_search_can_time_out(build, kind):
    async with opened(build("history/idle.c", "m3", flags=(f"-D{kind}",))) as debugger:
        entries = await run_in_slices(debugger)
        with pytest.raises(Timeout):
            await debugger.call("find_last_write", address="result", timeout=0.001)
        assert (await debugger.call("find_last_write", address="result"))["writes"]
        assert not any(entry.spin for entry in entries)
