import sqlite3
from contextlib import ExitStack, closing

import pytest

from lineage.pipelines import schedule

SUNDAY = "2026-07-19T09:00+09:00"


class Desk:
    """Conversations on one store, and plain SQL on its database."""

    def __init__(self, folder, stack):
        self.folder, self.path, self._stack = folder, folder / "schedule.sqlite", stack

    def open(self, name="kim", **options):
        return self._stack.enter_context(schedule.open(name, store=self.folder, **options))

    def sql(self, query, *parameters):
        if not self.path.exists():
            return []
        with closing(sqlite3.connect(self.path)) as db, db:
            return db.execute(query, parameters).fetchall()

    def rows(self, table="schedules"):
        return self.sql(f"SELECT id, title, date, start_time FROM {table} ORDER BY id")

    def ids(self):
        return sorted(row[0] for table in ("schedules", "todos", "reminders") for row in self.rows(table))


def talk(chat, *lines):
    """The reply to the last line."""
    return [chat.say(line, at=SUNDAY) for line in lines][-1]


@pytest.fixture
def desk(tmp_path):
    with ExitStack() as stack:
        yield Desk(tmp_path, stack)
