"""The tools for sessions, running, looking and architecture, a module to a job."""

from unconcealer.tools.session import looking, running, sessions

MODULES = (sessions, running, looking)
