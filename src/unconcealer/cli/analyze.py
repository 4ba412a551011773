"""The main job: from a crash to its cause."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from unconcealer.cli.options import with_session_options, with_settings
from unconcealer.core.errors import unknown
from unconcealer.core.settings import Settings

CRASH_FOUND = 1

_DEMOS = {
    "cortex-m": ("thermostat.elf", "mps2-an385"),
    "riscv": ("logger.elf", "virt"),
    "c64": ("scores.prg", "c64"),
}
_DEMO_SECONDS = 30


@with_settings
@with_session_options
def analyze(
    settings: Settings,
    start: dict[str, str],
    program: Annotated[
        str, typer.Argument(metavar="PROGRAM", help="Firmware, or a Commodore program.")
    ],
    timeout: Annotated[float, typer.Option(help="Seconds to wait for a crash.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print {stop, diagnosis}.")] = False,
) -> None:
    """Run a program until it crashes, and trace the crash back to the guilty line.

    Exit status: 0 if it did not crash, 1 if it did, 2 if it could not be run.

    Example: unconcealer analyze firmware.elf --machine mps2-an385
    """
    from unconcealer.cli.investigation import investigate
    from unconcealer.cli.runtime import run

    arguments = {"elf_path": program, **start}
    has_crashed = run(
        settings, lambda workbench: investigate(workbench, arguments, timeout, as_json)
    )
    raise typer.Exit(CRASH_FOUND if has_crashed else 0)


@with_settings
def demo(
    settings: Settings,
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help=f"{', '.join(_DEMOS)}. Default: all three."),
    ] = None,
) -> None:
    """Analyze the buggy sample programs that come with the package.

    Example: unconcealer demo c64
    """
    from unconcealer.cli.investigation import investigate
    from unconcealer.cli.runtime import run
    from unconcealer.sessions.workbench import Workbench

    if name and name.lower() not in _DEMOS:
        raise unknown("demo", name, _DEMOS)

    async def show(workbench: Workbench) -> None:
        for file, machine in [_DEMOS[name.lower()]] if name else _DEMOS.values():
            print(f"$ unconcealer analyze {file} --machine {machine}", flush=True)
            path = Path(__file__).parent.parent / "demos" / file
            arguments = {"elf_path": str(path), "machine": machine}
            await investigate(workbench, arguments, _DEMO_SECONDS, as_json=False)
            print()

    run(replace(settings, workspace=None), show)
