"""How people ask about the conversation itself. Each pattern is for a whole clause, less its courtesies.

"§" stands where the clause names a slot. Korean is matched with its spaces removed.
"""

from lineage.nodes.entries import AsideKind
from lineage.nodes.patterns import Pattern

OPENERS = Pattern(
    r"^(?:(?:i'm sorry|sorry|um+|uh+|hm+|oh|oops|ok|okay|well|wait|hold on|hang on|hey|hi|so|and|but|actually"
    r"|please|pls|just|first|now|then|excuse me|kindly|maybe|i think|no|(?:can|could|would|will|may|shall)"
    r" (?:you|u|i|we)|(?:i|we)(?:'d| would)? (?:really |just )?(?:like|want|need|wanna|rather|prefer|have to"
    r"|demand)(?: to| you to)?|let(?: me| us|'s|s)|i'll|i will|is it (?:possible|ok) to|is there a way to"
    r"|how (?:do|can) i|do you mind|would you mind) )+"
)
CLOSERS = Pattern(
    r"(?: (?:please|pls|thanks|thank you|for me|for now|right now|now|then|instead|here|exactly|anyway"
    r"|for this|for that|about this|though|first))+$"
)
KOREAN_OPENERS = Pattern(
    r"^(?:(?:죄송\S*|미안\S*|저기요?|잠깐\S*|잠시만\S*|아|음|어|근데|그런데|그럼|그리고|그냥|혹시|일단"
    r"|아니요?) )+"
)

