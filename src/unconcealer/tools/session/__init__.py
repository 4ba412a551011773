"""The tools for sessions, running, looking and architecture, a module to a job."""

from unconcealer.tools.session import (
    breakpoints,
    console,
    crashes,
    looking,
    running,
    sessions,
    snapshots,
    source,
    system,
)

MODULES = (sessions, running, breakpoints, snapshots, looking, source, console, system, crashes)
