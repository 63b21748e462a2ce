"""Step two: the facts so far, from one entry and the facts before it."""

from datetime import datetime
from typing import Any, cast

from lineage.nodes.arithmetic import changed, inherit, outcomes
from lineage.nodes.entries import OWN_LANGUAGES, Command, FactEdit, Reading, Utterance
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.fitting import Problem, problem_with, with_currency
from lineage.nodes.forms.groups import owner_of, with_defaults
from lineage.nodes.forms.slot import is_only_korean
from lineage.nodes.halves import (
    half_doubt,
    half_problem,
    is_half,
    lacking,
    made_whole,
    offered_moment,
    waiting_half,
    with_halves,
)
from lineage.nodes.items import resolve, unneeded_parts
from lineage.nodes.repair import at_rest, mend, with_repair
from lineage.nodes.state import Doubt, Repair, Retelling, Source, State, shown_digest
from lineage.nodes.values import ANY, Scalar, Value

TRIES_BEFORE_HELP = 2
_SAMPLE = 120
_ANSWERS = ("confirm", "select", "refuse")
_APPLIED_APART = ("select", "replace", "lasts", "aside")
_CHANGES = ("increase", "decrease", "scale")


def accumulate(
    state: State | None, entry: Utterance | FactEdit, reading: Reading | None, position: int, form: Form
) -> State:
    """Resolve an entry against the facts. What cannot be resolved is left as a doubt, to be asked about."""
    draft = _Draft(state or opening_state(form), form, position)
    draft.at = entry.at
    if isinstance(entry, FactEdit):
        draft.edit(entry)
    else:
        draft.hear(entry, reading or Reading())
    return draft.finish()


def opening_state(form: Form) -> State:
    korean = bool(form.slots) and all(map(is_only_korean, form.slots.values()))
    return State(task=_only_task(form), language="ko" if korean else "en")


def _only_task(form: Form) -> str | None:
    return next(iter(form.tasks)) if len(form.tasks) == 1 else None


