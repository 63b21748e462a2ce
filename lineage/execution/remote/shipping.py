"""Getting a node's code to a worker in another process, and its error back. None of this enters a store."""

from __future__ import annotations

import functools
import importlib.util
import io
import os
import pickle
import threading
import traceback
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lineage.codehash import Tracer
from lineage.execution.job import NotRun, describe
from lineage.execution.remote.environment import Survey, difference, platform
from lineage.graph.graph import Node
from lineage.graph.structure import fingerprint_of

_here: weakref.WeakValueDictionary[str, Parcel] = weakref.WeakValueDictionary()


class Contents(NamedTuple):
    node: Node
    resources: Mapping[str, object]
    classes: Sequence[type]
    """Those that travelled whole, in the same order on both sides."""


class _Plain(Survey, pickle.Pickler):
    pass


class Parcel:
    """A node and its resources, pickled once for all its jobs."""

    def __init__(self, node: Node, resources: Mapping[str, object], code_digest: str) -> None:
        """Raises `NotRun`."""
        self.contents = Contents(node, resources, ())
        token = os.urandom(12).hex()
        prints = {name: fingerprint_of(name, resource).digest for name, resource in resources.items()}
        obstacle = None
        for kind in _picklers():
            pickler = kind(stream := io.BytesIO())
            try:
                pickler.dump((node, resources))
                pickler.dump(list(pickler.classes))
            except Exception as error:
                obstacle = obstacle or str(error)
                continue
            by_name = kind is _Plain or obstacle is not None
            check = (code_digest, obstacle or "cloudpickle is not installed") if by_name else None
            self.packed = Packed(token, stream.getvalue(), platform(), pickler.libraries, prints, check)
            self.contents = Contents(node, resources, pickler.classes)
            _here[token] = self
            return
        held = f" with its resources ({', '.join(resources)})" if resources else ""
        advice = " Closures and lambdas need the package cloudpickle." if kind is _Plain else ""
        raise NotRun(f"it cannot be sent to the executor's workers{held}: {obstacle}.{advice}")


def _picklers() -> list[Any]:
    if importlib.util.find_spec("cloudpickle") is None:
        return [_Plain]
    from lineage.execution.remote.packing import ByName, ByValue

    return [ByValue, ByName]


@dataclass(frozen=True, repr=False)
class Packed:
    """What travels. It is opened inside the job, where a failure is that node's alone."""

    token: str
    data: bytes = field(compare=False)
    platform: str = field(compare=False)
    libraries: dict[str, str] = field(compare=False)
    fingerprints: dict[str, str] = field(compare=False)
    by_name: tuple[str, str] | None = field(compare=False)
    """If `data` only names the code: the hash that it must have, and why it is not sent whole."""

    def open(self) -> Contents:
        if original := _here.get(self.token):  # the worker is a thread, or a fork, of the sender
            return original.contents
        with _opening(os.getpid()):
            return _unpacked(self)


@functools.cache
def _opening(_process: int) -> threading.Lock:
    """So that a worker's threads share one copy. By process, since a fork may inherit it held."""
    return threading.Lock()


@functools.lru_cache(maxsize=64)
def _unpacked(packed: Packed) -> Contents:
    if differs := difference(packed.platform, packed.libraries):
        raise NotRun(f"{differs}. Install the same versions on both, and start the workers again.")
    digest, obstacle = packed.by_name or (None, None)
    advice = f" Its code is not sent along ({obstacle}), so workers need the same files." if digest else ""
    try:
        unpickler = pickle.Unpickler(io.BytesIO(packed.data))
        (node, resources), classes = unpickler.load(), unpickler.load()
        prints = {name: fingerprint_of(name, resource).digest for name, resource in resources.items()}
    except Exception as error:
        raise NotRun(f"a worker cannot load it: {describe(error)}.{advice}") from None
    if digest:
        trace = Tracer().function(node.spec.fn, hints=node.hints, skip_annotations=frozenset(node.resources))
        if trace.digest != digest:
            raise NotRun(f"a worker has other code or constants for it than this process.{advice}")
    for name in prints:
        if prints[name] != packed.fingerprints[name]:
            raise NotRun(f"resource {name!r} has another fingerprint on a worker than in this process.")
    return Contents(node, resources, classes)


@dataclass(frozen=True, repr=False)
class Failure:
    """An error on its way back. A class that travelled whole comes back as the sender's own."""

    versions: list[bytes]
    """Pickled, from the most faithful to its class alone."""
    name: str
    text: str
    trace: str

    @classmethod
    def of(cls, error: BaseException, classes: Sequence[type] = ()) -> Failure:
        numbers = {id(each): number for number, each in enumerate(classes)}

        class Pickler(pickle.Pickler):
            def persistent_id(self, obj: object) -> int | None:
                return numbers.get(id(obj))

        kind, versions = type(error), []
        # Many errors cannot be made again from their `args`, or hold a connection.
        for version in (error, (kind, error.args, vars(error)), (kind, error.args, {}), kind):
            with suppress(Exception):
                Pickler(stream := io.BytesIO()).dump(version)
                versions.append(stream.getvalue())
        return cls(versions, kind.__name__, str(error), "".join(traceback.format_exception(error)))

    def error(self, classes: Sequence[type]) -> BaseException:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> type:
                return classes[number]

        for data in self.versions:
            with suppress(Exception):
                error = self._revived(Unpickler(io.BytesIO(data)).load())
                if str(error) == self.text:
                    break
        else:
            error = self._revived(Exception)
        if not isinstance(error, NotRun):
            error.add_note(f"On the worker:\n{self.trace}")
        return error

    def _revived(self, version: Any) -> BaseException:
        if isinstance(version, BaseException):
            return version
        if isinstance(version, type):
            version = type(self.name, (version,), {"__str__": lambda _: self.text}), (self.text,), {}
        kind, arguments, attributes = version
        error: BaseException = kind.__new__(kind, *arguments)
        error.args = arguments
        vars(error).update(attributes)
        return error
