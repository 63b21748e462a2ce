"""Walking the units that some roots reach, and summing them up."""

from dataclasses import replace
from functools import partial

from lineage.base.hashing import tagged_hash
from lineage.codehash.kinds import descendants
from lineage.codehash.trace import BlindSpot, Reach
from lineage.codehash.units import Unit, Units, Visit, read_whole
from lineage.codehash.watch import Watch

Found = list[tuple[Visit, str]]
"""Visits, each with the file and line of the function that led to it."""


class Walker:
    def __init__(self, units: Units, watch: Watch, machinery: Watch) -> None:
        self._units, self._watch, self._machinery = units, watch, machinery

    def sum_up(
        self, roots: list[Unit], others: frozenset[object]
    ) -> tuple[str, list[Visit], tuple[BlindSpot, ...], Reach]:
        """`others` is what other code that runs beside the roots writes."""
        written, named = self.find_writes(roots)
        digest, found = self.walk(roots, written | others)
        visits, more = [visit for visit, _ in found], {}
        if written:
            # A table that is filled as classes are defined is no state by the time that a node runs.
            while_running, _ = self.find_writes(roots, skips_import=True)
            if while_running != written:
                written = while_running
                more["the registered classes"], found = self.walk(roots, written | others)
        reach = Reach(more, written=written | others)
        reach.hashed = [(visit.name, visit.touched) for visit, _ in found if visit.touched and visit.label]
        beyond = self._extras(found, reach)
        for visit, _ in (*found, *beyond):
            reach.functions += [visit.function] if visit.function else []
            reach.classes.update([visit.cls] if visit.cls else ())
            reach.caches += visit.caches
        unhashed = [spot for spot in _spots(beyond, named) if not spot.label.startswith("state ")]
        return digest, visits, tuple(dict.fromkeys([*_spots(found, named), *unhashed])), reach

    def _extras(self, found: Found, reach: Reach) -> Found:
        extras = [extra for visit, _ in found for extra in visit.extras]
        # Also in a method that no code names, since a name can be computed.
        lists_subclasses = any("__subclasses__" in visit.attributes for visit, _ in found)
        for cls in [visit.cls for visit, _ in found if visit.cls] if lists_subclasses else ():
            self._watch.probe((id(cls), "subclasses"), partial(descendants, cls), below := descendants(cls))
            extras.append((f"the subclasses of {cls.__name__}", Unit(read_whole, (below, cls.__name__), "")))
        known: set[Unit] = set()
        beyond: Found = []
        for label, unit in extras:  # the loop appends to it
            if unit not in known:
                known.add(unit)
                text, more = self.walk([unit], reach.written | self.all_writes([unit]))
                reach.more[label] = tagged_hash("part", reach.more.get(label, ""), text)
                beyond += more
                extras += [extra for visit, _ in more for extra in visit.extras]
        return beyond

    def walk(
        self, roots: list[Unit], written: frozenset[object], *, enters_functions: bool = True
    ) -> tuple[str, Found]:
        """The digest of all that the roots link to."""
        order = {unit: index for index, unit in enumerate(roots)}
        pending = [(unit, "") for unit in roots]
        found: Found = []
        texts: list[str] = []
        for unit, where in pending:  # the loop appends to it
            visit = self._units.visit(unit, written)
            if visit.function and not enters_functions:
                continue
            found.append((visit, where := visit.where or where))
            numbers = ""
            for linked in visit.links:
                if linked not in order:
                    order[linked] = len(order)
                    pending.append((linked, where))
                numbers += f"{order[linked]},"
            texts += (visit.text, numbers)
            if not visit.watched:
                visit.watched = True
                for watch, *arguments in visit.watches:
                    watch(self._machinery if visit.is_machinery else self._watch, *arguments)
        return tagged_hash("code", *texts), found

    def all_writes(self, roots: list[Unit]) -> frozenset[object]:
        """What any method may write once the classes are defined."""
        return self.find_writes(roots, all_run=True, skips_import=True)[0]

    def find_writes(
        self, roots: list[Unit], *, all_run: bool = False, skips_import: bool = False
    ) -> tuple[frozenset[object], set[str]]:
        """What the code that can run writes, and the attributes it names. A method runs only if named."""
        written: list[object] = []
        named: set[str] = set()
        seen, pending = set(roots), list(roots)
        waiting: dict[Unit, set[str]] = {}
        while pending:
            visit = self._units.visit(pending.pop())
            written += visit.writes
            named |= visit.attributes
            for unit in (*visit.links, *visit.leads):
                if skips_import and unit in visit.at_import:
                    continue
                if unit in visit.methods and not all_run:
                    waiting.setdefault(unit, set()).add(visit.methods[unit])
                elif unit not in seen:
                    seen.add(unit)
                    pending.append(unit)
            if waiting and not pending:
                pending = [unit for unit, names in waiting.items() if unit not in seen and names & named]
                seen.update(pending)
        return frozenset(written), named


def _spots(found: Found, named: set[str]) -> tuple[BlindSpot, ...]:
    return tuple(
        replace(spot, where=where)
        for visit, where in found
        if visit.spots or visit.spots_if_named
        for spot in (*visit.spots, *(spot for name, spot in visit.spots_if_named if name in named))
    )
