"""What an utterance does to a whole request: agrees to it, asks for another, changes or cancels it.

No model has a say here. A yes is a message made of nothing but words of assent, so whatever is added to it,
in any words, keeps it from acting.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from lineage.nodes.entries import Move, Terms, Utterance
from lineage.nodes.forms import Form
from lineage.nodes.patterns import Pattern
from lineage.nodes.reader import words
from lineage.nodes.reader.builtin import read_commands
from lineage.nodes.reader.item_tokens import names_item
from lineage.nodes.reader.spotting import with_plain_text
from lineage.nodes.reader.vocabulary import name_words, vocabulary

_LONGEST = 400
_THINGS = "request|booking|reservation|appointment|application|order|transfer|payment|table|ticket"
_KO_THINGS = "예약|신청|접수|주문|이체|송금|결제|요청"
_REQUEST = Pattern(f"{_THINGS}|{_KO_THINGS}", re.I)
_DO = r"(?: ?(?:해|하세요|해요|할게요?|합니다|하겠습니다|하죠|하자)(?: ?(?:줘요?|주세요|주십시오))?)"
_GIVE = r"(?: ?(?:줘요?|주세요|주십시오))"

_ASSENT = Pattern(
    r"y+e+s+|yeah?|yep|yup|ya|y|sure(?: thing)?|ok(?:ay)?|al+ ?right|absolutely|definitely"
    r"|certainly|of course"
    r"|(?:i )?(?:confirm(?:ed)?|agreed?|approved?)(?: it| that)?|exactly|affirmative|please do"
    r"|(?:(?:that|it|this)(?:'?s| is)? )?(?:right|correct)|that(?:'?s| is) it"
    r"|go (?:ahead|for it)|proceed|(?:let'?s )?do (?:it|that|so)|👍|✅"
    r"|네+|넵|넹|예|응+|ㅇㅇ|ㅇㅋ|오케이|그래요?|그럼요|물론(?:이죠|입니다|이에요)"
    r"|(?:다 |모두 )?맞(?:아요?|습니다|네요)"
    rf"|그렇게{_DO}|(?:확정|진행|동의){_DO}?|확인(?:합니다)?|해{_GIVE}|부탁(?:해요?|합니다"
    r"|드려요|드립니다)"
    r"|that(?:'?s| is) what i want(?:ed)?|you bet|확인했(?:어요|습니다)"
    rf"|(?:그걸|이걸)로{_DO}"
    r"|s[ií]|oui|ja|sim|да|はい|是的?|好的",
    re.I,
)
# Said of a booking that is about to be cancelled, these may mean that it should stay.
_CONTENT = Pattern(
    r"(?:(?:that|it|this|everything|all)(?:'?s| is)? )?(?:all )?(?:looks? |sounds? )?"
    r"(?:right|correct|good|fine|great|perfect|ok(?:ay)?)(?: to me)?|that works(?: for me)?"
    r"|좋(?:아요?|습니다|네요)",
    re.I,
)
_AS_IT_IS = Pattern(rf"[그이]대로{_DO}")
_UNFINISHED = Pattern(r"\band(?: then)?\W*$", re.I)
# These agree to a request, but not to its cancellation; and the other way round.
_CARRY_OUT = Pattern(
    r"(?:send|book|order|pay|place|submit|transfer|reserve|confirm) "
    rf"(?:it|that|them|(?:the|my) (?:money|{_THINGS}))|(?:{_KO_THINGS}){_DO}|보내(?:요|세요|{_GIVE})?",
    re.I,
)
_CALL_OFF = Pattern(rf"cancel(?: it| that| (?:the|my) (?:{_THINGS}))?|취소{_DO}", re.I)
_DISSENT = Pattern(
    r"no,? wait|"
    r"no+|nope|nah|n|not (?:yet|quite|really|right)|(?:(?:that|it|this)(?:'?s| is) )?(?:wrong"
    r"|incorrect|not (?:right|correct|it))"
    r"|(?:don'?t|do not)(?: (?:do|send|book|order|pay) (?:it|that))?"
    r"|아니(?:요|오|야|에요)?|아뇨|아닙니다|아닌데요?|틀(?:려요?|렸어요?|렸습니다)|싫어요?|안 ?돼요?|ㄴㄴ"
    r"|non|nein|não|нет|いいえ|不是?",
    re.I,
)
_POLITE = Pattern(
    r"please|pls|thanks?(?: you)?(?: (?:so|very) much| a lot)?|thx|and|then|now|sir|ma'am"
    r"|감사(?:합니다|해요)|고마워요?|고맙습니다|그럼|그대로|이대로|바로|지금",
    re.I,
)
_GAP = Pattern(r"[\s,.!~;:^。、！😊🙂\-–—]+")
_HEDGE = Pattern(
    r"^\W*(?:yeah,? right|right now)\W*$|"
    r"\b(?:if(?! possible| you can)|unless|provided|assuming|(?:as|so) long as|only when|suppose)\b"
    r"|(?<![가-힣])만약|(?:이|하|되|으|라|다)면(?![가-힣])(?! ?(?:좋|돼|됩))",
    re.I,
)
_KEEP = Pattern(
    r"\W*(?:(?:no|actually|oh|ok)\W+)*(?:never ?mind|forget (?:it|that|the change)"
    r"|(?:just )?(?:keep|leave) (?:it|that|(?:the|my) \w+)(?: as (?:it )?(?:is|was))?|(?:don'?t"
    r"|do not) (?:cancel|change)[\w ]{0,24})\W*$"
    r"|(?:그냥|그대로) ?(?:둬|두세요|놔|둘게|유지)|(?:취소|변경|수정)(?:하지 ?마|는? ?안 ?할)"
    r"|바꾸지 ?마|^\W*됐(?:어요?|습니다)\W*$",
    re.I,
)
_NOT_ASKING = Pattern(
    r"\b(?:had to|used to|he|she|they)\b[^.,;!?]*$|"
    r"\b(?:don'?t|do not|not|never|no need to|won'?t|how|what|when|why|whether|if|did|might|may"
    r"|later)\b[^.,;!?]*$",
    re.I,
)
_KO_NOT_ASKING = Pattern(r"\S* ?(?:지 ?[마말않]|안 ?[할해]|[하되]면|물어|여쭤|질문|수수료|규정|정책|방법)")
_TOO = Pattern(
    r"(?:\b(?:as well|too)(?=\W*(?:please\W*)?$))|^\W*(?:and )?(?:(?:i'?d|i would|i|can you"
    r"|could you|please) )?also\b"
    r"|(?<=[가-힣])도(?= ?(?:하나|한 ?[건번개]|예약|신청|주문|이체|송금|보내|잡아|부탁|해 ?[주줘]))",
    re.I,
)
_NEW_VALUE = Pattern(
    r"(?<!transfer)(?<!payment) to (?!change|modify|update|edit|amend|move|reschedule|correct|cancel|make).*"
    r"|\S+로(?= )",
    re.I,
)
_ORDINALS = (
    (0, Pattern(r"\b(?:first|1st|earliest) (?!of)|첫 ?번째|처음", re.I)),
    (1, Pattern(r"\b(?:second|2nd) (?!of)|두 ?번째", re.I)),
    (2, Pattern(r"\b(?:third|3rd) (?!of)|세 ?번째", re.I)),
    (-1, Pattern(r"\b(?:last|latest) |마지막|방금", re.I)),
    (-2, Pattern(r"\b(?:previous|earlier|other) |이전|아까", re.I)),
)


@lru_cache(maxsize=64)
def _requests(form: Form) -> tuple[tuple[Move, Pattern], ...]:
    """Each move that names a request, with its words. A request is also called by the form's own names."""
    names = {word for name in (form.name, *form.tasks) for word in name_words(name) if len(word) > 2}
    names |= vocabulary(form).subject
    names -= {word for slot in form.slots.values() for word in name_words(slot.name)}
    thing = "|".join([_THINGS, *map(re.escape, sorted(names))])
    which = rf"(?:it|that|this|(?:the|my|our|that|this) (?:[\w$₩'-]+ ){{0,3}}?(?:{thing}|one))\b"
    another = (
        rf"\b(?:another|one more|a new|a second|new) (?:one|{thing})\b|\b(?:another"
        r"|one more)(?=\W*(?:please\W*)?$)"
        r"|\b(?:another|one more)(?= (?:for|on|to|at)\b)|(?<=book )another|(?<=send )another|(?<=pay )another"
        r"|(?<=transfer )another"
        rf"|(?:^|(?<=[에도로테고] )|(?:{_KO_THINGS}|자리|테이블)[을를]? ?)"
        r"(?:하나|한 ?[건번]) ?더(?: ?(?:할게요?|할래요?"
        r"|해 ?(?:줘요?|주세요)))?"
        rf"|(?<![가-힣])(?:새|새로운|새로|다른|추가|추가로|또) (?:{_KO_THINGS})|(?<![가-힣])또 (?=보내)"
    )
    change = (
        rf"\b(?:change|modify|update|edit|amend|move|reschedule|correct) {which}|\bmake a change\b"
        r"|\breschedule\b"
        r"|\b(?:change|modify|update|amend)(?= (?:the|my|to) )|바꿀 수 있"
        rf"|(?:변경|수정)(?:{_DO}|하고 싶\S*|할래요?|이요|(?=\W*$))|바꿔{_GIVE}?|바꿀(?:게요?|래요?)"
        r"|바꾸고 싶\S*|(?:변경|수정) ?(?:가능|부탁|할 수)"
    )
    cancel = (
        r"(?<=to )cancel(?=\W*(?:please\W*)?$)|취소 ?(?:가능|할 수 있)|"
        rf"\b(?:cancel|call off|withdraw|delete) {which}|\bcancel (?:{thing})\b"
        r"|^\W*(?:please )?cancel(?=\W*(?:please\W*)?$)"
        rf"|취소(?:{_DO}|하고 싶\S*|할래요?|요|(?=\W*$)| ?부탁)"
    )
    return (
        ("cancel", Pattern(cancel, re.I)),
        ("another", Pattern(another, re.I)),
        ("change", Pattern(change, re.I)),
    )


