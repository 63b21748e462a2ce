import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from lineage import DefinitionError, InputError, Model, Pipeline, RunFailed, opentelemetry_spans
from lineage.pipelines import travel
from lineage.testing import ScriptedModel
from tests.web.clients import FIRST, SECOND, mounted

STATUSES = ("executed", "reused", "skipped", "pinned", "failed")


class Tracing:
    def __init__(self):
        provider, self._exporter = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.tracer = provider.get_tracer("test")
        self.hook = opentelemetry_spans(self.tracer)

    def traced(self, call):
        """What `call` returns, and the spans under the one that it was called in."""
        with self.tracer.start_as_current_span("caller") as caller:
            try:
                result = call()
            except RunFailed as error:
                result = error.run
        spans = self._exporter.get_finished_spans()
        return result, [span for span in spans if span.parent == caller.get_span_context()]

    def check(self, call):
        run, spans = self.traced(call)
        expected = sorted((name, status) for status in STATUSES for name in getattr(run, status))
        assert sorted((span.name, span.attributes["lineage.status"]) for span in spans) == expected != []
        return {span.name: span for span in spans}


@pytest.fixture
def tracing():
    return Tracing()


def opened(tracing, model=None):
    pipeline = Pipeline("p")
    pipeline.input("words", list[str])
    pipeline.input("wanted", bool, default=False)
    pipeline.resource("model", Model)

    @pipeline.node(each="word", inputs={"word": "words"}, retries=1)
    async def loud(word: str, model: Model) -> str:
        return await model.atext(word)

    @pipeline.node
    def joined(loud: list[str]) -> str:
        return " ".join(loud)

    @pipeline.node(when="wanted")
    def extra(joined: str) -> int:
        return len(joined)

    resources = {"model": model or ScriptedModel(lambda word: ValueError("no") if word == "boom" else "A B")}
    return pipeline.open(store=":memory:", resources=resources, on_event=tracing.hook)


@pytest.mark.parametrize("how", ["run", "arun"])
def test_each_node_has_one_span_under_the_callers(tracing, how):
    work = opened(tracing)
    run = work.run if how == "run" else lambda edits: asyncio.run(work.arun(edits))
    for edits in ({"words": ["a", "b", "a"]}, {"wanted": True}, {}, {"words": ["c", "boom"]}, {"words": []}):
        tracing.check(lambda edits=edits: run(edits))
    assert tracing.check(lambda: work.pin("joined", "x"))["joined"].attributes["lineage.status"] == "pinned"


def test_a_span_holds_cost_retries_and_failure(tracing):
    work = opened(tracing)
    spans = tracing.check(lambda: work.run({"words": ["one two three", "boom"]}))
    good, bad = spans["loud[0]"], spans["loud[1]"]
    assert dict(good.attributes) == {
        "lineage.node": "loud[0]",
        "lineage.status": "executed",
        "lineage.model_calls": 1,
        "gen_ai.usage.input_tokens": 3,
        "gen_ai.usage.output_tokens": 2,
    }
    assert good.start_time < good.end_time and good.status.is_ok and not good.events
    assert (bad.status.status_code, bad.status.description) == (StatusCode.ERROR, "ValueError: no")
    assert [event.name for event in bad.events] == ["retried"]


def test_one_hook_keeps_runs_at_once_apart(tracing):
    def converse(number):
        with travel.open(store=":memory:", on_event=tracing.hook) as chat:
            tracing.check(lambda: chat.say(FIRST).run)
            tracing.check(lambda: chat.say(SECOND).run)
            tracing.check(lambda: chat.edit({"hasBudget": f"{number}00만원"}).run)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(converse, range(2, 6)))


@pytest.mark.slow
def test_the_spans_of_a_request_are_under_the_apps(tracing):
    api = mounted(travel, on_event=tracing.hook)
    answer, spans = tracing.traced(lambda: api.post("/kim/say", {"text": FIRST}))
    assert sorted(span.name for span in spans) == sorted(name for key in STATUSES for name in answer[key])


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(InputError, match="not a TracerProvider"):
        opentelemetry_spans(TracerProvider())
    monkeypatch.setitem(sys.modules, "opentelemetry.trace", None)
    with pytest.raises(DefinitionError, match="extra `otel`"):
        opentelemetry_spans()


@pytest.mark.parametrize(("price", "cost"), [((0, 0.5), 0.000001), (None, None)])
def test_a_span_has_a_cost_only_if_the_price_is_known(tracing, price, cost):
    pipeline = Pipeline("p")
    pipeline.resource("model", Model)

    @pipeline.node
    def greeting(model: Model) -> str:
        return model.text("Greet.")

    model = ScriptedModel(["two words"], price=price)
    with pipeline.open(store=":memory:", resources={"model": model}, on_event=tracing.hook) as work:
        assert tracing.check(work.run)["greeting"].attributes.get("lineage.cost") == cost
