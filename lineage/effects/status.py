"""Where each declared record stands, by the ledger."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from lineage.data.decoding import plain
from lineage.data.paths import key_text
from lineage.effects.cause import Cause, cause_of_change
from lineage.effects.declared import Declared
from lineage.history.view import RunView
from lineage.store.artifacts import item_names
from lineage.store.index import index_of
from lineage.store.ledger import (
    ABSENT_DIGEST,
    CONFLICT,
    STARTED,
    Action,
    Effect,
    Entry,
    Ledger,
    Status,
    entry_key,
    split_key,
)
from lineage.store.ledger_rows import LedgerRows
from lineage.store.records import BLOCKED, FAILED, GROUP, Record, Ref
from lineage.store.scopes import Scopes
from lineage.store.state import State
from lineage.store.store import Damaged

AFTER_FAILURE = "its removal waits"
"""How the reason starts when no approval can end the wait."""
UNCONFIRMED = "the request has changed, so it needs a new yes"
Focus = Mapping[str, tuple[Declared, Collection[str]]]
"""By node, its records, and the keys of those to look at."""


@dataclass
class Difference:
    """A record as it is wanted, beside the ledger's entry for it."""

    node: str
    key: str
    entry: Entry
    digest: str
    declared: Declared
    is_final: bool = False
    """The node has `approval=True`."""
    scope: int = 0
    is_wanted: bool = True
    waits: str | None = None
    """Why it must not be applied yet."""

    @property
    def name(self) -> str:
        """In the ledger."""
        return entry_key(self.scope, self.key)

    @property
    def source(self) -> str:
        """The digest of the node's result in that scope, which an approval names."""
        return self.declared.source

    @property
    def is_settled(self) -> bool:
        """It needs no further look until its node declares something else."""
        return bool(self.digest) and not (self.is_due or self.entry.intent or self.entry.held)

    @property
    def is_due(self) -> bool:
        return self.digest != self.entry.digest

    @property
    def is_unknown(self) -> bool:
        intent = self.entry.intent
        return intent is not None and intent.state == STARTED and (self.is_final or intent.is_final)


def differences(
    view: RunView, ledger: Ledger, focus: Focus | None = None, *, by_user: bool = False
) -> Iterator[Difference]:
    """Every record of the run or the ledger, or in `focus`. Adds blank entries, and notes holds, in `ledger`.

    `by_user` is for an undo or a redo, which is the user's wish whatever code made the runs.
    """
    scopes = view.scopes
    counting = set(scopes.counting())
    for node in view.outline.effects:
        known = ledger.entries.setdefault(node, {})
        by_scope: dict[int, list[str]] = {scope: [] for scope in counting}
        for scope, key in map(split_key, known):
            by_scope.setdefault(scope, []).append(key)
        found: list[Difference] = []
        for scope in sorted(by_scope):
            state = view.state if scope in counting else State()
            declared, among = Declared(view.artifacts, state, scopes.name(node, scope)), None
            if focus and not scope:
                declared, among = focus[node]
            if declared.is_known:
                wanted = dict.fromkeys(declared.keys(among))
                found += _of_scope(view, node, scope, declared, wanted, by_scope[scope], known)
        present = [each for each in found if each.scope == scopes.present]
        if present and scopes.is_open and not by_user and ledger.run != view.id:
            _hold_what_code_changed(view, ledger, node, present)
        for difference in found:
            if difference.is_due and ledger.approvals.get(node, [None])[0] != difference.source:
                difference.waits = _reason_to_wait(difference, ledger)
        for difference in present if scopes.gate("holds") and not by_user else ():
            if difference.is_due and not difference.entry.digest:
                difference.waits = UNCONFIRMED
        removals = [difference for difference in present if difference.is_due and not difference.digest]
        if removals:
            _hold_after_failures(view, node, removals)
        # Removals go first, so that a record which moves to another key never exists twice; and newest
        # first, since a later record may rest on an earlier one.
        yield from (each for each in reversed(found) if not each.is_wanted)
        yield from (each for each in found if each.is_wanted)


def _of_scope(
    view: RunView,
    node: str,
    scope: int,
    declared: Declared,
    wanted: Collection[str],
    keys: list[str],
    known: dict[str, Entry],
) -> Iterator[Difference]:
    """One node's records in one scope. `keys` are those that the ledger has."""
    is_final = view.outline.effects[node]
    for key in [*(key for key in keys if key not in wanted), *wanted]:
        entry = known.setdefault(entry_key(scope, key), Entry(""))
        digest = declared.digest(key) if key in wanted else ABSENT_DIGEST
        if is_final and key not in wanted:
            digest = entry.digest  # what cannot be taken back is never removed
        yield Difference(node, key, entry, digest, declared, is_final, scope, key in wanted)


def ancestors(view: RunView, node: str) -> list[str]:
    """The node and all the nodes that it depends on, parents first."""
    found, unvisited = {node}, [node]
    while unvisited:
        parents = set(view.outline.parents.get(unvisited.pop(), ())) - found
        found |= parents
        unvisited += parents
    return [name for name in view.outline.parents if name in found]


def _hold_after_failures(view: RunView, node: str, removals: list[Difference]) -> None:
    """What a failed node would have made is unknown, so a record that is missing may still be wanted."""
    upstream = ancestors(view, node)
    by_key: dict[str, str] = {}
    for_all = None
    for ancestor in upstream:
        index = index_of(view.state, ancestor, group := view.state.get(ancestor))
        names = index.extra if index else view.names_of(ancestor)  # a failed item is an odd one
        failed = [name for name in names if view.record(name).kind == FAILED]
        if failed and not _keeps_keys(view, ancestor, upstream):
            for_all = failed[0]
            break
        for name in failed:
            read = next(each for each in view.record(name).reads if each.is_item)
            by_key.setdefault(key_text(read.path[-_depth(group)]), name)
    is_nested = _depth(view.state.get(node)) > 1
    for each in removals:
        if cause := for_all or by_key.get(each.key.rpartition("/")[0] if is_nested else each.key):
            each.waits = f"{AFTER_FAILURE} until {cause}, which has failed, has a result"


