"""Writes the fixtures of a new format version: `python -m tests.promises.make_fixtures`.

It needs `pg_dump`, and a server's address in LINEAGE_TEST_POSTGRES.
"""

import json
import os
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from click.testing import CliRunner

from benchmarks._postgres import scratch_schema, sql
from lineage import RunFailed
from lineage.cli import main
from lineage.pipelines import schedule, travel
from lineage.store.format import FORMAT_VERSION
from tests.promises import priced
from tests.promises.stored import Board, described, opened

AT = "2026-07-19T09:00+09:00"
BRIEF = {"title": "orchard news", "due": "2026-07-19", "fee": "1.50", "tags": ["b", "a"], "pages": [1, 2]}


def write_digest(store):
    with opened("kim", store, Board()) as work:
        work.run({"brief": BRIEF, "documents": {"a": "red apples", "b": "노란 배"}})
        work.pin("heading", "By Hand")
        work.run({"brief.title": "farm news", "brief.due": "2026-07-26"}, idempotency_key="third")
        work.run({"urgent": True})
        work.undo()
        work.fork("lee").close()
        runs = described(work)
    failing = opened("lee", store, Board(), lambda prompt: "PLUMS" if "plums" in prompt else OSError("down"))
    with failing as work, suppress(RunFailed):
        work.run({"documents.c": "blue plums", "documents.d": "green figs"})
    return runs


def write_travel(store):
    with travel.open("trip", store=store, timezone="Asia/Seoul") as chat:
        chat.say("친구랑 도쿄 가려고. 맛집이 제일 중요해.", at=AT)
        chat.say("3박 4일이고 인당 100만원 정도.", at=AT)
        chat.edit({"hasBudget": "200만원"})


def write_schedule(store, name="kim", db=None):
    with schedule.open(name, store=store, db=db) as chat:
        for text in (
            "Add a todo to buy milk by Friday",
            "Remind me tomorrow at 9 to take pills",
            "Add dentist on Friday at 3pm",
            "Delete #3",
            "내일 10시 개인 코칭 저장해줘",
            "아니 11시로",
        ):
            chat.say(text, at=AT)


def write_shipped(store, db=None):
    """All three built-ins, and a user's nodes that name lineage's own types."""
    work, _ = priced.open_quote(store, "900", "First offer", "Second offer", "800", "Third offer")
    with work:
        work.run({"budget": {"amount": 1000, "currency": "USD"}, "stay": {"length": "P4D", "nights": 3}})
        work.pin("deposit", {"amount": 50, "currency": "USD"})
        work.reroll("price")
    with priced.repair.open("repair", store=store) as chat:
        for text in ("SN731", "tomorrow", "$200"):
            chat.say(text, at=AT)
        chat.workspace.pin("visit", "Come at noon")
    work, _ = priced.open_memo(store)
    with work:
        work.run()
        work.pin("recommendation_criteria", "Start with the rural clinics.")
    write_travel(store)
    write_schedule(store, "agenda", db)


def dump_postgres(server, file, scratch):
    """Without the schema's name and the session's settings, so that it loads into any schema."""
    with scratch_schema(server) as url:
        write_digest(url)
        write_shipped(url, scratch / "postgres.sqlite")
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
    for file in [store / "cache.db", *store.glob("*.sqlite")]:
        with closing(sqlite3.connect(file)) as database:
            database.execute("VACUUM INTO ?", [str(folder / file.name)])


if __name__ == "__main__":
    fixtures = Path(__file__).parent / f"v{FORMAT_VERSION}"
    fixtures.mkdir()  # Fails for a version that has its fixtures: they are never written again.
    with tempfile.TemporaryDirectory() as scratch:
        store, agenda = Path(scratch, "store"), Path(scratch, "schedule")
        (fixtures / "runs.json").write_text(json.dumps(write_digest(store), indent=1) + "\n")
        write_travel(store)
        write_schedule(agenda)
        export = ["export", str(fixtures / "export.jsonl"), "-w", "kim", "--store", str(store)]
        assert CliRunner().invoke(main, export).exit_code == 0
        keep(store, fixtures / "store")
        keep(agenda, fixtures / "schedule")
        write_shipped(Path(scratch, "shipped"))
        keep(Path(scratch, "shipped"), fixtures / "shipped")
        dump_postgres(os.environ["LINEAGE_TEST_POSTGRES"], fixtures / "postgres.sql", Path(scratch))
