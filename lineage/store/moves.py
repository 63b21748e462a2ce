"""Items of a list that only changed their place are stored as that, not as new records."""

from __future__ import annotations

from lineage.store.records import MOVES, Changes, Read, Record, hidden_name, item_name
from lineage.store.state import Draft, State

# Under one name, so that it is found without a pass over the changes.
_NAME = hidden_name(MOVES, "")
_FEWEST = 32
_MOVES_PER_RECORD = 16


def moved(record: Record, position: int) -> Record:
    reads = [
        Read(r.parameter, r.source, (*r.path[:-1], position), r.digest, True) if r.is_item else r
        for r in record.reads
    ]
    return Record(*record[:4], tuple(reads), *record[5:])


def with_moves_named(draft: Draft) -> tuple[Changes, int]:
    """The changes as they are stored, and their weight: how many records take as long to load."""
    if len(draft.moves) < _FEWEST:
        return draft.changes, len(draft.changes)
    changes, runs = dict(draft.changes), list[list[str | int]]()
    follows = None
    for node, position, old_position in draft.moves:
        name, old = item_name(node, position), draft.base.get(item_name(node, old_position))
        if old and changes.get(name) == moved(old, position):
            del changes[name]
            if follows != (node, position, old_position):
                runs.append([node, position, old_position, 0])
            runs[-1][3] = int(runs[-1][3]) + 1
            follows = node, position + 1, old_position + 1
    weight = len(changes) + (len(draft.changes) - len(changes)) // _MOVES_PER_RECORD
    return changes | {_NAME: Record(MOVES, extra=runs)}, weight


def with_moves_made(changes: Changes, newer: Changes, older: State) -> Changes:
    """The run before this one is `older` with `newer` laid over it."""
    if (moves := changes.pop(_NAME, None)) is None:
        return changes
    for node, position, old_position, count in moves.extra:
        for step in range(count):
            name = item_name(node, old_position + step)
            old = newer[name] if name in newer else older.get(name)
            changes[item_name(node, position + step)] = old and moved(old, position + step)
    return changes
