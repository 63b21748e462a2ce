"""Collections, revisions, questions and confirmations, as format 2 keeps them. Its code can never change."""

from contextlib import suppress

import numpy as np

from lineage import Pipeline, Previous, Waiting, ask
from lineage.nodes import Form
from lineage.pipelines import Dialogue

RAN = []
NOTES = [f"note {number}" for number in range(33)]


class Table:
    def __init__(self):
        self.calls = []

    def apply(self, key, old, new, idempotency_key):
        self.calls.append((key, old, new))
        return f"R-{key}"


library = Pipeline("library")
library.input("note", list[str])
library.input("title", str)
library.input("stock", dict[str, int])
library.input("weights", np.ndarray)  # read by no node, whose hash would hold numpy's version
library.resource("table", Table)


@library.node(each="note")
def word(note: str) -> list[str]:
    RAN.append(note)
    return note.split()


@library.node(each="word", nested=True, batch=16)
def vector(word: list[str]) -> list[bytes]:
    RAN.extend(word)
    return [each.encode() for each in word]


@library.node(each="stock")
def double(stock: int) -> int:
    RAN.append(stock)
    return 2 * stock


@library.node
def padded(title: str) -> list[str]:
    RAN.append("padded")
    return ["-" * 1000] * 70


@library.node(effect="table")
def rows(note: list[str]) -> dict[str, int]:
    return {each: len(each) for each in note}


@library.node
def blurb(title: str, previous: Previous[str] | None) -> str:
    RAN.append("blurb")
    return f"Welcome. This is {title}, revision {previous.revisions + 1 if previous else 0}. It has notes."


@library.node
def shelf(title: str) -> int:
    return ask(int, f"Which shelf is {title} on?")


table = Dialogue(Form.from_dict({"name": "table", "confirm": True, "slots": {"guests": {"type": "int"}}}))
table.pipeline.resource("table", Table)


@table.branch(inputs={"guests": "facts.guests"}, effect="table")
def booking(guests: int) -> dict[str, int]:
    return {"table": guests}


def opened(target, store, effects):
    name = "library" if target is library else "table"
    return target.open(name, store=store, resources={"table": effects})


def write(store):
    """It ends with one question open, and with a second request that waits for its yes."""
    with opened(library, store, Table()) as work:
        with suppress(Waiting):
            stock, weights = dict.fromkeys(map(str, range(33)), 1), np.eye(2, dtype=np.float32)
            work.run({"note": NOTES, "title": "A", "stock": stock, "weights": weights})
        work.answer(work.questions[0].id, 7, by="kim")
        work.pin("blurb", "Hello. This is A, revision 0. It has notes.", merge=True)
        work.run({"note": ["first", *NOTES]})
        work.run({"note.5": "note five", "stock.7": 4})
        with suppress(Waiting):
            work.run({"title": "B"})
    with opened(table, store, Table()) as chat:
        for text in ("4 guests", "yes", "another one for 3 guests"):
            chat.say(text, at="2026-07-19T09:00+09:00")
