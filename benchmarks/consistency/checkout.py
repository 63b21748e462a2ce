"""A copy of a pipeline's source files, which is edited on disk and imported again."""

import ast
import importlib
import importlib.util
import inspect
import linecache
import sys
import uuid
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from benchmarks.consistency.subjects import Subject
from lineage.testing import ScriptedModel

_RESOURCES = ("model", "form")


class EchoModel(ScriptedModel):
    """Deterministic, and any change to a prompt or to its system message changes the answer."""

    def __init__(self) -> None:
        super().__init__(lambda prompt: f"Answer {sha256(prompt.encode()).hexdigest()[:24]}")

    def text(self, prompt, system=None):
        return super().text(f"{system}\n{prompt}")


def code_of(subject: Subject, node: str, code: tuple[int, ...]) -> tuple[int, ...]:
    """The revisions of the sites that a node reaches."""
    return tuple(revision for site, revision in zip(subject.sites, code, strict=True) if node in site.nodes)


class Checkout:
    """Each node gains a first line that logs its call, so executions are counted outside any runtime.

    With `versioned`, it also gains a version that changes exactly when the code it reaches does.
    """

    def __init__(self, subject: Subject, folder: Path, *, versioned: bool = False) -> None:
        self.subject = subject
        self.code: tuple[int, ...] | None = None
        self._versioned = versioned
        self._package = f"copy_{uuid.uuid4().hex}"
        self._folder = folder / self._package
        self._folder.mkdir(parents=True)
        self._model = EchoModel()

    def load(self, code: tuple[int, ...]) -> None:
        self.close()
        texts = {path.name: path.read_text("utf-8") for path in self.subject.files}
        for site, revision in zip(self.subject.sites, code, strict=True):
            if texts[site.file].count(site.old) != 1:
                raise LookupError(f"{site.file} must hold {site.old!r} exactly once.")
            if revision:
                texts[site.file] = texts[site.file].replace(site.old, site.new.replace("<N>", str(revision)))
        main = self.subject.files[0]
        texts[main.name] = self._logging(texts[main.name], code)
        for name, text in {"__init__.py": "", **texts}.items():
            (self._folder / name).write_text(
                text.replace("lineage.pipelines.builtin.memo", self._package), "utf-8"
            )
        self.module, self.code = self._import(main.stem), code
        self.pipeline = getattr(self.module, self.subject.name)
        self.functions: dict[str, Callable] = {
            node: getattr(self.module, node) for node in self.subject.nodes
        }
        self.reads = {
            node: [name for name in inspect.signature(function).parameters if name not in self.fixed]
            for node, function in self.functions.items()
        }

    @property
    def fixed(self) -> dict[str, object]:
        """What nodes take that no edit changes."""
        dialogue = {"form": self.pipeline.form, "language": "en"} if self.subject.slots else {}
        return {"model": self._model, **dialogue}

    def call(self, node: str, values: dict[str, object]) -> str:
        function, given = self.functions[node], values | self.fixed
        return function(**{name: given[name] for name in inspect.signature(function).parameters})

    def take_calls(self) -> list[tuple[str, str]]:
        """Each node that ran since the last look, with the values it was handed."""
        calls, self.module.RAN[:] = [(node, repr(values)) for node, values in self.module.RAN], []
        return calls

    def close(self) -> None:
        for name in [name for name in sys.modules if name.startswith(self._package)]:
            del sys.modules[name]

    def _logging(self, text: str, code: tuple[int, ...]) -> str:
        lines = text.split("\n")
        for node in reversed(ast.parse(text).body):
            if isinstance(node, ast.FunctionDef) and node.name in self.subject.nodes:
                values = ", ".join(each.arg for each in node.args.args if each.arg not in _RESOURCES)
                version = f"; _version = {code_of(self.subject, node.name, code)}" * self._versioned
                lines.insert(node.body[0].lineno - 1, f"    RAN.append(({node.name!r}, [{values}])){version}")
        return "\n".join([*lines, "RAN = []", ""])

    def _import(self, module: str):
        # Cached bytecode and lines go by time and size, and these edits are quick and small.
        wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        linecache.clearcache()
        try:
            spec = importlib.util.spec_from_file_location(self._package, self._folder / "__init__.py")
            sys.modules[self._package] = importlib.util.module_from_spec(spec)
            return importlib.import_module(f"{self._package}.{module}")
        finally:
            sys.dont_write_bytecode = wrote_no_bytecode
