"""From the words that name a target to its pipeline or dialogue, for both doors."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from lineage.errors import DefinitionError, InputError, LineageError, suggest
from lineage.pipeline import Pipeline, definition_of

if TYPE_CHECKING:
    from lineage.graph.graph import Graph
    from lineage.pipelines import Dialogue

BUILT_IN = ("travel", "schedule", "memo")
"""Attributes of `lineage.pipelines`."""

_FILE = re.compile(r"(.+?\.(?:py|ya?ml|json|ttl|rdfs?|owl|n3|nt|jsonld|xml))(?::([^/\\]*))?", re.I | re.S)


@dataclass(frozen=True)
class Target:
    pipeline: Pipeline
    dialogue: Dialogue | None = None

    @property
    def name(self) -> str:
        return self.pipeline.name

    @property
    def takes_db(self) -> bool:
        return self.dialogue is not None and "db" in inspect.signature(self.dialogue.open).parameters

    def graph(self) -> Graph:
        return definition_of(self.pipeline).graph()


def looks_like_target(word: str) -> bool:
    return word in BUILT_IN or bool(_FILE.fullmatch(word))


def load_target(word: str, *, mention_notes: bool = True) -> Target:
    with warnings.catch_warnings():
        # The whole list, before every command, would bury the reply.
        warnings.filterwarnings("ignore", "Not all of .* could be carried over")
        target = _load(word)
    if mention_notes and target.dialogue and target.dialogue.form.notes:
        warnings.warn(f"Not all of the form was carried over; see `lineage check {word}`.", stacklevel=2)
    return target


def target_of(given: object) -> Target:
    """From a pipeline, a dialogue, or the words that name one on the command line."""
    target = load_target(given) if isinstance(given, str) else _as_target(given)
    if target is None:
        raise InputError(
            f"The target is a Pipeline, a Dialogue or a name such as 'travel', not {given!r:.60}."
        )
    return target


def _load(word: str) -> Target:
    if word in BUILT_IN:
        built_in = getattr(importlib.import_module("lineage.pipelines"), word)
        return Target(built_in) if isinstance(built_in, Pipeline) else Target(built_in.pipeline, built_in)
    match = _FILE.fullmatch(word)
    file, attribute = match.groups() if match else (word, None)
    path = Path(os.path.expanduser(file))
    if not os.path.isfile(path):
        nearby = [str(each) for each in Path().glob("*") if _FILE.fullmatch(each.name)]
        nearest = suggest(file, [*BUILT_IN, *nearby])
        raise InputError(
            f"There is no target {file!r}.{nearest if nearest.startswith(' Did') else ''} "
            f"A target is {', '.join(BUILT_IN)}, a form file, or file.py:attribute."
        )
    if path.suffix.lower() == ".py":
        return _pick(_run_file(path), file, attribute)
    from lineage.nodes import Form
    from lineage.pipelines import Dialogue

    dialogue = Dialogue(Form.load(path, attribute or None))
    return Target(dialogue.pipeline, dialogue)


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


def _run_file(path: Path) -> ModuleType:
    """As an import would, with the file's folder on the path, as `python file.py` has it."""
    file = path.resolve()
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    sys.path[:0] = [
        folder for folder in dict.fromkeys(map(str, (root, file.parent))) if folder not in sys.path
    ]
    importlib.invalidate_caches()
    # Cached bytecode goes by the second and the size, so it can hide a quick edit of one character.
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


def _pick(module: ModuleType, file: str, attribute: str | None) -> Target:
    found = {name: target for name, value in vars(module).items() if (target := _as_target(value))}
    if attribute in found:
        return found[attribute]
    if attribute and hasattr(module, attribute):
        kind = type(getattr(module, attribute)).__name__
        raise InputError(f"{file}:{attribute} is a {kind}, not a Pipeline or a Dialogue.{suggest('', found)}")
    if attribute:
        raise InputError(f"{file} has no {attribute!r}.{suggest(attribute, found)}")
    # A dialogue outranks another name for its own pipeline.
    distinct = {id(each.pipeline): each for each in sorted(found.values(), key=lambda t: bool(t.dialogue))}
    if len(distinct) == 1:
        return next(iter(distinct.values()))
    if not distinct:
        raise InputError(f"{file} has no Pipeline or Dialogue at its top level.")
    raise InputError(
        f"{file} has several pipelines. Say which: {', '.join(f'{file}:{name}' for name in found)}."
    )


def _as_target(value: object) -> Target | None:
    if isinstance(value, Pipeline):
        return Target(value)
    # A file that made a dialogue has imported this; any other need not pay for it.
    pipelines = sys.modules.get("lineage.pipelines")
    dialogue = value if pipelines and isinstance(value, pipelines.Dialogue) else None
    return Target(dialogue.pipeline, dialogue) if dialogue else None
