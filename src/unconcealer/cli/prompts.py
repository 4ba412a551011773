"""The commands that give a person a prompt."""

from typing import Annotated

import typer

from unconcealer.cli.options import COULD_NOT_RUN, with_session_options, with_settings
from unconcealer.core.settings import Settings

Program = Annotated[
    str, typer.Argument(metavar="PROGRAM", help="Firmware, or a Commodore program.")
]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The provider's model.")
]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Another server with the provider's API.")
]
MaxTurns = Annotated[int, typer.Option(min=1, help="The most replies to one question.")]

MAX_TURNS = 20


@with_settings
@with_session_options
def shell(settings: Settings, start: dict[str, str], program: Program) -> None:
    """Debug at a prompt, with GDB's short names, `why` and `back`.

    It also reads commands from a pipe. The exit status is then 2 if any of them failed.

    Example: unconcealer shell firmware.elf
    """
    from unconcealer.cli.runtime import run
    from unconcealer.cli.shell.loop import run_shell

    if not run(settings, lambda workbench: run_shell(workbench, {"elf_path": program, **start})):
        raise typer.Exit(COULD_NOT_RUN)


@with_settings
@with_session_options
def debug(
    settings: Settings,
    start: dict[str, str],
    program: Program,
    provider: Annotated[
        str, typer.Option(metavar="claude|openai", help="Whose API to speak.")
    ] = "claude",
    model: ModelName = None,
    base_url: BaseUrl = None,
    max_turns: MaxTurns = MAX_TURNS,
) -> None:
    """Talk to a model that has the debugger's tools.

    The key is read from ANTHROPIC_API_KEY or OPENAI_API_KEY.

    Example: unconcealer debug firmware.elf --provider claude
    """
    from unconcealer.agent.conversation import Model
    from unconcealer.cli.chat import chat
    from unconcealer.cli.runtime import run

    chosen = Model(provider, model, base_url, max_turns)
    if not run(settings, lambda workbench: chat(workbench, {"elf_path": program, **start}, chosen)):
        raise typer.Exit(COULD_NOT_RUN)
