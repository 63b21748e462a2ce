"""Finding a function that a node has used, by its name, among what this process has loaded.

Nothing is imported for it: a name in a store must never run code.
"""

import ast
import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from importlib.util import resolve_name
from itertools import accumulate, chain, compress, tee
from operator import call
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from lineage.codehash.bytecode import bytecode_digest
from lineage.codehash.callees import is_users_function, wrapped_by
from lineage.codehash.kinds import descendants, is_users
from lineage.codehash.origins import library_of_globals

WAYS = ("class", "module", "heap")
"""In the order in which they are tried: the more exact come first."""
_FROZEN_AT_START = 1000  # Python 3.12 starts with a few hundred


class Locator:
    def __init__(
        self, classes: Iterable[type], own_names: dict[str, Any], heap: Callable[[str], list[FunctionType]]
    ) -> None:
        """`classes` are those of the node's resources and values, and `own_names` its module's."""
        self._classes = list(dict.fromkeys(base for cls in classes for base in cls.__mro__ if is_users(base)))
        self._own_names, self._heap = own_names, heap

    def find(self, way: str, module: str, qualname: str, mark: str = "") -> list[Any]:
        """With their decorators. One function may have many closures. The node's own module is ``""``."""
        names = getattr(sys.modules.get(module), "__dict__", None) if module else self._own_names
        candidates: list[Any] = []
        if way == "class":
            for cls in self._classes:
                candidates += vars(cls).values() if qualname.startswith(cls.__qualname__) else ()
        elif way == "module":
            first, *rest = qualname.split(".")
            held = (names or {}).get(first)
            for name in rest:
                held = vars(held).get(name) if isinstance(held, type) else None
            candidates = [held]
        else:
            live = self._heap(qualname)
            candidates = [each for each in live if each.__globals__ is names or _is_in(each, module)]
            candidates = [each for each in candidates if not mark or bytecode_digest(each.__code__) == mark]
        found = (held for held in candidates if qualname in map(_qualname, _inside(held)))
        return list({id(each): each for each in found}.values())


def mark_of(namesakes: list[FunctionType], line: int) -> str:
    """What tells the function at that line from others of its name, such as lambdas, wherever it moves."""
    marks = {bytecode_digest(each.__code__) for each in namesakes if each.__code__.co_firstlineno == line}
    return marks.pop() if len(marks) == 1 else ""


def files_imported_by(files: Iterable[str]) -> list[str]:
    """The user's loaded modules that these name in import statements, and so on."""
    modules = {
        name: names
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType and "__file__" in (names := vars(module))
        if library_of_globals(names) is None
    }
    packages = {names["__file__"]: names.get("__package__") for names in modules.values()}
    found = list(files)
    given = len(found)
    for file in found:  # the loop appends to it
        with suppress(OSError, SyntaxError, ValueError, ImportError):
            for name in _imports(ast.parse(Path(file).read_bytes()), packages.get(file)):
                if (imported := modules.get(name, {}).get("__file__")) and imported not in found:
                    found.append(imported)
    return found[given:]


def _imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield from accumulate(alias.name.split("."), "{}.{}".format)
        elif isinstance(statement, ast.ImportFrom):
            yield (base := resolve_name("." * statement.level + (statement.module or ""), package))
            yield from (f"{base}.{alias.name}" for alias in statement.names)


def receivers(held: Any) -> list[type]:
    """The classes whose attributes a method may read through `self`: its own, and those below that."""
    found: list[type] = []
    for function in _inside(held):
        first, *path = _qualname(function).split(".")[:-1] or [""]
        owner = function.__globals__.get(first)
        for name in path:
            owner = vars(owner).get(name) if isinstance(owner, type) else None
        found += [owner, *descendants(owner)] if isinstance(owner, type) else []
    # Those that a function makes come and go.
    return [cls for cls in found if is_users(cls) and "<locals>" not in cls.__qualname__]


def _is_in(function: FunctionType, module: str) -> bool:
    return bool(module) and function.__globals__.get("__name__") == module


def live_objects(kinds: set[type]) -> list[Any]:
    """In one step of the interpreter: a thread that is building a tuple fails if another holds on to it."""
    everything, again = tee(chain.from_iterable(map(call, [gc.get_objects])))
    return list(compress(everything, map(kinds.__contains__, map(type, again))))


def live_functions() -> dict[str, list[FunctionType]]:
    """By name. For what no name leads to, such as a function that a decorator has put into a framework."""
    gc.collect()
    index: dict[str, list[FunctionType]] = {}
    for each in filter(is_users_function, live_objects({FunctionType})):
        index.setdefault(_qualname(each), []).append(each)
    return index


def is_heap_frozen() -> bool:
    """Whether `gc.freeze` may hide the user's functions from `live_functions`."""
    return gc.get_freeze_count() > _FROZEN_AT_START


def _qualname(function: FunctionType) -> str:
    return function.__code__.co_qualname


def _inside(held: Any, depth: int = 0) -> Iterator[FunctionType]:
    """The user's functions behind a decorated name."""
    if is_users_function(held):
        yield held
    if held is None or isinstance(held, type) or depth > 20:
        return
    parts = [wrapped_by(held)]
    if isinstance(held, property | cached_property | classmethod | staticmethod):
        parts += [getattr(held, name, None) for name in ("fget", "fset", "func", "__func__")]
    for part in parts:
        yield from _inside(part, depth + 1)
