import asyncio
import math

import pytest

from lineage import InputError, LimitReached, Model, ModelError
from lineage.model.agent import BATCH_BYTES, BATCH_TEXTS
from lineage.testing import ScriptedModel
from tests.model.test_tools import opened


@pytest.fixture(params=["sync", "async"])
def embed(request):
    if request.param == "sync":
        return Model.embed
    return lambda model, texts, **options: asyncio.run(model.aembed(texts, **options))


def test_batches_are_bounded_by_count_and_size_and_keep_their_order(embed):
    model = ScriptedModel(embeddings=lambda text: [len(text)])
    texts = ["x" * size for size in range(1, BATCH_TEXTS + 3)] + ["가" * (BATCH_BYTES // 2), "a", "b"]
    assert embed(model, iter(texts)) == [[len(text)] for text in texts]
    assert [len(call.prompt.split()) for call in model.calls] == [BATCH_TEXTS, 2, 1, 2]
    assert (embed(model, []), len(model.calls)) == ([], 4)


@pytest.mark.parametrize(
    ("texts", "reason"),
    [("tea", "in a list"), (None, "NoneType"), (["a"] * 200 + [3], "text 200"), (["a", ""], "text 1")],
)
def test_what_is_not_a_list_of_texts_is_refused_before_any_call(embed, texts, reason):
    model = ScriptedModel()
    with pytest.raises(InputError, match=reason):
        embed(model, texts)
    assert model.calls == []


def test_default_vectors_are_near_when_texts_share_words(embed):
    tea, green, bus = embed(ScriptedModel(), ["Hot tea", "green TEA", "night bus"])
    assert math.dist(tea, green) < math.dist(tea, bus)
    assert math.hypot(*tea) == pytest.approx(1)
    assert len(embed(ScriptedModel(), ["?"], dimensions=8)[0]) == 8


def test_a_mapping_gives_vectors_and_names_a_text_that_it_lacks(embed):
    model = ScriptedModel(embeddings={"tea": (1, 0)})
    assert embed(model, ["tea"]) == [[1.0, 0.0]]
    with pytest.raises(ModelError, match="'bus'"):
        embed(model, ["bus"])


def test_a_limit_loses_no_batch():
    def body(model: Model) -> int:
        return len(model.embed(["tea"] * (BATCH_TEXTS * 3)))

    model = ScriptedModel(embeddings={"tea": [1]})
    with opened(body, model) as work:
        with pytest.raises(LimitReached):
            work.run(max_calls=2)
        assert work.run(max_calls=2)["node"] == BATCH_TEXTS * 3
    assert len(model.calls) == 3
