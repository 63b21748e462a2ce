"""Pipelines whose bodies report to a list of the test's, so that no count comes from the runtime."""

import itertools
import sqlite3
from contextlib import closing

from pydantic import BaseModel

from lineage import Pipeline


class Facts(BaseModel):
    city: str
    budget: int


class Probe:
    """A resource: what it holds and does is outside every hash."""

    def __init__(self):
        self.ran = []
        self.broken = set()
        self.hooks = {}
        self._serial = itertools.count()

    def fingerprint(self):
        return "probe"

    def __call__(self, name):
        self.ran.append(name)
        if name in self.hooks:
            self.hooks[name]()
        if name in self.broken:
            raise ValueError(f"{name} is broken")
        return next(self._serial)

    def take(self):
        ran, self.ran = sorted(self.ran), []
        return ran


def probed(name="test"):
    pipeline, probe = Pipeline(name), Probe()
    pipeline.resource("probe", Probe, default=probe)
    return pipeline, probe


def trip():
    """Like a model, each node answers differently each time."""
    pipeline, probe = probed("trip")
    pipeline.input("facts", Facts, default=Facts(city="Tokyo", budget=100))

    @pipeline.node(inputs={"city": "facts.city"})
    def sights(city: str, probe: Probe) -> list[str]:
        return [city, f"take {probe('sights')}"]

    @pipeline.node(inputs={"budget": "facts.budget"})
    def hotel(budget: int, probe: Probe) -> str:
        return f"hotel for {budget}, take {probe('hotel')}"

    @pipeline.node
    def plan(sights: list[str], hotel: str, probe: Probe) -> str:
        return f"{sights} and {hotel}, take {probe('plan')}"

    return pipeline, probe


def sql(folder, statement, *parameters):
    with closing(sqlite3.connect(folder / "cache.db")) as database, database:
        return database.execute(statement, parameters).fetchall()


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())
