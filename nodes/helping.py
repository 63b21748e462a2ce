"""The answers to asides. They are made of the form, the facts and the rules' proofs, never by a model."""

from collections.abc import Mapping
from dataclasses import dataclass

from lineage.nodes.completeness import Status
from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import head_of, items_in, path_of
from lineage.nodes.forms.slot import condition_of, in_language
from lineage.nodes.labels import label_of
from lineage.nodes.repair import is_stuck
from lineage.nodes.state import Aside, Doubt, Repair
from lineage.nodes.values import Value, show
from lineage.nodes.wording import fact, help_for, sentence, together


@dataclass(frozen=True)
class Helper:
    """Answers for one reply. `asked` is what the reply goes on to ask for."""

    form: Form
    language: str
    status: Status
    asked: tuple[str, ...]

    def around(
        self, question: str, repair: Repair, doubts: tuple[Doubt, ...], event: str | None
    ) -> list[str]:
        """The open question, after the answers to any asides and before any way out."""
        answers = [each for each in dict.fromkeys(map(self._answer, repair.asides)) if each not in question]
        stuck = is_stuck(repair, self.asked, doubts, event)
        return [*answers, f"{question} {self._way_out(question)}" if stuck else question]

    def _way_out(self, question: str) -> str:
        """For a user who is stuck: the choices, unless the question has them, and what else can be done."""
        slot = self._slot(self.asked[0])
        advice = help_for(slot, self.language, self.form) if slot else ""
        return f"{'' if advice in question else advice} {self._say('way_out')}".strip()

    def _answer(self, aside: Aside) -> str:
        name = aside.slot or next(iter(self.asked), "")
        slot = self._slot(name)
        match aside.kind:
            case "options":
                return self._options(slot) if slot else self._say("ways_on") if self.status.facts else ""
            case "why":
                return self._why(name, slot) if slot else self._say("why_checking")
            case "summary":
                facts = self._facts(self.status.facts)
                return self._say("so_far", facts=facts) if facts else self._say("nothing_yet")
            case "skip" | "passed" if slot:
                needed = name in self.status.missing or (
                    aside.kind == "skip" and name in self.status.required
                )
                return self._say("cannot_skip" if needed else "skipped", slot)
            case "skip" | "passed":
                return self._say("nothing_to_skip")
            case "back":
                return self._say("back", slot) if aside.slot and slot else self._say("cannot_go_back")
            case "undone":
                return self._say("undone")
            case "person":
                return self._say("handoff")
            case "faq":
                return self._faq(aside.about)
        return ""

    def _say(self, key: str, slot: Slot | None = None, /, **fields: str) -> str:
        label = {"label": label_of(slot, self.language, self.form)} if slot else {}
        return sentence(key, self.language, self.form, **label, **fields)

    def _slot(self, name: str) -> Slot | None:
        """A slot, or a part of a group's item, as in `items[0].size`."""
        path = path_of(self.form, name)
        return (path.part or path.group) if path else self.form.slots.get(name)

    def _facts(self, values: Mapping[str, Value], *, brief: bool = False) -> str:
        slots = [slot for name, slot in self.form.slots.items() if name in values]
        parts = [fact(slot, values[slot.name], self.language, self.form, brief=brief) for slot in slots]
        return together(parts, self.language)

    def _options(self, slot: Slot) -> str:
        slot = head_of(slot) if slot.slots else slot
        if slot.type == "bool":
            return self._say("yes_or_no")
        bounds = [("at_least", "least", slot.min), ("at_most", "most", slot.max)]
        parts = [
            self._say(key, **{field: show(bound, self.language)})
            for key, field, bound in bounds
            if bound is not None and not slot.choices
        ]
        return " ".join([*parts, help_for(slot, self.language, self.form, most=200)])

    def _why(self, name: str, slot: Slot) -> str:
        """The facts that the rules' proof cites, or the slots from which a lookup got them."""
        status = self.status
        purpose = in_language({"": slot.description}, self.language) if slot.description else None
        note = f" ({purpose.rstrip('.')}.)" if purpose else ""
        path = path_of(self.form, name)
        if path and path.part and path.part.required is not False:
            return self._why_part(path.group, path.position, path.part) + note
        if name not in status.required and name not in status.missing:
            return self._say("why_optional", slot) + note
        proof = " ".join(status.grounds[name].facts) if name in status.grounds else ""
        cited = {
            each: value for each, value in status.values.items() if f'"{each}"' in proof and each != name
        }
        lookups = [slots for lookup, slots in status.lookup_slots.items() if f'"{lookup}.' in proof]
        sources = {each: status.values[each] for slots in lookups for each in slots if each in status.values}
        reasons = [
            self._say(key, slot, facts=facts)
            for key, facts in (("why_because", self._facts(cited)), ("why_looked_up", self._facts(sources)))
            if facts
        ]
        return " ".join(reasons or [self._say("why_required", slot)]) + note

    def _why_part(self, group: Slot, position: int | None, part: Slot) -> str:
        items = items_in(self.status.values.get(group.name))
        item = items[position] if position is not None and position < len(items) else {}
        cited = [group.slots[name] for name in condition_of(part) if name in item]
        facts = together(
            [fact(each, item[each.name], self.language, self.form) for each in cited], self.language
        )
        return self._say("why_because", part, facts=facts) if facts else self._say("why_required", part)

    def _faq(self, about: str | None) -> str:
        texts = next((each.answer for each in self.form.faq if about in each.about), {})
        return texts.get(self.language) or texts.get("") or texts.get("en") or next(iter(texts.values()), "")
