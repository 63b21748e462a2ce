"""Asking for a typed value, and finding it in a reply."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from lineage.errors import InputError

_FENCE = re.compile(r"```[\w-]*[ \t]*\r?\n(.*?)```[ \t\r]*$", re.DOTALL | re.MULTILINE)
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\]|\\.)*"?', re.DOTALL)
_OPENING = re.compile(r"[\[{]")
_PROBLEMS_SHOWN = 8
_NOT_A_TYPE = (PydanticUserError, PydanticUndefinedAnnotation, SchemaError, TypeError, KeyError, SyntaxError)


class Shape:
    """A type as a model sees it. Servers want an object at the top, so other types go under "value"."""

    def __init__(self, schema: Any) -> None:
        if isinstance(schema, str | dict):
            raise InputError(
                f"structured() takes a type, such as a pydantic model, and then the prompt; "
                f"not a {type(schema).__name__} first."
            )
        try:
            self._adapter: TypeAdapter[Any] = TypeAdapter(schema)
            described = self._adapter.json_schema()
        except _NOT_A_TYPE as error:
            raise InputError(
                "structured() takes a pydantic model, or another type that pydantic can read from JSON, "
                f"and then the prompt. {schema!r:.100} is not such a type."
            ) from error
        definitions = described.pop("$defs", {})
        if "$ref" in described:
            described = definitions[described["$ref"].rpartition("/")[2]]
        self._wrapped = described.get("type") != "object"
        if self._wrapped:
            described = {"type": "object", "properties": {"value": described}, "required": ["value"]}
        self.json_schema: dict[str, Any] = described | ({"$defs": definitions} if definitions else {})

    def instruction(self) -> str:
        """Some servers ignore `response_format`, and others hide its descriptions from the model."""
        schema = json.dumps(self.json_schema, ensure_ascii=False)
        return f"Reply with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"

    def read(self, reply: str) -> Any:
        """The one fitting value in the reply, or a `ValueError` that tells the model what is wrong."""
        fitting: list[tuple[Any, Any]] = []
        complaint = "The reply holds no valid JSON."
        for data in _json_values(reply):
            if data == self.json_schema:
                complaint = "The reply repeats the schema instead of giving a value that fits it."
                continue
            if self._wrapped and isinstance(data, dict) and list(data) == ["value"]:
                data = data["value"]
            if any(data == seen for seen, _ in fitting):
                continue
            try:
                fitting.append((data, self._adapter.validate_json(json.dumps(data))))
            except ValidationError as error:
                complaint = f"The JSON does not fit the schema. {describe_problems(error)}"
            if len(fitting) > 1:
                raise ValueError("The reply holds several different JSON values; give exactly one.")
        if not fitting:
            raise ValueError(complaint)
        return fitting[0][1]


def describe_problems(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'])) or 'value'}: {problem['msg']}"
        for problem in error.errors()[:_PROBLEMS_SHOWN]
    )


def _json_values(reply: str) -> list[Any]:
    """The whole reply if it is JSON, else what its code fences hold, else what stands in its prose."""
    if whole := _parsed([reply]):
        return whole
    # Some chat templates open the think block themselves, so only its end is in the reply.
    answer = reply.split("</think>", 1)[-1]
    return _parsed([answer]) or _parsed(_FENCE.findall(answer)) or _parsed(list(_outermost(answer)))


def _parsed(texts: list[str]) -> list[Any]:
    values = []
    for text in texts:
        try:
            values.append(json.loads(text, parse_constant=_refuse_constant, strict=False))
        except (ValueError, RecursionError):
            continue
    return values


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _outermost(text: str) -> Iterator[str]:
    """Balanced brackets at the top level only: a piece of a broken answer must not pass for the answer."""
    position = 0
    while opening := _OPENING.search(text, position):
        depth = 0
        for token in _BRACKET_OR_STRING.finditer(text, opening.start()):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            if depth == 0:
                position = token.end()
                yield text[opening.start() : position]
                break
        else:
            return
