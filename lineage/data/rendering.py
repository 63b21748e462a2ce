"""Values as JSON and as text, for people and for diffs."""

from __future__ import annotations

import json
from typing import Any

from lineage.data.decoding import plain
from lineage.data.encoding import Tree


def jsonable(tree: Tree) -> Any:
    """Ordinary JSON data: decimals as strings, dates and lengths in ISO 8601, NaN as a string."""
    from pydantic_core import to_json

    value = plain(tree)
    try:
        return json.loads(to_json(_ordered(value), bytes_mode="base64", inf_nan_mode="strings", fallback=str))
    except ValueError:  # a lone surrogate, or an integer too long to print
        return tree


def _ordered(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(map(_ordered, value), key=repr)
    if isinstance(value, dict):
        return {key: _ordered(item) for key, item in value.items()}
    return [_ordered(item) for item in value] if isinstance(value, list | tuple) else value


def as_text(tree: Tree) -> str:
    """A string as it is, anything else as an indented outline in which strings keep their lines."""
    return "\n".join(_outline(jsonable(tree)))


def _outline(value: Any) -> list[str]:
    if isinstance(value, str):
        return value.split("\n")
    if not isinstance(value, dict | list) or not value:
        return [json.dumps(value)]
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = _outline(item)
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        return lines
    for key, item in value.items():
        inner = _outline(item)
        if len(inner) == 1 and not (isinstance(item, dict | list) and item):
            lines.append(f"{key}: {inner[0]}")
        else:
            lines += [f"{key}:", *(f"  {line}" for line in inner)]
    return lines
