"""The tools for sessions, running, looking and architecture, a module to a job."""

from unconcealer.tools.session import (
    breakpoints,
    crashes,
    looking,
    running,
    sessions,
    snapshots,
    source,
)

MODULES = (sessions, running, breakpoints, snapshots, looking, source, crashes)
