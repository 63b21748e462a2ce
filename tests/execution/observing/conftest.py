import os

import pytest

from lineage.execution.observing import files, sources
from tests.support import probed


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder. What nodes put into the environment is taken out again."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(files, "_TICK", 0.005)
    before = dict(os.environ)
    yield folder
    for name in sources.set_by_nodes.keys() - before.keys():
        os.environ.pop(name, None)
    sources.set_by_nodes.clear()


@pytest.fixture
def reading(tmp_path):
    """Makes a workspace with a node for each function, and returns it with the probe."""
    opened = []

    def make(*, store=tmp_path / "store", options={}, executor=None, **readers):  # noqa: B006
        pipeline, probe = probed()
        for name, reader in readers.items():
            pipeline.node(_node(name, reader), name=name, **options)
        opened.append(pipeline.open(store=store, executor=executor))
        return opened[-1], probe

    yield make
    for work in opened:
        work.close()


def _node(name, reader):
    def node(probe) -> str:
        probe(name)
        return str(reader())

    return node
