"""How the items of a repeated group are worded, and their parts asked for."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from lineage.nodes.forms import Form, Slot
from lineage.nodes.forms.groups import count_of, groups_of, head_of, items_in, renamed
from lineage.nodes.forms.slot import in_language, own_question
from lineage.nodes.labels import label_of
from lineage.nodes.phrases import PHRASES
from lineage.nodes.values.types import ANY, Item, Value

Describe = Callable[[Value, str, Slot], str]
_ORDINALS = (
    ("first", "second", "third", "fourth", "fifth"),
    ("첫 번째", "두 번째", "세 번째", "네 번째", "다섯 번째"),
)


def show_items(group: Slot, items: list[Item], language: str, describe: Describe) -> str:
    """ "2 pizzas (large), 1 cola", "피자(라지) 2개, 콜라 1개"."""
    return ", ".join(_show(group, item, language, describe) for item in items)


def _show(group: Slot, item: Item, language: str, describe: Describe) -> str:
    head, counter = head_of(group), count_of(group)
    count = item.get(counter.name, counter.default) if counter else None
    name = describe(item[head.name], language, head) if head.name in item else _bare(language)
    details = ", ".join(
        _detail(part, item[part.name], language, describe)
        for part in group.slots.values()
        if part.name in item and part is not head and part is not counter
    )
    if language == "ko":
        return (
            name + (f"({details})" if details else "") + (f" {count:,}개" if isinstance(count, int) else "")
        )
    if isinstance(count, int):
        name = f"{count:,} {name if count == 1 else _plural(name)}" if head.choices else f"{count:,} × {name}"
    return name + (f" ({details})" if details else "")


def _bare(language: str) -> str:
    return "항목" if language == "ko" else "item"


def _detail(part: Slot, value: Value, language: str, describe: Describe) -> str:
    shown = describe(value, language, part)
    stands_alone = part.choices and value is not ANY and value != [] and shown[:1].isalpha()
    return shown if stands_alone else f"{label_of(part, language)}: {shown}"


def _plural(name: str) -> str:
    if not re.search(r"[a-rt-z]$|ss$", name) or re.search(r" (?:of|and|with) ", name):
        return name
    if re.search(r"[^aeiou]y$", name):
        return f"{name[:-1]}ies"
    return name + ("es" if re.search(r"(?:ss|x|ch|sh)$", name) else "s")


def with_parts(form: Form, values: Mapping[str, Any], language: str, describe: Describe) -> Form:
    """The form with a slot for each address that can be asked about, such as `items[0].size`."""
    slots = dict(form.slots)
    stock = in_language(form.phrases.get("ask_items", {}), language) or PHRASES["ask_items"][language == "ko"]
    for group in groups_of(form):
        head, items = head_of(group), items_in(values.get(group.name))
        if not group.questions and "{" not in "".join(head.questions.values()):
            slots[group.name] = group = replace(group, questions=head.questions)
        # Words that fit no part add no item, so what is asked again is the group's own question.
        again = {language: own_question(group, language) or stock}
        for name, part in group.slots.items():
            slots[f"{group.name}.{name}"] = renamed(part, f"{group.name}.{name}", questions=again)
        for n, (item, called) in enumerate(zip(items, _names(group, items, language, describe), strict=True)):
            for name, part in group.slots.items():
                address = f"{group.name}[{n}].{name}"
                slots[address] = renamed(
                    part, address, **_worded(part, group, item, called, language, describe)
                )
    return replace(form, slots=slots) if len(slots) > len(form.slots) else form


def _names(group: Slot, items: list[Item], language: str, describe: Describe) -> list[str]:
    """What to call each item in a question: "pizza", or "second pizza" if there are several."""
    head, seen = head_of(group), dict[str, int]()
    bare = _bare(language)
    names = [describe(item[head.name], language, head) if head.name in item else bare for item in items]
    called = []
    for name in names:
        seen[name] = n = seen.get(name, 0) + 1
        ordinals = _ORDINALS[language == "ko"]
        numbered = f"{ordinals[n - 1]} {name}" if n <= len(ordinals) else f"{name} #{n}"
        called.append(numbered if names.count(name) > 1 or name == bare else name)
    return called


def _worded(
    part: Slot, group: Slot, item: Item, called: str, language: str, describe: Describe
) -> dict[str, Any]:
    """The part's label and question, saying which item they are about."""
    label, head = label_of(part, language), head_of(group)
    article = "" if not head.choices and called[:1].isupper() else "the "
    labels = {language: f"{called} {label}" if language == "ko" else f"{label} for {article}{called}"}
    if not (question := own_question(part, language)):
        return {"labels": labels, "questions": {}}

    def value(match: re.Match[str]) -> str:
        if match[1] not in item:
            return match[0]
        return called if match[1] == head.name else describe(item[match[1]], language, group.slots[match[1]])

    filled = re.sub(r"\{([^{}]+)\}", value, question)
    if filled == question and part is not head:
        filled = f"{called}: {question}" if language == "ko" else f"For {article}{called}: {question}"
    return {"labels": labels, "questions": {language: filled}}
