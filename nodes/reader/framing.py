"""The words that may stand around a value without changing what is said of it, and those that do change it.

A word that is missing here costs a question. One that is here wrongly costs a wrong fact, so words that tell
of the speaker's life ("busy", "away", "퇴근") or that compute ("before", "half") stay out.
"""

from lineage.nodes.patterns import Pattern
from lineage.nodes.reader.english import PLAIN_WORDS, SECURING, SEEKING, is_common, stem
from lineage.nodes.reader.words import SMALL_TALK, table, word_set

_WORDS = word_set(
    """
    absolutely add adult ah altogether approx approximately attend bad certainly cheers convenient cost cut
    decrease earlier expected extend extra fan fast fewer fit fix free friendly gimme gotta group guest hmmm
    id ideal ill important increase info ive join longer lower main mainly max maximum meant modify mostly
    oclock offer oops overall particularly party pls plus plz poss preferred priority push raise reach reduce
    related report retry roughly s sharp shift shorten shorter somebody spend spot stick super switch thx tops
    total ty typo ugh uhh umm update write yea yup
    """
).union(PLAIN_WORDS)
_ENGLISH = frozenset(map(stem, _WORDS)) | SEEKING | SECURING
_KIN = (
    r"(?:friend|wife|husband|partner|son|daughter|kid|mom|mum|mother|dad|father|sister|brother|boss|colleague"
    r"|neighbou?r)(?:'?s)?"
)
# What a request is for, in the user's own word: "I need a cab".
WANTED = Pattern(
    r"(?i)(?:need|want|like|find|book|get|reserve|looking for)(?: me| us)? (?:an?|some|another) "
    r"((?:[a-z-]+ )?[a-z]+)(?= (?:for|to|in|at|on|from|with|near|until|till)\b)"
)
# Phrases whose words would be left over, or be taken for a hedge, a negation or a past tense.
PHRASES = table(
    r"if (?:poss\w*|you (?:can|could|would|please)|(?:that|it)(?:'s| is) (?:ok(?:ay)?|fine|possible))"
    r"|(?:was|were) (?:thinking|hoping|wondering|looking|planning)(?: if)?|(?:i|we) wanted|(?:that"
    r"|which) (?:was|were)"
    r"|(?:i'?ve|we'?ve|have) (?:had|been|decided)|(?:see|check|know|wonder(?:ing)?|out|me) (?:if|whether)"
    r"|(?:on )?second thoughts?|changed my mind|my (?:bad|mistake)|no (?:problem|worries)|why not|as well"
    r"|(?:be|is|it) (?:\w+ )?if|works|(?:will|would|should|could|that|to|n't|not|'ll) work|above all"
    rf"|(?:with|for|to) (?:(?:my|our|an?|some|the) )?(?:{_KIN}|family|his|her|their)|knock|shave|trim"
    r"|(?:(?<=days )|(?<=day )|(?<=\d ))off|any ?more|at all|about it|too(?= ?[.!,]|$)"
    r"|(?:his|her|their) name|thanks a lot",
    r"[했었았]으면|(?<![가-힣])안 ?될까|잘못 ?(?:말|적|썼)\w*|(?:으로|로) (?:정|결정)?했\w*|됐(?:어요?"
    r"|습니다)|(?<=  )말했\w*|(?<=고장)났|(?<=고장 )났|(?<=[에로] )가?볼까(?= [하해])"
    # A count with its counter says nothing of the values beside it, though no slot may take it.
    r"|(?<!\w)(?:\d{1,3}|[한두세네]|[다여]섯) ?(?:명|[일박](?=간| ?동안| 예약))"
    r"|(?<!\w)(?:하루|이틀|사흘)(?=간| ?동안)",
)
# Korean words are stems and then syllables of grammar, of which none here makes a past or a negation.
_STEMS = word_set(
    """
    아 어 음 네 넵 예 응 오 앗 참 그 이 저 제 나 난 내 우리 저희 좀 잘 한 약 총 더 덜 또 꼭 딱 다 거 것 걸 건
    겁 게 수 쪽 때 날 분 명 개 번 중 하 해 할 함 합 되 돼 될 됩 됨 주 줘 줄 드리 드려 드릴 드립 가 갈 갑 간 와
    올 보 봐 볼 받 넣 잡 쓰 써 쓸 적 있 싶 좋 맞 같 먹 묵 찾 알 원 바꾸 바꿔 바꿀 보내 보낼 옮기 옮겨 늘 미뤄
    미루 당겨 늦춰 낮춰 남겨 가져 떠 떠나 떠날 돌아 놀러 다녀 모시 데리 시켜 안녕 감사
    고마워 고맙 죄송 미안 부탁 그냥 그럼 그러 그래 그렇 그런 그리고 근데 일단 우선 역시 혹시 다시 전부 모두
    같이 함께 이번 정도 쯤 경 대략 최대 동안 정말 진짜 많이 조금 제일 가장 특히 중요 위주 중심 생각 계획 예정
    희망 필요 가능 괜찮 물론 당연 예약 신청 접수 주문 변경 수정 추가 연장 포함 선택 결정 진행 처리 등록 이용
    사용 방문 출발 도착 시작 연락 확인 준비 추천 요청 사람 인원 이름 성함 번호 날짜 시간 일정 여행 앞 뒤 일찍
    거기 여기 어때 어떨 어떤 심해 심하 오케이 곳 마지막 제공 대해 물어 도와 들르 들를 바로
    """
)
_GRAMMAR = frozenset(
    "은는이가을를도만의에엔서으로요야예입니다고랑과와들께게한테부터까지쯤씩어아여해하할합려래러면죠네세셔주"
    "줘시실십습겠거건걸것겁데든구나라용음임함기긴인일루자님짜리간당"
)
_LONGEST_WORD = 16

