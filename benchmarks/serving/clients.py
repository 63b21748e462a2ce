"""The callers. They know only URLs and a store, so any number of servers may stand behind them."""

import json
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from threading import Barrier
from urllib.parse import urlsplit

from lineage.pipelines import travel

Scripts = Mapping[str, Sequence[str]]
WARM_UP = "Oslo with family, museums matter most, 12 nights, 77 dollars"
_CITIES = ("Tokyo", "Lisbon", "Paris", "Rome", "Osaka", "Seoul", "London")


def scripts(count: int, prefix: str = "caller") -> Scripts:
    """Five turns for each workspace. The budgets differ, so no two conversations can share a plan."""
    return {
        f"{prefix}-{number}": [
            f"I want to go to {_CITIES[number % len(_CITIES)]}",
            "with friends, and food matters most",
            f"{2 + number % 9} nights",
            f"{1000 + number} dollars per person",
            f"make the budget {5000 + number} dollars",
        ]
        for number in range(count)
    }


@dataclass
class Load:
    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    """Of the turns that were answered, in seconds."""
    errors: list[str] = field(default_factory=list)

    def summary(self) -> dict:
        cuts = statistics.quantiles(self.latencies, n=100, method="inclusive") if self.latencies[1:] else None
        return {
            "turns": len(self.latencies) + len(self.errors),
            "errors": len(self.errors),
            "first_errors": self.errors[:5],
            "turns_per_second": len(self.latencies) / self.seconds,
            **{f"p{rank}_ms": cuts and cuts[rank - 1] * 1000 for rank in (50, 95, 99)},
        }


def converse(urls: Sequence[str], said: Scripts, *, at_once: int | None = None) -> Load:
    """Hold the conversations, with no pause and no retry. Each turn goes to the next server in `urls`."""
    load, width = Load(), min(at_once or len(said), len(said))
    start = Barrier(width)

    def hold(number: int, name: str) -> None:
        with ExitStack() as cleanup:
            servers = [HTTPConnection(urlsplit(url).netloc, timeout=120) for url in urls]
            for server in servers:
                cleanup.enter_context(closing(server))
            if number < width:
                start.wait()
            for turn, text in enumerate(said[name]):
                if len(servers) > 1:  # a server drops a connection that has been idle for some seconds
                    servers[(number + turn) % len(servers)].close()
                _say(servers[(number + turn) % len(servers)], name, turn, text, load)

    began = time.perf_counter()
    with ThreadPoolExecutor(width) as pool:
        list(pool.map(hold, range(len(said)), said))
    load.seconds = time.perf_counter() - began
    return load


def _say(server: HTTPConnection, name: str, turn: int, text: str, load: Load) -> None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"{name}-{turn}"}
    began = time.perf_counter()
    try:
        server.request("POST", f"/api/workspaces/{name}/say", json.dumps({"text": text}).encode(), headers)
        response = server.getresponse()
        body = response.read()
    except (OSError, HTTPException) as error:
        server.close()
        load.errors.append(f"{name}: {error!r}")
        return
    if response.status == 200:
        load.latencies.append(time.perf_counter() - began)
    else:
        load.errors.append(f"{name}: {response.status} {body[-200:].decode(errors='replace')}")


def audit(store: str, said: Scripts) -> dict[str, int]:
    """What the store holds, against what was said. A conversation is wrong unless it is exactly that."""
    lost = wrong = 0
    for name, texts in said.items():
        with travel.open(name, store=store) as chat:
            kept = [turn.text for turn in chat.turns]
            lost += sum(text not in kept for text in texts)
            wrong += kept != list(texts) or bool(chat.workspace.verify())
    return {"lost_turns": lost, "wrong_conversations": wrong}
