"""The chains on each system, with its store on disk.

Each function imports what it needs and returns `start`, which declares the graph and opens the store. That
gives `run`, which takes the changed inputs, brings the whole graph up to date, and reads one result.
"""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import TypedDict

from benchmarks.speed.chains import Link


def with_lineage(chains: list[list[Link]], folder: Path):
    from lineage import Pipeline

    def start():
        pipeline = Pipeline("chains")
        for chain in chains:
            pipeline.input(chain[0].parent, int)
            for link in chain:
                pipeline.node(link.function, name=link.name, inputs={link.parameter: link.parent})
        work = pipeline.open(store=folder)
        return lambda changed, _all, wanted: work.run(changed)[wanted]

    return start


def with_joblib(chains: list[list[Link]], folder: Path):
    from joblib import Memory

    def start():
        memory = Memory(folder, verbose=0)
        cached = {
            function: memory.cache(function) for function in {link.function for c in chains for link in c}
        }

        def run(_changed, inputs, wanted):
            values = dict(inputs)
            for chain in chains:
                for link in chain:
                    values[link.name] = cached[link.function](values[link.parent])
            return values[wanted]

        return run

    return start


def with_langgraph(chains: list[list[Link]], folder: Path):
    from langgraph.cache.sqlite import SqliteCache
    from langgraph.graph import START, StateGraph
    from langgraph.types import CachePolicy

    def start():
        graph = StateGraph(TypedDict("State", {chain[0].parent: int for chain in chains}))
        for chain in chains:
            # One channel for each chain, and nodes that read only it: the cheapest state we found.
            key = chain[0].parent
            reads = TypedDict(key, {key: int})
            for link in chain:
                graph.add_node(
                    link.name,
                    lambda state, key=key, function=link.function: {key: function(state[key])},
                    input_schema=reads,
                    cache_policy=CachePolicy(),
                )
                graph.add_edge(START if link is chain[0] else link.parent, link.name)
        app = graph.compile(cache=SqliteCache(path=str(folder / "cache.sqlite")))
        channels = {chain[-1].name: chain[0].parent for chain in chains}
        return lambda _changed, inputs, wanted: app.invoke(inputs)[channels[wanted]]

    return start


def with_hamilton(chains: list[list[Link]], folder: Path):
    from hamilton import driver
    from hamilton.function_modifiers import parameterize, source

    def start():
        readers = {}
        for chain in chains:
            for link in chain:
                readers.setdefault(link.function, {})[link.name] = {link.parameter: source(link.parent)}
        sys.modules["chains"] = module = ModuleType("chains")
        for number, (function, nodes) in enumerate(readers.items()):
            function.__module__ = module.__name__
            is_wired_by_name = function.__name__ in nodes
            setattr(module, f"f{number}", function if is_wired_by_name else parameterize(**nodes)(function))
        flow = driver.Builder().with_modules(module).with_cache(path=folder).build()
        ends = [chain[-1].name for chain in chains]
        return lambda _changed, inputs, wanted: flow.execute(ends, inputs=inputs)[wanted]

    return start


def import_cocoindex() -> ModuleType:
    os.environ["COCOINDEX_DISABLE_USAGE_TRACKING"] = "1"
    import cocoindex

    return cocoindex


def with_cocoindex(chains: list[list[Link]], folder: Path):
    coco = import_cocoindex()

    def start():
        # A memoised function for each node inside one for each chain: the fastest shape we found.
        cached = {f: coco.fn(memo=True)(f) for f in {link.function for chain in chains for link in chain}}
        given, ends = {}, {}

        @coco.fn(memo=True)
        def whole(number: int, value: int) -> int:
            for link in chains[number]:
                value = cached[link.function](value)
            return value

        @coco.fn
        def every() -> None:
            for number, chain in enumerate(chains):
                ends[chain[-1].name] = whole(number, given[chain[0].parent])

        app = coco.App(coco.AppConfig("chains", coco.Environment(coco.Settings(db_path=folder))), every)

        def run(_changed, inputs, wanted):
            given.update(inputs)
            app.update_blocking()
            return ends[wanted]

        return run

    return start


SYSTEMS = {
    "lineage": with_lineage,
    "joblib": with_joblib,
    "LangGraph": with_langgraph,
    "Hamilton": with_hamilton,
    "CocoIndex": with_cocoindex,
}
