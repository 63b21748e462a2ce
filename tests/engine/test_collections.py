import builtins
import random
import tracemalloc
from decimal import Decimal

import pytest

from lineage import DefinitionError, Model, Pipeline, RunFailed, Waiting, ask
from lineage.data import encoding
from lineage.engine import dispatch
from lineage.history.diff import Change, text_of
from lineage.store import artifacts
from lineage.store.pieces import pieces_of
from lineage.store.store import Store
from lineage.testing import ScriptedModel
from lineage.upkeep.gc import collect_garbage
from lineage.workspace import timeline_of


def stored_bytes(work):
    backend = timeline_of(work).store.backend
    return sum(map(len, backend.get_many(list(backend.keys(""))).values()))


def index(folder, batches, **options):
    pipeline = Pipeline("index")
    pipeline.files("doc", folder)

    @pipeline.node(each="doc")
    def chunk(doc: str) -> list[str]:
        return doc.split("|")

    @pipeline.node(each="chunk", nested=True, batch=4, **options)
    def vector(chunk: list[str]) -> list[int]:
        batches.append(chunk)
        return [10 // len(each) for each in chunk]

    return pipeline


@pytest.fixture
def folder(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / "a.md").write_text("a|bb|ccc")
    (docs / "b.md").write_text("dddd|eeeee")
    return docs


def test_documents_chunks_and_vectors_replay_by_chunk(folder, location):
    batches = []
    work = index(folder, batches).open(store=location)
    assert work.run()["vector"] == {"a.md": [10, 5, 3], "b.md": [2, 2]}
    assert sorted(map(len, batches)) == [1, 4]
    (folder / "a.md").write_text("new|a|bb|ccc")
    run = work.run()
    assert (run.executed, batches[2:]) == (("chunk[a.md]", "vector[a.md][0]"), [["new"]])
    assert (run["vector[a.md][1]"], work.verify()) == (10, [])
    (folder / "b.md").unlink()
    run = work.run()
    assert (run["vector"], run["doc"], run.executed) == (
        {"a.md": [3, 10, 5, 3]},
        {"a.md": "new|a|bb|ccc"},
        (),
    )


def test_a_file_that_has_not_changed_is_not_read_again(folder, tmp_path, monkeypatch):
    index(folder, []).open(store=tmp_path / "store").run()
    opened, plain = [], builtins.open
    (folder / "b.md").write_text("dddd|EEEEE")
    monkeypatch.setattr(
        builtins, "open", lambda path, *more, **named: opened.append(str(path)) or plain(path, *more, **named)
    )
    assert index(folder, []).open(store=tmp_path / "store").run()["chunk[b.md]"] == ["dddd", "EEEEE"]
    assert [path for path in opened if path.endswith(".md")] == [str(folder / "b.md")]


def test_binary_files_are_inputs(folder):
    (folder / "c.pdf").write_bytes(b"%PDF\0\xff\r\n")
    pipeline = Pipeline("raw")
    pipeline.files("all", folder, "*.pdf", binary=True)
    pipeline.file("one", folder / "c.pdf", binary=True)
    run = pipeline.open(store=":memory:").run()
    assert run["all"] == {"c.pdf": run["one"]} == {"c.pdf": b"%PDF\0\xff\r\n"}


def test_a_failed_batch_is_split_until_the_bad_item_is_found(folder):
    (folder / "b.md").write_text("|eeeee")
    batches = []
    work = index(folder, batches, on_error="skip", retries=1).open(store=":memory:")
    run = work.run()
    assert (run["vector"], run.failed) == ({"a.md": [10, 5, 3], "b.md": [2]}, ("vector[b.md][0]",))
    assert sorted(batches) == [
        [""],
        [""],
        ["a", "bb"],
        ["a", "bb", "ccc", ""],
        ["ccc"],
        ["ccc", ""],
        ["eeeee"],
    ]


def batched(body):
    pipeline = Pipeline("batched")
    pipeline.input("word", list[str])
    pipeline.resource("model", Model)
    pipeline.node(body, each="word", batch=3)
    return pipeline.open(store=":memory:", resources={"model": ScriptedModel(lambda _: "ok", price=(1, 2))})


def test_a_batch_shares_its_cost_among_its_items():
    def label(word: list[str], model: Model) -> list[str]:
        return [model.text(" ".join(word))] * len(word)

    run = batched(label).run({"word": ["one", "two", "three"]})
    shares = [run.usage[f"label[{at}]"].cost for at in range(3)]
    assert (run.usage.calls, sum(shares)) == (1, run.usage.cost)
    assert min(shares) > 0 and max(shares) - min(shares) < Decimal("1e-9")


def test_a_batch_of_the_wrong_shape_is_refused():
    def short(word: list[str]) -> list[str]:
        return []

    def single(word: str) -> list[str]:
        return []

    with pytest.raises(RunFailed, match="returned 0, not one result for each"):
        batched(short).run({"word": ["a", "b"]})
    with pytest.raises(DefinitionError, match=r"takes str, but a batch of 'word' is list\[str\]"):
        batched(single)


def doubled(ran):
    pipeline = Pipeline("long")
    pipeline.input("text", list[str])

    @pipeline.node(each="text")
    def twice(text: str) -> str:
        ran.append(text)
        return text * 2

    return pipeline


@pytest.mark.slow
def test_an_item_at_the_front_of_a_long_list_moves_nothing_else(tmp_path):
    ran, texts = [], [f"{number} {'word ' * 20}" for number in range(2000)]
    work = doubled(ran).open(store=tmp_path)
    work.run({"text": texts})
    for new in ("x", "y"):
        before, texts = stored_bytes(work), [new, *texts]
        assert work.run({"text": texts}).executed == ("twice[0]",)
        assert stored_bytes(work) - before < 30_000
    timeline = timeline_of(work)
    collect_garbage(timeline.store)
    timeline.store = Store(timeline.store.backend)  # past what this process remembers
    assert (work.head["twice"], len(ran), work.verify()) == ([text * 2 for text in texts], 2002, [])


def test_the_limit_is_an_items_where_a_collection_is_fanned_out_over(monkeypatch):
    monkeypatch.setattr(encoding, "MAX_ARTIFACT_BYTES", 100)
    work = doubled([]).open(store=":memory:")
    assert len(work.run({"text": [letter * 40 for letter in "abcd"]})["twice"]) == 4
    with pytest.raises(RunFailed, match="past the limit"):
        work.run({"text": ["a" * 60]})


def test_pieces_join_up_and_an_insertion_changes_few():
    rng = random.Random(0)
    data = " ".join(rng.choices(["tea", "rice", "and", "of", "the", "cup"], k=400_000)).encode()
    pieces, shifted = list(pieces_of(data)), list(pieces_of(data[:999] + b"new" + data[999:]))
    assert b"".join(pieces) == data
    assert len(set(shifted) - set(pieces)) <= 3


def test_a_merged_pin_stays_with_both_keys_of_a_nested_item():
    pipeline = Pipeline("book")
    pipeline.input("part", dict[str, dict[str, str]])

    @pipeline.node(each="part", nested=True)
    def text(part: str) -> str:
        return f"{part} The end."

    work = pipeline.open(store=":memory:")
    work.run({"part": {"x": {"k": "One cat."}, "y": {"k": "One dog."}}})
    work.pin("text[x][k]", "One cat. Bye now.", merge=True)
    run = work.run({"part.x.k": "Two cats."})
    assert (run["text"], run.conflicts) == (
        {"x": {"k": "Two cats. Bye now."}, "y": {"k": "One dog. The end."}},
        (),
    )
    assert (work.unpin("text[x][k]")["text[x][k]"], work.verify()) == ("Two cats. The end.", [])


def test_a_recheck_puts_batches_together_as_they_ran():
    ran = []

    def label(word: list[str], model: Model) -> list[str]:
        ran.append("".join(word))
        return [model.text(" ".join(word))] * len(word)

    work = batched(label)
    work.run({"word": list("bcde")})
    work.run({"word": list("abcdef")})
    for names in (None, ["label"]):
        ran.clear()
        assert (work.recheck(names).usage.calls, sorted(ran)) == (0, ["af", "bcd", "e"])
    work.run({"word": list("abdef")})
    ran.clear()
    run = work.recheck()
    assert (run.usage.calls, sorted(ran)) == (0, ["af", "e"])
    assert "left out of the recheck, as its replies are not saved for its batch" in run.why("label[1]")


def test_a_fan_out_that_was_put_off_says_so(folder):
    run = index(folder, []).open(store=":memory:").run(targets=["chunk"])
    with pytest.raises(LookupError, match="no target of the run needs it"):
        run["vector"]


def test_a_batch_that_waits_stays_whole_while_another_is_answered():
    ran = []

    def label(word: list[str]) -> list[int]:
        ran.append("".join(word))
        return [ask(int, "".join(word))] * len(word)

    work = batched(label)
    with pytest.raises(Waiting):
        work.run({"word": list("abcdef")})
    first, second = work.questions
    with pytest.raises(Waiting):
        work.answer(first.id, 1)
    assert work.questions == (second,)
    assert work.answer(second.id, 2)["label"] == [1, 1, 1, 2, 2, 2]
    assert sorted(ran) == ["abc", "abc", "def", "def"]


@pytest.mark.slow
def test_a_folder_of_binary_files_is_shown_without_holding_it(tmp_path, monkeypatch):
    (tmp_path / "scans").mkdir()
    for number in range(300):
        (tmp_path / f"scans/{number}").write_bytes(bytes(40_000) + b"%03d" % number)
    pipeline = Pipeline("scans")
    pipeline.files("scan", tmp_path / "scans", binary=True)
    pipeline.open(store=tmp_path / "store").run()
    monkeypatch.setattr(artifacts, "_CACHE_BYTES", 500_000)
    monkeypatch.setattr(artifacts, "_BYTES_PER_READ", 200_000)
    view = timeline_of(pipeline.open(store=tmp_path / "store")).head()
    tracemalloc.start()
    try:
        text, (_, peak) = text_of(view, "scan"), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert text.count("40,003 bytes") == 300 and peak < 300 * 40_000 / 2


@pytest.mark.slow
def test_a_folders_worth_of_text_is_compared_word_by_word():
    lines = [f"the note {number} of the day" for number in range(6000)]
    old = "\n\n".join(lines)
    new = old.replace("note 7 of", "note 7 for").replace("note 5000 of", "long note 5000 of")
    change = Change(True, old, new)
    assert change.text == old.replace("note 7 of", "note 7 [-of-]{+for+}").replace(
        "note 5000 of", "{+long+} note 5000 of"
    )
    assert change.churn == pytest.approx(3 / 72_001)


@pytest.mark.slow
def test_a_second_workspace_does_not_hold_all_the_results_that_it_finds(tmp_path, monkeypatch):
    pipeline = Pipeline("scans")
    pipeline.input("number", list[int], default=list(range(300)))

    @pipeline.node(each="number")
    def scan(number: int) -> str:
        return f"{number:03}" * 20_000

    monkeypatch.setattr(artifacts, "_CACHE_BYTES", 500_000)
    monkeypatch.setattr(artifacts, "_BYTES_PER_READ", 250_000)
    monkeypatch.setattr(dispatch, "_MOST_UNSAVED_BYTES", 500_000)
    digest = pipeline.open("first", tmp_path / "store").run().digest("scan")
    tracemalloc.start()
    try:
        run, (_, peak) = pipeline.open("second", tmp_path / "store").run(), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (run.executed, run.digest("scan")) == ((), digest) and peak < 300 * 60_000 / 2
