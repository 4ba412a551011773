"""The tools that go back in time and find causes."""

from unconcealer.tools.causes import past

MODULES = (past,)