def read_move(turn: Utterance, form: Form) -> Move | None:
    """None unless some request is finished or has been read back."""
    standing, text = turn.standing, turn.text.replace("’", "'").strip()
    if standing is None or len(text) > _LONGEST:
        return "hedge" if standing and standing.shown else None
    if standing.shown:
        if _HEDGE.search(text):
            return "hedge"
        if _is_yes(text, to_cancelling=is_cancelling(standing.shown)):
            return "yes"
        if _is_made_of(text, _DISSENT):
            return "no"
    if standing.agreed and _KEEP.search(text):
        return "keep"
    if not (standing.shown or standing.agreed or standing.target):
        return None
    if turn.offered or not words.NEW_ONE.search(text):
        # Beside an offer or a search, "another one" asks for an alternative.
        return None if (move := asked_of_request(text, form)) == "another" else move
    return asked_of_request(text, form) or (
        "another" if standing.finished and _is_one_more(turn, form) else None
    )


def asked_of_request(text: str, form: Form) -> Move | None:
    for move, pattern in _requests(form) if len(text) <= _LONGEST else ():
        match = pattern.search(text)
        # "콜라 하나 더" asks for one more of an item, not for another request.
        if match and move == "another" and names_item(text, form) and not _REQUEST.search(text):
            continue
        if match and not (
            _NOT_ASKING.search(text[: match.start()]) or _KO_NOT_ASKING.match(text, match.end())
        ):
            return move
    return None


