"""Noting which of the user's functions a node enters.

From Python 3.12 on this is `sys.monitoring`, which can switch an event off for code that is known already.
On 3.11 it is whichever of a thread's trace and profile functions no debugger, coverage or profiler holds.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections import Counter
from types import CodeType, FrameType
from typing import Any

from lineage.codehash.trace import Entered
from lineage.execution.observing import caches, frames
from lineage.execution.observing.frames import library_files
from lineage.execution.observing.sources import file_digest
from lineage.execution.observing.watcher import BLIND, UNSURE, Observed, Source, current_watcher

_MONITORING: Any = getattr(sys, "monitoring", None)
# Switching events on again slows all code for a moment, so only a hot function is worth switching off.
_HOT = 100
late_modules: dict[Source, str] = {}
"""The user's modules that a node has imported, each with the digest that its file had then."""
_running: list[Observed] = []
_hits: Counter[int] = Counter()
_starts = 0
_has_switched_off = False
_thread = threading.local()


def _note(frame: FrameType) -> None:
    code = frame.f_code
    if (watcher := current_watcher.get()) is None or id(code) in watcher.codes or not frames.is_nodes(frame):
        return
    watcher.codes[id(code)] = code
    entered = Entered(frames.module_of(frame), code.co_qualname, code.co_firstlineno)
    if code.co_name == "<module>" and code.co_filename == frame.f_globals.get("__file__"):
        late_modules["module", f"{code.co_filename}\n{entered.module}"] = file_digest(code.co_filename)
    caches.register_if_cached(frame)
    for observed in (watcher, *caches.being_filled(frame.f_back)):
        observed.entered.add(entered)


def _on_call(frame: FrameType, event: str, _argument: object) -> None:
    if frame.f_code.co_filename not in library_files and event == "call" and frames.is_users(frame):
        _note(frame)


def _on_start(code: CodeType, _offset: int) -> object:
    global _has_switched_off
    if not frames.is_users(frame := sys._getframe(1)):
        return _MONITORING.DISABLE
    _note(frame)
    key, starts = id(code), _starts
    _hits[key] += 1
    # Off is off for every thread, so each running node must have seen it.
    if _hits[key] < _HOT or not all(key in watcher.codes for watcher in tuple(_running)):
        return None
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
            return True
    return False


def start(watcher: Observed) -> None:
    global _starts, _has_switched_off
    if _monitor():
        _running.append(watcher)
        _starts += 1
        if _has_switched_off:
            _has_switched_off = False
            _hits.clear()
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
                sys.settrace(_on_call)
            elif sys.getprofile() is None:
                sys.setprofile(_on_call)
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
                sys.settrace(None)
            if sys.getprofile() is _on_call:
                sys.setprofile(None)


def _is_hooked() -> bool:
    return sys.gettrace() is _on_call or sys.getprofile() is _on_call
