"""The tools that go back in time and find causes."""

from unconcealer.tools.causes import chain, past

MODULES = (past, chain)
