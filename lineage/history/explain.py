"""Why a node ran, or did not."""

from __future__ import annotations

from collections import Counter

from lineage.data.encoding import Tree, tag_of
from lineage.data.paths import address_text, entries, key_text
from lineage.history import seen
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.records import (
    BLOCKED,
    CLASHES,
    CONFLICT,
    ENTRY,
    FAILED,
    GROUP,
    INPUT,
    LOG,
    MADE,
    PINNED,
    REROLLED,
    SKIPPED,
    VOLATILE,
    Base,
    Read,
    Record,
    hidden_name,
    node_of,
)
from lineage.store.state import State
from lineage.store.store import Damaged

_MOST_NAMED = 8


def why(view: RunView, name: str) -> str:
    is_unapplied = isinstance(name, str) and name in view.unapplied_pins(node_of(name))
    note = " Its pin is kept but not applied: it no longer fits, or what it was for is gone or skipped."
    if is_unapplied and name not in view:
        return f"{name} is not in this run.{note}"
    text = reason(view, name).rstrip(".")
    for effect in [each for each in view.effects if each.node == name and each.reason][:_MOST_NAMED]:
        text += f"; its effect {effect.key!r} is not applied: {str(effect.reason).rstrip('.')}"
    scoping = view.outline.scoping
    proof = scoping and name in (*view.outline.effects, scoping.gate) and view.scopes.gate("why")
    if view.record(name).kind != FAILED:
        for term, plain in view.outline.glossary.items():
            text = text.replace(term, plain)
    return f"{name} {text}.{note if is_unapplied else ''}" + (f"\n{proof}" if proof else "")


def reason(view: RunView, name: str) -> str:
    record = view.record(name)
    if record.kind in (INPUT, LOG, ENTRY):
        old = view.before.get(name)
        change = "is new" if old is None else "did not change" if old.digest == record.digest else "changed"
        return f"is an input, and {change} in this run"
    if record.kind == SKIPPED:
        if view.delay(name) == "waiting":
            return str(record.extra).removeprefix("it ")
        return f"was {view.delay(name) or 'skipped'}: {record.extra}"
    if record.kind == FAILED:
        return f"failed: {record.extra}"
    if record.kind == GROUP:
        return _group_reason(view, name, record)
    if record.kind == PINNED and record.cost:
        return _merge_reason(view, name, record)
    if record.kind == PINNED:
        return _pin_reason(view, name, record)
    if CONFLICT in record.marks:
        return "keeps its reading, though the form or the model has changed since; reparse to read it again"
    return _own_reason(view, name, record) + _answers(view, record)


def _own_reason(view: RunView, name: str, record: Record) -> str:
    if name in view.notes:
        return view.notes[name]
    found = causes(view, name)
    if name in view.executed:
        cause = _listed(found or [_other_cause(view, name, record)])
        remarks = _revision(view, record) + seen.caveat(view, record)
        return f"ran because {cause}{remarks}"
    if found:
        return f"was reused: {_listed(found)}, but the store had its result for that"
    addresses = [_address(read) for read in record.reads]
    reads = f" ({_listed(addresses)})" if addresses else ""
    if record.cost and record.cost.seen is None:
        return f"was reused: no change was found in its inputs{reads}; what else it read was not recorded"
    if blind := seen.blind_spots(view, record):
        return f"was reused: no change was found{reads}, but it has a blind spot: {_listed(blind)}"
    return f"was reused: nothing it reads has changed{reads}"


def causes(view: RunView, name: str) -> list[str]:
    """What differs between this result and the one that the run before had."""
    record, old = view.record(name), _counterpart(view, name)
    if old is None:
        item = next((read for read in record.reads if read.is_item or "[" in read.source), None)
        return [f"{_address(item)} is new" if item and view.before.get(node_of(name)) else "it is new here"]
    if old.kind == SKIPPED and BLOCKED in old.marks:
        return ["it was out of date, and had been put off"]
    if old.kind == SKIPPED:
        return [f"it is no longer skipped (before, {old.extra})"]
    found = ["its pin was removed"] if old.kind == PINNED != record.kind else []
    found += ["it failed before"] if old.kind == FAILED else []
    earlier = {read.parameter: read for read in old.reads}
    for read in record.reads:
        if read.parameter not in earlier:
            found.append(f"it now reads {_address(read)}")
        elif read.digest != earlier[read.parameter].digest:
            found.append(f"{_address(read)} changed{_changed_fields(view, read, earlier[read.parameter])}")
    parameters = {read.parameter for read in record.reads}
    found += [
        f"it no longer reads {_address(read)}" for name, read in earlier.items() if name not in parameters
    ]
    found += _changed_parts(view, old, record)
    return list(dict.fromkeys(found + seen.changes(view, old, record, is_only_cause=not found)))


