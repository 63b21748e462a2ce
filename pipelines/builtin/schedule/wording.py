"""What the schedule says: its questions, and its account of the ledger. No model words either."""

import datetime as dt
from collections.abc import Iterable

from lineage.model import Model
from lineage.nodes.completeness import Violation
from lineage.nodes.forms import Form
from lineage.nodes.forms.slot import own_question
from lineage.nodes.question import Question, question
from lineage.nodes.state import Doubt
from lineage.nodes.values import show
from lineage.pipelines.builtin.schedule.guard import FORM, Found
from lineage.pipelines.builtin.schedule.items import Item, Receipt, Request, Selection, Written
from lineage.pipelines.builtin.schedule.requests import CONFIRMATION
from lineage.store.ledger import Effect

_MOST_SHOWN = 10
_SENTENCES = {
    "open": (
        "I can save, list, change and delete schedules, to-dos and reminders. What would you like?",
        "일정, 할 일, 알림을 저장하거나 조회, 수정, 삭제할 수 있어요. 무엇을 도와드릴까요?",
    ),
    "unheard": (
        'I didn\'t find a request in that. Try "Save dentist tomorrow at 10" or "Show my schedule".',
        '요청을 알아듣지 못했어요. "내일 10시 치과 저장해줘"나 "내 일정 보여줘"처럼 말씀해 주세요.',
    ),
    "unsure": (
        'I\'m not sure that is a request, so I did nothing. Say it plainly, as in "Delete #3", '
        'or look with "Show my schedule".',
        '요청인지 확실하지 않아 그대로 두었어요. "3번 삭제해줘"처럼 말씀하시거나 '
        '"내 일정 보여줘"로 확인해 주세요.',
    ),
    "welcome": ("You're welcome.", "천만에요."),
    "anything_else": ("Is there anything else?", "더 필요한 것이 있으면 말씀해 주세요."),
    "untouched": ("All right. I've left everything as it is.", "네, 그대로 두었어요."),
    "dropped": ("All right, I've dropped that. Everything is as it was.", "네, 그만두고 그대로 두었어요."),
    "no_write": ("That changed nothing in the schedule.", "일정에서 바뀐 것은 없어요."),
    "cancelled": ("I've cancelled that request.", "요청을 취소했어요."),
    "delete_date": (
        "To delete, I need a date, or an id such as #3. Which date?",
        '삭제하려면 날짜나 "3번" 같은 번호가 필요해요. 어느 날짜인가요?',
    ),
    "confirm": ("This will delete {count} in all. Go ahead?", "모두 {count}을 삭제할까요?"),
    "confirm_save": ("Shall I save this?", "이대로 저장할까요?"),
    "confirm_update": ("Shall I make this change?", "이대로 변경할까요?"),
    "repeats": (
        "I can't repeat an item: each has a single date. Which date?",
        "반복 일정은 지원하지 않아요. 날짜 하나만 정할 수 있어요. 어느 날짜인가요?",
    ),
    "unknown_id": ("{ids} is unknown: there is no such item.", "{ids} 항목은 없어요. 알 수 없는 번호예요."),
    "which": ("Which id do you mean?", "몇 번인가요?"),
    "no_match": ("I found nothing that matches.", "조건에 맞는 항목이 없어요."),
    "several": ("{count} match:", "해당하는 항목이 {count} 있어요."),
    "unreadable": (
        "The database is locked, so I could not look. Please say it again.",
        "데이터베이스가 잠겨 있어 찾아보지 못했어요. 다시 말씀해 주세요.",
    ),
    "backwards": (
        "The last date is before the first. Until when?",
        "마지막 날짜가 첫 날짜보다 빨라요. 언제까지인가요?",
    ),
    "none_found": (
        "I found no {things}{scope}, so nothing is deleted.",
        "{scope}{things}이 없어서 그대로 두었어요.",
    ),
    "listed": ("You have {count}{scope}:", "{scope}{things}이 {count} 있어요."),
    "empty": ("You have no {things}{scope}.", "{scope}{things}이 없어요."),
    "others": ("Besides, to-dos and reminders: {count}.", "그 밖에 할 일과 알림이 {count} 있어요."),
    "item": ("item", "항목"),
    "on": ("on {0}", "{0}"),
    "days": ("from {0} to {1}", "{0}부터 {1}까지"),
    "from": ("from {0}", "{0}부터"),
    "until": ("until {0}", "{0}까지"),
    "at": ("at {0}", "{0}"),
    "before": ("before {0}", "{0} 전"),
    "matching": ('matching "{0}"', '"{0}"'),
    "numbered": ("with the id {0}", "{0}"),
    "more": ("and {count} more", "외 {count}"),
    "saved": ("Saved", "저장했어요"),
    "changed": ("Changed", "변경했어요"),
    "deleted": ("Deleted", "삭제했어요"),
    "restored": ("Restored", "되돌렸어요"),
    "pending": (
        "The database write failed for {what}. {reason} Resume to try again.",
        "{what}: 데이터베이스에 쓰지 못했어요. {reason} resume으로 다시 시도할 수 있어요.",
    ),
    "conflict": (
        "There is a conflict over {what}. {reason}",
        "{what}: 충돌이 있어 그대로 두었어요. {reason}",
    ),
    "waiting": (
        "I'm waiting for approval of {what}: {reason}.",
        "{what}: 승인을 기다리고 있어요 ({reason}).",
    ),
    "withdrawn": ("a request that was taken back", "철회한 요청"),
    "edit": ("an edit", "직접 고친 요청"),
}


def say(key: str, language: str, *parts: object, **fields: object) -> str:
    return _SENTENCES[key][language == "ko"].format(*parts, **fields)


