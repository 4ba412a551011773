"""A debugger for emulated machines that goes from a crash to the guilty line."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unconcealer.api.blocking import BlockingSession
    from unconcealer.api.server import create_debug_server
    from unconcealer.api.session import DebugSession
    from unconcealer.core.errors import DebuggerError
    from unconcealer.core.settings import Settings

__version__ = "0.1.0"
__all__ = ["BlockingSession", "DebugSession", "DebuggerError", "Settings", "create_debug_server"]

_MODULES = {
    "BlockingSession": "api.blocking",
    "DebugSession": "api.session",
    "DebuggerError": "core.errors",
    "Settings": "core.settings",
    "create_debug_server": "api.server",
}

if not TYPE_CHECKING:  # a type checker would take it to allow any name

    def __getattr__(name):
        """Imports at first use, so that the command starts quickly."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
