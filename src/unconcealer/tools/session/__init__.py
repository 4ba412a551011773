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
    variables,
)

MODULES = (
    sessions,
    running,
    breakpoints,
    snapshots,
    looking,
    variables,
    source,
    console,
    system,
    crashes,
)
