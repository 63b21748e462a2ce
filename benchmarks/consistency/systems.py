"""The same functions on each system, with its cache on disk. `apply` gives the artifacts after a step."""

import shutil
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TypedDict

from benchmarks.consistency.checkout import Checkout, code_of
from benchmarks.consistency.script import State, Step
from benchmarks.consistency.subjects import Subject
from lineage.nodes import Duration, Money


class Lineage:
    def __init__(self, subject: Subject, folder: Path) -> None:
        self.checkout = Checkout(subject, folder)
        self._store = folder / "store"
        self._opened = None
        self._made_a_run: list[bool] = []
        """For each edit that can be undone. One that changes nothing, such as a comment, adds no history."""

    def apply(self, step: Step) -> dict[str, str]:
        checkout, subject = self.checkout, self.checkout.subject
        if checkout.code != step.state.code:
            self.close()
            checkout.load(step.state.code)
            resources = {"model": checkout.fixed["model"]}
            self._opened = checkout.pipeline.open(store=self._store, resources=resources)
        work = self._opened.workspace if subject.slots else self._opened
        before = work.head
        self._edit(work, step)
        if step.kind != "undo":
            self._made_a_run.append(work.head != before)
        head = work.head
        return head["execute_plan"] if subject.slots else {node: head[node] for node in subject.nodes}

    def _edit(self, work, step: Step) -> None:
        slots, inputs = self.checkout.subject.slots, step.state.inputs
        if step.kind == "undo":
            if self._made_a_run.pop():
                work.undo()
        elif step.kind == "pin":
            work.pin(step.name, step.state.pins[step.name])
        elif step.kind == "unpin":
            work.unpin(step.name)
        elif step.kind == "setup" or step.name:
            edits = {step.name: inputs[step.name]} if step.name else inputs
            if slots:
                self._opened.edit({slots[name]: value for name, value in edits.items()})
            else:
                work.run(edits)
        else:
            work.run()

    def close(self) -> None:
        if self._opened:
            self._opened.__exit__(None, None, None)
        self.checkout.close()


class Peer:
    """Handed the whole state on each step, so an undo is the caller's going back to an earlier one.

    `on_code_edit` is what its user does about a change to the code: `nothing`, `clear` the cache, or
    change the `version` of exactly the nodes that reach it.
    """

    def __init__(self, subject: Subject, folder: Path, on_code_edit: str = "nothing") -> None:
        self.checkout = Checkout(subject, folder, versioned=on_code_edit == "version")
        self._on_code_edit = on_code_edit
        self._folder = folder / "cache"

    def apply(self, step: Step) -> dict[str, str]:
        old, new = self.checkout.code, step.state.code
        if old != new:
            self.checkout.load(new)
            sites = zip(self.checkout.subject.sites, old or new, new, strict=True)
            matters = any(site.nodes and was != now for site, was, now in sites)
            self._folder.mkdir(exist_ok=True)
            self.build(clear=matters and self._on_code_edit == "clear")
        return self.run(step.state)

    def build(self, *, clear: bool) -> None:
        raise NotImplementedError

    def run(self, state: State) -> dict[str, str]:
        raise NotImplementedError

    def close(self) -> None:
        self.checkout.close()


class LangGraph(Peer):
    """Node caching, with an input schema for each node so that it is keyed by what it reads alone.

    A pin is a key of the state that the node looks at first: `update_state` would not outlive the next run.
    """

    _cache = None

    def build(self, *, clear: bool) -> None:
        from langgraph.cache.sqlite import SqliteCache
        from langgraph.graph import START, StateGraph
        from langgraph.types import CachePolicy

        checkout, nodes = self.checkout, self.checkout.subject.nodes
        keys = [*checkout.subject.inputs, *nodes, *(f"pin_{node}" for node in nodes)]
        graph = StateGraph(TypedDict("State", dict.fromkeys(keys, object)))
        for node, reads in checkout.reads.items():
            version = (
                code_of(checkout.subject, node, checkout.code) if self._on_code_edit == "version" else ()
            )
            graph.add_node(
                f"make_{node}",
                lambda state, node=node: {node: state[f"pin_{node}"] or checkout.call(node, state)},
                input_schema=TypedDict(node, dict.fromkeys([*reads, f"pin_{node}"], object)),
                # The default key is a pickle, which can differ for equal values.
                cache_policy=CachePolicy(key_func=lambda state, v=version: repr((v, sorted(state.items())))),
            )
            graph.add_edge([f"make_{name}" for name in reads if name in nodes] or START, f"make_{node}")
        self._cache = self._cache or SqliteCache(path=str(self._folder / "cache.sqlite"))
        self._app = graph.compile(cache=self._cache)
        if clear:
            self._app.clear_cache()

    def run(self, state: State) -> dict[str, str]:
        pins = {f"pin_{node}": state.pins.get(node) for node in self.checkout.subject.nodes}
        return self._app.invoke(state.inputs | pins)


class Hamilton(Peer):
    """`with_cache`, with the model ignored, a hash for each of our value types, and pins as `overrides`."""

    def build(self, *, clear: bool) -> None:
        from hamilton import driver
        from hamilton.caching import fingerprinting

        for kind in (Money, Duration):
            fingerprinting.hash_value.register(
                kind, lambda value, *_, **__: fingerprinting.hash_value(repr(value))
            )
        if clear:
            shutil.rmtree(self._folder)
        module = ModuleType(self.checkout.module.__name__)
        vars(module).update(self.checkout.functions)
        builder = driver.Builder().with_modules(module)
        self._flow = builder.with_cache(path=self._folder, ignore=list(self.checkout.fixed)).build()

    def run(self, state: State) -> dict[str, str]:
        nodes, inputs = list(self.checkout.subject.nodes), state.inputs | self.checkout.fixed
        return self._flow.execute(nodes, inputs=inputs, overrides=dict(state.pins))


_CARE = {"nothing": "", "clear": ", cache cleared on code edits", "version": ", nodes versioned by hand"}
SYSTEMS = {"lineage": Lineage} | {
    peer.__name__ + label: partial(peer, on_code_edit=care)
    for peer in (LangGraph, Hamilton)
    for care, label in _CARE.items()
}
MODULES = {"LangGraph": "langgraph.cache.sqlite", "Hamilton": "hamilton"}
EXPRESSES = {
    "source or fact edit": ("yes", "yes", "yes"),
    "pin": ("yes", "by hand: a state key that each node checks", "`overrides`, passed on every run"),
    "a pin whose inputs changed is flagged": ("yes", "no", "no"),
    "undo": ("yes", "earlier state passed again (or a checkpoint)", "earlier state passed again"),
    "edit in a node's own body is noticed": ("yes", "no", "yes"),
    "edit of a constant or helper is noticed": ("yes", "no", "no"),
}
"""For lineage, LangGraph and Hamilton."""
