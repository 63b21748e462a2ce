"""Noting which of the user's functions a node enters.

From Python 3.12 on this is `sys.monitoring`, which can switch an event off for code that is known already.
On 3.11 it is whichever of a thread's trace and profile functions no debugger, coverage or profiler holds.
"""

from __future__ import annotations

import atexit
import functools
import importlib
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from lineage.codehash.trace import Entered
from lineage.execution.observing import caches, frames
from lineage.execution.observing.files import file_digest
from lineage.execution.observing.frames import library_files
from lineage.execution.observing.watcher import BLIND, UNSURE, Observed, Source, current_watcher

_MOST_TRIES = 100
_MONITORING: Any = getattr(sys, "monitoring", None)
# Switching events on again slows all code for a moment, so only a hot function is worth switching off.
_HOT = 100
# Off is off for every thread. Beyond this, the running nodes that have not entered it count as if they had.
_TOO_HOT = 20_000
_address = object.__hash__  # `id` would call every audit hook
late_modules: dict[Source, str] = {}
"""The user's modules that a node has imported, each with the digest that its file had then."""
_running: list[Observed] = []
_hits: dict[int, int] = {}
_starts = 0
_has_switched_off = False
_thread = threading.local()


def _entered(frame: FrameType, code: CodeType) -> Entered:
    return Entered(frames.module_of(frame), code.co_qualname, code.co_firstlineno)


def _note(watcher: Observed, frame: FrameType, code: CodeType) -> None:
    if not ((is_body := frames.is_body(frame)) or frames.is_nodes(frame)):
        return
    each: Observed | None = watcher
    while each:
        each.codes[_address(code)], each = code, each.outer
    watcher.entered.add(entered := _entered(frame, code))
    if is_body:
        return
    if code.co_name == "<module>" and entered.module and code.co_filename == frame.f_globals.get("__file__"):
        late_modules["module", f"{code.co_filename}\n{entered.module}"] = file_digest(code.co_filename)
    caches.register_if_cached(frame)
    for observed in caches.being_filled(frame.f_back):
        observed.entered.add(entered)


@functools.cache
def follow_imports() -> None:
    """Importing a module again runs nothing, yet the node depends on it like the one that came first."""
    machinery: Any = importlib.import_module("importlib._bootstrap")
    plain = machinery._gcd_import

    def imported(*arguments: Any) -> Any:
        module = plain(*arguments)
        if late_modules and (watcher := current_watcher.get()):
            name = f"{getattr(module, '__name__', '')}."
            late = [each.rpartition("\n")[2] for _, each in late_modules.copy()]
            for observed in (watcher, *caches.being_filled(sys._getframe())):
                observed.entered.update(
                    Entered(each, "<module>") for each in late if name.startswith(f"{each}.")
                )
        return module

    machinery._gcd_import = imported


def _on_call(frame: FrameType, event: str, _argument: object) -> None:
    # Asking for `f_code` calls every audit hook, so what is known is told by its file and line.
    if (file := frame.f_globals.get("__file__")) in library_files or event != "call":
        return
    if (watcher := current_watcher.get()) is None or (place := (file, frame.f_lineno)) in watcher.codes:
        return
    if _address(code := frame.f_code) not in watcher.codes and frames.is_users(frame):
        _note(watcher, frame, code)
    if code.co_filename == file and code.co_name != "<module>" and _address(code) in watcher.codes:
        watcher.codes[place] = code


def _on_start(code: CodeType, _offset: int) -> object:
    global _has_switched_off
    key, watcher = _address(code), current_watcher.get()
    if key not in (watcher.codes if watcher else _hits):
        if not frames.is_users(frame := sys._getframe(1)):
            return _MONITORING.DISABLE
        if watcher:
            _note(watcher, frame, code)
    _hits[key] = hits = _hits.get(key, 0) + 1
    if hits % _HOT:
        return None
    starts = _starts
    if unaware := [each for each in tuple(_running) if key not in each.codes]:
        if hits < _TOO_HOT:
            return None
        for each in unaware:
            each.entered.add(_entered(sys._getframe(1), code))
    _has_switched_off = True
    return _MONITORING.DISABLE if starts == _starts else None


@functools.cache
def _monitor() -> bool:
    """Whether a tool's id was free. The others are meant for debuggers, coverage and profilers."""
    for tool in (4, 3) if _MONITORING else ():
        if _MONITORING.get_tool(tool) is None:
            _MONITORING.use_tool_id(tool, "lineage")
            _MONITORING.register_callback(tool, _MONITORING.events.PY_START, _on_start)
            _MONITORING.set_events(tool, _MONITORING.events.PY_START)
            atexit.register(_MONITORING.set_events, tool, 0)  # before modules are torn down
            return True
    return False


def start(watcher: Observed) -> None:
    global _starts, _has_switched_off
    if _monitor():
        _running.append(watcher)
        _starts += 1
        _hits.clear()
        if _has_switched_off:
            _has_switched_off = False
            _MONITORING.restart_events()


def finish(watcher: Observed) -> None:
    if _monitor():
        _running.remove(watcher)


class OnThisThread:
    """Around any stretch of a node's code. Several may overlap on the thread of an event loop."""

    __slots__ = ("_watcher",)

    def __enter__(self) -> None:
        self._watcher = watcher = None if _monitor() else current_watcher.get()
        if watcher is None:
            return
        _thread.users = getattr(_thread, "users", 0) + 1
        if not _is_hooked():
            if sys.gettrace() is None:
                _install(sys.settrace, _on_call)
            elif sys.getprofile() is None:
                _install(sys.setprofile, _on_call)
            else:
                watcher.note(BLIND, "ran under both a tracer and a profiler")
                self._watcher = None
                _thread.users -= 1

    def __exit__(self, *_: object) -> None:
        if self._watcher is None:
            return
        if not _is_hooked():
            self._watcher.note(UNSURE, "a debugger or profiler took over while it ran")
        _thread.users -= 1
        if not _thread.users:
            if sys.gettrace() is _on_call:
                _install(sys.settrace, None)
            if sys.getprofile() is _on_call:
                _install(sys.setprofile, None)


def _install(setter: Callable[[Any], None], hook: object) -> None:
    """Python 3.11 refuses while another thread is doing the same. A lock would hold back only our own."""
    for _ in range(_MOST_TRIES):
        with suppress(RuntimeError):
            return setter(hook)
    return setter(hook)


def _is_hooked() -> bool:
    return sys.gettrace() is _on_call or sys.getprofile() is _on_call
