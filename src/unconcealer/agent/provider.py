"""What the loop needs of a model, and the failures that all providers share."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from unconcealer.core.errors import DebuggerError, InvalidArgument
from unconcealer.tools.tool import Picture

PATIENCE = 300.0
"""Seconds that a server may be silent."""

Listener = Callable[[str], None]


class ModelError(DebuggerError):
    """The model gave no answer. The conversation can go on."""

    code = "model_error"


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: object
    """As the model wrote them, so perhaps not an object."""


class Outcome(NamedTuple):
    text: str
    is_error: bool = False
    picture: Picture | None = None


class Provider(Protocol):
    """Keeps one conversation, in its own wire format."""

    def tell(self, text: str) -> None: ...

    def report(self, outcomes: Sequence[tuple[ToolCall, Outcome]]) -> None:
        """One for each call of the last reply."""

    async def reply(self, on_text: Listener) -> list[ToolCall]:
        """A reply that fails is not kept."""

    async def close(self) -> None: ...


class Key:
    """An API key, which is kept out of every message."""

    def __init__(self, variable: str) -> None:
        self.variable = variable
        self.value = os.environ.get(variable, "").strip()
        if not (self.value.isascii() and self.value.isprintable()):
            raise InvalidArgument(f"{variable} holds characters that no key has.", "Set it again.")

    def missing(self) -> ModelError:
        return ModelError(
            f"{self.variable} is not set.", "Set it, or use analyze or shell, which need no model."
        )

    def failure(self, error: Exception) -> ModelError:
        """Both SDKs give their HTTP errors a `status_code`."""
        status = getattr(error, "status_code", None)
        said = (str(error).replace(self.value, "[key]") if self.value else str(error))[:400]
        if status == 401 and not self.value:
            return self.missing()
        if status == 401:  # such a reply may quote part of the key
            return ModelError("The model's server refused the key.", f"Check {self.variable}.")
        if status == 429:
            return ModelError(f"The rate limit was reached: {said}", "Wait, and ask again.")
        if status is None:
            return ModelError(
                f"No answer came from the model's server: {said}",
                "Check the network and --base-url.",
            )
        hint = "Ask again later." if status >= 500 else "Check --model and --base-url."
        return ModelError(f"The model's server answered {status}: {said}", hint)


def refusal(reason: str = "") -> ModelError:
    said = f": {reason}" if reason else "."
    return ModelError(f"The model refused to answer{said}", "Ask another way, or change --model.")


def cut_short() -> ModelError:
    return ModelError("The model's reply was cut short.", "Ask again, perhaps for less.")
