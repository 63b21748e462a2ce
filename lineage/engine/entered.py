"""The code that a node has entered although no name in it leads there, and the classes of its values."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from lineage.codehash import hazards, kinds
from lineage.codehash.locating import WAYS, Locator, is_heap_frozen, mark_of, receivers
from lineage.codehash.trace import BlindSpot, Entered, Trace
from lineage.codehash.tracer import own_functions
from lineage.data.encoding import Tree
from lineage.execution.observing import caches
from lineage.execution.observing.watcher import Observed
from lineage.graph.graph import Node
from lineage.graph.live import LiveCode, digest_of_all
from lineage.graph.structure import Structures

Row = list[Any]
# Made by Python for a dataclass or for annotations, or run by an import: none can be looked up.
_GENERATED = ("__create_fn__", "__annotate", "<module>")


class EnteredCode:
    def __init__(self, structures: Structures, live: LiveCode, *, refreshes: bool = True) -> None:
        self._structures, self._live, self._refreshes = structures, live, refreshes

    def refresh(self, cache: Any) -> None:
        if not self._refreshes:
            return
        live, function = self._live, caches.function_of(cache)
        trace = live.trace(function)

        def digest_of(entered: Entered) -> str:
            if entered in trace.reach.code or _is_generated(entered):
                return ""
            locator = Locator((), {}, live.from_heap)
            found = next(filter(None, (locator.find(way, *entered[:2]) for way in WAYS)), [])
            return self._digest("", found, [live.trace(each) for each in found])

        caches.refresh_code(cache, digest_of_all([trace]), digest_of, trace.reach.caches)

    def own_code(self, node: Node) -> Iterator[Entered]:
        for function in own_functions(self._structures.nodes[node.name].spec.fn):
            yield Entered(str(function.__globals__.get("__name__", "")), function.__code__.co_qualname)

    def rows(self, node: Node, observed: Observed, trees: list[Tree]) -> tuple[list[Row], list[BlindSpot]]:
        """Also adds to `observed` what the hits of its cached helpers stood for."""
        live, reach = self._live, self._structures.traces[node.name].reach
        classes = self._classes(node, _class_names(node, trees))
        rows: list[Row] = [
            ["class", name, live.outline(cls), None]
            for name, cls in classes.items()
            if cls not in reach.classes
        ]
        if not observed.hits and observed.entered <= reach.code:
            return rows, []
        for cache in live.caches(node.name):
            self.refresh(cache)
        covered = set(reach.code).union(*(trace.reach.code for trace in live.resources(node.name).values()))
        locator, own = live.locator(node.name, classes.values()), live.names_of(node.name).get("__name__", "")
        found: dict[tuple[str, str, str, str], list[Any]] = {}
        is_lost = False
        while True:
            for body, filling in [hit for hit in observed.hits if hit[0] in covered]:
                observed.hits.remove((body, filling))
                observed.take_in(filling)
            # Outer functions first, as they cover those that they make.
            left = min(
                observed.entered - covered, key=lambda each: ("<" in each.qualname, each), default=None
            )
            if left is None:
                break
            covered.add(left)
            module = "" if left.module == own else left.module
            for way in () if _is_generated(left) else WAYS:
                if functions := locator.find(way, module, left.qualname):
                    mark = mark_of(functions, left.line) if way == "heap" else ""
                    functions = locator.find(way, module, left.qualname, mark) if mark else functions
                    found[left.qualname, way, module, mark] = functions
                    covered.update(*(live.trace(each).reach.code for each in functions))
                    break
            else:
                is_lost = is_lost or not _is_generated(left)
        spots = [hazards.FROZEN] if is_lost and is_heap_frozen() else []
        groups = self._traces(node, list(found.values()))
        for ((name, way, *place), functions), traces in zip(found.items(), groups, strict=True):
            rows.append(["code", name, self._digest(way, functions, traces), [way, *place]])
            spots += [spot for trace in traces for spot in trace.blind_spots]
        return rows, spots

    def agrees(self, node: Node, rows: list[Row]) -> bool:
        outlines = {name: digest for kind, name, digest, _ in rows if kind == "class"}
        # A module that the node imports itself is not loaded yet, and its file stands for it.
        late = {
            name.rpartition("\n")[2] for kind, name, _, _ in rows if kind == "module"
        } - sys.modules.keys()
        code = [row for row in rows if row[0] == "code" and row[3][1] not in late]
        if not (outlines or code):
            return True
        classes = self._classes(node, set(outlines))
        if any(
            name not in classes or self._live.outline(classes[name]) != outlines[name] for name in outlines
        ):
            return False
        locator = self._live.locator(node.name, classes.values())
        found = [locator.find(way, module, name, mark) for _, name, _, (way, module, mark) in code]
        ways = [row[3][0] for row in code]
        return [row[2] for row in code] == list(map(self._digest, ways, found, self._traces(node, found)))

    def _digest(self, way: str, functions: list[Any], traces: list[Trace]) -> str:
        """The class of a resource or an argument has a row of its own."""
        classes = [cls for each in functions for cls in receivers(each)] if way != "class" else []
        # Of two lambdas that are spelled alike, one may be edited.
        places = {id(each.__code__) for each in functions} if way == "heap" else ()
        return digest_of_all(traces, str(len(places)), *sorted(map(self._live.outline, classes)))

    def _traces(self, node: Node, found: list[list[Any]]) -> list[list[Trace]]:
        groups = self._live.traces(node.name, found)
        for cache in (cache for traces in groups for trace in traces for cache in trace.reach.caches):
            self.refresh(cache)
        return groups

    def _classes(self, node: Node, names: set[str]) -> dict[str, type]:
        """Those of its resources, and those of its arguments that go by these names."""
        named = [wire.source_type.classes.named(name) for name in sorted(names) for wire in node.wires]
        held = self._live.resource_classes(node.name) if node.resources else []
        return {cls.__name__: cls for cls in (*named, *held) if cls and kinds.is_users(cls)}


def _is_generated(entered: Entered) -> bool:
    """Code in no module was made from a string, which counts where it was read."""
    return not entered.module or any(word in entered.qualname for word in _GENERATED)


def _class_names(node: Node, trees: list[Tree]) -> set[str]:
    names = set()
    pending = [tree for wire, tree in zip(node.wires, trees, strict=True) if wire.source_type.classes]
    for tree in pending:  # the loop appends to it
        if type(tree) is list:
            pending += tree
        elif type(tree) is dict:
            for tag, part in tree.items():
                if tag.startswith("$") and type(part) is list and part and type(part[0]) is str:
                    names.add(part[0])
                pending.append(part)
    return names
