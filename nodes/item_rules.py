"""What the rules see of a repeated group, and what its items still lack."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lineage.nodes.forms import Form
from lineage.nodes.forms.form import item_form
from lineage.nodes.forms.groups import groups_of, items_in, with_defaults
from lineage.nodes.values import as_amount, as_text
from lineage.rules.syntax import INT_MAX, INT_MIN, Row


def item_rows(form: Form, request: str, values: Mapping[str, Any]) -> Iterator[tuple[str, Row]]:
    """Rows by relation. Items have their defaults here, so that a sum of counts misses none."""
    filled = with_defaults(form, values)
    for group in groups_of(form):
        items = items_in(filled.get(group.name))
        if items:
            yield "amount", (request, group.name, len(items))
        for position, item in enumerate(items):
            for name, held in item.items():
                part = f"{group.name}.{name}"
                for value in held if isinstance(held, list) else [held]:
                    yield "present", (request, part, as_text(value))
                    yield "item", (request, part, position, as_text(value))
                    if (amount := as_amount(value)) is not None:
                        yield "item_amount", (request, part, position, max(INT_MIN, min(amount, INT_MAX)))


def with_missing_parts(
    form: Form, values: Mapping[str, Any], missing: set[str], lacks: Callable[[Form, Any], tuple[str, ...]]
) -> Iterator[str]:
    """What is missing, in the form's order. `lacks` asks the rules about one item, as a form of its own."""
    for name, slot in form.slots.items():
        items = items_in(values.get(name)) if slot.slots else []
        for position, item in enumerate(items):
            yield from (f"{name}[{position}].{part}" for part in lacks(item_form(form, name), item))
        if name in missing or 0 < len(items) < (slot.min or 0):
            yield name
