"""Readers for the files that users bring and that the emulators write."""
