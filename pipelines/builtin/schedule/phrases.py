"""How people talk about a schedule, in English and Korean. Patterns see what was taken as line breaks."""

import re

from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import framing, words


def either(*patterns: str) -> Pattern:
    return Pattern("|".join(f"(?:{each})" for each in patterns), re.IGNORECASE)


START, END = r"(?<!\S)", r"(?![^\s,.?!:])"

# Asking for something

POLITE = (
    r"^\W*(?:(?:please|pls|hey|hi|ok(?:ay)?|thanks|also|and|now|then|just|(?:can|could|would|will) you"
    r"|let's|let me|go ahead and|i(?:'d| would) like (?:you )?to|i want (?:you )?to)\b[ ,.!]*){0,6}"
)
_WILL_YOU = r"줄래요?|주실래요|주시겠어요|(?:줄|주실) ?수 ?있(?:어요?|나요|을까요?|니)"
_PLEASE = rf"줘요?|줘 ?봐|주세요|주라|주십시오|부탁(?:해요?|드려요|드립니다|합니다)|{_WILL_YOU}"
COMMANDING = (
    r"[을를]?(?: ?좀)? ?(?:해|하|할|시켜)? ?(?:버려|둬|놔|놓아|봐)? ?"
    rf"(?:{_PLEASE}|두세요|세요|고 ?싶어요?|고 ?싶은데요?|래요?|게요?|자|라|요|기)?(?: ?좀)?\W{{0,6}}$"
)
"""The endings that make a Korean verb a request. They are listed: "삭제하지 마" is none."""
ASKING = either(_PLEASE)
POLITE_QUESTION = either(r"\b(?:can|could|would|will) you\b", _WILL_YOU)

# Not asking for it

