"""The schedule database. All of its SQL is here."""

import datetime as dt
import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lineage.errors import EffectConflict, InputError, StoreError
from lineage.pipelines.agenda.guard import confirmation_of
from lineage.pipelines.agenda.items import SCHEDULES, Details, Item, Receipt, Request, Selection, Written

SCHEMA_VERSION = 1
_APPLICATION = int.from_bytes(b"LNAG")
_BUSY_SECONDS = 5.0
_LARGEST_ID = 2**63 - 1
_TABLES = {
    "schedules": ("personal_schedule", "group_schedule"),
    "todos": ("todo",),
    "reminders": ("reminder",),
}
_COLUMNS = "kind, title, date, start_time, end_time"
_NEW_COLUMNS = "NEW.kind, NEW.title, NEW.date, NEW.start_time, NEW.end_time"


class Locked(StoreError):
    """Another connection held the database for longer than we wait."""


class _Write(NamedTuple):
    """What one request has done to one item, as versions of it. 0 is "never existed"."""

    before: int
    after: int


def _schema() -> Iterator[str]:
    yield f"""CREATE TABLE versions (
        revision INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL, restores INTEGER, {_COLUMNS})"""
    yield "CREATE TABLE identity AS SELECT lower(hex(randomblob(16))) AS id"
    yield "CREATE INDEX versions_by_id ON versions (id, revision)"
    yield "CREATE INDEX versions_by_date ON versions (date)"
    yield """CREATE TABLE writes (
        record TEXT NOT NULL, id INTEGER NOT NULL, before INTEGER NOT NULL, after INTEGER NOT NULL,
        PRIMARY KEY (record, id))"""
    yield """CREATE TABLE structured_requests (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, idempotency_key TEXT NOT NULL UNIQUE,
        action TEXT NOT NULL, operation TEXT NOT NULL, kind TEXT NOT NULL, request TEXT NOT NULL,
        result TEXT NOT NULL)"""
    for event in ("update", "delete"):
        yield f"""CREATE TRIGGER structured_requests_{event} BEFORE {event} ON structured_requests
            BEGIN SELECT RAISE(ABORT, 'structured_requests is append-only'); END"""
    is_time = "{0} TEXT CHECK ({0} GLOB '[0-2][0-9]:[0-5][0-9]' AND {0} < '24')".format
    for table, kinds in _TABLES.items():
        yield f"""CREATE TABLE {table} (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL DEFAULT {kinds[0]!r} CHECK (kind IN ({", ".join(map(repr, kinds))})),
            title TEXT NOT NULL CHECK (title != ''),
            date TEXT NOT NULL CHECK (date IS date(date, '+0 days') AND date >= '0001'),
            {is_time("start_time")}, {is_time("end_time")})"""
        yield f"INSERT INTO sqlite_sequence VALUES ('{table}', 0)"
        # Triggers keep the versions, so that a change made with plain SQL counts as someone else's too.
        keep = f"INSERT INTO versions (id, {_COLUMNS}) VALUES (NEW.id, {_NEW_COLUMNS});"
        gone = "INSERT INTO versions (id) SELECT OLD.id"
        yield f"CREATE TRIGGER {table}_insert AFTER INSERT ON {table} BEGIN {keep} END"
        yield f"""CREATE TRIGGER {table}_update AFTER UPDATE ON {table}
            BEGIN {gone} WHERE OLD.id != NEW.id; {keep} END"""
        yield f"CREATE TRIGGER {table}_delete AFTER DELETE ON {table} BEGIN {gone}; END"
    yield f"PRAGMA application_id = {_APPLICATION}"
    yield f"PRAGMA user_version = {SCHEMA_VERSION}"


