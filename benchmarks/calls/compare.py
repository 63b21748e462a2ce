"""What an agent of twenty calls pays after a kill or a change. Every run is a process of its own."""

import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import click

from benchmarks import report
from benchmarks._agent import PAGES, Server, Task, World, processes
from benchmarks.calls import overhead
from benchmarks.calls.systems import CHANGED_PAGE, CODE, KILL, PROMPT, TOOL, on_dbos, on_langgraph, on_lineage

SYSTEMS = {
    "lineage": on_lineage,
    "LangGraph, time travel": partial(on_langgraph, forks=True),
    "LangGraph, node cache": partial(on_langgraph, forks=False),
    "DBOS, fork": partial(on_dbos, forks=True),
    "DBOS, new workflow": partial(on_dbos, forks=False),
}
KILLED_CALL = 10


def shouted(answer: str) -> str:
    return answer.upper()


CHANGES = {
    KILL: Task(),
    CODE: Task(finish=shouted),
    TOOL: Task(pages=(*PAGES[: CHANGED_PAGE - 1], "A new text.", *PAGES[CHANGED_PAGE:])),
    PROMPT: Task(prompt="Read every page, and list what is wrong."),
}


def _answer(system: str, world: World, task: Task, change: str | None) -> None:
    (world.folder / "answer").write_text(SYSTEMS[system](world, task, change))


def _run(server: Server, system: str, task: Task, change: str | None, *, is_killed: bool = False) -> dict:
    world, context = server.world, processes("langgraph.graph", "langgraph.checkpoint.sqlite", "dbos")
    process = context.Process(target=_answer, args=(system, world, task, change))
    server.on_call = lambda number: is_killed and number == KILLED_CALL and process.kill()
    process.start()
    process.join(120)
    process.kill()
    process.join()
    if not is_killed and (process.exitcode or (world.folder / "answer").read_text() != task.expected()):
        raise click.ClickException(f"{system} did not give the right answer ({change or 'first run'}).")
    counts = Counter(line.what for line in world.take_log())
    return {"calls": counts["asked"], "tools": counts["returned"]}


def trial(system: str, change: str) -> dict:
    """The model calls and tool runs that it takes to get the right answer after the change."""
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        _run(server, system, Task(), None, is_killed=change == KILL)
        return _run(server, system, CHANGES[change], change)


@click.command()
@report.out_option
def command(out: Path) -> None:
    """Count the calls paid after a kill or a change, beside LangGraph and DBOS, and time a saved call."""
    times = {tariff: overhead.timed(tariff, 1000) for tariff in overhead.TARIFFS}
    rows = [
        [f"{name}, with {tariff}", *map(report.number, figures.values())]
        for tariff, each in times.items()
        for name, figures in each.items()
    ]
    report.table(f"Milliseconds a call (target: {overhead.TARGET_MS:g})", ["", "median", "p95"], rows)
    paid = {
        system: {change: trial(system, change) for change in CHANGES}
        for system in report.progress(SYSTEMS, "calls")
    }
    rows = [
        [system, *(f"{cell['calls']} ({cell['tools']})" for cell in cells.values())]
        for system, cells in paid.items()
    ]
    report.table("Model calls paid (and tool runs)", ["after", *CHANGES], rows)
    report.save(out, "calls", {"paid": paid, "milliseconds": times})
    panels = {
        f"Calls paid after: {change}": {system: paid[system][change]["calls"] for system in SYSTEMS}
        for change in CHANGES
    }
    report.chart(out, "calls", panels)
