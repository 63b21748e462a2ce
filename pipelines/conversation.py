"""One person's conversation with a dialogue: a workspace whose only input is the log of turns."""

from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial
from typing import Any, Self

from lineage.errors import InputError
from lineage.history.run import Run, RunFailed, view_of
from lineage.logs import Planned, Put
from lineage.nodes.edits import fact_edit
from lineage.nodes.entries import FactEdit, Utterance, revived
from lineage.nodes.forms import Form
from lineage.pipelines.narration import Narrator, Said, set_aside
from lineage.pipelines.reply import Reply
from lineage.pipelines.requests import FinishedRequest, pressed, rewritten, standing_for_edit
from lineage.pipelines.steps import Hooks
from lineage.pipelines.transcript import TURNS, transcript
from lineage.pipelines.turns import Offered, checked_text, moment, utterance_after
from lineage.workspace import Workspace, timeline_of


class Conversation:
    """Made by `Dialogue.open`. `say` and `edit` also take the keywords of `Workspace.run`."""

    def __init__(self, form: Form, workspace: Workspace, zone: tzinfo | None, hooks: Hooks) -> None:
        self._form, self._zone, self._hooks = form, zone, hooks
        self.workspace = workspace
        self._narrator = Narrator(form, hooks.reply)
        timeline_of(workspace).narrate(self._narrator)

    def __enter__(self) -> Self:
        self.workspace.__enter__()
        return self

    def __exit__(self, *failure: Any) -> None:
        self.workspace.__exit__(*failure)

    async def __aenter__(self) -> Self:
        await self.workspace.__aenter__()
        return self

    async def __aexit__(self, *failure: Any) -> None:
        await self.workspace.__aexit__(*failure)

    @property
    def reply(self) -> Reply:
        """The latest reply, or the opening question."""
        timeline = timeline_of(self.workspace)
        return self._narrator.standing(self.workspace.head, timeline.store, timeline.ref())

    @property
    def turns(self) -> tuple[Utterance, ...]:
        """What was said, oldest first, each with its `text` and `at`. Edits are not turns."""
        return tuple(turn for _, turn in _spoken(self.workspace.head))

    @property
    def requests(self) -> list[FinishedRequest]:
        """The finished requests, oldest first, each with its `id`, `task`, `facts`, `plan` and `effects`."""
        return self._hooks.requests(self.workspace.head)

    def say(
        self,
        text: str,
        at: datetime | str | None = None,
        task: str | None = None,
        asked: Iterable[str] | None = None,
        offered: Offered | None = None,
        **options: Any,
    ) -> Reply:
        """Take one turn. `asked` and `offered` are for hosts that ask their own questions."""
        return self._reply(self.workspace.run(self._saying(text, at, task, asked, offered), **options))

    async def asay(
        self,
        text: str,
        at: datetime | str | None = None,
        task: str | None = None,
        asked: Iterable[str] | None = None,
        offered: Offered | None = None,
        **options: Any,
    ) -> Reply:
        run = await self.workspace.arun(self._saying(text, at, task, asked, offered), **options)
        return self._reply(run)

    def astream(
        self,
        text: str,
        at: datetime | str | None = None,
        task: str | None = None,
        asked: Iterable[str] | None = None,
        offered: Offered | None = None,
        **options: Any,
    ) -> AsyncIterator[Any]:
        """Take one turn, yielding the run's events. Afterwards `reply` is its answer."""
        return self.workspace.astream(self._saying(text, at, task, asked, offered), **options)

    def edit(self, facts: Mapping[str, object], task: str | None = None, **options: Any) -> Reply:
        """Set slots to words or typed values, with no model. None clears a slot."""
        edits = self._editing(facts, task)
        try:
            return self._reply(self.workspace.run(edits, **options))
        except RunFailed as failure:
            return self._reply(self.workspace.run(_past_unread_turn(edits, facts, failure), **options))

    async def aedit(self, facts: Mapping[str, object], task: str | None = None, **options: Any) -> Reply:
        edits = self._editing(facts, task)
        try:
            run = await self.workspace.arun(edits, **options)
        except RunFailed as failure:
            run = await self.workspace.arun(_past_unread_turn(edits, facts, failure), **options)
        return self._reply(run)

    def confirm(self, token: str, **options: Any) -> Reply:
        """A yes by a button, to the read-back whose `reply.token` this is. A second press does nothing."""
        return self._reply(self.workspace.run(self._confirming(token), **options))

    async def aconfirm(self, token: str, **options: Any) -> Reply:
        return self._reply(await self.workspace.arun(self._confirming(token), **options))

    def rewrite(self, turn: int, text: str, **options: Any) -> Reply:
        """Change what was said in a turn, counting from 0. Only that turn is read again."""
        return self._reply(self.workspace.run(self._rewriting(turn, text), **options))

    def preview_edit(self, facts: Mapping[str, object], task: str | None = None, **options: Any) -> Any:
        """What `edit` would replay, as `Workspace.preview` gives it. Nothing is stored."""
        return self.workspace.preview(self._editing(facts, task), **options)

    def preview_rewrite(self, turn: int, text: str) -> Any:
        """The same for `rewrite`."""
        return self.workspace.preview(self._rewriting(turn, text))

    def undo(self, *, idempotency_key: str | None = None) -> Reply:
        """Take back the last turn, edit or rewrite."""
        return self._reply(self.workspace.undo(idempotency_key=idempotency_key))

    def reparse(self, **options: Any) -> Reply:
        """Read again the turns whose reading was made with another form, prompt or model."""
        if self.workspace.head is None:
            return self.reply
        edits = Planned(lambda head: {}, action="reparse", reread=True)
        return self._reply(self.workspace.run(edits, **options))

    def resume(self, **options: Any) -> Reply:
        """Retry a turn that failed."""
        return self._reply(self.workspace.resume(**options))

    def _reply(self, run: Run | None) -> Reply:
        return self._narrator.reply(run, timeline_of(self.workspace).ref)

    def _appending(self, entry: Utterance | FactEdit) -> dict[str, Put]:
        seen = self._hooks.seen()
        return {TURNS: Put(entry if seen is None else entry.model_copy(update={"seen": seen}))}

    def _saying(
        self,
        text: str,
        at: datetime | str | None,
        task: str | None,
        asked: Iterable[str] | None,
        offered: Offered | None,
    ) -> Planned:
        given = text, at, task, asked, offered
        said = utterance_after(self._form, text, moment(at, self._zone), task, asked, offered)
        drop = partial(set_aside, instead=Said(words=text))
        return Planned(lambda head: self._appending(said(head)), action="say", set_aside=drop, asked=given)

    def _editing(self, facts: Mapping[str, object], task: str | None) -> Planned:
        entry = fact_edit(self._form, facts, task, moment(None, self._zone))

        def plan(head: Run | None) -> dict[str, Put]:
            return self._appending(entry.model_copy(update={"standing": standing_for_edit(head)}))

        return Planned(plan, action="edit", asked=(sorted(facts.items()), task))

    def _confirming(self, token: str) -> Planned:
        def plan(head: Run | None) -> dict[str, Put]:
            entry = pressed(head, token)
            return self._appending(entry) if entry else {}

        return Planned(
            plan, action="confirm", set_aside=partial(set_aside, instead=Said(edited=[])), asked=(token,)
        )

    def _rewriting(self, turn: int, text: str) -> Planned:
        text = checked_text(text)

        def plan(head: Run | None) -> dict[str, Any]:
            spoken = _spoken(head)
            if type(turn) is not int or not 0 <= turn < len(spoken):
                known = f"Turns run from 0 to {len(spoken) - 1}." if spoken else "Nothing has been said yet."
                raise InputError(f"There is no turn {turn!r}. {known}")
            position, old = spoken[turn]
            assert head is not None
            return {TURNS: Put(rewritten(old, text, self._form, head, position), position)}

        return Planned(plan, action="rewrite", asked=(turn, text))


def reply_after(conversation: Conversation, run: Run | None) -> Reply:
    """The reply to a run that was asked of the workspace itself. Not public."""
    return conversation._reply(run)


def form_of(conversation: Conversation) -> Form:
    """Not public."""
    return conversation._form


def hooks_of(conversation: Conversation) -> Hooks:
    """Not public."""
    return conversation._hooks


def as_read(conversation: Conversation, facts: Mapping[str, object]) -> Mapping[str, Any]:
    """The values that an edit would set. Not public."""
    return fact_edit(conversation._form, facts, None, moment(None, conversation._zone)).facts


def _past_unread_turn(edits: Planned, facts: Mapping[str, object], failure: RunFailed) -> Planned:
    """An edit builds on a failed turn. If that still cannot be read, it must not hold the edit up."""
    if not str(failure.node).startswith("parse["):
        raise failure
    return replace(
        edits, set_aside=partial(set_aside, instead=Said(edited=sorted(facts))), is_second_try=True
    )


def _spoken(run: Run | None) -> list[tuple[int, Utterance]]:
    entries = enumerate(transcript(view_of(run)) if run else ())
    return [(position, revived(Utterance, each.fields)) for position, each in entries if each.is_turn]
