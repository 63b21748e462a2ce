import importlib
import itertools
import sys
import textwrap
import types

import pytest

PRELUDE = """\
from typing import *
from pydantic import *
import abc, collections, contextlib, dataclasses, datetime, enum, functools, itertools, json, logging
import operator, os, pathlib, queue, random, re, string, sys, threading, time, types, typing
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports source as a new project in a new folder. `# file: NAME` starts another of its files."""
    counter = itertools.count()
    imported = set()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in imported]:
            del sys.modules[name]

    def load(source, with_source=True):
        forget()
        name = f"project{next(counter)}"
        main, *others = textwrap.dedent(source).split("# file: ")
        future = "from __future__ import annotations\n" if "# lazy annotations" in main else ""
        files = {f"{name}.py": future + PRELUDE + main, **dict(other.split("\n", 1) for other in others)}
        for path, text in files.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_text(text, encoding="utf-8")
            imported.add(path.partition("/")[0].removesuffix(".py"))
        monkeypatch.syspath_prepend(tmp_path / name)
        if with_source:
            return importlib.import_module(name)
        module = sys.modules[name] = types.ModuleType(name)
        exec(files[f"{name}.py"], vars(module))
        return module

    yield load
    forget()
