"""The sentences of a reply, in English and Korean."""

import re

from lineage.nodes.forms import Slot
from lineage.nodes.forms.slot import example_of
from lineage.nodes.values import ANY, Value, place_name, show

# {name:을} is the value followed by whichever form of that particle it takes.
_SENTENCES = {
    "noted": ("Got it. {facts}.", "확인했어요. {facts}."),
    "cleared": ("I've cleared the {label}.", "{label:은} 지웠어요."),
    "task": ("I'll help with that: {task}.", "{task} 요청을 도와드릴게요."),
    "new_request": ("Starting a new request.", "새 요청을 시작할게요."),
    "cancel": ("I've cancelled that request.", "요청을 취소했어요."),
    "refuse": ("All right.", "알겠어요."),
    "unheard": ("I didn't find anything new in that.", "새로 반영할 내용은 찾지 못했어요."),
    "done": ("That's everything I need.", "필요한 내용을 모두 확인했어요."),
    "open": ("What can I do for you?", "무엇을 도와드릴까요?"),
    "which_task": ("What would you like to do: {options}?", "{options} 중 무엇을 도와드릴까요?"),
    "ask": ("Could you tell me the {label}?", "{label:을} 알려 주시겠어요?"),
    "ask_count": ("How many {label}?", "{label:을} 알려 주시겠어요?"),
    "ask_bool": ("{label}: yes or no?", "{label:을} 예 또는 아니요로 알려 주시겠어요?"),
    "rest": ("After that I still need: {labels}.", "그다음에는 {labels}도 여쭤볼게요."),
    "choices": ("You can choose {options}.", "{options} 중에서 골라 주세요."),
    "example": ('For example: "{example}".', '예를 들면 "{example}"처럼 말씀해 주세요.'),
    "offer": ("Did you mean {options} for the {label}?", "{label:이} {options} 맞나요?"),
    "offers": ("Which did you mean for the {label}: {options}?", "{label:은} {options} 중 어느 쪽인가요?"),
    "or_slot": ("Or for the {label}?", "아니면 {label}인가요?"),
    "type": ("I can't use {words} as the {label}.", "{words:은} {label:으로} 쓸 수 없어요."),
    "too_small": ("For the {label}, I need at least {least}.", "{label:은} {least} 이상이어야 해요."),
    "too_large": ("For the {label}, I can take at most {most}.", "{label:은} {most} 이하여야 해요."),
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
_EXAMPLES = {
    "int": ("3", "3"),
    "number": ("2.5", "2.5"),
    "money": ("$500", "50만원"),
    "duration": ("3 days", "3일"),
    "date": ("March 14", "3월 14일"),
    "time": ("3:30 pm", "오후 3시 30분"),
    "email": ("name@example.com", "name@example.com"),
    "phone": ("202-555-0143", "010-1234-5678"),
    "place": ("Lisbon", "리스본"),
    "bool": ("yes", "예"),
}
_AFTER_VOWEL = {"은": "는", "이": "가", "을": "를", "으로": "로", "과": "와"}
_FIELD = re.compile(r"\{(\w+)(?::(\w+))?\}")
_RIEUL = 8


def sentence(key: str, language: str, **fields: str) -> str:
    template = _SENTENCES[key][language == "ko"]
    text = _FIELD.sub(lambda match: with_particle(fields[match[1]], match[2]), template)
    return text[:1].upper() + text[1:]


def with_particle(word: str, particle: str | None) -> str:
    """The word with the form of a Korean particle that its last sound takes."""
    if not particle:
        return word
    last = re.sub(r"\s*\([^)]*\)\W*$|\W+$", "", word)[-1:]
    last = "영일이삼사오육칠팔구"[int(last)] if last.isdecimal() else last
    if not "가" <= last <= "힣":
        # Spelling does not tell how a foreign word ends when spoken.
        return f"{word}(으)로" if particle == "으로" else f"{word}{particle}({_AFTER_VOWEL[particle]})"
    final = (ord(last) - ord("가")) % 28
    return word + (
        _AFTER_VOWEL[particle] if not final or (final == _RIEUL and particle == "으로") else particle
    )


def describe(value: Value, language: str, slot: Slot | None = None) -> str:
    """A value as a reply words it. Given its slot, choices and places are named in the language too."""
    if slot is None or value is ANY:
        return show(value, language)
    if isinstance(value, list) and value:
        return ", ".join(describe(item, language, slot) for item in value)
    if isinstance(value, str) and slot.type == "choice":
        return slot.choice_label(value, language)
    if isinstance(value, str) and slot.type == "place":
        return place_name(value, language)
    return show(value, language)


def either(options: list[str], language: str) -> str:
    if language == "ko" or len(options) < 2:
        return ", ".join(options)
    return f"{', '.join(options[:-1])} or {options[-1]}"


def reason(problem: str, words: str, slot: Slot, language: str) -> str:
    """Why the words are no value for the slot."""
    unbounded = problem == "too_large" and slot.max is None
    return sentence(
        "type" if problem not in _SENTENCES or unbounded else problem,
        language,
        words=f'"{words if len(words) < 60 else words[:57] + "..."}"',
        label=slot.label(language),
        least=show(slot.min or 0, language),
        most=show(slot.max or 0, language),
    )


def help_for(slot: Slot, language: str) -> str:
    """The slot's choices, or an example of an answer."""
    if slot.choices:
        options = [slot.choice_label(key, language) for key in list(slot.choices)[:20]]
        return sentence("choices", language, options=either(options, language))
    example = example_of(slot, language) or _EXAMPLES.get(slot.type, ("", ""))[language == "ko"]
    if slot.type in ("int", "number") and not example_of(slot, language):
        example = next(
            (show(bound, language) for bound in (slot.min, slot.max) if bound is not None), example
        )
    return sentence("example", language, example=example or f"{slot.label(language)}: ...")
