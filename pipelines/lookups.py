"""Checks what a form reads of its lookups: a misspelt field or value would simply never match."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from lineage.data.classes import NotData, field_types, members
from lineage.errors import DefinitionError, suggest
from lineage.nodes.completeness import WHOLE, Rejection
from lineage.nodes.forms import Form
from lineage.nodes.forms.form_rules import rules_of
from lineage.nodes.forms.rule_names import lookup_reads
from lineage.nodes.values import Duration, Money, as_text
from lineage.rules.syntax import Atom


def check_lookup_name(form: Form, name: str) -> None:
    """An imported form may have a slot with a '.', which a user could then set in a field's place."""
    if name in form.slots and form.slots[name].slots:
        raise DefinitionError(
            f"Lookup {name!r}: its fields would be taken for the parts of the group {name!r}."
        )
    if clashing := [slot for slot in form.slots if slot.startswith(f"{name}.")]:
        raise DefinitionError(f"Lookup {name!r}: its fields would be taken for the slot {clashing[0]!r}.")


def check_lookup_reads(form: Form, results: Mapping[str, Any]) -> None:
    """`results` has each lookup's return annotation."""
    for name, atom, values in lookup_reads(rules_of(form).program):
        lookup, *path = name.split(".")
        if lookup in form.slots and form.slots[lookup].slots:
            continue
        if lookup not in results:
            hint = suggest(lookup, results) or " Declare it with @dialogue.lookup, in a Python file."
            raise atom.place.error(f"{name!r} is read, but there is no lookup {lookup!r}.{hint}")
        kinds = _kinds(results[lookup])
        for depth, key in enumerate(path):
            if any(map(_is_open, kinds)):
                break
            known = [_fields(kind) or ({WHOLE: kind} if depth == 0 else {}) for kind in kinds]
            if not any(key in each for each in known):
                owner = ".".join([lookup, *path[:depth]])
                hint = suggest(name, (f"{owner}.{field}" for each in known for field in each))
                raise atom.place.error(f"{name!r} is not a field of the lookup {lookup!r}.{hint}")
            kinds = [kind for each in known if key in each for kind in _kinds(each[key])]
        else:
            _check_use(name, kinds, atom, values)


def _check_use(name: str, kinds: list[Any], atom: Atom, values: list[str]) -> None:
    if kinds and all(map(_fields, kinds)):
        raise atom.place.error(
            f"{name!r} has fields; read one, as in '{name}.{next(iter(_fields(kinds[0])))}'."
        )
    items = [item for kind in kinds for item in _items(kind)]
    listed = [_values(item) for item in items]
    if atom.relation == "amount" and items and all(item in (str, bool) for item in items):
        raise atom.place.error(f"{name!r} is no number or date, so it has no amount. Read it with 'present'.")
    known = [value for each in listed for value in each]
    for value in values if listed and all(listed) else ():
        if value not in known:
            raise atom.place.error(f"{value!r} is not a value of {name!r}.{suggest(value, known)}")


def _kinds(annotation: Any) -> list[Any]:
    return [kind for kind in members(annotation) if kind not in (Rejection, type(None), None)]


def _is_open(kind: Any) -> bool:
    """Whether only a result can tell which fields there are."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return kind.model_config.get("extra") == "allow"
    origin = get_origin(kind) or kind
    is_dict = isinstance(origin, type) and issubclass(origin, Mapping) and not _fields(kind)
    return kind in (Any, object) or is_dict or (origin is not kind and is_dataclass(origin))


def _fields(kind: Any) -> dict[str, Any]:
    try:
        return {} if kind in (Money, Duration) else field_types(kind) or {}
    except NotData as error:
        raise DefinitionError(f"A lookup's result cannot be stored: {error}.") from None


def _items(kind: Any) -> Iterator[Any]:
    if get_origin(kind) in (list, tuple, set, frozenset, Sequence):
        yield from (item for each in get_args(kind) if each is not ... for item in _kinds(each))
    else:
        yield kind


def _values(kind: Any) -> list[str]:
    """All that a field of this type can be, as rules spell it; nothing if there is no such list."""
    if isinstance(kind, type) and issubclass(kind, Enum):
        values: Sequence[Any] = list(kind)
    else:
        values = (True, False) if kind is bool else get_args(kind) if get_origin(kind) is Literal else ()
    return [as_text(each.value if isinstance(each, Enum) else each) for each in values]
