"""A bank transfer. It is read back with its fee, and reaches SQLite only after a plain yes.

python examples/transfer.py          a scripted conversation
lineage chat examples/transfer.py    your own, into transfers.sqlite; then try `lineage why payment`
"""

import sqlite3
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from lineage.nodes import Form, Money, Rejection
from lineage.pipelines import Dialogue


class Payment(BaseModel):
    payee: str
    amount: Money
    fee: Money


class Bank:
    """One row for each transfer. A call that is made again, after a crash, gets its first receipt."""

    def __init__(self, path: str | Path) -> None:
        self.path = path

    def apply(self, key: str, old: Payment | None, new: Payment | None, idempotency_key: str) -> str:
        record = idempotency_key.partition(":")[0]
        with closing(self._connect()) as db, db:
            if db.execute("INSERT OR IGNORE INTO calls VALUES (?)", (idempotency_key,)).rowcount:
                db.execute("DELETE FROM transfers WHERE id = ?", (record,))
                if new:
                    row = record, new.payee, str(new.amount.amount), new.amount.currency, str(new.fee.amount)
                    db.execute("INSERT INTO transfers VALUES (?, ?, ?, ?, ?)", row)
        return f"T-{record[:6].upper()}"

    def transfers(self) -> list[tuple[str, str]]:
        with closing(self._connect()) as db:
            return db.execute("SELECT payee, amount FROM transfers ORDER BY payee, amount").fetchall()

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path)
        db.execute("CREATE TABLE IF NOT EXISTS calls (key PRIMARY KEY)")
        db.execute("CREATE TABLE IF NOT EXISTS transfers (id PRIMARY KEY, payee, amount, currency, fee)")
        return db


transfer = Dialogue(Form.load(Path(__file__).with_suffix(".yaml")))
transfer.pipeline.resource("bank", Bank, default=Bank("transfers.sqlite"))


@transfer.lookup(inputs={"amount": "facts.amount"})
def exact(amount: Money) -> Money | Rejection:
    return amount if amount.upper is None else Rejection("amount", "I need one amount, not a range.")


@transfer.branch(inputs={"amount": "facts.amount"})
def fee(amount: Money) -> Money:
    cent = Decimal(1 if amount.currency == "KRW" else "0.01")
    return Money(amount=(amount.amount / 100).quantize(cent), currency=amount.currency)


@transfer.branch(inputs={"payee": "facts.payee", "amount": "facts.amount"}, effect="bank")
def payment(payee: str, amount: Money, fee: Money) -> dict[str, Payment]:
    return {"transfer": Payment(payee=payee, amount=amount, fee=fee)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        bank = Bank(Path(folder) / "transfers.sqlite")
        with transfer.open(store=":memory:", resources={"bank": bank}) as chat:
            for text in (
                *("send $50 to Ann", "yes, but make it 60", "yes", "my rent is $1,200"),
                *("another one", "$20 to Bob", "yes", "cancel the transfer to Ann", "yes"),
            ):
                print(f"> {text}\n{chat.say(text)}\n  bank: {bank.transfers()}")
