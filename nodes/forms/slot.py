"""One thing that a form asks for, and which values fit it."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from types import GenericAlias
from typing import Any, Literal

from lineage.nodes.patterns import Pattern
from lineage.nodes.values.types import ANY, Duration, Money
from lineage.rules.syntax import Place

SlotType = Literal[
    "text", "choice", "place", "email", "phone", "bool", "int", "number", "date", "time", "money", "duration"
]

PYTHON_TYPES: Mapping[SlotType, type] = {
    "text": str,
    "choice": str,
    "place": str,
    "email": str,
    "phone": str,
    "bool": bool,
    "int": int,
    "number": Decimal,
    "date": datetime.date,
    "time": datetime.time,
    "money": Money,
    "duration": Duration,
}

# Language code to text. The key "" holds a text that names no language.
Texts = Mapping[str, str]

# Slot to accepted values, spelt as the rules' Value column. Every slot must have one of its values.
Condition = Mapping[str, tuple[str, ...]]

_HANGUL = Pattern("[가-힣]")
_LATIN_NAME = Pattern(r"[\W\d_]*[A-Za-zÀ-ɏ][ -ɏ]*")
_WORD_BREAK = Pattern(r"[_\s]+|(?<=[a-z0-9])(?=[A-Z])")
_SHAPES = {"email": Pattern(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+"), "phone": Pattern(r"\+?[\d\s().-]*\d")}


@dataclass(frozen=True)
class Problem:
    """Why a value does not fit. `value` is the offending item; `limit` is the bound that it crossed."""

    code: Literal["type", "empty", "format", "choice", "too_small", "too_large"]
    value: object
    limit: Decimal | None = None


@dataclass(frozen=True)
class Slot:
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
    place: Place = field(default=Place("form"), compare=False, repr=False)
    """Where the condition is written, for explanations."""
    iri: str = field(default="", compare=False, repr=False)
    """The property that the slot was read from, in an ontology."""
    choice_iris: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)

    def label(self, language: str) -> str:
        """What to call the slot: its label in that language, else in another, else its name in words.

        Outside Korean, a name in Latin letters comes before a Korean label.
        """
        label = _pick(self.labels, language)
        is_foreign = label and language not in ("ko", *self.labels) and _HANGUL.search(label)
        if label and not (is_foreign and _LATIN_NAME.fullmatch(self.name)):
            return label
        return _WORD_BREAK.sub(" ", self.name).strip().lower()

    def question(self, language: str) -> str | None:
        """The form's own question, unless it is written only in another language."""
        return _in_language(self.questions, language)

    def example(self, language: str) -> str | None:
        return _pick(self.examples, language)

    def choice_label(self, key: str, language: str) -> str:
        """How to show a choice: its label, else its key or first synonym in the language's script."""
        if label := _in_language(self.choice_labels.get(key, {}), language):
            return label
        spellings = (key.replace("_", " "), *self.choices.get(key, ()))
        return next((text for text in spellings if _fits_script(text, language)), spellings[0])

    @property
    def condition(self) -> Condition:
        """What makes the slot required; empty if it always or never is."""
        return {} if isinstance(self.required, bool) else self.required

    @property
    def python_type(self) -> Any:
        """The type of the slot's value in `facts`, `ANY` aside."""
        item = PYTHON_TYPES[self.type]
        return GenericAlias(list, item) if self.many else item

    def problem(self, value: object) -> Problem | None:
        """Why a typed value does not fit, or `None` if it does. A slot with `many` takes a list."""
        if value is ANY:
            return None
        if not self.many:
            return self.item_problem(value)
        if not isinstance(value, list):
            return Problem("type", value)
        return next(filter(None, map(self.item_problem, value)), None)

    def item_problem(self, value: object) -> Problem | None:
        """The same for a single value, or for one item of a list."""
        if not self._has_type(value):
            return Problem("type", value)
        if isinstance(value, str):
            return self._text_problem(value)
        if isinstance(value, Money):
            return self._range_problem(value, value.amount, value.upper or value.amount)
        if isinstance(value, int | Decimal):
            return self._range_problem(value, value, value)
        return None

    def _has_type(self, value: object) -> bool:
        # To Python a bool is an int and a datetime is a date; to a form they are not.
        if isinstance(value, bool):
            return self.type == "bool"
        if isinstance(value, datetime.datetime) or (isinstance(value, Decimal) and not value.is_finite()):
            return False
        return isinstance(value, PYTHON_TYPES[self.type])

    def _text_problem(self, text: str) -> Problem | None:
        if self.type == "choice":
            return None if text in self.choices else Problem("choice", text)
        if not text.strip():
            return Problem("empty", text)
        if self.type in _SHAPES and not _SHAPES[self.type].fullmatch(text):
            return Problem("format", text)
        return None

    def _range_problem(self, value: object, low: Decimal | int, high: Decimal | int) -> Problem | None:
        if self.min is not None and low < self.min:
            return Problem("too_small", value, self.min)
        if self.max is not None and high > self.max:
            return Problem("too_large", value, self.max)
        return None


def is_only_korean(slot: Slot) -> bool:
    """Whether the form's author called the slot something Korean, and gave it no English label."""
    return bool(_HANGUL.search(_pick(slot.labels, "en") or slot.name))


def _fits_script(text: str, language: str) -> bool:
    return bool(_HANGUL.search(text)) == (language == "ko")


def _in_language(texts: Texts, language: str) -> str | None:
    if language in texts:
        return texts[language]
    return texts[""] if "" in texts and _fits_script(texts[""], language) else None


def _pick(texts: Texts, language: str) -> str | None:
    return texts.get(language) or texts.get("") or texts.get("en") or next(iter(texts.values()), None)
