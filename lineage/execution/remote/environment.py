"""What a shipped node takes from the worker's own installation, and whether that equals the sender's."""

from __future__ import annotations

import functools
import importlib.util
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import IO, Any

from lineage.base.hashing import tagged_hash
from lineage.codehash.origins import library_of_module
from lineage.codehash.shipped import is_shipped

_BUILT_INS = "lineage.pipelines"


def is_users(module: str) -> bool:
    return module.partition(".")[0] != "lineage" and library_of_module(module) is None


def installed(module: str) -> str:
    """The library that provides a module, with its version."""
    library = library_of_module(module)
    if is_shipped(library) or f"{module}.".startswith(f"{_BUILT_INS}."):
        return _shipped_files()
    return library or ""


@functools.cache
def _shipped_files() -> str:
    """Two checkouts can differ under one version number, so the steps are compared by content."""
    contents = []
    for package in ("lineage.nodes", "lineage.rules", _BUILT_INS):
        spec = importlib.util.find_spec(package)
        for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
            for file in sorted(folder.rglob("*"), key=Path.as_posix):
                if file.suffix in (".py", ".dl", ".yaml", ".tsv"):
                    contents += [file.relative_to(folder).as_posix(), file.read_text(encoding="utf-8")]
    return f"lineage.nodes {tagged_hash('package', *contents)}"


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