HEDGE = table(
    r"maybe|perhaps|might|possibly|if|unless|whether|depend\w*|unsure|undecided|dunno|idk|not sure|no idea"
    r"|(?:don't|dont|do not) know|(?<=  )or(?! so)|or(?=  )|usually|normally"
    r"|(?:think|believe|guess|suppose) so"
    r"|(?:wait|hold on|hang on|(?:me|to) think|kidding|joking|bad|(?<=is )low|(?<=are )low)(?=[^\w ]* ?$)",
    r"(?<=[은는 ] )좀(?: 그[래렇]\w*)?(?=[^\w ]* ?$)"
    r"|모르|몰라|글쎄|아마|만약|아니면|고민|수도|[을일할될갈는]지(?![가-힣])|싶기도|보통|원래|평소"
    r"|(?:그런|그럴|맞는|맞을) ?[것거] ?같",
)
# A Korean past tense puts ㅆ under its syllable.
PAST_SYLLABLES = "".join(each for each in map(chr, range(0xAC00 + 20, 0xD7A4, 28)) if each not in "있겠")
UNKNOWN_PAST = table(r"[a-z]{2,}ed|rose|fell|sold|lost|won|became|saw|met|made|found", f"[{PAST_SYLLABLES}]")
TENSE = table(
    r"was|were|did|had|went|left|paid|bought|sent|spent|took|came|gave|ago"
    r"|(?:i|we|they|you|it)(?: just| also)? (?!need)[a-z]{2,}ed",
    r"[았었였했됐갔왔냈줬봤썼셨랬샀났렸]",
)
# In a slot's question, label or name. "When did you want to come?" is only polite.
BYGONE = table(
    r"(?:did|was|were|had)(?! you (?:want|like|need|thinking|hoping|planning|looking|have in mind))"
    r"|last(?! (?:name|day|night))|previous|past|since|birth\w*|born|dob|onset|incident|accident"
    r"|(?:purchas|receiv|start|happen|occurr|notic|issu|hir|join|injur|diagnos)ed|bought|paid|lost|stolen"
    r"|began|purchase date|date of purchase",
    rf"[{PAST_SYLLABLES}](?!으면)|생년월일|생일|구[매입]일|발생|사고|분실"
    r"|마지막 (?!날)|최근|언제부터 아[프파]",
)
PAST = table(r"said|told|thought|already|last time", rf"지난번|저번|예전|[가-힣]던|{TENSE.pattern}")
OTHERS = table(
    rf"(?:he|she|they)(?:'[a-z]+)?|his|her|their|{_KIN}",
    r"(?:친구|남편|아내|엄마|아빠|동생|언니|누나|형|오빠|아들|딸|동료)[은는이가의]|[이]래요|[한된간온있]대",
)
DENIAL = table(
    r"no|nope|nah|not|never|without|none|neither|\w{1,9}n't|dont|cant|wont|cannot|except|instead of|than"
    r"|expired"
    r"|forget|remove|drop|skip|cancel|clear|delete|erase|scratch|avoid|hate|dislike|allergic|swap|replace"
    r"|gone",
    r"(?:없|아니|아닌|아닙|아냐|아뇨|않|말고|대신|빼|제외|싫|힘들|어렵|어려|곤란|별로|취소|지워|삭제|잊어"
    r"|보다|만료|내렸|나았"
    r"|그쳤|멈췄|사라졌)[가-힣]{0,6}"
    r"|(?<![가-힣])[안못](?: |(?=[돼되됩해가갈]))[가-힣]{1,8}|(?<=지) ?[마말][가-힣]{0,6}",
)
# Of those, the ones that deny a verb, and so all that goes with it.
WIDE_DENIAL = Pattern(r"(?i)not|never|\w+n'?t|[안못않].*")
INTERJECTION = Pattern(r"(?i)no|nope|nah|아니[요야다에]{0,2}|아뇨")
# A clause that opens like this is a question, with or without its mark.
ASKING = Pattern(
    r"(?i)^\W{0,3}(?:(?:and|so|ok|wait|also) )?(?:wh(?:at|ich|ere|en|o|y)|how|(?:is|are|do|does"
    r"|will) (?:your?|it|i"
    r"|my|we|there|th\w+))\b|(?:[가-힣]나요|[인한은는]가요|[습입]니까|[을일할될]까요?)\W{0,3}$|뭐|왜|얼마|언제"
    r"|어디|몇"
)
WONDERING = Pattern(r"(?i)\W{0,3}(?:do|did|should|must|am) (?:i|we)\b")
# What makes a clause a request, even in the shape of a question.
REQUESTING = table(
    r"(?:can|could|may|shall|would|will) (?:you|i|we|u)|(?:how|what) about|(?:is|are) there|(?:do|have) you"
    r" (?:have|got|know)|(?:it|that) (?:be )?possible|want|need|like|prefer|please|let's|make it"
    r"|look(?:ing)? for"
    r"|(?:i|we)(?:'ll| will)|^\W{0,3}(?:send|book|find|search|get|use|change|try|show|give|reserve|add|set"
    r"|put)",
    r"주세요|줘|주실|주시|[할갈을낼]게|게요|[할갈]래|싶|려고|부탁|될까|되나|가능|어때|있나|있을까",
)
# "I have plans on Friday" and "I have $900" tell how things stand, not what is wanted.
ENGAGED = Pattern(
    r"(?i)\b(?:i|we)(?: only| just)?(?:'ve| have| got|'ve got) (?!to\b|time\b)"
    r"|(?:'m|'re| am| are) (?:out|off)\b|[이가] 있"
)
# With these, a value is ruled out, is one of several, or is only what the answer is counted from.
ASIDE = table(
    r"busy|away|work\w*|closed|booked|off|too|before|after|half|twice|double|times|minus|balance|fee",
    r"[^ -~가-힣]|\d|바[쁘빠]|출장|[출퇴]근|휴무|너무|절반|잔액|수수료|(?<![가-힣])"
    r"(?:[전후배반]|이[전후])(?![가-힣]{2})",
)
# After a value, these make it the subject of a remark: "$500 is a lot".
REMARK = Pattern(r"(?i) (?:is|are|seems?|sounds?|would)\b|'s| ?[은는]|이?라?면")
# "I'm 34" gives an age, and no other count.
AGED = Pattern(r"(?i)\b(?:i'?m|i am)(?: only| just| about)? $")
# With these, a few minutes are how long the listener is to wait.
STALLING = table(r"give me|wait|just|be back|(?:a|one) (?:sec(?:ond)?|min(?:ute)?)", r"[분초]만")
# With these, a day or an hour is when the talk goes on, or counts from something that was said before.
DEFERRING = table(
    r"(?:tell|call|see|text|to|let) you|(?:i'll|i will|let me|to) (?:decide|confirm|check|ask|think|know"
    r"|call)"
    r"|happy|have an? (?:good|nice|great)|(?:that'?s|is|be) (?:all|it) for",
    r"(?:연락|확인|결정|생각|말씀|알려) ?(?:드릴|할게|해 ?보|해 ?볼|줄게)|봐요|뵐|봬|그   ",
)


