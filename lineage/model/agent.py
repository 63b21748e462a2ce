"""The loops of a `Model`, each written once: a generator yields work, which `drive` or `adrive` does."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

from lineage.errors import InputError, ModelError
from lineage.execution.threads import off_loop
from lineage.model.drafts import Drafts
from lineage.model.exchange import Backend, ChatReply, ChatRequest
from lineage.model.tools import Toolbox, arun_all, run_all

T = TypeVar("T")
# Under the limits of the common servers. A token is at least a byte, and OpenAI takes 300,000 at once.
BATCH_TEXTS = 96
BATCH_BYTES = 200_000


class Work(NamedTuple):
    run: Callable[..., Any]
    arun: Callable[..., Awaitable[Any]]
    arguments: tuple[Any, ...]


Loop = Generator[Work, Any, T]


def drive(loop: Loop[T]) -> T:
    result = None
    while True:
        try:
            work = loop.send(result)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        result = work.run(*work.arguments)


async def adrive(loop: Loop[T]) -> T:
    result = None
    while True:
        try:
            work = loop.send(result)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        result = await work.arun(*work.arguments)


def converse(
    model: str, backend: Backend, drafts: Drafts, tools: Toolbox, max_steps: int, sampling: dict[str, Any]
) -> Loop[Any]:
    """Ask, run the tools that the model calls, and send back bad drafts, until one is accepted."""
    replies: list[ChatReply] = []
    rejected: list[ChatReply] = []
    while True:
        # Local servers cannot call a tool while held to a schema, so it waits until a draft has missed.
        is_held = not tools.definitions or (bool(rejected) and rejected[-1] is replies[-1])
        schema = drafts.json_schema if is_held else None
        request = ChatRequest(list(drafts.messages), schema, tools.definitions, sampling)
        reply: ChatReply = yield Work(backend.complete, backend.acomplete, (request,))
        if reply.error:
            raise ModelError(f"Model {model!r} {reply.error}")
        replies.append(reply)
        uses = tools.read(reply.tool_calls) if tools.definitions else []
        if uses:
            last = f"It was still calling {', '.join(sorted({use.name for use in uses})):.200}."
        else:
            complaint = yield Work(drafts.judge, drafts.ajudge, (reply.text,))
            if not complaint:
                return drafts.value
            rejected.append(reply)
            last = f"{complaint}\nIts last draft: {drafts.excerpt()}"
            if len(rejected) == drafts.attempts:
                tries = "1 attempt" if drafts.attempts == 1 else f"{drafts.attempts} attempts"
                yield from give_up(rejected, f"Model {model!r} gave no acceptable answer in {tries}. {last}")
            drafts.send_back(complaint)
        if tools.definitions and len(replies) == max_steps:
            yield from give_up(
                replies, f"Model {model!r} gave no answer within max_steps={max_steps}. {last}"
            )
        if uses:
            yield Work(run_all, arun_all, ([use for use in uses if use.tool],))
            calls = [use.call for use in uses]
            said = {**reply.extras, "role": "assistant", "content": reply.text or None, "tool_calls": calls}
            drafts.messages += [said, *(use.message() for use in uses)]


def give_up(replies: Sequence[ChatReply], reason: str) -> Loop[NoReturn]:
    """Saved, these replies would lead every later run to the same error."""

    def reject() -> None:
        for reply in replies:
            reply.reject()

    yield Work(reject, partial(off_loop, reject), ())
    raise ModelError(reason)


def embed(backend: Backend, texts: Iterable[str], sampling: dict[str, Any]) -> Loop[list[list[float]]]:
    if isinstance(texts, str | bytes | Mapping | set | frozenset) or not isinstance(texts, Iterable):
        advice = " Put a single text in a list." if isinstance(texts, str) else ""
        raise InputError(f"embed() takes a list of strings, not {type(texts).__name__}.{advice}")
    vectors: list[list[float]] = []
    for batch in list(_batches(texts)):  # every text is checked before any is paid for
        vectors += yield Work(backend.embed, backend.aembed, (batch, sampling))
    return vectors


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for index, text in enumerate(texts):
        if not isinstance(text, str) or not text:
            raise InputError(f"embed(): text {index} must be a non-empty string, not {text!r:.60}.")
        try:
            length = len(text.encode())
        except UnicodeEncodeError as error:
            raise InputError(f"embed(): text {index} cannot be sent: {error}.") from None
        if batch and (len(batch) == BATCH_TEXTS or size + length > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += length
    if batch:
        yield batch
