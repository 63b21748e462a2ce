"""The everyday English and Korean that the reader knows. A subject's words come from the form."""

import re

from lineage.nodes.patterns import Pattern


def table(english: str, korean: str) -> Pattern:
    # Korean takes particles and endings without a space, so only English has word boundaries.
    return Pattern(rf"(?<![\w'])(?:{english})(?![a-z0-9'])|(?:{korean})", re.IGNORECASE)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


HANGUL = Pattern(r"[가-힣ㄱ-ㅎ]")
WORD = Pattern(r"[^\W_]+(?:['.&-][^\W_]+)*")
CLAUSE_END = Pattern(
    r"[;!?\n]+|,(?!\d{3})|(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St))(?<!\bMrs)\.(?=\s|$)|\s(?:but|though|because)\s"
    r"|(?<!\bor)(?<!think)\sso\s(?!much|many)|(?:(?<=이라)|(?<=라서)|(?<=니까)|(?<=[되들]고))\s"
    r"|\sand\s(?=(?:I|i|we|my|it)\b)|(?:(?<=[어아해세에예게네데까나]요)|(?<=니다))\s"
    r"|(?:(?<=이고)|(?<=는데)|(?<=인데)|(?<=지만)|(?<=[있없]고))\s"
)
PARTICLE = (
    r"(?:이랑|랑|하고|과|와|은|는|이|가|을|를|도|만|의|에서"
    r"|에|으로|로|이요|요|이야|야|예요|이에요|입니다|이고|들)"
)