_TELL = r"(?:(?:tell|show|give|read|remind) me (?:of |about )?|list |know |ask |see |hear |explain )"
_THE = r"(?:(?:all|the|my|your|our|this|that|some|other|available|possible|different|valid|an?) )*"
_OPTIONS = r"(?:§ )?(?:options?|choices?|alternatives|possibilities|examples?|selection|menu|list|answers)"
_OF_SLOT = rf"(?: (?:for|of|in|on) {_THE}§)?"
_ON_OFFER = (
    r"(?:(?:are|is) (?:there|available|possible|allowed|on offer)|(?:do|have) (?:you|i|we) (?:have|got|offer"
    r"|sell|serve|accept|take|carry)|(?:can|could|may) (?:i|we) (?:choose|pick|select|get|have|order|say"
    r"|answer|use))(?: available| to choose| to pick)?(?: from| between)?"
)
_GIVEN = (
    r"(?:told|tell|said|say|given|give|gave|entered|enter|got|have|chosen|choose|chose|picked|pick|ordered"
    r"|order|noted|recorded|written|collected|know|answered|filled in)(?: you| down)?"
)
_SO_FAR = r"(?:so far|until now|up to now|till now|already|on file|on me|about me|from me)"
_THAT = r"(?: (?:that|it|this|yourself|what you (?:just )?(?:said|asked)|(?:the|your|that) (?:last )?\w+))?"
_PERSON = (
    r"(?:(?:an?|the|your|some|real|live|actual|human|customer|support|service) )*(?:person|human|human being"
    r"|people|agent|operator|representative|rep|someone|somebody|anyone|staff|staff member|member of staff"
    r"|manager|supervisor|employee|receptionist|customer (?:service|support|care)|support)"
    r"(?: real| else| there| (?:from|on|at|in) (?:\w+ ?){1,3})?"
)
_ENGLISH: dict[AsideKind, str] = {
    "options": (
        rf"(?:{_TELL}|(?:what|which)(?:'s|s| are| is| were)? |(?:are there|is there|do you have)(?: any)? "
        r"|any )?"
        rf"{_THE}{_OPTIONS}{_OF_SLOT}(?: {_ON_OFFER}| (?:i|you) have| are)?{_OF_SLOT}(?: again)?"
        rf"|{_TELL}(?:what|which) {_THE}(?:{_OPTIONS}|§) (?:are|is|there are|(?:i|you) have|are available)"
        rf"|{_TELL}?(?:what|which)(?: (?:kinds?|types?|sorts?)(?: of)?| ones?| else| other)?"
        rf"(?: §)? {_ON_OFFER}"
        rf"{_OF_SLOT}|{_TELL}?what(?:'s|s| is) (?:available|on offer|on the menu|possible)"
        rf"|{_TELL}?what i can (?:choose|pick|say|get|order)(?: from)?|(?:what are|list|show me) {_THE}§"
        r"|what (?:should|do) i (?:say|answer|type|enter|put)|what (?:can you do|format\b.*)"
        rf"|what(?: are|'re| r) (?:they|those|the {_OPTIONS})|(?:what|which) § (?:types?|kinds?) {_ON_OFFER}"
        r"|like what|such as|for example|help(?: me)?|what do you mean"
        r"|i (?:don't|do not) (?:understand|get it)"
    ),
    "why": (
        rf"{_TELL}?(?:why|how come)(?: (?:is )?(?:that|this|so)|(?: \S+){{0,3}} (?:need\w*|ask\w*|want"
        r"|requir\w+"
        r"|necessary|matter|important|relevant|have to|must|should|care)(?: \S+){0,5})?"
        rf"|what(?:'s|s| is) (?:that|this|it|{_THE}§)(?: needed| used)? for|what for"
        r"|what (?:do|would|will) you (?:need|want|use|do with)(?: \S+){1,4}"
        rf"|is (?:that|this|it|{_THE}§) (?:really )?(?:necessary|needed|required|mandatory|optional)"
        r"|do (?:you|i) (?:really )?(?:need|have to (?:give|tell|say|answer)(?: you)?)(?: that| this| it"
        rf"| {_THE}§)"
        rf"|why {_THE}§"
        r"|what(?:'s| is) the (?:reason|point|purpose)(?: \S+){0,4}"
    ),
    "summary": (
        r"(?:so )?far what(?: \S+){1,4}|what (?:info|information|details) (?:do you have|have you got)|"
        rf"{_TELL}?(?:what|which|everything)(?:'s| (?:info|information|details))?(?: (?:do|did|have))?"
        rf" (?:you|we|i)(?:'ve| have)?(?: {_GIVEN})? {_SO_FAR}(?: so far)?"
        rf"|what (?:did|have) (?:i|we) {_GIVEN}"
        r"|what (?:did|have|do) you (?:noted?|record\w*|writ\w+|have down"
        rf"|got down)(?: down)?|{_TELL}(?:back )?what (?:i|we|you)(?:'ve| have)? {_GIVEN}"
        rf"|(?:{_TELL}|have |get |do )?{_THE}(?:quick )?(?:summary|recap|overview|status)(?: {_SO_FAR})?"
        rf"|(?:summari[sz]e|recap|sum up|review|go over)(?: \S+){{0,4}} {_SO_FAR}"
        r"|(?:summari[sz]e|recap|review|go over)(?: it| that| everything| (?:my|the) \S+| what \S+ \S+)?"
        r"|sum (?:it )?up|read (?:it|that|everything|(?:my|the) \S+) back(?: to me)?"
        r"|where (?:are|were) we(?: at)?"
        rf"|where do we stand|what(?:'s| is) (?:in |on )?(?:my|the) \S+ {_SO_FAR}"
        r"|(?:what's in|what is in|show me|show) my (?:order|cart|basket|answers|details)"
    ),
    "repeat": (
        rf"repeat(?:ing)?{_THAT}(?: again| once more| one more time)?"
        rf"|(?:say(?:ing)?|ask(?: me)?|tell me|read){_THAT}"
        r" (?:again|once more|one more time)|come again|once (?:more|again)|one more time|again|say what"
        r"|(?:i beg your )?pardon(?: me)?|what was (?:that|(?:the|your) (?:last )?question)(?: again)?"
        r"|what(?:'s| is) the question|what (?:did|were) you (?:just )?(?:say|ask)(?:ing)?(?: me)?(?: again)?"
        rf"|(?:i )?(?:didn't|did not|couldn't|didnt) (?:quite )?(?:catch|hear|get)(?: you|{_THAT})"
        r"|i missed that"
        r"|what|huh|eh"
    ),
    "skip": (
        rf"(?:skip|pass on|leave out)(?: (?:it|that|this|the)(?: one| question| step| part)?| {_THE}§"
        r"| ahead)?"
        r"|pass|next(?: question)?|move on|(?:go|move|move on|skip) to the next(?: one| question| step)?"
        r"|leave (?:it|that|this)(?: one)? (?:blank|empty|out)"
        r"|come back to (?:it|that|this)(?: one)?(?: later)?"
        r"|(?:ask me|answer)(?: that| this| it)? later"
        r"|(?:i (?:don't|do not) want to|not to|not|i won't) (?:say|answer|tell you|share)(?: that| this"
        r"| it)?"
    ),
    "back": (
        r"(?:(?:go|step|move|take me) )?back(?: up)?(?: (?:one|a)(?: step| question)?)?|(?:one|a) step back"
        r"|(?:(?:go |take me )?back to |return to |go to )?(?:the |my )?(?:previous|prior|last) "
        r"(?:question|step)"
        rf"|(?:(?:go |take me )?back|return) to (?:the previous one|{_THE}§(?: question)?)|previous"
        r"|undo(?: that| it| this)?|take (?:that|it) back|i take (?:that|it) back"
        r"|(?:undo|change|redo|take back) (?:my|the) (?:last|previous) (?:answer|step)"
    ),
    "person": (
        r"(?:(?:talk|speak|chat|deal)(?:ing)? (?:to|with) |(?:connect|transfer|put|hand|pass|escalate|switch)"
        rf"(?: me| this)?(?: through| over)? (?:to|with) |reach |contact |get me |give me ){_PERSON}"
        r"|(?:get |have |call |is there )?(?=.*(?:human|real|live|actual|agent|operator|rep"
        rf"|customer)){_PERSON}"
        rf"|(?:is there )?{_PERSON} (?:(?:i|we) (?:can|could)|to) (?:talk|speak) (?:to|with)"
        rf"|(?:can |could )?{_PERSON} (?:to )?help(?: me)?"
        r"|i (?:don't|do not) want (?:to (?:talk|speak) (?:to|with) )?an? "
        r"(?:ro)?bot"
    ),
}
_PLEASE = (
    r"(?:좀)?(?:해|하고|할|하[자죠]|주|줘|줄|부탁|싶|수|있|[어아나까래게을기]|실|시|겠|세|드|[려립릴]|니다"
    r"|안?[도돼되될]|죠|요|좀)*"
)
_WHAT = r"(?:뭐|뭔|무엇|머|어떤|무슨|어떻게)"
_IT = (
    r"(?:[이그저](?:건|거|걸|게|것)[은는을를이]?|(?:이|그|이번)(?:질문|항목|부분|정보)[은는을를이가]?"
    r"|질문[은을]?|"
    r"(?:제|내)?§[은는을를이가도]?)?"
)
_KOREAN: dict[AsideKind, str] = {
    "options": (
        rf"(?:§[은는의]?|다른|가능한|{_WHAT})*(?:선택지|옵션|보기|종류|선택사항|선택항목|메뉴|예시"
        r"|목록)[은는이가을를에엔도들]*(?:좀)?"
        rf"(?:(?:다시)?(?:{_WHAT}|알려|보여|말해|말씀|있|들어).{{0,10}}|요)?"
        rf"|(?:§[은는이가]?|또)?{_WHAT}(?:§|거|것|게|걸)?들?[이가을를]?(?:뭐가?)?(?:있|가능|고를수|고르면"
        rf"|선택할수|선택가능|중에).{{0,8}}"
        rf"|(?:고를|선택할|주문할)수있는.{{0,4}}(?:{_WHAT}|알려|보여).{{0,8}}"
        rf"|(?:뭘|뭐라고|어떻게)(?:고[르를]|골라|선택|답|말|입력).{{0,10}}"
        r"|예를들(?:면|어|어서|자면)(?:요|주세요|줘)?|도움말|도와(?:줘요?|주세요)"
        r"|무슨(?:뜻|말|말씀)(?:이|인).{0,4}"
    ),
    "why": (
        rf"{_IT}(?:대체|도대체)?(?:왜|어째서|뭐때문에|무엇때문에|뭐하러|무슨이유로){_IT}"
        r"(?:요|죠|그렇죠|그래요|(?:꼭|자꾸)?(?:필요|물어|묻|물으|알려|알아야|말해|말씀|입력|적어|요구"
        rf"|궁금).{{0,10}})?"
        rf"|{_IT}(?:필요한|묻는|물어보[시는]+)이유.{{0,10}}|{_IT}(?:어디에?|뭐에)(?:쓰|써|사용|필요).{{0,8}}"
        rf"|{_IT}꼭(?:필요(?:한가|하나|해요|합니까)|(?:알려|말해|말씀|입력|답).{{0,3}}야).{{0,5}}"
        rf"|이유가(?:뭐|뭔|무엇).{{0,4}}"
    ),
    "summary": (
        r"(?:[제내]가)?(?:지금|현재|여태|이제|여기)(?:까지|껏).{0,14}"
        rf"(?:{_WHAT}|뭘|정리|요약|알려|보여|확인|읽어|말해|내용|정보).{{0,12}}"
        rf"|(?:[제내]가)?(?:말한|말씀드린|입력한|입력된|주문한|고른|적은)(?:내용|거|것|게|정보).{{0,3}}"
        rf"(?:{_WHAT}|정리|요약|알려|보여|확인|읽어).{{0,8}}"
        rf"|[제내]가(?:뭐라고|뭘|뭐)(?:했|말했|주문했|골랐|입력했).{{0,5}}"
        rf"|(?:내용을?)?(?:한번)?(?:정리|요약){_PLEASE}"
        r"|어디까지(?:했|진행|말했|됐).{0,6}|(?:현재|진행)(?:상황|상태).{0,8}"
    ),
    "repeat": (
        rf"(?:방금|아까)?(?:한말|하신말씀|뭐라고)?{_IT}(?:좀)?(?:다시|한번만?더|다시한번만?)(?:좀)?"
        r"(?:(?:말해|말씀|얘기|이야기|물어|읽어|들려|알려|설명|질문).{0,10}|(?<=질문다시)해.{0,6}|요)"
        r"|다시(?:한번)?"
        rf"|{_IT}반복{_PLEASE}|(?:방금|지금)?(?:뭐라[고구](?:요|(?:말씀|말)?(?:하셨|했|그러셨"
        rf"|그랬).{{0,4}})?|뭐요?)"
        r"|(?:잘)?못(?:알아)?들었.{0,4}|질문이(?:뭐|뭔|무엇).{0,5}"
    ),
    "skip": (
        rf"{_IT}(?:그냥|일단)?(?:(?:건너[뛰뛸뜁]|넘어[가갈갑]|넘[겨기길]|스킵|패스|생략)(?:면|시다|자"
        rf"|죠)?{_PLEASE}"
        rf"|(?:말|답|대답)(?:하기싫|하고싶지않|안할).{{0,4}}|나중에(?:답|대답|입력|말)?할게요?)"
        rf"|다음(?:질문)?(?:으로)?(?:넘어[가갈])?{_PLEASE}"
    ),
    "back": (
        r"(?:(?:한단계|하나)?(?:뒤|이전|앞|전|아까|방금)(?:질문|단계)?(?:으로|로)?|§(?:질문)?(?:으로|로))"
        r"(?:다시)?"
        rf"(?:되?돌아[가갈갑]|[가갈]|되?돌려)(?:기|자|고)?{_PLEASE}|뒤로요?"
        r"|이?전(?:질문|단계)(?:으?로|이?요)?|이전(?:으로)?"
        rf"|(?:되돌려|돌아가){_PLEASE}|되돌리기|방금(?:한|말한)?(?:거|것|답|답변|대답)[은을]?(?:취소"
        rf"|되돌려){_PLEASE}"
    ),
    "person": (
        r"(?:진짜|실제|[챗로]?봇말고)?(?:(?:상담원|상담사|상담직원|직원|담당자|고객센터|매니저"
        r"|관리자)[분님]?|사람(?!$|이?요$))"
        r"(?:이랑|랑|하고|과|와|에게|한테|으로|로|을|를|이|가)?(?:좀|직접)*"
        rf"(?:(?:연결|바꿔|불러|통화|얘기|이야기|대화|말하|말할|상담)(?:가능한?|은|는)?[가고]?{_PLEASE}"
        rf"|부탁{_PLEASE}|요)?"
    ),
}
ASIDES = {kind: (Pattern(_ENGLISH[kind]), Pattern(_KOREAN[kind])) for kind in _ENGLISH}
# Said as a question, and with nothing else, these ask to hear it again.
PUZZLED = Pattern(r"(?i)\s*(?:(?:i'm )?sorry|excuse me|네|예|응)\s*[?？]+\s*")
# To a yes-or-no question, "I'll pass" is a no.
DECLINING = Pattern(r"(?i)\W*(?:(?:i|we)(?:'ll| will) |let's |pass\b)")
# What a conversation opens with, before any question has been answered.
GREETING = Pattern(r"(?i)^\W*(?:h(?:i|ello|ey)\b|good (?:morning|afternoon|evening)|안녕|여보세요)")
