"""A dialogue's slots as the store has them: why each is required, and where its value came from."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lineage.data.decoding import plain
from lineage.errors import UnknownName, suggest
from lineage.history.view import RunView
from lineage.pipelines.transcript import transcript
from lineage.views.runs import Data

if TYPE_CHECKING:
    from lineage.nodes import Form
    from lineage.nodes.values import Value


def slot_names(view: RunView) -> list[str]:
    """The slots and looked-up fields of a dialogue's run; none for any other run."""
    status = _step(view, "completeness") if _step(view, "accumulate").keys() >= {"sources", "values"} else {}
    groups = ("required", "optional", "missing", "facts", "lapsed", "looked_up")
    return list(dict.fromkeys(name for group in groups for name in status.get(group, ())))


def slot_data(view: RunView, name: str) -> Data:
    """`why` is the whole answer in words; the other keys have its parts."""
    if name not in (known := slot_names(view)):
        raise UnknownName(f"This run has no slot named {name!r}.{suggest(name, known)}")
    state, status = _step(view, "accumulate"), _step(view, "completeness")
    value = {**state["values"], **status["looked_up"]}.get(name)
    grounds = status.get("grounds", {}).get(name, {})
    data: Data = {
        "name": name,
        "task": state["task"],
        "value": None if value is None else _spelt(value),
        "source": _source(view, name, state, status),
        "required": name in (*status.get("required", ()), *status["missing"]),
        "lapsed": name in status["lapsed"],
        "rules": [{"place": place, "text": text} for place, text in grounds.get("rules", ())],
        "facts": list(grounds.get("facts", ())),
        "violations": [each["message"] for each in status["violations"] if each["slot"] == name],
    }
    lines = [_origin(data), *(f"It is rejected: {message}" for message in data["violations"])]
    if name not in status["looked_up"]:
        lines += _need(data) if "required" in status else ["This run does not record what requires it."]
    return data | {"why": "\n".join(lines)}


def turtle_of(view: RunView, form: Form) -> str:
    """The run's facts as RDF."""
    view.digest("completeness")  # raises, with the reason, when the run did not get that far
    facts = {name: _typed(value) for name, value in _step(view, "completeness")["facts"].items()}
    return form.to_turtle(facts, _step(view, "accumulate")["task"])


def _step(view: RunView, name: str) -> dict[str, Any]:
    value = plain(view.tree(name)) if view.has_value(name) else None
    return value if isinstance(value, dict) else {}


def _typed(value: Any) -> Value:
    from pydantic import TypeAdapter

    from lineage.nodes.values import Value

    return TypeAdapter[Value](Value).validate_python(value)


def _spelt(value: Any) -> str:
    from lineage.nodes.values import as_text

    return as_text(_typed(value))


def _source(view: RunView, name: str, state: Data, status: Data) -> Data | None:
    if name in status["looked_up"]:
        lookup = name.partition(".")[0]
        read = [slot for slot in status.get("lookup_slots", {}).get(lookup, ()) if slot in state["values"]]
        return {"kind": "lookup", "lookup": lookup, "read": {s: _spelt(state["values"][s]) for s in read}}
    if (source := state["sources"].get(name)) is None:
        return None
    entry = transcript(view)[source["entry"]]
    if not entry.is_turn:
        return {"kind": "edit", "after_turn": entry.turns_before - 1 if entry.turns_before else None}
    return {"kind": "turn", "turn": source["turn"], "words": source["words"], "text": entry.fields["text"]}


def _origin(data: Data) -> str:
    name, source = data["name"], data["source"]
    if source is None:
        return f"{name} is {'missing' if data['required'] else 'empty'}."
    start = f"{name} {'was' if data['lapsed'] else 'is'} {data['value']}, from"
    if source["kind"] == "lookup":
        read = ", ".join(f"{slot} = {value}" for slot, value in source["read"].items())
        return f"{start} the lookup {source['lookup']}{read and f' of {read}'}."
    if source["kind"] == "edit":
        when = (
            "before the first turn" if source["after_turn"] is None else f"after turn {source['after_turn']}"
        )
        return f"{start} an edit {when}."
    words = f'"{source["words"]}" in ' if source["words"] and source["words"] != source["text"] else ""
    return f'{start} {words}turn {source["turn"]}: "{source["text"]}"'


def _need(data: Data) -> list[str]:
    rules = [f"  {rule['place']}: " + rule["text"].replace("\n", "\n  ") for rule in data["rules"]]
    facts = [f"  {fact}" for fact in data["facts"]]
    if "]." in data["name"]:
        return ["Its item requires it."]
    if data["required"] and rules:
        return ["It is required by", *rules, *(["because", *facts] if facts else [])]
    if data["required"]:
        return [f"It is always required for {data['task']}."]
    if rules:
        verdict = "It has lapsed" if data["lapsed"] else "It is not required now"
        return [
            f"{verdict}, as {'this does not hold' if len(rules) == 1 else 'none of these holds'}:",
            *rules,
        ]
    return [f"It is not required for {data['task']}." if data["task"] else "No task is chosen yet."]
