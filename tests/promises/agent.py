"""An agent whose replies and steps are saved in the fixtures of format 2. Its code can never change."""

from lineage import Model, Pipeline
from lineage.testing import ScriptedModel, ToolCall

RAN = []

desk = Pipeline("desk")
desk.input("question", str)
desk.resource("model", Model)


def stock(item: str) -> int:
    """How many there are."""
    RAN.append(item)
    return len(item)


@desk.node
def answer(question: str, model: Model) -> str:
    return model.text(question, tools=[stock])


def opened(store, *replies):
    model = ScriptedModel(replies, price=(1, 2))
    return desk.open("desk", store=store, resources={"model": model}), model


def asking(item):
    return ToolCall("stock", item=item)
