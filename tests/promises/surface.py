"""Everything that a program outside can rely on, one line each.

`python -m tests.promises.surface` prints the lines, as `surface.txt` holds them.
"""

import dis
import importlib
import inspect
import typing

import click
import pydantic
from fastapi import FastAPI

from lineage.cli import main
from lineage.nodes.entries import Utterance
from lineage.web import router

MODULES = [
    "lineage",
    "lineage.nodes",
    "lineage.pipelines",
    "lineage.rules",
    "lineage.testing",
    "lineage.web",
]

# Classes that nobody imports, but whose objects the public names hand out.
RETURNED = {
    "Change": "lineage.history.diff",
    "Effect": "lineage.store.ledger",
    "Preview": "lineage.engine.preview",
    "RunUsage": "lineage.history.view",
    "Usage": "lineage.execution.usage",
    "Slot": "lineage.nodes.forms",
    "Task": "lineage.nodes.forms",
    "Violation": "lineage.nodes.completeness",
    "ScriptedCall": "lineage.model.scripted",
}

# A turn is a stored entry of the log, of which only these are promised.
TURN = ("text", "at")

# Only lineage makes these.
NO_CONSTRUCTOR = {"Conversation", "Event", "Form", "Run", "RunFailed", "Workspace"}

PROTOCOLS = {"__getitem__", "__contains__", "__enter__", "__aenter__", "__call__", "_repr_svg_"}


def is_ours(cls):
    return cls.__module__.partition(".")[0] == "lineage"


def parameters(owner, function):
    """A parameter's position is promised with it, and so is the right to leave it out."""
    for variant in [function, *typing.get_overloads(function)]:
        given = [each for each in inspect.signature(variant).parameters.values() if each.name != "self"]
        for position, each in enumerate(given):
            if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) or each.name.startswith("_"):
                continue
            if each.kind != each.POSITIONAL_ONLY:
                yield f"{owner}({each.name})"
            if each.kind != each.KEYWORD_ONLY:
                yield f"{owner}({each.name}) at {position}"
            if each.default is not each.empty:
                yield f"{owner}({each.name}) optional"


def attributes(cls):
    names = set()
    for base in filter(is_ours, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(init := vars(base).get("__init__")):
            steps = dis.get_instructions(init)
            names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    if issubclass(cls, pydantic.BaseModel):
        names -= set(dir(pydantic.BaseModel))
    return sorted(name for name in names if not name.startswith("_") or name in PROTOCOLS)


def members(owner, cls):
    for name in attributes(cls):
        yield f"{owner}.{name}"
        member = getattr(cls, name, None)
        if inspect.isroutine(member) and callable(member) and name not in PROTOCOLS:
            yield from parameters(f"{owner}.{name}", member)


def python_names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            owner, value = f"{module.__name__}.{name}", getattr(module, name)
            yield owner
            if inspect.isclass(value):
                if name not in NO_CONSTRUCTOR and inspect.isfunction(value.__init__):
                    yield from parameters(owner, value.__init__)
                yield from members(owner, value)
            elif inspect.isfunction(value):
                yield from parameters(owner, value)
            elif name == "schedule":
                yield from parameters(f"{owner}.open", value.open)
    for name, home in RETURNED.items():
        yield from members(name, getattr(importlib.import_module(home), name))
    yield from (f"Turn.{name}" for name in TURN if name in Utterance.model_fields)


def commands():
    for prefix, command in [("$ lineage", main), *((f"$ lineage {n}", c) for n, c in main.commands.items())]:
        yield prefix
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                for flag in parameter.opts + parameter.secondary_opts:
                    yield f"{prefix} {flag}"
                    yield from (f"{prefix} {flag} {each}" for each in getattr(parameter.type, "choices", ()))


def routes():
    app = FastAPI()
    app.include_router(router("travel", store=":memory:"))
    spec = app.openapi()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route
            for each in operation.get("parameters", ()):
                if each["in"] != "path":
                    yield f"{route} {each['in']} {each['name']}"
    for name, schema in spec["components"]["schemas"].items():
        yield from (f"JSON {name}.{field}" for field in schema.get("properties", ()))


def surface():
    return sorted({*python_names(), *commands(), *routes()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
