"""Step two for a whole conversation: which request an entry is about, and whether it may change it.

`accumulate` works on one request. The finished ones are not kept here, where every entry would store them
again: they are filed with the run (`store/scopes.py`), and an entry brings along the one that it needs.
"""

from lineage.nodes.accumulate import accumulate, opening_state
from lineage.nodes.entries import OWN_LANGUAGES, Command, FactEdit, Reading, Standing, Terms, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.forms.spec import needs_confirmation
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.moves import is_cancelling, only_acknowledges
from lineage.nodes.state import Doubt, Parked, State

_MOST_PARKED = 8
_RESTARTS = ("cancel", "new_request")
_DAY, _TIME = r"\bthe (?:day|date)\b|날짜|요일", r"\bthe time\b|시간|시각"
_TYPE_NAMES = {"date": Pattern(_DAY), "time": Pattern(_TIME), "datetime": Pattern(f"{_DAY}|{_TIME}")}


def follow(
    state: State | None, entry: Utterance | FactEdit, reading: Reading | None, position: int, form: Form
) -> State:
    """The facts of the present request after one more entry."""
    turn = _Turn(state or opening_state(form), entry, reading or Reading(), position, form)
    turn.take()
    return turn.finish()


def asks_to_confirm(form: Form) -> bool:
    return any(needs_confirmation(form, task) for task in form.tasks)


def is_as_agreed(state: State | Parked, agreed: Terms | None) -> bool:
    return agreed is not None and (agreed.task, agreed.values) == (state.task, state.values)


def turned_to(state: State, request: Terms, form: Form) -> State:
    """The conversation with another request as its present one."""
    own = request if isinstance(request, Parked) else Parked(**dict(request), agreed=request)
    empty = accumulate(None, FactEdit(facts={}), None, 0, form)
    kept = ("turns", "language", "language_settled", "begun", "retelling")
    fresh = empty.model_copy(
        update={
            **{name: getattr(state, name) for name in kept},
            **{name: getattr(own, name) for name in ("scope", "values", "sources", "agreed")},
            "task": own.task or empty.task,
            "request": own.scope,
            "parked": tuple(each for each in state.parked if each.scope != own.scope),
        }
    )
    return accumulate(fresh, FactEdit(facts={}), None, own.scope, form)


def _takes_a_part_away(command: Command) -> bool:
    """ "콜라 취소해 주세요" cancels a line of the order, not the order."""
    return command.action in ("remove", "clear") or any(each.verb == "remove" for each in command.items)


