"""Errors, settings, shared values and the protocols that the other layers meet."""
