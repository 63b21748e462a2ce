"""A lookup in a `defaultdict` adds an entry. To the next lookup, that entry is as good as absent."""

from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial
from types import ModuleType
from typing import Any

from lineage.codehash import kinds
from lineage.codehash.callees import is_users_function
from lineage.codehash.units import Visit
from lineage.codehash.uses import ATTRIBUTE, CALL, GET, KEY, READ, Step
from lineage.codehash.watch import MISSING

_PLAIN_TYPES = (*kinds.ATOMS, *kinds.CONTAINERS, Counter, OrderedDict, defaultdict)


def default_item(visit: Visit, table: Any, key: Any, rest: tuple[Step, ...]) -> Any:
    """What looking up an absent key will give, or MISSING if that cannot be known without harm."""
    default = _default(visit, table)
    if default is not MISSING:

        def is_still_default() -> bool:
            found = table[key] if key in table else _default(visit, table)
            return _same(_pruned(visit, found, rest), default)

        visit.probe(table, is_still_default, (key, rest))
    return default


def without_defaults(visit: Visit, table: Any, path: tuple[Step, ...]) -> Any:
    """`table`, or a copy that lacks the entries which lookups along `path` would make anyway."""
    pruned = _pruned(visit, table, path)
    if pruned is not table:
        visit.probe(table, lambda: _same(_pruned(visit, table, path), pruned), path)
    return pruned


def _pruned(visit: Visit, table: Any, path: tuple[Step, ...]) -> Any:
    kind = type(table)
    if not path or path[0][0] not in (KEY, GET) or kind not in (dict, defaultdict):
        return table
    default = _default(visit, table) if path[0][0] == KEY else MISSING
    if (default is MISSING and len(path) == 1) or visit.has_state(table):
        return table
    entries = {key: _pruned(visit, item, path[1:]) for key, item in list(table.items())}
    if default is MISSING and all(item is table.get(key) for key, item in entries.items()):
        return table
    kept = {key: item for key, item in entries.items() if not _same(item, default)}
    return kept if kind is dict else defaultdict(table.default_factory, kept)


def _same(one: Any, other: Any) -> bool:
    """Stricter than `==`, by which 1 equals True, and it runs none of the user's code."""
    kind = type(one)
    if one is other or kind is not type(other) or kind not in _PLAIN_TYPES:
        return one is other
    if kind in kinds.ATOMS:
        return repr(one) == repr(other)
    if len(one) != len(other) or not all(map(_same, one, other)):
        return False
    if kind is defaultdict and not _same_factory(one.default_factory, other.default_factory):
        return False
    if kind is deque and one.maxlen != other.maxlen:
        return False
    return not isinstance(one, dict) or all(map(_same, one.values(), other.values()))


def _same_factory(one: Any, other: Any) -> bool:
    """A nested `lambda` is a new function each time."""
    if is_users_function(one) and is_users_function(other):
        return one.__code__ is other.__code__ and not (one.__closure__ or one.__defaults__)
    return one is other


def _default(visit: Visit, table: Any) -> Any:
    if type(table) is not defaultdict or not _only_builds(visit, table.default_factory):
        return MISSING
    try:
        return table.default_factory()  # type: ignore[misc]
    except Exception:  # the node will meet the same failure
        return MISSING


def _only_builds(visit: Visit, factory: Any) -> bool:
    """Whether a factory only reads values and builds plain ones, so that calling it changes nothing."""
    if type(factory) is partial:
        return _only_builds(visit, factory.func)
    if not is_users_function(factory):
        return any(factory is kind for kind in _PLAIN_TYPES)
    for use in visit.sources.summary(factory.__code__).uses:
        if use.mode == READ or use.callee:  # an argument: its callee is a use of its own
            continue
        callee = factory.__globals__.get(use.root, factory.__builtins__.get(use.root))
        for kind, name in use.path:
            callee = vars(callee).get(name) if kind == ATTRIBUTE and type(callee) is ModuleType else None
        if use.mode != CALL or not any(callee is kind for kind in _PLAIN_TYPES):
            return False
    return True
