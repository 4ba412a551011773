"""Runs a program to its crash, and prints what led there."""

import json
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

from unconcealer.cli import verdict
from unconcealer.core.results import Diagnosis, Stop
from unconcealer.sessions.workbench import Workbench
from unconcealer.tools import dispatcher


async def investigate(
    workbench: Workbench, start: Mapping[str, str], timeout: float, as_json: bool
) -> bool:
    """Whether the program crashed."""
    with Console(stderr=True).status("Starting") as spinner:

        async def show(message: str) -> None:
            spinner.update(Text(verdict.plain(message)))

        async def call(tool: str, **arguments: object) -> Any:
            return await dispatcher.call(workbench, tool, arguments, show)

        started = await call("start_session", **start)
        await show(f"Running on {started.machine}")
        stop: Stop = await call("continue_execution", timeout=timeout)
        diagnosis: Diagnosis | None = await call("build_causal_chain") if stop.is_crash else None

    if as_json:
        result = {"stop": stop.as_json(), "diagnosis": diagnosis and diagnosis.as_json()}
        print(json.dumps(result, indent=2))
    else:
        session = workbench.get(started.name)
        page = verdict.Page(session.sources, session.subject.architecture.word_size == 2)
        lines = page.crash(stop, diagnosis) if diagnosis else page.no_crash(stop, timeout)
        console = Console(soft_wrap=True)
        for line in (*lines, *map(verdict.note, started.notes)):
            console.print(line)
    await dispatcher.call(workbench, "stop_session", {"name": started.name})
    return stop.is_crash