YES = table(
    r"yes|yeah|yep|yup|y|sure|ok(?:ay)?|correct|right|exactly|true|of course|absolutely|definitely|please do"
    r"|i do|i have|i am|we do|we have|go ahead|why not|perfect|great|fine|confirm(?:ed)?"
    r"|(?:that|it|this)(?:'s| is| sounds| works| will| would| should)(?: be)?"
    r"(?: right| correct| good| fine| great| perfect| it| work| do| ok(?:ay)?)?(?= *(?:[.,!]|$|for me))"
    r"|sounds (?:good|great|fine|perfect)",
    r"(?:네+|넵|예|응+|어|그래요?|그럼요?|ㅇㅇ|오케이)(?![가-힣])"
    r"|맞[아습]|좋[아습]|있[어습음지죠](?! ?[봐보])|물론|당연|그렇게",
)
NO = table(
    r"no|nope|nah|n|(?:i guess|probably|definitely|absolutely|of course) not|not (?:yet|really|quite|that"
    r"|now)|false"
    r"|wrong|never|neither|(?:i|we) (?:don't|do not|haven't)"
    r"|i(?:'m| am) not|(?:(?:i|we)(?:'ll| will) |let's )?(?:pass|skip (?:it|that))(?=\W*$)"
    r"|(?:it(?:'s| has| is)? )?expired|it (?:isn't|is not|doesn't)(?=\W*$)",
    r"아니|아뇨|아닙|아직|(?:필요 ?)?없[어습음는다네]|싫|ㄴㄴ|틀[려렸]|만료"
    r"|안 [가-힣]*(?:게요?|래요?|해요?|합니다|돼요?)[.! ]*$",
)
NEGATION = table(
    r"no|not|never|without|none|\w+n't|dont|cannot|expired|false|skip",
    r"없|아니|아닌|아뇨|만료|끝났|(?<![가-힣])[안못] ",
)
AFFIRMATION = table(
    r"yes|have|has|got|with|that|where|allows?|should|must|prefer\w*|fine|ok(?:ay)?|need|want|like"
    r"|include|add|is|am|i'm|are|do|valid|true|please",
    r"있|필요|원해|포함|해 ?[줘주]|맞|챙겼|만들었|받았|네$",
)
UNSURE = table(r"not sure|unsure|(?:don't|do not) know|no idea|whether|if", r"모르|몰라|글쎄|[있없]는지")
DENIED_BEFORE = Pattern(
    r"(?:\b(?:not|no|never|without|except|instead of|rather than|remove|drop|skip|forget|hate|dont|neither"
    r"|allergic|dislike|avoid|hold|(?:take|leave) (?:off|out)|rid of|replace|swap|(?:other"
    r"|anything) than)|n't)"
    r"(?:\s+(?:want|like|need|have|care|going|go|be|do|really|to|with|for|about|in|into|on|at|the|a|an|any"
    r"|my|our|more|longer|interested|eat|come|make|feeling|big|fans?|of))*\s+$",
    re.IGNORECASE,
)
DENIED_AFTER = Pattern(
    rf"(?:[가-힣]{{2}}(?=[은는이가]? ?(?:아니|아냐|말고)))?{PARTICLE}{{0,2}}\s*"
    r"(?:말고|아니(?!면)|아닌|아냐|아닙|대신|빼|제외|싫|힘들|어렵|어려|곤란|별로|없|필요 ?없|관심 ?없|안 "
    r"|못 |취소"
    r"|사라졌|그쳤|멈췄|나았|내렸)"
    r"|(?i:\s+(?:(?:does|wo|would|do)(?:n't| not) (?:work|do|suit)|(?:is|are)(?: not|n't| no) (?:good|ok"
    r"|possible)"
    r"|(?:is|are)(?: not|n't) (?:coming|needed)|(?:is|are|has|have) (?:out|impossible|bad|gone|over"
    r"|stopped)(?: now)?\W*$|went away))"
)
ALL_BUT = Pattern(r"\b(?:(?:any|every)(?:thing|where| \w+)|all) but (?:the )?$", re.IGNORECASE)
AND_OR = Pattern(r",? (?:and|n?or)(?: the| any)? |(?:이?랑|하고|과|와|이?나) ?", re.IGNORECASE)
UNIT = Pattern(r"\s?(?:(?:minute|hour|day|night|week|month|year|dollar)s?\b|[분시일박월년원])", re.IGNORECASE)
ANYTHING = table(
    r"any(?:thing|where|time|one|body)?(?: \w+){0,2}? (?:is|are|will|would|works?)(?: be)?"
    r"(?: fine| ok(?:ay)?| good| do| work)?|^any(?:thing|where|time| \w+)?(?=\W*$)|whatever|whenever|wherever"
    r"|whichever|either(?: one| is fine)?(?=\W*$)|no preferences?|no (?:\w+ )?limit|up to you"
    r"|(?:is|are|i'm|i am|we're) flexible"
    r"|(?:doesn't|does not|doesnt) (?:really )?matter|(?:don't|do not|dont) ?(?:really )?(?:care|mind)"
    r"|(?:don't|do not) have a preference",
    r"아무 ?(?:거나|데나|때나|곳이나|나|래도)|상관 ?(?:없|이 없)"
    r"|(?:어디|언제|뭐|얼마|누구)든|무관|제한 ?없",
)
APPROVAL = table(
    r"good|great|perfect\w*|fine|nice|cool|excellent|awesome|wonderful|fantastic|lovely|ideal|ok(?:ay)?|sure"
    r"|al+ ?right|yes|yeah|yep|correct|works?|suits?|will do|agreed?|go (?:ahead|with)|take (?:it|that)"
    r"|got it"
    r"|(?:like|love|want|prefer) (?:it|that|this)|sounds?|(?:that|this)(?:'s|s| is| will be|'ll be"
    r"| would be) (?:all|it|the|what)|exactly|confirmed",
    r"좋[아습네]|그걸로",
)
ALTERNATIVE = table(
    r"(?<!nothing )(?<!need anything )else|others?|another|different|alternat\w+|instead|(?:any|some|me"
    r"|find) more"
    r"|more options|again",
    r"다른",
)
# A question about a thing, whose words are not the asker's wishes: "does it have parking?"
INQUIRY = Pattern(
    r"(?:^\W*|\b(?:and|also|but|so) )(?:(?:is|are|was|were|does|do|did|will|would|has) (?!there|you|i\b"
    r"|be\b|like|not|have\b)"
    r"(?!it (?:be )?possible))|\b(?:tell me|know|check|see|wondering|out) (?:if|whether) (?:it|they"
    r"|th[ie]s?e?|that)\b",
    re.IGNORECASE,
)
QUESTION = table(
    r"(?:what|how)(?:'s|s)?(?! about| i\b)|which|where(?:'s)?|when|who|(?:tell|give|get) me (?:the|their"
    r"|its)",
    r"뭐|어디|언제|얼마",
)
REQUEST = table(
    r"(?:can|could|would|will) (?:you|i|we)|(?:how|what) about|find|search|look(?:ing)?|prefer\w*", r"찾아"
)
FORGET = table(
    r"forget|never ?mind|remove|clear|drop|delete|erase|scratch|unset", r"지워|지우|빼|삭제|취소|잊어|없던"
)
# Of a yes-or-no slot, these say no, where "forget" leaves it open.
DO_WITHOUT = table(r"remove|drop|cancel", r"빼|취소")
CANCEL = table(
    r"^\W*(?:please )?(?:cancel(?: it| that| this| everything| (?:the|my) request)?|never ?mind"
    r"|forget (?:it|everything))(?:,? please)?(?=\W*$)",
    r"^(?:다 |전부 |그냥 )?(?:취소|그만)(?:할게요?|할래요?|해 ?줘요?|해 ?주세요|해요?|하자)?\W*$",
)
START_OVER = table(
    r"start (?:over|again|afresh|from scratch)|(?:new|another) request|^reset|^restart",
    r"처음부터|새로 시작|새로 (?:예약|주문|신청|접수) ?(?:할|하[고려자]|해)"
    r"|다시 시작|새(?:로운)? 요청|초기화",
)
# What people call any request, whatever the form's name.
REQUESTS = word_set("request booking reservation appointment application 예약 신청 접수")
# "Send another $20 to Ann" repeats a deed; it does not add to the last one.
AGAIN = Pattern(r"\b(?:send|pay|transfer|give|wire) (?:\w+ )?another $", re.IGNORECASE)
ANOTHER = r"(?:\b(?:new|another)|(?<![가-힣])(?:새|새로운|다른))\s+"
NEW_ONE = Pattern(
    r"^(?!.*\b(?:find|suggest|recommend|show|there|have|search|look|try|about)\b.*\banother)", re.I
)
CORRECTION = table(
    r"actually|instead|rather|sorry|i meant?|make (?:it|that)|change|switch|wait|no",
    r"아니|바꿔|바꾸|바꿀|변경|수정",
)
EMPHASIS = table(
    r"most|mostly|mainly|above all|top|especially|important|priority",
    r"제일|가장|무엇보다|위주|특히|중요|우선",
)
LESSER_BEFORE = Pattern(r"\b(?:than|over)\s+(?:the\s+)?$", re.IGNORECASE)
LESSER_AFTER = Pattern(r"\s?보다")
NOTHING = Pattern(
    r"(?:\W*(?:no|none|nope|nothing|no one|nobody|(?:i|we) (?:have none|(?:don't|do not) (?:have|need) any)"
    r"|(?:하나도 |필요 ?)?없[어습음]\w*|아니요?|아뇨)\b){1,2}(?: at all)?(?:,? thanks|,? thank you)?\W*",
    re.IGNORECASE,
)
ALONE = Pattern(r"\W*(?:(?:it's )?(?:just|only) (?:me|myself)|(?:저 |나 )?혼자\w*)\W*", re.IGNORECASE)
# Words of the conversation itself, which are neither framing nor anybody's name.
SMALL_TALK = table(
    r"hold|hang|sec|second|moment|minute|min|meet|excuse|wrong|incorrect|missing|brb|wtf|omg|ugh|meh|tbh|wow"
    r"|agent|human|operator|bot|stop|repeat|understand|told|lost|pass|private|question|nevermind|hola"
    r"|gracias|merci|bonjour|danke|ciao|unknown|n/a"
    r"|w?h?oo+ps(?:ie|y)?|ou+ch|a+[rg]*h+|aw+|ew+|oo+[fh]|whoa+|[pw]hew"
    r"|yikes|[gj]eez|gosh|damn|dang|darn|yay|(?:ha|he){2,}",
    r"[안못]|(?:잠깐|잠시|잠만|기다|반가|반갑|수고|상담|여보세요|뭐|무슨|왜|누구|아직|몰라|모르|글쎄|도와"
    r"|이따|나중|비밀|헐|대박|틀[렸려])[가-힣]*",
)
# A clause that speaks to the listener gives no account of anything.
ADDRESSING = table(
    r"^\W{0,3}(?:sorry|wait|let me|give me|hold on|hang on|one (?:sec|moment))", r"잠[깐시]만|볼게|드릴게"
)
NAMING = Pattern(
    r"\b(?:called|named|titled|labell?ed|(?:call|nam|label|titl)(?:e|ing)? (?:it|this|that|the \w+)"
    r"|name(?: is| of| to| to be| should be)?)(?: as)? $",
    re.IGNORECASE,
)
IN_NAMES = word_set("a an the of and at by for from in on to with de la del da di le el van von bin al")
WISH = table(
    r"(?:i|we)(?:'d| would) like|(?:i|we) (?:want|need)|can (?:you|i)|help me",
    r"싶[어습은]|려고|할래|해 ?[줘주]",
)
ONLY = table(r"only|just", r"(?<=[가-힣])만(?![가-힣])")
MORE = table(
    r"longer|more(?! than)|extra|another|add|extend|increase|raise|later",
    r"(?<![가-힣])더요?(?![가-힣])|늘[려리릴]|올[려리]|추가|연장|미[뤄루]|늦[춰게]",
)
LESS = table(
    r"shorter|less(?! than)|fewer(?! than)|shorten|reduce|decrease|lower|cut|earlier",
    r"줄[여이일]|내[려리]|낮[춰추]|깎|(?<![가-힣])덜(?![가-힣])|짧게|적게|당[겨기]|일찍",
)
STAYS_AWAY = Pattern(
    r" (?:of us |people |person )?can't (?:come|make it)| ?[명분][이은]? (?:못 [오와온가간]|빠[지져])"
)
TAKE_AWAY = Pattern(r"(?<!n't )(?<!not )\b(?:remove|drop) $", re.IGNORECASE)
ORDINALS = (
    (0, table(r"first|former|1st", r"첫 ?(?:번째|째)|1번|전자")),
    (1, table(r"second|2nd", r"두 ?번째|둘째|2번")),
    (2, table(r"third|3rd", r"세 ?번째|셋째|3번")),
    (-1, table(r"last|latter", r"마지막|후자")),
)

