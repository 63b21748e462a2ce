import ast
import fnmatch
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SETUPTOOLS = PYPROJECT["tool"]["setuptools"]


def test_every_source_file_goes_into_the_wheel():
    for package, folder in SETUPTOOLS["package-dir"].items():
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                owner = ".".join([package, *file.relative_to(ROOT / folder).parent.parts])
                assert owner in SETUPTOOLS["packages"], file
                patterns = ["*.py", *SETUPTOOLS["package-data"]["*"]]
                assert any(fnmatch.fnmatch(file.name, pattern) for pattern in patterns), file


def test_each_extra_is_one_that_its_feature_tells_you_to_install():
    files = [file for folder in SETUPTOOLS["package-dir"].values() for file in (ROOT / folder).rglob("*.py")]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    advised = set(re.findall(r'imported\("[\w.]+", "(\w+)"', source))
    assert advised == PYPROJECT["project"]["optional-dependencies"].keys() - {"bench", "lint", "test"}


def required_by(extra):
    for requirement in PYPROJECT["project"]["optional-dependencies"][extra]:
        if own := re.fullmatch(r"execution-lineage\[(.*)]", requirement):
            for other in own[1].split(","):
                yield from required_by(other)
        else:
            yield requirement


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.slow
def test_the_extra_test_declares_all_that_tests_and_benchmarks_import():
    """But for the peers, whose tests are marked `peer`."""
    requirements = [*PYPROJECT["project"]["dependencies"], *required_by("test")]
    declared = {name.lower() for each in requirements for name in re.findall(r"[\w-]+", each.split(";")[0])}
    provided = {
        module
        for module, distributions in packages_distributions().items()
        if declared & {name.lower().replace("_", "-") for name in distributions}
    }
    own, peers = {"lineage", "tests", "benchmarks"}, {"joblib", "langgraph", "hamilton", "dbos", "cocoindex"}
    own.add("worded")  # a library that one test writes for itself
    own.add("chains")  # lies beside a trial that runs under another checkout's Python
    allowed = provided | own | peers | sys.stdlib_module_names
    files = [file for folder in ("tests", "benchmarks") for file in (ROOT / folder).rglob("*.py")]
    assert {name: file for file in files for name in imported_by(file) if name not in allowed} == {}
