"""The four edits, and where they lie in the graph of `memo`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import networkx as nx

from lineage.data.changes import changes_text
from lineage.pipeline import definition_of
from lineage.pipelines import memo

Texts = Mapping[str, str]
"""Every source and artifact, by name."""

GRAPH = definition_of(memo).graph()
SOURCES = {name: source.default for name, source in GRAPH.inputs.items()}
SHORT_SOURCES = {name: text.splitlines()[0] for name, text in SOURCES.items()}
READS = {name: node.parents for name, node in GRAPH.nodes.items()}
"""Each artifact with what it is made from, parents first."""
MEMO = "final_memo"
CRITERIA = "recommendation_criteria"
PLAN = "implementation_plan"

_EDGES = nx.DiGraph([(parent, name) for name, parents in READS.items() for parent in parents])


@dataclass(frozen=True)
class Task:
    edited: str
    """A source, which is set, or an artifact, which is pinned."""
    old: str | None
    """The words that `new` replaces. If empty, `new` is a further paragraph; if `None`, the whole text."""
    new: str
    points: tuple[str, ...] = ()
    """A pattern for each thing that the edit says, with its usual rewordings."""
    retracted: tuple[str, ...] = ()
    """Likewise, for each thing that it takes back."""

    def applied(self, texts: Texts) -> Texts:
        """What every condition starts from."""
        text = texts[self.edited]
        if self.old is None:
            text = self.new
        else:
            text = text.replace(self.old, self.new) if self.old else f"{text}\n\n{self.new}"
        return {**texts, self.edited: text}

    def note(self, texts: Texts) -> str:
        """What the better informed loops are told: the same list that a revising node gets."""
        changes = changes_text(
            {self.edited: texts[self.edited]}, {self.edited: self.applied(texts)[self.edited]}
        )
        return f"Only {self.edited} was edited.\n{changes}"

    def withdrawn(self) -> "Task":
        return Task(self.edited, f"\n\n{self.new}", "", retracted=self.points)

    @property
    def upstream(self) -> set[str]:
        return nx.ancestors(_EDGES, self.edited) & READS.keys()

    @property
    def downstream(self) -> set[str]:
        return nx.descendants(_EDGES, self.edited)

    @property
    def unaffected(self) -> set[str]:
        return READS.keys() - self.upstream - self.downstream - {self.edited}


def figure(edited: str, old: str, new: str) -> Task:
    def pattern(words: str) -> tuple[str]:
        return (rf"(?<![\d,.]){re.escape(words.removesuffix('s'))}(?!\d)",)

    return Task(edited, old, new, pattern(new), pattern(old))


UNRELATED_SOURCE = Task(
    "recruiting_source",
    None,
    "The network will offer new physicians a signing bonus of $45,000 and student loan repayment.\n\n"
    "Until the vacancies are filled, a locum agency will cover weekends.",
    points=(r"sign(ing| on) bonus|\b45,?000", r"\bloans?\b", r"\blocums?\b"),
)

NEW_CONSTRAINT = Task(
    CRITERIA,
    "",
    "Year one must be budget-neutral, with utilization controls, and chronic care comes first.",
    points=(
        r"\b(budget\w*|cost|fiscal\w*) neutral|no net (new )?(cost|spending|increase)",
        r"utili[sz]ation (control|management|limit|cap|guardrail)"
        r"|(control|limit|cap)\w* (on )?utili[sz]ation",
        r"\bchronic",
    ),
)

_FIGURES = (
    figure("cost_source", "$71", "$83"),
    figure("access_source", "47 minutes", "55 minutes"),
    figure("utilization_source", "212,000", "248,000"),
    figure("utilization_source", "11%", "17%"),
    figure("reimbursement_source", "18 months", "30 months"),
    figure("scheduling_source", "90%", "78%"),
)


def figures(draft: Texts) -> list[Task]:
    """First those that the draft carries furthest: a figure that no text repeats would test nothing."""

    def reach(task: Task) -> tuple[bool, int]:
        return task.old in draft[MEMO], sum(task.old in draft[name] for name in READS)

    return sorted(_FIGURES, key=reach, reverse=True)


TITLES = {
    "unrelated_source": "Task 1: replace a source on which the memo does not depend",
    "new_constraint": "Task 2: pin the criteria with a new constraint",
    "changed_figure": "Task 3: change one figure in a source",
    "withdrawn_constraint": "Task 4: withdraw the constraint",
}


def tasks(draft: Texts) -> dict[str, Task]:
    edits = UNRELATED_SOURCE, NEW_CONSTRAINT, figures(draft)[0], NEW_CONSTRAINT.withdrawn()
    return dict(zip(TITLES, edits, strict=True))
