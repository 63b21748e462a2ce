"""The time that saving adds to a model call, with a store in a folder. No request is sent."""

import statistics
import tempfile
import time

from lineage import Pipeline
from lineage.execution.prices import Tariff, Tokens, checked_price
from lineage.model.exchange import ChatCall, ChatReply, ChatRequest

TARGET_MS = 1.0
TARIFFS = {
    "a given price": Tariff("stand-in", price=checked_price((1, 1))),
    "a price from the tables": Tariff("gpt-4o-mini"),
}


def timed(tariff: str, calls: int) -> dict[str, dict[str, float]]:
    """Milliseconds for a call with a prompt and a reply of 1 KB each, when it is new and when saved."""
    pipeline = Pipeline("overhead")
    pipeline.input("turn", int)

    @pipeline.node
    def times(turn: int) -> list[float]:
        taken = []
        for number in range(calls):
            request = ChatRequest([{"role": "user", "content": f"{number:09} " * 100}])
            start = time.perf_counter()
            with ChatCall(TARIFFS[tariff], {"name": "model"}, request) as call:
                if call.earlier() is None:
                    call.begin()
                    call.finish(ChatReply("a reply.. " * 100, Tokens(250 + number, 250)))
            taken.append((time.perf_counter() - start) * 1000)
        return taken

    results = {}
    with tempfile.TemporaryDirectory() as folder, pipeline.open(store=folder) as work:
        for turn, (name, paid) in enumerate({"look up and store": calls, "look up and find": 0}.items()):
            run = work.run({"turn": turn})
            if run.usage.calls != paid:
                raise RuntimeError(f"{name}: {run.usage.calls} calls were paid for, not {paid}.")
            taken = run["times"]
            results[name] = {"median": statistics.median(taken), "p95": statistics.quantiles(taken, n=20)[-1]}
    return results
