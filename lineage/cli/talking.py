"""The commands that take turns in a conversation."""

from __future__ import annotations

import io
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from lineage.base.textfiles import decode_stream
from lineage.cli import reports
from lineage.cli.command import DRY_RUN, LIMITS, PLACE, RESOURCES, TARGET, TASK, command
from lineage.cli.terminal import Styled, repaired
from lineage.errors import InputError, LineageError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.pipelines import Conversation

_TEXT = click.argument("text", nargs=-1, required=True)
_TURN = [click.option("--at", metavar="TIME", help="When it was said, in ISO 8601. Default: now."), TASK]
_CHAT_HELP = "/edit NAME=VALUE changes a fact, /undo takes a step back, /quit leaves."


@command(TARGET, _TEXT, *PLACE, *_TURN, *RESOURCES, *LIMITS)
def say(call: Invocation, target: str, text: tuple[str, ...], **turn: Any) -> None:
    """Take one turn in a conversation."""
    call.reply(_open(call, target).say(repaired(" ".join(text)), **turn, **call.limits))


@command(TARGET, click.argument("token"), *PLACE, *RESOURCES, *LIMITS)
def confirm(call: Invocation, target: str, token: str) -> None:
    """Say yes to the read-back that has this token."""
    call.reply(_open(call, target).confirm(token, **call.limits))


@command(TARGET, click.argument("turn", type=int), _TEXT, *PLACE, *RESOURCES, *LIMITS, DRY_RUN)
def rewrite(call: Invocation, target: str, turn: int, text: tuple[str, ...], dry_run: bool) -> None:
    """Change what was said in a turn, counting from 0."""
    conversation, words = _open(call, target), repaired(" ".join(text))
    if dry_run:
        call.preview(conversation.preview_rewrite(turn, words))
    else:
        call.reply(conversation.rewrite(turn, words, **call.limits))


@command(TARGET, *PLACE, *RESOURCES, *LIMITS)
def reparse(call: Invocation, target: str) -> None:
    """Read old turns again, with the present form and model."""
    call.reply(_open(call, target).reparse(**call.limits))


@command(TARGET, *PLACE, *_TURN, *RESOURCES, *LIMITS)
def chat(call: Invocation, target: str, **turn: Any) -> None:
    """Hold a conversation: typed, or piped with one utterance a line.

    /edit NAME=VALUE changes a fact, /undo takes a step back, and /quit leaves.
    """
    from lineage.cli.prompting import WAITING, carry_on
    from lineage.history.run import Waiting

    conversation = _open(call, target)
    is_typed, is_shown = sys.stdin.isatty(), not call.options.as_json
    if is_typed:
        call.note(_CHAT_HELP)
    if is_shown:
        call.out.line(conversation.reply.text, "\n")
    replies = []
    for line in filter(None, map(str.strip, _typed_lines() if is_typed else _piped_lines())):
        if line in ("/quit", "/exit"):
            break
        if is_shown and not is_typed:
            call.out.line(Styled(f"> {line}", "bold"))
        try:
            try:
                replies.append(_take(call, conversation, line, turn))
            except Waiting as waiting:
                replies.append(carry_on(call, waiting))
        except LineageError as error:
            replies.append(call.fail(error))
    call.result(replies)
    if replies:
        call.check_effects(replies[-1])
    if is_typed or (call.status == WAITING and not conversation.workspace.questions):
        call.status = 0  # whoever was typing has seen each error, and gone on


def _open(call: Invocation, target: str) -> Conversation:
    if (conversation := call.open(target).conversation) is None:
        raise InputError(f"{target} is a pipeline, not a dialogue. Use `lineage run {target}`.")
    return conversation


def _take(call: Invocation, conversation: Conversation, line: str, turn: dict[str, Any]) -> Any:
    from lineage.cli.assignments import fact_edits
    from lineage.pipelines.conversation import form_of
    from lineage.views.runs import outcome_data, reply_data

    word, _, rest = line.partition(" ")
    if word == "/help":
        call.note(_CHAT_HELP)
        return reply_data(conversation.reply)
    if word == "/undo":
        data = outcome_data(conversation.workspace.undo(), conversation)
    elif word == "/edit":
        facts = fact_edits(form_of(conversation), _assignments(rest), ())
        data = reply_data(conversation.edit(facts, **call.limits))
    else:
        data = reply_data(conversation.say(line, **turn, **call.limits))
    call.progress.clear()
    if not call.options.as_json:
        has_open_effect = any(effect["status"] != "applied" for effect in data["effects"])
        if word == "/edit" or data["restored"] or data["conflicts"] or has_open_effect:
            reports.reply_report(call.out, data)
        else:
            gap = "\n\n" if data["plan"] else "\n"
            call.out.line(data["text"], gap, Styled(f"  {reports.run_summary(data)}", "dim"))
        call.out.line()
    return data


def _assignments(text: str) -> list[str]:
    """One assignment needs no quotes: `/edit hasDuration=5 days`."""
    if text.count("=") <= 1 and '"' not in text:
        return [text.strip()]
    try:
        return shlex.split(text)
    except ValueError as problem:
        raise InputError(f"/edit: {problem}.") from None


def _typed_lines() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` line editing that knows how wide Korean is)
    with suppress(EOFError):
        while True:
            yield repaired(input("> "))
    click.echo(err=True)


def _piped_lines() -> Iterator[str]:
    """UTF-8 whatever the locale, or UTF-16 with its mark. Lines come as they arrive."""
    stream: Any = sys.stdin.buffer
    buffered = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    for number, line in enumerate(decode_stream(buffered, "replace"), 1):
        if "\ufffd" in line or "\0" in line:
            raise InputError(f"Line {number} of the input is not UTF-8 text. The lines before it were taken.")
        yield line.lstrip("\ufeff")  # files joined by `cat` each bring their own mark
