"""General English: common words, words that mean the same, and how words inflect."""

import re

from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.words import CHATTER, FUNCTION_WORDS, word_set

_ENDING = Pattern(r"(?<=\w{3})(?:ations?|ures?|ings?|ie[sd]?|[eo]rs?|e[ds]|als?|(?<![su])s|e|y)$")


def stem(word: str) -> str:
    """Enough of a word for "departing" to meet "departure". Not always a word itself."""
    return re.sub(r"([b-df-hj-np-tv-z])\1$", r"\1", _ENDING.sub("", word.casefold().removesuffix("'s")))


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# Words that are not a name, or part of one, unless they are written with a capital in mid-sentence.
_COMMON_WORDS = word_set(
    """
    able above after again ago ahead all allow almost along already alright also alternative although always
    amazing another anyone anything anyway anywhere appreciate area around arrange arrive as ask assist
    assistance available away awesome back based because been before begin being believe best better big bit
    both bring brought but buy call called can't cannot certain cheap check choice choose city close come
    confirm consider correct couple currently date day decent decide definitely delicious depart desire
    detail different doesn't doing done down during each early eat either else end enjoy enough especially
    even ever every everything exactly excellent fact fancy fantastic far favorite favourite feel few find
    fine first fly found friend fun further getting give glad gonna got guess happen happy having he head
    hear her here him his hope however idea ideally if im include information interest interested into isn't
    just keep kind kindly last latest least leave less let lets list listen little live local locate
    location look lot lovely many matter may mean might mind mood more most move must myself name near
    nearby needs never new next none normal now number off often old one only option other out over own
    particular people perfect person pick place play popular possible prefer preferably preference pretty
    provide purchase put quick quite rather ready recent recommend regular remember reserve right said same
    say search section seek seem select send serve set shall she show similar since someone sometime soon
    sort sound special specialize specific specifically start stay still stuff such suggest suggestion suit
    suitable suppose tasty tell than thats their them then there's these they they're thing those though
    thought through till time today together told too top town travel try type under until up use usual
    usually via wanna wanted watch way week went whats whether while whole wish within without won't wonder
    wonderful work worth wouldn't yep you're yourself
    """
).union(FUNCTION_WORDS, CHATTER)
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
