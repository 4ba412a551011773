"""The `vice.` tools, a module to a group."""

from types import ModuleType

MODULES: tuple[ModuleType, ...] = ()
