"""The stock phrases of a reply, by name, in English and Korean. A form's `phrases` replaces any of them."""

import re

from lineage.base.document import Element
from lineage.errors import suggest

# {name:을} is the value followed by whichever form of that Korean particle it takes.
PLACEHOLDER = re.compile(r"\{([^{}:]+)(?::([^{}]*))?\}")
AFTER_VOWEL = {"은": "는", "이": "가", "을": "를", "으로": "로", "과": "와"}
PARTICLES = {form: first for first, second in AFTER_VOWEL.items() for form in (first, second)}

PHRASES: dict[str, tuple[str, str]] = {
    "noted": ("Got it: {facts}.", "{facts} 확인했어요."),
    "fact": ("{value} for the {label}", "{label} {value}"),
    "fact_count": ("{value} {label}", "{label} {value}"),
    "fact_bool": ("{value} to {label}", "{label} ({value})"),
    "understood": ("Sure.", "네, 알겠어요."),
    "cleared": ("I've cleared the {label}.", "{label:은} 지웠어요."),
    "task": ("I'll help with that: {task}.", "{task} 요청을 도와드릴게요."),
    "new_request": ("Starting a new request.", "새 요청을 시작할게요."),
    "cancel": ("I've cancelled that request.", "요청을 취소했어요."),
    "refuse": ("All right.", "알겠어요."),
    "unheard": ("Sorry, I didn't catch that.", "죄송해요, 잘 알아듣지 못했어요."),
    "done": ("That's everything I need.", "필요한 내용을 모두 확인했어요."),
    "read_back": ("Here is what I have:", "요청하신 내용이에요."),
    "change_read_back": ("With the change, it would be:", "변경하면 이렇게 돼요."),
    "confirm": ("Shall I go ahead?", "이대로 진행할까요?"),
    "needs_yes": (
        "Shall I go ahead? Say yes, or tell me what to change.",
        '이대로 진행할까요? "네"라고 하시거나 바꿀 내용을 말씀해 주세요.',
    ),
    "what_to_change": ("What would you like to change?", "어떤 내용을 바꿀까요?"),
    "cancel_read_back": ("This is the one to cancel:", "취소하실 요청이에요."),
    "cancel_confirm": ("Shall I cancel it?", "취소할까요?"),
    "confirmed": ("That's confirmed.", "확정했어요."),
    "sealed": (
        "I've left your request as it is. You can ask me to change it, to cancel it, or for another one.",
        "확정하신 요청은 그대로 두었어요. 변경이나 취소, 새 요청이 필요하시면 말씀해 주세요.",
    ),
    "kept": ("All right, it stays as it was.", "알겠어요. 원래대로 둘게요."),
    "one_at_a_time": ("Let's settle this one first.", "이 요청부터 마무리할게요."),
    "revisited": ("That changes an earlier request.", "이전 요청의 내용이 달라졌어요."),
    "resuming": ("Back to your other request.", "하던 요청을 이어서 할게요."),
    "still_open": (
        "Your other request is still open. Shall we go on with it?",
        "하던 요청이 남아 있어요. 이어서 할까요?",
    ),
    "left_out": (
        'Your earlier message "{words}" did not go through, so I have left it out.',
        '앞서 보내신 "{words}" 메시지는 처리하지 못해 반영하지 않았어요.',
    ),
    "anything_else": ("Is there anything else?", "더 필요한 것이 있으신가요?"),
    "not_worked_out": ("I can't work that out right now.", "지금은 요청을 준비할 수 없어요."),
    "applied": ("Done.", "완료했어요."),
    "receipt": ("Done. Your reference is {receipt}.", "완료했어요. 접수 번호: {receipt}"),
    "effect_waiting": ("It is waiting for approval.", "승인을 기다리고 있어요."),
    "effect_pending": (
        "It failed to go through, and will be tried again.",
        "처리에 실패해서 다시 시도할 예정이에요.",
    ),
    "effect_unknown": (
        "I can't tell whether it went through, so someone has to check.",
        "처리 여부를 알 수 없어서 담당자의 확인이 필요해요.",
    ),
    "effect_conflict": (
        "It failed, because the record has been changed elsewhere.",
        "다른 곳에서 내용이 바뀌어서 처리에 실패했어요.",
    ),
    "not_withdrawn": (
        "I haven't been able to take it back yet, and will try again.",
        "아직 철회하지 못해서 다시 시도할 예정이에요.",
    ),
    "irreversible": ("It has already gone out, and can't be taken back.", "이미 처리되어 되돌릴 수 없어요."),
    "earlier_request": ("About your earlier request: {news}", "이전 요청은 {news}"),
    "open": ("What can I do for you?", "무엇을 도와드릴까요?"),
    "which_task": ("What would you like to do: {options}?", "{options} 중 무엇을 도와드릴까요?"),
    "ask": ("Could you tell me the {label}?", "{label:을} 알려 주시겠어요?"),
    "ask_count": ("How many {label}?", "{label:을} 알려 주시겠어요?"),
    "ask_bool": ("{label}: yes or no?", "{label:을} 예 또는 아니요로 알려 주시겠어요?"),
    "ask_items": ("What would you like?", "무엇으로 하시겠어요?"),
    "offer_items": ("Did you mean {options}?", "{options} 맞나요?"),
    "rejected": ("I can't accept that for the {label}.", "말씀하신 {label:으로}는 진행할 수 없어요."),
    "rejected_request": ("I can't accept the request as it is.", "이대로는 진행할 수 없어요."),
    "at_least": ("The least is {least}.", "{least}부터 가능해요."),
    "at_most": ("The most is {most}.", "{most}까지 가능해요."),
    "yes_or_no": ("You can say yes or no.", "예 또는 아니요로 답해 주세요."),
    "ways_on": (
        "You can keep it as it is, tell me what to change, or cancel.",
        "이대로 하시거나, 바꿀 내용을 말씀하시거나, 취소하실 수 있어요.",
    ),
    "why_required": (
        "I need the {label} to complete your request.",
        "요청을 처리하려면 {label:이} 필요해요.",
    ),
    "why_because": (
        "I need the {label} because you said {facts}.",
        "{facts:으로} 말씀하셔서 {label:이} 필요해요.",
    ),
    "why_looked_up": (
        "I need the {label} because of what our records show for {facts}.",
        "{facts} 조회 결과에 따라 {label:이} 필요해요.",
    ),
    "why_optional": ("The {label} is optional.", "{label:은} 말씀하지 않으셔도 돼요."),
    "why_checking": ("I ask so that I do just what you want.", "원하시는 대로 처리하려고 여쭤보는 거예요."),
    "so_far": ("So far I have {facts}.", "지금까지 말씀하신 내용은 {facts}입니다."),
    "nothing_yet": ("I have nothing yet.", "아직 말씀하신 내용이 없어요."),
    "skipped": ("All right, we'll leave that.", "네, 넘어갈게요."),
    "cannot_skip": ("I can't go on without the {label}.", "{label:은} 꼭 필요해서 건너뛸 수 없어요."),
    "nothing_to_skip": ("There is nothing to skip here.", "지금은 건너뛸 질문이 없어요."),
    "back": ("Let's go back to the {label}.", "{label:을} 다시 여쭤볼게요."),
    "undone": ("I've taken back the last change.", "마지막 변경을 되돌렸어요."),
    "cannot_go_back": ("There is no answer to go back to.", "되돌릴 답변이 없어요."),
    "handoff": ("I'll ask for a person to help you.", "상담원 연결을 요청할게요."),
    "way_out": (
        'If you prefer, ask for a person, or say "cancel" to stop.',
        '어려우시면 상담원 연결을 요청하시거나 "취소"라고 말씀해 주세요.',
    ),
    "choices": ("You can choose {options}.", "{options} 중에서 골라 주세요."),
    "example": ('For example: "{example}".', '예를 들면 "{example}"처럼 말씀해 주세요.'),
    "offer": ("Did you mean {options} for the {label}?", "{label:이} {options} 맞나요?"),
    "offers": ("Which did you mean for the {label}: {options}?", "{label:은} {options} 중 어느 쪽인가요?"),
    "or_slot": ("Or for the {label}?", "아니면 {label}인가요?"),
    "type": ("I can't use {words} as the {label}.", "{words:은} {label:으로} 쓸 수 없어요."),
    "too_small": ("For the {label}, I need at least {least}.", "{label:은} {least} 이상이어야 해요."),
    "too_large": ("For the {label}, I can take at most {most}.", "{label:은} {most} 이하여야 해요."),
    "too_early": ("The {label} can't be earlier than {least}.", "{label:은} {least}부터 가능해요."),
    "too_late": ("The {label} can't be later than {most}.", "{label:은} {most}까지 가능해요."),
    "other_currency": (
        "I can only take the {label} in {currency}.",
        "{label:은} {currency:으로}만 받을 수 있어요.",
    ),
    "pattern": ("{words} doesn't look like a valid {label}.", "{words:은} {label} 형식에 맞지 않아요."),
    "needs_time": ("What time on {day}?", "{day} 몇 시인가요?"),
    "needs_day": ("Which day, at {time}?", "어느 날 {time}인가요?"),
    "needs_both": (
        "For the {label}, I need a day and a time together.",
        "{label:은} 날짜와 시각을 함께 말씀해 주세요.",
    ),
    "not_needed": ("The {label} isn't needed for this.", "이 경우에는 {label:이} 필요 없어요."),
    "choice": ("{words} is not a choice for the {label}.", "{words:은} {label}의 선택지에 없어요."),
    "cannot_adjust": ("I can't change the {label} by {words}.", "{label:을} {words}만큼 바꿀 수 없어요."),
    "bad_email": ("{words} is not an email address.", "{words:은} 올바른 이메일 주소가 아니에요."),
    "bad_phone": ("{words} is not a phone number.", "{words:은} 올바른 전화번호가 아니에요."),
    "bad_range": ("The range {words} ends below its start.", "{words:은} 범위의 끝이 시작보다 작아요."),
    "nights_mismatch": (
        "The nights and days in {words} don't match.",
        "{words:은} 숙박 수와 일수가 맞지 않아요.",
    ),
    "no_length": ("{words} is no time at all.", "{words:은} 기간이 될 수 없어요."),
    "other_zone": (
        "I can't convert {words} from another time zone, so I need your local time.",
        "{words:은} 다른 시간대라서 바꿀 수 없어요. 지금 계신 곳의 시각으로 말씀해 주세요.",
    ),
    "no_such_date": ("There is no such date as {words}.", "{words:은} 없는 날짜예요."),
    "no_such_time": ("There is no such time as {words}.", "{words:은} 없는 시각이에요."),
    "not_whole": ("For the {label}, I need a whole number.", "{label:은} 정수여야 해요."),
    "weekday_mismatch": (
        "The weekday and date in {words} don't match.",
        "{words:은} 날짜와 요일이 맞지 않아요.",
    ),
}


def check_phrase(name: str, element: Element) -> None:
    """A form's replacement, one text or one for each language, uses only the placeholders of its phrase."""
    if name not in PHRASES:
        raise element.error(f"there is no phrase {name!r}.{suggest(name, PHRASES)}")
    known = list(dict.fromkeys(match[1] for text in PHRASES[name] for match in PLACEHOLDER.finditer(text)))
    for text in element.value.values() if isinstance(element.value, dict) else [element]:
        for match in PLACEHOLDER.finditer(text.text(f"the phrase {name!r}")):
            if match[1] not in known:
                listed = ", ".join(f"{{{each}}}" for each in known) or "none"
                raise text.error(f"the phrase {name!r} has no placeholder {match[0]}. It has {listed}.")
            if match[2] is not None and match[2] not in PARTICLES:
                raise text.error(f"in {match[0]}, the colon takes one of {', '.join(PARTICLES)}.")
