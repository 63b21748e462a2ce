"""One thing that a form asks for, and the words for it."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from types import GenericAlias
from typing import Any, Literal

from lineage.base.document import Place
from lineage.nodes.patterns import Pattern
from lineage.nodes.values.types import Duration, Money

SlotType = Literal[
    "group",
    "text",
    "choice",
    "name",
    "address",
    "place",
    "email",
    "phone",
    "bool",
    "int",
    "number",
    "date",
    "time",
    "datetime",
    "money",
    "duration",
]

PYTHON_TYPES: Mapping[SlotType, type] = {
    "text": str,
    "choice": str,
    "name": str,
    "address": str,
    "place": str,
    "email": str,
    "phone": str,
    "bool": bool,
    "int": int,
    "number": Decimal,
    "date": datetime.date,
    "time": datetime.time,
    "datetime": datetime.datetime,
    "money": Money,
    "duration": Duration,
    "group": dict,
}

# Language code to text. The key "" holds a text that names no language.
Texts = Mapping[str, str]

# Slot to accepted values, spelt as the rules' Value column. Every slot must have one of its values.
Condition = Mapping[str, tuple[str, ...]]

# Marks a field that joins fingerprints and hashes only when it is set, so that other forms keep theirs.
IF_SET = {"if_set": True}

_HANGUL = Pattern("[가-힣]")
_LATIN_NAME = Pattern(r"[\W\d_]*[A-Za-zÀ-ɏ][ -ɏ]*")
_WORD_BREAK = Pattern(r"[_\s]+|(?<=[a-z0-9])(?=[A-Z])")


@dataclass(frozen=True)
class Slot:
    """Users reach it through `Form.slots`, so what only lineage needs is a function or has an underscore."""

    name: str
    type: SlotType = "text"
    labels: Texts = field(default_factory=dict)
    questions: Texts = field(default_factory=dict)
    description: str = ""
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Key to synonyms, in every language."""
    choice_labels: Mapping[str, Texts] = field(default_factory=dict)
    many: bool = False
    min: Decimal | None = None
    max: Decimal | None = None
    default: Any = None
    required: bool | Condition = True
    words: tuple[str, ...] = ()
    """Cue words, besides the labels, with which people name this slot."""
    examples: Texts = field(default_factory=dict)
    slots: Mapping[str, Slot] = field(default_factory=dict, compare=False, metadata=IF_SET)
    """The parts of each item, if the slot is a repeated group."""
    pattern: str = field(default="", metadata=IF_SET)
    currency: str = field(default="", metadata=IF_SET)
    earliest: str = field(default="", metadata=IF_SET)
    """The `min` of a date, as `latest` is its `max`: "2026-03-31", "+90 days" or "now"."""
    latest: str = field(default="", metadata=IF_SET)
    _shape: str = field(default="", compare=False, repr=False)
    """For the reader, which takes a name or an address as text of that shape."""
    _place: Place = field(default=Place("form"), compare=False, repr=False)
    """Where the condition is written, for explanations."""
    _iri: str = field(default="", compare=False, repr=False)
    """The property that the slot was read from, in an ontology."""
    _choice_iris: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def label(self, language: str) -> str:
        """What to call the slot: its label in that language, else in another, else its name in words.

        Outside Korean, a name in Latin letters comes before a Korean label.
        """
        label = _pick(self.labels, language)
        is_foreign = label and language not in ("ko", *self.labels) and _HANGUL.search(label)
        if label and not (is_foreign and _LATIN_NAME.fullmatch(self.name)):
            return label
        return _WORD_BREAK.sub(" ", self.name).strip().lower()

    def choice_label(self, key: str, language: str) -> str:
        """How to show a choice: its label, else its key or first synonym in the language's script."""
        if label := in_language(self.choice_labels.get(key, {}), language):
            return label
        spellings = (key.replace("_", " "), *self.choices.get(key, ()))
        return next((text for text in spellings if _fits_script(text, language)), spellings[0])


def own_question(slot: Slot, language: str) -> str | None:
    """The form's own question, unless it is written only in another language."""
    return in_language(slot.questions, language)


def example_of(slot: Slot, language: str) -> str | None:
    return _pick(slot.examples, language)


def condition_of(slot: Slot) -> Condition:
    """What makes the slot required; empty if it always or never is."""
    return {} if isinstance(slot.required, bool) else slot.required


def python_type_of(slot: Slot) -> Any:
    """The type of the slot's value in `facts`, `ANY` aside."""
    item = Any if slot.slots else PYTHON_TYPES[slot.type]
    return GenericAlias(list, item) if slot.many else item


def is_only_korean(slot: Slot) -> bool:
    """Whether the form's author called the slot something Korean, and gave it no English label."""
    return bool(_HANGUL.search(_pick(slot.labels, "en") or slot.name))


def _fits_script(text: str, language: str) -> bool:
    return bool(_HANGUL.search(text)) == (language == "ko")


def in_language(texts: Texts, language: str) -> str | None:
    if language in texts:
        return texts[language]
    return texts[""] if "" in texts and _fits_script(texts[""], language) else None


def _pick(texts: Texts, language: str) -> str | None:
    return texts.get(language) or texts.get("") or texts.get("en") or next(iter(texts.values()), None)
