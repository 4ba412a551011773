"""Runs the demo's thermostat to its crash, and asks what caused it."""

import asyncio
from importlib.resources import files

from unconcealer import DebugSession

FIRMWARE = str(files("unconcealer") / "demos/thermostat.elf")


async def main() -> None:
    async with DebugSession(FIRMWARE, machine="mps2-an385") as session:
        stop = await session.continue_execution(timeout=60)
        print(f"{stop.reason} at {stop.location.address}")
        diagnosis = await session.build_causal_chain()
        if cause := diagnosis.root_cause:
            print(f"{cause.kind} at {cause.location.file}:{cause.location.line}")


asyncio.run(main())
