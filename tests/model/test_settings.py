"""What a model's settings do to its fingerprint, its requests and its saved replies."""

import pytest

from lineage import InputError, LimitReached, Model, Pipeline

URL = "http://127.0.0.1:9/v1"


def test_only_identity_enters_the_fingerprint():
    paced = Model("m", URL, seed=1, concurrency=2, requests_per_minute=60, price=(1, 2))
    assert paced.fingerprint() == {"name": "m", "base_url": URL, "seed": 1}
    known = Model("m", URL, seed=1, identity="ours")
    assert (known.name, known.fingerprint()) == ("m", {"identity": "ours", "seed": 1})


@pytest.mark.parametrize(
    "setting",
    [{"concurrency": 0}, {"concurrency": 1.5}, {"requests_per_minute": -1}, {"price": 3}, {"identity": " "}],
)
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Model("m", URL, **setting)


def test_a_model_that_moves_keeps_its_results_and_saved_replies(serve, tmp_path):
    pipeline = Pipeline("moving")
    pipeline.resource("model", Model)

    @pipeline.node
    def both(model: Model) -> str:
        return model.text("One.") + model.text("Two.")

    servers = {"old": serve(["a"]), "new": serve(["b"])}

    def opened(name):
        model = Model(name, servers[name].url, identity="ours")
        return pipeline.open(store=tmp_path, resources={"model": model})

    with opened("old") as work, pytest.raises(LimitReached):
        work.run(max_calls=1)
    with opened("new") as work:
        assert work.run()["both"] == "ab"
    with opened("old") as work:
        assert not work.run().executed


def test_sampling_keywords_hold_for_one_call_and_parts_are_sent_as_given(serve):
    server = serve([{"value": 1}, "b"])
    model = Model("m", server.url, temperature=1, seed=3)
    parts = [{"type": "text", "text": "Count."}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    prompt = [{"role": "system", "content": parts[:1]}, {"role": "user", "content": parts}]
    assert model.structured(int, prompt, temperature=0) == 1
    model.text("Hi.")
    assert [(sent.body["temperature"], sent.body["seed"]) for sent in server.requests] == [(0, 3), (1, 3)]
    system, user = server.requests[0].body["messages"]
    assert "JSON Schema" in system["content"][1]["text"]
    assert user == prompt[1]
