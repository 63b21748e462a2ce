"""A user's code that names lineage's own types. It is hashed into the fixtures, so it can never change."""

from datetime import date

from pydantic import BaseModel

from lineage import Model, Pipeline, nodes
from lineage.nodes import ANY, Duration, Form, Money, NoPreference, Rejection, describe
from lineage.pipelines import Dialogue, memo
from lineage.testing import ScriptedModel

RAN = []

quote = Pipeline("quote")
quote.input("budget", Money)
quote.input("stay", Duration)
quote.resource("model", Model)


@quote.node
def price(budget: Money, model: Model) -> Money:
    RAN.append("price")
    return Money(amount=int(model.text(f"A price under {describe(budget, 'en')}")), currency=budget.currency)


@quote.node
def deposit(budget: Money) -> Money:
    RAN.append("deposit")
    return Money(amount=budget.amount / 10, currency=budget.currency)


@quote.node
def offer(price: Money, deposit: Money, stay: Duration, model: Model) -> str:
    RAN.append("offer")
    return model.text(f"Offer {nodes.describe(stay, 'en')} for {price.amount}, {deposit.amount} down")


class Repair(BaseModel):
    serial: str
    day: date
    limit: Money


repair = Dialogue(Form.from_model(Repair))


class Warranty(BaseModel):
    valid: bool


@repair.lookup(inputs={"serial": "facts.serial"})
def warranty(serial: str) -> Warranty | Rejection:
    RAN.append("warranty")
    return Warranty(valid=True) if serial.startswith("SN") else Rejection("serial", "It starts with SN.")


@repair.branch(inputs={"day": "facts.day", "limit": "facts.limit"})
def visit(day: date, limit: Money | NoPreference, warranty: Warranty, form: Form) -> str:
    RAN.append("visit")
    return f"{form.name} on {day}, {'any price' if limit == ANY else limit.amount}, {warranty.valid}"


def open_quote(store, *replies):
    model = ScriptedModel(replies)
    return quote.open("quote", store=store, resources={"model": model}), model


def open_memo(store):
    model = ScriptedModel(lambda prompt: f"A finding from {len(prompt)} characters.")
    return memo.open("memo", store=store, resources={"model": model}), model
