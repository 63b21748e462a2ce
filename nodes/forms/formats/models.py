"""Reads a form from a pydantic model."""

from __future__ import annotations

import datetime
import os
import types
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, EmailStr
from pydantic.fields import FieldInfo

from lineage.errors import DefinitionError
from lineage.nodes.forms.formats.files import form_from_dict
from lineage.nodes.forms.spec import FormSpec
from lineage.nodes.values import Duration, Money, NoPreference

_SLOT_TYPES: dict[Any, str] = {
    str: "text",
    EmailStr: "email",
    bool: "bool",
    int: "int",
    float: "number",
    Decimal: "number",
    datetime.date: "date",
    datetime.time: "time",
    datetime.datetime: "datetime",
    AwareDatetime: "datetime",
    datetime.timedelta: "duration",
    Duration: "duration",
    Money: "money",
}
_BOUNDS = {"ge": ("min", 0), "gt": ("min", 1), "le": ("max", 0), "lt": ("max", -1)}


def form_from_model(model: type[BaseModel], rules: str | os.PathLike[str] | None) -> FormSpec:
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        raise DefinitionError(f"A form is made from a pydantic model's class, not from {model!r}.")
    notes: list[str] = []
    slots = {
        name: _slot(f"{model.__name__}.{name}", info, notes) for name, info in model.model_fields.items()
    }
    notes += _validators(model)
    data = {
        "name": model.model_config.get("title") or model.__name__,
        "description": " ".join((model.__doc__ or "").split()),
        "slots": slots,
        "rules": None if rules is None else os.fspath(rules),
    }
    return replace(form_from_dict(data, model.__name__), notes=tuple(notes))


def _slot(where: str, info: FieldInfo, notes: list[str], inside: bool = False) -> dict[str, Any]:
    constraints = list(info.metadata)
    annotation = _unwrap(info.annotation, constraints)
    slot: dict[str, Any] = {"label": info.title, "description": info.description}
    if get_origin(annotation) in (list, set, frozenset) or get_args(annotation)[1:] == (...,):
        of_list, constraints = constraints, []
        annotation, slot["many"] = _unwrap(get_args(annotation)[0], constraints), True
        for constraint in of_list:
            lengths = {key: getattr(constraint, f"{key}_length", None) for key in ("min", "max")}
            if _is_item(annotation) and any(each is not None for each in lengths.values()):
                slot |= {key: each for key, each in lengths.items() if each is not None}
            else:
                notes.append(f"{where}: {constraint!r} is not enforced.")
        if _is_item(annotation):
            return _group(where, info, annotation, slot, notes, inside)
    slot |= _type(where, annotation)
    for constraint in constraints:
        bounds = _bounds(constraint, slot["type"])
        slot |= bounds
        if not bounds or (slot["type"] != "int" and any(hasattr(constraint, key) for key in ("gt", "lt"))):
            notes.append(f"{where}: {constraint!r} is {'read as inclusive' if bounds else 'not enforced'}.")
    slot["required"] = info.is_required()
    if not info.is_required() and info.default_factory is None:
        slot["default"] = (
            sorted(info.default, key=str) if isinstance(info.default, set | frozenset) else info.default
        )
    elif info.default_factory not in (None, list, set, tuple, frozenset):
        notes.append(f"{where}: the default factory is not called; the slot is optional, with no default.")
    if slot.get("default") == "":
        del slot["default"]
    if info.examples:
        slot["example"] = str(info.examples[0])
    return slot | _own_settings(info)


def _is_item(annotation: Any) -> bool:
    return (
        isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in _SLOT_TYPES
    )


def _group(
    where: str, info: FieldInfo, item: type[BaseModel], slot: dict[str, Any], notes: list[str], inside: bool
) -> dict[str, Any]:
    if inside:
        raise DefinitionError(f"{where}: the items of a group cannot hold a list of models in turn.")
    parts = {
        name: _slot(f"{item.__name__}.{name}", each, notes, True) for name, each in item.model_fields.items()
    }
    notes += _validators(item)
    if info.default and not info.is_required():
        notes.append(f"{where}: a group takes no default.")
    return {**slot, "slots": parts, "required": info.is_required(), **_own_settings(info)}


def _validators(model: type[BaseModel]) -> list[str]:
    decorators = model.__pydantic_decorators__
    return [
        f"{model.__name__}.{validator}: validators are not run; write a rule instead."
        for validator in (*decorators.field_validators, *decorators.model_validators)
    ]


def _own_settings(info: FieldInfo) -> dict[str, Any]:
    extra = info.json_schema_extra
    return (
        dict(settings) if isinstance(extra, dict) and isinstance(settings := extra.get("slot"), dict) else {}
    )


def _unwrap(annotation: Any, constraints: list[Any]) -> Any:
    """The type without `Annotated`, `| None` and `| NoPreference`; what they carried joins `constraints`."""
    if get_origin(annotation) is Annotated:
        inner, *extras = get_args(annotation)
        for extra in extras:
            constraints += extra.metadata if isinstance(extra, FieldInfo) else [extra]
        return _unwrap(inner, constraints)
    if get_origin(annotation) in (Union, types.UnionType):
        members = [member for member in get_args(annotation) if member not in (type(None), NoPreference)]
        if len(members) == 1:
            return _unwrap(members[0], constraints)
    return annotation


def _type(where: str, annotation: Any) -> dict[str, Any]:
    if get_origin(annotation) is Literal:
        return {"type": "choice", "choices": get_args(annotation)}
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        # The names of an enum of numbers are the words that people would use.
        choices = {
            m.value: [] if isinstance(m.value, str) else [m.name.replace("_", " ").lower()]
            for m in annotation
        }
        return {"type": "choice", "choices": choices}
    if isinstance(annotation, type) and annotation in _SLOT_TYPES:
        return {"type": _SLOT_TYPES[annotation]}
    raise DefinitionError(
        f"{where}: no slot type holds {getattr(annotation, '__name__', annotation)}. Use str, bool, int, "
        "float, Decimal, date, time, datetime, timedelta, Money, Duration, "
        "a Literal, an Enum, or a list of these "
        "or of models."
    )


def _bounds(constraint: object, slot_type: str) -> dict[str, Any]:
    if slot_type not in ("int", "number"):
        return {}
    return {
        key: limit + (step if slot_type == "int" else 0)
        for attribute, (key, step) in _BOUNDS.items()
        if (limit := getattr(constraint, attribute, None)) is not None
    }
