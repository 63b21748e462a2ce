"""How much a value would take when written out, found without writing it out.

Ten lists that each hold the next one ten times take no room, until they are validated or encoded.
"""

from __future__ import annotations

import collections
import dataclasses
from typing import Any

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES, MAX_NESTING
from lineage.data.classes import NotData, is_model
from lineage.data.codecs import codec_tag
from lineage.data.encoding import field_names

_NUMBERS = frozenset({int, float, bool, type(None)})
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)
_SHORT = 1024
_MOST_REPEATED = 4 * MAX_ARTIFACT_BYTES


def refuse_oversized(value: Any, *, by_item: bool = False) -> None:
    """Raises `NotData` for a value that is sure to pass the limit, or `by_item` for one whose item is."""
    sizes = _Sizes()
    size = sizes.of(value, 0)
    if size > MAX_ARTIFACT_BYTES and by_item and sizes.repeated <= _MOST_REPEATED:
        size = max((sizes.of(part, 1) for part in _parts(value)), default=size)
    if size > MAX_ARTIFACT_BYTES:
        raise NotData(f"it takes at least {size:,} bytes, past the limit of {ARTIFACT_LIMIT} for an artifact")


def is_repetitive(value: Any) -> bool:
    """Whether it shares so much that no type could store it."""
    sizes = _Sizes()
    sizes.of(value, 0)
    return sizes.repeated > _MOST_REPEATED


class _Sizes:
    def __init__(self) -> None:
        self._known: dict[int, int] = {}
        """By id. Every part belongs to the value, and so keeps its id."""
        self.repeated = 0

    def of(self, value: Any, depth: int) -> int:
        """Never more than the true size."""
        if (size := self._known.get(id(value))) is not None:
            self.repeated += size
            return size
        if depth > MAX_NESTING:  # encoding refuses that
            return 0
        self._known[id(value)] = size = 1  # it may contain itself
        if isinstance(value, (str, bytes, bytearray)):
            size += len(value)
        elif parts := _parts(value):
            size += 2 * len(parts)
            for part in () if _NUMBERS.issuperset(map(type, parts)) else parts:
                if type(part) is str and len(part) < _SHORT:
                    size += len(part)
                elif type(part) not in _NUMBERS:
                    size += self.of(part, depth + 1) - 1
        elif codec_tag(type(value)):
            size += int(value.size if hasattr(value, "iloc") else value.nbytes)
        self._known[id(value)] = size
        return size


def _parts(value: Any) -> Any:
    if isinstance(value, _SEQUENCES):
        return value
    if isinstance(value, dict):
        return [*value, *value.values()]
    has_fields = is_model(type(value)) or dataclasses.is_dataclass(type(value))
    return [getattr(value, name, None) for name in field_names(type(value))] if has_fields else ()
