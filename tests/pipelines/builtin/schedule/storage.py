"""The database as another program sees it."""

import sqlite3
from contextlib import closing

ITEMS = " UNION ALL ".join(
    f"SELECT id, title, date, start_time FROM {table}" for table in ("schedules", "todos", "reminders")
)


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement, parameters).fetchall()


def items(path):
    return {row[0]: row[1:] for row in sql(path, ITEMS)} if path.exists() else {}


def actions(path):
    return [action for [action] in sql(path, "SELECT action FROM structured_requests ORDER BY id")]
