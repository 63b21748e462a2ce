"""What a shipped node takes from the worker's own installation, and whether that equals the sender's."""

from __future__ import annotations

import functools
import pickle
import sys
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import IO, Any

from lineage.codehash.origins import library_of_module, steps_digest

_BUILT_INS = "lineage.pipelines"


def is_users(module: str) -> bool:
    return module.partition(".")[0] != "lineage" and library_of_module(module) is None


def installed(module: str) -> str:
    """The library that provides a module, as it enters hashes."""
    if f"{module}.".startswith(f"{_BUILT_INS}."):  # hashed like the user's code, but not shipped
        return steps_digest(_BUILT_INS)
    return library_of_module(module) or ""


@functools.cache
def platform() -> str:
    from importlib import metadata

    version = "unknown"
    with suppress(metadata.PackageNotFoundError):
        version = metadata.version("execution-lineage")
    return f"lineage {version} on Python {sys.version_info.major}.{sys.version_info.minor}"


def difference(sender: str, libraries: dict[str, str]) -> str | None:
    """How this process differs from the sender, if it does."""
    if platform() != sender:
        return f"a worker has {platform()}, and this process {sender}"
    for module, there in libraries.items():
        if (here := installed(module)) != there:
            name, _, versions = there.partition(" ")
            if name.startswith("lineage."):
                return "a worker has another copy of lineage than this process"
            found = here.partition(" ")[2] or f"no installed {name}"
            return f"a worker has {found}, and this process {versions}"
    return None


class Survey:
    """For a pickler: notes the libraries that it names, and the classes that it sends whole."""

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream)  # type: ignore[call-arg]
        self.libraries: dict[str, str] = {}
        self.classes: list[type] = []

    def note_library(self, module: str) -> None:
        # What counts by name alone, such as the standard library, has no version after its name.
        if (
            not is_users(module)
            and " " in (text := installed(module))
            and text not in self.libraries.values()
        ):
            self.libraries[module] = text

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if issubclass(kind, ModuleType):
            self.note_library(obj.__name__)
        elif issubclass(kind, type | FunctionType | BuiltinFunctionType) and isinstance(obj.__module__, str):
            self.note_library(obj.__module__)
        elif kind.__module__ == "lineage.model.transport" and obj._http_client is not None:
            # Without it, requests would bypass the proxy, credentials or mock that it stands for.
            raise pickle.PicklingError("a Model with http_client= works only in its own process")
        inherited = getattr(super(), "reducer_override", None)
        return inherited(obj) if inherited else NotImplemented
