"""What a node that revises is handed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, get_args, get_origin

from lineage.data.classes import members

T = TypeVar("T")


@dataclass(frozen=True)
class Previous(Generic[T]):
    """A node's own last result, for a parameter annotated `Previous[T] | None`."""

    value: T
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """The old value of each parameter that changed."""
    changes: str = ""
    """Those differences, as text for a prompt."""
    revisions: int = 0
    """How often `value` has been revised since it was written afresh."""


def previous_type(annotation: Any) -> Any:
    """The `T` of an annotation that holds `Previous[T]`, or else `None`."""
    for member in () if annotation in (str, int) else members(annotation):
        if member is Previous or get_origin(member) is Previous:
            return (*get_args(member), Any)[0]
    return None
