"""The questions that a run waits for. An answer is a saved reply that a person gives."""

from __future__ import annotations

import json

from lineage.base.hashing import tagged_hash
from lineage.engine.need import Need
from lineage.engine.requests import Respond
from lineage.errors import InputError
from lineage.history.run import Question
from lineage.store.records import OpenQuestion, Pending, Ref
from lineage.store.saved import SavedCalls


def open_question(need: Need, ref: Ref, place: str, sent: str) -> OpenQuestion:
    """The place follows from the node and the question's content, and so does the id."""
    asked, around = json.loads(sent), place.split(ref.uid)
    return OpenQuestion(
        tagged_hash("question", *around)[:12], need.name, asked["text"], asked["schema"], need.key, around
    )


def questions_of(ref: Ref | None) -> tuple[Question, ...]:
    """Each once, under the first of the items that wait for it."""
    found: dict[str, Question] = {}
    for row in ref.pending.questions if ref and ref.pending else ():
        found.setdefault(row[0], Question(*row[:4]))
    return tuple(found.values())


def open_questions(pending: Pending) -> dict[str, str]:
    questions = (OpenQuestion(*row) for row in pending.questions)
    return {question.key: question.text for question in questions}


def give_answer(answer: Respond, pending: Pending, calls: SavedCalls, ref: Ref) -> None:
    """The node checks the value itself when it runs again, since only it has the schema's class."""
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    question = next((OpenQuestion(*row) for row in pending.questions if row[0] == answer.id), None)
    if question is None:
        known = ", ".join([*dict.fromkeys(row[0] for row in pending.questions)][:8])
        raise InputError(
            f"Workspace {ref.name!r} has no open question {answer.id!r:.40}: "
            "it has been answered, or has changed." + (f" Open: {known}." if known else "")
        )
    if not isinstance(answer.by, str | None):
        raise InputError(f"by= takes a name, not {answer.by!r:.60}.")
    try:
        said = {"answer": to_jsonable_python(answer.value, by_alias=False), "by": answer.by}
    except (PydanticSerializationError, ValueError) as error:
        raise InputError(f"The answer to {question.text!r:.80} must be data: {error}") from None
    calls.save_answer(ref.uid.join(question.place), said)
    # Whatever has asked it runs again, and asks again what else it is waiting for.
    askers = {row[1] for row in pending.questions if row[0] == question.id}
    pending.questions = [row for row in pending.questions if row[1] not in askers]
