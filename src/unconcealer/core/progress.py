"""Lets slow work say what it is doing to whichever front end called it."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str], Awaitable[None]]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)


async def report(message: str) -> None:
    if listener := _listener.get():
        await listener(message)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
