"""A turn in Python, a turn through HTTP, and then a crowd."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks import report
from benchmarks.serving.clients import WARM_UP, Load, Scripts, audit, converse, scripts
from benchmarks.serving.servers import OPEN_FILES, SlowModel, served
from lineage.pipelines import travel

_COLUMNS = {
    "turns": "turns",
    "errors": "errors",
    "lost_turns": "lost turns",
    "turns_per_second": "turns/s",
    "p50_ms": "p50 ms",
    "p95_ms": "p95 ms",
    "p99_ms": "p99 ms",
}


def in_python(store: str, said: Scripts) -> dict:
    """As a request does it: the conversation is opened for each turn, in a store that stays open."""
    load = Load()
    with travel.open("warm-up", store=store) as first:
        first.say(WARM_UP)
        for name, texts in said.items():
            for text in texts:
                began = time.perf_counter()
                with travel.open(name, store=store) as chat:
                    chat.say(text).model_dump_json()
                load.latencies.append(time.perf_counter() - began)
    load.seconds = sum(load.latencies)
    return load.summary() | audit(store, said)


def over_http(
    store: str, said: Scripts, servers: int, options: Sequence[str] = (), *, at_once: int | None = None
) -> dict:
    with ExitStack() as cleanup:
        urls = [cleanup.enter_context(served(store, options)) for _ in range(servers)]
        for number, url in enumerate(urls):
            converse([url], {f"warm-up-{number}": [WARM_UP]})
        load = converse(urls, said, at_once=at_once)
    return load.summary() | audit(store, said)


def with_slow_model(store: str, said: Scripts, servers: int, seconds: float) -> dict:
    with SlowModel(seconds) as model:
        result = over_http(store, said, servers, model.options)
    return result | {"model_calls": model.calls, "most_model_calls_at_once": model.most_at_once}


@click.command()
@click.option("--conversations", type=click.IntRange(1), default=200, show_default=True)
@click.option("--servers", type=click.IntRange(1), default=1, show_default=True, help="On one store.")
@click.option("--model-seconds", type=click.FloatRange(0), default=2.0, show_default=True)
@report.out_option
def command(conversations: int, servers: int, model_seconds: float, out: Path) -> None:
    """Hold many conversations at once with `lineage serve`, and look for each turn in the store."""
    said = scripts(conversations)
    # Words of their own, or one conversation's model call would answer for all.
    unshared = {name: [f"{text} ({name})" for text in texts] for name, texts in said.items()}
    trials = {
        "Python, one at a time": lambda store: in_python(store, said),
        "HTTP, one at a time": lambda store: over_http(store, said, servers, at_once=1),
        f"HTTP, {conversations} at once": lambda store: over_http(store, said, servers),
        f"HTTP, {conversations} at once, {model_seconds:g} s a model call": lambda store: with_slow_model(
            store, unshared, servers, model_seconds
        ),
    }
    results = {}
    for label in report.progress(trials, "serving"):
        with tempfile.TemporaryDirectory() as store:
            results[label] = trials[label](store)
    report.table(
        f"Travel conversations of five turns; {servers} server process(es), limited to {OPEN_FILES:,} files",
        ["", *_COLUMNS.values()],
        [[label, *(report.number(row[key]) for key in _COLUMNS)] for label, row in results.items()],
    )
    report.save(out, "serving", results)
    panels = {"Turns per second": "turns_per_second", "95th percentile of a turn, ms": "p95_ms"}
    bars = {title: {label: row[key] for label, row in results.items()} for title, key in panels.items()}
    report.chart(out, "serving", bars)
    if faulty := [label for label, row in results.items() if row["errors"] or row["wrong_conversations"]]:
        raise click.ClickException(f"Errors or wrong conversations in: {'; '.join(faulty)}.")
