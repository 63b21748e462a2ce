"""OpenTelemetry spans, made from a run's events."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from lineage.base.extras import imported
from lineage.errors import InputError
from lineage.execution.events import Event


def opentelemetry_spans(tracer: Any = None) -> Callable[[Event], None]:
    """An `on_event` hook that makes one span for each node, under the span in which the run was called.

    `tracer` defaults to the global provider's. One hook may serve any number of workspaces at once.
    """
    trace = imported("opentelemetry.trace", "otel", "Making spans")
    tracer = tracer or trace.get_tracer("lineage")
    if not hasattr(tracer, "start_span"):
        raise InputError(
            f"opentelemetry_spans takes a tracer, not a {type(tracer).__name__}. "
            'Write on_event=opentelemetry_spans(), or hand it provider.get_tracer("lineage").'
        )
    # A run reports all its events from one thread, and a span is made only at a node's end. So a run that
    # is cut off leaves nothing open.
    run = threading.local()

    def on_event(event: Event) -> None:
        retries: dict[str, list[tuple[int, str]]] = vars(run).setdefault("retries", {})
        now = time.time_ns()
        if event.kind == "started":
            retries.pop(event.node, None)
        elif event.kind == "retried":
            retries.setdefault(event.node, []).append((now, event.text))
        elif event.kind != "token":
            attributes: dict[str, Any] = {
                "lineage.node": event.node,
                "lineage.status": event.kind,
                "lineage.model_calls": event.usage.calls,
                "gen_ai.usage.input_tokens": event.usage.input_tokens,
                "gen_ai.usage.output_tokens": event.usage.output_tokens,
            }
            if event.usage.cost is not None:
                attributes["lineage.cost"] = float(event.usage.cost)
            span = tracer.start_span(
                event.node, attributes=attributes, start_time=now - int(event.seconds * 1e9)
            )
            for at, error in retries.pop(event.node, ()):
                span.add_event("retried", {"exception.message": error}, at)
            if event.kind == "failed":
                span.set_status(trace.StatusCode.ERROR, event.text)
            span.end(now)

    return on_event
