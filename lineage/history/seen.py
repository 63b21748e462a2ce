"""What a result was seen to read and run, in words."""

from __future__ import annotations

from lineage.history.view import RunView
from lineage.store.records import PROJECT, Record

_NOUNS = {
    **dict.fromkeys(("file", "path", "dotenv"), "file {}"),
    "folder": "the listing of folder {}",
    "variable": "environment variable {}",
    "variables": "an environment variable that it reads",
    "code": "the code of {}",
    "cache": "what {} has cached",
    "part": "{}",
}
_ABSENT = "absent"


def sources(view: RunView, record: Record) -> dict[tuple[str, str], str]:
    """Each kind and label, with its digest."""
    found: dict[tuple[str, str], str] = {}
    for kind, name, digest, _ in (
        view.store.json(record.cost.seen) if record.cost and record.cost.seen else ()
    ):
        shown = name.partition("\n")[0].replace(f"{PROJECT}/", "").replace(PROJECT, ".")
        label = (
            name if kind in ("blind", "unsure", "answer") else _NOUNS.get(kind, f"{kind} {{}}").format(shown)
        )
        found[kind, label] = found.get((kind, label), "") + digest
    return found


def blind_spots(view: RunView, record: Record) -> list[str]:
    return [label for kind, label in sources(view, record) if kind in ("blind", "unsure")]


def caveat(view: RunView, record: Record) -> str:
    """Even a new result may be wrong if it reads a global that a reused node would have written."""
    shared = [label for label in blind_spots(view, record) if label.startswith("shared state ")]
    return f"; it has a blind spot: {', '.join(shared)}" if shared else ""


def changes(view: RunView, old: Record, new: Record, *, is_only_cause: bool) -> list[str]:
    """What it has stopped reading is named only for want of another cause, as it mostly follows from one."""
    if not (old.cost and new.cost) or old.cost.seen is None or old == new:
        return []
    before, after = sources(view, old), sources(view, new)
    found = [f"last time {label}" for kind, label in before if kind == "unsure"]
    for source, digest in before.items():
        if (now := after.get(source, digest)) != digest:
            change = "appeared" if digest == _ABSENT else "is gone" if now == _ABSENT else "changed"
            found.append(f"{source[1]} {change}")
    if is_only_cause and not found:
        found += [f"it no longer uses {label}" for kind, label in before if (kind, label) not in after]
        found += [f"it now uses {label}" for kind, label in after if (kind, label) not in before]
    return found
