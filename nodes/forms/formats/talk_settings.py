"""Reads the settings that shape the conversation around the slots: `faq` and `phrases`."""

from __future__ import annotations

from lineage.base.document import Element
from lineage.nodes.forms.formats.slot_settings import read_texts, read_words
from lineage.nodes.forms.slot import Texts
from lineage.nodes.forms.spec import Faq
from lineage.nodes.phrases import check_phrase


def read_faq(element: Element) -> tuple[Faq, ...]:
    if not isinstance(element.value, list):
        raise element.error("'faq' must be a list, as in '- {about: [opening hours], answer: From 11.}'.")
    return tuple(map(_entry, element.items()))


def _entry(element: Element) -> Faq:
    what = "an entry of 'faq'"
    settings = element.mapping(what, ("about", "answer"))
    empty = Element(None, element.place)
    about = read_words(settings.get("about", empty), f"'about' in {what}")
    answer = read_texts(settings.get("answer", empty), f"'answer' in {what}")
    for key, value in (("about", about), ("answer", answer)):
        if not value:
            raise settings.get(key, element).error(f"{what} needs {key!r}.")
    return Faq(about, answer)


def read_phrases(element: Element) -> dict[str, Texts]:
    phrases = {}
    for name, child in element.mapping("'phrases'").items():
        phrases[name] = read_texts(child, f"the phrase {name!r}")
        if not phrases[name]:
            raise child.error(f"the phrase {name!r} needs a text.")
        check_phrase(name, child)
    return phrases
