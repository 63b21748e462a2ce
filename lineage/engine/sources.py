"""Bringing a draft's inputs up to date: edits, files, defaults, and types that have changed."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any

from lineage.base.hashing import digest_of
from lineage.data.classes import NotData
from lineage.data.decoding import plain
from lineage.data.editing import DELETE, apply_edits
from lineage.data.encoding import Tree, to_bytes
from lineage.data.paths import ABSENT, NoSuchField, follow
from lineage.data.valuetype import Misfit
from lineage.engine.files import FileInput
from lineage.engine.shapes.log import edit_log, open_log
from lineage.errors import InputError
from lineage.graph.address import split_address
from lineage.graph.graph import Graph, Input
from lineage.graph.structure import Structures
from lineage.store.artifacts import Artifacts, item_names
from lineage.store.journal import Journal
from lineage.store.records import DEFAULT, INPUT, Record
from lineage.store.state import Draft
from lineage.store.store import Damaged

_FieldEdits = list[tuple[tuple[Any, ...], Any]]


class Sources:
    """Raises `InputError`, before anything is saved."""

    def __init__(self, graph: Graph, structures: Structures, draft: Draft, artifacts: Artifacts) -> None:
        self._graph = graph
        self._structures = structures
        self._draft = draft
        self._artifacts = artifacts

    def edit(self, edits: object) -> None:
        if not isinstance(edits, Mapping):
            raise InputError(f"Edits are a dict from address to value, not a {type(edits).__name__}.")
        by_input: dict[str, _FieldEdits] = {}
        for address, value in edits.items():
            name, path = self._locate(address)
            by_input.setdefault(name, []).append((path, value))
        for name, changes in by_input.items():
            source = self._graph.inputs[name]
            try:
                if source.spec.is_log:
                    edit_log(self._draft, source, changes[0][1], partial(self._store, name))
                else:
                    self._edit_input(source, changes)
            except Misfit as misfit:
                raise InputError(f"Input {misfit.at(name)}") from None

    def read_files(self, journal: Journal, *, saves: bool, only_lacking: bool = False) -> None:
        for source in self._graph.files:
            record, kind = self._draft.get(source.spec.name), self._type_digest(source)
            if not (only_lacking and record and record.key == kind):
                FileInput(source.spec, self._draft, journal, saves=saves).read(kind)

    def complete(self) -> None:
        """After the pipeline has changed: give every input a value that fits it."""
        missing = []
        for name, source in self._graph.inputs.items():
            record = self._draft.get(name)
            if source.spec.is_log:
                open_log(self._draft, source)
            elif source.default is not ABSENT and (record is None or DEFAULT in record.marks):
                self._put(source, source.default, (DEFAULT,))
            elif record is None:
                missing.append(repr(name))
            elif record.key != self._type_digest(source):
                self._put(source, self._refit(source))
        if missing:
            shown = ", ".join(missing[:10]) + (", ..." if len(missing) > 10 else "")
            raise InputError(f"These inputs have no value and no default: {shown}. Give them in the edits.")

    def _locate(self, address: object) -> tuple[str, tuple[Any, ...]]:
        graph = self._graph
        try:
            name, path, dotted = split_address(address, graph.inputs, "input")
        except NoSuchField as error:
            first = str(address[0] if isinstance(address, tuple) and address else address).partition(".")[0]
            if first in graph.nodes:
                raise InputError(
                    f"{first!r} is a node, not an input. To replace its result, pin it."
                ) from None
            if first in graph.resources:
                raise InputError(f"{first!r} is a resource, not an input. Hand it over in `open`.") from None
            raise InputError(str(error)) from None
        source = graph.inputs[name]
        if source.spec.path:
            raise InputError(f"Input {name!r} is read from {source.spec.path}. Change it there.")
        try:
            return name, follow(source.type.annotation, path, dotted=dotted)[0] if path else ()
        except NoSuchField as error:
            raise InputError(f"Edit {address!r}: {error}") from None

    def _edit_input(self, source: Input, changes: _FieldEdits) -> None:
        name = source.spec.name
        wholes = [value for path, value in changes if not path]
        fields = [change for change in changes if change[0]]
        if wholes and wholes[-1] is DELETE:
            if source.default is ABSENT:
                raise InputError(f"Input {name!r} has no default to go back to, so it cannot be deleted.")
            self._put(source, source.default, (DEFAULT,))
            if not fields:
                return
            wholes = []
        value = wholes[-1] if wholes else self._current(source)
        if fields:
            value = apply_edits(value, fields)
        self._put(
            source, source.type.to_tree(value, refuse_unknown_fields=True, by_item=source.is_fanned_out)
        )

    def _current(self, source: Input) -> Any:
        record = self._draft.get(source.spec.name)
        if record is None or (DEFAULT in record.marks and source.default is not ABSENT):
            return None if source.default is ABSENT else source.type.load(source.default)
        tree = self._artifacts.tree(self._draft, source.spec.name)
        if record.key == self._type_digest(source):
            return source.type.load(tree)
        try:
            return source.type.load(source.type.refit(tree))
        except Misfit:  # the edit may be what makes it fit again
            return plain(tree)

    def _refit(self, source: Input) -> Tree:
        name = source.spec.name
        try:
            return source.type.refit(self._artifacts.tree(self._draft, name))
        except Misfit as misfit:
            raise InputError(
                f"Input {name!r} needs a new value, as the stored one no longer fits: {misfit.at(name)}"
            ) from None

    def _put(self, source: Input, tree: Tree, marks: tuple[str, ...] = ()) -> None:
        name = source.spec.name
        for item in item_names(name, self._draft.get(name)):  # it was a folder before
            self._draft.put(item, None)
        self._draft.put(name, Record(INPUT, self._store(name, tree), self._type_digest(source), marks=marks))

    def _store(self, name: str, tree: Tree) -> str:
        try:
            data = to_bytes(tree, by_item=self._graph.inputs[name].is_fanned_out)
        except NotData as error:
            raise InputError(f"Input {name!r} cannot be stored: {error}.") from None
        digest, old = digest_of(data), self._draft.base.get(name)
        if old and old.digest == digest:
            # Giving the same value again writes nothing, unless that mends a damaged artifact.
            with contextlib.suppress(Damaged):
                self._artifacts.store.blob(digest)
                return digest
        return self._artifacts.add(data, tree, digest)

    def _type_digest(self, source: Input) -> str:
        return self._structures.type_digest(source.type.annotation)
