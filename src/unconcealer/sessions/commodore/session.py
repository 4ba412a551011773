"""A session on a Commodore."""

from unconcealer.backends.vice.emulator import Vice
from unconcealer.core.settings import Settings
from unconcealer.core.subject import Subject
from unconcealer.sessions.events import Events
from unconcealer.sessions.session import Session


class CommodoreSession(Session):
    """Tools that take this type act on the current Commodore."""

    def __init__(self, name: str, subject: Subject, settings: Settings, events: Events) -> None:
        super().__init__(name, subject, Vice(subject, settings), settings, events)
