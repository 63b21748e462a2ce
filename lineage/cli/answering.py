"""The command that lists and answers the questions that runs wait for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from lineage.cli.command import LIMITS, PLACE, RESOURCES, command
from lineage.cli.terminal import repaired
from lineage.errors import InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation


@command(
    click.argument("target", required=False),
    click.argument("question", required=False, metavar="[ID"),
    click.argument("values", nargs=-1, metavar="VALUE...]"),
    click.option("--by", metavar="NAME", help="Who answers; kept in the record."),
    *PLACE,
    *RESOURCES,
    *LIMITS,
)
def answer(
    call: Invocation, target: str | None, question: str | None, values: tuple[str, ...], by: str | None
) -> None:
    """Answer a node's question and carry on, or list the open ones.

    VALUE is read as the type asked for, and @FILE reads a text file. A model takes JSON, or FIELD=VALUE for
    each field. With an ID alone, a terminal asks at a prompt.
    """
    from lineage.cli import prompting
    from lineage.cli.answer_text import Wanted, answer_from
    from lineage.history.run import Waiting

    if target and any(target == each["id"] for each in _open_questions(call, None)):
        raise InputError(
            f"An answer runs nodes, so it needs their pipeline: lineage answer TARGET {target} ..."
        )
    if target is None or question is None:
        _list(call, target)
        return
    workspace, by = call.open(target).workspace, by and repaired(by)
    asked = next((each for each in workspace.questions if each.id == question), None)
    if asked and not values and not prompting.is_attended(call):
        raise InputError(f"Give the answer after the id. The question is: {asked.text}")
    try:
        if asked and not values:
            run = prompting.ask_and_answer(call, asked, by)
        else:  # the workspace refuses an id that is not open
            value = asked and answer_from(values, Wanted.whole(asked.schema))
            run = workspace.answer(question, value, by, **call.limits)
    except EOFError:
        call.err.line()
        call.status = prompting.WAITING
    except Waiting as waiting:
        call.result(prompting.carry_on(call, waiting, by))
    else:
        call.result(call.finish(run))


def _open_questions(call: Invocation, pipeline: str | None) -> list[dict[str, str]]:
    from lineage.views.history import questions_data

    return [
        {"workspace": ref.name, **question}
        for ref in call.store.refs()
        if pipeline in (None, ref.pipeline) and call.workspace_name in (None, ref.name)
        for question in questions_data(ref)
    ]


def _list(call: Invocation, target: str | None) -> None:
    from lineage.cli import prompting
    from lineage.targets.loading import load_target

    loaded = load_target(target) if target else None
    if call.workspace_name is not None:
        call.timeline(loaded)  # refuses a name that the store lacks
    questions = _open_questions(call, loaded.name if loaded else None)
    call.result(questions, prompting.print_questions)
    if questions:
        prompting.advise_on(call, questions[0])
    else:
        call.note("No run is waiting for an answer.")
