"""A tool is one typed async function. Its signature and docstring give its schema."""

import inspect
import json
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from unconcealer.core.results import Result
from unconcealer.sessions.commodore.session import CommodoreSession
from unconcealer.sessions.session import Session

Handler = Callable[..., Awaitable[Result]]
Effect = Literal["reads", "changes", "destroys"]
"""`changes` only adds, as a run does to history. What overwrites or deletes anything `destroys`."""

Address = Annotated[
    str,
    BeforeValidator(lambda given: str(given) if type(given) is int else given),
    Field(max_length=4096),
]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class Done(Result):
    status: Literal["ok"] = "ok"


class Picture(NamedTuple):
    data: bytes
    media_type: str


class Bulky(Done):
    """A result that programs get whole, and that a model gets in a form that it can take."""

    @abstractmethod
    def for_model(self) -> tuple[Result, Picture | None]: ...


_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class ModelReply(NamedTuple):
    value: dict[str, Any]
    picture: Picture | None

    @property
    def text(self) -> str:
        return _compact_json(self.value)


def for_model(result: Result) -> ModelReply:
    result, picture = result.for_model() if isinstance(result, Bulky) else (result, None)
    return ModelReply(result.as_json(), picture)


@dataclass(frozen=True)
class Tool:
    name: str
    function: Handler
    group: str
    effect: Effect
    drives: bool
    """Whether it runs or halts the target. Other tools find the target paused for them."""
    is_slow: bool
    """Whether it may be cancelled midway. Other tools finish even if their caller has gone."""

    @property
    def listed_name(self) -> str:
        """Major clients drop a server that lists a name with a dot."""
        return self.name.replace(".", "_")

    @cached_property
    def context_type(self) -> type:
        """What the dispatcher passes first: the workbench, or a kind of session."""
        first: type = next(iter(self._hints.values()))
        return first

    @property
    def result_type(self) -> type[Result]:
        returned: type[Result] = self._hints["return"]
        return returned

    @cached_property
    def description(self) -> str:
        return " ".join(self._docstring.partition("Args:")[0].split())

    @cached_property
    def parameters(self) -> type[BaseModel]:
        documented = re.findall(
            r"^    (\w+): (.*(?:\n {8}.*)*)", self._docstring.partition("Args:")[2], re.MULTILINE
        )
        about = {name: " ".join(text.split()) for name, text in documented}
        fields: dict[str, Any] = {}
        for name, parameter in list(inspect.signature(self.function).parameters.items())[1:]:
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[name] = (self._hints[name], Field(default, description=about.get(name)))
        if issubclass(self.context_type, Session) and self.context_type is not CommodoreSession:
            fields["session"] = (str | None, Field(None, description="Default: the current one."))
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model(self.listed_name, __config__=config, **fields)

    @cached_property
    def fields(self) -> dict[str, FieldInfo]:
        return self.parameters.model_fields

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        schema = self.parameters.model_json_schema()
        flat: dict[str, Any] = _flatten(schema, schema.pop("$defs", {}))
        return flat

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @property
    def _docstring(self) -> str:
        return inspect.getdoc(self.function) or ""


def tool(
    group: str,
    effect: Effect = "reads",
    *,
    name: str | None = None,
    drives: bool = False,
    is_slow: bool | None = None,
) -> Callable[[Handler], Tool]:
    def declare(function: Handler) -> Tool:
        may_cancel = drives if is_slow is None else is_slow
        return Tool(name or function.__name__, function, group, effect, drives, may_cancel)

    return declare


def _flatten(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Several clients fail on references and alternatives. The first alternative is listed."""
    if "$ref" in schema:
        target = definitions[schema["$ref"].rpartition("/")[2]]
        return _flatten(target | {k: v for k, v in schema.items() if k != "$ref"}, definitions)
    if "anyOf" in schema:
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        return _flatten(schema["anyOf"][0] | rest, definitions)
    dropped = ("title", "maxLength")
    flat = {key: value for key, value in schema.items() if key not in dropped and value is not None}
    for key in ("items", "additionalProperties"):
        if isinstance(flat.get(key), dict):
            flat[key] = _flatten(flat[key], definitions)
    if "properties" in flat:
        flat["properties"] = {n: _flatten(p, definitions) for n, p in flat["properties"].items()}
    return flat
