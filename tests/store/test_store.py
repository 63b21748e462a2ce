import os
import pickle
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from lineage import DefinitionError, Pipeline, StoreError
from lineage.store.connect import folder_of
from tests.support import probed, sql, stored_bytes, trip


def test_opening_and_reading_create_nothing(tmp_path):
    with trip()[0].open(store=tmp_path / "store") as work:
        assert (work.head, work.history(), work.verify()) == (None, [], [])
        assert work.preview().will_run == ("sights", "hotel")
    assert list(tmp_path.iterdir()) == []


def test_the_default_store_and_its_gitignore(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline, _ = trip()
    pipeline.open().run()
    assert (tmp_path / ".lineage/.gitignore").read_text() == "*\n"
    monkeypatch.setenv("LINEAGE_STORE", str(tmp_path))
    pipeline.open().run()
    assert "*" not in (tmp_path / ".gitignore").read_text().split(), "a project's own files stay tracked"


def test_a_memory_store_is_private():
    pipeline, _ = trip()
    pipeline.open(store=":memory:").run()
    assert pipeline.open(store=":memory:").head is None


def test_names_are_never_paths(tmp_path):
    pipeline, _ = probed()

    def one() -> int:
        return 1

    pipeline.node(one, name="../../node")
    for name in ("../escape", "/absolute", "a\0b", "CON", "김" * 500):
        assert pipeline.open(name, store=tmp_path / "a/store").run()["../../node"] == 1
    assert {path.parent.name for path in tmp_path.rglob("*") if path.is_file()} == {"store"}


def test_another_pipelines_workspace_is_refused(tmp_path):
    trip()[0].open("kim", store=tmp_path).run()
    with pytest.raises(DefinitionError, match="belongs to the pipeline 'trip'"):
        Pipeline("other").open("kim", store=tmp_path)


def test_a_deleted_folder_starts_afresh(tmp_path):
    pipeline, probe = trip()
    for _ in range(2):
        with pipeline.open(store=tmp_path / "store") as work:
            work.run()
        assert probe.take() == ["hotel", "plan", "sights"]
        shutil.rmtree(tmp_path / "store")


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_planted_pickle_is_never_loaded(tmp_path):
    pipeline, _ = trip()
    pipeline.open(store=tmp_path).run()
    sql(tmp_path, "UPDATE Cache SET mode = 4, value = ?", pickle.dumps(Payload(str(tmp_path / "owned"))))
    with pytest.raises(StoreError, match="not plain bytes"):
        pipeline.open(store=tmp_path)
    assert not (tmp_path / "owned").exists()


def test_a_damaged_artifact_is_never_served_and_can_be_mended(tmp_path):
    pipeline, probe = trip()
    work = pipeline.open(store=tmp_path)
    first = work.run()
    sql(tmp_path, "UPDATE Cache SET value = ? WHERE key = ?", b'"forged"', f"blob/{first.digest('hotel')}")
    with pytest.raises(StoreError, match=r"artifact of 'hotel' .* is damaged"):
        work.head["hotel"]
    assert [problem.split()[0] for problem in work.verify()] == ["hotel"]
    probe.take()
    assert "forged" not in pipeline.open("other", store=tmp_path).run()["plan"]
    assert probe.take() == ["hotel", "plan"]
    assert work.reroll("hotel")["hotel"].startswith("hotel for 100")


def test_any_damaged_row_is_reported_or_harmless(tmp_path):
    pipeline, _ = trip()
    work = pipeline.open(store=tmp_path)
    work.run()
    work.run({"facts.budget": 1})
    for key, value in sql(tmp_path, "SELECT key, value FROM Cache"):
        sql(tmp_path, "UPDATE Cache SET value = ? WHERE key = ?", value[:-2] + b"??", key)
        assert bool(work.verify()) != key.startswith("result/"), key
        sql(tmp_path, "UPDATE Cache SET value = ? WHERE key = ?", value, key)
    assert work.verify() == []


def test_a_newer_format_a_file_and_a_broken_database_say_what_to_do(tmp_path):
    pipeline, _ = trip()
    for name in ("newer", "broken"):
        with pipeline.open(store=tmp_path / name) as work:
            work.run()
    (tmp_path / "newer/lineage-format").write_text("99")
    (tmp_path / "broken/cache.db").write_bytes(b"not a database" * 100)
    (tmp_path / "file").touch()
    for name, advice in (("newer", "Upgrade"), ("broken", "backup"), ("file", "leads to a file")):
        with pytest.raises(StoreError, match=advice):
            pipeline.open(store=tmp_path / name).run()


def test_a_full_disk_loses_nothing(tmp_path):
    pipeline, _ = trip()
    work = pipeline.open(store=tmp_path)
    first = work.run()
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(StoreError, match="free some space"):
            work.run({"facts.city": "x" * 2**22})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (work.head.id, work.verify()) == (first.id, [])
    assert work.run({"facts.city": "Rome"})["facts"].city == "Rome"


@pytest.mark.slow
def test_a_read_only_folder_says_what_to_do(tmp_path):
    (tmp_path / "store").mkdir(mode=0o555)
    script = """
import os
from tests.support import trip
pipeline, _ = trip()
pipeline.open(store=":memory:").run()
import lineage.store.disk
if os.geteuid() == 0:  # root may write anywhere
    os.seteuid(65534)
pipeline.open(store=%r).run()
"""
    done = subprocess.run(
        [sys.executable, "-c", script % str(tmp_path / "store")], capture_output=True, text=True
    )
    assert "StoreError" in done.stderr.splitlines()[-1]
    assert "Make the folder writable" in done.stderr


def test_delete_leaves_no_trace_and_spares_what_others_reach(tmp_path):
    pipeline, probe = trip()
    kim, lee = (pipeline.open(name, store=tmp_path) for name in ("kim", "lee"))
    kim.run({"facts.city": "a-secret-place"})
    lee.run()
    assert b"a-secret-place" in stored_bytes(tmp_path)
    kim.delete()
    assert b"a-secret-place" not in stored_bytes(tmp_path)
    probe.take()
    assert (kim.head, lee.verify(), kim.run().executed, probe.take()) == (None, [], (), [])


def test_a_shared_result_outlives_a_gc_between_its_finding_and_its_reading(tmp_path):
    pipeline, ran = Pipeline("sharing"), []
    pipeline.input("city", str, default="Rome")
    pipeline.input("days", int)

    @pipeline.node
    def sights(city: str) -> str:
        ran.append("sights")
        return f"the old town of {city}"

    @pipeline.node
    def plan(sights: str, days: int) -> str:
        return f"{sights}, {days} days"

    first = pipeline.open("first", store=tmp_path)
    first.run({"days": 1})

    def on_event(event):
        if (event.kind, event.node) == ("reused", "sights"):
            first.delete()

    second = pipeline.open("second", store=tmp_path, on_event=on_event)
    assert second.run({"days": 2})["plan"] == "the old town of Rome, 2 days"
    assert (first.head, ran, second.verify()) == (None, ["sights"], [])


@pytest.mark.parametrize("name", ["backup:/x", "out/http://x"])
def test_a_folder_that_only_resembles_an_address_is_a_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert folder_of(name) == str((tmp_path / name).resolve())
