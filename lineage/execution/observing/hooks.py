"""Noting the files, folders and variables that a node reads, whoever does the reading.

An audit hook sees opens and listings. Python has no event for `os.environ`, or `os.stat` and its like, so
those are wrapped. Outside a node, each hook looks at one context variable and does nothing.
"""

from __future__ import annotations

import functools
import itertools
import os
import re
import sys
from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from lineage.codehash.credentials import is_credential
from lineage.execution.observing import caches, frames
from lineage.execution.observing.files import is_stores
from lineage.execution.observing.sources import INCIDENTAL, PATHS, Assignment, set_by_nodes
from lineage.execution.observing.watcher import BLIND, Observed, current_watcher

_NOT_INPUT = re.compile(
    rf"^(/proc|/sys|/dev(?!/shm)|/etc/ssl|/usr/share/zoneinfo|{re.escape(os.path.dirname(os.__file__))})[/\\]"
    r"|[/\\](site-packages|dist-packages|__pycache__)([/\\]|$)"
)
_EXISTENCE = frozenset(
    {"exists", "isfile", "isdir", "is_file", "is_dir", "resolve", "samefile", "_samefile", "_stat"}
    | {"lexists", "_lexists", "islink", "is_symlink", "select_exists"}
)
# They ask after every folder up to the root.
_CLIMBING = frozenset({"realpath", "_realpath", "_joinrealpath", "mkdir", "makedirs"})
# For each event, where its paths are among the arguments, each with the folder's handle that it starts from.
_WRITES = {
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
}
_PROGRAMS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
_EVENTS = frozenset({"open", "os.chdir", "os.listdir", "os.scandir", "sqlite3.connect", *_WRITES, *_PROGRAMS})


