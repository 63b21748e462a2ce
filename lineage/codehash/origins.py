"""Whose code a module is: the user's, which is followed, or a library's, which counts by name."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lineage.codehash.shipped import SCHEDULE, STEPS

_SCHEDULE_PACKAGE = "lineage.pipelines.builtin.schedule"
_BY_NAME_ALONE = frozenset({"lineage", "pydantic", "pydantic_core", "annotated_types"})
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_FOLDER = os.path.dirname(os.__file__) + os.sep
_HEAP_TYPE = 1 << 9


def library_of_globals(names: dict[str, Any]) -> str | None:
    """The library that a module's namespace belongs to, as it enters hashes. None for the user's code."""
    name = names.get("__name__")
    if not isinstance(name, str):
        return None
    return _library(name, names.get("__file__") or next(iter(names.get("__path__") or ()), None))


def library_of_module(name: str) -> str | None:
    """As `library_of_globals`, by name and without importing anything."""
    top = name.partition(".")[0]
    if top == "lineage":
        return _library(name, None)
    if (module := sys.modules.get(name) or sys.modules.get(top)) is not None:
        return library_of_globals(vars(module))
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return None
    file = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    return _library(top, file)


def library_of_class(cls: type) -> str | None:
    """The library that defines a class. One that a library made to the user's order is the user's."""
    module = str(cls.__module__)
    if not cls.__flags__ & _HEAP_TYPE:
        return library_of_module(module) or module
    made_to_order = module in ("builtins", "types", "abc", "pydantic.main", "pydantic.root_model")
    if made_to_order and getattr(sys.modules.get(module), cls.__name__, None) is not cls:
        return None
    return library_of_module(module) if module in sys.modules else None


def project_folder(names: dict[str, Any]) -> str:
    """The folder that a module is imported from. Paths inside it are hashed relative to it."""
    file = names.get("__file__")
    if not isinstance(file, str):
        return ""
    return _folder_above(file, names.get("__package__") or "")


@cache
def _folder_above(file: str, package: str) -> str:
    folder = os.path.dirname(os.path.abspath(file))
    for _ in package.split(".") if package else ():
        folder = os.path.dirname(folder)
    return "" if folder == os.path.dirname(folder) else folder


@cache
def _library(name: str, file: str | None) -> str | None:
    top, _, rest = name.partition(".")
    if top == "lineage":
        package = rest.partition(".")[0]
        if f"{name}.".startswith(f"{_SCHEDULE_PACKAGE}."):  # steps too, and costly to trace at every start
            return SCHEDULE
        if package == "pipelines":
            return None
        return STEPS if package in ("nodes", "rules") else top
    if top in _BY_NAME_ALONE:
        return top
    if top == "typing_extensions":  # which of the two defines a name depends on the Python version
        return "typing"
    if top == "__main__":
        return None
    parts = Path(file).parts if file else ()
    for index in range(len(parts) - 1, 0, -1):
        if parts[index - 1] in _INSTALL_FOLDERS:
            return _distributions(Path(*parts[:index]), parts[index].partition(".")[0])
    if top in sys.stdlib_module_names and (
        not file or file.startswith(_STANDARD_FOLDER) or file.endswith((".so", ".pyd"))
    ):
        return top.lstrip("_")
    return None


@cache
def _distributions(folder: Path, top: str) -> str:
    """The name and version of what installed `top`, read from the names of the metadata folders."""
    installed = sorted([*folder.glob("*.dist-info"), *folder.glob("*.egg-info")])
    owners = (
        [info for info in installed if info.name.partition("-")[0].lower() == top.lower()]
        or [info for info in installed if top in _text(info / "top_level.txt").split()]
        or [info for info in installed if _records(info, top)]
    )
    return " ".join([top, *("-".join(info.stem.lower().split("-")[:2]) for info in owners)])


def _records(info: Path, top: str) -> bool:
    record = "\n" + _text(info / "RECORD")
    return f"\n{top}/" in record or f"\n{top}." in record


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
