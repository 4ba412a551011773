"""The command that says what works."""

from dataclasses import replace

import typer

from unconcealer.cli.options import with_settings
from unconcealer.core.settings import Settings

NOTHING_WORKS = 1


@with_settings
def doctor(settings: Settings) -> None:
    """Try each emulator, and print the configuration for MCP clients.

    Exit status: 1 if neither QEMU nor VICE works.

    Example: unconcealer doctor
    """
    from unconcealer.cli.checkup import check_up
    from unconcealer.cli.runtime import run

    if not run(replace(settings, workspace=None), check_up):
        raise typer.Exit(NOTHING_WORKS)