def is_everyday(word: str) -> bool:
    """Whether the word is one of ordinary talk, and so no name."""
    return (
        is_common(word)
        or is_framing(word)
        or any(each.fullmatch(word) for each in (DENIAL, HEDGE, SMALL_TALK))
    )


def is_framing(word: str, own: frozenset[str] = frozenset(), *, attached: bool = False) -> bool:
    """`own` are the stems of a form's words. A word that is `attached` to a value may be all grammar."""
    if word.isascii():
        # A stem drops a doubled letter, but "Ann" is not "an".
        if word[-2:-1] == word[-1:] and word.casefold() not in _WORDS:
            return stem(word) in own
        roots = ({stem(part), stem(stem(part))} for part in word.split("-"))
        return all(each & _ENGLISH or each & own for each in roots)
    if len(word) > _LONGEST_WORD:
        return False
    reached = {0}
    for end in range(1, len(word) + 1):
        grammar = word[end - 1] in _GRAMMAR and end - 1 in reached and (attached or end > 1)
        # One syllable begins many words to be a stem in the middle of one, unless it follows a value.
        stems_ = (
            word[start:end]
            for start in reached
            if start == 0 or end - start > 1 or word[start] in "있싶돼되될드갈오올보볼봐곳"
        )
        if grammar or "ㄱ" <= word[end - 1] <= "ㅣ" or any(each in _STEMS or each in own for each in stems_):
            reached.add(end)
    return len(word) in reached
