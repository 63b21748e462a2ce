import fnmatch
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_source_file_goes_into_the_wheel():
    for package, folder in SETUPTOOLS["package-dir"].items():
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                owner = ".".join([package, *file.relative_to(ROOT / folder).parent.parts])
                assert owner in SETUPTOOLS["packages"], file
                patterns = ["*.py", *SETUPTOOLS["package-data"]["*"]]
                assert any(fnmatch.fnmatch(file.name, pattern) for pattern in patterns), file
