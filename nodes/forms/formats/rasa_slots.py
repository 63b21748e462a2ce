"""Works out one slot of a Rasa domain. Its `type` says little, so its mappings and question are read too."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from lineage.base.document import Element, Place
from lineage.errors import DefinitionError
from lineage.nodes.forms.formats.slot_settings import read_value
from lineage.nodes.forms.slot import Slot, SlotType
from lineage.nodes.patterns import Pattern

Settings = Mapping[str, Element]

_UNTYPED = ("text", "any", "unfeaturized", "list")
# Duckling's dimensions and spaCy's labels. The first that a slot is mapped to decides.
_ENTITY_TYPES: Mapping[str, SlotType] = {
    **dict.fromkeys(("amount-of-money", "MONEY"), "money"),
    **dict.fromkeys(("time", "DATE"), "date"),
    **dict.fromkeys(("phone-number", "phone_number"), "phone"),
    **dict.fromkeys(("GPE", "LOC"), "place"),
    "TIME": "time",
    "email": "email",
    "duration": "duration",
    **dict.fromkeys(("number", "CARDINAL"), "number"),
    **dict.fromkeys(("ordinal", "ORDINAL"), "int"),
}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_ANSWERING_INTENTS = {"affirm": "true", "deny": "false"}
_IDENTIFIER = Pattern(r"\b(id|code|zip|zipcode|postcode|pin|otp|phone|mobile)\b|\w (number|no)$")
_STEERING = Pattern(r"\b(confirm\w*|continue|proceed)\b")
_YES_OR_NO = Pattern(r"(do|does|did|is|are|have|has|would|will|should|shall)\b", re.IGNORECASE)
_PLACEHOLDERS = Pattern(r"(?:\{[^{}\n]+\})+")
_PAYLOAD = Pattern(r"/([^{(@\s]+)[^{(]*(?:\{+(.*?)\}|\((.*)\))?", re.S)


class Use(NamedTuple):
    """Where a form lists a slot, and the mappings that a 2.x form gives it there."""

    place: Place
    mappings: list[Element]


def in_words(name: str) -> str:
    return Slot(name.replace("-", " ")).label("")


def texts(element: Element | None) -> list[str]:
    """A text or a list of them; anything else gives none."""
    items = element.items() if element else ()
    return [item.value.strip() for item in items if isinstance(item.value, str) and item.value.strip()]


def _text(settings: Settings, key: str) -> str:
    return next(iter(texts(settings.get(key))), "")


class SlotReader:
    """`uses` has the forms that ask for the slot, and `siblings` all slots. What is lost goes to `notes`."""

    def __init__(
        self,
        name: str,
        element: Element | None,
        uses: Mapping[str, Use],
        responses: Settings,
        siblings: Collection[str],
        notes: list[str],
    ) -> None:
        self._name, self._uses, self._siblings, self._notes = name, uses, siblings, notes
        self._what = f"slot {name!r}"
        self._place = (element or next(iter(uses.values()))).place
        self._settings = element.mapping(self._what) if element else {}
        if element is None:
            self._note("is not declared under 'slots'.")
        given = [each for use in uses.values() for each in use.mappings]
        given += self._settings["mappings"].items() if "mappings" in self._settings else []
        mappings = [each.mapping(f"a mapping of {self._what}") for each in given]
        self._mappings = list(filter(self._applies, mappings))
        prompts = self._find_prompts(responses)
        self._prompts = list(prompts.values())
        self._asked = {form: self._worded(_text(prompt, "text")) for form, prompt in prompts.items()}

    def read(self) -> Slot:
        slot = self._with_default(self._typed())
        self._note_mappings(slot)
        if slot.type == "bool" and _STEERING.search(in_words(self._name)):
            self._note("steers the form in Rasa. Here it is a yes-or-no fact, and a no cancels nothing.")
        question = self._shared_question()
        return replace(slot, labels={"": in_words(self._name)}, questions={"": question} if question else {})

    def _note(self, text: str) -> None:
        self._notes.append(f"{self._place}: {self._what} {text}")

    def _applies(self, mapping: Settings) -> bool:
        conditions = mapping["conditions"].items() if "conditions" in mapping else []
        loops = [_text(each.mapping(f"a condition of {self._what}"), "active_loop") for each in conditions]
        return not loops or any(loop in self._uses for loop in loops)

    def _of_kind(self, *kinds: str) -> list[Settings]:
        return [mapping for mapping in self._mappings if _text(mapping, "type") in kinds]

    def _find_prompts(self, responses: Settings) -> dict[str, Settings]:
        """For each form, the variation of its `utter_ask` response that is used as the question."""
        prompts = {}
        for form in self._uses:
            keys = (f"utter_ask_{form}_{self._name}", f"utter_ask_{self._name}")
            if key := next(filter(responses.__contains__, keys), None):
                prompts[form] = self._variation(key, responses[key])
        return prompts

    def _variation(self, key: str, element: Element) -> Settings:
        variations = [
            {"text": each} if isinstance(each.value, str) else each.mapping(f"a variation of {key!r}")
            for each in element.items()
        ]
        if any("condition" in each or "channel" in each for each in variations):
            self._note(f"is always asked the same way: the conditions and channels of {key!r} are not read.")
        return min(
            variations,
            key=lambda each: ("condition" in each, "channel" in each, "{" in _text(each, "text")),
            default={},
        )

    def own_questions(self) -> dict[str, str]:
        """Each form's question, unless all ask alike."""
        return {} if self._shared_question() else {form: text for form, text in self._asked.items() if text}

    def _shared_question(self) -> str:
        questions = {self._asked.get(form, "") for form in self._uses}
        return questions.pop() if len(questions) == 1 else ""

    def _worded(self, question: str) -> str:
        if found := _PLACEHOLDERS.findall(question):
            self._note(f"is asked without the values of {' '.join(found)}.")
            # Text after the question only lists values, which are not filled in here, so it is dropped.
            first, mark, rest = question.partition("?")
            question = first + mark if "{" in rest else question
        article = "" if re.search("[가-힣]", question) else "the "
        worded = _PLACEHOLDERS.sub(lambda match: article + self._placeholder(match[0]), question)
        return " ".join(re.sub(r"\b(the|your|an?) the ", r"\1 ", worded, flags=re.I).split())

    def _placeholder(self, run: str) -> str:
        names = run[1:-1].split("}{")
        return in_words(next((name for name in names if name in self._siblings), names[0]))

    def _typed(self) -> Slot:
        kind = _text(self._settings, "type") or "any"
        kind = kind.removeprefix("rasa.shared.core.slots.").removesuffix("Slot").lower()
        if kind == "bool":
            return Slot(self._name, "bool")
        if kind == "float":
            return self._number()
        if kind not in (*_UNTYPED, "categorical"):
            self._note(f"has the custom type {_text(self._settings, 'type')!r}, whose code is not run.")
        listed = [value for value in texts(self._settings.get("values")) if value != "__other__"]
        offered = self._buttons()
        if not listed and (by_entity := self._entity_type()):
            if offered:
                self._note(f"takes any {by_entity}, so its buttons are not offered.")
            return Slot(self._name, by_entity, many=kind == "list")
        stated = [_text(each, "value") for each in self._of_kind("from_intent", "from_trigger_intent")]
        is_closed = not self._of_kind("from_entity") or any(map(_YES_OR_NO.match, self._asked.values()))
        by_intent = is_closed and bool(self._of_kind("from_intent"))
        values = listed or [*offered, *filter(None, stated if offered or by_intent else ())]
        if {_TRUTH.get(value.lower()) for value in values} == {True, False} and kind != "list":
            return Slot(self._name, "bool")
        choices: dict[str, tuple[str, ...]] = {}
        for value in {value.casefold(): value for value in reversed(values)}.values():
            titles = [title for key, title in offered.items() if key.casefold() == value.casefold()]
            choices = {value: tuple(t for t in titles if t.casefold() != value.casefold()), **choices}
        if not listed and (len(choices) < 2 or (not offered and self._of_kind("from_text", "from_entity"))):
            return Slot(self._name, many=kind == "list")
        if not listed and offered:
            self._note("takes only the values of its buttons.")
        labels = {key: {"": titles[0]} for key, titles in choices.items() if titles}
        return Slot(self._name, "choice", choices=choices, choice_labels=labels, many=kind == "list")

    def _number(self) -> Slot:
        low, high = (
            self._settings[key].number(f"{key!r} of {self._what}") if _text(self._settings, key) else None
            for key in ("min_value", "max_value")
        )
        if low is not None and high is not None and low > high:
            raise self._place.error(f"in {self._what}, min_value ({low}) is above max_value ({high}).")
        if low == 0 and high == 1:
            self._note("has Rasa's default range of 0 to 1, which is not enforced.")
            low = high = None
        elif low is not None or high is not None:
            limits = {"min_value": low, "max_value": high}
            given = " and ".join(f"{key} {limit}" for key, limit in limits.items() if limit is not None)
            self._note(f"has {given}. In Rasa that only scales a feature; here it is enforced.")
        return Slot(self._name, "money" if self._entity_type() == "money" else "number", min=low, max=high)

    def _entity_type(self) -> SlotType | None:
        entities = [_text(each, "entity") for each in self._of_kind("from_entity")]
        # In 2.x an entity fills the slot of the same name without a mapping.
        entities = entities if self._mappings else [self._name]
        kind = next((kind for entity, kind in _ENTITY_TYPES.items() if entity in entities), None)
        name = in_words(self._name)
        if kind == "number" and _IDENTIFIER.search(name):
            return "text"  # keeps leading zeros
        if kind != "date" or "time" not in entities:
            return kind
        # Duckling's time is any moment or period, so the words around it have to say which.
        for words in (" ".join(_text(prompt, "text") for prompt in self._prompts).lower(), name):
            day, hour = re.search(r"\b(date|day)\b", words), re.search(r"\b(time|hour)\b", words)
            if (day and hour) or re.search(r"\b(time ?frame|period|range|datetime)\b", words):
                return "text"
            if day or hour:
                return "date" if day else "time"
        return "date"

    def _buttons(self) -> dict[str, str]:
        """The title of each button, by the value that it sets."""
        offered = {}
        for prompt in self._prompts:
            for item in prompt["buttons"].items() if "buttons" in prompt else ():
                button = item.mapping(f"a button of {self._what}")
                if value := self._payload_value(_text(button, "payload") or _text(button, "title")):
                    offered[value] = _text(button, "title") or value
                else:
                    self._note(f"has the button {_text(button, 'title')!r}, which gives it no value.")
        return offered

    def _payload_value(self, payload: str) -> str | None:
        if not (match := _PAYLOAD.match(payload)):
            return payload
        intent, entities, assignments = match.groups()
        if entities is None and assignments is None:
            mapped = [each for each in self._of_kind("from_intent") if intent in texts(each.get("intent"))]
            return _text(mapped[0], "value") if mapped else _ANSWERING_INTENTS.get(intent)
        try:
            given = json.loads(f"{{{entities or ''}}}", parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            return None
        given |= re.findall(r"([^=,\s]+)\s*=\s*([^,]+)", assignments or "")
        keys = (self._name, *(_text(each, "entity") for each in self._of_kind("from_entity")))
        value = next((given[key] for key in keys if key in given), None)
        return json.dumps(value) if isinstance(value, bool) else value if isinstance(value, str) else None

    def _with_default(self, slot: Slot) -> Slot:
        """Rasa does not ask for a slot that starts with a value."""
        if not texts(element := self._settings.get("initial_value")) or element is None:
            return slot
        try:
            values = [read_value(slot, item, "it") for item in element.items()]
        except DefinitionError:
            self._note(f"has an initial_value that is no {slot.type}, so it is asked for.")
            return slot
        return replace(slot, default=values if slot.many else values[0], required=False)

    def _note_mappings(self, slot: Slot) -> None:
        if self._of_kind("custom", "controlled"):
            self._note("is filled by custom code in Rasa. Here the user is asked for it.")
        by_intent = self._of_kind("from_trigger_intent", *([] if slot.type == "bool" else ["from_intent"]))
        if intents := [intent for each in by_intent for intent in texts(each.get("intent"))]:
            self._note(f"is not filled by the intents {', '.join(dict.fromkeys(intents))}.")
        if any("role" in each or "group" in each for each in self._mappings):
            self._note("is found by its name and question, not by an entity's role or group.")
        if "validation" in self._settings:
            self._note("has 'validation', which is not enforced. Write a rule or a lookup for it.")
