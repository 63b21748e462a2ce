"""Running a project as a new process would, at the price of a fork.

The process that forks has imported the libraries. It never runs a pipeline, so lineage's state is as new.
"""

import contextlib
import faulthandler
import gc
import importlib
import io
import multiprocessing
import os
import pkgutil
import sys
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.stale.programs import HEADER, NODES, Version
from lineage.codehash.origins import library_of_module

_PACKAGES = ("codehash", "data", "engine", "execution", "graph", "history", "store")
_PATIENCE = 60


class Outcome(NamedTuple):
    values: dict[str, str]
    ran: list[str]
    """As the bodies have printed it."""
    why: dict[str, str]
    warnings: list[str]


def starters(count: int) -> ProcessPoolExecutor:
    """Processes in which to call `run`."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), initializer=_import_libraries)


def _import_libraries() -> None:
    exec(HEADER, {})
    for package in _PACKAGES:
        folder = Path(sys.modules["lineage"].__file__).parent / package
        for module in pkgutil.iter_modules([str(folder)]):
            if not module.ispkg:
                importlib.import_module(f"lineage.{package}.{module.name}")
    importlib.import_module("diskcache")
    for name in list(sys.modules):  # all that is kept of lineage's work: which package a module belongs to
        library_of_module(name)
    sys.dont_write_bytecode = True
    gc.freeze()


def run(folder: Path, versions: list[Version], store: str | None = "store", setup: str = "") -> list[Outcome]:
    """In one new process: the first version, and then the others as edits to it."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    if not (child := os.fork()):
        try:
            faulthandler.dump_traceback_later(_PATIENCE, exit=True)
            exec(setup, {})
            sender.send(list(_outcomes(folder, versions, store)))
        except BaseException:
            sender.send(traceback.format_exc())
        finally:
            os._exit(0)
    sender.close()
    with receiver:
        answer = receiver.recv()
    os.waitpid(child, 0)
    if isinstance(answer, str):
        raise RuntimeError(answer)
    return answer


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = folder / name
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


def _outcomes(folder: Path, versions: list[Version], store: str | None):
    write(folder, versions[0].files)
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    os.environ.update(versions[0].variables)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        app = importlib.import_module("app")
        work = app.pipeline.open("work", store=store, resources=getattr(app, "resources", {}))
        for version in versions:
            if version is not versions[0]:
                write(folder, {name: text for name, text in version.files.items() if name[-3:] != ".py"})
                os.environ.update(version.variables)
                exec(version.statement, vars(app))
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                result = work.run()
            nodes = [node for node in NODES if hasattr(app, node)]
            parents = [name for name in vars(app) if name.startswith("value_")]
            ran = [node for node in nodes if f"ran {node}" in printed.getvalue()]
            why = {node: str(result.why(node)) for node in (*nodes, *parents) if store}
            yield Outcome(
                {node: result[node] for node in nodes}, ran, why, [str(each.message) for each in said]
            )
