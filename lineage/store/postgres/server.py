"""Connections to one PostgreSQL database: pooled, renewed when lost, and never telling the password."""

from __future__ import annotations

import atexit
import random
import re
import threading
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

import psycopg

from lineage.base.interrupts import always_closed
from lineage.errors import StoreError
from lineage.store.backend import Overtaken, ReadOnly
from lineage.store.format import FORMAT_VERSION, check_format
from lineage.store.postgres.address import label_of, settings_of
from lineage.store.postgres.forks import reset_now_and_after_fork
from lineage.store.postgres.schema import CREATE, OVERTAKEN, STORE_LOCK

T = TypeVar("T")
Connection = psycopg.Connection[Any]
Values = Sequence[Any] | Mapping[str, Any]
MOST_CONNECTIONS = 8
RECONNECT_SECONDS = 30.0
_DEFAULTS: dict[str, Any] = {
    "connect_timeout": 10,
    "fallback_application_name": "lineage",
    # A server that vanishes without a word must not hang a run for the system's two hours.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# What waited for a lock must see what was written meanwhile, whatever the database's default. It is said in
# each transaction, since behind a pooler a session's settings are shared with other clients.
_ISOLATION = "ISOLATION LEVEL READ COMMITTED"
# Should the holder freeze or vanish, the server lets the writers go on.
_EXCLUSIVE = f"""
SET TRANSACTION {_ISOLATION};
SET LOCAL idle_in_transaction_session_timeout = '60s';
SELECT pg_advisory_xact_lock({STORE_LOCK})"""


class Change(str):
    """A statement that writes."""


class Server:
    def __init__(self, url: str) -> None:
        # In SQL_ASCII, which is the encoding of some databases, keys would come back as bytes.
        self._settings: dict[str, Any] = _DEFAULTS | settings_of(url) | {"client_encoding": "utf8"}
        self.label = label_of(self._settings)
        self._has_connected = self._has_tables = self._is_older = False
        self._idle: list[Connection] = []
        self._inherited: list[Connection] = []
        reset_now_and_after_fork(self)
        atexit.register(self.close_idle)

    def query(self, sql: str, values: Values = (), **how: bool) -> list[Any]:
        """One round trip. With no tables yet, a query has no rows unless it `creates` them."""
        return self.repeatable(lambda db, _: rows_of(db, sql, values), **how) or []

    def repeatable(
        self,
        act: Callable[[Connection, bool], T],
        *,
        creates: bool = False,
        urgent: bool = False,
        patient: bool = True,
    ) -> T | None:
        """`act(connection, is_repeat)`, again if the connection is lost.

        What is `urgent` never queues for a connection. What is not `patient` does not wait out a restart.
        """
        deadline, pause, is_repeat = 0.0, 0.0, False
        while True:
            try:
                with self._connection(urgent=urgent) as db:
                    return act(db, is_repeat) if self._ensure_tables(db, create=creates) else None
            except psycopg.Error as error:
                if error.sqlstate == OVERTAKEN:
                    raise Overtaken from None
                is_dropped = (
                    isinstance(error, psycopg.errors.UndefinedTable) and self._has_tables and not is_repeat
                )
                self._has_tables &= not is_dropped
                deadline = deadline or time.monotonic() + (RECONNECT_SECONDS if patient else 0.01)
                if not (is_dropped or self._may_pass(error)) or time.monotonic() > deadline:
                    failure = self._explain(error)
                    break
            time.sleep(pause)
            pause, is_repeat = min(2 * pause + 0.02, 0.5), True
        raise failure  # out here, as psycopg's error keeps the password in an attribute

    @always_closed
    def exclusive(self) -> Generator[None, None, None]:
        """One transaction for all that this thread does inside, while every other writer waits."""
        self.query("SELECT", creates=True)
        try:
            with self._connection(urgent=True) as db:
                try:
                    db.execute(f"BEGIN; {_EXCLUSIVE}".encode())
                    self._thread.connection = db
                    yield
                finally:
                    self._thread.connection = None
                db.commit()
            return
        except psycopg.Error as error:
            failure = self._explain(error)
        finally:
            self._thread.connection = None
        raise failure

    def close_idle(self) -> None:
        while db := self._take_idle():
            db.close()

    def reset(self) -> None:
        # Closing them would end the parent's sessions.
        self._inherited, self._idle = self._inherited + self._idle, []
        # Not a semaphore, which is written in Python, and which Ctrl-C can rob of a place for good.
        self._places = [threading.Lock() for _ in range(MOST_CONNECTIONS)]
        self._thread = threading.local()

    def _take_idle(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    @always_closed
    def _connection(self, *, urgent: bool) -> Generator[Connection, None, None]:
        if own := getattr(self._thread, "connection", None):
            yield own
            return
        free = next((place for place in self._places if not place.locked()), None)
        with nullcontext() if urgent else free or random.SystemRandom().choice(self._places):
            db, is_sound = self._take_idle() or self._connect(), False
            try:
                yield db
                is_sound = True
            except Exception:
                with suppress(psycopg.Error):
                    db.rollback()
                    is_sound = True
                raise
            finally:
                if is_sound and db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
                    self._idle.append(db)
                else:
                    db.close()
                    self.close_idle()  # what ended this one has probably ended them all

    def _connect(self) -> Connection:
        # Unprepared, so that a pooler such as PgBouncer may stand between.
        db = psycopg.connect(**self._settings, autocommit=True, prepare_threshold=None)
        self._has_connected, self._has_tables = True, False
        return db

    def _ensure_tables(self, db: Connection, *, create: bool) -> bool:
        if self._has_tables and not (create and self._is_older):
            return True
        if not rows_of(db, "SELECT to_regclass('lineage_format') IS NOT NULL")[0][0]:
            if not create:
                return False
            db.execute(f"SET TRANSACTION {_ISOLATION}; {CREATE}".encode())
        versions = rows_of(db, "SELECT version FROM lineage_format")
        self._is_older = not check_format(versions[0][0] if versions else "", f"The store {self.label}")
        if create and self._is_older:
            with suppress(psycopg.errors.InsufficientPrivilege):  # a role that may only write rows
                db.execute("UPDATE lineage_format SET version = %s", (FORMAT_VERSION,))
            self._is_older = False
        self._has_tables = True
        return True

    def _may_pass(self, error: psycopg.Error) -> bool:
        """A restart, a lost connection or a deadlock; not a server that was never reached, or says no."""
        if not self._has_connected or getattr(self._thread, "connection", None):
            return False
        if error.sqlstate:
            return error.sqlstate.startswith(("08", "57P", "40"))
        is_refusal = re.search(r"authentication failed|does not exist|pg_hba", str(error))
        return isinstance(error, psycopg.OperationalError) and not is_refusal

    def _explain(self, error: psycopg.Error) -> StoreError:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        refusals = psycopg.errors.ReadOnlySqlTransaction, psycopg.errors.InsufficientPrivilege
        kind = ReadOnly if isinstance(error, refusals) else StoreError
        return kind(f"The store {self.label} cannot be used: {reason}. Everything saved before is intact.")


def rows_of(db: Connection, sql: str, values: Values = ()) -> list[Any]:
    if isinstance(sql, Change) and db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE:
        cursor = _in_transaction(db, sql, values)
    else:
        cursor = db.execute(sql.encode(), values or None, binary=True)
    return cursor.fetchall() if cursor.description is not None else []


def _in_transaction(db: Connection, sql: str, values: Values) -> psycopg.Cursor[Any]:
    """Three statements in one round trip."""
    failure: psycopg.Error | None = None
    try:
        with db.pipeline():
            try:
                db.execute(f"BEGIN {_ISOLATION}".encode())
                cursor = db.execute(sql.encode(), values or None, binary=True)
                db.execute("COMMIT")
            except psycopg.Error as error:
                failure = error  # raised in here, it would have psycopg log the errors that follow from it
    finally:
        if failure:
            raise failure
    return cursor
