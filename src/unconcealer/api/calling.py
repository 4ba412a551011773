"""What the generated methods stand on."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")


class Caller(ABC):
    @abstractmethod
    async def call(self, tool: str, /, **arguments: object) -> Any: ...

    async def _forward(self, tool: str, returned: type[R], variables: dict[str, Any]) -> R:
        """`variables` are the locals of a method whose parameters are the tool's."""
        arguments = {name: value for name, value in variables.items() if name != "self"}
        return cast(R, await self.call(tool, **arguments))


class Namespace(Generic[R]):
    """Spells a tool's dotted name as attributes: `vice.memory.read(...)`."""

    def __init__(self, call: Callable[..., R], name: str) -> None:
        self._call, self._name = call, name

    def __getattr__(self, part: str) -> "Namespace[R]":
        if part.startswith("_"):
            raise AttributeError(part)
        return Namespace(self._call, f"{self._name}.{part}")

    def __call__(self, **arguments: object) -> R:
        __tracebackhide__ = True
        return self._call(self._name, **arguments)


def blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate[Any, P], R]:
    """The same method, for a class whose `call` blocks."""
    signature = inspect.signature(method)

    @functools.wraps(method)
    def wait(*positional: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        arguments = signature.bind(*positional, **named).arguments
        return arguments.pop("self").call(method.__name__, **arguments)

    return wait