class _Draft:
    """The state while one entry is applied to it."""

    def __init__(self, state: State, form: Form, position: int) -> None:
        self.before, self.form, self.position = state, form, position
        self.state = state.model_copy(update={"repair": at_rest(state.repair), "event": None, "unneeded": {}})
        self.values, self.sources = dict(state.values), dict(state.sources)
        self.offers, self.tries = dict(state.offers), dict(state.tries)
        self.doubts: list[Doubt] = []
        self.touched: set[str] = set()
        self.turn: int | None = None
        self.sample = state.retelling.sample if state.retelling else ""
        self.said = ""
        self.at: datetime | None = None

    def _update(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)

    def finish(self) -> State:
        # In the form's order, so that equal facts have equal digests however they were arrived at.
        names = [name for name in self.form.slots if name in self.values]
        filled = {name: self.values.get(name, slot.default) for name, slot in self.form.slots.items()}
        filled = with_defaults(self.form, filled, definite=True)
        passed = {str(each.slot) for each in self.state.repair.asides if each.kind == "passed"}
        self._update(
            definite={
                name: value for name, value in filled.items() if value is not None and value is not ANY
            },
            values={name: self.values[name] for name in names},
            sources={name: self.sources[name] for name in names},
            offers=self.offers,
            doubts=tuple(with_halves(self.doubts, self._earlier_doubts(), self.touched | passed)),
            tries={
                name: count
                for name, count in self.tries.items()
                if owner_of(self.form, name) not in self.touched
            },
            changed=tuple(name for name in self.form.slots if name in self.touched),
        )
        changes = {name: self.values.get(name) for name in self.state.changed}
        retelling = Retelling(sample=self.sample, event=self.state.event, changes=changes)
        self._update(
            retelling=None if self.state.language in OWN_LANGUAGES else with_repair(retelling, self.state)
        )
        return self.state

    def _earlier_doubts(self) -> tuple[Doubt, ...]:
        return self.before.doubts if self.state.request == self.before.request else ()

    def edit(self, entry: FactEdit) -> None:
        self._choose_task(entry.task)
        for name, value in entry.facts.items():
            if name in self.form.slots and value is None:
                self._clear(name)
            elif name in self.form.slots and value is not None:
                self._store(self.form.slots[name], value, None)
        self.doubts += [
            doubt for doubt in self.before.doubts if owner_of(self.form, doubt.slot) not in self.touched
        ]

    def hear(self, turn: Utterance, reading: Reading) -> None:
        self.turn, self.said = self.before.turns, turn.text.strip()
        self._update(turns=self.turn + 1)
        if reading.language and (reading.sentence or not self.before.language_settled):
            # Latin letters alone may be a name in any language; Hangul is Korean.
            self._update(
                language=reading.language, language_settled=reading.sentence or reading.language == "ko"
            )
        if reading.language != self.before.language or len(self.sample) < min(len(turn.text), _SAMPLE):
            self.sample = turn.text[:_SAMPLE] if reading.language == self.state.language else self.sample
        self.offers.update(reading.offers)
        for command in reading.commands:
            if command.action in ("new_request", "cancel"):
                self._start_over(command.action)
        named = [str(command.value) for command in reading.commands if command.action == "task"]
        self._choose_task(turn.task or next(iter(named), None))
        for command in reading.commands:
            if command.action in _ANSWERS:
                self._answer_offer(command, turn, reading)
            elif command.action == "assign" and turn.shown and turn.shown == shown_digest(self.before.doubts):
                self._assign(command)
        # A replacement spans its utterance, so once it is made the other readings of the words are void.
        if not any(self._replace(each) for each in reading.commands if each.action == "replace"):
            stated = [each for each in reading.commands if each.action not in _APPLIED_APART]
            for command in sorted(stated, key=lambda each: (each.action != "remove", bool(each.source))):
                self._apply(command, turn)
        for command in reading.commands:
            if command.action == "lasts":
                self._end_stay(command)
        if turn.shown and (self.state.event == "refuse" or (self.touched and not self.state.event)):
            self._keep_open_doubts(answered=any(each.action in _ANSWERS for each in reading.commands))
        self._mend(turn, reading)
        if all(each.action != "aside" for each in reading.commands):
            self._count_tries(turn, reading)

    def _mend(self, turn: Utterance, reading: Reading) -> None:
        mended = mend(self.before, turn, reading, self.form, self.touched)
        for name, value in mended.changes.items():
            self._clear(name)
            if value:
                self._store(self.form.slots[name], value, turn.text)
        self.doubts += mended.doubts
        self._update(repair=mended.repair if self.state.request == self.before.request else Repair())

    def _keep_open_doubts(self, *, answered: bool) -> None:
        """One doubt is asked about at a time. The others wait, as does one that the user passed over."""
        # Each item of a list is a doubt of its own.
        lists = {name for name, slot in self.form.slots.items() if slot.many and not slot.slots and answered}
        settled = (self.touched - lists) | {doubt.slot for doubt in self.doubts}
        waiting = [
            each for each in self.before.doubts[answered:] if settled.isdisjoint({each.slot, *each.others})
        ]
        self.doubts += [each for each in waiting if each.options]

    def _end_stay(self, command: Command) -> None:
        start, end = command.slots
        if end in self.form.slots and (day := changed(self.values.get(start), command)):
            self._store(self.form.slots[end], day, command.words)

    def _count_tries(self, turn: Utterance, reading: Reading) -> None:
        if self.touched or self.state.event or self.state.unneeded:
            return
        for name in turn.asked:
            self.tries[name] = min(self.tries.get(name, 0) + 1, TRIES_BEFORE_HELP)
        if not self.doubts:
            # "No seafood" was understood, even where there was none to take away.
            denied = any(each.action == "remove" for each in reading.commands)
            self._update(event="refuse" if denied else "unheard")
            self.doubts = [doubt for doubt in self.before.doubts if doubt.options or doubt.draft]

    def _start_over(self, event: str) -> None:
        self.values, self.sources, self.offers, self.tries = {}, {}, {}, {}
        self._update(request=self.position, task=_only_task(self.form), event=event)

    def _choose_task(self, task: str | None) -> None:
        if task in self.form.tasks and task != self.state.task:
            self._update(task=task, event=self.state.event or "task")

    def _answer_offer(self, command: Command, turn: Utterance, reading: Reading) -> None:
        if turn.shown is None:
            # A yes to a question of its own says nothing about an older offer.
            answers_bool = any(isinstance(each.value, bool) for each in reading.commands)
            offers = reading.offers if answers_bool else dict(self.offers)
        elif turn.shown == shown_digest(self.before.doubts):
            offers = {self.before.doubts[0].slot: self.before.doubts[0].options}
            if command.action == "refuse" and not any(each.slots for each in reading.commands):
                self.doubts += self.before.doubts[0].next_offer()
        else:
            return
        for name, options in offers.items():
            if command.slots and name not in command.slots:
                continue
            index = cast(int, command.value) if command.action == "select" else 0
            if command.action == "refuse":
                self.offers.pop(name, None)
                self._update(event=self.state.event or "refuse")
            elif name not in self.form.slots:
                continue
            elif len(options) == 1 or (command.action == "select" and index < len(options)):
                self._store(
                    self.form.slots[name],
                    options[index if len(options) > 1 else 0],
                    command.words,
                    extend=bool(turn.shown),
                )
            elif not any(name in each.slots for each in reading.commands):
                self.doubts.append(Doubt(slot=name, words=command.words, options=options))

    def _assign(self, command: Command) -> None:
        """The user names the slot that the words in doubt were for."""
        doubt, name = self.before.doubts[0], str(command.value)
        options = {doubt.slot: doubt.options, **doubt.others}.get(name, ())
        if len(options) == 1:
            self._store(self.form.slots[name], options[0], doubt.words)
        elif options:
            self.doubts.append(Doubt(slot=name, words=doubt.words, options=options))

    def _replace(self, command: Command) -> bool:
        """Whether some slot held the text that the command replaces."""
        old, new = str(command.replaces).casefold(), str(command.value)
        for name in command.slots:
            held = self.values.get(name)
            items = held if isinstance(held, list) else [held]
            if old in (str(item).casefold() for item in items if isinstance(item, str)):
                swapped: list[Scalar] = [new if str(item).casefold() == old else str(item) for item in items]
                self._store(self.form.slots[name], swapped if isinstance(held, list) else new, command.words)
                return True
        return False

    def _apply(self, command: Command, turn: Utterance) -> None:
        slots = self._candidates(command)
        if not slots:
            return
        slot, value = slots[0], command.value
        if command.action == "items":
            self._change_items(slot, command)
        elif command.source:
            self._derive(slot, command)
        elif command.action == "clear":
            self._clear(slot.name)
        elif command.action == "remove":
            for each in slots:
                self._remove(each, command)
        elif value is None:
            self.doubts.append(Doubt(slot=slot.name, words=command.words, problem=command.problem or "type"))
        elif command.action in _CHANGES:
            results = {each.name: outcomes(each, command, self.values, turn.at) for each in slots}
            sure = (
                slot.name in self.values or slot.type in ("date", "time", "datetime")
            ) and not command.unsure
            self._settle({name: each for name, each in results.items() if each}, slot, command, sure=sure)
        elif len(slots) > 1 or command.alternatives or command.unsure:
            said = (value, *command.alternatives)
            options = tuple(each for n, each in enumerate(said) if each not in said[:n])
            self._settle({each.name: options for each in slots}, slot, command, sure=not command.unsure)
        else:
            self._store(
                slot, value, command.words, extend=command.action == "add" or slot.name in self.touched
            )

    def _change_items(self, group: Slot, command: Command) -> None:
        asked = next(iter(self._earlier_doubts()), None)
        items, doubts = resolve(group, self.values.get(group.name), command, self.at, asked)
        for change in command.items:
            self._update(unneeded=self.state.unneeded | unneeded_parts(group, change))
        self.doubts += doubts
        if items is not None:
            self._store(group, items, command.words)

    def _derive(self, slot: Slot, command: Command) -> None:
        """A value that comes from another slot's, as it is now and not as it was when the words were read."""
        source = self.form.slots.get(str(command.source))
        start, own = self.values.get(str(command.source)), self.values.get(slot.name)
        if source and command.action == "swap" and (start, own) != (None, None):
            for each, value in ((slot, start), (source, own)):
                self._clear(each.name)
                if value is not None:
                    self._store(each, value, command.words)
        elif (value := changed(start, command) if command.action in _CHANGES else start) is None:
            self.doubts.append(Doubt(slot=slot.name, words=command.words, problem="type"))
        else:
            self._store(slot, value, command.words)

    def _settle(
        self, options: dict[str, tuple[Value, ...]], first: Slot, command: Command, *, sure: bool
    ) -> None:
        """Take the one value that fits the one slot; ask if there are more."""
        slots = self.form.slots
        fitting = {
            name: fit
            for name, values in options.items()
            if (
                fit := tuple(
                    each
                    for each in lacking(values, self._half(slots[name]))
                    if not self._problem(slots[name], each)
                )
            )
        }
        if not options:
            self.doubts.append(Doubt(slot=first.name, words=command.words, problem="cannot_adjust"))
            return
        name, values = next(iter((fitting or options).items()))
        # Having been asked which, the user says one of them in words that are still ambiguous in themselves.
        offered = [each for doubt in self.before.doubts[:1] if doubt.slot == name for each in doubt.options]
        if command.unsure and command.words != self.said:
            offered = []
        if not fitting or (sure and len(options) == len(values) == 1):
            self._store(slots[name], values[0], command.words)
        elif len(repeated := [each for each in values if each in offered]) == 1:
            self._store(slots[name], repeated[0], command.words, extend=command.action == "add")
        else:
            del fitting[name]
            self.doubts.append(Doubt(slot=name, words=command.words, options=values, others=fitting))

    def _candidates(self, command: Command) -> list[Slot]:
        """Of the slots that the words could be for, those that the task and the facts leave."""
        slots = [self.form.slots[name] for name in command.slots if name in self.form.slots]
        task = self.form.tasks.get(self.state.task or "")
        slots = [slot for slot in slots if task and slot.name in task.slots] or slots
        if command.action == "remove":
            return slots
        # In "not 2, 3" the new value is for the slot that held the old one.
        slots = [slot for slot in slots if slot.name in self.touched - set(self.values)] or slots
        changes = command.action in _CHANGES
        if len({slot.type for slot in slots}) > 1 and not changes:
            return slots
        return [slot for slot in slots if (slot.name in self.values) == changes] or slots

    def _store(self, slot: Slot, value: Value, words: str | None, *, extend: bool = False) -> None:
        held = self.values.get(slot.name)
        if is_half(slot, value) and (value := self._made_whole(slot, value, words or "")) is None:
            return
        value = _shaped(slot, inherit(with_currency(slot, value, words), held))
        if slot.slots and not value:
            return self._clear(slot.name)
        if isinstance(value, list) and not slot.slots:
            items: list[Any] = [*held, *value] if extend and isinstance(held, list) else value
            value = [item for n, item in enumerate(items) if item not in items[:n]]
        if problem := problem_with(slot, value, self.at, held):
            self.doubts.append(Doubt(slot=slot.name, words=words or str(problem.value), problem=problem.code))
            return
        self.values[slot.name] = value
        self.sources[slot.name] = Source(
            entry=self.position, turn=self.turn, words=words, day=self.at and self.at.date()
        )
        self.offers.pop(slot.name, None)
        self.touched.add(slot.name)

    def _problem(self, slot: Slot, value: Value) -> Problem | None:
        if is_half(slot, value):
            return half_problem(slot, value, self.at)
        return problem_with(slot, _shaped(slot, with_currency(slot, value, self.said)), self.at)

    def _half(self, slot: Slot) -> Value | None:
        return waiting_half(slot, (*self._earlier_doubts(), *self.doubts))

    def _made_whole(self, slot: Slot, half: Value, words: str) -> Any:
        """A day or a time with the other half that is known. If there is none, a doubt says so."""
        offered = offered_moment(slot, half, self._earlier_doubts())
        whole = made_whole(half, offered or self.values.get(slot.name) or self._half(slot), self.at)
        if (problem := self._problem(slot, half)) or whole is None:
            self.doubts.append(
                Doubt(slot=slot.name, words=words, problem=problem.code if problem else "no_such_time")
            )
        elif is_half(slot, whole):
            self.doubts.append(half_doubt(slot, whole, words))
        else:
            return whole
        return None

    def _remove(self, slot: Slot, command: Command) -> None:
        held = self.values.get(slot.name)
        if command.value in self.offers.get(slot.name, ()):
            del self.offers[slot.name]
        if isinstance(held, list) and command.value in held:
            self._store(slot, cast(Value, [item for item in held if item != command.value]), command.words)
        elif held is not None and command.value is not None and held == inherit(command.value, held):
            self._clear(slot.name)

    def _clear(self, name: str) -> None:
        if self.values.pop(name, None) is not None or self._half(self.form.slots[name]) is not None:
            self.touched.add(name)


def _shaped(slot: Slot, value: Value) -> Value:
    return [cast(Scalar, value)] if slot.many and value is not ANY and not isinstance(value, list) else value
