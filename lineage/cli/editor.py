"""Editing a node's value in the person's own editor."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.base.textfiles import read_text
from lineage.data.encoding import Tree
from lineage.data.merge import merge
from lineage.data.rendering import jsonable
from lineage.data.valuetype import Misfit, ValueType
from lineage.errors import InputError, suggest
from lineage.history.run import Waiting
from lineage.store.records import GROUP, PINNED, node_of
from lineage.workspace import timeline_of

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation
    from lineage.graph.graph import Graph
    from lineage.history.view import RunView
    from lineage.workspace import Workspace

_BOM = "\ufeff"
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")


def edit_and_pin(
    call: Invocation,
    workspace: Workspace,
    graph: Graph,
    name: str,
    pin: Callable[[object], None],
    *,
    start: str | None,
    merges: bool,
    dry_run: bool,
) -> None:
    """Hand `pin` what the person saves. Until it is pinned, the file stays."""
    view = _latest(workspace, graph, name)
    kind, opened = graph.nodes[node_of(name)].result, view.tree(name)
    file = _EditedFile(name, opened, kind)
    try:
        tree = file.edit(start)
        if repr(tree) == repr(opened) and not (name in view.conflicts and view.record(name).kind == PINNED):
            file.discard()
            call.result({"name": name, "unchanged": True}, f"{name} is unchanged, so nothing was pinned.")
            return
        if merges:  # a run may have finished meanwhile, and the edit must not take back what that changed
            tree = merge(opened, tree, _latest(workspace, graph, name).tree(name))[0]
        pin(kind.view(tree))
        if not dry_run:
            file.discard()
    except Waiting:  # the pin is made, and a later node has a question
        file.discard()
        raise
    finally:
        if file.holds_work:
            flags = ["--edit", "--merge" if merges else ""]
            call.advise("Your text is kept. To go on with it", "pin", name, f"@{file.path}", *flags)
        else:
            file.discard()


def _latest(workspace: Workspace, graph: Graph, name: str) -> RunView:
    """The run that a pin would be made in, if it has a value to edit."""
    if node_of(name) in graph.inputs:
        raise InputError(f"{name!r} is an input, so there is nothing to pin. Edit it with `run`.")
    if node_of(name) not in graph.nodes:
        raise InputError(f"There is no node named {name!r} to pin.{suggest(name, graph.nodes)}")
    timeline = timeline_of(workspace)
    view = timeline.unfinished(graph) or timeline.head(graph)
    if view and view.record(name).kind == GROUP:
        example = next(view.names_of(name), f"{name}[0]")
        raise InputError(f"{name!r} is a fan-out. Pin one of its items, such as {example!r}.")
    if view is None or not view.has_value(name):
        raise InputError(f"{name!r} has no value to edit. Run it first, or give the value to pin.")
    return view


class _EditedFile:
    """A value in a file of its own: text as it is, anything else as JSON."""

    def __init__(self, name: str, tree: Tree, kind: ValueType) -> None:
        self._name, self._tree, self._kind = name, tree, kind
        self._is_text = type(tree) is str
        self._text = (
            tree if self._is_text else json.dumps(jsonable(tree), ensure_ascii=False, indent=2) + "\n"
        )
        if self._is_text and re.search("[\0\ud800-\udfff]", tree):
            raise InputError(f"{name!r} holds characters that a text file cannot. Pin it from Python.")
        prefix = re.sub(r"[^A-Za-z0-9]+", "-", f"lineage-{name[:40]}-")
        handle, path = tempfile.mkstemp(".md" if self._is_text else ".json", prefix)
        with os.fdopen(handle, "wb") as file:
            file.write(self._text.encode("utf-8", "backslashreplace"))
        self.path = Path(path)
        self._written = self.path.read_bytes()

    def edit(self, start: str | None = None) -> Tree:
        """The tree that the person saved. `start` is text to begin from, in place of the value."""
        if start is not None:
            self.path.write_bytes(start.encode("utf-8", "backslashreplace"))
        try:
            click.edit(filename=str(self.path))
        except (click.ClickException, ValueError) as error:
            raise InputError(f"The editor failed ({error}). Name one in $VISUAL or $EDITOR.") from None
        saved = read_text(self.path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT)
        if not saved.strip() and self._text.strip():
            self.discard()
            raise InputError("The file was left empty, so nothing is pinned.")
        try:
            if self._is_text:
                text = _in_form_of(self._text, saved)
                return text if text == self._text else self._kind.to_tree(text)
            return self._from_json(saved)
        except Misfit as misfit:
            raise InputError(f"The pin does not fit {misfit.at(self._name)}") from None

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    @property
    def holds_work(self) -> bool:
        return self.path.is_file() and self.path.read_bytes() != self._written

    def _from_json(self, saved: str) -> Tree:
        try:
            data = json.loads(saved, object_pairs_hook=self._without_repeats)
        except json.JSONDecodeError as error:
            raise InputError(f"{self.path}:{error.lineno}: this is not valid JSON: {error.msg}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path}: this JSON cannot be read: {error}.") from None
        shown = json.loads(self._text)
        if repr(data) == repr(shown):
            return self._tree
        edited = self._validated(data)
        try:
            unedited = self._validated(shown)
        except Misfit:
            return edited
        # JSON has no exact form for some values, such as bytes. Those that were left alone stay as they were.
        tree, clashes = merge(unedited, edited, self._tree)
        if clashes:
            place = f"{clashes[0].place} of {self._name!r}"
            raise InputError(f"JSON has no exact form for {place}. Pin it from Python.")
        return tree

    def _validated(self, data: object) -> Tree:
        kind = self._kind
        return kind.to_tree(
            kind.from_json(data) if kind.has_strict_part else data, refuse_unknown_fields=True
        )

    def _without_repeats(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{self.path}: {key!r} is given twice.")
            found[key] = value
        return found


def _in_form_of(original: str, saved: str) -> str:
    """`saved` with the line ends, the final newline and the byte order mark of `original`."""
    bom = _BOM * original.startswith(_BOM)
    ends: dict[str, list[str]] = {}
    lines = _LINE.findall(original.removeprefix(bom))
    for line, end in reversed(lines):
        if end:
            ends.setdefault(line, []).append(end)
    usual = lines[0][1] or "\n"
    if not original.endswith(("\n", "\r")):
        saved = saved.removesuffix("\n")
    *whole, last = saved.split("\n")
    return bom + "".join(line + (ends[line].pop() if ends.get(line) else usual) for line in whole) + last
