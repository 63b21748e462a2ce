"""The form and its rules, as the dialogue and the tools both ask them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lineage.base.hashing import tagged_hash
from lineage.nodes.completeness import LOOKUP, Status, completeness
from lineage.nodes.entries import Record
from lineage.nodes.forms import Form
from lineage.pipelines.builtin.schedule.items import Item

FORM = Form.load(Path(__file__).with_name("schedule.yaml"))


class Found(Record):
    """What a search came to. Rules read it as the lookup `found`."""

    count: int | None = None
    unknown: tuple[int, ...] = ()
    has_unknown: bool = False
    unreadable: bool = False

    @classmethod
    def of(cls, items: Iterable[Item], ids: Iterable[int]) -> "Found":
        known = {item.id for item in items}
        unknown = tuple(each for each in ids if each not in known)
        return cls(count=len(known), unknown=unknown, has_unknown=bool(unknown))


def confirmation_of(items: tuple[Item, ...]) -> str:
    """The count, and a digest of exactly these items at these versions."""
    return f"{len(items)}:{tagged_hash('items', *(f'{item.id}/{item.version}' for item in items))[:16]}"


def verdict(form: Form, task: str | None, values: Mapping[str, Any], found: Found | None) -> Status:
    lookups: dict[str, Any] = {LOOKUP + "found": found}
    return completeness(form, task, dict(values), {"found": ()}, **lookups)
