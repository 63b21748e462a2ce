"""A worker runs the code that was hashed, or refuses."""

import importlib
import sys
import textwrap
import threading

import pytest

from lineage import Model, Pipeline, RunFailed
from tests.execution.remote.support import dask_client, processes

HEAD = "from lineage import Pipeline\npipeline = Pipeline('test')\n"
LOCKED = """
import threading
from kit.helper import word
LOCK, SUFFIX = threading.Lock(), ""
@pipeline.node
def answer() -> str:
    with LOCK:
        return word() + SUFFIX
"""
HELPER = """
from __future__ import annotations
import dataclasses, enum, functools, typing
import pydantic, typing_extensions
WORD = {word!r}
T = typing.TypeVar("T")
Name = typing.NewType("Name", str)
def word():
    return WORD
@functools.cache
def cached():
    return WORD
def relative():
    from . import helper
    return helper.WORD
class Kind(enum.Enum):
    ONE = {word!r}
class Inner(pydantic.BaseModel):
    text: str = WORD
class Box(pydantic.BaseModel, typing.Generic[T]):
    held: T
@dataclasses.dataclass
class Outer:
    inner: Inner
    tags: list[str] = dataclasses.field(default_factory=list)
class Row(typing.NamedTuple):
    inner: Inner
class Table(typing_extensions.TypedDict):
    inner: Inner
class Speaker:
    @functools.cached_property
    def word(self):
        return WORD
"""
ANSWER = "\n@pipeline.node\ndef answer() -> str:\n    "
THROUGH = "from kit.helper import *\n@pipeline.node\ndef made() -> {}:\n    return {}" + ANSWER.replace(
    "()", "(made: {})"
)
WAYS = {
    "function": f"from kit.helper import word{ANSWER}return word()",
    "module": f"import kit.helper{ANSWER}return kit.helper.word()",
    "from in body": f"{ANSWER}from kit.helper import word\n    return word()",
    "import in body": f"{ANSWER}import kit.helper\n    return kit.helper.WORD",
    "import as in body": f"{ANSWER}import kit.helper as h\n    return h.WORD",
    "nested import": f"{ANSWER}def f():\n        from kit import helper\n"
    "        return helper.WORD\n    return f()",
    "relative import": f"from kit.helper import relative{ANSWER}return relative()",
    "cache": f"from kit.helper import cached{ANSWER}return cached()",
    "enum": f"from kit.helper import Kind{ANSWER}return Kind.ONE.value",
    "property": f"from kit.helper import Speaker{ANSWER}return Speaker().word",
    "new type": f"from kit.helper import Name, WORD{ANSWER}return Name(WORD)",
    "dataclass": THROUGH.format("Outer", "{'inner': {}}", "Outer") + "return made.inner.text",
    "typed dict": THROUGH.format("Table", "{'inner': {}}", "Table") + "return made['inner'].text",
    "named tuple": THROUGH.format("Row", "[{}]", "Row") + "return made.inner.text",
    "sentinel": f"from functools import _NOT_FOUND as MARK\nfrom kit.helper import *{ANSWER}"
    "return WORD if MARK is functools._NOT_FOUND else 'a copy'",
    "generic": THROUGH.format("Box[Inner]", "{'held': {}}", "Box[Inner]") + "return made.held.text",
}


@pytest.fixture(scope="module", params=["spawn", "dask"])
def executor(request):
    with processes(count=1) if request.param == "spawn" else dask_client(n_workers=1) as executor:
        executor.submit(int).result()  # started before any of the files exists
        yield executor


def forget():
    for name in ("flow", "kit", "kit.helper", "optional", "fakelib"):
        sys.modules.pop(name, None)
    sys.path[:] = [folder for folder in sys.path if "copy-of-" not in folder]


def load(folder):
    forget()
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    return importlib.import_module("flow").__name__


class Machines:
    """The coordinator and the worker, each with a folder of its own."""

    def __init__(self, executor, folder):
        self._executor, self._folder = executor, folder

    def write(self, owner, files):
        for name, text in files.items():
            file = self._folder / f"copy-of-{owner}" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text))
        return self._folder / f"copy-of-{owner}"

    def files(self, flow, word):
        return {"flow.py": HEAD + flow, "kit/__init__.py": "", "kit/helper.py": HELPER.format(word=word)}

    def on_worker(self, function, *arguments):
        options = {"pure": False} if hasattr(self._executor, "scheduler") else {}
        return self._executor.submit(function, *arguments, **options).result()

    def worker_has(self, flow, word, **more):
        self.on_worker(load, self.write("worker", self.files(flow, word) | more))

    def coordinator_has(self, flow, word):
        load(self.write("coordinator", self.files(flow, word)))

    def answer(self, pipeline=None, **resources):
        pipeline = pipeline or sys.modules["flow"].pipeline
        with pipeline.open(store=":memory:", executor=self._executor, resources=resources) as work:
            return work.run()["answer"]