_REMOVING = r"\b(?:delet|remov|cancel|eras|wip(?=e|ing)|get rid)|삭제|제거|취소|지[우워웠운울]|없[애앴앨]"
_WRITING = (
    r"\b(?:sav(?:e|ed|ing)|add(?:ed)?|clear(?:ed)?|(?:chang|mov|renam|reschedul|updat)(?:e|ed|ing))\b"
    r"|(?:저장|추가|등록|변경|수정) ?(?:[하했할한되됐된돼]|안 |말)|바[꾸꿔꿨꿀]|옮[기겨겼길]"
)
SPOKEN_OF = either(_REMOVING, _WRITING)
"""An operation that is mentioned, though the sentence does not ask for it."""
FORBIDDING = either(
    r"\b(?:don'?t|do not|never|no need|shouldn't|should not|mustn't|keep (?:it|them))\b",
    r"지는? ?[마말않]|면 ?안|금지|필요 ?없|그냥 [둬두놔]|(?<!\S)[안못] ?(?:해|할|하|지[워울우]|바[꿔꿀])",
)
QUALIFYING = either(
    r"\b(?:not|no|never|except|excluding|but|unless|if|when|other than|apart from|besides|without|keep"
    r"|maybe|or)\b|n't\b",
    r"\b(?:before|after|until|since) +\n|\n ?(?:이?[전후]|까지|부터)(?:까지|에|부터)?(?!\S)",
    r"빼고|제외|말고|외에|남기고|남겨|아니[고라면]|[가-힣]면(?!\S)|(?<!\S)(?:안|못|왜|누가|어떻게|혹은|또는)(?!\S)",
)
"""An exception, a condition, or a bound that was not read, as in "before next week"."""
NOT_A_WHOLE_ITEM = either(
    r"\b(?:time|date|title|name|deleting|deletion)\b", r"(?<!\S)(?:시간|날짜|제목|삭제)[을를은는만]?(?!\S)"
)
"""In "remove the time from #1" and "1번 삭제 취소", the item itself is to stay."""
ID_RANGE = either(r"#\d+ ?(?:to|through|[-–~]) ?#?\d|\d번? ?(?:부터|[-~]) ?\d+번")
NO_PLAN = either(
    words.NEGATION.pattern, framing.PAST.pattern, r"\b(?:you|thanks|off)\b|고마|감사|[봐봬]요?\W*$"
)
"""Talk that is not worth a question, though it names a time."""
TALK = either(
    *(NO_PLAN.pattern, framing.HEDGE.pattern, words.KOREAN_PREDICATE.pattern.replace("$", END)),
    r"\b(?:i|we|s?he|they|it|this|is|are|am|be|has|will|[wc]ould|should|because|so|how|why|who|sorry)\b",
    rf"(?:[하보가먹]자|[하프쁘좋싫같]다|[곤요안]해|[이거]야|[할갈볼]게|[ㅋㅎㅠㅜ]){END}",
)
"""The signs of a sentence: a subject, a finite verb, a denial or a hedge. A title has none."""
NO_NOUN = either(
    rf"[a-z]{{3}}(?:ed|ly|ble)$|ble to |\b(?:busy|away|ya|u)$|[{framing.PAST_SYLLABLES}있겠]"
    r"|[아어나다빠라자네지됨듯]$| [와가]$"
    # "Mom arrives" and "tennis lessons" look alike, but for a word that leads to a noun.
    r"|^(?:(?:my|our|the) )?(?!(?:my|our|the) )[a-z]+ (?-i:[a-z]+[^su'\W]s)\b"
)
"""The end of words that are more likely said of something than the name of it."""
HAVING = either(r"\b(?:i|we)(?:'ve| have)\b(?! no\b)|\bthere's\b|있(?:어요?|음|습니다)\W*$")
_CYCLE = r"(?:mon|tues|wednes|thurs|fri|satur|sun|week)day|weekend"
_DAY = r"(?:mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)\b"
REPEAT = either(
    rf"\b(?:on the \w+ (?:\w+ )?of )?(?:every|each) (?:\w+ ){{0,2}}?(?:{_CYCLE}|{_DAY}|day|morning|afternoon"
    r"|evening|(?:fort)?night|week|month|quarter|year|hour|minute|\d+(?:st|nd|rd|th))s?\b",
    rf"\b(?:on )?(?:(?:{_CYCLE})s\b|{_DAY}(?:[ ,/&]{{1,3}}{_DAY}){{1,6}})",
    r"(?:, )?\b(?:repeat\w* )?(?:(?:bi)?weekly|daily|(?:fort)?nightly|monthly|quarterly|yearly|annually|(?:"
    r"once|twice|\w+ times) (?:a|per) (?:day|week|month))\b(?! (?!at|on|from|until|starting|to|for)[a-z])",
    r"\b(?:everyday|recurring|repeating|for the next \w+ (?:day|week|month)s)\b",
    rf"{START}(?:매(?:일|주|달|월|년)(?![가-힣]{{2}}(?<!마다)(?!일))(?: ?\d\d?일)?|격[주일월]로?"
    rf"|\S{{1,6}}마다|반복(?:해서|으로))",
    rf"{START}(?:평일|[월화수목금토](?:[,/·]?[화수목금토]){{2,5}}|화목|(?:주|월|하루) ?\d ?[회번])에?{END}",
)

# Whole utterances

