"""Codecs for the emulators' protocols. No I/O happens here."""
