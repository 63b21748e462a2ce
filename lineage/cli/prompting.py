"""A run that waits: asking at a prompt, or else saying how to answer later."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from lineage.cli import reports
from lineage.cli.answer_text import Wanted
from lineage.cli.terminal import Styled, Terminal, one_line, repaired
from lineage.errors import InputError
from lineage.history.run import Question, Run, Waiting
from lineage.views.runs import Data, waiting_data

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

WAITING = 3
_MOST_SHOWN = 8


def carry_on(call: Invocation, waiting: Waiting, by: str | None = None) -> Data:
    """Prints the outcome, unless it is to be JSON, and returns it as data."""
    if call.opened is None:
        raise InputError(f"This command keeps no workspace, so nobody can be asked. {waiting}")
    while is_attended(call):
        try:
            return call.finish(ask_and_answer(call, waiting.questions[0], by))
        except Waiting as again:
            waiting = again
        except EOFError:
            call.err.line()
            break
    call.progress.clear()
    call.status, data = WAITING, waiting_data(waiting)
    if not call.options.as_json:
        reports.run_report(call.out, data)
        call.out.line()
        print_questions(call.out, data["questions"][:_MOST_SHOWN])
    if rest := data["questions"][_MOST_SHOWN:]:
        call.advise(f"{len(rest):,} more wait. To list them all", "answer")
    advise_on(call, data["questions"][0])
    return data


def is_attended(call: Invocation) -> bool:
    return not call.options.as_json and bool(sys.stdin) and sys.stdin.isatty() and call.err.stream.isatty()


def advise_on(call: Invocation, question: Data) -> None:
    fields = Wanted.whole(question["schema"]).fields
    values = [f"{name}=VALUE" for name, field in fields.items() if field.is_required or len(fields) == 1]
    values = values or ["{}" if fields else "VALUE"]
    call.advise("To answer", "answer", question["id"], *values, workspace=question.get("workspace"))


def print_questions(out: Terminal, questions: list[Data]) -> None:
    for question in questions:
        place = " · ".join(filter(None, [question.get("workspace"), question["node"]]))
        out.line(Styled(question["id"], "bold"), Styled(f" {one_line(place)}", "dim"))
        out.line("  ", question["text"].rstrip().replace("\n", "\n  "))
        wanted = Wanted.whole(question["schema"])
        hints = [f"{name}: {field.hint}" for name, field in wanted.fields.items()] or [wanted.hint]
        for hint in hints:
            out.line(Styled(f"    {one_line(hint)}", "dim"))


def ask_and_answer(call: Invocation, question: Question, by: str | None) -> Run:
    """Asks until the node takes the answer. Raises `EOFError` if the person leaves it for later."""
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` line editing that knows how wide Korean is)
    assert call.opened is not None
    workspace, wanted = call.opened.workspace, Wanted.whole(question.schema)
    call.progress.clear()
    call.err.line(Styled(f"{one_line(question.node)} asks (Ctrl-D leaves it for later)", "dim"))
    call.err.line(Styled(question.text.rstrip(), "bold"))
    kept: Data = {}
    while True:
        value = _typed(call, wanted, "", kept)
        try:
            return workspace.answer(question.id, value, by or os.environ.get("USER"), **call.limits)
        except InputError as refusal:
            complaint = str(refusal).partition("which is still open: ")[2]
            if not complaint:
                raise
            call.progress.clear()
            call.err.line(Styled("That does not fit: ", "failed"), complaint)
            wrong = set(re.findall(r"answer\.(\w+)", complaint)) & wanted.fields.keys()
            kept = {name: each for name, each in value.items() if name not in wrong} if wrong else {}


def _typed(call: Invocation, wanted: Wanted, name: str, kept: Data) -> Any:
    """An empty line gives `...` for a field that may be left out."""
    if wanted.fields and wanted.is_required:
        values = {
            field: kept[field] if field in kept else _typed(call, part, f"{name}.{field}".lstrip("."), {})
            for field, part in wanted.fields.items()
        }
        return {field: value for field, value in values.items() if value is not ...}
    if name and (description := wanted.schema.get("description")):
        call.err.line(Styled(f"  {one_line(description)}", "dim"))
    prompt = one_line(f"  {name} ({wanted.hint}): " if name else f"  {wanted.hint}: ")
    while not (text := repaired(input(prompt))).strip():
        if not wanted.is_required:
            return ...
    return wanted.read(text)
