"""Reading what a person types as an answer. Only its JSON Schema is known outside the node that asked."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lineage.cli.assignments import text_of
from lineage.cli.terminal import repaired
from lineage.errors import InputError, suggest

_TRUTH = {
    **dict.fromkeys(("y", "yes", "true", "네", "예", "응"), True),
    **dict.fromkeys(("n", "no", "false", "아니요", "아니오", "아니"), False),
}
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_WORDS = {
    "string": "text",
    "boolean": "yes or no",
    "integer": "a whole number",
    "number": "a number",
    "array": "a JSON list",
    "object": "a JSON object",
    "null": "null",
}


@dataclass(frozen=True)
class Wanted:
    """An answer, or one of its fields."""

    schema: dict[str, Any]
    definitions: dict[str, Any]
    is_required: bool = True

    @classmethod
    def whole(cls, schema: dict[str, Any]) -> Wanted:
        return cls(schema, schema.get("$defs", {}))

    @property
    def options(self) -> list[dict[str, Any]]:
        found, seen = [self.schema], set()
        for each in found:  # the loop appends to it
            found += [*each.get("anyOf", ()), *each.get("oneOf", ())]
            if "$ref" in each and each["$ref"] not in seen:
                seen.add(each["$ref"])
                found.append(self.definitions.get(each["$ref"].rpartition("/")[2], {}))
        return [each for each in found if each.keys().isdisjoint(("anyOf", "oneOf", "$ref"))]

    @property
    def fields(self) -> dict[str, Wanted]:
        """Empty unless it is a model."""
        model = options[0] if len(options := self.options) == 1 else {}
        return {
            name: Wanted(schema, self.definitions, name in model.get("required", ()))
            for name, schema in model.get("properties", {}).items()
        }

    @property
    def hint(self) -> str:
        words = [word for option in self.options for word in _words(option)]
        if "default" in self.schema:
            return f"{' or '.join(words)}; default {_spelled(self.schema['default'])}"
        return " or ".join(words) + ("" if self.is_required else "; optional")

    def read(self, text: str) -> Any:
        """What fits no option stays text, for the node to read or refuse."""
        options, word = self.options, text.strip()
        for choice in (choice for option in options for choice in _choices(option)):
            if word == _spelled(choice):
                return choice
        kinds = {option.get("type") for option in options}
        if "boolean" in kinds and word.lower() in _TRUTH:
            return _TRUTH[word.lower()]
        with suppress(ValueError, RecursionError):
            value = json.loads(word)
            kind = _KINDS.get(type(value), "null")
            if None in kinds or "string" not in kinds or kind in kinds - {"string"}:
                return value
        return text if any(_words(option) == ["text"] for option in options) else word


def answer_from(arguments: Sequence[str], wanted: Wanted) -> Any:
    """One value, or for a model, FIELD=VALUE for each field."""
    fields = wanted.fields
    if len(arguments) == 1 and (not fields or arguments[0].lstrip().startswith(("{", "@"))):
        return wanted.read(text_of(arguments[0]))
    if not fields:
        raise InputError(f"The answer is one value: {wanted.hint}. Quote a value with spaces.")
    answer = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        name = repaired(name)
        if not equals:
            raise InputError(f"Give a JSON object, or FIELD=VALUE for {', '.join(fields)}, not {argument!r}.")
        if name not in fields:
            raise InputError(f"The answer has no field {name!r}.{suggest(name, fields)}")
        if name in answer:
            raise InputError(f"{name!r} is given twice.")
        answer[name] = fields[name].read(text_of(text))
    return answer


def _choices(option: dict[str, Any]) -> list[Any]:
    return [option["const"]] if "const" in option else list(option.get("enum", ()))


def _spelled(value: object) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def _words(option: dict[str, Any]) -> list[str]:
    if choices := _choices(option):
        return list(map(_spelled, choices))
    return [option.get("format") or _WORDS.get(str(option.get("type")), "text or JSON")]
