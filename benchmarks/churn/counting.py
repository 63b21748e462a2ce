"""Counts that do not rely on the runtime's own records: of node bodies run, and of requests sent."""

import functools
from collections.abc import Callable
from dataclasses import replace

from benchmarks.churn.tasks import GRAPH
from lineage import Model, Pipeline
from lineage.model.exchange import Backend, ChatReply, ChatRequest


def counted_memo(executions: list[str]) -> Pipeline:
    """`memo`, with each body adding its name to `executions` when it runs."""

    def counted(name: str, body: Callable[..., str]) -> Callable[..., str]:
        @functools.wraps(body)
        def node(*args: object, **kwargs: object) -> str:
            executions.append(name)
            return body(*args, **kwargs)

        return node

    pipeline = Pipeline("memo")
    pipeline.resource("model", Model | None)
    for name, source in GRAPH.inputs.items():
        pipeline.input(name, str, default=source.default)
    for name, node in GRAPH.nodes.items():
        pipeline.node(counted(name, node.spec.fn), name=name)
    return pipeline


class CountedModel(Model):
    """Keeps every reply, and takes one that was cut at the length limit as it is, in every condition."""

    def __init__(self, model: Model) -> None:
        self.replies: list[ChatReply] = []
        self._name, self._identity = model.name, model.fingerprint()
        self._backend = _Counting(model._backend, self.replies)


def is_cut(reply: ChatReply) -> bool:
    return "length limit" in (reply.error or "")


class _Counting:
    def __init__(self, backend: Backend, replies: list[ChatReply]) -> None:
        self._backend = backend
        self._replies = replies

    acomplete = None  # the memo's nodes are not async

    def complete(self, request: ChatRequest) -> ChatReply:
        reply = self._backend.complete(request)
        self._replies.append(reply)
        return replace(reply, error=None) if is_cut(reply) else reply