def _depth(group: Record | None) -> int:
    """How many keys lead to one of its items. 0 for anything but a fan-out over a dict."""
    return 1 + ("inner" in group.extra) if group and group.kind == GROUP and "keys" in group.extra else 0


def _keeps_keys(view: RunView, source: str, upstream: list[str]) -> bool:
    """Whether an item of `source` reaches, among `upstream`, only the items that have its outer key."""
    reached = {source}
    for node in upstream:
        if node != source and reached.isdisjoint(view.outline.parents[node]):
            continue
        if not (depth := _depth(group := view.state.get(node))):
            return False
        items = map(view.state.get, item_names(node, group))
        reads = next((item.reads for item in items if item and item.reads), None)
        if reads is None or any(
            not read.is_item or len(read.path) != depth for read in reads if read.source in reached
        ):
            return False
        if node != source and not any(read.source in reached for read in reads):
            return False  # it has that parent only as a condition
        reached.add(node)
    return True


def _hold_what_code_changed(view: RunView, ledger: Ledger, node: str, found: list[Difference]) -> None:
    for difference in found:
        if difference.digest and ABSENT_DIGEST in difference.entry.held:
            difference.entry.held.remove(ABSENT_DIGEST)  # it is back, as when a failure has passed
    if not any(difference.is_due for difference in found):
        return
    # A workspace that is older than the pipeline's first effect has never been compared.
    compared = ledger.run or (view.id and view.store.header(view.id).parent)
    while compared and (was := view.store.state(compared).get(node)) and BLOCKED in was.marks:
        compared = view.store.header(compared).parent  # that run had put the node off
    if not compared:
        return
    before = view.store.state(compared)
    then = Scopes(view.outline.scoping, before, view.artifacts)
    if not then.is_open or then.present != view.scopes.present:
        return  # these records have only just come to count
    cause = cause_of_change(node, view, before)
    if cause == Cause.EDIT:
        return
    earlier = Declared(view.artifacts, before, node)
    changed = [d for d in found if d.is_due and d.digest != earlier.digest(d.key)]
    if cause & Cause.EDIT:
        # Both are at work. An edit can account for one change, and for new records; not for more.
        changed = [d for d in changed if d.entry.digest and len(changed) > 1]
    for difference in changed:
        if difference.digest not in difference.entry.held:
            difference.entry.held.append(difference.digest)


def _reason_to_wait(difference: Difference, ledger: Ledger) -> str | None:
    if difference.is_final and ledger.is_on_hold(difference.node):
        return "it needs approval, and this is a fork: if the original sends it too, it goes out twice"
    if difference.is_final:
        return "it cannot be taken back, so it needs approval"
    if ledger.is_on_hold(difference.node):
        return "a fork applies nothing until it is approved"
    if difference.digest in difference.entry.held:
        return "the code changed it, so it needs approval"
    return None


def effects_of(view: RunView, ledger: Ledger, *, is_current: bool = True) -> tuple[Effect, ...]:
    """`is_current` is false for a run that is no longer the head."""
    effects = []
    for difference in differences(view, ledger, by_user=not is_current):
        entry, intent = difference.entry, difference.entry.intent
        status: Status
        reason = None
        if difference.is_unknown:
            status, reason = "unknown", "the call was cut off, and may or may not have gone through"
            reason += f" ({intent.error})" if intent and intent.error else ""
        elif not difference.is_due and not (intent and intent.state != CONFLICT and not difference.is_final):
            if not entry.digest and not (entry.before and entry.run == view.id):
                continue  # gone, and not by this run
            status = "applied"
        elif not is_current:
            status = "superseded"
        elif intent and intent.state == CONFLICT and intent.digest == difference.digest:
            status, reason = "conflict", intent.error
        elif difference.waits:
            status, reason = "waiting", difference.waits
        else:
            status, reason = "pending", intent.error if intent else None
        old, new = (entry.before, entry.digest) if status == "applied" else (entry.digest, difference.digest)
        action: Action = "remove" if not new else "update" if old else "create"
        receipt, by = (plain(entry.receipt), entry.by) if status == "applied" else (None, None)
        effects.append(
            Effect(difference.node, difference.key, action, status, receipt, reason, by, difference.scope)
        )
    return tuple(effects)


def attach_effects(view: RunView, ref: Ref) -> RunView:
    """Set a stored run's effects as the ledger has them now."""
    if (view.graph is None or view.graph.effects) and view.outline.effects:
        set_effects(view, LedgerRows(view.store, ref.uid), ref)
    return view


def set_effects(view: RunView, rows: LedgerRows, ref: Ref) -> None:
    """By the ledger as `rows` have it. Those of a large one are worked out when they are asked for."""
    name, uid, is_current = ref.name, ref.uid, view.id == ref.head

    def find(view: RunView) -> tuple[Effect, ...]:
        try:
            return effects_of(view, rows.whole(), is_current=is_current)
        except Damaged:  # the ledger has moved on, and `gc` has taken its old pages
            now, _ = view.store.ref(name)
            if now is None or now.uid != uid:
                raise
            return effects_of(view, LedgerRows(view.store, uid).whole(), is_current=view.id == now.head)

    if rows.pages or rows.compared:
        vars(view).pop("effects", None)
        view.find_effects = find
    else:
        view.effects = find(view)
