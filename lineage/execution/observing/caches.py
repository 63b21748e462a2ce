"""Helpers cached with `functools`. A hit runs nothing, so it stands for what filling the cache had read."""

from __future__ import annotations

import functools
import gc
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any
from weakref import WeakKeyDictionary

from lineage.codehash import Tracer
from lineage.codehash.kinds import class_attribute
from lineage.codehash.locating import live_objects, receivers
from lineage.codehash.trace import Entered
from lineage.execution.observing import frames
from lineage.execution.observing.sources import have_changed, unload_outdated
from lineage.execution.observing.watcher import Observed

_PROPERTY_GET = functools.cached_property.__get__.__code__


@dataclass(eq=False)
class _Filling:
    """What one cached function has run and read, for whichever node."""

    code: CodeType
    body: Entered
    observed: Observed = field(default_factory=Observed)
    code_digest: str | None = None
    entered_digests: dict[Entered, str] = field(default_factory=dict)
    misses: int = 0
    """Those that happened in sight."""
    content: str = ""
    """For a cache that was filled out of sight, as at import, the digest of what it held."""
    holders: list[Callable[[], object]] = field(default_factory=list)
    """For a cached property, what makes each of its objects forget it."""
    inner: list[_Filling] = field(default_factory=list)
    """The caches that it calls, which may have answered without running."""


_fillings: WeakKeyDictionary[Any, _Filling] = WeakKeyDictionary()
_bodies: set[int] = set()
filled_for: ContextVar[tuple[Observed, ...]] = ContextVar("lineage_filled_for", default=())
"""The fillings that were under way where this thread or task was started."""
_watchers: list[object] = []


def _known() -> list[tuple[Any, _Filling]]:
    pairs = ((ref(), filling) for ref, filling in _fillings.data.copy().items())  # type: ignore[attr-defined]
    return [(cache, filling) for cache, filling in pairs if cache is not None]


def function_of(cache: Any) -> Any:
    return inspect.unwrap(cache.func if isinstance(cache, functools.cached_property) else cache)


def _register(cache: Any, misses: int = 0) -> _Filling | None:
    if cache not in _fillings and (code := getattr(function := function_of(cache), "__code__", None)):
        body = Entered(str(function.__globals__.get("__name__", "")), code.co_qualname, code.co_firstlineno)
        _fillings[cache] = filling = _Filling(code, body, misses=misses)
        _bodies.add(id(code))
        if isinstance(cache, functools.cached_property) and (tables := _tables(cache)):
            held = [table.get(cache.attrname or "") for table in tables]
            filling.content = Tracer(hides_credentials=True).value(held).digest[:32]
        _notice_unseen(cache, filling)
    return _fillings.get(cache)


def register_if_cached(frame: FrameType) -> None:
    """For a cache that no hash has reached, when it is first filled."""
    if id(frame.f_code) not in _bodies:
        first, *rest = frame.f_code.co_qualname.split(".")
        held = frame.f_globals.get(first)
        for name in rest:
            held = vars(held).get(name) if isinstance(held, type) else None
        held = held.__func__ if isinstance(held, staticmethod | classmethod) else held
        if isinstance(held, functools.cached_property | functools._lru_cache_wrapper):
            _register(held, misses=1)


def being_filled(frame: FrameType | None) -> Iterator[Observed]:
    yield from filled_for.get()
    for each in frames.stack(frame) if _bodies else ():
        for _, filling in _known() if id(each.f_code) in _bodies else ():
            if filling.code is each.f_code:
                if (caller := each.f_back) and caller.f_code is _PROPERTY_GET:
                    held, name = vars(caller.f_locals["instance"]), caller.f_locals["self"].attrname
                    filling.holders.append(functools.partial(held.pop, name, None))
                yield filling.observed


def refresh_code(
    cache: Any, code_digest: str, digest_of: Callable[[Entered], str], inner: Iterable[Any]
) -> None:
    """Empty a cache whose code, or a constant of that, has changed since it was filled."""
    if filling := _register(cache):
        now = {each: digest_of(each) for each in filling.observed.entered.copy()}
        then, filling.entered_digests = filling.entered_digests, now
        if filling.code_digest not in (None, code_digest) or any(now[k] != then.get(k, now[k]) for k in now):
            _empty(cache, filling)
        filling.code_digest = code_digest
        filling.inner = [each for each in map(_register, inner) if each and each is not filling]


def refresh() -> None:
    """Empty the caches that have read something which has changed since."""
    unload_outdated()
    known = _known()
    outdated = {filling for _, filling in known if have_changed(filling.observed.rows()[0])}
    for cache, filling in known:
        if not outdated.isdisjoint([filling, *filling.inner]):
            _empty(cache, filling)
        elif not _watchers:
            _notice_unseen(cache, filling)


def contents(qualname: str) -> list[str]:
    return [filling.content for _, filling in _known() if filling.body.qualname == qualname]


def known() -> list[Any]:
    return [cache for cache, _ in _known()]


def _tables(cache: functools.cached_property[Any]) -> list[dict[str, Any]]:
    """Of the objects that hold a value of the property, also those that were filled out of sight."""
    name = cache.attrname or ""
    owners = {cls for cls in receivers(cache) if class_attribute(cls, name) is cache}
    return [vars(each) for each in live_objects(owners) if name in vars(each)] if owners else []


def _empty(cache: Any, filling: _Filling) -> None:
    if isinstance(cache, functools.cached_property):
        for table in _tables(cache):
            table.pop(cache.attrname or "", None)
    for forget in filling.holders if isinstance(cache, functools.cached_property) else [cache.cache_clear]:
        forget()
    filling.observed, filling.holders, filling.misses, filling.content = Observed(), [], 0, ""
    filling.entered_digests = {}


def _notice_unseen(cache: Any, filling: _Filling) -> None:
    if (info := _info(cache)) and info.misses != filling.misses:
        held = [part for part in gc.get_referents(cache) if not callable(part) and part is not vars(cache)]
        # A bounded cache's dict has only links as its values, and lists its results beside it.
        held = [part for part in held if part is not None][: -1 if info.maxsize is not None else None]
        filling.content = Tracer(hides_credentials=True).value(held).digest[:32] if info.currsize else ""
        filling.misses = info.misses


class Hits:
    """Around one execution: notes the caches that were hit meanwhile, by this node or another."""

    __slots__ = ("_before",)

    def __init__(self) -> None:
        self._before = {}
        for cache, filling in _known() if _bodies else ():
            if not _watchers:
                _notice_unseen(cache, filling)
            self._before[id(cache)] = getattr(_info(cache), "hits", 0)
        _watchers.append(self)

    def finish(self, observed: Observed) -> None:
        for cache, filling in _known() if _bodies else ():
            if info := _info(cache):
                filling.misses = info.misses
            if info is None or info.hits != self._before.get(id(cache), 0):
                for each in (filling, *filling.inner):
                    rows = each.observed.rows()
                    rows[0] += [["cache", each.body.qualname, each.content]] if each.content else []
                    observed.hits += [(filling.body, rows)] if any(rows) else []
        _watchers.remove(self)


def _info(cache: Any) -> Any:
    return None if isinstance(cache, functools.cached_property) else cache.cache_info()
