"""What stands behind one result: what it read outside the graph, what it revised, and its first rows."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from lineage.data.changes import changes_text, read_changes
from lineage.data.codecs import CODECS
from lineage.data.decoding import plain
from lineage.data.encoding import Tree, tag_of
from lineage.data.rendering import as_text
from lineage.engine.revising import own_result
from lineage.errors import LineageError
from lineage.execution.observing.files import ABSENT
from lineage.execution.observing.sources import DIGESTS
from lineage.history import seen
from lineage.history.view import RunView
from lineage.store.records import Base
from lineage.store.store import Damaged
from lineage.views.differences import change_data
from lineage.views.runs import Data

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 8, 12, 60
_MOST_LISTED = 200


def observed_data(view: RunView, name: str) -> list[Data]:
    """The files, folders and variables that it read. A variable's value is never known."""
    old = view.before.get(name)
    before = seen.sources(view, old) if old else {}
    return [
        {"label": label, "absent": digest == ABSENT, "changed": before.get((kind, label), digest) != digest}
        for (kind, label), digest in seen.sources(view, view.record(name)).items()
        if kind in DIGESTS
    ]


def revision_data(view: RunView, name: str) -> Data | None:
    """For a result that revised an earlier one: the `changes` that it was told of, and its own `diff`."""
    own = own_result(view.state, name) if view.has_value(name) else None
    if not (own and own.digest and own.cost and own.cost.revised):
        return None
    base, now = Base(*own.cost.revised), own.extra or {}
    changed = [each for each in now if base.inputs.get(each, now[each]) != now[each]]
    try:
        old, new = (
            {each: view.artifacts.load(side[each], name) for each in changed} for side in (base.inputs, now)
        )
        texts = [as_text(view.artifacts.load(digest, name)) for digest in (base.digest, own.digest)]
    except Damaged:  # `gc` has taken what it was made from
        return None
    return {
        "number": base.revisions + 1,
        "changes": [each._asdict() for each in read_changes(changes_text(old, new))[:_MOST_LISTED]],
        "diff": change_data(*texts),
    }


def sample_data(tree: Tree) -> Data | None:
    """The top left corner of an array or a table, as text."""
    if (tag := tag_of(tree)) not in CODECS or tag == "$scalar":
        return None
    with suppress(LineageError):  # its library is not installed here
        columns, rows = _corner(tag, plain(tree))
        cells = [[str(cell)[:_LONGEST_CELL] for cell in row[:_MOST_COLUMNS]] for row in (columns, *rows)]
        return {"columns": cells[0], "rows": cells[1:]} if rows else None
    return None


def _corner(tag: str | None, value: Any) -> tuple[list[Any], list[list[Any]]]:
    if tag == "$table":
        head = value.slice(0, _MOST_ROWS)
        return head.column_names, [
            [*row] for row in zip(*(each.to_pylist() for each in head.columns), strict=True)
        ]
    if tag == "$array":
        if value.ndim not in (1, 2):
            return [], []
        rows = value[:_MOST_ROWS] if value.ndim == 2 else [value]
        return [], [[*row[:_MOST_COLUMNS]] for row in rows]
    frame = (value.to_frame() if tag == "$series" else value).iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    return ["", *frame.columns], [[*row] for row in frame.itertuples(name=None)]
