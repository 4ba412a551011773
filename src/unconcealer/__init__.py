"""A debugger for emulated machines that goes from a crash to the guilty line."""

__version__ = "0.1.0"
