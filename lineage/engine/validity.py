"""What a result depends on beyond its key, and whether that is still as it was.

A result's `seen` is a list of rows: a kind, a name, a digest, and a detail that helps to check it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

from lineage.codehash import Tracer, hazards
from lineage.codehash.locating import files_imported_by
from lineage.codehash.origins import project_folder
from lineage.codehash.trace import BlindSpot, Entered
from lineage.data.encoding import Tree, to_json
from lineage.engine.entered import EnteredCode, Row
from lineage.execution.observing import caches, sources
from lineage.execution.observing.watcher import BLIND, UNSURE, Observed, current_watcher
from lineage.graph.graph import Node
from lineage.graph.live import LiveCode, digest_of_all, trace_node
from lineage.graph.structure import Program
from lineage.store.artifacts import Artifacts, item_names
from lineage.store.index import index_of
from lineage.store.records import MADE, PINNED, PROJECT, WATCHED, Base, Cost, Record, hidden_name
from lineage.store.state import Draft, Records
from lineage.store.store import Damaged

_WATCHED = hidden_name(WATCHED, "")
_ADVICE = "Pass in what it needs as an input, or mark the node volatile=True."


class Validity:
    """For one request."""

    def __init__(self, program: Program, artifacts: Artifacts) -> None:
        self._program, self._artifacts = program, artifacts
        self._structures = structures = program.structures
        self._live = live = structures.live(program.resources)
        self._code = EnteredCode(structures, live)
        self._verdicts: dict[tuple[str, str], bool] = {}
        self._since: tuple[Tracer, LiveCode] | None = None
        for cache in dict.fromkeys([*structures.caches, *caches.known()]):
            self._code.refresh(cache)
        caches.refresh()
        for users in program.graph.users.values() if live.has_resources else ():
            for node in users:
                structures.alarm.check(node, self._known_spots(node))
                for cache in live.caches(node.name):
                    self._code.refresh(cache)

    def observes(self, node: Node) -> bool:
        """lineage's own steps read nothing but their inputs."""
        spec = node.spec
        is_own = (
            spec.pure or spec.shape == "log_reader" or not self._structures.traces[node.name].reach.functions
        )
        return spec.observe and not is_own

    def holds(self, node: Node, cost: Cost | None) -> bool:
        if cost is None or cost.seen is None or node.spec.volatile:
            return True
        if not cost.seen:
            return not self._parts(node.name, self._live)
        if (key := (node.name, cost.seen)) not in self._verdicts:
            try:
                self._verdicts[key] = self._agree(node, self._rows(cost.seen))
            except (Damaged, LookupError, TypeError, ValueError):  # the node simply runs again
                self._verdicts[key] = False
        return self._verdicts[key]

    def forget(self) -> None:
        """A node has run, and may have written what another has read."""
        self._verdicts.clear()

    def watched(self, records: Records) -> list[Node]:
        record, nodes = records.get(_WATCHED), self._program.graph.nodes
        return [nodes[name] for name in (record.extra if record else ()) if name in nodes]

    def outdated(self, records: Records) -> Iterator[Node]:
        costs = {node: list(_costs(records, node)) for node in self.watched(records)}
        self._artifacts.prefetch_blobs({cost.seen for each in costs.values() for cost in each if cost.seen})
        return (node for node, each in costs.items() if not all(self.holds(node, cost) for cost in each))

    def list_watched(self, draft: Draft, resolved: Iterable[Node]) -> None:
        names = {node.name for node in self.watched(draft)}
        for node in resolved:
            is_watched = not node.spec.volatile and any(cost.seen for cost in _costs(draft, node))
            (names.add if is_watched else names.discard)(node.name)
        draft.put(_WATCHED, Record(WATCHED, extra=sorted(names)) if names else None)

    def record(
        self, node: Node, observed: Observed | None, trees: list[Tree], base: Base | None
    ) -> tuple[str, bool]:
        """An execution's `seen`, and whether its result is private. In a strict pipeline it may raise."""
        rows: list[Row] = [["part", *part, None] for part in self._parts(node.name, self._live).items()]
        spots = self._known_spots(node)
        if observed is not None:
            code, found = self._code.rows(node, observed, trees)
            spots += found
            rows += code + self._read_rows(node, observed, spots)
        if spots:
            self._structures.alarm.check(node, spots)
            rows += [[BLIND, label, "", None] for label in dict.fromkeys(spot.label for spot in spots)]
        if base and base.seen:  # its words were made from all that its base had read
            own = {(kind, name) for kind, name, *_ in rows}
            rows += [row for row in self._rows(base.seen) if (row[0], row[1]) not in own]
        return self._store(rows), any(spot.private for spot in spots)

    def doubted(self, cost: Cost) -> Cost:
        rows = [*self._rows(cost.seen or ""), [UNSURE, "its code or data changed while it ran", "", None]]
        return cost._replace(seen=self._store(rows))

    def has_moved(self) -> bool:
        """Whether anything that was hashed for this run has since been rebound or mutated."""
        if self._since and not any(each.changed(machinery=False) for each in self._since):
            return True
        if self._since or self._structures.outdated(machinery=False) or self._live.changed(machinery=False):
            structures = self._structures
            self._since = Tracer(), LiveCode(structures.nodes, structures.traces, self._program.resources)
        return self._since is not None

    def is_still_true(self, node: Node, cost: Cost) -> bool:
        """After `has_moved`: whether the hashes of this result are those of the code as it is now."""
        assert self._since is not None
        tracer, live = self._since
        now, then = trace_node(tracer, self._structures.nodes[node.name]), self._structures.traces[node.name]
        if any(spot.label.startswith(hazards.SHARED_STATE) for spot in then.blind_spots):
            return True  # another node is meant to write what it reads, and would not run again with it
        rows = self._rows(cost.seen or "")
        return (
            (now.digest, now.reach.more) == (then.digest, then.reach.more)
            and self._parts(node.name, live) == self._parts(node.name, self._live)
            and EnteredCode(self._structures, live, refreshes=False).agrees(node, rows)
        )

    def tell_outer_node(self, records: Records) -> None:
        """A node that runs this pipeline depends on all that its nodes do, also those that were reused."""
        if (outer := current_watcher.get()) is None:
            return
        watcher = Observed()
        for node in self._program.graph.nodes.values():
            own = str(self._live.names_of(node.name).get("__name__", ""))
            watcher.entered.update(self._code.own_code(node))
            for seen in {cost.seen for cost in _costs(records, node) if cost.seen}:
                for kind, name, digest, detail in self._rows(seen):
                    if kind == "code":
                        watcher.entered.add(Entered(detail[1] or own, name))
                    elif kind not in ("part", "class"):
                        if kind == "module":
                            watcher.entered.add(Entered(name.rpartition("\n")[2], "<module>"))
                        watcher.take_in([[(kind, self._here(node, kind, name), digest)], (), (), ()])
        for observed in (outer, *caches.being_filled(sys._getframe())):
            observed.take_in(watcher.rows())

    def _known_spots(self, node: Node) -> list[BlindSpot]:
        traces = (self._structures.traces[node.name], *self._live.resources(node.name).values())
        return [spot for trace in traces for spot in trace.blind_spots]

    def _parts(self, name: str, live: LiveCode) -> dict[str, str]:
        parts = self._structures.traces[name].reach.more
        if live.has_resources:
            parts = parts | {label: digest_of_all([trace]) for label, trace in live.resources(name).items()}
        return parts

    def _read_rows(self, node: Node, observed: Observed, spots: list[BlindSpot]) -> list[Row]:
        if not observed.reads:
            return []
        reads = sorted(observed.reads.copy().items())
        if late := [name.rpartition("\n") for (kind, name), _ in reads if kind == "module"]:
            # Before such a module is imported again, only files can say whether what it uses has changed.
            entered = {each.module for each in observed.entered.copy()}
            files = [file for file, _, module in late if module in entered]
            imported = files_imported_by(files) if files else []
            unused = {f"{file}\n{module}" for file, _, module in late if file not in (*files, *imported)}
            reads = [read for read in reads if read[0][1] not in unused]
            imported = [file for file in imported if all(file != each[0] for each in late)]
            reads += [(("file", file), sources.DIGESTS["file"](file)) for file in imported]
        folder, rows = self._folder(node), []
        for (kind, name), digest in reads:
            if kind == BLIND:
                spots.append(BlindSpot(name, _ADVICE, private=False))
            else:
                stamp = sources.stamp_of(name, digest) if kind == "file" else None
                if kind in sources.PATHS and folder and f"{name}{os.sep}".startswith(folder + os.sep):
                    name = PROJECT + name[len(folder) :]
                rows.append([kind, name, digest, stamp])
        return rows

    def _agree(self, node: Node, rows: list[Row]) -> bool:
        parts = {name: digest for kind, name, digest, _ in rows if kind == "part"}
        if parts != self._parts(node.name, self._live) or not self._code.agrees(node, rows):
            return False
        for kind, name, digest, stamp in rows:
            if kind in sources.DIGESTS:
                place = self._here(node, kind, name)
                if stamp:
                    sources.remember(place, stamp, digest)
                if sources.DIGESTS[kind](place) != digest:
                    return False
            elif kind == UNSURE or (kind == "cache" and digest not in caches.contents(name)):
                return False
        return True

    def _here(self, node: Node, kind: str, name: str) -> str:
        """A path inside the project is kept from its root, so that the project can move."""
        is_inside = kind in sources.PATHS and name.startswith(PROJECT)
        return self._folder(node) + name.removeprefix(PROJECT) if is_inside else name

    def _folder(self, node: Node) -> str:
        return project_folder(self._live.names_of(node.name))

    def _rows(self, seen: str) -> list[Row]:
        return list(self._artifacts.load(seen, "what a node has read")) if seen else []

    def _store(self, rows: list[Row]) -> str:
        return self._artifacts.add(to_json(rows), rows) if rows else ""


def _costs(records: Records, node: Node) -> Iterator[Cost]:
    record = records.get(node.name)
    items: Iterable[str] = ()
    if node.spec.shape == "fan_out":
        index = index_of(records, node.name, record)
        items = index.extra if index else item_names(node.name, record)
        if index and index.cost:
            yield index.cost
    for each in (record, *map(records.get, items)):
        if each and each.kind in (MADE, PINNED) and each.cost:
            yield each.cost
