"""How people talk about a schedule, in English and Korean. Patterns see what was taken as line breaks."""

import re

from lineage.nodes.values.display import MONTHS


def _either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{each})" for each in patterns), re.IGNORECASE)


_START, _END = r"(?<!\S)", r"(?![^\s,.?!:])"
_POLITE = (
    r"^\W*(?:(?:please|hey|hi|ok(?:ay)?|also|and|now|then|just|(?:can|could|would|will) you|let's"
    r"|i(?:'d| would) like (?:you )?to|i want (?:you )?to)\b[ ,]*)*"
)
_ENDING = (
    r"(?: ?좀)? ?(?:해|하|시켜|을 해|를 해)?[가-힣]{0,2}?"
    r"(?: ?(?:줘|줘요|주세요|줄래요?|주라|주실래요|주시겠어요|주십시오|봐|둬|놔|놔줘|두세요|버려|버려줘|부탁해요?|부탁드려요"
    r"|부탁드립니다|고 싶어요?))?\W{0,6}$"
)


def _verb(english: str, korean: str) -> re.Pattern[str]:
    """An English request begins with its verb and a Korean one ends with it, so a title may hold any word."""
    return _either(rf"{_POLITE}(?:{english})\b", rf"(?:{korean}){_ENDING}")


_MINE = r"(?:내|제|나의|저의) "
_KINDS = {
    "group_schedule": (
        r"(?:group|team|shared) (?:schedule|event|calendar)s?",
        r"(?:그룹|팀|단체|공동|공유) ?(?:일정|스케줄)",
    ),
    "personal_schedule": (r"(?:personal|private) (?:schedule|event|calendar)s?", r"개인 ?(?:일정|스케줄)"),
    "todo": (r"to-?dos?|to do(?= list)|tasks?", r"할 ?일|투두"),
    "reminder": (r"reminders?", r"알림|알람|리마인더|리마인드"),
    "schedule": (r"schedules?|events?|calendar", r"일정|스케줄|스케쥴|캘린더|달력"),
}
_AFTER_A_KIND = "|".join(
    f"(?<={word}{gap})"
    for word in ("일정", "스케줄", "할 일", "할일", "알림", "목록", "번")
    for gap in (" ", ". ", " 좀 ")
)

