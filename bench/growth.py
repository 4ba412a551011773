"""How the time from a crash to its cause grows with the length of the run before the crash."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.building import build
from support.corpus import all_cases
from unconcealer.core.settings import Settings
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools.dispatcher import call

CASE = all_cases()["loop_overrun"]
TICKS = (2_000, 20_000, 200_000)


async def measure(built):
    async with Workbench(Settings.load()) as workbench:
        await call(workbench, "start_session", built.arguments)
        began = time.perf_counter()
        await call(workbench, "continue_execution", {"timeout": 600})
        crashed = time.perf_counter()
        diagnosis = await call(workbench, "build_causal_chain", {})
        assert diagnosis.root_cause.location.line == CASE.guilty_line
        return diagnosis.chain[0].time, crashed - began, time.perf_counter() - crashed


if __name__ == "__main__":
    for platform in CASE.platforms:
        for ticks in TICKS:
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder) / CASE.source.name
                source.write_text(CASE.source.read_text().replace("(200)", f"({ticks})"))
                length, run, search = asyncio.run(measure(build(source, platform, Path(folder))))
            print(
                f"{platform:5}{length:>14,} instructions: ran {run:.1f} s, cause in {search:.1f} s"
            )
