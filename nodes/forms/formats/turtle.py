"""Writes a request's facts as Turtle. It needs no rdflib."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from pydantic_core import to_jsonable_python

from lineage.errors import InputError
from lineage.nodes.forms.fitting import problem_with
from lineage.nodes.forms.slot import Slot
from lineage.nodes.forms.spec import FormSpec, chosen_task, slot_named
from lineage.nodes.values import ANY, Duration, Money

_PREFIXES = """\
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix lineage: <urn:lineage:> .
"""
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def facts_as_turtle(form: FormSpec, facts: Mapping[str, Any], task: str | None) -> str:
    task = chosen_task(form, task)
    if not isinstance(facts, Mapping):
        raise InputError(
            f"Facts map slot names to values, as reply.facts does; this is a {type(facts).__name__}."
        )
    for name, value in facts.items():
        slot = slot_named(form, name)
        if value is not None and problem_with(slot, value):
            raise InputError(f"{name}: {value!r:.60} does not fit this {slot.type} slot.")
    properties = {name: _iri(slot._iri or _minted("slot", form, name)) for name, slot in form.slots.items()}
    statements, request = [], ["a lineage:Request"]
    if task is not None:
        chosen = form.tasks[task]
        kind = _iri(chosen._iri or _minted("task", form, chosen.name))
        request[0] += f", {kind}"
        if chosen.required:
            required = ",\n    ".join(properties[name] for name in chosen.required)
            statements.append(f"{kind} lineage:requires\n    {required} .\n")
    request += [
        f"{properties[name]} {_object(form, slot, facts[name])}"
        for name, slot in form.slots.items()
        if facts.get(name) is not None
    ]
    return "\n".join([_PREFIXES, "[] " + " ;\n    ".join(request) + " .\n", *statements])


def _minted(kind: str, form: FormSpec, name: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w.-]", lambda match: quote(match[0], safe="", errors="surrogatepass"), text)

    return f"urn:lineage:{kind}:{escaped(form.name)}#{escaped(name)}"


def _iri(text: str) -> str:
    allowed = (c if c.isprintable() and c not in ' <>"{}|^`\\' else quote(c, errors="replace") for c in text)
    return f"<{''.join(allowed)}>"


def _string(text: str) -> str:
    # Half of a surrogate pair cannot be written in Turtle at all.
    whole = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return '"' + "".join(_ESCAPES.get(c) or (c if c.isprintable() else _escape(ord(c))) for c in whole) + '"'


def _escape(code: int) -> str:
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"


def _object(form: FormSpec, slot: Slot, value: object) -> str:
    if value is ANY:
        return "lineage:any"
    if isinstance(value, list):
        # An empty list is the answer "none", so it too needs a triple.
        return ", ".join(_object(form, slot, item) for item in value) or "rdf:nil"
    if isinstance(value, dict):
        parts = (
            f"{_iri(_minted('slot', form, f'{slot.name}.{k}'))} {_object(form, slot.slots[k], v)}"
            for k, v in value.items()
        )
        return f"[ {' ; '.join(parts)} ]"
    if isinstance(value, str) and value in slot._choice_iris:
        return _iri(slot._choice_iris[value])
    if isinstance(value, Money):
        return _compound(value.amount, upper=value.upper, currency=value.currency, per=value.per)
    if isinstance(value, Duration):
        return (
            _literal(value.length) if value.nights is None else _compound(value.length, nights=value.nights)
        )
    return _literal(value)


def _compound(value: object, **parts: object) -> str:
    given = (f" ; lineage:{name} {_literal(part)}" for name, part in parts.items() if part is not None)
    return f"[ rdf:value {_literal(value)}{''.join(given)} ]"


def _literal(value: object) -> str:
    match value:
        case bool() | int():
            return str(value).lower()
        case Decimal():
            return f'"{value:f}"^^xsd:decimal'
        case datetime.datetime():
            return f'"{value.isoformat()}"^^xsd:dateTime'
        case datetime.date() | datetime.time():
            return f'"{value.isoformat()}"^^xsd:{"date" if isinstance(value, datetime.date) else "time"}'
        case datetime.timedelta():
            # In days: a year of xsd:duration has no fixed length.
            rest = value - datetime.timedelta(value.days)
            clock = to_jsonable_python(rest).removeprefix("P") if rest or not value else ""
            days = f"{value.days}D" if value.days else ""
            return f'"P{days}{clock}"^^xsd:duration'
    return _string(str(value))