CORRECTION = either(
    r"^\W*(?:(?:(?:no|nope|wait|sorry)(?= *[,.!]| *$| (?:\d|at|on|to|not|make|i |tomorrow|wait))"
    r"|actually|oops|i meant?|i said|rather|how about)\b[ ,.!]*){1,4}",
    r"^\W*(?:(?:아니(?:다|야|요|고)?|아냐|아뇨|아 ?참|잠깐만?|미안|그게 아니라)(?:[ ,.!]+|$)){1,4}",
    r"\binstead\W{0,3}$",
)
CANCEL = either(
    r"(?:(?:no|actually|please|wait)[ ,.!]+)*(?:cancel|undo)(?: (?:it|that|this))?(?:,? please)?[ .!]*",
    r"(?:아니[ ,.!]+)?(?:(?:방금|그거|그건|그것|이거) ?(?:거|것)? ?)?(?:실행 )?(?:취소|되돌려|복구)"
    rf"(?!.*\?){COMMANDING}",
)
NEVER_MIND = either(
    r"\W*(?:no\W+)?(?:never ?mind|forget it|start over|stop)\W*",
    r"\W*(?:아니\W+)?(?:됐어요?|그만(?:해|할래|둬)?|관둬|처음부터)\W*",
)
_ASSENT = r"yes|yeah|yep|y|sure|ok(?:ay)?|confirm(?:ed)?|go ahead|do it|i'm sure|of course"
YES = either(
    rf"(?:(?:{_ASSENT})\b[\s,.!]*)+(?:please[\s,.!]*)?"
    r"(?:(?:delete|remove|save|move|change)(?: them| it)?(?: all| everything)?[\s,.!]*)?(?:please[\s.!]*)?",
    r"(?:delete|remove) them(?: all)?[\s.!]*",
    r"(?:(?:네|넵|예|응|그래요?|ㅇㅇ|좋아요?|맞아요?|확인|진행해 ?(?:줘|주세요)?)[\s,.!]*)+"
    r"(?:(?:다|모두|전부) ?)?(?:(?:삭제|지워|진행|저장|변경|바꿔|옮겨)해? ?(?:줘|주세요|요)?)?[\s.!]*",
)
NO = either(
    r"\W*(?:no|nope|n|neither|don't|do not|keep them)(?:,? (?:thanks|thank you|don't|way))?\W*",
    r"\W*(?:아니[요오야]?|아뇨|아냐|싫어요?|안 ?돼요?|하지 ?마)\W*",
)
THANKS = either(r"\b(?:thanks?|thx|cheers|great|perfect|bye)\b", r"고마|고맙|감사|수고|땡큐")
GREETING = either(r"^\W*(?:hi|hello|hey|good (?:morning|afternoon|evening)|help)\b", r"^\W*(?:안녕|도움말)")
CHATTER = either(
    r"\W*(?:(?:hi|hello|hey|thanks?|thank you|thx|cheers|ok(?:ay)?|great|perfect|good|cool|nice|bye|yes|yeah"
    r"|no|hm+|um+|well|help|(?:i )?don't know|not sure|see you(?: tomorrow)?|so much|very much|a lot"
    r"|(?<=good )(?:morning|afternoon|evening)|any(?:time| day)?|whenever|whatever)\b\W*){1,8}",
    r"\W*(?:(?:안녕[가-힣]{0,4}|고마[워웠][가-힣]{0,2}|고맙습니다|감사(?:합니다|해요?)|수고[가-힣]{0,4}|좋[아네]요?"
    r"|모르겠어요?|몰라요?|글쎄요?|잠깐만?|아무 ?때나|상관 ?없어요?|알[겠았][가-힣]{1,3}|정말|땡큐"
    r"|네|넵|응|예|음+|어+|아+|흠|그래)(?:\W+|$)){1,8}",
)

# Which items

