"""The data of `lineage.views`, laid out for a terminal."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from lineage.base.cells import clipped, padded, width
from lineage.cli.terminal import Styled, Terminal, one_line, wrapped

Data = dict[str, Any]
_MOST_NAMED = 8
_WIDEST_NAME = 28
_CLASHING = ", and is in conflict: at "
_VERSIONS = [
    ("base", "before", "dim"),
    ("yours", "yours, kept", "pinned"),
    ("theirs", "new result", "executed"),
]
_LEAD = re.compile(r"ran because |was reused: |failed: |is pinned, and in conflict: ")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def folded(names: Sequence[str]) -> str:
    """A short list as it is. In a long one the items of a fan-out are counted, and the tail cut."""
    if len(names) <= _MOST_NAMED:
        return ", ".join(names)
    groups = list(_by_node(names).values())
    labels = [_group_label(group) for group in groups[:_MOST_NAMED]]
    rest = sum(map(len, groups[_MOST_NAMED:]))
    return ", ".join(labels) + (f" and {rest:,} more" if rest else "")


def dollars_text(cost: str) -> str:
    """To the cent, or to three digits where that is finer, so that only nothing reads as $0.00."""
    amount = Decimal(cost)
    whole, _, part = f"{amount:,.{max(2, 2 - amount.adjusted())}f}".partition(".")
    return f"${whole}.{part.rstrip('0'):0<2}"


def _priced(text: str, usage: Data) -> str:
    return text if usage["cost"] is None else f"{text}, {dollars_text(usage['cost'])}"


def saved_text(saved: Data) -> str:
    """To follow `usage_text`."""
    return _priced(f" · saved {counted(saved['calls'], 'call')}", saved) if saved["calls"] else ""


def usage_text(usage: Data) -> str:
    if not usage["calls"]:
        return "no model calls"
    tokens = f"{counted(usage['input_tokens'], 'token')} in, {usage['output_tokens']:,} out"
    return _priced(f"{counted(usage['calls'], 'model call')}, {tokens}", usage)


def table(out: Terminal, rows: Sequence[Sequence[Styled]], *, indent: str = "", wrap: bool = True) -> None:
    """Aligned columns. The last cell of a row takes the remaining width, and wraps or is cut."""
    texts = [[one_line(cell.text) for cell in row] for row in rows]
    widths = [
        min(max(width(row[column]) for row in texts if column < len(row) - 1), _WIDEST_NAME) + 2
        for column in range(max(map(len, texts), default=1) - 1)
    ]
    for row, (*lead, last) in zip(rows, texts, strict=True):
        lead = [padded(text + "  ", cells) for text, cells in zip(lead, widths, strict=False)]
        used = len(indent) + sum(map(width, lead))
        room = max(out.columns - used - 1, 24)
        first, *more = wrapped(last, room) if wrap else [clipped(last, room)]
        cells = [Styled(text, cell.style) for text, cell in zip([*lead, first], row, strict=True)]
        while len(cells) > 1 and not cells[-1].text.strip():
            cells.pop()
        out.line(indent, *cells[:-1], Styled(cells[-1].text.rstrip(), cells[-1].style))
        for line in more:
            out.line(" " * used, Styled(line, row[-1].style))


def run_report(out: Terminal, data: Data) -> None:
    """At a glance: what replayed and why, what was preserved, and what it cost."""
    restored = set(data["restored"])
    acting = {effect["node"] for effect in data["effects"] if effect["status"] == "conflict"}
    kept = [name for name in data["reused"] if name not in restored]
    remarked = [name for name in kept if name in data["why"] and name not in data["conflicts"]]
    preserved = [name for name in kept if name not in data["why"] or name in data["conflicts"]]
    conflicts = data["why"] | {
        name: f"the hand edit and the new result both changed {counted(len(clashes), 'place')}"
        for name, clashes in data["clashes"].items()
    }
    waiting = dict.fromkeys(question["node"] for question in data.get("questions", ()))
    delayed = {*waiting, *data["put_off"]}
    rows = [
        *_explained("replayed", "executed", data["executed"], data["why"]),
        *_explained("restored", "restored", data["restored"], data["why"]),
        *_explained("left out", "skipped", remarked, data["why"]),
        *_listed("preserved", "reused", preserved),
        *_listed("pinned", "pinned", data["pinned"]),
        *_listed("waiting", "pinned", list(waiting)),
        *_listed("put off", "skipped", data["put_off"]),
        *_listed("skipped", "skipped", [name for name in data["skipped"] if name not in delayed]),
        *_explained("failed", "failed", data["failed"], data["why"]),
        *_explained("conflict", "failed", [n for n in data["conflicts"] if n not in acting], conflicts),
        *effect_rows(data["effects"]),
    ]
    table(out, rows, indent="  ")
    clashes = [(name, clash) for name, each in data["clashes"].items() for clash in each]
    for name, clash in clashes[:_MOST_NAMED]:
        clash_report(out, name, clash)
    if rest := clashes[_MOST_NAMED:]:
        out.line(Styled(f"\n  and {len(rest):,} more; `lineage why` lists them all", "dim"))
    if clashes:
        out.line()
    out.line(Styled(f"  {run_summary(data)}", "dim"))


def clash_report(out: Terminal, name: str, clash: Data) -> None:
    """The three versions of one place, one above another."""
    out.line("\n  ", Styled(one_line(f"{name}, at {clash['place']}"), "bold"))
    rows = []
    for version, title, style in _VERSIONS:
        for number, line in enumerate(clash[version].splitlines() or ["(nothing)"]):
            rows.append(
                [Styled("" if number else title, style), Styled(line, "" if clash[version] else "dim")]
            )
    table(out, rows, indent="    ")


def without_clashes(reason: str) -> str:
    return reason.partition(_CLASHING)[0]


def run_summary(data: Data) -> str:
    counts = f"{len(data['executed']):,} replayed, {len(data['reused']):,} reused"
    name = f"run {data['run'][:8]}" if data["run"] else "no finished run"
    return f"{name} · {counts} · {usage_text(data['usage'])}{saved_text(data['saved'])}"


def reply_report(out: Terminal, data: Data) -> None:
    out.line(data["text"], "\n")
    if data["token"]:
        out.line(Styled(f"  Say yes, or confirm with the token {data['token']}.", "dim"))
    run_report(out, data)


def preview_report(out: Terminal, data: Data) -> None:
    rows = [*_listed("will run", "executed", data["will_run"]), *_listed("may run", "dim", data["may_run"])]
    for effect in data["effects"][:_MOST_NAMED]:
        what = (
            f"{effect['action']} {effect['key']}" if effect["key"] is not None else "may change its records"
        )
        reason = f" ({effect['reason']})" if effect["reason"] else ""
        rows.append([Styled("effect", "pinned"), Styled(f"{effect['node']}: {what}{reason}")])
    if rest := data["effects"][_MOST_NAMED:]:
        rows.append([Styled(""), Styled(f"and {len(rest):,} more", "dim")])
    if Decimal(data["cost"] or 0):
        rows.append(
            [Styled("cost", "dim"), Styled(f"about {dollars_text(data['cost'])}, if all of these run")]
        )
    table(out, rows, indent="  ")
    out.line(Styled(f"  Dry run: nothing was changed{'' if rows else ', and nothing would run'}.", "dim"))


def effect_rows(effects: Sequence[Data]) -> list[list[Styled]]:
    """A row for the records of one node that stand alike."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for effect in effects:
        note = effect["reason"] or ""
        key = f"{effect['key']} (removal)" if effect["action"] == "remove" else effect["key"]
        groups.setdefault((effect["status"], effect["node"], note), []).append(key)
    styles = {"applied": "reused", "waiting": "pinned", "superseded": "dim"}
    return [
        [
            Styled(status, styles.get(status, "failed")),
            Styled(node, "bold"),
            Styled(clipped(folded(keys), 200) + (note and f": {note}"), "dim"),
        ]
        for (status, node, note), keys in groups.items()
    ]


