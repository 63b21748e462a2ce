"""Steps of one measure, with whichever lineage this Python has: `MEASURE STORE`.

Each line of its input is the JSON arguments of a step, and is answered with the step's CPU seconds.
It uses only what the first release had, and imports nothing from the benchmarks.
"""

import json
import os
import sys
import time
from pathlib import Path

from lineage import Pipeline


def listened(store: str):
    sys.path.insert(0, str(Path(__file__).parent))
    from chains import pipeline

    events = []
    work = pipeline.open(store=store, on_event=events.append)

    def edit(value: int) -> None:
        events.clear()
        result = work.run({"in0": value})["n0_9"]
        if result != value + 10 or len(events) < int(os.environ["NODES"]) + 10:
            raise SystemExit(f"An edit gave {result}, with {len(events)} events.")

    return edit


def talked(store: str):
    from lineage.pipelines import travel

    travel.open("keeps the store open", store=store)

    def converse(name: str, texts: list[str]) -> None:
        for text in texts:
            with travel.open(name, store=store) as chat:
                chat.say(text).model_dump_json()

    return converse


def chunks(note: str) -> list[str]:
    return note.split("\n\n")


def chunk(chunks: dict[str, list[str]]) -> dict[str, str]:
    return {f"{name}#{at}": text for name, each in chunks.items() for at, text in enumerate(each)}


def vector(chunk: str) -> list[float]:
    return [len(chunk) / 100, chunk.count(" ") / 10, chunk.count("e") / 10, chunk.count("a") / 10]


def indexed(store: str):
    def run(notes: str, executions: int) -> None:
        index = Pipeline("index")
        index.files("note", notes, "*.md")
        index.node(chunks, each="note")
        index.node(chunk)
        index.node(vector, each="chunk")
        with index.open(store=store) as work:
            if (executed := len(work.run().executed)) != executions:
                raise SystemExit(f"There were {executed} executions, not {executions}.")

    return run


if __name__ == "__main__":
    step = {"listened": listened, "talked": talked, "indexed": indexed}[sys.argv[1]](sys.argv[2])
    for line in sys.stdin:
        began = time.process_time()
        step(*json.loads(line))
        print(time.process_time() - began, flush=True)
