"""Trials of a fix: one stretch of a run, with an interrupt in another place each time."""
