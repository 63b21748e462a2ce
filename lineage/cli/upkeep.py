"""The commands that check pipelines and look after stores."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lineage.cli import reports
from lineage.cli.command import DB, PLACE, STORE, TARGET, command, words
from lineage.cli.listings import local_time
from lineage.cli.terminal import Styled, Terminal, repaired
from lineage.errors import DefinitionError, InputError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

Words = tuple[str, ...]


@command(words(""), *PLACE)
def list_(call: Invocation, words: Words) -> None:
    """List the store's workspaces."""
    from lineage.views.history import workspaces_data

    target, _ = call.split(words)
    found = workspaces_data(call.store, target.name if target else None)
    found = [each for each in found if call.workspace_name in (None, each["name"])]
    call.result(found, _workspaces)
    if not found:
        call.note(f"No workspaces in {call.store.backend.label}.")


@command(TARGET, *PLACE, click.option("--strict", is_flag=True, help="Fail on a blind spot too."))
def check(call: Invocation, target: str, strict: bool) -> None:
    """Check a target, and list what its hashes cannot see."""
    from lineage.targets.loading import load_target
    from lineage.views.checks import blind_spots_data

    data: dict[str, Any] = {"errors": [], "blind_spots": [], "notes": []}
    try:
        loaded = load_target(target, mention_notes=False)
        if loaded.dialogue:
            from lineage.pipelines.dialogue import check_dialogue

            check_dialogue(loaded.dialogue)
        data["blind_spots"] = blind_spots_data(loaded.pipeline)
        data["notes"] = list(loaded.dialogue.form.notes) if loaded.dialogue else []
    except DefinitionError as error:
        data["errors"] = [str(error)]
    call.status = int(bool(data["errors"] or (strict and data["blind_spots"])))
    call.result({"ok": not call.status, **data}, _check)


@command(words(""), *PLACE)
def verify(call: Invocation, words: Words) -> None:
    """Check stored runs against their hashes.

    With no target and no -w, every workspace of the store is checked.
    """
    from lineage.upkeep.verify import verify

    target, _ = call.split(words)
    names = [] if target or call.workspace_name else [ref.name for ref in call.store.refs()]
    names = names or [call.timeline(target).name]
    problems = [f"{name}: {problem}" for name in names for problem in verify(call.store, name)]
    call.status = int(bool(problems))
    data = {"ok": not problems, "workspaces": names, "problems": problems}
    call.result(data, "\n".join(problems) or f"No problems in {reports.folded(names)}.")


@command(words(""), *PLACE)
def delete(call: Invocation, words: Words) -> None:
    """Remove a workspace, and free what only it reached."""
    from lineage.upkeep.gc import collect_garbage

    target, _ = call.split(words)
    if call.workspace_name is None:
        # Never "the only one": what cannot be undone is not guessed.
        if target is None:
            raise InputError("Say which workspace to delete, with -w.")
        call.workspace_name = target.name
    timeline = call.timeline(target)
    timeline.delete()
    freed = collect_garbage(call.store)
    data = {"workspace": timeline.name, "rows": freed.rows, "bytes": freed.size}
    call.result(data, f"Deleted {timeline.name!r}, and freed {reports.counted(freed.size, 'byte')}.")


@command(words(""), STORE)
def gc(call: Invocation, words: Words) -> None:
    """Free what no workspace of the store reaches."""
    from lineage.upkeep.gc import collect_garbage

    call.split(words)
    rows, size = collect_garbage(call.store)
    sentence = f"Freed {reports.counted(size, 'byte')} in {reports.counted(rows, 'row')}."
    call.result({"rows": rows, "bytes": size}, sentence)


@command(words("FILE"), *PLACE, DB)
def export(call: Invocation, words: Words) -> None:
    """Write a workspace, with its history, to one file.

    `lineage export schedule FILE.ics` writes the schedules as iCalendar instead.
    """
    from lineage.targets.loading import looks_like_target
    from lineage.upkeep.transfer import export_workspace

    target, (file,) = call.split(words, least=1, most=1)
    if file.lower().endswith(".ics"):
        if not (target and target.takes_db):
            raise InputError(f"Only schedules export as iCalendar: lineage export schedule {file}")
        _export_calendar(call, file)
        return
    if (
        target is None
        and looks_like_target(file)
        and not (file.endswith(".json") and not Path(file).exists())
    ):
        raise InputError(
            f"{file} looks like a target, so it is not written over. Give another FILE after it."
        )
    name = call.timeline(target).name
    export_workspace(call.store, name, Path(file))
    call.result({"workspace": name, "file": file}, f"Exported {name!r} to {file}.")


@command(words("FILE"), *PLACE)
def import_(call: Invocation, words: Words) -> None:
    """Add an exported workspace to the store. -w renames it."""
    from lineage.upkeep.transfer import import_workspace

    target, (file,) = call.split(words, least=1, most=1)
    name = import_workspace(call.store, Path(file), call.workspace_name)
    ref, _ = call.store.ref(name)
    if target and ref and ref.pipeline != target.name:
        call.note(f"warning: {name!r} belongs to the pipeline {ref.pipeline!r}, not to {target.name!r}.")
    call.result({"workspace": name, "file": file}, f"Imported {name!r} from {repaired(file)}.")


def _export_calendar(call: Invocation, file: str) -> None:
    from lineage.pipelines import ScheduleTools
    from lineage.pipelines.builtin.schedule.assistant import database_path

    path = Path(database_path(call.options.store, call.options.db))
    if not path.exists():
        raise InputError(f"There is no schedule database at {path}.")
    calendar = ScheduleTools(path).icalendar()
    try:
        Path(file).write_bytes(calendar.encode())
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
    call.result({"file": file}, f"Exported the schedules to {file}.")


def _workspaces(out: Terminal, workspaces: list[dict[str, Any]]) -> None:
    rows = [
        [
            Styled(each["name"], "bold"),
            Styled(each["pipeline"]),
            Styled((each["head"] or "")[:8], "executed"),
            Styled(local_time(each["at"]) if each["at"] else "", "dim"),
            Styled(f"waits for {reports.counted(each['waiting'], 'answer')}", "waiting")
            if each["waiting"]
            else Styled("unfinished" if each["unfinished"] else "", "failed"),
        ]
        for each in workspaces
    ]
    reports.table(out, rows)


def _check(out: Terminal, data: dict[str, Any]) -> None:
    for error in data["errors"]:
        out.line(Styled("error: ", "failed"), error)
    for spot in data["blind_spots"]:
        out.line(Styled(spot["what"], "bold"), Styled(spot["where"] and f" ({spot['where']})", "dim"))
        sharing = "; results are not shared between workspaces" if spot["private"] else ""
        lines = [spot["reason"], f"Reached by {reports.folded(spot['nodes'])}{sharing}."]
        reports.table(out, [[Styled(line)] for line in lines], indent="  ")
    for note in data["notes"]:
        out.line(Styled("note: ", "dim"), note)
    if not data["errors"]:
        found = (
            reports.counted(len(data["blind_spots"]), "blind spot")
            if data["blind_spots"]
            else "no blind spots"
        )
        out.line(f"The declarations are sound, with {found}.")
