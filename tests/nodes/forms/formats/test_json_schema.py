import datetime as dt
import json
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from lineage.errors import DefinitionError
from lineage.nodes import Form, Money
from lineage.nodes.forms.spec import needs_confirmation
from lineage.pipelines import Dialogue

pytestmark = pytest.mark.filterwarnings("ignore:Not all of")


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


class Line(BaseModel):
    dish: Literal["pizza", "cola"]
    count: int = Field(1, gt=0)
    size: Size | None = None


class Contact(BaseModel):
    city: str


class Order(BaseModel):
    items: list[Line] = Field(min_length=1)
    due: dt.datetime = Field(title="delivery time")
    day: dt.date | None = None
    price: Decimal
    tip: Money | None = None
    card: str = Field(pattern=r"^\d{4}$", json_schema_extra={"slot": {"ask": "Which card?"}})
    sizes: set[Size] = set()
    contact: Contact | None = None
    extra: dict[str, str] = {}
    previous: "Order | None" = None


def load(tmp_path, data, name=None, **options):
    (path := tmp_path / "desk.schema.json").write_text(json.dumps(data, indent=1))
    return Form.load(path, name, **options)


def tool(name, **properties):
    return {
        "name": name,
        "parameters": {"type": "object", "properties": properties, "required": [*properties]},
    }


def test_a_schema_as_pydantic_writes_it(tmp_path):
    form = load(tmp_path, Order.model_json_schema())
    assert {name: (slot.type, slot.many, slot.required) for name, slot in form.slots.items()} == {
        "items": ("group", True, True),
        "due": ("datetime", False, True),
        "day": ("date", False, False),
        "price": ("number", False, True),
        "tip": ("money", False, False),
        "card": ("text", False, True),
        "sizes": ("choice", True, False),
        "contact_city": ("text", False, False),
    }
    parts = form.slots["items"].slots
    assert (parts["count"].min, parts["count"].default, [*parts["size"].choices]) == (
        1,
        1,
        ["small", "large"],
    )
    assert (form.slots["due"].label("en"), form.slots["card"].questions) == (
        "delivery time",
        {"": "Which card?"},
    )
    assert [name for name in ("extra", "previous") if f"no slot can hold {name!r}" in str(form.notes)] == [
        "extra",
        "previous",
    ]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": ["integer", "null"]}, {"type": "int", "required": False}),
        ({"type": "string", "nullable": True}, {"required": False}),
        ({"enum": ["a", None]}, {"choices": {"a": ()}, "required": False}),
        (
            {"oneOf": [{"const": "s", "title": "Small"}, {"const": "l"}]},
            {"choices": {"s": ("Small",), "l": ()}},
        ),
        ({"allOf": [{"$ref": "#/definitions/n"}], "default": 2}, {"type": "int", "default": 2}),
        ({"type": "integer", "maximum": 9, "exclusiveMaximum": True}, {"max": 8}),
        ({"type": "number", "maximum": 1.7e308}, {"max": None}),
        ({"type": "string", "format": "email", "default": "none"}, {"type": "email", "default": None}),
        ({"type": "string", "pattern": "^(?!x)"}, {"pattern": ""}),
        ({"type": "string", "pattern": "^A"}, {"pattern": "(?:^A).*"}),
    ],
)
def test_a_property_as_others_write_it(schema, expected):
    data = {"properties": {"x": schema}, "required": ["x"], "definitions": {"n": {"type": "integer"}}}
    assert {key: getattr(Form.from_dict(data).slots["x"], key) for key in expected} == expected


def test_if_and_then_become_a_condition():
    case = {"if": {"properties": {"pay": {"const": "card"}}}, "then": {"required": ["card"]}}
    form = Form.from_dict({"properties": {"pay": {"enum": ["card", "cash"]}, "card": {}}, "allOf": [case]})
    assert (form.slots["card"].required, form.notes) == ({"pay": ("card",)}, ())


@pytest.mark.parametrize(
    "wrap",
    [
        lambda each: each,
        lambda each: {"type": "function", **each},
        lambda each: {"type": "function", "function": each},
        lambda each: {
            "model": "m",
            "tools": [{"type": "web_search"}, {"type": "function", "function": each}],
        },
        lambda each: [{"name": each["name"], "input_schema": each["parameters"]}],
    ],
)
def test_a_tool_in_each_shape(tmp_path, wrap):
    form = load(tmp_path, wrap(tool("book", guests={"type": "integer"})))
    assert (form.name, form.tasks["book"].required, form.confirm) == ("book", ("guests",), False)


def test_several_tools_are_tasks(tmp_path):
    day = {"type": "string", "format": "date"}
    tools = [
        tool("book_table", day=day, size={"type": "integer"}),
        tool("order_cake", day=day, size={"enum": ["big"]}),
    ]
    form = load(tmp_path, tools)
    assert form.tasks["order_cake"].required == ("day", "order_cake_size")
    with Dialogue(form).open("c", store=":memory:") as chat:
        reply = chat.say("book a table on Friday", at="2026-07-20T18:00+09:00")
    assert (reply.task, reply.facts, reply.missing) == (
        "book_table",
        {"day": dt.date(2026, 7, 24)},
        ("size",),
    )
    picked = load(tmp_path, tools, "order_cake", confirm=True)
    assert ([*picked.slots], needs_confirmation(picked, None)) == (["day", "size"], True)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "#/$defs/none"}, "refers to nothing"),
        ({"$ref": "other.json"}, "not fetched"),
        ({"type": "strng"}, "unknown type"),
        ({"pattern": "(a"}, "pattern"),
        ({"minimum": "few", "type": "integer"}, "number"),
    ],
)
def test_a_mistake_has_its_line(tmp_path, schema, cause):
    with pytest.raises(DefinitionError, match=rf"desk\.schema\.json:4: .*{cause}"):
        load(tmp_path, {"properties": {"x": schema}})


@pytest.mark.slow
def test_references_that_multiply_are_refused():
    defs = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(30)}
    with pytest.raises(DefinitionError, match="too large"):
        Form.from_dict({"$ref": "#/$defs/d0", "$defs": defs | {"d30": {}}})
