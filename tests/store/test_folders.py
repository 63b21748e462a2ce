"""A store's folder: lost files, odd names, and no right to write."""

import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from lineage import StoreError
from lineage.cli import main
from lineage.store.folder import Folder
from tests.effects.test_effects import Board, posting
from tests.support import trip

V1 = Path(__file__).parents[1] / "promises/v1/store"
LOSSES = {"removed": Path.unlink, "emptied": lambda file: file.write_bytes(b"")}


def command(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("is_open", [False, True])
def test_a_store_that_lost_its_database_sends_nothing_again(tmp_path, loss, is_open):
    board = Board()
    work = posting(board, tmp_path)
    work.run({"texts": {"a": "A"}})
    if not is_open:
        work.close()
    LOSSES[loss](tmp_path / "cache.db")
    for _ in range(2):
        with pytest.raises(StoreError, match=r"damaged: its cache\.db is missing or empty"):
            (work if is_open else posting(board, tmp_path)).run({"texts": {"a": "A"}})
    assert board.take() == [("a", None, "A")]


@pytest.mark.parametrize("loss", LOSSES)
def test_so_is_a_store_of_the_first_release(tmp_path, loss):
    store = shutil.copytree(V1, tmp_path / "store")
    LOSSES[loss](store / "cache.db")
    with pytest.raises(StoreError, match="damaged"):
        trip()[0].open(store=store)


@pytest.mark.parametrize("name", ["a$HOME", "${HOME}", "a?b#c%41", "./~", "~/store"])
def test_a_name_is_one_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with trip()[0].open("kim", store=name) as work:
        work.run()
    assert [each["name"] for each in command("list", "--store", name)] == ["kim"]
    folder = tmp_path / name.replace("~/", "home/")
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}


@pytest.mark.parametrize("log", [(), ("-wal",), ("-wal", "-shm")])
def test_a_read_only_store_can_be_read(tmp_path, monkeypatch, log):
    pipeline, probe = trip()
    store = tmp_path / "copy"
    with pipeline.open("kim", store=tmp_path / "store") as work:
        plan = work.run()["plan"]
        if not log:
            work.close()
        shutil.copytree(tmp_path / "store", store)
    if "-shm" not in log:
        (store / "cache.db-shm").unlink(missing_ok=True)
    for path in (*store.iterdir(), store):
        path.chmod(0o555)
    if os.geteuid() == 0:  # root may write anywhere
        monkeypatch.setattr(Folder, "is_writable", lambda _: False)
    files, database = sorted(store.iterdir()), (store / "cache.db").read_bytes()
    assert plan in json.dumps(command("show", "plan", "-w", "kim", "--store", store))
    for words in (["log"], ["verify"], ["why", "plan"], ["export", tmp_path / "kim.jsonl"]):
        command(*words, "-w", "kim", "--store", store)
    probe.take()
    with pipeline.open("kim", store=store) as work:
        assert work.preview({"facts.budget": 1}).will_run == ("hotel",)
        with pytest.raises(StoreError, match="Make the folder writable"):
            work.run({"facts.budget": 1})
    assert (probe.take(), sorted(store.iterdir()), (store / "cache.db").read_bytes()) == ([], files, database)
