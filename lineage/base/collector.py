"""Keeping Python's cycle collector out of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 10_000


@contextmanager
def collector_paused() -> Iterator[None]:
    """For building many long-lived objects, which the collector would scan again and again to no end.

    Never around the user's nodes.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            # Moves the new objects to the oldest generation, unless that would thaw the program's own.
            if gc.get_count()[0] > _MANY and not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()
