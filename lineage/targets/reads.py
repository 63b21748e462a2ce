"""The files and folders that one command depends on, each as it stood when the command first looked at it."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from importlib.util import source_from_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lineage.codehash.origins import library_of_globals, project_folder
from lineage.engine.folders import files_in
from lineage.errors import InputError, StoreError
from lineage.execution.observing.files import ABSENT, is_stores, short, stamp_from
from lineage.execution.observing.sources import DIGESTS, PATHS
from lineage.store.records import PROJECT
from lineage.workspace import timeline_of

if TYPE_CHECKING:
    from lineage.graph.graph import Graph
    from lineage.workspace import Workspace

Source = tuple[str, str]
"""A kind and a name, as in `DIGESTS`. The kind `files` has a folder and a pattern on two lines."""

_NOT_THE_USERS = ("/proc/", "/sys/", "/dev/", os.path.dirname(os.__file__) + os.sep)
_INSTALL_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def state_of(source: Source) -> str:
    kind, name = source
    if kind == "file":
        try:
            return stamp_from(os.stat(name))
        except (OSError, ValueError):
            return ABSENT
    if kind != "files":
        return DIGESTS[kind](name)
    folder, _, pattern = name.rpartition("\n")
    try:
        paths = [os.path.join(folder, file) for file in files_in(Path(folder), pattern)]
    except InputError:
        return ABSENT
    return short(*(path + state_of(("file", path)) for path in paths))


class Opens:
    """The user's files that are opened, once `_hear` is an audit hook."""

    def __init__(self) -> None:
        self._states: dict[Source, str] = {}
        self._written: set[Source] = set()

    def _is_wanted(self, path: str) -> bool:
        return True

    def _note(self, source: Source) -> None:
        if source not in self._states:
            self._states[source] = state_of(source)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.rename", "os.remove"):
            return
        with suppress(OSError, TypeError, ValueError):  # such as a descriptor in place of a path
            path = os.path.abspath(os.fsdecode(arguments[event == "os.rename"]))
            if path.startswith(_NOT_THE_USERS) or any(folder in path for folder in _INSTALL_FOLDERS):
                return
            if not self._is_wanted(path):
                return
            if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._written.add(("file", path))
            elif not os.path.isdir(path):
                self._note(("file", source_from_cache(path) if path.endswith(".pyc") else path))


class Reads(Opens):
    """For a process that runs one command: it hears of every file that is opened, for as long as it lives.

    That finds code, forms and `@FILE`s, and what was read by a node that failed or a file that did not load.
    """

    def __init__(self, report: str) -> None:
        super().__init__()
        self._report = report
        self._workspace: Workspace | None = None

    def __enter__(self) -> Reads:
        sys.addaudithook(self._hear)
        return self

    def __exit__(self, *_: object) -> None:
        if self._workspace:
            self._note_observed(self._workspace)
        states = self._states.copy().items()
        rows = [[*source, state] for source, state in states if source not in self._written]
        Path(self._report).write_text(json.dumps([row for row in rows if not is_stores(row[1])]))

    def follow(self, graph: Graph, workspace: Workspace) -> None:
        """Call it before the run."""
        self._workspace = workspace
        self._note_observed(workspace)
        for source in graph.files:
            path, pattern = source.spec.path, source.spec.pattern
            self._note(("files", f"{path}\n{pattern}") if pattern else ("file", str(path)))

    def _note_observed(self, workspace: Workspace) -> None:
        """What the nodes read when they last ran. One that is reused opens nothing."""
        timeline = timeline_of(workspace)
        modules = [getattr(module, "__dict__", {}) for module in sys.modules.copy().values()]
        own = [names for names in modules if names.get("__file__") and library_of_globals(names) is None]
        projects = set(map(project_folder, own))
        with suppress(StoreError):  # the run itself reports that
            views = filter(None, (timeline.head(), timeline.unfinished()))
            costs = (record.cost for view in views for _, record in view.state.items())
            for seen in {cost.seen for cost in costs if cost and cost.seen}:
                for kind, name, *_ in timeline.store.json(seen):
                    if kind in PATHS:
                        for project in projects if name.startswith(PROJECT) else ("",):
                            self._note((kind, project + name.removeprefix(PROJECT)))


def load_reads(path: str) -> dict[Source, str] | None:
    """`None` if the process died before it could save them."""
    with suppress(OSError, ValueError):
        return {(kind, name): state for kind, name, state in json.loads(Path(path).read_text())}
    return None
