"""The travel conversation, run for real in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lineage.cli import reports
from lineage.cli.command import MODEL, command
from lineage.cli.terminal import Styled, Terminal

if TYPE_CHECKING:
    from lineage.cli.invocation import Invocation

# A title, what is said or edited, and a translation.
_STEPS: list[tuple[str, str | dict[str, str], str]] = [
    (
        "Words become facts, and rules decide what is missing",
        "친구랑 도쿄 가려고. 맛집이 제일 중요해.",
        "Going to Tokyo with a friend. Food matters most.",
    ),
    (
        "The form is complete, so the plan is made. Turn 1 is not read again",
        "3박 4일이고 인당 100만원 정도.",
        "3 nights, 4 days, about 1,000,000 won each.",
    ),
    ("An edit replays only what it reaches", {"hasBudget": "200만원"}, "2,000,000 won"),
    ("Editing it back brings the earlier plan out of the store", {"hasBudget": "100만원"}, "1,000,000 won"),
    ("A rule requires a passport for a trip abroad", "해외여행이야", "It's a trip abroad."),
    ("The question goes when its reason does", {"hasTripKind": "domestic"}, ""),
]


@command(*MODEL)
def demo(call: Invocation) -> None:
    """Plan a trip, edit it, and see what replays. Needs no key."""
    from lineage.pipelines import travel
    from lineage.views.runs import reply_data

    steps = []
    resources = call.resources()
    with travel.open("demo", store=":memory:", resources=resources, on_event=call.progress.on_event) as chat:
        for title, given, translation in _STEPS:
            reply = chat.say(given) if isinstance(given, str) else chat.edit(given)
            digests = {name: reply.run.digest(name) for name in reply.plan or () if reply.run}
            step = {"title": title, "given": given, "translation": translation, "digests": digests}
            steps.append(step | reply_data(reply))
    call.result(steps, _tell)


def _tell(out: Terminal, steps: list[dict[str, Any]]) -> None:
    for index, step in enumerate(steps):
        given = step["given"]
        typed = given if isinstance(given, str) else " ".join(f"/edit {k}={v}" for k, v in given.items())
        out.line(Styled(f"{index + 1}. {step['title']}", "bold"))
        out.line(f"  > {typed}", Styled(step["translation"] and f"  ({step['translation']})", "dim"))
        for line in step["text"].partition("\n\n")[0].split("\n"):
            out.line(f"  {line}")
        if step["missing"]:
            out.line(Styled(f"  missing: {', '.join(step['missing'])}", "dim"))
        _plan(out, step, steps[:index])
        if step["plan"]:
            reports.run_report(out, step | {"skipped": []})
        out.line()
    out.line("Your turn: ", Styled("lineage chat travel", "bold"), ", in English or Korean.")


def _plan(out: Terminal, step: dict[str, Any], earlier: list[dict[str, Any]]) -> None:
    """A part of the plan is printed once. When it comes again, its digest says where it was seen."""
    seen: dict[int, list[str]] = {}
    for name, digest in step["digests"].items():
        first = next((n for n, other in enumerate(earlier, 1) if other["digests"].get(name) == digest), None)
        if first is None:
            for line in step["plan"][name].split("\n"):
                out.line(Styled("  │ ", "dim"), line)
        else:
            seen.setdefault(first, []).append(name)
    for number, names in seen.items():
        out.line(
            Styled("  │ ", "dim"), Styled(f"{', '.join(names)}: the same bytes as in step {number}", "reused")
        )
