"""General English: common words, words that mean the same, and how words inflect."""

from functools import lru_cache

from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.words import CHATTER, FUNCTION_WORDS, word_set

_ENDING = Pattern(r"(?<=\w{3})(?:ations?|ures?|ings?|ie[sd]?|[eo]rs?|e[ds]|als?|(?<![su])s|e|y)$")
_DOUBLED = Pattern(r"([b-df-hj-np-tv-z])\1$")


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Enough of a word for "departing" to meet "departure". Not always a word itself."""
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word.casefold().removesuffix("'s")))


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# Common words that are also framing.
PLAIN_WORDS = word_set(
    """
    able ahead all allow along alright also alternative although amazing another anyone anything anyway
    anywhere appreciate area around arrange as ask assist assistance available awesome back based begin
    believe best better big bit both bring but call certain choice choose city close come confirm consider
    correct couple currently date day decent decide definitely desire detail different doing down each eat
    either else end enjoy enough especially exactly excellent fact fancy fantastic favorite favourite feel few
    fine first fun give glad gonna got guess happy head hear here him hope however ideally im include
    information interest into keep kind kindly leave less let lets listen little live local locate lovely many
    matter mean mind mood more most move must myself name near nearby new next now number one only option
    other out particular people perfect person pick place possible prefer preferably preference pretty provide
    put quick quite rather ready right same say seek seem select send serve set shall someone soon sort sound
    specific specifically start stay still stuff such suit suitable suppose tell thats them then there's these
    thing those though through till time together top town try type under until up use via wanna way whats
    whole wish within wonder wonderful yep you're
    """
).union(FUNCTION_WORDS, CHATTER)
# Words that are not a name, or part of one, unless they are written with a capital in mid-sentence.
_COMMON_WORDS = word_set(
    """
    above after ago almost already always arrive away because before being brought buy called can't cannot
    cheap check delicious depart doesn't done during early even ever every everything far find fly found
    friend further getting happen having he her his if interested isn't last latest least list location look
    lot may might needs never none normal off often old over own play popular purchase recent recommend
    regular remember reserve said search section she show similar since sometime special specialize suggest
    suggestion tasty than their they they're thought today told too travel usual usually wanted watch week
    went whether while without won't work worth wouldn't yourself
    """
).union(PLAIN_WORDS)
_COMMON = frozenset(map(stem, _COMMON_WORDS))


def is_common(word: str) -> bool:
    # A stem drops a doubled letter, but "Ann" is not "an", nor "Matt" "matter".
    if word[-2:-1] == word[-1:] and word[-1:] not in "eo":
        return word.casefold() in _COMMON_WORDS
    return stem(word) in _COMMON


HEADCOUNT = word_set("people person passenger traveler traveller rider guest adult seat ticket party group")
# A slot that is named by one word of a group is named by them all.
SYNONYMS = (
    HEADCOUNT,
    word_set("day night"),
    word_set("kid child children 아이 애 어린이 아동 자녀"),
    word_set("adult 성인 어른"),
)

# What a task does, by the verb in its name.
SEEKING = stems("find search look lookup browse discover explore show list check get recommend suggest")
SECURING = stems("book reserve buy purchase schedule order rent")
ACTIONS = (SECURING, stems("add create set"), stems("transfer send pay"), stems("play listen watch"))
