import configparser
import glob
import linecache
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import jinja2
import pydantic
import pytest

from lineage.execution.observing import files
from lineage.execution.observing.watching import Watching
from tests.execution.observing.support import follows_prompt, prompt, python, write
from tests.support import probed

TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader("."))


def with_open():
    with open("prompt.txt") as file:
        return file.read()


def with_descriptor():
    with os.fdopen(os.open("prompt.txt", os.O_RDONLY)) as file:
        return file.read()


def open_for_update():
    with open("prompt.txt", "r+") as file:
        return file.read()


def from_another_folder():
    os.makedirs("inner", exist_ok=True)
    with chdir("inner"):
        return Path("../prompt.txt").read_text()


def with_linecache():
    linecache.cache.pop("prompt.txt", None)
    return linecache.getline("prompt.txt", 1).strip()


def with_pandas():
    import pandas

    return pandas.read_csv("prompt.txt").columns[0]


def through_a_copy():
    with tempfile.TemporaryDirectory(dir=".") as folder:
        os.mkdir(f"{folder}/inner")
        shutil.copy("prompt.txt", f"{folder}/inner")
        return next(Path(folder).rglob("*.txt")).read_text()


def with_jinja():
    return TEMPLATES.get_template("prompt.txt").render()


@pytest.mark.parametrize(
    "reader",
    [
        prompt,
        with_open,
        with_descriptor,
        from_another_folder,
        with_linecache,
        open_for_update,
        through_a_copy,
        with_jinja,
        pytest.param(with_pandas, marks=pytest.mark.slow),
    ],
)
def test_a_changed_file_replays_its_reader_alone(reading, reader):
    follows_prompt(*reading(out=reader, other=lambda: 1))


def test_a_template_that_another_node_has_loaded_counts(reading):
    follows_prompt(*reading(out=with_jinja, other=with_jinja), ran=["out", "other"])


def test_a_template_is_nothing_to_a_node_that_runs_generated_code(reading):
    def validated():
        return pydantic.create_model("Made", number=(int | None, 1))()

    write("prompt.txt", "zero")
    reading(store=":memory:", out=with_jinja)[0].run()
    follows_prompt(*reading(out=prompt, other=validated))


def sections():
    parser = configparser.ConfigParser()
    parser.read("notes/a.ini")
    return parser.sections()


@pytest.mark.parametrize(
    "reader",
    [
        sections,
        lambda: os.path.exists("notes/a.ini"),
        lambda: os.path.lexists("notes/a.ini"),
        lambda: os.access("notes/a.ini", os.R_OK),
        lambda: Path("notes/a.ini").is_file(),
        lambda: os.listdir("notes"),
        lambda: glob.glob("notes/*.ini"),
        lambda: glob.glob("*/a.ini"),
        lambda: list(Path().glob("*/a.ini")),
        lambda: list(Path().rglob("*.ini")),
        lambda: list(os.walk("notes")),
    ],
)
def test_a_file_that_appears_or_goes(reading, reader):
    os.mkdir("notes")
    work, _ = reading(out=reader)
    without = work.run()["out"]
    write("notes/a.ini", "[a]")
    run = work.run()
    assert run["out"] == str(reader()) != without
    assert "notes" in run.why("out")
    os.remove("notes/a.ini")
    run = work.run()
    assert run["out"] == without
    assert "notes" in run.why("out")


def test_why_tells_appeared_from_gone(reading):
    work, _ = reading(out=sections)
    work.run()
    write("notes/a.ini", "[a]")
    assert "file notes/a.ini appeared" in work.run().why("out")
    os.remove("notes/a.ini")
    assert "file notes/a.ini is gone" in work.run().why("out")


def test_asking_whether_a_file_exists_is_not_reading_it(reading):
    write("a", "one")
    work, probe = reading(
        out=lambda: (os.path.exists("a"), Path("a").exists(), glob.glob("a"), list(Path().glob("a")))
    )
    work.run()
    write("a", "two")
    work.run()
    assert probe.take() == ["out"]


