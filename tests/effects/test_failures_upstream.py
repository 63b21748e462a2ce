import pytest

from lineage import DELETE
from tests.effects.test_effects import Board, Note, states
from tests.support import Probe, probed


def publishing(board):
    pipeline, probe = probed()
    pipeline.input("texts", dict[str, str], default={"a": "A", "b": "B", "c": "C"})
    pipeline.input("title", str, default="T")
    pipeline.input("aside", str, default="-")
    pipeline.resource("board", Board)

    @pipeline.node(each="text", inputs={"text": "texts"}, on_error="skip")
    def summary(text: str, probe: Probe) -> str:
        probe(text)
        return text.lower()

    @pipeline.node(on_error="skip")
    def heading(title: str, probe: Probe) -> str:
        probe(title)
        return ""

    @pipeline.node(on_error="skip")
    def unrelated(aside: str, probe: Probe) -> int:
        return probe(aside)

    @pipeline.node
    def pages(summary: dict[str, str], heading: str) -> dict[str, str]:
        return {key: heading + text for key, text in summary.items()}

    @pipeline.node(effect="board")
    def notes(pages: dict[str, str]) -> dict[str, Note]:
        return {key: Note(text=text) for key, text in pages.items()}

    work = pipeline.open(store=":memory:", resources={"board": board})
    work.run()
    board.take()
    probe.broken = {"down"}
    return work, probe


@pytest.fixture
def board():
    return Board()


def test_a_record_stays_until_its_item_has_a_new_result(board):
    work, probe = publishing(board)
    run = work.run({"texts.a": "down", "texts.b": "B2", "texts.c": DELETE})
    assert states(run) == states(work.head) == {"a": "waiting", "b": "applied", "c": "waiting"}
    assert "summary[a], which has failed" in run.effects[0].reason
    assert "its removal waits until summary[a]" in run.why("notes")
    work.approve("notes", run.digest("notes"))
    work.resume()
    assert board.take() == [("b", "b", "b2")]
    probe.broken = set()
    assert set(states(work.resume()).values()) == {"applied"}
    assert board.take() == [("c", "c", None), ("a", "a", "down")]


def test_a_node_that_is_skipped_for_a_failure_keeps_its_records(board):
    work, probe = publishing(board)
    run = work.run({"title": "down"})
    assert "notes" in run.skipped and set(states(run).values()) == {"waiting"}
    probe.broken = set()
    assert set(states(work.run()).values()) == {"applied"} and board.take() == []


def test_undo_redo_and_preview_hold_removals_too(board):
    work, probe = publishing(board)
    work.run({"texts.a": "down"})
    assert states(work.undo())["a"] == "applied"
    assert states(work.redo())["a"] == "waiting"
    probe.broken = set()
    work.resume()
    assert states(work.undo())["a"] == "waiting"
    assert not [
        each for each in work.preview().effects if (each.action, each.status) == ("remove", "pending")
    ]
    assert board.take() == [("a", "a", "down")]


def test_only_a_failure_upstream_holds_a_removal(board):
    work, _ = publishing(board)
    work.run({"texts.a": "down"})
    run = work.run({"texts.a": DELETE, "aside": "down"})
    assert run.failed == ("unrelated",) and board.take() == [("a", "a", None)]


@pytest.mark.parametrize("reads_all", [False, True])
def test_a_failed_item_holds_only_the_removals_that_it_can_reach(board, reads_all):
    pipeline, probe = probed()
    pipeline.input("text", dict[str, str], default={"a/1": "x y", "b": "x z", "c": "w"})
    pipeline.input("other", dict[str, list[str]], default={})
    pipeline.resource("board", Board)

    @pipeline.node(each="text", on_error="skip")
    def word(text: str, probe: Probe) -> list[str]:
        probe(text)
        return text.split()

    inputs = {"rest": "word" if reads_all else "other"}

    @pipeline.node(each="word", nested=True, effect="board", inputs=inputs)
    def notes(word: str, rest: dict[str, list[str]]) -> Note:
        return Note(text=word)

    work = pipeline.open(store=":memory:", resources={"board": board})
    work.run()
    board.take()
    probe.broken = {"down"}
    run = work.run({"text": {"a/1": "down", "b": "x"}})
    assert board.take() == ([] if reads_all else [("c/0", "w", None), ("b/1", "z", None)])
    assert states(run)["a/1/0"] == states(work.head)["a/1/1"] == "waiting"
