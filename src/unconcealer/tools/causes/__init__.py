"""The tools that go back in time and find causes."""

from unconcealer.tools.causes import chain, comparing, counting, measuring, past, proving, travel

MODULES = (past, travel, chain, counting, proving, comparing, measuring)
