"""Which of a form's `faq` a clause asks about, going by the words that carry its meaning."""

import re

from lineage.nodes.forms.spec import Faq
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import framing, words
from lineage.nodes.reader.english import stem
from lineage.nodes.reader.sentence import Sentence
from lineage.nodes.reader.vocabulary import Span

_EMPTY = words.FUNCTION_WORDS | words.word_set(
    """
    tell know ask wonder wondering question quick way btw also hi hello hey sorry wait ok okay thanks oh um
    much many get may if whether whats u guys until till before first again available possible offer
    혹시 근데 그런데 그럼 저기 좀 어떻게 언제 어디 뭐 무엇 얼마 몇 수 거
    것 되 돼 될 있 하 해 할 알려 주 가능 궁금 알 싶
    """
)
_ENDING = Pattern(
    r"(?<=.)(?:(?:하|되|이|인|한|할|있)?(?:나요|가요|까요|세요|습니까|니까|니다|어요|아요|에요|예요|해요|돼요|는지|죠|요)"
    r"|[은는이가을를도에의]|에서|에는|까지|부터|으로|로|하고|고|해|할|돼)$"
)
_INQUIRING = words.table(
    r"^\W*(?:wh\w+|how|do|does|is|are|can|could|will|any)|tell me|know|wonder\w*|ask|question|info\w*",
    r"궁금|알려|알고|어떻게|문의",
)


def faq_for(sentence: Sentence, clause: Span) -> Faq | None:
    if not sentence.form.faq:
        return None
    text = sentence[clause]
    asks = bool(sentence.is_question(clause) or framing.ASKING.search(text) or _INQUIRING.search(text))
    scores = [_score(sentence, text, entry, asks) for entry in sentence.form.faq]
    best = max(scores)
    # Words that fit two entries equally in part are no sure sign of either.
    is_sure = best >= 1 or (best > 0 and scores.count(best) == 1)
    return sentence.form.faq[scores.index(best)] if is_sure else None


def _score(sentence: Sentence, text: str, entry: Faq, asks: bool) -> float:
    """At least 1 if the text has all the words of one of the entry's phrases, less if it has only some."""
    said = _roots(text)
    unexplained = [word for word in said if not _has(" ".join(entry.about), word)]
    exact = [each for each in entry.about if _letters(each) == _letters(text)]
    if not asks:
        # A bare word may be an answer: "delivery".
        is_value = _is_choice(sentence, text) or any(
            map(_letters(text).__eq__, map(_letters, _texts(sentence)))
        )
        wished = framing.REQUESTING.search(text) or framing.DENIAL.search(text)
        whole = any(
            _roots(each)[1:] and all(_has(text, word) for word in _roots(each)) for each in entry.about
        )
        return 2 if not is_value and (exact or (whole and not unexplained and not wished)) else 0
    if exact:
        return 100
    # "Can I open an account?" is about the form's own subject, not about opening hours.
    own = [
        word for word in unexplained if word in sentence.vocabulary.own and word not in ("tim", "day", "시간")
    ]
    matched = [
        len(roots)
        for roots in map(_roots, entry.about)
        if roots and all(_has(text, word) for word in roots)
        if len(roots) > 1 or (not own and len(unexplained) < 4)
    ]
    if matched:
        return max(matched)
    telling = [
        word for word in said if word not in sentence.vocabulary.own and word not in ("option", "choic")
    ]
    return 0.5 if telling and not unexplained and not _is_choice(sentence, text) else 0


def _texts(sentence: Sentence) -> list[str]:
    """The names of the yes-or-no slots, which are answers by themselves."""
    slots = [slot for slot in sentence.form.slots.values() if slot.type == "bool"]
    return [text for slot in slots for text in (slot.name, *slot.labels.values())]


def _is_choice(sentence: Sentence, text: str) -> bool:
    said = _roots(text)
    slots = [part for slot in sentence.form.slots.values() for part in (slot, *slot.slots.values())]
    choices = (each for slot in slots for key, more in slot.choices.items() for each in (key, *more))
    return any(_roots(each) == said for each in choices)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def _roots(text: str) -> list[str]:
    spoken = [word for word in words.WORD.findall(text.casefold()) if word not in _EMPTY]
    roots = (_ENDING.sub("", word, 1) if words.HANGUL.search(word) else stem(word) for word in spoken)
    return [root for root in roots if root not in _EMPTY]


def _has(text: str, root: str) -> bool:
    if not words.HANGUL.search(root):
        return root in _roots(text)
    # Korean joins words or spaces them at will, but one syllable is part of too many.
    return root in _letters(text) if len(root) > 1 else any(each.startswith(root) for each in _roots(text))