def ask(
    missing: tuple[str, ...],
    violations: tuple[Violation, ...],
    doubts: tuple[Doubt, ...],
    tries: dict[str, int],
    task: str | None,
    language: str,
    items: tuple[Item, ...],
    found: Found | None,
    form: Form,
    model: Model | None = None,
) -> Question:
    """The guard's questions are templates; only a plain one may be reworded by the model."""
    if task is None:
        return Question(text=say("open", language))
    count, shown = _count(len(items), language), _lines(items, language, _MOST_SHOWN)
    if doubts and doubts[0].slot == CONFIRMATION:
        key = "confirm" if task == "delete" else f"confirm_{task}"
        return Question(text="\n".join([*shown, say(key, language, count=count)]), asked=(CONFIRMATION,))
    if repeat := next((each for each in doubts if each.problem == "repeats"), None):
        return Question(text=say("repeats", language), asked=(repeat.slot,))
    if violations and not doubts:
        fault = next((each for each in violations if each.message == "unknown_id"), violations[0])
        lines = [say(fault.message, language, count=count, ids=_ids(found.unknown if found else ()))]
        lines += shown if fault.message == "several" else []
        lines += [say("which", language)] if fault.slot == "ids" else []
        return Question(text="\n".join(lines), asked=(fault.slot,))
    if task == "delete" and "date" in missing and not any(each.slot == "date" for each in doubts):
        return Question(text=say("delete_date", language), asked=("date",))
    if doubts and doubts[0].slot == "until" and doubts[0].problem == "type":
        return Question(text=str(own_question(form.slots["until"], language)), asked=("until",))
    return question(missing[:1], (), doubts, tries, task, language, form, model)


def listing(selection: Selection, items: tuple[Item, ...], others: int, language: str) -> list[str]:
    if selection.ids:
        unknown = Found.of(items, selection.ids).unknown
        return _lines(items, language) + ([say("unknown_id", language, ids=_ids(unknown))] if unknown else [])
    head = _about("listed" if items else "empty", selection, len(items), language)
    rest = [say("others", language, count=_count(others, language))] if others else []
    return [head, *_lines(items, language), *rest]


def account(effect: Effect, request: Request | None, language: str) -> list[str]:
    """What the ledger has of one request. Only a receipt can make this say "saved"."""
    if effect.status != "applied":
        what = (
            f'"{request.said[0]}"'
            if request and request.said
            else say("edit" if request else "withdrawn", language)
        )
        key = effect.status if effect.status in _SENTENCES else "pending"
        return [say(key, language, what=what, reason=effect.reason or "")]
    receipt = Receipt.model_validate(effect.receipt) if effect.receipt else Receipt(operation="unknown")
    if request and request.writes and request.selection and not receipt.written:
        return [_about("none_found", request.selection, 0, language)]
    groups: dict[str, list[Item]] = {}
    for written in receipt.written:
        if item := written.after or written.before:
            groups.setdefault(_verb(written, request), []).append(item)
    lines = []
    for verb, items in groups.items():
        if len(items) == 1:
            lines.append(f"{say(verb, language)}: {_line(items[0], language)}")
        else:
            lines += [
                f"{say(verb, language)}: {_count(len(items), language)}",
                *_lines(items, language, _MOST_SHOWN),
            ]
    return lines


def _verb(written: Written, request: Request | None) -> str:
    if written.after is None:
        return "deleted"
    if not (request and request.writes):
        return "restored"
    if request.details:
        return "saved" if written.before in (None, written.after) else "changed"
    return "changed" if written.after.id in {item.id for item in request.found} else "restored"


def _line(item: Item, language: str) -> str:
    times = "-".join(f"{each:%H:%M}" for each in (item.start_time, item.end_time) if each is not None)
    when = " ".join(filter(None, [show(item.date, language), times]))
    kind = FORM.slots["kind"].choice_label(item.kind, language)
    return f"#{item.id} {' '.join(item.title.splitlines())}, {when} ({kind})"


def _lines(items: Iterable[Item], language: str, most: int | None = None) -> list[str]:
    lines = [f"- {_line(item, language)}" for item in items]
    rest = len(lines[most:]) if most else 0
    return lines[:most] + ([f"- {say('more', language, count=_count(rest, language))}"] if rest else [])


def _about(key: str, selection: Selection, number: int, language: str) -> str:
    """A sentence that spells out the kind, dates and times that were understood."""
    kind = selection.kind
    thing = FORM.slots["kind"].choice_label(kind, language) if kind else say("item", language)
    parts = _scope(selection, language)
    if language == "ko":
        scope = "".join(f"{part} " for part in parts)
        return say(key, language, things=thing, count=_count(number, language), scope=scope)
    things = thing if number == 1 else f"{thing}s"
    scope = "".join(f" {part}" for part in parts)
    return say(key, language, things=things, count=f"{number} {things}", scope=scope)


def _scope(selection: Selection, language: str) -> list[str]:
    first, last = (each and show(each, language) for each in (selection.date, selection.until))
    if selection.until == dt.date.max:
        days = say("from", language, first)
    elif first and last:
        days = say("days", language, first, last)
    else:
        days = say("on", language, first) if first else say("until", language, last) if last else ""
    times = {"at": selection.time, "from": selection.after, "before": selection.before}
    parts = [
        say("numbered", language, _ids(selection.ids)) if selection.ids else "",
        days,
        *(say(key, language, f"{time:%H:%M}") for key, time in times.items() if time is not None),
        say("matching", language, selection.title) if selection.title else "",
    ]
    return [part for part in parts if part]


def _count(number: int, language: str) -> str:
    return f"{number}건" if language == "ko" else f"{number} item{'' if number == 1 else 's'}"


def _ids(ids: Iterable[int]) -> str:
    return ", ".join(f"#{number}" for number in ids)
