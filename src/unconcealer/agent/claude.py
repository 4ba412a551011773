"""Claude, through the Messages API."""

import base64
from collections.abc import Sequence
from typing import Any

import anthropic

from unconcealer.agent import provider
from unconcealer.agent.provider import Key, Listener, Outcome, ToolCall
from unconcealer.tools.tool import Tool

DEFAULT_MODEL = "claude-sonnet-5-6"
_LONGEST_REPLY = 16_000


class Claude:
    def __init__(
        self, instructions: str, tools: Sequence[Tool], model: str | None, base_url: str | None
    ) -> None:
        self._key = Key("ANTHROPIC_API_KEY")
        if not self._key.value:
            raise self._key.missing()
        self._client = anthropic.AsyncAnthropic(
            api_key=self._key.value, base_url=base_url, timeout=provider.PATIENCE
        )
        self._messages: list[Any] = []
        self._request: dict[str, Any] = {
            "model": model or DEFAULT_MODEL,
            "max_tokens": _LONGEST_REPLY,
            "system": [
                {"type": "text", "text": instructions, "cache_control": {"type": "ephemeral"}}
            ],
            "tools": [
                {
                    "name": t.listed_name,
                    "description": t.description,
                    "input_schema": t.input_schema,
                }
                for t in tools
            ],
        }

    def tell(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def report(self, outcomes: Sequence[tuple[ToolCall, Outcome]]) -> None:
        self._messages.append({"role": "user", "content": [_result(*pair) for pair in outcomes]})

    async def reply(self, on_text: Listener) -> list[ToolCall]:
        try:
            async with self._client.messages.stream(
                messages=self._messages, **self._request
            ) as stream:
                async for text in stream.text_stream:
                    on_text(text)
                message = await stream.get_final_message()
        except Exception as error:  # a broken stream raises the transport's and parser's own
            raise self._key.failure(error) from None
        if message.stop_reason == "refusal":
            raise provider.refusal()
        if message.stop_reason not in ("end_turn", "tool_use", "stop_sequence"):
            raise provider.cut_short()
        if message.content:
            self._messages.append({"role": "assistant", "content": message.content})
        return [ToolCall(b.id, b.name, b.input) for b in message.content if b.type == "tool_use"]

    async def close(self) -> None:
        await self._client.close()


def _result(call: ToolCall, outcome: Outcome) -> dict[str, Any]:
    content: list[dict[str, Any]] = [{"type": "text", "text": outcome.text}]
    if picture := outcome.picture:
        data = base64.b64encode(picture.data).decode()
        source = {"type": "base64", "media_type": picture.media_type, "data": data}
        content.append({"type": "image", "source": source})
    return {
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": content,
        "is_error": outcome.is_error,
    }