class Database:
    """The target of the schedule's effects. Nothing is created until something is written."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or str(path) in ("", ":memory:") or "\0" in str(path):
            raise InputError(f"db= takes the path of a SQLite file, not {path!r}.")
        self.path = Path(path).expanduser().absolute()

    def revision(self) -> int:
        """Grows with each change to an item. `find` can look back to it."""
        with self._transaction(write=False) as db:
            return (
                int(db.execute("SELECT coalesce(max(revision), 0) FROM versions").fetchone()[0]) if db else 0
            )

    def identity(self) -> str:
        """Tells this database from any other, wherever the file is moved."""
        with self._transaction(write=False) as db:
            return str(db.execute("SELECT id FROM identity").fetchone()[0]) if db else ""

    def find(self, selection: Selection, as_of: int | None = None) -> tuple[Item, ...]:
        with self._transaction(write=False) as db:
            return _find(db, selection, as_of) if db else ()

    def apply(self, key: str, old: Request | None, new: Request | None, idempotency_key: str) -> Receipt:
        """Take back what `old` did and do what `new` asks, with the audit row, in one transaction."""
        request = new or old
        assert request is not None
        if new and new.writes and new.operation == "delete":
            _guard(new)
        with self._transaction(write=True) as db:
            assert db is not None
            query = "SELECT result FROM structured_requests WHERE idempotency_key = ?"
            if done := db.execute(query, (idempotency_key,)).fetchone():
                return Receipt.model_validate_json(done[0])
            written = _write(db, idempotency_key.partition(":")[0], old, new)
            receipt = Receipt(operation=request.operation, written=written)
            db.execute(
                "INSERT INTO structured_requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
                    idempotency_key,
                    "withdrawn" if new is None else "amended" if old else "made",
                    request.operation,
                    request.kind,
                    json.dumps(request.model_dump(mode="json"), ensure_ascii=False),
                    receipt.model_dump_json(),
                ),
            )
            return receipt

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sqlite3.Connection | None]:
        """A reader of a database that has no tables yet gets `None`."""
        if not write and not self.path.exists():
            yield None
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
                db.create_function("folded", 1, _folded, deterministic=True)
                if write and not self._is_set_up(db):
                    _let_readers_pass_writers(db)
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                is_set_up = self._is_set_up(db)
                for statement in _schema() if write and not is_set_up else ():
                    db.execute(statement)
                yield db if write or is_set_up else None
                db.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            kind = Locked if "locked" in str(error) else StoreError
            reason = getattr(error, "strerror", None) or error
            raise kind(f"The schedule database {self.path} cannot be used: {reason}.") from error

    def _is_set_up(self, db: sqlite3.Connection) -> bool:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION:
            raise StoreError(f"{self.path} is another program's database. Name another file as db.")
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"The schedule database {self.path} has schema version {version}, and this lineage reads up to "
                f"{SCHEMA_VERSION}. Upgrade lineage."
            )
        return bool(tables)


def _let_readers_pass_writers(db: sqlite3.Connection) -> None:
    """Changing the journal mode does not wait for a lock, as other statements do."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _guard(request: Request) -> None:
    """The rules have decided this already. Storage does not take their word for it."""
    selection = request.selection or Selection()
    is_wholesale = selection.everything and not selection.facts().keys() - {"everything", "kind"}
    if selection.ids or selection.date:
        is_allowed = all(
            item.id in selection.ids
            if selection.ids or not selection.date
            else selection.date <= item.date <= (selection.until or selection.date)
            for item in request.found
        )
    else:
        is_allowed = is_wholesale and (
            not request.found or request.confirmation == confirmation_of(request.found)
        )
    if not is_allowed:
        raise InputError(
            "Deleting needs ids or a date; deleting everything needs a confirmation of the count."
        )


def _write(
    db: sqlite3.Connection, record: str, old: Request | None, new: Request | None
) -> tuple[Written, ...]:
    rows = db.execute("SELECT id, before, after FROM writes WHERE record = ?", (record,))
    earlier = {number: _Write(before, after) for number, before, after in rows}
    if old and old.writes and (old.details or old.found) and not earlier:
        raise EffectConflict("This database has no record of the request; it may have been replaced.")
    wanted = _wanted(db, new, earlier) if new and new.writes else {}
    written = []
    for number in {**earlier, **wanted}:
        version, present = _present(db, number)
        mine = earlier.get(number)
        # A save that was taken back keeps its row in `writes`, so that a redo gets the same id.
        if mine and number not in wanted and mine.before == mine.after:
            continue
        is_forks_work = (
            mine and old and old.writes and old.details and present and present.details() != old.details
        )
        if version != (mine.after if mine else wanted[number][0]) or is_forks_work:
            what = "changed" if present else "deleted"
            raise EffectConflict(f"#{number} has been {what} by another request since, and is left as it is.")
        before = mine.before if mine else version
        if number not in wanted:
            _put(db, number, _image(db, number, before), restores=before)
        elif wanted[number][1] != (present and present.details()):
            _put(db, number, wanted[number][1])
        version, result = _present(db, number)
        if number in wanted or before == 0:
            db.execute("REPLACE INTO writes VALUES (?, ?, ?, ?)", (record, number, before, version))
        else:
            db.execute("DELETE FROM writes WHERE record = ? AND id = ?", (record, number))
        written.append(Written(before=present, after=result))
    return tuple(written)


