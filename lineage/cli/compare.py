"""`lineage compare`: a file of cases under variants of inputs and models."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lineage.cli import reports
from lineage.cli.command import LIMITS, MODEL, STORE, TARGET, command
from lineage.cli.terminal import Styled, Terminal, repaired
from lineage.errors import InputError

if TYPE_CHECKING:
    from lineage.churn.comparison import Trial
    from lineage.cli.invocation import Invocation
    from lineage.graph.graph import Graph

Data = dict[str, Any]


@command(
    TARGET,
    click.option("--cases", metavar="FILE", help="Rows of inputs, as CSV or JSON lines."),
    click.option("--vary", multiple=True, metavar="NAME=VALUE", help="One value of an input or a model."),
    click.option("--only", "--show", "nodes", multiple=True, metavar="NODE", help="A node to compare."),
    click.option("--csv", "export", metavar="FILE", help="Write a row for each case and variant."),
    click.option("--concurrency", type=click.IntRange(1), default=8, metavar="N", help="Cases at once: 8."),
    click.option("--forget", is_flag=True, help="Only free what the target's comparisons have kept."),
    STORE,
    *MODEL,
    *LIMITS,
)
def compare(
    call: Invocation,
    target: str,
    cases: str | None,
    vary: Sequence[str],
    nodes: Sequence[str],
    export: str | None,
    concurrency: int,
    forget: bool,
) -> None:
    """Run a file of cases under variants of an input or a model.

    Give --vary once for each value: NAME=TEXT, NAME=@FILE or model=NAME. Several names give every
    combination. What the variants have in common runs once, and a second comparison pays only for what has
    changed. No workspace is touched and no effect applied.
    """
    from lineage.churn import comparing
    from lineage.targets.loading import load_target

    loaded = load_target(target)
    if forget:
        if cases or vary:
            raise InputError("--forget compares nothing, so it takes neither --cases nor --vary.")
        return _forget(call, loaded.name)
    if cases is None:
        raise InputError("Give the cases with --cases FILE, as CSV or JSON lines.")
    export = export and _checked_export(export, cases)
    varied = _varied(call, loaded.graph(), vary)

    def on_trial(_: Trial, ended: int, total: int) -> None:
        if ended * 10 // total > (ended - 1) * 10 // total:
            call.note(f"{ended:,} of {reports.counted(total, 'trial')}")

    comparison = comparing.compare(
        loaded.pipeline,
        cases,
        varied,
        nodes=[*map(repaired, nodes)] or None,
        store=call.store,
        resources=call.resources(),
        concurrency=concurrency,
        on_trial=on_trial,
        on_event=call.progress.on_event,
        **call.limits,
    )
    if export:
        comparison.to_csv(export)
    call.result(comparison.to_data(), _render)
    statuses = {trial.status for trial in comparison.trials}
    call.status = 1 if statuses & {"failed", "limit"} else 3 if "waiting" in statuses else 0
    if call.status == 1:
        call.note("What finished is kept: the same command does the rest.")


def _forget(call: Invocation, pipeline: str) -> None:
    from lineage.store.trials import forget_trials
    from lineage.upkeep.gc import collect_garbage

    forget_trials(call.store, pipeline)
    rows, size = collect_garbage(call.store)
    call.result({"rows": rows, "bytes": size}, f"Freed {reports.counted(size, 'byte')}.")


def _checked_export(export: str, cases: str) -> str:
    path, source = (Path(os.path.realpath(os.path.expanduser(name))) for name in (export, cases))
    if path == source:
        raise InputError(f"--csv would write over the cases in {cases}. Choose another file.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"--csv takes a file in a folder that exists, not {export!r}.")
    return str(path)


def _varied(call: Invocation, graph: Graph, arguments: Sequence[str]) -> Data:
    from lineage.churn.comparing import labelled
    from lineage.cli.assignments import pipeline_edits

    texts: dict[str, list[str]] = {}
    for argument in arguments:
        name, equals, text = map(repaired, argument.partition("="))
        if not (name and equals):
            raise InputError(f"--vary takes NAME=VALUE or NAME=@FILE, not {argument!r}.")
        texts.setdefault(name, []).append(text)
    varied = {
        name: labelled(
            given,
            [
                _resource(call, graph, name, text)
                if name in graph.resources
                else pipeline_edits(graph, [f"{name}={text}"], ())[name]
                for text in given
            ],
        )
        for name, given in texts.items()
    }
    if texts.keys() & graph.resources.keys() and call.options.model is None:
        call.options = replace(call.options, base_url=None, price=None)  # they were for the varied models
    return varied


def _resource(call: Invocation, graph: Graph, name: str, text: str) -> object:
    from lineage.data.classes import members
    from lineage.model import Model
    from lineage.targets.resources import load_resources

    if ".py:" in text.lower() or Model not in members(graph.resources[name].annotation):
        return load_resources([f"{name}={text}"])[name]
    return Model(text, base_url=call.options.base_url, price=call.options.price)


def _render(out: Terminal, report: Data) -> None:
    for case, trials in groupby(report["trials"], lambda trial: trial["case"]):
        out.line(Styled(f"case {' '.join(case.split())}", "bold"))
        reports.table(out, _case_rows(report["nodes"], list(trials)), indent="  ")
    variants, scores = report["variants"], report["scores"]
    cases = len(report["trials"]) // len(variants)
    rows = [[Styled(title, "bold") for title in ("variant", "done", *scores, "churn", "cost by itself")]]
    for each in variants:
        means = [
            _figure(each["means"][node]) + (f" (of {count})" if 0 < count < cases else "")
            for node, count in each["scored"].items()
        ]
        churn = "-" if each["churn"] is None else f"{each['churn']:.2f}"
        cells = each["name"], f"{each['done']}/{cases}", *means, churn, reports.usage_text(each["full_usage"])
        rows.append([*map(Styled, cells)])
    out.line()
    reports.table(out, rows)
    out.line(f"Paid this time: {reports.usage_text(report['usage'])}.")


def _case_rows(nodes: list[str], trials: list[Data]) -> list[list[Styled]]:
    rows = [
        [
            Styled(node if trial is trials[0] else ""),
            Styled(trial["variant"], "dim"),
            _value(trial["values"], node),
        ]
        for node in nodes
        for trial in trials
    ]
    return rows + [
        [Styled(trial["status"], "failed"), Styled(trial["variant"], "dim"), Styled(trial["problem"])]
        for trial in trials
        if trial["problem"]
    ]


def _value(values: Data, node: str) -> Styled:
    if node not in values:
        return Styled("no value", "dim")
    value = values[node]
    return Styled(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _figure(mean: float | None) -> str:
    return "-" if mean is None else f"{mean:,.3f}"