# A value's role in its sentence, and the words by which a form names slots of that role.
FROM_BEFORE = Pattern(
    r"\b(?:from|leav(?:e|ing)|depart(?:ing)?|start(?:ing)?|begin(?:ning)?|live in)\s+(?:on\s+)?(?:the\s+)?$",
    re.IGNORECASE,
)
RANGE = Pattern(r" ?(?:[-–~]|to|until|till|through) ?(?:the )?", re.IGNORECASE)
FROM_AFTER = Pattern(r"\s?(?:에서|부터)")
TO_BEFORE = Pattern(r"\b(?:to|until|till?|through|back(?: on| by)?)\s+(?:the\s+)?$", re.IGNORECASE)
TO_AFTER = Pattern(r"\s?(?:까지|으로|로)")
ROLES = {
    "from": word_set("from origin source start begin departure leaving pickup in 출발 출발지 시작 시작일"),
    "to": word_set(
        "to destination target end until return dropoff arrival out 도착 도착지 목적지 종료 종료일"
    ),
}
# What forms call the person who fills them in.
SPEAKER = word_set("your customer client patient guest applicant caller member")
# How a form names the first and last day of a stay, and what is said before (English) or after (Korean) each.
STAY = (
    word_set("in checkin arrival arrive 체크인 입실 도착 도착일"),
    word_set("out checkout departure leave 체크아웃 퇴실 출발 출발일"),
)
STAY_ENDS = tuple(
    (Pattern(rf"\b(?:{english})(?: on)?(?: the)? $", re.I), Pattern(rf"에? ?(?:{korean})"))
    for english, korean in (
        (r"arriv\w+|com(?:e|ing)", "도착|들어"),
        (r"leav\w+|depart\w*", "출발|떠[나날]|나[가갈와]"),
    )
)

