"""Running a user's Python file, and finding the user's own line in an error."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from lineage.errors import DefinitionError, LineageError


def place_of(error: BaseException) -> str | None:
    """The innermost line of the user's own code that the error passed through."""
    from lineage.codehash.origins import library_of_globals

    places = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if library_of_globals(frame.f_globals) is None
        and not str(frame.f_globals.get("__name__")).startswith("lineage.")
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
    files = [(file, line) for file, line in places if os.path.isfile(file)]
    return f"{files[-1][0].removeprefix(os.getcwd() + os.sep)}:{files[-1][1]}" if files else None


def run_file(path: Path) -> ModuleType:
    """Import the file, with its folder on `sys.path` as under `python file.py`."""
    file = path.resolve()
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    sys.path[:0] = [
        folder for folder in dict.fromkeys(map(str, (root, file.parent))) if folder not in sys.path
    ]
    importlib.invalidate_caches()
    # Python checks cached bytecode by file size and whole seconds, so it can miss a quick edit.
    wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return _execute(file, parts or [file.stem], root)
    except (Exception, SystemExit) as error:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
        kind = "" if isinstance(error, LineageError) else f"{type(error).__name__}: "
        raise DefinitionError(f"{place_of(error) or path}: {kind}{text}".removesuffix(": ")) from None
    finally:
        sys.dont_write_bytecode = wrote_no_bytecode


def _execute(file: Path, parts: list[str], root: Path) -> ModuleType:
    name = ".".join(parts)
    if "." in file.stem or _is_taken(parts[0], root):
        name = f"_target_{file.stem.replace('.', '_')}"
    elif len(parts) > 1:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name, file)
    module = importlib.util.module_from_spec(spec) if spec else ModuleType(name)
    sys.modules[name] = module  # dataclasses and pydantic look their classes' module up
    exec(compile(file.read_bytes(), str(file), "exec", dont_inherit=True), vars(module))
    return module


def _is_taken(name: str, root: Path) -> bool:
    if name not in sys.modules:
        return name in sys.stdlib_module_names
    return (
        not Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(root) or name == "lineage"
    )
