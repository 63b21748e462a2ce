"""From the words that name a target to its pipeline or dialogue, for the command line and the web API."""

from __future__ import annotations

import importlib
import os
import re
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from lineage.codehash.hints import signature_of
from lineage.errors import InputError, suggest
from lineage.pipeline import Pipeline, definition_of
from lineage.store.connect import is_address
from lineage.targets.userfiles import run_file

if TYPE_CHECKING:
    from lineage.graph.graph import Graph
    from lineage.pipelines import Conversation, Dialogue
    from lineage.workspace import Workspace

BUILT_IN = ("travel", "schedule", "memo", "revising_memo")
"""Attributes of `lineage.pipelines`."""

_FILE = re.compile(r"(.+?\.(?:py|ya?ml|json|ttl|rdfs?|owl|n3|nt|jsonld|xml))(?::([^/\\]*))?", re.I | re.S)


class Opened(NamedTuple):
    workspace: Workspace
    conversation: Conversation | None


@dataclass(frozen=True)
class Target:
    pipeline: Pipeline
    dialogue: Dialogue | None = None

    @property
    def name(self) -> str:
        return self.pipeline.name

    @property
    def takes_db(self) -> bool:
        return self.dialogue is not None and "db" in signature_of(self.dialogue.open).parameters

    def graph(self) -> Graph:
        return definition_of(self.pipeline).graph()

    def open(self, name: str | None = None, **options: Any) -> Opened:
        if self.dialogue is None:
            return Opened(self.pipeline.open(name, **options), None)
        conversation = self.dialogue.open(name, **options)
        return Opened(conversation.workspace, conversation)


def looks_like_target(word: str) -> bool:
    return (
        word in BUILT_IN
        or word.startswith(("postgres://", "postgresql://"))
        or bool(_FILE.fullmatch(word) or _folder(word))
    )


def _folder(word: str) -> re.Match[str] | None:
    """`FOLDER[:form]`, for a folder with YAML in it or one level down, as a split Rasa domain has."""
    match = re.fullmatch(r"(.+?)(?::([^/\\]*))?", word, re.S)
    if not match or not os.path.isdir(folder := Path(os.path.expanduser(match[1]))):
        return None
    return match if any(any(folder.glob(each)) for each in ("*.y*ml", "*/*.y*ml")) else None


def load_target(word: str, *, mention_notes: bool = True) -> Target:
    with warnings.catch_warnings():
        # That warning lists every note on the form. One short line is enough before a command's output.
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


def _split(word: str) -> tuple[str, str | None]:
    match = _FILE.fullmatch(word) or _folder(word)
    return (match[1], match[2]) if match else (word, None)


def file_of(word: str) -> Path | None:
    """The file that a target is in, which must exist. `None` for a built-in one."""
    if word in BUILT_IN:
        return None
    file = _split(word)[0]
    path = Path(os.path.expanduser(file))
    if not os.path.isfile(path) and not _folder(word):
        if is_address(word):
            raise InputError("An address is no target. Give a store's address with --store.")
        nearby = [str(each) for each in Path().glob("*") if _FILE.fullmatch(each.name)]
        nearest = suggest(file, [*BUILT_IN, *nearby])
        raise InputError(
            f"There is no target {file!r}.{nearest if nearest.startswith(' Did') else ''} "
            f"A target is {', '.join(BUILT_IN)}, a form file, or file.py:attribute."
        )
    return path


def _load(word: str) -> Target:
    if (path := file_of(word)) is None:
        return target_of(getattr(importlib.import_module("lineage.pipelines"), word))
    file, attribute = _split(word)
    if path.suffix.lower() == ".py":
        return _pick(run_file(path), file, attribute)
    from lineage.nodes import Form
    from lineage.pipelines import Dialogue

    return target_of(Dialogue(Form.load(path, attribute or None)))


def _pick(module: ModuleType, file: str, attribute: str | None) -> Target:
    found = {name: target for name, value in vars(module).items() if (target := _as_target(value))}
    if attribute in found:
        return found[attribute]
    if attribute and hasattr(module, attribute):
        kind = type(getattr(module, attribute)).__name__
        raise InputError(f"{file}:{attribute} is a {kind}, not a Pipeline or a Dialogue.{suggest('', found)}")
    if attribute:
        raise InputError(f"{file} has no {attribute!r}.{suggest(attribute, found)}")
    # A file may name both a dialogue and its `pipeline`. That is one target, the dialogue.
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
    # Importing `Dialogue` is slow, and a value can only be one if the package is loaded already.
    pipelines = sys.modules.get("lineage.pipelines")
    dialogue = value if pipelines and isinstance(value, pipelines.Dialogue) else None
    return Target(dialogue.pipeline, dialogue) if dialogue else None
