"""Values as JSON and as text, for people and for diffs."""

from __future__ import annotations

import json
from typing import Any

from lineage.base.hashing import digest_of
from lineage.data.codecs import CODECS
from lineage.data.decoding import plain
from lineage.data.encoding import Tree, tag_of, to_json

_MOST_BYTES_SHOWN = 1024
_NESTED = (list, dict)


def jsonable(tree: Tree) -> Any:
    """Ordinary JSON data: decimals as strings, dates and lengths in ISO 8601, NaN as a string."""
    import pydantic_core

    value = plain(tree := summarised(tree))
    try:
        written = pydantic_core.to_json(
            _ordered(value), bytes_mode="base64", inf_nan_mode="strings", fallback=str
        )
        return json.loads(written)
    except ValueError:  # a lone surrogate, or an integer too long to print
        return tree


def summarised(tree: Tree) -> Tree:
    """With a line in place of each array, table and long run of bytes. Its digest shows a change."""
    if type(tree) is list:
        return [summarised(item) if type(item) in _NESTED else item for item in tree]
    if type(tree) is not dict:
        return tree
    tag = tag_of(tree)
    if tag == "$scalar":
        return tree[tag]["shown"]
    if tag in CODECS:
        about = tree[tag]["about"]
    elif tag in ("$bytes", "$bytearray") and (size := _decoded_size(tree[tag])) > _MOST_BYTES_SHOWN:
        about = f"{size:,} bytes"
    else:
        return {key: summarised(item) if type(item) in _NESTED else item for key, item in tree.items()}
    return f"<{about}, digest {digest_of(to_json(tree))[:8]}>"


def is_summarised(tree: Tree) -> bool:
    """Whether `jsonable` leaves content out, so that the value cannot be made again from it."""
    return bool(summarised(tree) != tree)


def _decoded_size(text: str) -> int:
    return len(text) // 4 * 3 - text[-2:].count("=")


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
