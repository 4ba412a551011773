"""A socket to an emulator that is always drained, so that the emulator never blocks on it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import Any

PATIENCE = 20.0
"""Seconds to wait for an answer that should be immediate."""


class Link(asyncio.Protocol):
    def __init__(self, on_data: Callable[[bytes], None], on_close: Callable[[], None]) -> None:
        self._on_data = on_data
        self._on_close = on_close
        self._transport: asyncio.Transport | None = None

    async def attach(self, connection: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        self._transport, _ = await loop.create_connection(lambda: self, sock=connection)

    @property
    def is_open(self) -> bool:
        return self._transport is not None and not self._transport.is_closing()

    def send(self, data: bytes) -> None:
        if self._transport and self.is_open:
            self._transport.write(data)

    def close(self) -> None:
        if self._transport:
            self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_close()


async def first_of(done: "asyncio.Future[Any]", *others: Awaitable[object]) -> None:
    """Waits for a future or any of `others`. The future is left as it is."""
    tasks = [asyncio.ensure_future(other) for other in others]
    awaited: list[asyncio.Future[Any]] = [done, *tasks]
    try:
        await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
