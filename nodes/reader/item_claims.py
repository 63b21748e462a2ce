"""What a model says of a group's items, checked part by part like any other claim."""

from typing import Any

from lineage.nodes.entries import Command, Dropped, ItemChange, Reason, Utterance
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import Path, count_of, head_of, items_in, path_of
from lineage.nodes.reader import framing, item_words, words
from lineage.nodes.reader.claims import Checked, Claim, check, is_small_talk, spans_of
from lineage.nodes.reader.items import read_with_items
from lineage.nodes.values import ANY

_TAKING_AWAY = ("remove", "clear")


def hear_items(
    turn: Utterance, form: Form, claims: list[Claim], sure: list[Command], foreign: bool
) -> tuple[list[Command], list[Dropped]]:
    """A command for each group that the claims are about, unless it has a sure reading, which stands."""
    read = {name for each in sure if each.items for name in each.slots}
    hearings: dict[str, _Hearing] = {}
    for claim in claims:
        if (path := path_of(form, claim.slot)) and path.group.name not in read:
            hearings.setdefault(path.group.name, _Hearing(turn, form, path.group, foreign)).hear(claim, path)
    commands = [command for each in hearings.values() if (command := each.command())]
    return commands, [dropped for each in hearings.values() for dropped in each.dropped]


class _Hearing:
    def __init__(self, turn: Utterance, form: Form, group: Slot, foreign: bool) -> None:
        self.turn, self.form, self.group, self.foreign = turn, form, group, foreign
        self.head, self.counter = head_of(group), count_of(group)
        self.held = items_in(turn.facts.get(group.name))
        # By position among the held items, or by a number beyond them.
        self.said: dict[int, dict[str, Any]] = {}
        self.removals: list[ItemChange] = []
        self.additions: list[ItemChange] = []
        self.cited: list[tuple[int, int]] = []
        self.dropped: list[Dropped] = []
        self.unnumbered = -1
        self.unsure = False

    def hear(self, claim: Claim, path: Path) -> None:
        reason = (
            self._part(claim, path.position, path.part) if path.part else self._whole(claim, path.position)
        )
        if reason:
            self.dropped.append(Dropped(slot=claim.slot, value=claim.value, words=claim.words, reason=reason))
        else:
            self.cited += spans_of(claim.words, self.turn.text)[:1]

    def _whole(self, claim: Claim, position: int | None) -> Reason | None:
        """A claim about the group, or about one item as a whole."""
        if not spans_of(claim.words, self.turn.text):
            return "not_said"
        if claim.action not in _TAKING_AWAY:
            turn = Utterance(text=claim.words, at=self.turn.at, asked=(self.group.name,))
            read = [each for each in read_with_items(turn, self.form, lambda _: []) if each.items]
            self.additions += [
                change for each in read for change in each.items if change not in self.additions
            ]
            self.unsure |= any(each.unsure for each in read)
            return None if read else self._part(claim, position, self.head)
        if position is None and claim.action == "remove":
            return self._part(claim, None, self.head)
        if position is not None and position >= len(self.held):
            return "does_not_fit"
        target = {"scope": "all"} if position is None else self._target(position)
        self.removals.append(ItemChange(verb="remove", **target))
        self.unsure |= self._is_idle(claim)
        return None

    def _part(self, claim: Claim, position: int | None, part: Slot) -> Reason | None:
        is_other = claim.value in part.choices and not self._holds(position, claim.value)
        if part is self.head and claim.action in _TAKING_AWAY and position is not None and not is_other:
            return self._whole(claim, position)
        asked = (part.name,) if any(name.endswith(f".{part.name}") for name in self.turn.asked) else ()
        checked = check(
            claim, part, self.turn.model_copy(update={"facts": {}, "asked": asked}), foreign=self.foreign
        )
        if not isinstance(checked, Checked):
            return checked
        command = checked.command
        value: Any = command.value
        if command.problem or command.source or command.action == "scale":
            return "does_not_fit"
        worded = part.type in ("choice", "text") and value is not ANY and command.action != "clear"
        if worded and not (self.foreign or (checked.proven and part.choices)) and is_small_talk(claim.words):
            return "unsupported"
        self.unsure |= command.unsure or bool(command.alternatives)
        if part is self.head and command.action == "remove":
            self.removals.append(ItemChange(verb="remove", which={part.name: value}))
            self.unsure |= self._is_idle(claim)
            return None
        before = self.turn.text[: self.turn.text.casefold().find(claim.words.strip().casefold())][-80:]
        if part is self.head and words.DENIED_BEFORE.search(before) and not self._holds(position, value):
            return "unsupported"
        said = self.said.setdefault(self._key(position, part), {"parts": {}, "without": {}})
        if (
            part is self.counter
            and command.action in ("set", "increase", "decrease")
            and isinstance(value, int)
        ):
            said[command.action] = value
        elif command.action in _TAKING_AWAY:
            held = (
                self.held[position].get(part.name)
                if position is not None and position < len(self.held)
                else None
            )
            gone = held if value is None else [value] if part.many else value
            said["without"] |= {} if gone is None else {part.name: gone}
        elif command.action == "add":
            said["parts"][part.name] = [*said["parts"].get(part.name, []), value]
        elif command.action == "set":
            said["parts"][part.name] = value
        else:
            return "does_not_fit"
        return None

    def _holds(self, position: int | None, head: object) -> bool:
        return (
            position is not None
            and position < len(self.held)
            and self.held[position].get(self.head.name) == head
        )

    def _key(self, position: int | None, part: Slot) -> int:
        """Claims that number no item are about one item, until a part comes again."""
        if position is not None:
            return position
        said = self.said.get(self.unnumbered, {"parts": {}})
        if not part.many and ("set" in said if part is self.counter else part.name in said["parts"]):
            self.unnumbered -= 1
        return self.unnumbered

    def _is_idle(self, claim: Claim) -> bool:
        """Whether a removal rests on small talk, a hedge or a question, so that the user is asked."""
        text = self.turn.text
        asks = "?" in text and not framing.REQUESTING.search(text)
        return not self.foreign and bool(asks or framing.HEDGE.search(text) or is_small_talk(claim.words))

    def _speaks_of_change(self) -> bool:
        marks = (item_words.MARKS[each] for each in ("change", "instead", "reverse", "amend"))
        return self.foreign or any(each.search(self.turn.text) for each in (*marks, words.NEGATION))

    def _target(self, position: int) -> dict[str, Any]:
        """An item by its name rather than its place, which a rewrite may change."""
        name = self.held[position].get(self.head.name)
        alike = [n for n, item in enumerate(self.held) if name is None or item.get(self.head.name) == name]
        which = {} if name is None else {self.head.name: name}
        single = {} if self.counter else {"how_many": 1}
        return {"which": which, "position": alike.index(position) if alike[1:] else None, **single}

    def _changes(self, key: int, said: dict[str, Any]) -> list[ItemChange]:
        parts, is_held = said["parts"], 0 <= key < len(self.held)
        given = {"parts": parts, "count": said.get("set"), "without": said["without"]}
        target = (
            self._target(key)
            if is_held
            else {"which": {k: v for k, v in parts.items() if k == self.head.name}}
        )
        if "decrease" in said:
            return [ItemChange(verb="remove", **{**target, "how_many": said["decrease"]})]
        if "increase" in said:
            like = (
                {k: v for k, v in self.held[key].items() if self.group.slots[k] is not self.counter}
                if is_held
                else {}
            )
            return [ItemChange(verb="add", parts=like | parts, count=said["increase"])]
        if is_held:
            renames = self.head.name in parts and not self._holds(key, parts[self.head.name])
            if renames and not self._speaks_of_change():
                # A model may number the items of this message from 0.
                return [ItemChange(verb="name", **given)]
            # What is only repeated would outlive a rewrite of the turn that gave it.
            held = self.held[key]
            given["parts"] = {k: v for k, v in parts.items() if held.get(k) != v}
            if self.counter and held.get(self.counter.name) == given["count"]:
                given["count"] = None
            changes = given["parts"] or given["without"] or given["count"] is not None
            return [ItemChange(verb="change", **target, **given)] if changes else []
        if self.head.name not in parts:
            return [ItemChange(verb="answer", **given)] if parts or said["without"] or "set" in said else []
        adds = key >= 0 or item_words.MARKS["more"].search(self.turn.text)
        amends = item_words.MARKS["change"].search(self.turn.text)
        return [ItemChange(verb="add" if adds else "answer" if amends else "name", **given)]

    def command(self) -> Command | None:
        changes = [change for key, said in self.said.items() for change in self._changes(key, said)]
        # From the last item back, so that each removal leaves the others' positions as they were.
        removals = sorted(self.removals, key=lambda each: -(each.position or 0))
        altering = [each for each in changes if each.verb == "change"]
        ordered = (
            *altering,
            *removals,
            *(each for each in changes if each.verb != "change"),
            *self.additions,
        )
        if not ordered:
            return None
        cited = (
            self.turn.text[min(self.cited)[0] : max(end for _, end in self.cited)]
            if self.cited
            else self.turn.text
        )
        return Command(
            action="items", words=cited, slots=(self.group.name,), items=ordered, unsure=self.unsure
        )
