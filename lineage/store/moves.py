"""What the run before has is not stored again: items that only moved, and a collection's keys."""

from __future__ import annotations

from lineage.data.encoding import to_json
from lineage.store.records import MOVES, Changes, Read, Record, hidden_name, item_name
from lineage.store.state import Draft, State

# Under one name, so that it is found without a pass over the changes.
_NAME = hidden_name(MOVES, "")
_FEWEST = 32
_AS_BEFORE = "as before"


def moved(record: Record, position: int) -> Record:
    reads = [
        Read(r.parameter, r.source, (*r.path[:-1], position), r.digest, True) if r.is_item else r
        for r in record.reads
    ]
    return Record(*record[:4], tuple(reads), *record[5:])


def split_off_known(draft: Draft) -> tuple[Changes, Changes, int]:
    """The changes that are stored by what the run before has, the rest, and how many items have moved."""
    changes, runs = dict(draft.changes), list[list[str | int]]()
    follows = None
    for node, position, old_position in draft.moves if len(draft.moves) >= _FEWEST else ():
        name, old = item_name(node, position), draft.base.get(item_name(node, old_position))
        if old and changes.get(name) == moved(old, position):
            del changes[name]
            if follows != (node, position, old_position):
                runs.append([node, position, old_position, 0])
            runs[-1][3] = int(runs[-1][3]) + 1
            follows = node, position + 1, old_position + 1
    known: Changes = {_NAME: Record(MOVES, extra=runs)} if runs else {}
    moves = len(draft.changes) - len(changes)
    for name, record in draft.changes.items():
        if record and type(record.extra) is dict and record.has_items and _has_same_keys(name, record, draft):
            known[name] = record._replace(extra=_AS_BEFORE)
            del changes[name]
    return known, changes, moves


def _has_same_keys(name: str, group: Record, draft: Draft) -> bool:
    old, keys = draft.base.get(name), group.extra.get("keys", ())
    # As JSON, since 1 and 1.0 are equal keys with different names.
    return len(keys) >= _FEWEST and old is not None and to_json(old.extra) == to_json(group.extra)


def with_known_filled_in(changes: Changes, newer: Changes, older: State) -> Changes:
    """The run before this one is `older` with `newer` laid over it."""

    def before(name: str) -> Record | None:
        return newer[name] if name in newer else older.get(name)

    for name, record in changes.items():
        if record and record.extra == _AS_BEFORE and record.has_items and (old := before(name)):
            changes[name] = record._replace(extra=old.extra)
    moves = changes.pop(_NAME, None)
    for node, position, old_position, count in moves.extra if moves else ():
        for step in range(count):
            old = before(item_name(node, old_position + step))
            changes[item_name(node, position + step)] = old and moved(old, position + step)
    return changes