def _wanted(
    db: sqlite3.Connection, request: Request, earlier: dict[int, _Write]
) -> dict[int, tuple[int, Details | None]]:
    """By id, the version that the request knew and what it wants there."""
    if request.details:
        own = next((number for number, write in earlier.items() if write.before == 0), None)
        return {
            own or db.execute("SELECT coalesce(max(id), 0) + 1 FROM versions").fetchone()[0]: (
                0,
                request.details,
            )
        }
    change = request.change
    return {
        item.id: (item.version, change.applied_to(item.details()) if change else None)
        for item in request.found
    }


def _put(db: sqlite3.Connection, number: int, details: Details | None, restores: int | None = None) -> None:
    """A restored item gets its old version back, so that whoever wrote that version can still change it."""
    for table in _TABLES:
        db.execute(f"DELETE FROM {table} WHERE id = ?", (number,))
    if details:
        table = next(table for table, kinds in _TABLES.items() if details.kind in kinds)
        values = (
            details.kind,
            details.title,
            *map(_spelt, (details.date, details.start_time, details.end_time)),
        )
        db.execute(f"INSERT INTO {table} (id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", (number, *values))
        # One series of ids for the three tables, also for rows that are inserted with plain SQL.
        db.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name IN (?, ?, ?)", (number, *_TABLES))
    if restores is not None:
        latest = "SELECT max(revision) FROM versions WHERE id = ?"
        db.execute(f"UPDATE versions SET restores = ? WHERE revision = ({latest})", (restores, number))


def _present(db: sqlite3.Connection, number: int) -> tuple[int, Item | None]:
    row = db.execute(f"{_SELECT} WHERE id = ? ORDER BY revision DESC LIMIT 1", (number,)).fetchone()
    return (row[1], _item(row)) if row else (0, None)


def _image(db: sqlite3.Connection, number: int, version: int) -> Details | None:
    row = db.execute(f"{_SELECT} WHERE id = ? AND revision = ?", (number, version)).fetchone()
    item = _item(row) if row else None
    return item.details() if item else None


def _find(db: sqlite3.Connection, selection: Selection, as_of: int | None) -> tuple[Item, ...]:
    kinds = _TABLES["schedules"] if selection.kind == SCHEDULES else [selection.kind]
    ids = [number for number in selection.ids if abs(number) <= _LARGEST_ID]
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
        conditions = {"id IN (SELECT value FROM json_each(?))": json.dumps(ids)}
    given = {sql: value for sql, value in conditions.items() if value is not None}
    latest = "revision = (SELECT max(revision) FROM versions later WHERE id = versions.id AND revision <= ?)"
    rows = db.execute(
        f"{_SELECT} WHERE {' AND '.join(['kind IS NOT NULL', *given, latest])} ORDER BY date, start_time, id",
        (*given.values(), _LARGEST_ID if as_of is None else as_of),
    )
    return tuple(filter(None, map(_item, rows)))


_SELECT = f"SELECT id, coalesce(restores, revision), {_COLUMNS} FROM versions"


def _item(row: tuple[Any, ...]) -> Item | None:
    fields = dict(zip(("id", "version", *_COLUMNS.split(", ")), row, strict=True))
    return Item.model_validate(fields) if fields["kind"] else None


def _spelt(value: dt.date | dt.time | None) -> str | None:
    return f"{value:%H:%M}" if isinstance(value, dt.time) else None if value is None else value.isoformat()


def _folded(text: object) -> str:
    return "".join(str(text).casefold().split())
