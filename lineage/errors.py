"""Every error that lineage raises on purpose."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any


class LineageError(Exception):
    """The base of all lineage errors."""


class DefinitionError(LineageError):
    """The graph, form or rules are wrong. Nothing has run."""


class InputError(LineageError):
    """An edit or another argument is wrong. Nothing has changed."""


class UnknownName(InputError, KeyError):
    """A run has no value of that name. Also a `KeyError`, as it comes from `run[name]`."""

    __str__ = InputError.__str__


class StoreError(LineageError):
    """The store is damaged, or cannot be read or written."""


class ModelError(LineageError):
    """A model gave no usable answer."""


class EffectConflict(LineageError):
    """For an effect's target to raise: someone else has changed the record, so it must be left as it is."""


class HeadMoved(LineageError):
    """The workspace's head is no longer the run that the edit was based on."""


class LimitReached(LineageError):
    """A limit on calls, tokens or dollars is used up. `run` holds what finished; `resume()` does the rest."""

    run: Any = None


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence to append to an error about an unknown name: the nearest right one, or the choices."""
    by_folded = {str(candidate).casefold(): str(candidate) for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f" Did you mean {by_folded[nearest[0]]!r}?"
    if not by_folded:
        return ""
    names = [repr(candidate) for candidate in by_folded.values()]
    return f" Known: {', '.join(names[:8])}{', ...' if len(names) > 8 else ''}."