_NUMBERS = r"\d{1,30}(?:(?:,? ?(?:and|&) |, ?)#?\d{1,30}(?![\d:/-]|\s?(?:[ap]m|[시일월]))){0,200}"
_AFTER_A_NOUN = "|".join(
    f"(?<={noun})" for noun in (r"\n", "schedule", "schedules", "event", "do", "task", "reminder", "일정")
)
IDS = either(
    rf"(?:#|\b(?:ids?|no\.|number|items?)[ :=#]*|{START}(?:번호|아이디) ?){_NUMBERS}(?![\d:/-])"
    r"(?:번?[을를의은는]?)(?![시일월])",
    rf"{START}(?:\d{{1,30}}, ?){{0,200}}\d{{1,30}} ?번(?!째)(?:이랑|하고|[을를의은는과와만도])?",
)
BARE_IDS = either(rf"(?:^|{_AFTER_A_NOUN}) ?{_NUMBERS}(?=(?:,? please)?[\s.?!]*$)")
LEADING_ID = either(rf"(?:{_AFTER_A_NOUN}) \d{{1,30}}(?= (?:to|from|as|title|time|date)\b|[\s.]*$)")
BARE_NUMBER = either(r"(?:[^\d#]{0,12}[ ,])?\d+[.!]*")
EVERYTHING = either(
    rf"{START}(?:everything|all(?: of)?|both|둘 다|every|entire|whole|모든|모두|전부|전체|몽땅|싹|다)"
    rf"(?: ?[것거걸][을를]?|[을를])?{END}"
)
THAT_ONE = either(
    rf"{START}(?:(?:that|this)(?: one)?|it|them|방금 ?[것거]?|그거|그것|그걸|그건|이거|그)[을를]?{END}"
)
JUST_ONE = either(r"\b(?:one|an?|event|appointment|item|task|to-?do|reminder)\b(?! list)", r"하나|한 ?[개건]")

# Kinds

_KINDS = {
    "group_schedule": (
        r"(?:group|team|shared) (?:schedule|event|calendar)s?",
        r"(?:그룹|팀|단체|공동|공유) ?(?:일정|스케줄)",
    ),
    "personal_schedule": (r"(?:personal|private) (?:schedule|event|calendar)s?", r"개인 ?(?:일정|스케줄)"),
    "todo": (r"to-?dos?|to do(?= list)|tasks?(?! (?:force|review|planning|manage))", r"할 ?일|투두"),
    "reminder": (r"reminders?", r"알림|알람|리마인더|리마인드"),
    "schedule": (r"schedules?|events?|calendar|appointments", r"일정|스케줄|스케쥴|캘린더|달력"),
}
KINDS = tuple(
    (
        kind,
        either(
            rf"{START}(?:(?:to|in|on|as|into|from) )?(?:(?:an?|my|the|new) ){{0,2}}(?:{english})"
            rf"(?: list| items?)?(?: to(?= ))?{END}",
            rf"{START}(?:(?:내|제|나의|저의|새) ?)?(?:{korean})(?: ?(?:목록|리스트))?들?"
            rf"(?:으로|로|에서|에|이야|이에요|[을를은는이가도만])?{END}",
        ),
    )
    for kind, (english, korean) in _KINDS.items()
)
INTO = either(r"^(?:to|as|into) ", r"로$")
FILED_UNDER = either(r"^(?:to|in|on|as|into) | to$", r"[로에]$")
INTRODUCING = either(r" *(?:[:,\n]|$|(?:called|named|titled|for|about|하나)\b|□)")
"""After "schedule" or "일정", this shows that the word does not begin the title."""
GROUP_CUE = either(
    r"\b(?:team|group|all-hands|stand-?up)\b", r"(?<![가-힣])(?:팀|그룹|단체|회식|모임|다 ?같이)"
)
TODO_CUE = either(
    r"\b(?:need to|have to|must)\b", r"[해아어가봐써사]야 ?(?:해|돼|함|한다)|(?:하| 사)기(?!\S)"
)

# Titles

THE_TITLE = either(
    r"\b(?:(?:the|its) )?(?:title|name)(?: of)?\b", rf"{START}(?:제목|이름)(?:[을은]|(?= ))(?! ?\n)"
)
NEW_NAME = (
    either(r"(?<!\S)(?:to|as|is) (?P<name>[^\n]+?)\.?$"),
    either(r"(?<=\n)(?P<name>[^\n]+?)(?:으로|로)(?: ?해 ?줘)?(?=[\s.]*$)"),
)
CALLED = either(r"(?<=\n) (?P<name>[^\n]+?)\.?$")