def without_move(turn: Utterance, form: Form, move: Move | None) -> Utterance:
    """What is left to read for values: the "one" of "another one" is no count."""
    if move != "another":
        return turn
    text = dict(_requests(form))[move].sub(" ", turn.text)
    text = re.sub(r"^\W*(?:and )?one (?=for|on|at|to)", "", _TOO.sub("", text), flags=re.I)
    return turn.model_copy(update={"text": " ".join(text.split()), "facts": {}})


def cancelling_token(token: str) -> str:
    return f"cancel-{token}"


def is_cancelling(token: str) -> bool:
    return token.startswith(cancelling_token(""))


def request_meant(turn: Utterance, form: Form, requests: Sequence[Terms]) -> Terms | None:
    """Of the finished requests, the one that the words single out by its place, its values or its task."""
    # In "move my Friday booking to Sunday", only Friday says which.
    naming = _NEW_VALUE.sub(" ", turn.text).casefold()
    for index, pattern in _ORDINALS:
        if pattern.search(naming) and -len(requests) <= index < len(requests):
            return requests[index]
    commands = read_commands(Utterance(text=naming, at=turn.at), form, checked=False)
    said = [value for each in commands for value in (each.value, *each.alternatives) if value is not None]

    def mentions(request: Terms) -> int:
        values = (None if request.task == turn.during else request.task, *request.values.values())
        return sum(
            value in said or (isinstance(value, str) and _has_word(naming, value.casefold()))
            for value in values
        )

    scores = [mentions(each) for each in requests]
    if not scores or (len(scores) > 1 and min(scores) == max(scores)) or not max(scores):
        return None
    return max(zip(scores, requests, strict=True), key=lambda pair: (pair[0], pair[1].scope))[1]


