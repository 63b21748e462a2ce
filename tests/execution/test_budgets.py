import asyncio

import pytest

from lineage import LimitReached, Model, Pipeline, record_call
from lineage.history.run import view_of
from lineage.testing import ScriptedModel
from tests.support import Probe, probed


def asking(model):
    pipeline = Pipeline("asking")
    pipeline.input("questions", list[str], default=list("abcde"))
    pipeline.resource("model", Model)

    @pipeline.node(each="questions", on_error="skip", retries=3)
    def answer(questions: str, model: Model) -> str:
        return model.text(questions)

    return pipeline.open(store=":memory:", resources={"model": model})


def test_no_call_starts_past_the_limit_and_resume_pays_only_for_the_rest():
    model = ScriptedModel(lambda prompt: f"about {prompt}")
    work = asking(model)
    with pytest.raises(LimitReached, match="2 model calls") as caught:
        work.run(max_calls=2)
    assert (len(model.calls), caught.value.run.usage.calls, work.head) == (2, 2, None)
    run = work.resume()
    assert (len(model.calls), run.usage.calls, run.usage["answer"].calls) == (5, 3, 3)
    assert (run.usage["answer[0]"].calls, run.usage["answer[4]"].calls) == (0, 1)
    assert view_of(run).calls("answer[0]")[0]["reply"] == "about a"
    assert work.run(max_calls=0).usage.calls == 0


def test_tokens_are_streamed_before_the_result():
    async def collect():
        return [event async for event in work.astream({"questions": ["q"]})]

    work = asking(ScriptedModel(["one two three"]))
    events = asyncio.run(collect())
    assert "".join(event.text for event in events if event.kind == "token") == "one two three"
    assert (events[0].kind, events[-1].kind, events[-1].usage.calls) == ("started", "executed", 1)


@pytest.mark.parametrize(("limit", "allowed"), [({"max_calls": 2}, 2), ({"max_tokens": 25}, 3)])
def test_calls_through_another_client_are_counted_and_limited(limit, allowed):
    pipeline, probe = probed()
    pipeline.input("jobs", list[int], default=list(range(6)))

    @pipeline.node(each="jobs")
    def job(jobs: int, probe: Probe) -> int:
        record_call("other", "prompt", "reply", input_tokens=7, output_tokens=3)
        return probe(f"job {jobs}")

    work = pipeline.open(store=":memory:", workers=1)
    with pytest.raises(LimitReached):
        work.run(**limit)
    assert len(probe.take()) == allowed
    usage = work.resume().usage
    assert (usage.calls, usage.input_tokens) == (6 - allowed, 7 * (6 - allowed))
