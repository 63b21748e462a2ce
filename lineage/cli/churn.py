"""`lineage churn`: what replay saves on a file of edits, and whether it is right."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lineage.base.cells import clipped, padded, width
from lineage.cli import reports
from lineage.cli.command import MODEL, TARGET, command
from lineage.cli.terminal import Styled, Terminal, one_line
from lineage.errors import LineageError

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

_HEADER = ("executions", "calls", "tokens", "seconds", "churn", "preserved", "propagated")
_FINDINGS = {
    "stale": "not what its present inputs give",
    "needless": "ran again on values it had already run on",
}


@command(TARGET, click.argument("edits"), *MODEL)
def churn(call: Invocation, target: str, edits: str) -> None:
    """Compare replay with a full rerun, on a file of edits.

    EDITS is a YAML or JSON list, JSON lines, or lines of NAME=VALUE. An entry maps inputs or facts to
    values, or is {pin: {NODE: VALUE}}, {unpin: NODE}, {undo: true} or {say: TEXT}. The first sets up the
    inputs that have no default. No store is touched and no effect applied. Fails if an artifact is
    stale or an execution needless.

    As plain lines, those are `pin NODE=VALUE`, `unpin NODE`, `undo` and `say TEXT`, and # starts a comment.
    Only a plain line reads NAME=@FILE, beside EDITS or else here; if it sets several names, quote a value
    that has spaces. Unquoted values are read as their declared type, and no value clears a fact. {set: {...}}
    sets an input named like one of these words. The run that sets up the inputs is in no total.
    """
    from lineage.churn.experiment import Experiment
    from lineage.cli.edit_files import read_edits
    from lineage.targets.loading import load_target
    from lineage.targets.userfiles import place_of

    loaded = load_target(target)
    entries = read_edits(Path(edits).expanduser(), loaded)
    experiment = Experiment(loaded.pipeline, loaded.dialogue, call.resources(), call.progress.on_event)
    try:
        report = experiment.report(entries)
    except LineageError as error:
        place = error.__cause__ and place_of(error.__cause__)
        raise LineageError(f"{error} ({place})") if place else error from None
    call.result(report, _render)
    call.status = int(any(row[kind] for row in (report["setup"], *report["edits"]) for kind in _FINDINGS))


def _render(out: Terminal, report: dict[str, Any]) -> None:
    setup, edits, total = report["setup"], report["edits"], report["total"]
    rows = [["", "", *_HEADER, *_FINDINGS]]
    for label, row in [*((edit["edit"], edit) for edit in edits), ("total", total)]:
        faults = [str(row[kind] if row is total else len(row[kind])) for kind in _FINDINGS]
        rows.append([clipped(one_line(label), 28), "replay", *_cells(row["replay"]), *faults])
        rows.append(["", "rerun", *_cells(row["rerun"]), "", ""])
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    first = reports.counted(setup["replay"]["executions"], "execution")
    out.line(Styled(f"First run ({clipped(one_line(setup['edit']), 60)}): {first}, in no total.", "dim"))
    for cells in rows:
        aligned = [*map(padded, cells[:2], widths), *map(str.rjust, cells[2:], widths[2:])]
        out.line(Styled("  ".join(aligned).rstrip(), "bold" if cells is rows[0] else None))
    for row in (setup, *edits):
        for kind, meaning in _FINDINGS.items():
            if row[kind]:
                out.line(
                    Styled(f"{kind}: ", "failed"), f"{row['place']}: {reports.folded(row[kind])}: {meaning}"
                )
    if varying := list(dict.fromkeys(name for row in (setup, *edits) for name in row["varying"])):
        out.line(
            f"Not deterministic: {reports.folded(varying)}. These, and what reads them, were checked "
            "against the values they were made from, but a rerun cannot confirm their content."
        )


def _cells(side: dict[str, Any]) -> list[str]:
    counts = side["executions"], side["calls"], side["input_tokens"] + side["output_tokens"]
    shares = (side[name] for name in ("churn", "preservation", "propagation"))
    return [
        *(f"{count:,}" for count in counts),
        f"{side['seconds']:.3f}",
        *("-" if share is None else f"{share:.2f}" for share in shares),
    ]