def test_a_link_that_points_elsewhere(reading):
    write("a", "one"), write("b", "two"), os.symlink("a", "current")
    work, _ = reading(out=lambda: Path("current").resolve().read_text())
    assert work.run()["out"] == "one"
    os.remove("current"), os.symlink("b", "current")
    assert work.run()["out"] == "two"


def test_going_back_to_earlier_content_and_touching_run_nothing(reading):
    work, probe = reading(out=prompt)
    follows_prompt(work, probe)
    write("prompt.txt", "two")
    assert (work.run()["out"], probe.take()) == ("two", [])
    write("prompt.txt", "one")
    assert (work.run()["out"], probe.take()) == ("one", [])


def test_an_edit_that_keeps_size_and_modification_time(reading):
    write("prompt.txt", "one")
    work, _ = reading(out=prompt)
    work.run()
    before = os.stat("prompt.txt")
    write("prompt.txt", "two")
    os.utime("prompt.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert work.run()["out"] == "two"


def test_a_file_that_changes_in_mid_run_is_valid_for_neither_version(reading):
    def edit():
        with Watching(None):
            write("prompt.txt", "two")

    pipeline, probe = probed()

    @pipeline.node
    def out(probe) -> str:
        first = prompt()
        probe("out")
        return first + prompt()

    write("prompt.txt", "one")
    probe.hooks["out"] = edit
    with pipeline.open(store=":memory:") as work:
        assert work.run()["out"] == "onetwo"
        probe.hooks.clear()
        write("prompt.txt", "one")
        assert work.run()["out"] == "oneone"


def test_preview_and_one_item_of_a_fan_out():
    pipeline, probe = probed()
    pipeline.input("names", list[str], default=["a", "b", "c"])

    @pipeline.node(each="name", inputs={"name": "names"})
    def texts(name: str, probe) -> str:
        probe(name)
        return Path(name).read_text()

    @pipeline.node
    def joined(texts: list[str]) -> str:
        return "".join(texts)

    for name in "abc":
        write(name, name)
    with pipeline.open(store=":memory:") as work:
        work.run(), probe.take()
        assert work.preview().will_run == ()
        write("b", "B")
        preview = work.preview()
        assert (preview.will_run, preview.may_run, probe.take()) == (("texts[1]",), ("joined",), [])
        run = work.run()
        assert (run["joined"], probe.take()) == ("aBc", ["b"])
        assert "file b changed" in run.why("texts[1]")


def test_what_a_node_writes_does_not_count(reading):
    def scratch():
        write("out/draft.txt", "draft")
        os.replace("out/draft.txt", "out/final.txt")
        return Path("out/final.txt").read_text()

    os.mkdir("out")
    work, probe = reading(out=scratch)
    work.run()
    write("out/final.txt", "edited")
    work.run()
    shutil.rmtree("out")
    work.run()
    assert probe.take() == ["out"]


def test_a_folder_that_the_node_made_still_counts_when_listed(reading):
    work, probe = reading(out=lambda: Path("inbox").mkdir(exist_ok=True) or os.listdir("inbox"))
    work.run(), work.run()
    assert probe.take() == ["out"]
    write("inbox/letter", "")
    assert work.run()["out"] == "['letter']"


@pytest.mark.parametrize("store", [".lineage", "state", "deep/er/state", "."])
def test_a_store_in_the_listed_folder_does_not_count(reading, store):
    def listing():
        return sorted(
            path.read_text() for path in Path().rglob("*") if path.is_file() and path.suffix == ".md"
        )

    write("deep/er/a.md", "a")
    work, probe = reading(store=store, out=listing)
    work.run(), work.close()
    reading(store="second", out=lambda: 1)[0].run()
    work, again = reading(store=store, out=listing)
    work.run()
    assert (probe.take(), again.take()) == (["out"], [])
    write(f"{store}/b.md", "b")
    assert work.run()["out"] == "['a', 'b']"


def test_a_file_that_only_has_the_name_of_a_stores_counts(reading):
    write("cache.db", "one")
    work, _ = reading(out=lambda: Path("cache.db").read_text())
    work.run()
    write("cache.db", "two")
    assert work.run()["out"] == "two"


def test_imports_and_libraries_own_files_do_not_count(reading, project, monkeypatch):
    write(
        "site-packages/worded/__init__.py",
        "import pathlib\nword = (pathlib.Path(__file__).parent / 'w').read_text\n",
    )
    write("site-packages/worded/w", "one")
    monkeypatch.syspath_prepend(project / "site-packages")
    monkeypatch.syspath_prepend(project)

    def imported():
        import worded

        return worded.word()

    work, probe = reading(out=imported)
    work.run()
    write("site-packages/worded/w", "two"), write("new.py", "")
    work.run()
    del sys.modules["worded"]
    assert probe.take() == ["out"]


def test_a_packages_data_counts(reading, project, monkeypatch):
    import pkgutil

    write("with_data.py", "")
    monkeypatch.syspath_prepend(project)
    follows_prompt(*reading(out=lambda: pkgutil.get_data("with_data", "prompt.txt").decode()))
    del sys.modules["with_data"]


def query(statement="SELECT * FROM words", name="my words.db"):
    with closing(sqlite3.connect(name, uri=True)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("name", ["my words.db", "file:my%20words.db?mode=ro"])
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_that_is_read(reading, name, journal):
    with closing(sqlite3.connect("my words.db", isolation_level=None)) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE words (word)")
        work, probe = reading(out=lambda: query(name=name))
        work.run(), work.run()
        assert probe.take() == ["out"]
        database.execute("INSERT INTO words VALUES (1)")
        run = work.run()
    assert run["out"] == "[(1,)]"
    assert "my words.db changed" in run.why("out")


def test_a_database_that_is_written_does_not_count(reading):
    query("CREATE TABLE words (word)")
    work, probe = reading(out=lambda: query("INSERT INTO words VALUES (1)"))
    work.run(), query("DELETE FROM words"), work.run()
    assert probe.take() == ["out"]


def test_hashing_a_database_leaves_its_locks(reading):
    attempt = (
        "import sqlite3\ntry: sqlite3.connect('my words.db', timeout=0).execute('BEGIN IMMEDIATE')\n"
        "except sqlite3.OperationalError as error: print(error)"
    )
    with closing(sqlite3.connect("my words.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE words (word); BEGIN IMMEDIATE")
        reading(out=query)[0].run()
        assert python("-c", attempt) == "database is locked"


def test_a_name_that_is_not_utf_8(reading):
    work, probe = reading(out=lambda: [len(path.read_text()) for path in Path().iterdir()])
    write(name := os.fsdecode(b"caf\xe9"), "one")
    work.run(), work.run()
    assert probe.take() == ["out"]
    write(name, "four")
    assert work.run()["out"] == "[4]"


def test_a_file_is_read_again_only_if_its_size_or_times_moved(reading, monkeypatch):
    hashed, plain = [], files._content_digest
    monkeypatch.setattr(files, "_content_digest", lambda *given: hashed.append(given) or plain(*given))
    write("prompt.txt", "one")
    work, probe = reading(out=prompt, other=prompt)
    work.run(), probe.take(), hashed.clear()
    work.run(), work.preview()
    files._digests.clear()  # as in a new process
    work.run()
    assert hashed == []
    os.utime("prompt.txt")
    work.run(), work.run()
    assert (len(hashed), probe.take()) == (1, [])


@pytest.mark.filterwarnings("ignore:.*observe")
def test_an_unwatched_node_says_so(reading):
    write("prompt.txt", "one")
    work, probe = reading(
        options={"observe": False}, out=lambda: (prompt(), sys.gettrace(), sys.getprofile())
    )
    assert work.run()["out"] == "('one', None, None)"
    write("prompt.txt", "two")
    assert "blind spot: runs unwatched" in work.run().why("out")
    assert probe.take() == ["out"]
