"""Which operation the words ask for. English begins with its verb and Korean ends with it."""

import re
from typing import NamedTuple

from lineage.nodes.patterns import Pattern
from lineage.pipelines.builtin.schedule.phrases import ASKING, COMMANDING, POLITE, either
from lineage.pipelines.builtin.schedule.remainder import Remainder

_AFTER_A_KIND = "|".join(
    f"(?<={word}{gap})"
    for word in ("일정", "스케줄", "할 일", "할일", "알림", "목록", "번", "는지")
    for gap in (" ", " 좀 ", "을 ", "를 ")
)
_LISTABLE = r"me|my|all|every\w+|the|#|\d|id|item|schedule|to-?do|task|reminder|event|detail|what"
_ENGLISH = {
    "delete": r"delete|remove|cancel|clear|erase|wipe(?: out)?|get rid of|drop(?= #| (?:id|item|schedule))",
    "update": r"update|change|move|reschedule|rename|edit|push|postpone|shift|make(?= it| that| #)"
    r"|call it|name it|set(?= #| it| the (?:time|date|title))",
    "list": rf"(?:get|view|open|check|tell|see|give)(?: me)?(?= *$| (?:{_LISTABLE}|today|tomorrow|this|next))"
    r"|(?:show|list|display|find|search(?: for)?|look up)(?: me)?|(?:do|will) i have|(?:is|are) there"
    r"|(?:what|when)(?:'s| is| are)?(?: on| in)?|am i(?: free| busy)?|any(?:thing)?(?=.*\?)",
    "save": r"(?:remind me|don't (?:let me )?forget)(?: to| about| of| that)?|save|add|create|book|put"
    r"|schedule|set(?: up)?|register|note(?: down)?|record|pencil in|remember(?: to)?"
    r"|(?:new|make)(?= (?:an? )?(?:event|schedule|task|to-?do|reminder))",
}
_KOREAN = {
    "delete": r"삭제|제거|취소|지워|지우|지울|없애|없앨|비워|(?<!\S)빼",
    "update": r"수정|변경|바꿔|바꾸|바꿀|옮겨|옮기|옮길|미뤄|미루|연기|당겨|고쳐",
    "list": rf"보여|조회|검색|찾아|(?:{_AFTER_A_KIND})(?:알려|확인|말해|보|볼)|목록|리스트|상세",
    "save": r"저장|추가|등록|기록|메모|설정|생성|입력|리마인드|기억|잡아|넣어|만들어|적어|맞춰|알려"
    r"|예약(?=\s?해)",
}
_KOREAN_QUESTION = (
    r"(?:(?:뭐|뭐가|뭐 뭐) ?(?:있|하|해)|뭐[야지예였]|어떻게 [돼되]|언제[야지예였]|있(?=[가-힣]*\?))"
    r"[가-힣]{0,3}\W*$"
)
_LEADING = [(task, either(rf"{POLITE}(?:{words})(?![\w'-])")) for task, words in _ENGLISH.items()]
_CLOSING = [(task, either(rf"(?:{words}){COMMANDING}")) for task, words in _KOREAN.items()]
_CLOSING.append(("list", either(_KOREAN_QUESTION)))
_MOVED = r"(?:moved|changed|rescheduled|postponed|pushed|shifted|switched|bumped|delayed|brought|put off)"
_REPORTED = either(
    r"(?<=\w{3})(?<!and)(?:(?:'s| is| are| will be| starts)? now\b(?= \w)| ?(?:-+>|→)"
    r"| is(?= .{1,40} now\W*$))",
    rf"(?<=\w)(?: (?:has|have|been|was|got|is|just)){{0,3}} {_MOVED}(?: back| up| forward)?"
    r"(?= (?:to|from|until|till|for) )",
    rf"^(?:they|s?he|we|i)(?:'ve| have| has| just)? {_MOVED}(?= .{{1,80}} to )",
    r"(?<=로 )(?:바[뀌뀜꼈꿨]|옮[겨겼김]|미[뤄뤘룸]|당[겨겼김]|밀[렸림]"
    r"|(?:변경|연기)?[됐되됨했])[가-힣]{0,4}[.!]?$",
    r"(?<=[은는] )이제(?= )",
)

REMINDING = either(r"remind|forget|리마인드|알려")
RENAMING = either(r"rename|call it|name it")
DEFERRING = either(r"reschedule|postpone|push")
"""After these, "for Friday" is the new date."""
PLAIN_SAVE = either(r"\b(?:save|add)$")


class Verb(NamedTuple):
    task: str | None = None
    words: str = ""
    language: str | None = None
    is_reported: bool = False
    """The words tell of a change, and do not ask for it."""
    start: int = 0


def take_verb(rest: Remainder) -> Verb:
    """The words between the two ends may be a title, so a verb there asks for nothing."""
    leading, closing = _first(_LEADING, rest, "en"), _first(_CLOSING, rest, "ko")
    # In "Delete old files 저장해줘" and "Save 파일 삭제", only one verb is the request; the other is title.
    is_korean = closing and (not leading or ASKING.search(closing[1][0]) or closing[0] == "save")
    chosen = closing if is_korean else leading
    if chosen is None:
        told = _REPORTED.search(rest.visible)
        return Verb("update", rest.cut(*told.span()), None, True, told.start()) if told else Verb()
    task, match, language = chosen
    return Verb(task, rest.cut(*match.span()), language)


def _first(
    verbs: list[tuple[str, Pattern]], rest: Remainder, language: str
) -> tuple[str, re.Match[str], str] | None:
    found = ((task, pattern.search(rest.visible)) for task, pattern in verbs)
    return next(((task, match, language) for task, match in found if match), None)
