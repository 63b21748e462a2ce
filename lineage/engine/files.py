"""Inputs that are read from files. A file is read again only if its size or times have moved."""

from __future__ import annotations

import os
import warnings
from contextlib import suppress
from zlib import crc32

from lineage.base.hashing import digest_of, tagged_hash
from lineage.base.limits import ARTIFACT_LIMIT, MAX_ARTIFACT_BYTES
from lineage.base.textfiles import read_bytes, read_text
from lineage.data.classes import Classes
from lineage.data.encoding import encode, to_json
from lineage.engine.folders import files_in
from lineage.errors import InputError
from lineage.execution.observing.files import has_settled, stamp_from
from lineage.graph.declarations import InputSpec
from lineage.store.artifacts import digest_by_items, item_names
from lineage.store.journal import Journal
from lineage.store.records import INPUT, Record, item_name
from lineage.store.state import Draft
from lineage.store.store import STAMPS, Damaged, seal

_MOST_UNSAVED = 32 * 1024 * 1024
_STAMP_ROWS = 32
_NO_CLASSES = Classes()


class FileInput:
    def __init__(self, spec: InputSpec, draft: Draft, journal: Journal, *, saves: bool) -> None:
        """A preview `saves` nothing, so past a size it keeps only the files' digests."""
        assert spec.path is not None
        self._spec, self._path, self._draft, self._journal, self._saves = (
            spec,
            spec.path,
            draft,
            journal,
            saves,
        )
        self._is_large = False
        start = f"{STAMPS}{journal.ref.uid}/{tagged_hash('input', spec.name, repr(spec.binary))[:16]}"
        self._keys = [f"{start}{number}" for number in range(_STAMP_ROWS if spec.pattern else 1)]
        self._stored = journal.store.backend.get_many(self._keys)
        self._stamps: dict[str, str] = {}
        for key, row in self._stored.items():
            with suppress(Damaged):
                self._stamps.update(journal.store.unseal(key, row))
        self._rows: list[dict[str, str]] = [{} for _ in self._keys]

    def read(self, type_digest: str) -> None:
        name, draft = self._spec.name, self._draft
        old = draft.get(name)
        if self._spec.pattern is None:
            items, record = {}, Record(INPUT, self._digest(str(self._path), name), type_digest)
        else:
            files, root = self._listing(self._spec.pattern), os.path.join(self._path, "")
            names = [item_name(name, file) for file in files]
            items = {
                each: Record(INPUT, self._digest(root + file, each))
                for each, file in zip(names, files, strict=True)
            }
            record = Record(INPUT, None, type_digest, extra={"keys": files})
            record = record._replace(digest=self._whole_digest(old, record, items))
        for each, item in {**dict.fromkeys(item_names(name, old)), **items, name: record}.items():
            draft.put(each, item)
        rows = {
            key: seal(key, row)
            for key, row in zip(self._keys, self._rows, strict=True)
            if row or key in self._stored
        }
        self._journal.put_rows({key: row for key, row in rows.items() if row != self._stored.get(key)})

    def _listing(self, pattern: str) -> list[str]:
        if not self._path.is_dir():
            raise InputError(f"Input {self._spec.name!r}: {self._path} is not a folder.")
        if not (files := files_in(self._path, pattern)):
            message = f"Input {self._spec.name!r} is empty: no file in {self._path} matches {pattern!r}."
            warnings.warn(message, stacklevel=2)
        return files

    def _digest(self, path: str, name: str) -> str:
        """A stamp counts only beside the digest that the workspace has, whose blob is sure to be there."""
        old, row = self._draft.get(name), self._rows[crc32(name.encode(errors="replace")) % len(self._rows)]
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return self._content(path)
        stamp = stamp_from(status)
        if old and old.digest and self._stamps.get(name) == (known := f"{stamp} {old.digest[:16]}"):
            row[name] = known
            return old.digest
        is_settled, digest = has_settled(status), self._content(path)
        if is_settled:
            row[name] = f"{stamp} {digest[:16]}"
        return digest

    def _content(self, path: str) -> str:
        artifacts, read = self._journal.artifacts, read_bytes if self._spec.binary else read_text
        if artifacts.unsaved_bytes > _MOST_UNSAVED:
            self._is_large = True
            if self._saves:
                self._journal.save()
            artifacts.unsaved, artifacts.unsaved_bytes = {}, 0
        return artifacts.add(
            to_json(encode(read(path, max_bytes=MAX_ARTIFACT_BYTES, limit=ARTIFACT_LIMIT), _NO_CLASSES))
        )

    def _whole_digest(self, old: Record | None, record: Record, items: dict[str, Record]) -> str | None:
        name, artifacts = self._spec.name, self._journal.artifacts
        if (
            old
            and old.extra == record.extra
            and all(self._draft.get(each) == item for each, item in items.items())
        ):
            return old.digest
        if old and old.extra is None and old.digest and self._was_stored_whole(old.digest, record, items):
            return old.digest
        digests = [item.digest for item in items.values()]
        return (
            digest_by_items(record, digests)
            if self._is_large
            else artifacts.digest_of_whole(name, record, digests)
        )

    def _was_stored_whole(self, digest: str, record: Record, items: dict[str, Record]) -> bool:
        """Format 1 has a folder as one value, and what reads it has that digest in its key."""
        with suppress(Damaged):
            tree = self._journal.artifacts.load(digest, self._spec.name)
            texts = tree if isinstance(tree, dict) else {}
            digests = [digest_of(to_json(text)) for text in texts.values()]
            return list(texts) == record.extra["keys"] and digests == [item.digest for item in items.values()]
        return False
