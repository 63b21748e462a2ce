"""The pipelines under test: their inputs, and the places in their source that are edited.

Which nodes reach each place is written down here, so that the oracle needs no code hash.
"""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import lineage.pipelines
from lineage.nodes import Duration, Money
from lineage.pipelines.builtin.memo import sources

_HOME = Path(lineage.pipelines.__file__).with_name("builtin")


@dataclass(frozen=True)
class Site:
    """`old` occurs once in `file`. In revision N it reads `new`, with N for `<N>`."""

    kind: str
    file: str
    old: str
    new: str
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class Subject:
    name: str
    files: tuple[Path, ...]
    """The first one declares the nodes."""
    nodes: tuple[str, ...]
    """Parents first. Each parameter is named after the node or input that it reads."""
    input_kind: str
    inputs: dict[str, list]
    """The values to choose from, starting with the first."""
    sites: tuple[Site, ...]
    slots: dict[str, str] | None = None
    """For a dialogue, the slot behind each input."""


_CONTEXTS = ("utilization_context", "reimbursement_context", "operations_context", "access_cost_context")
_ASKERS = {
    "MATRIX": "claim_matrix",
    "TENSIONS": "tension_analysis",
    "CRITERIA": "recommendation_criteria",
    "PLAN": "implementation_plan",
    "MEMO": "final_memo",
    "RECRUITING": "provider_recruiting_note",
}
_MEMO_NODES = (*_CONTEXTS, *_ASKERS.values())


def _constant(file: str, name: str, nodes: tuple[str, ...]) -> Site:
    return Site("prompt", file, f"\n{name} = ", f'\n{name} = "Draft <N>. " + ', nodes)


MEMO = Subject(
    "memo",
    tuple(_HOME / "memo" / f"{name}.py" for name in ("graph", "prompts", "extracts", "sources")),
    _MEMO_NODES,
    "source",
    {
        f"{name.lower()}_source": [text, *(f"{text}\n\nA later count was {n}% higher." for n in range(1, 6))]
        for name, text in vars(sources).items()
        if name.isupper()
    },
    (
        _constant("prompts.py", "SYSTEM", _MEMO_NODES),
        _constant("prompts.py", "CONTEXT", _CONTEXTS),
        *(_constant("prompts.py", name, (node,)) for name, node in _ASKERS.items()),
        Site(
            "prompt",
            "graph.py",
            '{"Recruiting": ',
            '{"Recruiting, part <N>": ',
            ("provider_recruiting_note",),
        ),
        Site("prompt", "graph.py", '{"Access": ', '{"Access, part <N>": ', ("access_cost_context",)),
        Site(
            "helper",
            "graph.py",
            "material, prompts.CONTEXT)",
            'material, prompts.CONTEXT) + "." * <N>',
            _CONTEXTS,
        ),
        Site("helper", "prompts.py", "## {title}", "## <N>. {title}", _MEMO_NODES),
        Site("helper", "prompts.py", "system=SYSTEM)", "system=SYSTEM)[<N>:]", _MEMO_NODES),
        Site("comment", "graph.py", "    evidence = {", "    # Remark <N>.\n    evidence = {", ()),
    ),
)

_BRANCHES = ("itinerary", "budget_plan", "checklist")
_TRIP = "plan.py"
TRAVEL = Subject(
    "travel",
    tuple(_HOME / "travel" / name for name in (_TRIP, "travel.yaml", "travel.dl")),
    _BRANCHES,
    "fact",
    {
        "destination": ["Tokyo", "Lisbon", "Paris", "Seoul", "Rome", "Hanoi"],
        "companion": ["Friend", "Family", "Partner", "Solo"],
        "priority": ["Gastronomy", "Sightseeing", "Relaxation", "Nature"],
        "duration": [Duration(length=timedelta(days=days), nights=days - 1) for days in (4, 2, 7, 10)],
        "budget": [Money(amount=Decimal(amount), currency="USD") for amount in (1000, 600, 2000, 3500, 8000)],
        "kind": ["international", "domestic"],
        "passport": [True, False],
    },
    (
        _constant(_TRIP, "SYSTEM", _BRANCHES),
        Site("prompt", _TRIP, "Plan this trip,", "Plan this trip in <N> ways,", ("itinerary",)),
        Site("prompt", _TRIP, "Give two tips", "Give <N> tips", ("budget_plan",)),
        Site("prompt", _TRIP, "Add up to five", "Add up to <N>", ("checklist",)),
        Site("helper", _TRIP, 'f"  {line}"', 'f"  <N>) {line}"', _BRANCHES),
        Site("helper", _TRIP, "in shares) + 10", "in shares) + 10 * (1 + <N>)", ("budget_plan",)),
        Site("helper", _TRIP, "Tickets and booking", "Tickets, <N> copies, and booking", ("checklist",)),
        Site("comment", _TRIP, "    given = {", "    # Remark <N>.\n    given = {", ()),
    ),
    {
        "destination": "hasDestination",
        "companion": "hasCompanionType",
        "priority": "hasPriority",
        "duration": "hasDuration",
        "budget": "hasBudget",
        "kind": "hasTripKind",
        "passport": "hasPassport",
    },
)

SUBJECTS = {subject.name: subject for subject in (MEMO, TRAVEL)}
