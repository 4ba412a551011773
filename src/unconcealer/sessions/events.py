"""What sessions announce as it happens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Listener = Callable[[str, dict[str, Any]], None]
"""Takes the event's name and its data. It must not block."""


class Events:
    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def announce(self, event: str, data: dict[str, Any]) -> None:
        for listener in self._listeners:
            listener(event, data)
