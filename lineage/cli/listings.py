"""How `show`, `log` and `diff` look in a terminal."""

from __future__ import annotations

import json
from collections import Counter
from datetime import datetime
from typing import TYPE_CHECKING, Any

from lineage.cli.reports import counted, effect_rows, folded, run_summary, saved_text, table, usage_text
from lineage.cli.terminal import Styled, Terminal

if TYPE_CHECKING:
    from lineage.history.view import RunView


def local_time(at: str) -> str:
    return datetime.fromisoformat(at).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def print_overview(out: Terminal, data: dict[str, Any], view: RunView) -> None:
    from lineage.views.runs import all_names

    out.line(Styled(data["workspace"], "bold"), Styled(f" · {run_summary(data)}", "dim"))
    rows = []
    for name in all_names(view):
        status = "input" if name in view.outline.inputs else view.delay(name) or view.status(name)
        status = "conflict" if name in data["conflicts"] else status
        value = data["values"].get(name, "")
        text = (
            " ".join(value[:500].split()) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        )
        rows.append([Styled(name), Styled(status, status), Styled(text[:500], "dim")])
    table(out, rows, indent="  ", wrap=False)
    table(out, effect_rows(data["effects"]), indent="  ")


def print_traces(out: Terminal, nodes: list[dict[str, Any]]) -> None:
    for node in nodes:
        print_trace(out, node)
        out.line()


def print_trace(out: Terminal, node: dict[str, Any]) -> None:
    out.line(Styled(node["why"], "bold"))
    facts = {
        "identity": node["identity"],
        "digest": node["digest"],
        "reads": ", ".join(node["reads"].values()),
        "cost": f"{node['seconds']:.2f}s, {usage_text(node['usage'])}{saved_text(node['saved'])}",
    }
    table(out, [[Styled(k, "dim"), Styled(v)] for k, v in facts.items() if v], indent="  ")
    numbers: Counter[str] = Counter()
    for entry in node["trace"]:
        numbers[entry["kind"]] += 1
        _print_entry(out, numbers[entry["kind"]], entry)
    for effect in node["effects"]:
        out.line(Styled(f"{effect['action']} {effect['key']}", "bold"), Styled(f" {effect['status']}", "dim"))
        for key in ("record", "receipt", "reason", "approved_by"):
            if effect[key] is not None:
                _block(out, key.replace("_", " "), effect[key])
    if node["digest"] and not node["effects"]:
        _block(out, "value", node["value"])


def _print_entry(out: Terminal, number: int, entry: dict[str, Any]) -> None:
    is_call = entry["kind"] == "call"
    facts = [entry.get("model" if is_call else "name")]
    if is_call:
        facts.append(usage_text({**entry, "calls": 1}).partition(", ")[2])
    if entry["saved"]:
        facts.append("saved, not paid again" if is_call else "saved, not run again")
    title = f"{entry['kind']} {number} of {entry['node']}"
    out.line(Styled(title, "bold"), Styled(f" {' · '.join(filter(None, facts))}", "dim"))
    if entry.get("repeated"):
        out.line(Styled(f"  … {counted(entry['repeated'], 'message')} from above", "dim"))
    for title, text in entry["parts"]:
        _block(out, title, text)


def _block(out: Terminal, title: object, content: object) -> None:
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=2)
    out.line(Styled(f"  {title}", "dim"), "\n    ", text.replace("\n", "\n    "))


def print_log(out: Terminal, runs: list[dict[str, Any]]) -> None:
    rows = [
        [
            Styled(run["run"][:8], "executed"),
            Styled(local_time(run["at"]), "dim"),
            Styled("head" if run["head"] else "undone" if run["undone"] else "", "bold"),
            Styled(
                f"{run['action']} · {len(run['executed']):,} replayed · {usage_text(run['usage'])}"
                + (f" · left for the next run: {folded(run['behind'])}" if run["behind"] else "")
            ),
        ]
        for run in runs
    ]
    table(out, rows)


def print_diff(out: Terminal, data: dict[str, Any]) -> None:
    out.line(Styled(f"from {(data['old'] or 'nothing')[:8]} to {(data['new'] or 'pending')[:8]}\n", "dim"))
    for name, change in data["changed"].items():
        out.line(Styled(name, "bold"), Styled(f"  churn {change['churn']:.0%}", "dim"))
        for index, hunk in enumerate(change["hunks"]):
            out.line(Styled("  …\n" if index else "", "dim"), "\n".join(f"  {line}" for line in hunk))
        out.line()
    if data["unchanged"]:
        out.line(Styled(f"unchanged: {folded(data['unchanged'])}", "dim"))