@functools.cache
def install() -> None:
    events, watcher_here = _EVENTS, current_watcher.get

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        """Called for each `id()` too, and after this module's names are gone at exit."""
        if event in events and (watcher := watcher_here()):
            _on_event(watcher, sys._getframe(1), event, arguments)

    sys.addaudithook(audit)
    for name in ("stat", "lstat", "access", "readlink"):
        plain = getattr(os, name)
        setattr(os, name, asking := _Asking(plain))
        for able in (
            os.supports_dir_fd,
            os.supports_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if plain in able:
                able.add(asking)
    _wrap_environment(type(os.environ))


def _read(watcher: Observed, frame: FrameType, kind: str, name: str) -> None:
    if watcher.has_changed_folder and kind in PATHS:
        path, *rest = name.partition("\n")
        name = "".join([os.path.abspath(path), *rest])
    if digest := watcher.read(kind, name):
        for filling in caches.being_filled(frame):
            filling.reads.setdefault((kind, name), digest)


def _read_variables(watcher: Observed, frame: FrameType, kind: str, name: str) -> None:
    """One that a node has loaded from a file stands for that file."""
    _read(watcher, frame, kind, name)
    for key, assigned in set_by_nodes.copy().items():
        if key == name if kind == "variable" else re.fullmatch(name, key, re.IGNORECASE):
            for observed in (watcher, *caches.being_filled(frame)):
                for source, digest in assigned.origin.items():
                    observed.add(*source, digest)


def _path_of(given: object) -> str | None:
    """`None` for what is not one of the user's files."""
    try:
        path = os.path.normpath(os.fsdecode("." if given is None else given))  # type: ignore[arg-type]
        whole = os.path.abspath(path)
    except (TypeError, ValueError, OSError):  # a descriptor, or a working folder that is gone
        return None
    return None if _NOT_INPUT.search(whole) else path


def _input_of(given: object, frame: FrameType) -> str | None:
    path = _path_of(given) if frames.is_nodes(frame) else None
    return None if path is None or is_stores(path) else path


def _on_event(watcher: Observed, frame: FrameType, event: str, arguments: tuple[Any, ...]) -> None:
    if frames.module_of(frame).startswith("multiprocessing.popen"):
        if not any(
            frames.module_of(each).startswith("lineage.execution.remote") for each in frames.stack(frame)
        ):
            watcher.note(BLIND, "starts another process")
    elif event == "os.chdir":
        watcher.has_changed_folder = True
    elif event in _PROGRAMS:
        if frames.is_nodes(frame):
            watcher.note(BLIND, "calls another program or server")
    elif event == "open" and arguments[2] & (os.O_RDWR | os.O_CREAT | os.O_TRUNC) == os.O_RDWR:
        if path := _input_of(arguments[0], frame):  # like a database, it is read unless it ends up changed
            _read(watcher, frame, "database", path)
    elif event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        given = [arguments[at] for at, start in _WRITES.get(event, ()) if arguments[start] == -1]
        for path in filter(None, map(_path_of, arguments[:1] if event == "open" else given)):
            # A folder that is there already is not made by `mkdir(exist_ok=True)`.
            if event != "os.mkdir" or not os.path.lexists(path):
                watcher.written.add(("file", os.path.abspath(path)))
    elif event == "sqlite3.connect":
        name = os.fsdecode(arguments[0])
        if name.startswith("file:"):
            name = unquote(urlsplit(name).path)
        if name not in ("", ":memory:") and (path := _input_of(name, frame)):
            _read(watcher, frame, "database", path)
    elif path := _input_of(arguments[0], frame):
        if event != "open":
            _read(watcher, frame, "folder", path)
        elif (pattern := _settings_pattern(frame)) or _is_dotenv(path, frame):
            _read(watcher, frame, "dotenv", f"{path}\n{pattern or '.*'}")
        else:
            _read(watcher, frame, "file", path)


class _Asking:
    """`os.stat` or its like. Like the original, and unlike a function, it is not bound as a method."""

    def __init__(self, plain: Any) -> None:
        self.__wrapped__, self.__doc__ = plain, plain.__doc__
        self.__name__ = self.__qualname__ = plain.__name__

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (os, self.__name__)

    def __call__(self, path: Any, *more: Any, **options: Any) -> Any:
        if (watcher := current_watcher.get()) and options.get("dir_fd") is None:
            frame = sys._getframe(1)
            if (kind := self._kind(frame)) and (name := _input_of(path, frame)):
                _read(watcher, frame, kind, name)
        return self.__wrapped__(path, *more, **options)

    def _kind(self, frame: FrameType) -> str | None:
        if self.__name__ == "readlink":
            return "link"
        inside = itertools.takewhile(lambda each: not frames.is_users(each), frames.stack(frame))
        callers = [each.f_code.co_name for each in itertools.islice(inside, 3)]
        if _CLIMBING.intersection(callers):
            return None
        is_bare = (
            self.__name__ == "access"
            or _EXISTENCE.intersection(callers[:2])
            or "pydantic_settings" in frames.module_of(frame)
        )
        # One who asks for a file's time or size, as a template cache does, cares for its content.
        return "path" if is_bare else "file"


def _wrap_environment(kind: Any) -> None:
    get, put, keys = kind.__getitem__, kind.__setitem__, kind.__iter__

    def get_variable(environment: Any, key: Any) -> Any:
        if (watcher := current_watcher.get()) and isinstance(key, str | bytes):
            frame, name = _beyond_mapping(sys._getframe(1)), os.fsdecode(key)
            is_one_of_all = watcher.iterating == (id(frame), frame.f_lasti) or _is_in_loop(sys._getframe(1))
            is_lookup = is_one_of_all or frames.module_of(frame) == "subprocess"
            is_noise = not frames.is_users(frame) and (INCIDENTAL.fullmatch(name) or is_credential(name, ""))
            if not (is_lookup or is_noise) and frames.is_nodes(frame):
                _read_variables(watcher, frame, "variable", name)
        return get(environment, key)

    def set_variable(environment: Any, key: Any, value: Any) -> None:
        if (watcher := current_watcher.get()) and isinstance(key, str):
            now = get(environment, key) if environment.encodekey(key) in environment._data else None
            earlier = set_by_nodes.get(key)
            origin = {
                source: digest for source, digest in watcher.reads.copy().items() if source[0] == "dotenv"
            }
            before = earlier.before if earlier and earlier.after == now else now
            set_by_nodes[key] = Assignment(before, value, origin)
        put(environment, key, value)

    def names(environment: Any) -> Any:
        if watcher := current_watcher.get():
            frame = _beyond_mapping(sys._getframe(1))
            watcher.iterating = id(frame), frame.f_lasti
            if frames.is_users(frame):
                _read_variables(watcher, frame, "variables", ".*")
            elif frames.is_nodes(frame) and (pattern := _settings_pattern(frame)):
                _read_variables(watcher, frame, "variables", pattern)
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


def _is_dotenv(path: str, frame: FrameType) -> bool:
    return frames.module_of(frame).startswith("dotenv.") or bool(re.fullmatch(r".*\.env(\.\w+)?", path))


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
