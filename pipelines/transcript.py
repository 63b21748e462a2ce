"""A dialogue's log as plain data. Reading it needs neither the form nor pydantic."""

from typing import Any, NamedTuple

from lineage.data.decoding import plain
from lineage.data.paths import elements
from lineage.errors import StoreError
from lineage.history.view import RunView

TURNS = "turns"


class Entry(NamedTuple):
    fields: dict[str, Any]
    is_turn: bool
    """Otherwise it is an edit of facts."""
    turns_before: int


def transcript(view: RunView) -> list[Entry]:
    entries, turns = [], 0
    for position, tree in enumerate(elements(view.tree(TURNS)) or () if view.has_value(TURNS) else ()):
        kind = tree["$object"][0]
        if kind not in ("Utterance", "FactEdit"):
            raise StoreError(
                f"Entry {position} of the conversation has the unknown class {kind!r}. Upgrade lineage."
            )
        entries.append(Entry(plain(tree), kind == "Utterance", turns))
        turns += kind == "Utterance"
    return entries
