"""The commands. Each imports the debugger only when it runs, so that --help is instant."""

import io
import sys
from typing import Annotated

import typer

from unconcealer import __version__
from unconcealer.cli import analyze, call, chips, doctor, editors, prompts, serve, surveys

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(analyze.analyze)
app.command()(surveys.check)
app.command()(surveys.coverage)
app.command()(surveys.trace)
app.command()(analyze.demo)
app.command()(prompts.shell)
app.command()(prompts.debug)
app.command()(serve.mcp_server)
app.command(cls=serve.ViceCommand)(serve.vice)
app.command()(editors.dap)
app.command()(editors.gdb_server)
app.command(add_help_option=False, context_settings={"ignore_unknown_options": True})(call.call)
app.command()(chips.chips)
app.command()(doctor.doctor)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"unconcealer {__version__}")
        raise typer.Exit


@app.callback()
def _debugger(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Debug firmware in QEMU and Commodore programs in VICE, from a crash to its guilty line.

    Example: unconcealer analyze firmware.elf
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="unconcealer")
