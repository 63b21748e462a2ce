import collections
import dataclasses
import datetime as dt
import enum
import ipaddress
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, NamedTuple, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from pydantic import (
    Base64Str,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    Json,
    JsonValue,
    PlainSerializer,
    PrivateAttr,
    RootModel,
    computed_field,
    field_validator,
    model_validator,
)
from typing_extensions import TypeAliasType, TypedDict

from lineage import DELETE, DefinitionError, InputError, Pipeline
from lineage.data.encoding import to_bytes
from lineage.data.rendering import as_text, jsonable
from lineage.data.valuetype import Misfit, value_type

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int
    y: float


@dataclasses.dataclass(frozen=True)
class Span:
    start: dt.date
    tags: frozenset[str]


class Row(TypedDict):
    colour: Colour


class Animal(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str = Field(alias="Name")
    friends: list["Animal"] = []
    _mood: str = PrivateAttr("calm")


class Dog(Animal):
    tricks: int = 0


class Box(BaseModel, Generic[T]):
    content: T


class Handle:
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return f"Handle({self.text})"


StoredHandle = Annotated[
    Handle,
    BeforeValidator(lambda value: Handle(value) if isinstance(value, str) else value),
    PlainSerializer(lambda handle: handle.text, return_type=str),
]

PLAIN = [
    *(
        None,
        0,
        1,
        1.0,
        True,
        False,
        "1",
        "",
        0.0,
        -0.0,
        float("nan"),
        float("inf"),
        2**3000,
        "\ud800",
        "한\0",
    ),
    *([], {}, (), set(), frozenset(), b"\xff", [1], (1,), {1}, {1: "a"}, {"1": "a"}, {"$tuple": [1]}),
    *({"a": 1, "b": 2}, {"b": 2, "a": 1}, {(1, 2): {"x": [1.0]}}, Decimal("1.0"), Decimal("1.00"), 1j),
    *(dt.date(2026, 1, 2), dt.time(1, 2), dt.timedelta(days=-1, seconds=3), dt.datetime(2026, 1, 2)),
    dt.datetime(2026, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=9))),
    dt.datetime(2026, 1, 2, tzinfo=ZoneInfo("Asia/Seoul")),
    *(UUID(int=1), Path("a/b"), re.compile("a", re.I), collections.Counter("aab")),
    *(collections.OrderedDict(a=1), collections.deque([1], 3), collections.defaultdict(list, a=[1])),
]
TYPED = [
    (Colour, Colour.RED),
    (Point, Point(1, 2.0)),
    (Span, Span(dt.date(2026, 1, 1), frozenset("a"))),
    (Row, {"colour": Colour.RED}),
    (dict[Colour, Point], {Colour.RED: Point(1, 2.0)}),
    (Animal, Animal(Name="a", friends=[Dog(Name="b", tricks=2)], wings=2)),
    (Box[Span], Box[Span](content=Span(dt.date(2026, 1, 1), frozenset()))),
    (RootModel[list[int]], RootModel[list[int]]([1])),
    (HttpUrl, HttpUrl("https://example.org/a")),
    (ipaddress.IPv4Address, ipaddress.IPv4Address("192.0.2.1")),
    (list[StoredHandle], [Handle("h")]),
]


@pytest.mark.parametrize(
    ("annotation", "value"), [*((Any, value) for value in PLAIN), *TYPED], ids=lambda _: ""
)
def test_values_come_back_as_they_were(annotation, value):
    kind = value_type(annotation)
    tree = json.loads(to_bytes(kind.to_tree(value)))
    loaded = kind.load(tree)
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))
    assert json.dumps(jsonable(tree), allow_nan=False)
    assert isinstance(as_text(tree), str)


def test_no_two_different_values_share_their_bytes():
    assert len({to_bytes(value_type(Any).to_tree(value)) for value in PLAIN}) == len(PLAIN)


def test_a_set_has_one_order():
    assert to_bytes(value_type(set[str]).to_tree({"c", "a", "b"})) == b'{"$set":["a","b","c"]}'


def test_private_attributes_are_kept():
    animal = Animal(Name="a")
    animal._mood = "cross"
    kind = value_type(Animal)
    assert kind.load(kind.to_tree(animal)) == animal


def test_limits_and_undeclared_classes_are_refused():
    nested = loop = []
    for _ in range(101):
        nested = [nested]
    loop.append(loop)
    for value, message in ((nested, "100 levels"), (loop, "contains itself"), (Point(1, 2), "holds a Point")):
        with pytest.raises(Misfit, match=message):
            value_type(Any).to_tree(value)
    pipeline = Pipeline("test")
    pipeline.input("text", str)
    with pytest.raises(InputError, match="64 MiB"):
        pipeline.open(store=":memory:").run({"text": "x" * 2**26})