class _Turn:
    def __init__(
        self, state: State, entry: Utterance | FactEdit, reading: Reading, position: int, form: Form
    ) -> None:
        self.state, self.entry, self.reading, self.position, self.form = state, entry, reading, position, form
        self.standing = entry.standing or Standing()
        self.last_remark, self.last_spoken = state.remark, state.spoken
        self.move = "yes" if isinstance(entry, FactEdit) and entry.confirms else reading.move
        if self.move == "cancel" and any(map(_takes_a_part_away, reading.commands)):
            self.move = "change"

    def take(self) -> None:
        self._arrive()
        state, standing = self.state, self.standing
        is_about_it = standing.scope == state.scope
        if is_about_it:
            has_lapsed = standing.agreed is None and state.phase != "cancelled"
            self._update(agreed=standing.agreed, phase=None if has_lapsed else state.phase)
        is_finished = standing.finished and is_about_it
        confirms = self._confirms(state.agreed or state)
        if self.move in ("change", "cancel") and standing.target and not self._names_task():
            self._leave(is_finished)
            self._turn_to(standing.target)
            self._reopen()
        elif state.phase == "cancelled" and is_about_it and not standing.agreed:
            self._begin(is_finished=True)
        elif standing.resumes is not None and is_finished and self.move is None:
            self._leave(is_finished)
            self._turn_to(Terms(scope=standing.resumes))
            self._hear()
            self._update(event=None if self.state.event == "unheard" else self.state.event)
        elif self.move == "another" and standing.finished:
            self._begin(is_finished)
        elif not confirms:
            self._hear()
        elif is_finished and isinstance(self.entry, Utterance):
            self._after_sealing()
        else:
            self._before_sealing()

    def finish(self) -> State:
        """A request that a rewrite has changed is shown in place of a later one, so that it is worked out."""
        state = self.state
        waiting = [each for each in state.parked if each.is_rewritten and each.scope < state.scope]
        if waiting:
            self._park(is_rewritten=False)
            self._turn_to(waiting[0])
            self._update(away_from=state.scope, remark="revisited")
        return self.state

    def _update(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)

    def _confirms(self, request: Terms | State) -> bool:
        return needs_confirmation(self.form, request.task if request.task in self.form.tasks else None)

    def _arrive(self) -> None:
        """Turn to the request that the entry was made for."""
        state, standing = self.state, self.standing
        if state.away_from is not None and standing.scope != state.scope:
            self._park(is_rewritten=True)
            self._turn_to(Terms(scope=state.away_from))
        # After a rewrite, words for one confirmed request must not fall to another.
        is_lost = standing.scope > self.state.begun and asks_to_confirm(self.form)
        if standing.scope != self.state.scope and (standing.revisited or is_lost):
            self._leave(is_finished=False)
            self._turn_to(standing.agreed or Terms(scope=standing.scope))
            self._update(begun=max(self.state.begun, standing.scope))
        self._update(yes=None, remark=None, away_from=None, spoken=None)

    def _turn_to(self, request: Terms) -> None:
        parked = next((each for each in self.state.parked if each.scope == request.scope), None)
        self.state = turned_to(self.state, parked or request, self.form)

    def _park(self, *, is_rewritten: bool) -> None:
        fields = {
            name: getattr(self.state, name) for name in ("scope", "task", "values", "sources", "agreed")
        }
        parked = (*self.state.parked, Parked(**fields, is_rewritten=is_rewritten))
        self._update(parked=parked[-_MOST_PARKED:])

    def _leave(self, is_finished: bool) -> None:
        state = self.state
        if state.phase == "cancelled" or is_as_agreed(state, state.agreed):
            return
        if state.values or state.agreed:
            self._park(is_rewritten=is_finished or self.standing.finished)

    def _begin(self, is_finished: bool) -> None:
        was_asked = self.state.phase != "cancelled"
        task = self.state.task if self.move == "another" else None
        self._leave(is_finished)
        self._turn_to(Parked(scope=self.position, task=task))
        self._update(begun=self.position)
        self._hear(self._without(*_RESTARTS))
        if was_asked or self.state.event == "unheard":
            self._update(event="new_request" if was_asked else None, tries={})

    def _after_sealing(self) -> None:
        """Only a request to change or cancel it reaches a confirmed request."""
        restarts = any(each.action == "new_request" and not each.unsure for each in self.reading.commands)
        if restarts or self._names_task() or (self.move is None and self._states_a_whole_request()):
            task = None if restarts else self.state.task
            self.entry = self.entry.model_copy(update={"task": self.entry.task or self._named_task() or task})
            self._begin(is_finished=True)
        elif self.move in ("change", "cancel"):
            self._reopen()
        else:
            self._overhear()
            goes_back = any((each.action, each.value) == ("aside", "back") for each in self.reading.commands)
            # A bare "done" would seem to answer "please refund it".
            is_answered = self._asides() and not any(each.slots for each in self._without("aside"))
            is_idle = is_answered or (
                isinstance(self.entry, Utterance) and only_acknowledges(self.entry.text)
            )
            self._update(remark="sealed" if goes_back or not is_idle else None)

    def _reopen(self) -> None:
        if self.move == "change":
            self._update(phase="changing" if self._confirms(self.state) else None)
            self._hear([new for each in self._without(*_RESTARTS) if (new := self._new_value(each))])
            self._ask_what_to_change()
        elif self._confirms(self.state):
            self._overhear()
            self._update(phase="cancelling")
        else:
            self._hear([Command(action="cancel", words="")])

    def _before_sealing(self) -> None:
        state, move, shown = self.state, self.move, self.standing.shown
        restarts = [
            each.action for each in self.reading.commands if each.action in _RESTARTS and not each.unsure
        ]
        if move == "yes" and shown:
            self._agree(shown)
        elif state.agreed and move == "cancel" and not (state.phase == "changing" and restarts):
            self._reopen()
        elif state.agreed and (restarts or move == "keep" or (move == "no" and state.phase == "cancelling")):
            self._overhear()
            spoken = self.state.spoken
            self._turn_to(state.agreed)
            self._update(remark="kept", spoken=spoken)
        elif move == "cancel":
            self._hear([Command(action="cancel", words="")])
        elif move in ("no", "hedge", "another") or (
            state.phase == "cancelling" and move != "change" and isinstance(self.entry, Utterance)
        ):
            self._overhear()
            remarks = {"no": "what_to_change", "another": "one_at_a_time"}
            self._update(remark=remarks.get(move or "", "needs_yes"))
        else:
            is_reopened = state.agreed and isinstance(self.entry, Utterance)
            self._update(phase="changing" if is_reopened else None)
            self._amend()

    def _agree(self, shown: str) -> None:
        """The gate compares the token. After a rewrite, a yes may also find another question before it."""
        self._overhear()
        scope, is_asked = self.state.scope, self.state.phase == "cancelling"
        if not is_cancelling(shown):
            self._update(yes=shown, phase="cancelling" if is_asked else None)
        elif is_asked and self.standing.scope == scope:
            self._update(language=self.state.spoken)
            self._turn_to(Parked(scope=scope))
            self._update(phase="cancelled", event="cancel", yes=shown)
        elif self.standing.scope == scope:
            self._update(agreed=None, phase=None)  # it was cancelled, and takes a new yes to come back

    def _amend(self) -> None:
        """Beside a read-back, a value that is only mentioned gets no question, which would take the yes."""
        said = self.entry.text if isinstance(self.entry, Utterance) else ""
        was_asked = self.last_remark == "what_to_change"
        is_aside = self.standing.shown and not words.CORRECTION.search(said) and len(said.split()) > 3
        self._hear([each for each in self.reading.commands if not (is_aside and each.unsure and each.slots)])
        if self.standing.shown and self.state.event in ("unheard", "refuse") and not self.state.changed:
            self._update(event=None, remark="needs_yes")
        if self.move == "change" or self.standing.shown or was_asked:
            self._ask_what_to_change()

    def _ask_what_to_change(self) -> None:
        state = self.state
        if state.changed or state.doubts or (self.move != "change" and not self._slot_named()):
            return
        if name := self._slot_named():
            self._update(event=None, remark=None, doubts=(Doubt(slot=name, words=""),))
        else:
            self._update(event=None, remark="what_to_change")

    def _slot_named(self) -> str | None:
        """The slot of a request that was read back, which a short message names without giving a value."""
        said = self.entry.text.casefold() if isinstance(self.entry, Utterance) else ""
        if "?" in said or self._asides() or (self.move != "change" and len(said.split()) > 4):
            return None
        for name in self.state.values:
            slot = self.form.slots.get(name)
            if slot and any(
                each.casefold() in said for each in (slot.label("en"), slot.label("ko"), *slot.words)
            ):
                return name
        kinds = {kind for kind, names in _TYPE_NAMES.items() if names.search(said)}
        typed = [
            name for name, slot in self.form.slots.items() if name in self.state.values and slot.type in kinds
        ]
        return typed[0] if len(typed) == 1 else None

    def _new_value(self, command: Command) -> Command | None:
        """In "move my Friday booking to Sunday", Friday only says which booking."""
        held = [self.state.values.get(name) for name in command.slots]
        others = [each for each in (command.value, *command.alternatives) if each not in held]
        if command.action != "set" or command.value is None:
            return command
        if not others:
            return None
        return command.model_copy(update={"value": others[0], "alternatives": tuple(others[1:])})

    def _named_task(self) -> str | None:
        named = [
            str(each.value) for each in self.reading.commands if each.action == "task" and not each.unsure
        ]
        return self.entry.task or next(iter(named), None)

    def _names_task(self) -> bool:
        """Whether another task is asked for. "Cancel the transfer" names one without asking for it."""
        task = self._named_task()
        if task is None or task == self.state.task:
            return False
        verbs = {"change": ("change", "modify", "update", "reschedule"), "cancel": ("cancel",)}
        return self.move not in verbs or task.casefold().startswith(verbs[str(self.move)])

    def _states_a_whole_request(self) -> bool:
        """ "Send $20 to Bob" needs no "another". "No, send $20 to Bob" may be meant as a change."""
        task = self.form.tasks.get(self.state.task or "")
        sure = [each for each in self.reading.commands if each.slots and not each.unsure]
        stated = {each.slots[0] for each in sure}
        is_news = any(each.value != self.state.values.get(each.slots[0]) for each in sure)
        corrects = isinstance(self.entry, Utterance) and words.CORRECTION.search(self.entry.text)
        return bool(task and len(stated) > 1 and stated >= set(task.required) and is_news and not corrects)

    def _asides(self) -> list[Command]:
        return [each for each in self.reading.commands if each.action == "aside"]

    def _without(self, *actions: str) -> list[Command]:
        return [each for each in self.reading.commands if each.action not in actions]

    def _hear(self, commands: list[Command] | None = None) -> None:
        reading = self.reading
        if commands is not None:
            reading = reading.model_copy(update={"commands": tuple(commands)})
        self.state = accumulate(self.state, self.entry, reading, self.position, self.form)

    def _overhear(self) -> None:
        """Take in an entry that must leave the request as it is. A question in it is still answered."""
        before = self.state
        if self.last_spoken in OWN_LANGUAGES and self.last_spoken != before.language:
            self._update(language=self.last_spoken, language_settled=True)
        self._hear([each for each in self._asides() if each.value not in ("back", "skip")])
        fixed = ("task", "values", "definite", "sources", "tries", "offers", "language", "language_settled")
        spoken, event = self.state.language, self.state.event
        self._update(**{name: getattr(before, name) for name in fixed}, changed=(), doubts=(), spoken=spoken)
        self._update(event=None if event in ("unheard", "refuse", "task") else event)
