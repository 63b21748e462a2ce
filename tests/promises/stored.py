"""The pipeline of the stored fixtures. Its code is hashed into them, so it can never change."""

from datetime import date
from decimal import Decimal

from pydantic import BaseModel

from lineage import Model, Pipeline
from lineage.testing import ScriptedModel

RAN = []
STYLE = "Summarise in a word"


class Brief(BaseModel):
    title: str
    due: date
    fee: Decimal
    tags: set[str]
    pages: tuple[int, int]


class Board:
    def __init__(self):
        self.calls = []

    def apply(self, key, old, new, idempotency_key):
        self.calls.append((key, old, new))
        return {"posted": new}


digest = Pipeline("digest")
digest.input("brief", Brief)
digest.input("documents", dict[str, str])
digest.input("urgent", bool, default=False)
digest.resource("model", Model)
digest.resource("board", Board)


def prompt_for(text):
    return f"{STYLE}: {text}"


@digest.node(inputs={"text": "documents"}, each="text")
def summary(text: str, model: Model) -> str:
    RAN.append(f"summary of {text}")
    return model.text(prompt_for(text), system="Be brief.")


@digest.node(inputs={"title": "brief.title"})
def heading(title: str) -> str:
    RAN.append("heading")
    return title.title()


@digest.node
def report(heading: str, summary: dict[str, str]) -> str:
    RAN.append("report")
    return f"{heading}: {', '.join(summary.values())}"


@digest.node(when="urgent")
def alarm(report: str) -> str:
    RAN.append("alarm")
    return f"{report}!"


@digest.node(inputs={"due": "brief.due"}, effect="board")
def notices(report: str, due: date) -> dict[str, str]:
    RAN.append("notices")
    return {"weekly": f"{report} ({due})"}


def last_word(prompt):
    return prompt.split()[-1].upper()


def opened(name, store, board, answer=last_word):
    return digest.open(name, store=store, resources={"model": ScriptedModel(answer), "board": board})


def described(workspace):
    """Each run's hashes and statuses, as `runs.json` has them."""
    names = ["brief", "documents", "urgent", "summary"]
    return [
        {
            "id": run.id,
            "pinned": list(run.pinned),
            "skipped": list(run.skipped),
            "conflicts": list(run.conflicts),
            "hashes": {
                name: [run.identity(name), run.digest(name)]
                for name in sorted({*names, *run.executed, *run.reused, *run.pinned})
            },
        }
        for run in workspace.history()
    ]
