"""A session on a Commodore."""

from unconcealer.sessions.session import Session


class CommodoreSession(Session):
    """Tools that take this type act on the current Commodore."""
