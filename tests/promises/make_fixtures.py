"""Writes the fixtures of a new format version: `python -m tests.promises.make_fixtures`.

They hold what that version added. It needs `pg_dump`, and a server's address in LINEAGE_TEST_POSTGRES.
"""

import os
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

from click.testing import CliRunner

from benchmarks._postgres import scratch_schema, sql
from lineage import LimitReached
from lineage.cli import main
from lineage.store.format import FORMAT_VERSION
from tests.promises import library
from tests.promises.agent import asking, opened


def write_agent(store):
    """A result, its reroll, and a run that a limit stopped in mid-loop."""
    replies = [asking("pears"), "Five.", asking("pears"), "There are five.", asking("figs"), asking("plums")]
    work, _ = opened(store, *replies)
    with work, suppress(LimitReached):
        work.run({"question": "Pears?"})
        work.reroll("answer")
        work.run({"question": "Figs and plums?"}, max_calls=2)


def dump_postgres(server, file):
    """Without the schema's name and the session's settings, so that it loads into any schema."""
    with scratch_schema(server) as url:
        write_agent(url)
        [(schema,)] = sql(url, "SELECT current_schema()")
        options = ["--schema", schema, "--inserts", "--no-owner", "--no-privileges"]
        dump = subprocess.check_output(["pg_dump", *options, server], text=True)
    dump = re.sub(
        r"(?m)^(--|SET |SELECT pg_catalog|CREATE SCHEMA|\\).*\n", "", dump.replace(f"{schema}.", "")
    )
    file.write_text(re.sub(r"\n{2,}", "\n", dump).lstrip())


def keep(store, folder):
    """Compacted, and without the store's .gitignore, which would hide it from git."""
    folder.mkdir()
    (folder / "lineage-format").write_bytes((store / "lineage-format").read_bytes())
    with closing(sqlite3.connect(store / "cache.db")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "cache.db")])


def write_library(folder):
    """With lower thresholds, so that a few items are stored as thousands would be."""
    folder.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch("lineage.engine.shapes.earlier.FEW_ITEMS", 8),
        patch.multiple("lineage.store.pages", _MOST_UNPAGED=32, _PER_PAGE=16),
        patch("lineage.store.ledger_rows._MOST_WEIGHT", 16),
    ):
        library.write(store := Path(scratch, "store"))
        for name in ("library", "table"):
            export(store, name, folder / f"{name}.jsonl")
        keep(store, folder / "store")


def export(store, workspace, file):
    arguments = ["export", str(file), "-w", workspace, "--store", str(store)]
    assert CliRunner().invoke(main, arguments).exit_code == 0


if __name__ == "__main__":
    fixtures = Path(__file__).parent / f"v{FORMAT_VERSION}"
    fixtures.mkdir()  # Fails for a version that has its fixtures: they are never written again.
    with tempfile.TemporaryDirectory() as scratch:
        write_agent(store := Path(scratch, "store"))
        export(store, "desk", fixtures / "export.jsonl")
        keep(store, fixtures / "store")
    dump_postgres(os.environ["LINEAGE_TEST_POSTGRES"], fixtures / "postgres.sql")
    write_library(fixtures / "library")