@pytest.fixture
def machines(executor, tmp_path):
    yield (machines := Machines(executor, tmp_path))
    forget()
    machines.on_worker(forget)


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_a_worker_without_the_files_or_with_older_ones_runs_the_coordinators_code(machines, way):
    machines.coordinator_has(WAYS[way], "new")
    assert machines.answer() == "new"
    machines.worker_has(WAYS[way], "old")
    assert machines.answer() == "new"


@pytest.mark.slow
@pytest.mark.parametrize("way", ["function", "module", "from in body", "property"])
def test_a_constant_rebound_after_the_workers_started(machines, way):
    machines.worker_has(WAYS[way], "old")
    machines.coordinator_has(WAYS[way], "old")
    assert machines.answer() == "old"
    sys.modules["kit.helper"].WORD = "rebound"
    assert machines.answer() == "rebound"


@pytest.mark.slow
def test_a_module_that_only_the_worker_has_is_not_used(machines):
    flow = f"{ANSWER}try:\n        import optional\n    except ImportError:\n        return 'none'"
    machines.worker_has(flow, "old", **{"optional.py": ""})
    machines.coordinator_has(flow, "new")
    assert machines.answer() == "none"


@pytest.mark.filterwarnings("ignore:The hash of node")
def test_code_that_cannot_travel_runs_only_where_it_is_the_same(machines):
    machines.coordinator_has(LOCKED, "new")
    with pytest.raises(RunFailed, match=r"'answer'.*No module named 'flow'.*lock.*need the same files"):
        machines.answer()
    machines.worker_has(LOCKED, "older")
    with pytest.raises(RunFailed, match=r"'answer'.*other code or constants"):
        machines.answer()
    machines.on_worker(load, machines.write("twin", machines.files(LOCKED, "new")))
    assert machines.answer() == "new"
    sys.modules["flow"].SUFFIX = "!"
    with pytest.raises(RunFailed, match="other code or constants"):
        machines.answer()


def install(folder):
    sys.modules.pop("fakelib", None)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


@pytest.mark.parametrize(
    "flow", [f"from fakelib import f{ANSWER}return f()", f"{ANSWER}import fakelib\n    return fakelib.f()"]
)
def test_another_version_of_a_library_is_refused(machines, flow):
    def library(owner, version):
        files = {"fakelib.py": f"def f(): return '{version}'", f"fakelib-{version}.dist-info/RECORD": ""}
        return machines.write(f"{owner}/site-packages", files)

    install(library("ours", "2.0"))
    sys.path.insert(0, str(machines.write("coordinator", {"flow.py": HEAD + flow})))
    importlib.import_module("flow")
    with pytest.raises(RunFailed, match="a worker has no installed fakelib"):
        machines.answer()
    machines.on_worker(install, library("theirs", "1.0"))
    with pytest.raises(RunFailed, match=r"a worker has fakelib-1\.0, and this process fakelib-2\.0"):
        machines.answer()
    machines.on_worker(install, library("upgraded", "2.0"))
    assert machines.answer() == "2.0"


def test_another_lineage_or_python_is_refused(machines, monkeypatch):
    monkeypatch.setattr("lineage.execution.remote.shipping.platform", lambda: "lineage 99 on Python 3.99")
    machines.coordinator_has(WAYS["function"], "new")
    with pytest.raises(RunFailed, match=r"a worker has lineage .* and this process lineage 99"):
        machines.answer()


def taking(resource):
    pipeline = Pipeline("test")
    pipeline.resource("thing", object, default=resource)

    @pipeline.node(on_error="skip")
    def answer(thing: object) -> str:
        return "ran"

    return pipeline


def test_a_resource_that_is_another_one_on_the_worker_is_refused(machines):
    class LocalFile:
        def fingerprint(self):
            import os

            return os.getpid()

    with pytest.raises(RunFailed, match="resource 'thing' has another fingerprint on a worker"):
        machines.answer(taking(LocalFile()))


def test_a_node_that_cannot_be_pickled_is_named_and_not_skipped(machines):
    with pytest.raises(RunFailed, match=r"Node 'answer' failed: it cannot be sent .*\(thing\).*lock"):
        machines.answer(taking(threading.Lock()))


def test_a_models_own_http_client_is_not_left_behind_in_silence(machines):
    import httpx2

    with httpx2.Client() as client, pytest.raises(RunFailed, match="http_client="):
        machines.answer(taking(Model("m", "http://127.0.0.1:1/v1", http_client=client)))


@pytest.mark.slow
def test_without_cloudpickle_code_goes_by_name_and_is_checked(machines, monkeypatch):
    from lineage.execution.remote import shipping

    monkeypatch.setattr(shipping, "_picklers", lambda: [shipping._Plain])
    machines.coordinator_has(WAYS["function"], "new")
    machines.worker_has(WAYS["function"], "older")
    with pytest.raises(RunFailed, match=r"other code.*cloudpickle is not installed"):
        machines.answer()
    with pytest.raises(RunFailed, match="Closures and lambdas need the package cloudpickle"):
        machines.answer(taking("x"))
