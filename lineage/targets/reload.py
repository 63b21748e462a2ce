"""Loading a target again when the files that it came from have changed."""

from __future__ import annotations

import linecache
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from lineage.errors import LineageError
from lineage.execution.observing.files import is_stores
from lineage.targets.reads import Opens, Source, state_of

T = TypeVar("T")


class Reloader(Opens, Generic[T]):
    """Hears of each file that `load` opens, and of Python files whenever they are imported."""

    def __init__(self, load: Callable[[], T], file: Path, *, reloads: bool) -> None:
        """Without `reloads`, it only tells whether the files have changed."""
        super().__init__()
        self._load, self._file, self.reloads = load, file.absolute(), reloads
        self._loading: int | None = None
        self._lock = threading.Lock()
        self._before = set(sys.modules)
        self.error: str | None = None
        """Why the present files do not load. `loaded` is then the last that did."""
        self.version = 0
        sys.addaudithook(self._hear)
        self.loaded = self._heard_load()

    def changed(self) -> list[Source]:
        states = self._states.copy().items()
        return [each for each, state in states if each not in self._written and state_of(each) != state]

    def refresh(self) -> None:
        with self._lock:
            if not (self.reloads and (changed := self.changed())):
                return
            for _, path in changed:
                # Python checks cached bytecode by size and whole seconds, so it can miss a quick edit.
                with suppress(OSError):
                    os.remove(cache_from_source(path))
            linecache.checkcache()
            known, old = list(self._states), self._unload()
            self._states, self._written = {}, set()
            try:
                self.loaded, self.error = self._heard_load(), None
            except LineageError as error:
                self.error = str(error)
                self._unload()
                sys.modules.update(old)
                # It stopped before it came to most of its files, or lacks a module that may appear.
                for source in (*known, ("files", f"{self._file.parent}\n*.py")):
                    self._note(source)
            self.version += 1

    def _heard_load(self) -> T:
        self._loading = threading.get_ident()
        try:
            self._note(
                ("files", f"{self._file}\n**/*.y*ml") if self._file.is_dir() else ("file", str(self._file))
            )
            return self._load()
        finally:
            self._loading = None

    def _is_wanted(self, path: str) -> bool:
        is_loading = threading.get_ident() == self._loading
        return path.endswith((".py", ".pyc")) or (is_loading and not is_stores(path))

    def _unload(self) -> dict[str, ModuleType]:
        """Take the user's modules out of Python's table, so that they are imported afresh."""
        own = {
            name: module
            for name, module in sys.modules.copy().items()
            if name not in self._before
            and name.partition(".")[0] != "lineage"
            and type(module) is ModuleType
            and ("file", vars(module).get("__file__")) in self._states
        }
        for name in own:
            del sys.modules[name]
            # `from package import module` would find it there, if the package has no file of its own.
            package, _, last = name.rpartition(".")
            if package not in own and package in sys.modules:
                vars(sys.modules[package]).pop(last, None)
        return own
