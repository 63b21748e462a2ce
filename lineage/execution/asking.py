"""Asking a person. The node stops, and runs again on its saved calls and steps once there is an answer."""

from __future__ import annotations

from typing import Any, TypeVar, overload

from lineage.data.classes import NotData, type_name
from lineage.data.valuetype import Misfit, value_type
from lineage.errors import DefinitionError, InputError
from lineage.execution.calls import Call, Stopped
from lineage.execution.observing.watcher import current_watcher

T = TypeVar("T")


class Unanswered(Stopped):
    """Its text, if it has one, says why the answer that was given does not fit."""


@overload
def ask(schema: type[T], question: str) -> T: ...


@overload
def ask(schema: Any, question: str) -> Any: ...


def ask(schema: Any, question: str) -> Any:
    """A person's answer, as a value of that type. Until there is one, the run raises `Waiting`."""
    if not isinstance(question, str) or not question.strip():
        raise InputError(f"ask takes a type and then the text of a question, not {question!r:.60}.")
    try:
        kind = value_type(schema)
    except NotData as error:
        raise DefinitionError(f"ask cannot take an answer of type {type_name(schema)}: {error}.") from None
    asked = {"text": question, "schema": kind.json_schema()}
    with Call("question", "ask", asked, asked) as call:
        if not call.is_in_node:
            raise InputError(
                "ask works only while a node runs, since it is the run that waits for the answer."
            )
        if (outcome := call.saved()) is None:
            raise Unanswered
        try:
            tree = kind.to_tree(kind.from_json(outcome.reply["answer"]), refuse_unknown_fields=True)
        except Misfit as misfit:
            call.reject()
            raise Unanswered(misfit.at("answer")) from None
    if watcher := current_watcher.get():
        watcher.note("answer", outcome.reply["by"] or "someone")
    return kind.load(tree)
