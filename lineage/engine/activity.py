"""What a workspace is running, and stopping it, from any thread or process.

A run is listed in its own process, which costs next to nothing. One thread looks over that list, and
writes to the store only for the runs that have lasted.
"""

from __future__ import annotations

import logging
import os
import sys
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from lineage.base.interrupts import always_closed
from lineage.engine.progress import Data, Progress
from lineage.engine.requests import Terms
from lineage.errors import LineageError, StoreError
from lineage.store.activity import (
    HEARTBEAT_SECONDS,
    PROGRESS,
    RECORDS,
    STOP,
    WATCH,
    ActivityRows,
    claim_of,
    is_locked,
)
from lineage.store.backend import Claims
from lineage.store.journal import Journal
from lineage.store.memory import MemoryBackend
from lineage.store.records import Ref
from lineage.store.store import Store

QUICK_SECONDS = 0.15
_PAUSE, _IDLE_SECONDS, _STOP_SECONDS = 0.15, 5.0, 10.0
_REST_SHARE = 30  # a run that is costly to describe is described less often


class RunStopped(LineageError):
    """Someone stopped the run."""


@dataclass(eq=False)
class Activity:
    """One request that holds a workspace's lock."""

    journal: Journal
    terms: Terms
    progress: Progress | None = None
    is_sending: bool = False
    """It has come to its effects."""
    was_stopped: bool = False
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    began: float = field(default_factory=time.monotonic)
    started: float = field(default_factory=time.time)
    _turn: threading.Lock = field(default_factory=threading.Lock)
    _is_over: bool = False
    _claims: Claims | None = None
    _written: dict[str, Any] = field(default_factory=dict)

    def data(self) -> Data:
        import socket

        pending = self.journal.ref.pending
        return {
            "id": self.id,
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "action": pending and pending.action,
            "started": self.started,
            "seconds": int(time.monotonic() - self.began) // HEARTBEAT_SECONDS * HEARTBEAT_SECONDS,
            "sending": self.is_sending,
            "stopping": self.was_stopped,
            **(self.progress.data() if self.progress else {}),
        }

    def records(self) -> Data | None:
        return self.progress.records() if self.progress else None

    def stop(self) -> None:
        self.was_stopped = True
        self.terms.stopped.set()

    def watch(self) -> None:
        self.terms.is_watched = True
        for _, context in self.progress.dispatcher.underway() if self.progress else ():
            context.streams = True

    def tell(self) -> None:
        with self._turn, suppress(StoreError):  # the run finds that out for itself
            if self._is_over:
                return
            store = self.journal.store
            rows = ActivityRows(store, self.journal.ref.uid)
            if not self._written:
                self._claims = self._claims or Claims(store.backend)
                self._claims.take([claim_of(self.id)])
            if rows.read(STOP) == self.id:
                self.stop()
            if not self.terms.is_watched and rows.read(WATCH) == self.id:
                self.watch()
            now = {PROGRESS: self.data(), RECORDS: self.records()}
            if news := {part: row for part, row in now.items() if row != self._written.get(part, ())}:
                rows.write(news)
                self._written = now

    def end(self) -> None:
        self._is_over = True
        with self._turn:
            if self._claims:
                try:
                    with suppress(StoreError):  # without the claim, the rows count for nothing
                        ActivityRows(self.journal.store, self.journal.ref.uid).clear()
                finally:
                    self._claims.release_all()
                self._claims = None


class _Here:
    """The activities of this process."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.going: dict[tuple[int, str], Activity] = {}
        self._watcher: threading.Thread | None = None
        self._lock = threading.Lock()

    def keep_watch(self) -> None:
        with self._lock:
            if not (self._watcher and self._watcher.is_alive()):
                self._watcher = threading.Thread(target=self._watch, name="lineage-activity", daemon=True)
                self._watcher.start()

    def _watch(self) -> None:
        pause, last_seen = _PAUSE, time.monotonic()
        while True:
            time.sleep(pause)
            now = time.monotonic()
            with self._lock:
                if self.going:
                    last_seen = now
                elif now > last_seen + _IDLE_SECONDS:
                    self._watcher = None
                    return
            pause = max(_PAUSE, self._round(now - QUICK_SECONDS) * _REST_SHARE)

    def _round(self, before: float) -> float:
        """Returns the processor's time that it took."""
        lasting = [each for each in self.going.copy().values() if each.began < before and _is_shared(each)]
        began = time.thread_time()
        for activity in lasting:
            try:
                activity.tell()
            except Exception:
                logging.getLogger("lineage").exception("A run's progress could not be saved.")
        return min(time.thread_time() - began, HEARTBEAT_SECONDS / _REST_SHARE)


_here = _Here()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_here.reset)


def _is_shared(activity: Activity) -> bool:
    return not isinstance(activity.journal.store.backend, MemoryBackend)


@always_closed
def announced(journal: Journal, terms: Terms) -> Generator[Activity, None, None]:
    """Enter it under the workspace's lock."""
    activity, place = Activity(journal, terms), (id(journal.store), journal.ref.name)

    def leave() -> None:
        _here.going.pop(place, None)
        activity.end()

    try:
        try:
            _here.going[place] = activity
            if _is_shared(activity):
                _here.keep_watch()
            yield activity
        finally:
            leave()
    finally:
        leave()  # Ctrl-C may have cut the first one short


class Onlooker:
    """Looks at a workspace's activity, wherever that is."""

    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name

    @property
    def _own(self) -> Activity | None:
        return _here.going.get((id(self._store), self._name))

    def look(self, ref: Ref | None, *, tries_lock: bool) -> Data | None:
        """`None` if nothing runs. Only its lock gives away a young run elsewhere, whose data is empty."""
        if own := self._own:
            return own.data()
        if ref and (row := ActivityRows(self._store, ref.uid).living()):
            return row
        return {} if ref and tries_lock and is_locked(self._store, self._name) else None

    def records(self, ref: Ref) -> Data | None:
        return own.records() if (own := self._own) else ActivityRows(self._store, ref.uid).read(RECORDS)

    def watch(self, ref: Ref | None, run: str) -> None:
        """Have its further model calls streamed."""
        if own := self._own:
            own.watch()
        elif ref:
            with suppress(StoreError):
                ActivityRows(self._store, ref.uid).write({WATCH: run})

    def stop(self, wanted: str | None = None) -> bool:
        """Stop the run that is going, if its id is `wanted`, and wait for it to end. False if none was."""
        deadline, told = time.monotonic() + _STOP_SECONDS, None
        while True:
            ref, _ = self._store.ref(self._name)
            going = self.look(ref, tries_lock=told is None and bool(ref and ref.pending))
            run = going.get("id") if going else None
            if going is None or (run and run != (told or wanted or run)):
                ref, _ = self._store.ref(self._name)
                return bool(told and ref and ref.pending)  # it may have finished first
            if going.get("sending") or time.monotonic() > deadline:
                return bool(told) and not going.get("sending")
            if run and not told:
                told = run
                if (own := self._own) and own.id == run:
                    own.stop()
                elif ref:
                    ActivityRows(self._store, ref.uid).write({STOP: run})
            time.sleep(0.02)
