"""Imports point one way: see the table in docs/architecture.md."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]

# What is not named here is the kernel.
LAYERS = {name: name for name in ("rules", "nodes", "pipelines", "cli", "web")} | {
    "errors": "basics",
    "textfiles": "basics",
    "views": "shared",
    "churn": "shared",
    "targets": "shared",
    "__main__": "cli",
}
BELOW_THE_DOORS = {"basics", "kernel", "rules", "nodes", "pipelines", "shared"}
MAY_IMPORT = {
    "basics": {"kernel"},
    "kernel": {"basics"},
    "rules": {"basics"},
    "nodes": {"basics", "kernel", "rules"},
    "pipelines": {"basics", "kernel", "rules", "nodes"},
    "shared": BELOW_THE_DOORS,
    "web": BELOW_THE_DOORS,
    "cli": BELOW_THE_DOORS | {"web"},  # `lineage serve`
}
IMPORTERS = ("import_module", "__import__", "imported")


def layer_of(module):
    return LAYERS.get([*module.split("."), ""][1], "kernel")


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
            is_wrong = is_private or layer_of(name) not in {layer, *MAY_IMPORT[layer]}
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
    assert set(map(layer_of, modules)) == set(MAY_IMPORT)
    assert [wrong for module, source in modules.items() for wrong in wrong_imports(module, source)] == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("lineage.run", "def draw():\n    from lineage.views.runs import run_data"),
        ("lineage.engine.job", "from lineage import nodes"),
        ("lineage.engine.job", "from ..pipelines import travel"),
        ("lineage.run", "importlib.import_module('lineage.cli')"),
        ("lineage.rules.api", "from lineage.workspace import Workspace"),
        ("lineage.nodes.parse", "import lineage.pipelines.reply"),
        ("lineage.nodes.parse", "import pyrewire"),
        ("lineage.nodes.parse", "from rules import Rules"),
        ("lineage.web.api", "from lineage.cli import main"),
        ("lineage.web.api", "from lineage.engine.threads import _Escaped"),
    ],
)
def test_a_wrong_import_is_found(module, source):
    assert len(list(wrong_imports(module, source))) == 1
