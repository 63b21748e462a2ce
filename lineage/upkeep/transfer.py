"""A workspace as one file of JSON lines, to move it between stores."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lineage.base.textfiles import decode_stream
from lineage.engine.timeline import Timeline, check_workspace_name
from lineage.errors import InputError, StoreError
from lineage.store.backend import Overtaken, Write
from lineage.store.format import FORMAT_VERSION, check_format
from lineage.store.memory import MemoryBackend
from lineage.store.reach import Reach
from lineage.store.records import Ref
from lineage.store.saved import imported_row, live_scratch, saved_rows
from lineage.store.store import (
    BLOB,
    CALL,
    JOURNAL,
    LEDGER,
    REQUEST,
    SCRATCH,
    Store,
    journal_keys,
    load_ref,
    own_key,
    seal,
    seal_ref,
    workspace_key,
)
from lineage.upkeep.verify import verify

_KIND = "lineage workspace"
# Rows that belong to a workspace, under keys that hold its uid.
_FAMILIES = {"journal": JOURNAL, "ledger": LEDGER, "request": REQUEST}
_SAVED = {"call": CALL, "scratch": SCRATCH}


def export_workspace(store: Store, name: str, path: str | os.PathLike[str]) -> None:
    """The file appears whole or not at all."""
    timeline, target = Timeline(store, name), Path(path)
    if timeline.ref() is None:
        raise InputError(f"There is no workspace named {name!r} in {store.backend.label}.")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a file. Give the name of a file to export to.")
    draft = target.with_name(f".{target.name}.{os.getpid()}")

    def write(ref: Ref) -> None:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(json.dumps(line) + "\n" for line in _lines(store, ref))

    try:
        timeline.at_rest(write)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from None
    finally:
        if draft.is_file():
            draft.unlink()


def _lines(store: Store, ref: Ref) -> Iterator[dict[str, Any]]:
    yield {"format": _KIND, "version": FORMAT_VERSION, "workspace": asdict(ref)}
    for digest in sorted(_reach(store, ref).blobs):
        data = store.blob(digest)
        try:
            yield {"blob": digest, "text": data.decode()}
        except UnicodeDecodeError:  # a string with a lone surrogate
            yield {"blob": digest, "base64": base64.b64encode(data).decode()}
    for family, prefix in _FAMILIES.items():
        keys = journal_keys(ref) if prefix == JOURNAL else sorted(store.backend.keys(f"{prefix}{ref.uid}/"))
        for key in keys:
            yield {"row": family, "name": key.rpartition("/")[2], "value": store.row(key)}
    for key, row in saved_rows(store, f"{CALL}{ref.uid}/", *live_scratch(ref)):
        family, _, name = key.split("/", 2)
        yield {"row": family, "name": name, "value": row}
    yield {"end": True}


def import_workspace(store: Store, path: str | os.PathLike[str], name: str | None = None) -> str:
    """Add the file's workspace, after checking all of it. Its results stay its own. Returns its name."""
    if name is not None:
        check_workspace_name(name)
    try:
        with open(path, "rb") as file, decode_stream(file) as text:
            ref, rows = _read(text, str(path), name)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not a workspace exported by lineage.") from None
    try:
        rows = _checked(ref, rows, str(path))
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(f"{path} is damaged: its history cannot be read. Export it again.") from None
    try:
        store.backend.write(Write(puts=rows, guards={workspace_key(ref.name): None}))
    except Overtaken:
        raise InputError(
            f"There is a workspace named {ref.name!r} already. Import it under another."
        ) from None
    return ref.name


def _read(lines: Iterable[str], place: str, name: str | None) -> tuple[Ref, dict[str, bytes]]:
    ref: Ref | None = None
    rows: dict[str, bytes] = {}
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
            if ref is None:
                ref = _new_ref(line, place, name)
            elif line.get("end"):
                return ref, rows
            elif "blob" in line:
                data = line["text"].encode() if "text" in line else base64.b64decode(line["base64"])
                rows[BLOB + line["blob"]] = data
            else:
                if not line["name"].replace("/", "").isalnum():
                    raise ValueError
                key = f"{(_FAMILIES | _SAVED)[line['row']]}{ref.uid}/{line['name']}"
                rows[key] = seal(
                    key, imported_row(key, line["value"]) if line["row"] in _SAVED else line["value"]
                )
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
            fault = "damaged" if ref else "not a workspace exported by lineage"
            raise InputError(f"{place}:{number}: the file is {fault}.") from None
    raise InputError(f"{place} is cut short or empty. Export the workspace again.")


def _new_ref(line: dict[str, Any], place: str, name: str | None) -> Ref:
    if line["format"] != _KIND:
        raise ValueError
    check_format(line["version"], place)
    ref = load_ref(line["workspace"])
    check_workspace_name(ref.name)
    return replace(ref, name=name or ref.name, uid=os.urandom(12).hex(), prefers_own=True)


def _checked(ref: Ref, rows: dict[str, bytes], place: str) -> dict[str, bytes]:
    """Try the workspace out in a store of its own, and return only the rows that it reaches."""
    trial = Store(MemoryBackend())
    rows[workspace_key(ref.name)] = seal_ref(ref)
    trial.backend.write(Write(puts=rows))
    try:
        problems = verify(trial, ref.name)
        reach = _reach(trial, ref)
        blobs = {BLOB + digest: trial.blob(digest) for digest in reach.blobs}
    except StoreError:
        problems = problems or ["a record is missing."]
    if not problems and not {ref.head, *ref.redo} - {None} <= reach.runs:
        problems = ["its head is not in its history."]
    if problems:
        raise InputError(f"{place} is damaged: {problems[0].partition(' in the store')[0]}")
    own = {own_key(ref.uid, key): (record.digest, record.cost) for key, record in reach.results.items()}
    others = {key: row for key, row in rows.items() if not key.startswith(BLOB)}
    return {**blobs, **others, **{key: seal(key, result) for key, result in own.items()}}


def _reach(store: Store, ref: Ref) -> Reach:
    reach = Reach(store)
    reach.add_journal(ref)
    reach.add_history(ref)
    reach.add_ledger(ref)
    return reach
