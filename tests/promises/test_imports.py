"""Imports point one way: see the table in docs/architecture.md."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import networkx
import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]

# Lowest first. Each may import itself, `errors`, `base`, those it names, and whatever those may.
LAYERS = {
    "errors": "",
    "base": "",
    "data": "",
    "rules": "",
    "codehash": "data",
    "store": "data",
    "graph": "codehash",
    "execution": "graph",
    "model": "execution",
    "history": "store execution",
    "effects": "history",
    "engine": "effects",
    "upkeep": "engine",
    "workspace": "upkeep",
    "pipeline": "workspace",
    "logs": "pipeline",
    "testing": "model",
    "nodes": "rules model",
    "pipelines": "nodes logs",
    "targets": "pipelines",
    "views": "targets",
    "churn": "views",
    "web": "churn",
    "cli": "web",
    "__main__": "cli",
    "__init__": "churn",
}
BARRED = {"pipelines": {"engine"}}  # a dialogue's one way into the engine is `logs`
IMPORTERS = ("import_module", "__import__", "imported")


def layer_of(module):
    name = [*module.split("."), ""][1]
    return name if name in LAYERS else "__init__"


def below(layer):
    return {layer}.union(*map(below, LAYERS[layer].split()))


def may_import(layer):
    shared = {"errors"} if layer == "errors" else {"errors", "base"}
    return (shared | below(layer)) - BARRED.get(layer, set())


def imports(source, package):
    """Also those inside functions, and calls that import a name that is spelt out."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in IMPORTERS:
            yield from (first.value for first in node.args[:1] if isinstance(first, ast.Constant))


def wrong_imports(module, source):
    layer = layer_of(module)
    for name in imports(source, module.rpartition(".")[0]):
        top, *rest = name.split(".")
        if top == "lineage":
            is_private = any(part.startswith("_") for part in rest)
            is_wrong = is_private or layer_of(name) not in may_import(layer)
        elif top == "pyrewire":
            is_wrong = layer != "rules"
        else:  # these are not installed, or not under that name
            is_wrong = top in ("tests", "benchmarks", "examples", "rules", "nodes", "pipelines")
        if is_wrong:
            yield f"{module} imports {name}"


def sources():
    for package, folder in FOLDERS.items():
        for file in sorted((ROOT / folder).rglob("*.py")):
            parts = file.relative_to(ROOT / folder).with_suffix("").parts
            yield ".".join([package, *parts]), file.read_text(encoding="utf-8")


def test_no_module_imports_against_the_direction():
    modules = dict(sources())
    assert {module.split(".")[1] for module in modules} == set(LAYERS)
    assert [wrong for module, source in modules.items() for wrong in wrong_imports(module, source)] == []


def circles(modules):
    """A name that is imported from a package counts as an import of the package's `__init__`."""
    graph = networkx.DiGraph()
    for module, source in modules.items():
        for name in imports(source, module.rpartition(".")[0]):
            parent = name.rpartition(".")[0]
            homes = [name, f"{name}.__init__", parent, f"{parent}.__init__"]
            graph.add_edge(module, next(filter(modules.__contains__, homes), name))
    return [sorted(group) for group in networkx.strongly_connected_components(graph) if len(group) > 1]


def test_no_imports_form_a_circle():
    assert circles(dict(sources())) == []


def test_a_circle_is_found_through_a_lazy_import_a_type_only_one_and_a_package():
    modules = {
        "lineage.data.a": "def load():\n    from . import b",
        "lineage.data.b": "if TYPE_CHECKING:\n    from lineage.data import Thing",
        "lineage.data.__init__": "from lineage.data.a import Thing",
    }
    assert circles(modules) == [sorted(modules)]


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("lineage.history.run", "def draw():\n    from lineage.views.runs import run_data"),
        ("lineage.execution.job", "from lineage import nodes"),
        ("lineage.execution.job", "from ..pipelines import travel"),
        ("lineage.history.run", "importlib.import_module('lineage.cli')"),
        ("lineage.rules.api", "from lineage.workspace import Workspace"),
        ("lineage.nodes.parse", "import lineage.pipelines.reply"),
        ("lineage.nodes.parse", "import pyrewire"),
        ("lineage.nodes.parse", "from rules import Rules"),
        ("lineage.web.api", "from lineage.cli import main"),
        ("lineage.execution.job", "if TYPE_CHECKING:\n    from lineage.store.store import Store"),
        ("lineage.pipelines.reply", "from lineage.engine.requests import Edit"),
        ("lineage.pipelines.reply", "from lineage import Model"),
        ("lineage.errors", "from lineage.base import limits"),
        ("lineage.web.api", "from lineage.execution.threads import _Escaped"),
    ],
)
def test_a_wrong_import_is_found(module, source):
    assert len(list(wrong_imports(module, source))) == 1