def _listed(title: str, style: str, names: Sequence[str]) -> list[list[Styled]]:
    return [[Styled(title, style), Styled(folded(names))]] if names else []


def _explained(title: str, style: str, names: Sequence[str], why: Data) -> list[list[Styled]]:
    """A row for each name, or in a long list for each node, with its first item's reason."""
    groups = [[name] for name in names] if len(names) <= _MOST_NAMED else list(_by_node(names).values())
    rows: list[list[Styled]] = []
    for group in groups[:_MOST_NAMED]:
        reasons = list(dict.fromkeys(_short_reason(name, why[name]) for name in group))
        reason = reasons[0] + (", …" if len(reasons) > 1 else "")
        rows.append(
            [Styled("" if rows else title, style), Styled(_group_label(group), "bold"), Styled(reason, "dim")]
        )
    if rest := sum(map(len, groups[_MOST_NAMED:])):
        rows.append([Styled(""), Styled(f"and {rest:,} more; `lineage why` lists them all", "dim")])
    return rows


def _short_reason(name: str, sentence: str) -> str:
    reason = (
        without_clashes(sentence).removeprefix(f"{name} ").removesuffix(".").partition("; its effect ")[0]
    )
    reason = reason.replace(", but the store had its result for that", "; found in the store")
    lead = _LEAD.match(reason)
    return clipped(reason[lead.end() :] if lead else reason, 300)


def _by_node(names: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.partition("[")[0], []).append(name)
    return groups


def _group_label(group: list[str]) -> str:
    return group[0] if len(group) == 1 else f"{group[0].partition('[')[0]} ({len(group):,} items)"
