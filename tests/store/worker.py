"""`worker.py STORE WORKSPACE EDITS...` waits for a line, then runs each of the edits, given as JSON."""

import json
import os
import posix
import sys
import time

from lineage import LineageError, Pipeline


class Folder:
    """Bodies sign `ran` in the working folder, and then wait while there is a file `hold-NAME`."""

    def fingerprint(self):
        return "folder"

    def __call__(self, name):
        with open("ran", "a") as file:
            file.write(f"{name}\n")
        while posix.access(f"hold-{name}", os.F_OK):  # unwatched, or the file would replay the node
            time.sleep(0.01)
        return os.getpid()


chain = Pipeline("chain")
chain.resource("sign", Folder, default=Folder())
chain.input("n", int, default=0)
chain.input("notes", dict[str, int], default={})


@chain.node
def first(n: int, sign: Folder) -> list[int]:
    time.sleep(0.06)  # slow enough to be saved at once
    return [n, sign("first")]


@chain.node
def second(first: list[int], sign: Folder) -> list[int]:
    return [*first, sign("second")]


@chain.node
def total(notes: dict[str, int]) -> int:
    return sum(notes.values())


if __name__ == "__main__":
    store, name, *edits = sys.argv[1:]
    try:
        with chain.open(name, store=store) as work:
            print("ready", flush=True)
            input()
            for edit in edits:
                print(json.dumps(work.run(json.loads(edit))["second"]), flush=True)
    except LineageError as error:
        sys.exit(f"{type(error).__name__}: {error}")
