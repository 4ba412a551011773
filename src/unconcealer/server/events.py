"""Sessions' events, as Server-Sent Events."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from sse_starlette import EventSourceResponse
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from unconcealer.sessions.events import Events

MAX_STREAMS = 10

_BACKLOG, _SEND_SECONDS = 1000, 10


class EventStreams:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._open >= MAX_STREAMS:
            refusal = PlainTextResponse(
                f"The limit of {MAX_STREAMS} event streams is reached.", 503
            )
            return await refusal(scope, receive, send)
        queue = asyncio.Queue[dict[str, str] | None]()

        def listener(event: str, data: dict[str, Any]) -> None:
            """One that falls behind has its stream ended, so that it misses nothing unawares."""
            if queue.qsize() <= _BACKLOG:
                is_last = queue.qsize() == _BACKLOG
                queue.put_nowait(None if is_last else {"event": event, "data": json.dumps(data)})

        async def stream() -> AsyncIterator[dict[str, str]]:
            yield {"comment": "listening"}
            while event := await queue.get():
                yield event

        self._open += 1
        try:
            with self._events.listening(listener):
                response = EventSourceResponse(stream(), send_timeout=_SEND_SECONDS, sep="\n")
                await response(scope, receive, send)
        except TimeoutError:
            pass
        finally:
            self._open -= 1
        return None
