"""Runs a command's work with logging set up, and leaves no emulator behind however it ends."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

from unconcealer.core.errors import InvalidArgument
from unconcealer.core.settings import Settings
from unconcealer.sessions.workbench import Workbench

T = TypeVar("T")


def run(settings: Settings, work: Callable[[Workbench], Awaitable[T]]) -> T:
    _set_up_logging(settings)

    async def main() -> T:
        async with Workbench(settings) as workbench:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                asyncio.get_running_loop().add_signal_handler(number, _end, workbench, number)
            return await work(workbench)

    gc.freeze()  # or each collection during a trace would walk through all the tools' schemas
    return asyncio.run(main())


def _end(workbench: Workbench, number: int) -> None:
    """At once: a thread that is waiting at a prompt cannot be cancelled."""
    workbench.kill()
    if sys.stderr.isatty():
        print("\x1b[?25h", file=sys.stderr)  # a spinner may have hidden the cursor
    logging.shutdown()
    os._exit(128 + number)


def _set_up_logging(settings: Settings) -> None:
    handler: logging.Handler = logging.StreamHandler(sys.stderr)
    if settings.log_file:
        try:
            handler = logging.FileHandler(settings.log_file, encoding="utf-8")
        except OSError as error:
            raise InvalidArgument(
                f"Cannot write the log to {settings.log_file}: {error.strerror}.",
                "Change --log-file.",
            ) from None
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    handler.setLevel(settings.log_level)
    logging.getLogger().addHandler(handler)
    logging.getLogger("unconcealer").setLevel(settings.log_level)
