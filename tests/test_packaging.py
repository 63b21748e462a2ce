import fnmatch
import re
import tomllib
from pathlib import Path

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
