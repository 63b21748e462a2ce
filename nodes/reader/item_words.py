"""The words with which people count, point at, add, change and drop the items of a list."""

from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.words import table

# A verb's ending, unless that negates it or makes it a past, a condition or a question.
_REST = r"(?![가-힣]{0,3}(?:[지면했었까]| 안 ))[가-힣]{0,6}"
_NEVER = r"(?!)"
COUNTER = Pattern(
    r"(?i) ?(?:x\b|×|(?:cans?|bottles?|glass(?:es)?|cups?|bowls?|plates?|orders?|portions?|servings?"
    r"|pieces?|cop(?:y|ies)|units?) of\b"
    r"|개|판|잔|병|캔|그릇|인분|접시|마리|조각|권|장|벌|대|줄(?![여이일게래])|컵|명|분)"
)
TIMES = Pattern(r"(?i)(?<![a-z])[x×] ?(\d{1,6})\b|\b(\d{1,6})[x×](?![a-z])")
ONE = Pattern(r"(?i)\bones?\b")
# A native Korean numeral, as it stands alone or before a counter.
NATIVE = Pattern(
    r"(?:(?:열|스물|서른) ?)?(?:(?P<alone>하나|둘|셋|넷|다섯|여섯|일곱|여덟|아홉)|한|두|세|네)|열|스무|서른"
)
# A question about what there is orders nothing.
AVAILABILITY = table(
    r"(?:do|have) you (?:have|got|sell|serve|do)|(?:is|are) there", r"있(?:나|어요\?|습니까|을까)"
)
COUPLE = table(r"a (?:couple|pair)(?: of)?", _NEVER)
# After a name that is free text, which no value ends.
NAME_AND = Pattern(r"(?<=[가-힣]{2})(?:이랑|랑|하고|과|와)(?= )")
# The number in "one of the two" says which items, and not how many are meant.
AMONG = table(
    r"of (?:the|those|my) (?:two|three|four|five|\d+)",
    r"(?:둘|셋|넷|(?:[두세네]|다섯|\d+) ?[개판잔]) ?중에?서?",
)
SINGLE = table(r"other|one", r"하나|한")
CANCELLING = table(r"cancel", r"취소")
ROUGH = table(r"a few|some more|several|half|dozens?|a lot", r"몇|여러|(?<![가-힣])반(?![가-힣])")

# In the order in which they claim their words.
MARKS = {
    "reverse": table(r"instead of|in place of|rather than", _NEVER),
    "instead": table(r"instead", r"대신에?|말고|아니(?:고|라)"),
    "all": table(
        r"(?:both|all|each)(?: of)?(?: them)?|them (?:both|all)",
        r"(?:둘|셋|넷|[두세네] ?[개판잔]) ?다|모두|전부|(?<![가-힣])다(?= )",
    ),
    "rest": table(
        r"the (?:others?|rest|remaining)(?: ones?)?",
        r"나머지(?: ?(?:하나|한 ?[개판잔]))?|다른 ?(?:하나|한 ?[개판잔]|[거건])",
    ),
    "less": table(r"less|fewer", rf"줄[여이일]{_REST}"),
    "gone": table(
        r"(?:is|are)(?: not|n't) needed|(?:off|out)(?: of)?(?=\W*$| (?:the|my) order)",
        rf"(?:빼|뺄|취소|삭제|제외|지워|없애|없이|필요 ?없|안 (?:먹|마실|마셔|시킬|할)){_REST}",
    ),
    "remove": table(
        r"remove|drop|cancel|delete|scratch|skip|forget(?: about)?|never ?mind|lose|hold(?= the)|get rid of"
        r"|take (?:off|out|away)|leave (?:off|out)|(?:don't|dont|do not|no longer) (?:want|need)|without"
        r"|no(?: more)?(?= (?!i\b|make|change|just|only|an?\b|one\b|two|three|\d|wait|the\b))|not(?! sure)",
        _NEVER,
    ),
    "more": table(
        r"another|more|add|also|too|as well|plus|additional|throw in|^\W*and",
        rf"(?<![가-힣])더(?:요|주{_REST})?(?![가-힣])|추가{_REST}|(?<![가-힣])또(?![가-힣])|^그리고",
    ),
    "change": table(r"make|change|switch|swap|replace|upgrade|turn", rf"(?:바꿔|바꾸|바꿀|변경|수정){_REST}"),
    "amend": table(r"actually|sorry|i meant?|just|only|no(?=[, ])|wait", r"^아니[요야]?|^아뇨|그냥"),
    "it": table(r"(?:of )?(?:them|those|these)|it|that(?!')", r"그 ?중에?서?|그[거건걸]|중에?서?(?![가-힣])"),
    "and": table(r"and|&", r"[,;:.!?+\n]|그리고"),
    "to": table(r"to(?: be)?|into|for|with|should be|as", _NEVER),
    "the": table(r"(?:of )?(?:the|my)", _NEVER),
    "a": table(r"an?", _NEVER),
}
# Korean marks an item's role on its last word.
PARTICLES = {
    "and": Pattern(r"(?:이?랑|하고|과|와|이고|에다가?)(?![가-힣])|(?:이?랑|하고)"),
    "topic": Pattern(r"[은는](?![가-힣])"),
    "object": Pattern(r"[을를](?![가-힣])"),
    "into": Pattern(r"으?로"),
    "more": Pattern(r"도요?(?![가-힣])"),
    "amend": Pattern(r"만"),
}
# Of the pronouns, those that are plural; of the words for adding, those that need no item's name.
STRONG = table(r"them|those|these|another|more|additional", r"더|추가")
