"""A forked child inherits neither its parent's connections, nor its claims, nor a lock that was held."""

import os
from typing import Protocol
from weakref import WeakSet


class Resettable(Protocol):
    def reset(self) -> None: ...


_known: WeakSet[Resettable] = WeakSet()


def reset_now_and_after_fork(thing: Resettable) -> None:
    thing.reset()
    _known.add(thing)


def _reset_all() -> None:
    for thing in _known:
        thing.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