_PUNCTUATION = r"\s|[,:.?!-](?!\S)"
_PARTICLES = r"으?로|에|[을를은는이가요]"
_FILLERS = (
    r"please|thanks|an?|the|my|me|for|on|at|in|to|of|from|about|called|named|titled|that|is|are|there"
    r"|there's|with|details?|(?:do )?[iI](?:'ve| have)(?: got)?(?: to)?|have [iI] got|am [iI] doing|what's"
    r"|what|does|planned|scheduled|saved|happening|coming up|upcoming|only|just|ones?"
    r"|stuff|items?|agenda|plans"
    r"|any|anything|and|now|too|as well|time|date|it's|should be|would be|works|better|back|look like|'s"
    r"|좀|내|제|나|저|나의|제발|그리고|그럼|하나만?|있는지?|뭐가?|잡힌|등록된|저장된|저장한|무슨|어떤|시간[을은]?"
    rf"|날짜[를는]?|내용|항목|정보|자세히|[것거][만을]?|걸로|해 ?줘|해 ?주세요|하자|할게|해|{_PARTICLES}"
)
_OPENERS = (
    r"(?:[Pp]lease|an?|the|my|me|for|to|about|that|called|named|titled|there's|[Ii]t's"
    r"|[iI](?:'ve| have| need)(?: got)?(?: to)?|좀|나|그리고|그럼|하나|제목은)(?= )"
    rf"|^(?:{_PARTICLES})(?= |$)"
)
_CLOSERS = r"is|please|thanks|for me|좀|하나|있어요?|있다고?|있음|있는데|일정으로"
SELECTING_EDGES = (
    Pattern(rf"(?:{_PUNCTUATION}|(?:{_FILLERS})(?=[\s,:?!]|\.?$))*"),
    Pattern(rf"(?:(?<!\S)(?:{_FILLERS})|[\s,:?!.]|(?<=□)(?:으?로|[을를]))+$"),
)
"""What may stand before and after the words that pick out an item."""
NAMING_EDGES = (
    Pattern(rf"(?:{_PUNCTUATION}|{_OPENERS})*"),
    Pattern(rf"(?:(?<!\S)(?:{_CLOSERS})|[\s,]|(?<=□)(?:이?라고|이?라는|으?로|[을를]))+$"),
)
"""The same for a new title. These take far less, as it must be saved as it was typed."""
FULL_STOP = Pattern(r"(?<=[\w□])\.$")
STRAY = Pattern(r"(?:an?|the|for|to|on|at|in|it|this|that|일정)[.?!]*|[.?!]")
"""Alone between two phrases, these are no part of a title."""

# 을 also ends many nouns (마을, 가을), where it follows no final consonant.
_OPEN = "[" + "".join(map(chr, range(0xAC00, 0xD7A4, 28))) + "]"
_AFTER_CLOSED = f"(?<=[가-힣])(?<!{_OPEN})"
OBJECT_PARTICLE = Pattern(
    rf"(?:{_AFTER_CLOSED}(?:을|으로|이라고|이요|이에요)|(?<=\S)(?:를|라고|예요|입니다))$"
)
AS_PARTICLE = Pattern(rf"(?<={_OPEN})로(?= *\n+$)")
"""The 로 of "치과로 저장해줘"."""
SELECTING_PARTICLE = Pattern(rf"(?:{_AFTER_CLOSED}[을은]|(?<=\S)[를는]|(?<=\S\S)만)$")
REPORTED_COMMAND = Pattern(
    r"(?P<stem>[가-힣](?=으)|하|마시|챙기|보내|일어나|버리|나가|다녀오|만들|(?<!\S)[가오사보내주자타쓰끄켜])"
    r"으?(?:[라자]고|도록|게)(?= *\n)"
)
"""The end of "약 먹으라고", whose title is "약 먹기"."""
