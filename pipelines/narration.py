"""Recording each reply as it is given, and each message or edit that is given up without one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

from lineage.data.decoding import plain
from lineage.history.run import Run, view_of
from lineage.history.view import RunView
from lineage.logs import length_of
from lineage.nodes.forms import Form
from lineage.nodes.wording import sentence
from lineage.pipelines.reply import Reply
from lineage.pipelines.transcript import TURNS
from lineage.store.artifacts import Artifacts
from lineage.store.journal import Journal
from lineage.store.records import Ref, Told, item_name
from lineage.store.replies import newest_first, record
from lineage.store.state import Records
from lineage.store.store import Damaged, Store

ADDED, REWRITTEN = "added", "rewritten"
"""The action of a reply to an entry, whichever request finished its run."""
DROPPED, DISCARDED = "dropped", "discarded"
"""The action of an entry that the next change has set aside, and of one that the user gave up."""
_LONGEST_QUOTE = 80


class Said(NamedTuple):
    """An entry of the log, as `Told` has it. A button's yes is an edit of no slots."""

    position: int | None = None
    words: str | None = None
    edited: list[str] | None = None


class Narrator:
    def __init__(self, form: Form, work_out: Callable[[Run | None], Reply]) -> None:
        self._form, self._work_out = form, work_out

    def tell(self, journal: Journal, view: RunView, action: str) -> None:
        # Wording that fails must not cost the turn. It fails again for whoever asks for the reply.
        with suppress(Exception):
            if not (view.repeated and (first := _first_answer(view, journal.ref)) and first.is_settled):
                self._tell(journal, view, action)

    def _tell(self, journal: Journal, view: RunView, action: str) -> None:
        if journal.artifacts.unsaved:  # the run itself is in the write to come
            view.artifacts = journal.artifacts
        reply = self._with_left_out(self._work_out(Run(view)), recorded(journal.store, journal.ref))
        view.reply, text = reply.model_copy(update={"run": None}), reply.text
        last = next(recorded(journal.store, journal.ref), None)
        is_move = view.carried_out is not None
        if last and (last.run, last.text) == (view.id, text) and not is_move:
            return
        said = None if is_move else next(_changed(view.before, view.state, view.artifacts), None)
        if said:
            action = REWRITTEN if (said.position or 0) < length_of(view.before, TURNS) else ADDED
        record(
            journal,
            action=action,
            text=text,
            event=reply.event,
            left=_log_hash(view.before),
            is_settled=all(each.status == "applied" for each in view.effects),
            **(said._asdict() if said else {}),
        )

    def discard(self, journal: Journal) -> None:
        for said in unfinished(journal.store, journal.ref):
            record(journal, action=DISCARDED, **said._asdict())

    def reply(self, run: Run | None, ref: Callable[[], Ref | None]) -> Reply:
        """The reply to the request that returned `run`."""
        view = run and view_of(run)
        if run and view and view.reply:
            given: Reply = view.reply.model_copy(update={"run": run if run.id else None})
            return given
        reply = self._work_out(run)
        first = _first_answer(view, ref()) if view and view.repeated else None
        return reply.model_copy(update={"text": first.text}) if first else reply

    def standing(self, head: Run | None, store: Store, ref: Ref | None) -> Reply:
        """Where the conversation stands now, which for a listing may be newer than what was told."""
        reply, chain = self._work_out(head), recorded(store, ref)
        last = next(chain, None)
        return (
            self._with_left_out(reply, chain)
            if head and last and last.text and last.run == head.id
            else reply
        )

    def _with_left_out(self, reply: Reply, earlier: Iterator[Told]) -> Reply:
        """Names the messages that were set aside since the reply before this one."""
        since = takewhile(lambda told: told.text is None, earlier)
        quotes = [_quote(each.words) for each in since if each.action == DROPPED and each.words]
        lines = [sentence("left_out", reply.language, self._form, words=each) for each in quotes[::-1]]
        return reply.model_copy(update={"text": "\n".join([*lines, reply.text])}) if lines else reply


def recorded(store: Store, ref: Ref | None) -> Iterator[Told]:
    """Newest first. A damaged reply, which `verify` reports, must not end the conversation."""
    with suppress(Damaged):
        yield from (told for _, told in newest_first(store, ref))


def unfinished(store: Store, ref: Ref | None) -> list[Said]:
    """The entries that the unfinished run adds or rewrites, oldest first."""
    if not (ref and ref.pending):
        return []
    head = store.state(ref.head)
    return list(_changed(head, head.updated(store.journal(ref)[0]), Artifacts(store)))[::-1]


def set_aside(journal: Journal, instead: Said) -> None:
    """Drop the unfinished run, and note what is lost by that."""
    for said in unfinished(journal.store, journal.ref):
        if (said.words, said.edited) != (instead.words, instead.edited):  # else it is only tried again
            record(journal, action=DROPPED, **said._asdict())
    journal.drop_pending()


def said_in(position: int, entry: Mapping[str, Any]) -> Said:
    return Said(position, entry["text"]) if "text" in entry else Said(position, None, sorted(entry["facts"]))


def _changed(old: Records, new: Records, artifacts: Artifacts) -> Iterator[Said]:
    """Last first. The search ends where the chains of hashes meet."""
    for position in reversed(range(length_of(new, TURNS))):
        name = item_name(TURNS, position)
        before, after = old.get(name), new.get(name)
        if after is None or (before and before.key == after.key):
            return
        if before is None or before.digest != after.digest:
            yield said_in(position, plain(artifacts.tree(new, name)))


def _first_answer(view: RunView, ref: Ref | None) -> Told | None:
    """To a request that has come again. While its effects were open, a later answer took its place."""
    request, found = (view.id, _log_hash(view.before)), None
    for told in recorded(view.store, ref):
        if told.text is not None and (told.run, told.left) == request and (told.is_settled or not found):
            found = told
    return found


def _log_hash(state: Records) -> str | None:
    log = state.get(TURNS)
    return log.digest if log else None


def _quote(words: str) -> str:
    line = " ".join(words.split())
    return line if len(line) <= _LONGEST_QUOTE else f"{line[:_LONGEST_QUOTE]}…"
