"""Counts that do not rely on the runtime's own records: of node bodies run, and of requests sent."""

import functools
import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from lineage import Model, Pipeline
from lineage.execution.prices import Tokens
from lineage.model.exchange import Backend, ChatReply, ChatRequest
from lineage.pipeline import definition_of
from lineage.pipelines.builtin.memo import prompts

_WORD_LIMIT = re.compile(r"Use at most \d{3} words\.$")
_BRIEFLY = "Answer in one short paragraph of five sentences, not a list. Keep the figures."
_CITING = " Begin by quoting the numbers in the claims."  # or a changed figure has nothing to reach


def counted_memo(memo: Pipeline, sources: Mapping[str, str], executions: list[str]) -> Pipeline:
    """`memo` or its twin, with each body adding its name to `executions` when it runs."""

    def counted(name: str, body: Callable[..., str]) -> Callable[..., str]:
        @functools.wraps(body)
        def node(*args: object, **kwargs: object) -> str:
            executions.append(name)
            return body(*args, **kwargs)

        return node

    pipeline = Pipeline("memo")
    pipeline.resource("model", Model | None)
    for name, text in sources.items():
        pipeline.input(name, str, default=text)
    for name, node in definition_of(memo).graph().nodes.items():
        pipeline.node(counted(name, node.spec.fn), name=name)
    return pipeline


class CountedModel(Model):
    """Keeps every reply, and takes one that was cut at the length limit as it is, in every condition.

    A request already answered in the same scope, here or in `file`, is counted again but not sent again.
    """

    def __init__(self, model: Model, file: Path | None = None, *, is_brief: bool = False) -> None:
        self._is_brief = is_brief
        self._name, self._identity = model.name, model.fingerprint()
        self._backend = _Counting(model._backend, self._identity, file)

    def text(self, prompt: str, system: str | None = None) -> str:
        """Small models pass any limit in words, but can keep to a paragraph."""
        if self._is_brief:
            prompt = _WORD_LIMIT.sub(_BRIEFLY + _CITING * prompt.endswith(prompts.MEMO), prompt)
        return super().text(prompt, system)

    @property
    def replies(self) -> list[ChatReply]:
        return self._backend.replies

    def start(self, scope: str) -> None:
        """At temperature 0 a request has one answer, so all scopes share it."""
        self._backend.replies = []
        self._backend.scope = "" if self._identity.get("temperature") == 0 else scope


def is_cut(reply: ChatReply) -> bool:
    return "length limit" in (reply.error or "")


class _Counting:
    def __init__(self, backend: Backend, identity: dict, file: Path | None) -> None:
        self.replies: list[ChatReply] = []
        self.scope = ""
        self._backend, self._identity, self._file = backend, identity, file
        lines = file.read_text("utf-8").split("\n")[:-1] if file and file.exists() else []
        self._kept = {record["key"]: record for record in map(json.loads, lines)}

    acomplete = None  # the memo's nodes are not async

    def complete(self, request: ChatRequest) -> ChatReply:
        asked = [self._identity, self.scope, request.messages, request.json_schema, request.sampling]
        key = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
        if record := self._kept.get(key):
            reply = ChatReply(record["text"], Tokens(*record["tokens"]), record["error"])
        else:
            reply = self._backend.complete(request)
            if reply.text.strip() and (is_cut(reply) or not reply.error):
                self._keep(key, request, reply)
        self.replies.append(reply)
        return replace(reply, error=None) if is_cut(reply) else reply

    def _keep(self, key: str, request: ChatRequest, reply: ChatReply) -> None:
        answer = {"text": reply.text, "tokens": reply.tokens, "error": reply.error}
        self._kept[key] = {"key": key, "messages": request.messages, **answer}
        if self._file:
            with self._file.open("a", encoding="utf-8") as file:
                file.write(json.dumps(self._kept[key]) + "\n")
