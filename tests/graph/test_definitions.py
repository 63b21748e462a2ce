import datetime as dt
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, Literal, TypeVar

import pytest
from pydantic import AwareDatetime, BaseModel, EmailStr, JsonValue, SecretStr

from lineage import DefinitionError, Pipeline, RunFailed
from lineage.graph.typecheck import assignable
from tests.support import Facts

T = TypeVar("T")


class Box(BaseModel, Generic[T]):
    item: T


def same(x: int) -> int:
    return x


def unannotated_parameter(x) -> int:
    return x


def unannotated_result(x: int):
    return x


def unresolved(x: "Nowhere") -> int:  # noqa: F821
    return x


def build(*nodes):
    pipeline = Pipeline("test")
    pipeline.input("facts", Facts)
    for fn, options in nodes:
        pipeline.node(fn, **options)
    return pipeline.open(store=":memory:")


BUDGET = {"inputs": {"x": "facts.budget"}}


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([(same, {"inputs": {"x": "fcts.budget"}})], "parameter 'x'.*Did you mean 'facts'"),
        ([(same, {"inputs": {"x": "facts.budgt"}})], "Did you mean 'budget'"),
        ([(same, {"inputs": {"y": "facts.budget"}})], "not one of its parameters"),
        ([(same, {"inputs": {"x": "facts.city"}})], "takes int, but 'facts.city' is str"),
        ([(same, {**BUDGET, "each": "x"})], "needs a list or a dict"),
        ([(same, {**BUDGET, "when": "facts.citi"})], "when=.*Did you mean 'city'"),
        ([(same, {**BUDGET, "retry": 1})], "Did you mean 'retries'"),
        ([(same, {**BUDGET, "timeout": 0})], "positive number"),
        ([(same, BUDGET), (same, BUDGET)], "named 'same' already"),
        ([(unannotated_parameter, BUDGET)], "'x': it has no annotation"),
        ([(unannotated_result, BUDGET)], "no return annotation"),
        ([(unresolved, BUDGET)], "Nowhere"),
        (
            [(same, {"name": "a", "inputs": {"x": "b"}}), (same, {"name": "b", "inputs": {"x": "a"}})],
            "cycle: a -> b -> a",
        ),
    ],
)
def test_mistakes_are_found_before_anything_runs(nodes, message):
    with pytest.raises(DefinitionError, match=message):
        build(*nodes)


class Connection:
    pass


@pytest.mark.parametrize(
    ("annotation", "name"),
    [
        (Connection, "Connection"),
        (list[Connection], "Connection"),
        (Callable[[], int], "Callable"),
        (Iterator[int], "Iterator"),
        (SecretStr, "SecretStr"),
        (type[int], "type"),
    ],
)
def test_types_that_are_not_data_are_refused_by_name(annotation, name):
    def make() -> annotation: ...

    with pytest.raises(DefinitionError, match=name):
        build((make, {}))


@pytest.mark.parametrize(
    ("source", "target", "verdict"),
    [
        (int, float, True),
        (EmailStr, str, True),
        (str, EmailStr, None),
        (int, EmailStr, False),
        (AwareDatetime, dt.datetime, True),
        (JsonValue, int, None),
        (Facts, JsonValue, False),
        (Box[int], Box[Any], True),
        (Box[int], Box[str], False),
        (float, int, False),
        (int, int | None, True),
        (int | None, int, False),
        (list[int], Sequence[float], True),
        (list[int], list[str], False),
        (dict[str, list[int]], dict[str, list[str]], False),
        (tuple[int, str], tuple[int, ...], False),
        (Literal["a"], str, True),
        (Literal["a", "c"], Literal["a", "b"], False),
        (str, Literal["a"], None),
        (Any, Facts, None),
        (list, list[int], None),
    ],
)
def test_assignable(source, target, verdict):
    assert assignable(source, target) is verdict


def test_a_value_is_checked_when_the_types_cannot_tell():
    pipeline = Pipeline("test")
    pipeline.input("loose", dict[str, Any])
    pipeline.node(same, inputs={"x": "loose.n"})
    with pytest.raises(RunFailed, match=r"parameter 'x' cannot take loose\.n"):
        pipeline.open(store=":memory:").run({"loose": {"n": "text"}})


def test_partials_keyword_catch_alls_defaults_and_local_string_annotations():
    class Local(Facts):
        pass

    def scale(x: int, /, factor: int, offset: int = 1) -> "Local":
        return Local(city="", budget=x * factor + offset)

    def add(**parts: int) -> int:
        return sum(parts.values())

    pipeline = Pipeline("test")
    pipeline.input("x", int, default=2)
    assert pipeline.node(add, inputs={"a": "x", "b": "scale.budget"}) is add
    pipeline.node(functools.partial(scale, factor=10))
    run = pipeline.open(store=":memory:").run()
    assert (run.executed, run["add"]) == (("scale", "add"), 23)


def test_running_a_notebook_cell_again_redefines_its_node():
    pipeline = Pipeline("test")
    notebook = {"pipeline": pipeline}
    work = pipeline.open(store=":memory:")
    for value in (1, 2):
        exec(f"@pipeline.node\ndef answer() -> int:\n    return {value}", notebook)
        assert work.run()["answer"] == value


@pytest.mark.parametrize("by", ["signature", "annotations"])
def test_a_generated_function_names_its_parameters_by_hand(by):
    def double(**given):
        return given["x"] * 2

    if by == "signature":
        parameter = inspect.Parameter("x", inspect.Parameter.KEYWORD_ONLY, annotation=int)
        double.__signature__ = inspect.Signature([parameter], return_annotation=int)
    else:
        double.__annotations__ = {"x": int, "return": int}
    pipeline = Pipeline("test")
    pipeline.input("x", int, default=2)
    pipeline.node(double)
    pipeline.node(double, name="again", inputs={"x": "double"})
    assert pipeline.open(store=":memory:").run()["again"] == 8


def test_running_a_notebook_cell_again_redefines_its_model():
    model = "class Trip(BaseModel):\n    days: int\n"
    node = "@pipeline.node\ndef longer(trip: Trip) -> Trip:\n    return Trip(days=trip.days + 1)"
    pipeline = Pipeline("test")
    notebook = {"pipeline": pipeline, "BaseModel": BaseModel, "__name__": "__main__"}
    exec(f"{model}pipeline.input('trip', Trip)\n{node}", notebook)
    work = pipeline.open(store=":memory:")
    for days, cell in enumerate([model, node]):
        exec(cell, notebook)
        assert work.run({"trip": notebook["Trip"](days=days)})["longer"].days == days + 1
    exec(f"{model}    city: str\n{node}", notebook)
    with pytest.raises(DefinitionError, match="two classes with one name"):
        work.run()