def _has_word(text: str, word: str) -> bool:
    return len(word) > 1 and bool(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])", text))


def _is_one_more(turn: Utterance, form: Form) -> bool:
    """ "Saturday as well" is one more request, but "olives too" adds to a list and "you too" says nothing."""
    if not _TOO.search(turn.text) or words.CORRECTION.search(turn.text):
        return False
    commands = read_commands(without_move(turn, form, "another"), with_plain_text(form), checked=False)
    slots = [form.slots[name] for each in commands for name in each.slots if name in form.slots]
    held = turn.standing.agreed.values if turn.standing and turn.standing.agreed else {}
    return any(slot.name in held and not slot.many for slot in slots)


def only_acknowledges(text: str) -> bool:
    """ "Thanks" and "ok" ask for nothing."""
    return len(text) <= _LONGEST and _is_made_of(text.strip(), _ASSENT, _CONTENT, _CARRY_OUT, _POLITE)


def _is_yes(text: str, *, to_cancelling: bool) -> bool:
    if _UNFINISHED.search(text):
        return False
    if not to_cancelling:
        return _is_made_of(text, _ASSENT, _CONTENT, _AS_IT_IS, _CARRY_OUT)
    may_keep_it = re.search("[그이]대로", text) and "취소" not in text
    return not may_keep_it and _is_made_of(text, _ASSENT, _CALL_OFF, beside=(_CONTENT,))


def _is_made_of(text: str, *answers: Pattern, beside: tuple[Pattern, ...] = ()) -> bool:
    """Whether the text is at least one of these answers, with nothing else but courtesy and `beside`."""
    reached = {0: False}
    edges = sorted({len(text), *(edge for gap in _GAP.finditer(text) for edge in gap.span())})
    for start in (0, *edges):
        for end in (each for each in edges if start in reached and start < each <= start + 60):
            is_answer = any(each.fullmatch(text, start, end) for each in answers)
            if is_answer or any(each.fullmatch(text, start, end) for each in (_GAP, _POLITE, *beside)):
                reached[end] = reached.get(end, False) or reached[start] or is_answer
    return reached.get(len(text), False) and ".." not in text
