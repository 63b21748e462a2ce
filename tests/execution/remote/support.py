import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

from lineage import Pipeline


class Log:
    """A resource that tells, through a file, which bodies ran and in which process."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def fingerprint(self):
        return "log"

    def __call__(self, name):
        """Returns how often it has now run."""
        with open(self.folder / "ran.log", "a") as file:
            file.write(f"{name} {os.getpid()}\n")
        return self.names().count(name)

    def rows(self):
        file = self.folder / "ran.log"
        lines = file.read_text().splitlines() if file.exists() else []
        return [(name, int(pid)) for name, pid in map(str.split, lines)]

    def names(self):
        return sorted(name for name, _ in self.rows())

    def open_gate(self):
        (self.folder / "gate").touch()

    def wait_at_gate(self):
        until((self.folder / "gate").exists)


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def logged(folder):
    pipeline, log = Pipeline("test"), Log(folder)
    pipeline.resource("log", Log, default=log)
    return pipeline, log


def processes(method="spawn", count=2):
    return ProcessPoolExecutor(count, multiprocessing.get_context(method))


@contextmanager
def dask_client(**options):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            **{"n_workers": 2, "threads_per_worker": 2, **options},
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