VERBS = (
    (
        "save",
        _verb(
            r"remind me(?: to| about| of| that)?|don't (?:let me )?forget(?: to)?",
            r"리마인드|(?:[다라자]고|하게|도록) 알려",
        ),
    ),
    (
        "delete",
        _verb(r"delete|remove|cancel|clear|erase|wipe|get rid of", r"삭제|제거|취소|지워|지우|없애|비워"),
    ),
    (
        "update",
        _verb(
            r"update|change|move|reschedule|rename|edit|push|postpone|make (?=it|that)",
            r"수정|변경|바꿔|바꾸|옮겨|옮기|미뤄|당겨|고쳐",
        ),
    ),
    (
        "list",
        _verb(
            r"(?:show|list|get|view|display|open|check|tell)(?: me)?(?= *$| (?:me|my|all|every\w+|the|#|\d|id|item|schedule|to-?do|task|reminder|event|detail|today|tomorrow|this|next|what))"
            r"|(?:show|list)(?: me)?|what(?:'s| is| are)?(?: on| in)?(?: do i have| have i got| am i doing)?|do i have|any(?:thing)?(?=.*\?)",
            rf"보여|조회|검색|찾아|(?:{_AFTER_A_KIND})(?:알려|확인)|목록|리스트|상세|뭐 ?(?:가 )?있|뭐야|뭐지|뭐예|어떻게 [돼되]|있(?=[가-힣]*\?)",
        ),
    ),
    (
        "save",
        _verb(
            r"save|add|create|schedule|book|put|set(?: up)?|register|note(?: down)?|record|pencil in|new(?= (?:event|schedule|task|to-?do|reminder))",
            r"저장|추가|등록|기록|메모|설정|생성|입력|잡아|넣어|만들어|적어|맞춰|알려",
        ),
    ),
)
KIND_VERBS = (("reminder", _either(r"remind|forget", r"리마인드|알려(?<=고 알려)|하게 알려|도록 알려")),)
RENAME = _either(r"rename")
THE_TITLE = _either(r"\b(?:(?:the|its) )?(?:title|name)(?: of)?\b", rf"{_START}(?:제목|이름)[을은]?(?= )")
NEW_NAME = (
    re.compile(r"\b(?:to|as) (?P<name>[^\n]+?)\.?$", re.IGNORECASE),
    re.compile(r"(?<=\n)(?P<name>[^\n]+?)(?:으로|로)(?= *\n*$)"),
)
CORRECTION = _either(
    r"^\W*(?:(?:no|nope|actually|sorry|wait|oops|i meant?|rather)\b[ ,.]*)+",
    r"^\W*(?:(?:아니(?:다|야|요|고)?|아냐|아뇨|아 ?참|잠깐만?|미안|그게 아니라)(?:[ ,.!]+|$))+",
    r"\binstead\W*$",
)
CANCEL = _either(
    r"\W*(?:(?:no|actually|please)\W+)*(?:cancel|undo)(?: (?:it|that|this))?(?: please)?\W*",
    r"\W*(?:아니\W+)?(?:(?:방금|그거|그건|그것|이거) ?(?:거|것)? ?)?(?:취소|되돌려|복구)[가-힣 ]{0,5}\W*",
)
NEVER_MIND = _either(
    r"\W*(?:never ?mind|forget it|start over|stop)\W*", r"\W*(?:됐어요?|그만|관둬|처음부터)[가-힣 ]{0,4}\W*"
)
YES = _either(
    r"\W*(?:(?:yes|yeah|yep|y|sure|ok(?:ay)?|please|confirm(?:ed)?|go ahead|do it|i'm sure|of course"
    r"|(?:delete|remove)(?: (?:them|it))?(?: all| everything)?(?<!delete all)(?<!delete everything))\b[\s,.!]*)+",
    r"\W*(?:네+|넵|예|응+|어|그래요?|ㅇㅇ|좋아요?|맞아요?|확인|진행해 ?줘)[\s,.!]*"
    r"(?:(?:다|모두|전부) ?)?(?:(?:삭제|지워|진행)(?:해)? ?(?:줘|주세요|요)?)?[\s.!]*",
    r"\W*(?:yes|yeah|yep|sure|ok(?:ay)?)[\s,.!]+(?:delete|remove) (?:all|everything)[\s.!]*",
)
NO = _either(
    r"\W*(?:no|nope|n|don't|do not|keep them)\b[\w' ,]{0,12}(?<!s)\W*",
    r"\W*(?:아니[요오]?|아뇨|아냐|싫어요?|안 ?돼요?|하지 ?마)\W*",
)
CHATTER = _either(
    r"\W*(?:(?:hi|hello|hey|thanks?|thank you|ok(?:ay)?|great|good|cool|nice|bye|yes|yeah|no|hm+|um+|well|help"
    r"|(?:i )?don't know|not sure|morning|see you|so much|a lot|any(?:time| day)?|whenever|whatever)\b\W*)+",
    r"\W*(?:(?:안녕|고마|감사|좋[아네]|수고|모르|몰라|글쎄|잠깐|아무|상관|알겠|알았)[가-힣]*\W*|(?:네|넵|응|예|음+|어+|아+|흠|그래)(?:\W+|$))+",
)

_NUMBERS = r"\d{1,18}(?:(?:,? ?(?:and|&) |, ?)#?\d{1,18}(?![\d:/-]|\s?(?:[ap]m|[시일월])))*"
IDS = _either(
    rf"(?:#|\b(?:ids?|no\.|number|items?)[ :=#]*|{_START}(?:번호|아이디) ?){_NUMBERS}(?![\d:/-])(?:번?[을를의은는]?)(?![시일월])",
    rf"{_START}(?:\d{{1,18}}, ?)*\d{{1,18}} ?번(?:이랑|하고|[을를의은는과와])?",
)
BARE_IDS = _either(
    rf"(?:^|(?<=\n)|(?<=schedule)|(?<=event)|(?<=do)|(?<=task)|(?<=reminder)|(?<=schedules)|(?<=일정)) *{_NUMBERS}(?=[\s.?!]*$)"
)
LEADING_ID = _either(
    r"(?:(?<=\n)|(?<=schedule)|(?<=event)|(?<=do)|(?<=task)|(?<=reminder)) \d{1,18}(?= (?:to|from) )"
)
EVERYTHING = _either(
    rf"{_START}(?:everything|all(?: of)?|every|entire|whole|모든|모두|전부|전체|몽땅|싹|다)(?: ?[것거걸][을를]?|[을를])?{_END}"
)
THAT_ONE = _either(
    rf"{_START}(?:(?:that|this)(?: one)?|it|them|방금 ?[것거]?|그거|그것|그걸|그건|이거|그)[을를]?{_END}"
)
KINDS = tuple(
    (
        kind,
        _either(
            rf"{_START}(?:(?:to|in|on|as|into|from) )?(?:(?:an?|my|the|new) )*(?:{english})(?: list| items?)?(?: to(?= ))?{_END}",
            rf"{_START}(?:{_MINE}|새 )?(?:{korean})(?: ?(?:목록|리스트))?들?(?:으로|로|에서|에|[을를은는이가도만])?{_END}",
        ),
    )
    for kind, (english, korean) in _KINDS.items()
)
INTO = _either(r"^(?:to|as|into) ", r"로$")
KIND_CUES = (
    (
        "group_schedule",
        _either(
            r"\b(?:team|group|all-hands|stand-?up)\b", r"(?<![가-힣])(?:팀|그룹|단체|회식|모임|다 ?같이)"
        ),
    ),
    (
        "todo",
        _either(
            r"\b(?:by|due|need to|have to|must)\b", r"까지|[해아어가봐써]야 ?(?:해|돼|함|한다)|기(?: \S+)?$"
        ),
    ),
)

