"""The two edits, and where they lie in the graph of `memo`."""

from collections.abc import Mapping
from dataclasses import dataclass

import networkx as nx

from lineage.pipeline import definition_of
from lineage.pipelines import memo

Texts = Mapping[str, str]
"""Every source and artifact, by name."""

GRAPH = definition_of(memo).graph()
SOURCES = tuple(GRAPH.inputs)
READS = {name: node.parents for name, node in GRAPH.nodes.items()}
"""Each artifact with what it is made from, parents first."""
MEMO = "final_memo"

_EDGES = nx.DiGraph([(parent, name) for name, parents in READS.items() for parent in parents])


@dataclass(frozen=True)
class Task:
    title: str
    edited: str
    """A source, which `text` replaces, or an artifact, which is pinned with `text` added."""
    text: str
    note: str
    """What the better informed loops are told."""
    points: tuple[str, ...]
    """A pattern for each thing that the edit says, with its usual rewordings."""

    def applied(self, old: Texts) -> Texts:
        """What every condition starts from."""
        text = self.text if self.edited in SOURCES else f"{old[self.edited].rstrip()}\n\n{self.text}"
        return {**old, self.edited: text}

    @property
    def upstream(self) -> set[str]:
        return nx.ancestors(_EDGES, self.edited) & READS.keys()

    @property
    def downstream(self) -> set[str]:
        return nx.descendants(_EDGES, self.edited)

    @property
    def unaffected(self) -> set[str]:
        return READS.keys() - self.upstream - self.downstream - {self.edited}


UNRELATED_SOURCE = Task(
    title="Task 1: replace a source on which the memo does not depend",
    edited="recruiting_source",
    text="The network will offer new physicians a signing bonus of $45,000 and student loan repayment.\n\n"
    "Until the vacancies are filled, a locum agency will cover weekends.",
    note="recruiting_source was replaced. No other source changed.",
    points=(r"sign(ing| on) bonus|\b45,?000", r"\bloans?\b", r"\blocums?\b"),
)

_CONSTRAINT = "Year one must be budget-neutral, with utilization controls, and chronic care comes first."

NEW_CONSTRAINT = Task(
    title="Task 2: pin the criteria with a new constraint",
    edited="recommendation_criteria",
    text=_CONSTRAINT,
    note=f"recommendation_criteria was edited by hand to add this constraint: {_CONSTRAINT}",
    points=(
        r"\b(budget\w*|cost|fiscal\w*) neutral|no net (new )?(cost|spending|increase)",
        r"utili[sz]ation (control|management|limit|cap|guardrail)"
        r"|(control|limit|cap)\w* (on )?utili[sz]ation",
        r"\bchronic",
    ),
)

TASKS = {"unrelated_source": UNRELATED_SOURCE, "new_constraint": NEW_CONSTRAINT}