FUNCTION_WORDS = word_set(
    "a an the i i'm i'd i'll i've me my we we're we'd we'll"
    " our us you your it it's its that that's this there "
    "is am are was were be been do does don't did have has had will would can could should to of in on at by "
    "for with from about and or not what what's which how when where who why want like need going go make "
    "let's please just so some any"
)
CHATTER = word_set(
    "hi hello hey thanks thank bye goodbye ok okay yes yeah no nope sure hmm hm um uh oh well sorry wait "
    "actually maybe probably perhaps really help dunno idk"
    " know idea nothing something somewhere yet good nice "
    "great cool morning afternoon evening lol haha think thinking plan planning instead change again huh "
    "later undecided unsure pardon much very love visit see get take book"
)
KOREAN_PREDICATE = Pattern(
    r"(?:[네어아해까래지죠게데세서고나가돼봐워와려]요|니다|[네냐니죠]|[었았했겠있없][어다]|[파퍼워줘해봐돼]"
    r"|잖아|는데)$"
)
LEAD_IN = Pattern(
    r"^(?:(?:well|um+|uh|oh|ok(?:ay)?|yes|yeah|sure|actually|maybe|probably|hi|hello"
    r"|[아네음예])\b[\s,]*){0,4}"
    r"(?:(?:it(?:'s| is| would be| will be)|that(?:'s| is| would be)|this is|i(?:'m| am)(?= (?-i:[A-Z]))"
    r"|call (?:me|it)|make it|how about|let's say|(?:my|the|his|her|our) name(?:'s| is)|저는|제 이름은)\s+)?"
    r"(?:(?:put it )?under (?:the name (?:of )?)?(?=(?-i:[A-Z])))?",
    re.IGNORECASE,
)
TAIL = Pattern(
    r"(?:,?\s(?:please|thanks|thank you|i think|instead)"
    r"|(?<=\d[호층동])요|(?<=\d)번(?:이요|이에요|입니다|이야)?"
    r"|\s?(?:입니다|이에요|예요|이요|이야|이고|이?라고 (?:합니다|해요?|[적써남해][가-힣 ]{0,8}))"
    r"|(?:으로|로) (?:해|바꿔|변경|부탁|할|보내|배달|와).{0,12})[^\w)]{0,6}$",
    re.IGNORECASE,
)
