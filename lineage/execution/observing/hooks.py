"""Noting the files, folders and variables that a node reads, whoever does the reading.

An audit hook sees opens and listings. Python has no event for `os.stat` or `os.environ`, so those are
wrapped. Outside a node, each hook looks at one context variable and does nothing.
"""

from __future__ import annotations

import functools
import os
import re
import sys
from types import FrameType
from typing import Any

from lineage.execution.observing import caches, frames
from lineage.execution.observing.sources import INCIDENTAL, set_by_nodes
from lineage.execution.observing.watcher import BLIND, Observed, current_watcher

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/ssl/", "/usr/share/", os.path.dirname(os.__file__) + os.sep)
_NOT_INPUT = re.compile(r"[/\\](site-packages|dist-packages|__pycache__|\.lineage)([/\\]|$)")
_STORE_FILES = ("cache.db", "claims.lock", "lineage-format")
_EXISTENCE = {
    "exists",
    "isfile",
    "isdir",
    "is_file",
    "is_dir",
    "resolve",
    "realpath",
    "samefile",
    "_samefile",
}
_WRITES = {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.truncate": 1, "os.rename": 2}
_PROGRAMS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
_EVENTS = frozenset({"open", "os.listdir", "os.scandir", "sqlite3.connect", *_WRITES, *_PROGRAMS})


@functools.cache
def install() -> None:
    sys.addaudithook(_on_event)
    os.stat, plain = _Stat(os.stat), os.stat
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if plain in abilities:
            abilities.add(os.stat)
    _wrap_environment(type(os.environ))


def _read(watcher: Observed, frame: FrameType, kind: str, name: str) -> None:
    if digest := watcher.read(kind, name):
        for filling in caches.being_filled(frame):
            filling.reads.setdefault((kind, name), digest)


def _path_of(given: object) -> str | None:
    """`None` for what is not one of the user's files."""
    try:
        path = os.path.normpath(os.fsdecode("." if given is None else given))  # type: ignore[arg-type]
        whole = os.path.abspath(path)
    except (TypeError, ValueError, OSError):  # a descriptor, or a working folder that is gone
        return None
    is_stores = os.path.basename(path).startswith(_STORE_FILES)
    return None if is_stores or whole.startswith(_SYSTEM) or _NOT_INPUT.search(whole) else path


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (watcher := current_watcher.get()) is None:
        return
    frame = sys._getframe(1)
    if event in _PROGRAMS:
        if frames.is_nodes(frame):
            watcher.note(BLIND, "runs another program")
    elif event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        # A folder that is there already is not made by `mkdir(exist_ok=True)`.
        for path in filter(None, map(_path_of, arguments[: _WRITES.get(event, 1)])):
            if event != "os.mkdir" or not os.path.lexists(path):
                watcher.written.add(("file", os.path.abspath(path)))
    elif event == "sqlite3.connect":
        name = re.sub(r"^file:(//(?=/))?|\?.*", "", os.fsdecode(arguments[0]))
        if name not in ("", ":memory:") and frames.is_nodes(frame) and (path := _path_of(name)):
            _read(watcher, frame, "database", path)
    elif frames.is_nodes(frame) and (path := _path_of(arguments[0])):
        if event != "open":
            _read(watcher, frame, "folder", path)
        elif (pattern := _settings_pattern(frame)) or re.fullmatch(r".*\.env(\.\w+)?", path):
            _read(watcher, frame, "dotenv", f"{path}\n{pattern or '.*'}")
        else:
            _read(watcher, frame, "file", path)


class _Stat:
    """Not a function, so that as a class's attribute it is not bound, like the original."""

    def __init__(self, plain: Any) -> None:
        self._plain = plain
        self.__name__ = self.__qualname__ = "stat"

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (os, "stat")

    def __call__(self, path: Any, **options: Any) -> Any:
        if watcher := current_watcher.get():
            frame = sys._getframe(1)
            if frames.is_nodes(frame) and (name := _path_of(path)) and options.get("dir_fd") is None:
                # One who asks for a file's time or size, as a template cache does, cares for its content.
                callers = {each.f_code.co_name for each in (frame, frame.f_back) if each}
                is_bare = callers & _EXISTENCE or "pydantic_settings" in frames.module_of(frame)
                _read(watcher, frame, "path" if is_bare else "file", name)
        return self._plain(path, **options)


def _wrap_environment(kind: Any) -> None:
    get, put, keys = kind.__getitem__, kind.__setitem__, kind.__iter__

    def get_variable(environment: Any, key: Any) -> Any:
        if (watcher := current_watcher.get()) and isinstance(key, str | bytes):
            frame, name = _beyond_mapping(sys._getframe(1)), os.fsdecode(key)
            is_one_of_all = watcher.iterating == (id(frame), frame.f_lasti) or _is_in_loop(sys._getframe(1))
            is_lookup = is_one_of_all or frames.module_of(frame) == "subprocess"
            if not (is_lookup or INCIDENTAL.fullmatch(name)) and frames.is_nodes(frame):
                _read(watcher, frame, "variable", name)
        return get(environment, key)

    def set_variable(environment: Any, key: Any, value: Any) -> None:
        if current_watcher.get() and isinstance(key, str):
            before, after = set_by_nodes.get(key, (None, object()))
            now = get(environment, key) if environment.encodekey(key) in environment._data else None
            set_by_nodes[key] = before if now == after else now, value
        put(environment, key, value)

    def names(environment: Any) -> Any:
        if watcher := current_watcher.get():
            frame = _beyond_mapping(sys._getframe(1))
            watcher.iterating = id(frame), frame.f_lasti
            if frames.is_users(frame):
                _read(watcher, frame, "variables", ".*")
            elif frames.is_nodes(frame) and (pattern := _settings_pattern(frame)):
                _read(watcher, frame, "variables", pattern)
            elif frames.is_nodes(frame) and not frames.module_of(frame).startswith("dotenv"):
                watcher.note(BLIND, f"{frames.module_of(frame)} goes through all variables")
        return keys(environment)

    kind.__getitem__, kind.__setitem__, kind.__iter__ = get_variable, set_variable, names


def _beyond_mapping(frame: FrameType) -> FrameType:
    """The caller of `getenv`, `get`, `items` or `copy`."""
    while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
        frame = frame.f_back
    return frame


def _is_in_loop(frame: FrameType) -> bool:
    return frame.f_code.co_name == "__iter__" and not frames.is_users(frame)


def _settings_pattern(frame: FrameType) -> str | None:
    """The names that a pydantic-settings class is looking for, if one is being made."""
    for each in frames.stack(frame) if "pydantic_settings" in sys.modules else ():
        if frames.is_users(each):
            break
        if frames.module_of(each).startswith("pydantic_settings"):
            source = each.f_locals.get("self")
            if hasattr(source, "env_prefix") and hasattr(source, "settings_cls"):
                return _pattern_of(source)
    return None


def _pattern_of(source: Any) -> str:
    names = []
    for name, field in source.settings_cls.model_fields.items():
        alias = field.validation_alias
        aliases = [
            getattr(choice, "path", [choice])[0] for choice in getattr(alias, "choices", [alias]) if choice
        ]
        if "Secret" not in repr(field.annotation):
            names += [f"(?:{re.escape(source.env_prefix)})?{re.escape(each)}" for each in aliases]
            names.append(re.escape(source.env_prefix + name))
    nested = getattr(source, "env_nested_delimiter", None) or source.config.get("env_nested_delimiter")
    return f"(?:{'|'.join(names)})" + (f"(?:{re.escape(nested)}.*)?" if nested else "")
