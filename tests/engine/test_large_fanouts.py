"""Pages and the index of a fan-out change what a run reads, and never what it gives."""

import random
from collections import Counter
from pathlib import Path

import pytest

from lineage import Pipeline
from lineage.store.disk import DiskBackend
from lineage.upkeep.gc import collect_garbage
from lineage.upkeep.transfer import export_workspace, import_workspace
from lineage.workspace import timeline_of


class Tally:
    def __init__(self):
        self.ran = Counter()

    def fingerprint(self):
        return "tally"


def index_of(kind, version=1):
    pipeline = Pipeline("index")
    pipeline.resource("tally", Tally)
    pipeline.input("note", kind)
    pipeline.input("unit", int, default=1)

    @pipeline.node(each="note")
    def words(note: str) -> list[str]:
        return note.split()

    @pipeline.node(each="words", nested=True, on_error="skip", version=version)
    def size(words: str, unit: int, tally: Tally) -> int:
        tally.ran[words] += 1
        if words == "bad":
            raise ValueError(words)
        return len(Path("extra").read_text() if words == "file" else words) * unit * version

    @pipeline.node(each="size")
    def longest(size: list[int]) -> int:
        return max(size, default=0)

    return pipeline


def forget(work):
    """As a new process would have it."""
    store = timeline_of(work).store
    store.__init__(store.backend)
    return store


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_give_what_plain_python_gives(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("engine.shapes.earlier.FEW_ITEMS", "store.pages._MOST_UNPAGED", "store.pages._PER_PAGE"):
        monkeypatch.setattr(f"lineage.{name}", 3)
    monkeypatch.setattr("lineage.store.moves._FEWEST", 3)
    monkeypatch.setattr("lineage.store.journal._FEWEST_CHANGES_PER_SNAPSHOT", 10)
    chance, tally, is_list = random.Random(seed), Tally(), seed % 2
    vocabulary = ["bad", "file", *("w" * length for length in range(1, 12))]

    def text():
        return " ".join(chance.choices(vocabulary, k=chance.randrange(4)))

    notes, unit, version = [(f"n{number}", text()) for number in range(12)], 1, 1
    Path("extra").write_text("")
    for step in range(30):
        at, move = chance.randrange(len(notes)), chance.randrange(10)
        if move < 3:
            notes[at] = notes[at][0], text()
        elif move == 3:
            notes.insert(at, (f"new{step}", text()))
        elif move == 4:
            del notes[at]
        elif move == 5:
            notes.append(notes.pop(at))
        elif move == 6:
            Path("extra").write_text("x" * step)
        unit, version = unit + (move == 7), version + (move == 8)
        pipeline = index_of(list[str] if is_list else dict[str, str], version)
        work = pipeline.open(store=tmp_path / "store", resources={"tally": tally})
        store = forget(work)
        run = work.run({"note": [note for _, note in notes] if is_list else dict(notes), "unit": unit})
        if move == 9 and (named := [name for name in run.reused if name.startswith("size[")]):
            work.pin(named[0], -1)
            run = work.unpin(named[0])
        sizes = {word: len(Path("extra").read_text() if word == "file" else word) for word in vocabulary}
        expected = {
            key: [sizes[word] * unit * version for word in note.split() if word != "bad"]
            for key, note in notes
        }
        forget(work)
        for each in (run, work.head):
            assert each["size"] == (list(expected.values()) if is_list else expected), step
            longest = each["longest"] if is_list else list(each["longest"].values())
            assert longest == [max(own, default=0) for own in expected.values()], step
    collect_garbage(store)
    export_workspace(store, work.name, "moved")
    moved = pipeline.open(
        import_workspace(store, "moved", "moved"), store="store", resources={"tally": tally}
    )
    assert (work.verify(), moved.head["size"]) == ([], run["size"])


@pytest.mark.slow
def test_an_edit_in_a_new_process_reads_little_of_the_store(tmp_path, monkeypatch):
    tally, notes = Tally(), {f"n{number}": f"a{number} b{number} c{number}" for number in range(1500)}
    work = index_of(dict[str, str]).open(store=tmp_path, resources={"tally": tally})
    work.run({"note": notes})
    forget(work)
    tally.ran.clear()
    read, get_many = [], DiskBackend.get_many
    monkeypatch.setattr(DiskBackend, "get_many", lambda *a: read.append(get_many(*a)) or read[-1])
    assert work.run({"note.n7": "a7 other c7"})["longest[n7]"] == 5
    records = sum(row.count(b'["made",') for rows in read for row in rows.values())
    assert tally.ran == {"other": 1} and 0 < records < 7500 / 8
