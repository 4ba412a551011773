"""A session on firmware."""

from unconcealer.sessions.session import Session


class FirmwareSession(Session):
    """Tools that take this type are `unsupported` on a Commodore."""