def test_validators_run_at_publication_and_never_on_load(tmp_path):
    class Shout(BaseModel):
        text: str

        @field_validator("text")
        @classmethod
        def louder(cls, text):
            return text + "!"

        @model_validator(mode="after")
        def asked(self):
            self.text += "?"
            return self

    pipeline = Pipeline("test")

    @pipeline.node
    def built() -> Shout:
        return Shout(text="a")

    @pipeline.node
    def raw(built: Shout) -> Shout:
        return {"text": built.text}

    pipeline.open(store=tmp_path).run()
    head = pipeline.open(store=tmp_path).head
    assert (head["built"].text, head["raw"].text) == ("a!?", "a!?!?")


def test_field_edits_are_validated_together_and_reach_any_depth():
    class Stay(BaseModel):
        first: int
        last: int = 9

        @model_validator(mode="after")
        def ordered(self):
            assert self.first <= self.last, "the stay ends before it starts"
            return self

    pipeline = Pipeline("test")
    pipeline.input("stays", dict[int, list[Stay]], default={1: [Stay(first=1, last=2), Stay(first=3)]})
    work = pipeline.open(store=":memory:")
    with pytest.raises(InputError, match=r"stays\.1\.0: .*ends before it starts"):
        work.run({"stays.1.0.first": 5})
    with pytest.raises(InputError, match="no item 2"):
        work.run({"stays.1.2.first": 5})
    run = work.run({"stays.1.0.first": 5, ("stays", 1, 0, "last"): 6, "stays.1.1": DELETE})
    assert run["stays"] == {1: [Stay(first=5, last=6)]}
    assert work.run({"stays.1.0.last": DELETE})["stays"] == {1: [Stay(first=5, last=9)]}
    assert len(work.run({"stays": DELETE})["stays"][1]) == 2


Item = TypeVar("Item")
Rows = TypeAliasType("Rows", list[Item], type_params=(Item,))


class Leaf(BaseModel):
    size: int

    @computed_field
    def twice(self) -> int:
        return self.size * 2


class Encoded(BaseModel):
    text: Base64Str
    numbers: Json[list[int]]
    size: int


Nested = TypeAliasType("Nested", "list[Nested] | Leaf")


def identity_of(annotation):
    def identity(value):
        return value

    identity.__annotations__ = {"value": annotation, "return": annotation}
    return identity


@pytest.mark.parametrize(
    ("annotation", "value", "path"),
    [
        (RootModel[dict[str, int]], {"a": 1, "b": 5}, "a"),
        (RootModel[dict[str, int]], {"a": 1, "b": 5}, "root.a"),
        (RootModel[list[Leaf]], [{"size": 1}], "0.size"),
        (Rows[Leaf], [Leaf(size=1)], "0.size"),
        (Nested, [[Leaf(size=1)]], "0.0.size"),
        (dict[str, JsonValue], {"a": 1}, "a"),
        (Encoded, {"text": "aGk=", "numbers": "[1]", "size": 1}, "size"),
    ],
)
def test_fields_of_wrapped_types_are_read_and_edited(annotation, value, path):
    pipeline = Pipeline("test")
    pipeline.input("whole", annotation)
    pipeline.node(identity_of(int), name="part", inputs={"value": f"whole.{path}"})
    work = pipeline.open(store=":memory:")
    first = work.run({"whole": value})
    assert (first["part"], work.run({f"whole.{path}": 2})["part"]) == (1, 2)
    assert work.run({f"whole.{path}": 1}).digest("whole") == first.digest("whole")


@pytest.mark.parametrize("annotation", [RootModel[list[int]], Rows[int], JsonValue])
def test_a_fan_out_sees_through_wrapped_types(annotation):
    pipeline = Pipeline("test")
    pipeline.input("value", annotation)
    pipeline.node(identity_of(int), name="item", each="value")
    work = pipeline.open(store=":memory:")
    work.run({"value": [1, 2]})
    run = work.run({"value": [1, 3]})
    assert (run["item"], run.executed, work.verify()) == ([1, 3], ("item[1]",), [])


def test_a_computed_field_cannot_be_read_alone():
    pipeline = Pipeline("test")
    pipeline.input("leaf", Leaf)
    pipeline.node(identity_of(int), inputs={"value": "leaf.twice"})
    with pytest.raises(DefinitionError, match=r"Leaf\.twice is computed"):
        pipeline.open(store=":memory:").run({"leaf": Leaf(size=1)})
