"""Getting a node's code to a worker in another process, and its error back. None of this enters a store."""

from __future__ import annotations

import functools
import importlib.util
import io
import os
import pickle
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lineage.codehash import Tracer
from lineage.codehash.origins import library_of_globals, library_of_module
from lineage.errors import LineageError
from lineage.graph.graph import Node

_CACHED_FUNCTION = type(functools.cache(bool))
_registering = threading.Lock()
_here: weakref.WeakValueDictionary[str, Parcel] = weakref.WeakValueDictionary()


class NotShipped(LineageError):
    """A node could not be sent to a worker, or is not the same code there."""


class Parcel:
    """A node and its resources. Pickled once for all its jobs, and only if the executor pickles at all."""

    def __init__(self, node: Node, resources: Mapping[str, object], code_digest: str) -> None:
        self._contents = node, resources
        self._code_digest = code_digest
        self._token = os.urandom(12).hex()
        _here[self._token] = self

    def open(self) -> tuple[Node, Mapping[str, object]]:
        return self._contents

    def __reduce__(self) -> tuple[Any, ...]:
        return _Delivered, (self._token, *self._packed)

    def __repr__(self) -> str:
        return "<code>"

    @functools.cached_property
    def _packed(self) -> tuple[bytes, str | None, str | None]:
        """The bytes, the hash to check if they only name the code, and why there are none."""
        has_cloudpickle = importlib.util.find_spec("cloudpickle") is not None
        with suppress(Exception):
            if has_cloudpickle:
                return _dump_by_value(self._contents), None, None
        try:
            dumps = sys.modules["cloudpickle"].dumps if has_cloudpickle else pickle.dumps
            return dumps(self._contents), self._code_digest, None
        except Exception as error:
            advice = "" if has_cloudpickle else " Closures and lambdas need the package cloudpickle."
            return (
                b"",
                None,
                f"it cannot be sent to the executor's workers with its resources: {error}.{advice}",
            )


@dataclass(frozen=True, repr=False)
class _Delivered:
    """A parcel at the worker. It is opened inside the job, where a failure is that node's alone."""

    token: str
    data: bytes
    code_digest: str | None
    problem: str | None

    def open(self) -> tuple[Node, Mapping[str, object]]:
        if original := _here.get(self.token):  # the worker is a thread, or a fork, of the sender
            return original.open()
        if self.problem:
            raise NotShipped(self.problem)
        with _registering:
            return _unpacked(self)


@functools.lru_cache(maxsize=256)
def _unpacked(parcel: _Delivered) -> tuple[Node, Mapping[str, object]]:
    try:
        node, resources = pickle.loads(parcel.data)
    except Exception as error:
        raise NotShipped(f"a worker cannot load it: {type(error).__name__}: {error}") from None
    if parcel.code_digest:
        trace = Tracer().function(node.spec.fn, hints=node.hints, skip_annotations=frozenset(node.resources))
        if trace.digest != parcel.code_digest:
            raise NotShipped("a worker has other code for it than this process. Give both the same files.")
    return node, resources


def _dump_by_value(contents: object) -> bytes:
    """The user's modules travel whole. A worker's own copy may be missing, or older than what was hashed."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, obj: Any) -> Any:
            if type(obj) is _CACHED_FUNCTION and library_of_module(obj.__module__) is None:
                return _cached, (obj.__wrapped__, obj.cache_parameters())
            return super().reducer_override(obj)

    with _registering:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in _users_modules() if module.__name__ not in registered]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            Pickler(stream := io.BytesIO()).dump(contents)
            return stream.getvalue()
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _users_modules() -> list[Any]:
    return [
        module
        for name, module in list(sys.modules.items())
        if "." not in name
        and type(module) is type(sys)
        and vars(module).get("__name__") == name
        and library_of_globals(vars(module)) is None
    ]


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@dataclass(frozen=True)
class Failure:
    """An error on its way back. Its class travels by name: a copy would overwrite the sender's own."""

    pickled: bytes | None
    module: str
    name: str
    text: str
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        pickled = None
        with suppress(Exception):
            pickled = pickle.dumps(error)
        trace = "".join(traceback.format_exception(error))
        return cls(pickled, type(error).__module__, type(error).__qualname__, str(error), trace)

    def error(self) -> BaseException:
        error = None
        with suppress(Exception):
            error = pickle.loads(self.pickled or b"")
        if not isinstance(error, BaseException) or str(error) != self.text:
            found = getattr(sys.modules.get(self.module), self.name, None)
            base = found if isinstance(found, type) and issubclass(found, Exception) else Exception
            error = self._lookalike(base)
        error.add_note(f"On the worker:\n{self.trace}")
        return error

    def _lookalike(self, base: type[Exception]) -> Exception:
        try:
            kind: Any = type(self.name.rpartition(".")[2], (base,), {"__str__": lambda _: self.text})
            error: Exception = kind.__new__(kind, self.text)
        except TypeError:  # a class that cannot be extended
            return self._lookalike(Exception)
        return error
