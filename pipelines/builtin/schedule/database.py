"""The schedule database. All of its SQL is in `Database`."""

import datetime as dt
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lineage.errors import EffectConflict, InputError, StoreError
from lineage.pipelines.builtin.schedule.items import (
    SCHEDULES,
    Details,
    Item,
    Receipt,
    Request,
    Selection,
    Written,
)
from lineage.pipelines.builtin.schedule.writes import NEVER_EXISTED, Step, Write, steps_of
from lineage.store.connect import is_address

SCHEMA_VERSION = 1
_APPLICATION = int.from_bytes(b"LNAG")
_BUSY_SECONDS = 5.0
_LARGEST_ID = 2**63 - 1
_TABLES = {
    "schedules": ("personal_schedule", "group_schedule"),
    "todos": ("todo",),
    "reminders": ("reminder",),
}
_FIELDS = ("kind", "title", "date", "start_time", "end_time")
_COLUMNS = ", ".join(_FIELDS)


class Locked(StoreError):
    """Another connection held the database for longer than we wait."""


class Database:
    """The target of the schedule's effects. Nothing is created until something is written."""

    _ITEMS = f"SELECT id, coalesce(restores, revision), {_COLUMNS} FROM versions"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if is_address(str(path)):
            raise InputError(
                "db= takes the path of a SQLite file, not an address. The store's goes in store=."
            )
        if not isinstance(path, str | os.PathLike) or str(path) in ("", ":memory:") or "\0" in str(path):
            raise InputError(f"db= takes the path of a SQLite file, not {path!r}.")
        self.path = Path(os.path.expanduser(path)).absolute()

    def revision(self) -> int:
        """Grows with each change to an item. `find` can look back to it."""
        rows = self._read("SELECT coalesce(max(revision), 0) FROM versions")
        return int(rows[0][0]) if rows else 0

    def identity(self) -> str:
        """Tells this database from any other, wherever the file is moved."""
        rows = self._read("SELECT id FROM identity")
        return str(rows[0][0]) if rows else ""

    def find(self, selection: Selection, as_of: int | None = None) -> tuple[Item, ...]:
        kinds = _TABLES["schedules"] if selection.kind == SCHEDULES else [selection.kind]
        conditions = {
            "kind IN (SELECT value FROM json_each(?))": selection.kind and json.dumps(kinds),
            "instr(folded(title), ?)": selection.title and _folded(selection.title),
            "date >= ?": _spelt(selection.date),
            "date <= ?": _spelt(selection.until or selection.date),
            "start_time = ?": _spelt(selection.time),
            "start_time >= ?": _spelt(selection.after),
            "start_time < ?": _spelt(selection.before),
        }
        if selection.ids:
            ids = [number for number in selection.ids if abs(number) <= _LARGEST_ID]
            conditions = {"id IN (SELECT value FROM json_each(?))": json.dumps(ids)}
        given = {sql: value for sql, value in conditions.items() if value is not None}
        latest = "revision = (SELECT max(revision) FROM versions v WHERE id = versions.id AND revision <= ?)"
        where = " AND ".join(["kind IS NOT NULL", *given, latest])
        rows = self._read(
            f"{self._ITEMS} WHERE {where} ORDER BY date, start_time, id",
            *given.values(),
            _LARGEST_ID if as_of is None else as_of,
        )
        return tuple(filter(None, map(_item, rows)))

    def receipt(self, idempotency_key: str) -> Receipt | None:
        """The receipt of the call with this key, if it went through."""
        with self._transaction(write=False) as db:
            return self._receipt(db, idempotency_key) if db else None

    def apply(self, key: str, old: Request | None, new: Request | None, idempotency_key: str) -> Receipt:
        """Take back what `old` did and do what `new` asks, with the audit row, in one transaction."""
        request, record = new or old, idempotency_key.partition(":")[0]
        assert request is not None
        with self._transaction(write=True) as db:
            assert db is not None
            if receipt := self._receipt(db, idempotency_key):
                return receipt
            rows = db.execute("SELECT id, before, after FROM writes WHERE record = ?", (record,))
            earlier = {number: Write(before, after) for number, before, after in rows}
            [next_id] = db.execute("SELECT coalesce(max(id), 0) + 1 FROM versions").fetchone()
            try:
                steps = steps_of(old, new, earlier, next_id, partial(self._present, db))
            except (EffectConflict, InputError) as error:
                refusal = error
                self._audit(db, idempotency_key, "refused", request, {"error": str(error)})
            else:
                written = tuple(self._take(db, record, step) for step in steps)
                receipt = Receipt(operation=request.operation, written=written)
                action = "withdrawn" if new is None else "amended" if old else "made"
                self._audit(db, idempotency_key, action, request, receipt.model_dump(mode="json"))
                return receipt
        raise refusal  # raised out here so that its audit row is committed

    def _receipt(self, db: sqlite3.Connection, idempotency_key: str) -> Receipt | None:
        query = "SELECT result FROM structured_requests WHERE idempotency_key = ? AND action != 'refused'"
        row = db.execute(query, (idempotency_key,)).fetchone()
        return Receipt.model_validate_json(row[0]) if row else None

    def _audit(self, db: sqlite3.Connection, key: str, action: str, request: Request, result: object) -> None:
        now = dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
        whole = _json(request.model_dump(mode="json"))
        db.execute(
            """INSERT INTO structured_requests (at, idempotency_key, action, operation, kind, request, result)
            SELECT ?, ?, ?, ?, ?, ?, ?
            WHERE NOT EXISTS (SELECT * FROM structured_requests WHERE idempotency_key = ? AND action = ?)""",
            (now, key, action, request.operation, request.kind, whole, _json(result), key, action),
        )

    def _present(self, db: sqlite3.Connection, number: int) -> tuple[int, Item | None]:
        row = db.execute(f"{self._ITEMS} WHERE id = ? ORDER BY revision DESC LIMIT 1", (number,)).fetchone()
        return (row[1], _item(row)) if row else (NEVER_EXISTED, None)

    def _take(self, db: sqlite3.Connection, record: str, step: Step) -> Written:
        """Apply one step. Undo and redo restore the item's version too, as later requests check it."""
        number, wanted = step.id, step.wanted
        if step.takes_back:
            row = db.execute(f"{self._ITEMS} WHERE revision = ?", (step.before,)).fetchone()
            image = _item(row) if row else None
            self._put(db, number, image.details() if image else None, record, restores=step.before)
        elif wanted != (step.present and step.present.details()):
            [same] = db.execute(
                f"""SELECT min(revision) FROM versions
                WHERE id = ? AND record = ? AND restores IS NULL AND ({_COLUMNS}) IS (?, ?, ?, ?, ?)""",
                (number, record, *_values(wanted)),
            ).fetchone()
            self._put(db, number, wanted, record, restores=same)
        version, result = self._present(db, number)
        # This row outlives an undo, so that a save which is redone gets the same id.
        db.execute("REPLACE INTO writes VALUES (?, ?, ?, ?)", (record, number, step.before, version))
        return Written(before=step.present, after=result)

    def _put(
        self, db: sqlite3.Connection, number: int, details: Details | None, record: str, restores: int | None
    ) -> None:
        home = next((table for table, kinds in _TABLES.items() if details and details.kind in kinds), None)
        for table in _TABLES.keys() - {home}:
            db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))
        row = (*_values(details), number)
        update = f"UPDATE {home} SET ({_COLUMNS}) = (?, ?, ?, ?, ?) WHERE id = ?"
        if home and not db.execute(update, row).rowcount:
            db.execute(f"INSERT INTO {home} ({_COLUMNS}, id) VALUES (?, ?, ?, ?, ?, ?)", row)
        db.execute(
            """UPDATE versions SET record = ?, restores = ?
            WHERE revision = (SELECT max(revision) FROM versions WHERE id = ?)""",
            (record, restores, number),
        )

    def _read(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._transaction(write=False) as db:
            return db.execute(query, parameters).fetchall() if db else []

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sqlite3.Connection | None]:
        """A reader of a database that has no tables yet gets `None`."""
        try:
            if not write and not self.path.exists():
                yield None
                return
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
                db.create_function("folded", 1, _folded, deterministic=True)
                if write and not self._is_set_up(db):
                    self._let_readers_pass_writers(db)
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                is_set_up = self._is_set_up(db)
                for statement in self._schema() if write and not is_set_up else ():
                    db.execute(statement)
                yield db if write or is_set_up else None
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            kind = Locked if _is_busy(error) else StoreError
            reason = getattr(error, "strerror", None) or error
            raise kind(f"The schedule database {self.path} cannot be used: {reason}.") from error

    def _is_set_up(self, db: sqlite3.Connection) -> bool:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (tables or application) and application != _APPLICATION:
            raise StoreError(f"{self.path} is another program's database. Name another file as db.")
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"The schedule database {self.path} has schema version {version}, "
                f"and this lineage reads up to {SCHEMA_VERSION}. Upgrade lineage."
            )
        return bool(tables)

    def _let_readers_pass_writers(self, db: sqlite3.Connection) -> None:
        """Changing the journal mode does not wait for a lock, as other statements do."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
            else:
                return

    def _schema(self) -> Iterator[str]:
        yield "CREATE TABLE identity AS SELECT lower(hex(randomblob(16))) AS id"
        yield f"""CREATE TABLE versions (
            revision INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL, restores INTEGER, record TEXT,
            {_COLUMNS})"""
        yield "CREATE INDEX versions_by_id ON versions (id, revision)"
        yield "CREATE INDEX versions_by_date ON versions (date)"
        yield """CREATE TABLE writes (
            record TEXT NOT NULL, id INTEGER NOT NULL, before INTEGER NOT NULL, after INTEGER NOT NULL,
            PRIMARY KEY (record, id))"""
        yield """CREATE TABLE structured_requests (
            id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, idempotency_key TEXT NOT NULL,
            action TEXT NOT NULL, operation TEXT NOT NULL, kind TEXT NOT NULL, request TEXT NOT NULL,
            result TEXT NOT NULL, UNIQUE (idempotency_key, action))"""
        # REPLACE deletes a row without firing a delete trigger.
        replaces = """EXISTS (SELECT * FROM structured_requests
            WHERE id = NEW.id OR idempotency_key = NEW.idempotency_key AND action = NEW.action)"""
        for event, condition in (("update", "1"), ("delete", "1"), ("insert", replaces)):
            yield f"""CREATE TRIGGER structured_requests_{event} BEFORE {event} ON structured_requests
                WHEN {condition} BEGIN SELECT RAISE(ABORT, 'structured_requests is append-only'); END"""
        for table in _TABLES:
            yield from self._item_table(table)
        yield f"PRAGMA application_id = {_APPLICATION}"
        yield f"PRAGMA user_version = {SCHEMA_VERSION}"

    def _item_table(self, table: str) -> Iterator[str]:
        """Triggers keep the versions and the one series of ids, so that plain SQL is held to both."""
        kinds = _TABLES[table]
        time_column = "{0} TEXT CHECK ({0} GLOB '[0-2][0-9]:[0-5][0-9]' AND {0} < '24')".format
        yield f"""CREATE TABLE {table} (
            id INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
            kind TEXT NOT NULL DEFAULT {kinds[0]!r} CHECK (kind IN ({", ".join(map(repr, kinds))})),
            title TEXT NOT NULL CHECK (typeof(title) = 'text' AND title != ''),
            date TEXT NOT NULL CHECK (date IS date(date, '+0 days') AND date >= '0001'),
            {time_column("start_time")}, {time_column("end_time")})"""
        yield f"INSERT INTO sqlite_sequence VALUES ('{table}', 0)"
        taken = " OR ".join(f"NEW.id IN (SELECT id FROM {other})" for other in _TABLES if other != table)
        keep = f"""SELECT RAISE(ABORT, 'another table has an item with this id') WHERE {taken};
            UPDATE sqlite_sequence SET seq = max(seq, NEW.id) WHERE name IN {tuple(_TABLES)};
            INSERT INTO versions (id, {_COLUMNS}) VALUES (NEW.id, NEW.{", NEW.".join(_FIELDS)});"""
        gone = "INSERT INTO versions (id) SELECT OLD.id"
        yield f"CREATE TRIGGER {table}_insert AFTER INSERT ON {table} BEGIN {keep} END"
        yield f"""CREATE TRIGGER {table}_update AFTER UPDATE ON {table}
            BEGIN {gone} WHERE OLD.id != NEW.id; {keep} END"""
        yield f"CREATE TRIGGER {table}_delete AFTER DELETE ON {table} BEGIN {gone}; END"


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))


def _item(row: tuple[Any, ...]) -> Item | None:
    fields = dict(zip(("id", "version", *_FIELDS), row, strict=True))
    return Item.model_validate(fields) if fields["kind"] else None


def _values(details: Details | None) -> tuple[str | None, ...]:
    if details is None:
        return (None,) * len(_FIELDS)
    return details.kind, details.title, *map(_spelt, (details.date, details.start_time, details.end_time))


def _spelt(value: dt.date | dt.time | None) -> str | None:
    return f"{value:%H:%M}" if isinstance(value, dt.time) else None if value is None else value.isoformat()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _folded(text: object) -> str:
    return "".join(str(text).casefold().split())