_SMALL = (
    r"please|an?|the|my|me|for|on|at|in|to|of|from|about|called|named|titled|that|is|are|there|there's|with id|details?"
    r"|i(?:'ve| have)(?: got)?(?: to)?|(?:do )?i have|i need to|planned|scheduled|coming up|upcoming|only|just|ones?|stuff|items?|agenda|plans"
    r"|좀|내|제|나|저|나의|제발|그리고|그럼|하나|있는|있어요?|있다|잡힌|등록된|저장된|저장한|무슨|어떤|시간[을은]?|날짜[를는]?|내용|항목|[것거][만을]?|으?로|에|[을를은는이가요]"
)
LEAD = re.compile(
    rf"(?:[\s,:.?!]+|(?-i:(?:{_SMALL}))(?=[\s,:?!]|\.?$)|(?:I|Please|My)\b(?: have| need to)?(?= ))*"
)
TAIL = re.compile(rf"(?:(?<!\S)(?-i:{_SMALL})|[\s,:?]|(?<=[\w□])\.|(?<=□)(?:이?라고|이?라는|으?로|[을를]))+$")
# 을 also ends many nouns (마을, 가을), where it follows no final consonant.
_CLOSED = "[" + "".join(chr(code) for code in range(0xAC00, 0xD7A4) if (code - 0xAC00) % 28) + "]"
OBJECT_PARTICLE = re.compile(
    rf"(?:(?<={_CLOSED})(?:을|으로|이라고|이요|입니다|이에요)|(?<=\S)(?:를|라고|예요|입니다))$"
)
SELECTING_PARTICLE = re.compile(rf"(?:(?<={_CLOSED})[을은]|(?<=\S)[를는]|(?<=\S\S)만)$")

BEFORE_A_MOMENT = re.compile(
    r"(?:\b(?:not|instead of|rather than|at|on|for|to|from|by|due|until|till|before|after|since|between|and|around|starting) +)+$",
    re.IGNORECASE,
)
AFTER_A_MOMENT = re.compile(
    r"(?:'s| o'clock| ?(?:이후|이전|전|후|부터|까지|쯤|경|날짜?|말고|[이가] 아니[라고])|으로|로|에서|에|[의은는을를이]|이?요|이?야|이?[에예]요|입니다)+"
    r"(?![가-힣])",
    re.IGNORECASE,
)
AFTER_A_BARE_HOUR = _either(r"\W*$| ?,| (?:not|instead|please|on|tomorrow|today|to)\b|으?로")
ROLES = {
    "is_new": (_either(r"\bto "), _either(r"로$")),
    "is_denied": (_either(r"\b(?:not|instead of|rather than) "), _either(r"말고|아니")),
    "is_start": (_either(r"\b(?:after|since|from) "), _either(r"후|부터")),
    "is_limit": (_either(r"\b(?:by|due|until|till|before) "), _either(r"전|까지")),
}
NEW_BEFORE = _either(r"\bto +$")
RANGE = _either(r" ?(?:[-–~]|to|until|till|through|and|부터|에서) ?")
JOINED = _either(r"[ ,]*(?:at|on|에)? *")
PERIOD = re.compile(
    rf"{_START}(?:(?:for|in|during) )?(?:(?:(?:this|the|(?P<next>next|다음|담)|(?P<last>last|지난|저번)|이번) ?|(?=주말))"
    rf"(?:(?P<weekend>weekend|주 ?주?말)|week|주|(?P<month>month|달))|(?P<named>(?:1[0-2]|[1-9])월|(?-i:{'|'.join(MONTHS)})))"
    rf"(?:'s|[에의은])?{_END}",
    re.IGNORECASE,
)


def month_number(name: str) -> int:
    return MONTHS.index(name) + 1 if name in MONTHS else int(name.removesuffix("월"))
