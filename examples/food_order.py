"""A food order of several lines. It is read back with its price, and reaches SQLite only after a plain yes.

python examples/food_order.py          a scripted conversation
lineage chat examples/food_order.py    your own, into orders.sqlite; then try `lineage why ticket`
"""

import sqlite3
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from lineage.nodes import Form, Money
from lineage.pipelines import Dialogue

PRICES = {("pizza", "small"): 9, ("pizza", "large"): 14, ("salad", None): 6, ("cola", None): 2}


class Line(BaseModel):
    dish: str
    count: int
    size: str | None = None


class Ticket(BaseModel):
    name: str
    lines: list[Line]
    total: Money


class Kitchen:
    """One row for each line of an order. Writing an order again leaves the same rows, so a retry is safe."""

    def __init__(self, path: str | Path) -> None:
        self.path = path

    def apply(self, key: str, old: Ticket | None, new: Ticket | None, idempotency_key: str) -> str:
        order = idempotency_key.partition(":")[0]
        rows = [(order, new.name, each.dish, each.size, each.count) for each in new.lines] if new else []
        with closing(self._connect()) as db, db:
            db.execute("DELETE FROM lines WHERE id = ?", (order,))
            db.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", rows)
        return f"K-{order[:6].upper()}"

    def lines(self) -> list[tuple[str, str, str | None, int]]:
        with closing(self._connect()) as db:
            return db.execute("SELECT name, dish, size, count FROM lines ORDER BY 1, 2, 3").fetchall()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path)
        db.execute("CREATE TABLE IF NOT EXISTS lines (id, name, dish, size, count)")
        return db


order = Dialogue(Form.load(Path(__file__).with_suffix(".yaml")))
order.pipeline.resource("kitchen", Kitchen, default=Kitchen("orders.sqlite"))


@order.branch(inputs={"lines": "facts.items"})
def price(lines: list[Line]) -> Money:
    # A pizza of "any size" has none here, and is a small one.
    each = (PRICES.get((line.dish, line.size)) or PRICES[line.dish, "small"] for line in lines)
    return Money(
        amount=Decimal(sum(n * line.count for n, line in zip(each, lines, strict=True))), currency="USD"
    )


@order.branch(inputs={"name": "facts.name", "lines": "facts.items"}, effect="kitchen")
def ticket(name: str, lines: list[Line], price: Money) -> dict[str, Ticket]:
    return {"order": Ticket(name=name, lines=lines, total=price)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        kitchen = Kitchen(Path(folder) / "orders.sqlite")
        with order.open(store=":memory:", resources={"kitchen": kitchen}) as chat:
            for text in (
                *("two pizzas and a cola", "make one of them large", "small", "Ann Lee"),
                *("yes, but drop the cola", "yes", "my friend had a salad"),
            ):
                print(f"> {text}\n{chat.say(text)}\n  kitchen: {kitchen.lines()}")
