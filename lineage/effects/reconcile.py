"""Applying the difference between the head and the ledger. Runs under the workspace's lock."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

from lineage.base.hashing import tagged_hash
from lineage.data.classes import Classes, NotData
from lineage.data.decoding import plain
from lineage.data.encoding import Tree, encode, mapping_tree, to_json
from lineage.data.valuetype import Misfit
from lineage.effects.focus import compared_now, focus_of
from lineage.effects.status import Difference, Focus, ancestors, differences, set_effects
from lineage.errors import EffectConflict, InputError, suggest
from lineage.execution.job import describe
from lineage.execution.threads import result_of, schedule, threads
from lineage.graph.graph import Graph
from lineage.history.view import RunView
from lineage.store.backend import Write
from lineage.store.journal import Journal
from lineage.store.ledger import ABSENT_DIGEST, CONFLICT, FAILED, STARTED, Intent
from lineage.store.ledger_rows import LedgerRows
from lineage.store.records import CONFLICT as PIN_CONFLICT
from lineage.store.records import PINNED

if TYPE_CHECKING:
    import asyncio

# A large ledger is not written out after every call; a call made twice carries the same idempotency key.
_SMALL_LEDGER = 200
_SAVE_SECONDS = 0.25
# The target did not refuse: it gave no answer, and may have acted.
_CUT_OFF = (TimeoutError, ConnectionResetError, CancelledError)


class Reconciler:
    def __init__(
        self,
        journal: Journal,
        view: RunView,
        graph: Graph,
        resources: Mapping[str, Any],
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> None:
        """`view` is the head. An async target runs on `loop`, as async nodes do."""
        self._journal = journal
        self._view = view
        self._graph = graph
        self._resources = resources
        self._loop = loop
        self._rows = LedgerRows(journal.store, journal.ref.uid)
        self._ledger = self._rows.ledger
        self._saved_at = time.monotonic()
        self._called: list[tuple[str, str]] = []
        """Since the last save."""
        self._size = 0

    @cached_property
    def _focus(self) -> Focus | None:
        """The ledger's entries are loaded with it."""
        focus = focus_of(self._view, self._rows.compared)
        self._rows.load(None if focus is None else {node: keys for node, (_, keys) in focus.items()})
        return focus

    def apply(self, *, by_user: bool = False, retry: bool = False, then: Callable[[], object] = bool) -> None:
        """`retry` also tries again what met a conflict, or failed and cannot be taken back.

        `then` sees the view's effects, and what it adds to the journal joins the last write.
        """
        ledger, view = self._ledger, self._view
        ledger.approvals = {
            node: approval
            for node, approval in ledger.approvals.items()
            if approval[0] in self._digests(node)
        }
        compared, seen = self._rows.compared, differences(view, ledger, self._focus, by_user=by_user)
        found = [difference for difference in seen if difference.node in self._graph.effects]
        names = [(node, name) for node, entries in ledger.entries.items() for name in entries]
        ledger.run = view.id
        self._size = len(found)
        if any(difference.entry.intent for difference in found):
            self._save(names)  # with its holds, since the save after a call looks at that record alone
        for difference in found:
            if (intent := difference.entry.intent) and intent.state == STARTED:
                intent.in_doubt = True
            self._finish_superseded(difference)
        due = [difference for difference in found if self._is_ready(difference, retry)]
        for declared, some in groupby(due, lambda difference: difference.declared):
            declared.prefetch(difference.key for difference in some)
        for difference in due:
            if not difference.is_final:
                self._intend(difference)
        if due:
            self._save(names)
        for difference in due:
            if difference.is_final:
                self._intend(difference)
                self._save([*self._called, (difference.node, difference.name)])
            self._call(difference, is_last=difference is due[-1])
        self._tidy(found)
        compared = compared_now(view, self._rows, compared, self._graph.effects, found)
        write = self._rows.changes(names, compared) or Write()
        set_effects(view, self._rows, self._journal.ref)
        try:
            then()
        finally:
            self._journal.save_ledger(write)

    def approve(self, node: object, digest: object, by: object) -> None:
        node = self._effect_node(node)
        if not isinstance(by, str | None):
            raise InputError(f"by= takes a name, not {by!r:.60}.")
        if (digest := digest or ABSENT_DIGEST) not in self._digests(node):
            raise InputError(
                f"The content of {node!r} is not what was approved: its digest is now "
                f"{self._digest(node)[:12] or 'none'}. Look at it again before you approve."
            )
        if pins := self._conflicting_pins(node):
            raise InputError(
                f"{node!r} cannot be approved while the pin on {pins[0]!r} is in conflict. "
                "Pin it again, or unpin it."
            )
        ledger = self._ledger
        ledger.approvals[node] = [str(digest), by]
        if ledger.released is not None and ledger.is_on_hold(node):
            ledger.released.append(node)
        self.apply(retry=True)

    def settle(self, node: object, key: str, *, applied: bool) -> None:
        node = self._effect_node(node)
        found = differences(self._view, self._ledger, self._focus)
        unsure = {each.key: each for each in found if each.node == node and each.entry.intent}
        if key not in unsure:
            raise InputError(f"{node!r} has no effect {key!r} whose outcome is open.{suggest(key, unsure)}")
        entry = unsure[key].entry
        if applied:
            self._succeed(unsure[key], None)
        elif entry.intent and unsure[key].is_final:
            entry.intent.state = FAILED  # kept for its idempotency key
            self._ledger.approvals.pop(node, None)
        else:
            entry.intent = None
        self.apply()

    def _digest(self, node: str) -> str:
        record = self._view.state.get(node)
        return (record and record.digest) or ABSENT_DIGEST

    def _digests(self, node: str) -> list[str]:
        """What an approval may name: the node's content, now or in an earlier scope."""
        scopes = self._view.scopes
        records = (self._view.state.get(scopes.name(node, scope)) for scope in scopes.counting())
        return [self._digest(node), *(record.digest for record in records if record and record.digest)]

    def _effect_node(self, node: object) -> str:
        known = [name for name in self._view.outline.effects if name in self._graph.effects]
        if not isinstance(node, str) or node not in known:
            raise InputError(f"There is no effect node named {node!r}.{suggest(node, known)}")
        return node

    def _conflicting_pins(self, node: str) -> list[str]:
        view = self._view
        pinned = [name for name in ancestors(view, node) if view.pins(name)]
        records = {name: view.record(name) for each in pinned for name in view.names_of(each)}
        return [
            *(
                name
                for name, record in records.items()
                if record.kind == PINNED and PIN_CONFLICT in record.marks
            ),
            *(name for each in pinned for name in view.unapplied_pins(each)),
        ]

    def _finish_superseded(self, difference: Difference) -> None:
        """An earlier call may have gone through. Making it again, with its key, is the only way to know."""
        intent = difference.entry.intent
        if intent is None or intent.digest == difference.digest or difference.is_unknown:
            return
        if not difference.is_final and intent.state != CONFLICT:
            self._call(difference)
            # If the target refuses that content for good, an edit must be able to mend it: a newer call
            # takes its place. With no newer call to make, the doubt has to stay.
            if intent.state == FAILED and (intent.in_doubt or difference.waits or not difference.is_due):
                return
        difference.entry.intent = None

    def _is_ready(self, difference: Difference, retry: bool) -> bool:
        if not difference.is_due or difference.waits or difference.is_unknown:
            return False
        intent = difference.entry.intent
        if intent and intent.digest != difference.digest:
            return False
        return retry or intent is None or not (difference.is_final or intent.state == CONFLICT)

    def _intend(self, difference: Difference) -> None:
        ledger, entry = self._ledger, difference.entry
        if entry.intent is None:
            ledger.sequence += 1
            entry.id = entry.id or tagged_hash("record", ledger.id, difference.node, difference.name)[:24]
            call = tagged_hash("effect", ledger.id, entry.digest, difference.digest)[:16]
            entry.intent = Intent(difference.digest, f"{entry.id}:{ledger.sequence}:{call}")
            if difference.digest:
                tree = difference.declared.tree(difference.key)
                self._journal.artifacts.add(to_json(tree), digest=difference.digest)
        entry.intent.state, entry.intent.error = STARTED, None
        entry.intent.is_final = difference.is_final

    def _call(self, difference: Difference, *, is_last: bool = False) -> None:
        entry, intent = difference.entry, difference.entry.intent
        assert intent is not None
        target = self._resources[self._graph.effects[difference.node].spec.effect or ""]
        old, new = (self._record(difference, digest) for digest in (entry.digest, intent.digest))
        try:
            receipt = target.apply(difference.key, old, new, intent.idempotency_key)
            if hasattr(receipt, "__await__"):
                receipt = result_of(
                    schedule(receipt, self._loop, blocks_shared_loop=threads.is_loop_thread())
                )
        except Exception as error:
            is_cut_off = isinstance(error, _CUT_OFF)
            if not (is_cut_off and difference.is_final):
                intent.state = CONFLICT if isinstance(error, EffectConflict) else FAILED
            intent.in_doubt |= is_cut_off
            intent.error = describe(error)
        else:
            self._succeed(difference, receipt)
        self._called.append((difference.node, difference.name))
        is_time = self._size <= _SMALL_LEDGER or time.monotonic() > self._saved_at + _SAVE_SECONDS
        if difference.is_final or (is_time and not is_last):  # `apply` ends with a write
            self._save(self._called)

    def _succeed(self, difference: Difference, receipt: object) -> None:
        node, entry = difference.node, difference.entry
        assert entry.intent is not None
        entry.before, entry.digest = entry.digest, entry.intent.digest
        if not difference.is_due:
            entry.held = []  # the record has moved on to the present code
        entry.receipt, entry.run, entry.intent = _receipt_tree(receipt), self._view.id, None
        entry.by = self._ledger.approvals.get(node, [None, None])[1]

    def _record(self, difference: Difference, digest: str) -> Any:
        if not digest:
            return None
        tree = self._journal.artifacts.load(digest, difference.node)
        node = self._graph.effects[difference.node]
        with contextlib.suppress(Misfit):  # its class has changed since
            if node.spec.each:
                return node.result.load(tree)
            return node.result.load(mapping_tree([(difference.key, tree)]))[difference.key]
        return plain(tree)

    def _tidy(self, found: list[Difference]) -> None:
        ledger = self._ledger
        unfinished = {(difference.node, difference.source) for difference in found if difference.is_due}
        ledger.approvals = {
            node: approval for node, approval in ledger.approvals.items() if (node, approval[0]) in unfinished
        }
        for difference in found:
            entry = difference.entry
            if not (entry.digest or entry.intent or entry.held or entry.run == ledger.run):
                del ledger.entries[difference.node][difference.name]

    def _save(self, among: list[tuple[str, str]]) -> None:
        if write := self._rows.changes(among):
            self._journal.save_ledger(write)
        self._saved_at, self._called = time.monotonic(), []


def _receipt_tree(receipt: object) -> Tree:
    """As plain data. The action has happened, so no receipt may be refused."""
    from pydantic_core import to_jsonable_python

    with contextlib.suppress(NotData):
        return encode(receipt, Classes())
    try:
        return encode(to_jsonable_python(receipt, fallback=lambda part: type(part).__name__), Classes())
    except (NotData, ValueError):
        return type(receipt).__name__