def _counterpart(view: RunView, name: str) -> Record | None:
    """The earlier record to compare with. An item is followed by its content, wherever it has moved."""
    old, node = view.before.get(name), node_of(name)
    item = _item_digest(view.record(name))
    if item is None or (old and _item_digest(old) == item):
        return old
    earlier = map(view.before.get, item_names(node, view.before.get(node)))
    return next((other for other in earlier if other and _item_digest(other) == item), old)


def _item_digest(record: Record) -> str | None:
    return next((read.digest for read in record.reads if read.is_item), None)


def _other_cause(view: RunView, name: str, record: Record) -> str:
    if VOLATILE in record.marks:
        return "it is volatile"
    return "it was rerolled" if REROLLED in record.marks else "its stored result could not be used"


def _changed_parts(view: RunView, old: Record, new: Record) -> list[str]:
    if not old.recipe or not new.recipe or old.recipe == new.recipe:
        return []
    before, after = (view.store.json(record)["parts"] for record in (old.recipe, new.recipe))
    changed = [f"{label} changed" for label in after if label in before and before[label] != after[label]]
    added = [f"it now uses {label}" for label in after if label not in before]
    removed = [f"it no longer uses {label}" for label in before if label not in after]
    return [*changed, *added, *removed] or ["its code changed"]


def _changed_fields(view: RunView, new: Read, old: Read) -> str:
    try:
        before, after = _fields_of(view, view.before, old), _fields_of(view, view.state, new)
    except Damaged:
        return ""
    names = [name for name in {**after, **before} if repr(before.get(name)) != repr(after.get(name))]
    return f" ({_listed(names)})" if before and after and names else ""


def _fields_of(view: RunView, state: State, read: Read) -> dict[str, Tree]:
    """A collection that is stored by item is compared by its items' digests, and not read."""
    group = state.get(read.source)
    if read.path or not (group and group.has_items and "keys" in group.extra):
        return _fields(view.artifacts.field(state, read.source, read.path))
    items = ((name, state.get(name)) for name in item_names(read.source, group))
    digests = {name[len(read.source) + 1 : -1]: item.digest for name, item in items if item and item.digest}
    is_nested = "inner" in group.extra
    return (
        {"[".join(key.rsplit("][", 1)) + "]": each for key, each in digests.items()} if is_nested else digests
    )


def _fields(tree: Tree) -> dict[str, Tree]:
    if tag_of(tree) == "$object":
        return dict(tree["$object"][1])
    return {key_text(key): item for key, item in entries(tree) or ()}


def _answers(view: RunView, record: Record) -> str:
    people = [label for kind, label in seen.sources(view, record) if kind == "answer"]
    return f"; {_listed(people)} answered what it asked" if people else ""


def _revision(view: RunView, record: Record) -> str:
    if not (record.cost and record.cost.revised):
        return ""
    base = Base(*record.cost.revised)
    source = f"its revision {base.revisions}" if base.revisions else "its first draft"
    return f"; it revised {source} ({base.digest[:12]}) into revision {base.revisions + 1}"


def clashes(view: RunView, name: str) -> list[list[str]]:
    """For a merged pin, each place where both sides changed, with its base, hand edit and new result."""
    record = view.state.get(hidden_name(CLASHES, name))
    return record.extra if record else []


def _merge_reason(view: RunView, name: str, record: Record) -> str:
    text = "is pinned as a change"
    if name in view.executed:
        text = f"{_own_reason(view, name, record)}; the hand edit was merged in"
    places = [
        f"at {place}, it was {base!r}, the hand edit has {yours!r}, and the new result {theirs!r}"
        for place, base, yours, theirs in clashes(view, name)
    ]
    if places:
        text += f", and is in conflict: {'; '.join(places)}"
        text += ". The hand edit stands there; pin it again to settle that"
    return text


def _pin_reason(view: RunView, name: str, record: Record) -> str:
    if CONFLICT not in record.marks:
        return "is pinned"
    then = view.pins(node_of(name))[record.extra]["reads"]
    changed = [_address(read) for read in record.reads if then.get(read.parameter) != read.digest]
    return f"is pinned, and in conflict: {_listed(changed) or 'its code or a resource'} changed since"


def _group_reason(view: RunView, name: str, record: Record) -> str:
    items = list(item_names(name, record))
    counts = Counter(view.delay(item) or view.status(item) for item in items)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"
    ran = [item for item in items if item in view.executed and view.record(item).kind == MADE]
    ran += [item for item in items if item in view.notes and item not in view.executed]
    details = [f"{item} {reason(view, item)}" for item in ran[:3]]
    return "; ".join([f"is a fan-out, with these items: {summary}", *details])


def _address(read: Read) -> str:
    if read.is_item:
        return f"{address_text(read.source, read.path[:-1])}[{key_text(read.path[-1])}]"
    return address_text(read.source, read.path)


def _listed(phrases: list[str]) -> str:
    if len(phrases) > _MOST_NAMED:
        phrases = [*phrases[:_MOST_NAMED], f"{len(phrases) - _MOST_NAMED} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
