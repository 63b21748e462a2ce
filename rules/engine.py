"""Evaluates a checked program. The only module that touches pyrewire."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import TypeVar

from lineage.errors import InputError, suggest
from lineage.rules.lowering import UNIT, lower, seed_of
from lineage.rules.syntax import (
    INT_MAX,
    INT_MIN,
    Aggregate,
    Arithmetic,
    Constant,
    Declaration,
    Facts,
    Program,
    Row,
    reads,
    recursive_atoms,
)

T = TypeVar("T")
Numbers = tuple[int, ...]

# pyrewire stops recursing after this many rounds, and says nothing. Each round adds at least one row.
MAX_RECURSIVE_ROWS = 32_767
_MOST_ANSWERS, _MOST_ROWS_KEPT = 256, 256


class Engine:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.derived = tuple(dict.fromkeys(rule.head.relation for rule in program.rules if rule.body))
        self._lowered = lower(program)
        dependencies = reads(program.rules)
        self._recursive = {
            r.head.relation: r.place for r in program.rules if recursive_atoms(r, dependencies)
        }
        self._answers: dict[object, dict[str, set[Numbers]]] = {}
        self._stated: dict[str, list[Row]] = {}
        for rule in program.rules:
            if not rule.body:
                row = tuple(term for term in rule.head.terms if isinstance(term, str | int))
                self._stated.setdefault(rule.head.relation, []).append(row)

    def evaluate(self, facts: Facts, wanted: Sequence[str]) -> dict[str, list[Row]]:
        """The sorted rows of each wanted relation."""
        types = {name: self._declaration(name).types for name in wanted}
        given = self.given(facts)
        symbols = dict(self._lowered.symbols)
        inserts: dict[str, list[Numbers]] = {UNIT: [(0,)]}
        for name, rows in given.items():
            inserts[seed_of(name) if name in self.derived else name] = [
                tuple(symbols.setdefault(v, len(symbols)) if isinstance(v, str) else v for v in row)
                for row in rows
            ]
        asked = [name for name in self.derived if name in types or name in self._recursive]
        found = self._derive(inserts, asked) if asked else {}
        self._check_finished(found)
        texts = list(symbols)
        results = {name: given.get(name, []) for name in wanted}
        for name in found.keys() & types.keys():
            results[name] = sorted(
                tuple(texts[v] if kind == "symbol" else v for v, kind in zip(row, types[name], strict=True))
                for row in found[name]
            )
        return results

    def given(self, facts: Facts) -> dict[str, list[Row]]:
        """The caller's facts and the program's own: checked, sorted, and each only once."""
        given = {name: set(rows) for name, rows in self._stated.items()}
        for name, rows in facts.items():
            declaration = self._declaration(name)
            if name in self.derived:
                raise InputError(f"{name!r} is derived by the rules, so it takes no facts.")
            given.setdefault(name, set()).update(_checked(row, declaration) for row in rows)
        return {name: sorted(rows) for name, rows in given.items()}

    def _declaration(self, name: str) -> Declaration:
        declarations = self.program.declarations
        if name not in declarations:
            raise InputError(f"The rules have no relation {name!r}.{suggest(name, declarations)}")
        return declarations[name]

    def _derive(self, inserts: Mapping[str, list[Numbers]], asked: Sequence[str]) -> dict[str, set[Numbers]]:
        """Symbols are numbered as they come, so facts that differ only in their words share one answer."""
        read = {name: rows for name, rows in inserts.items() if name in self._lowered.names}
        key = tuple(asked), *((name, *rows) for name, rows in read.items())
        if (found := self._answers.get(key)) is None:
            found = _away_from_signals(lambda: self._run(read, asked))
            if sum(map(len, (*read.values(), *found.values()))) <= _MOST_ROWS_KEPT:
                if len(self._answers) >= _MOST_ANSWERS:
                    self._answers = {}
                self._answers[key] = found
        return found

    def _run(self, inserts: Mapping[str, list[Numbers]], asked: Sequence[str]) -> dict[str, set[Numbers]]:
        import pyrewire

        names = self._lowered.names
        try:
            # A fresh session each time: incremental steps lose retractions.
            with pyrewire.EasySession(self._lowered.text) as session:
                for name, rows in inserts.items():
                    for row in rows:
                        session.insert(names[name], row)
                return {name: set(session.snapshot(names[name])) for name in asked}  # type: ignore[arg-type]
        except pyrewire.WirelogError as error:
            raise InputError(self._failure(error)) from error

    def _failure(self, error: Exception) -> str:
        places = [
            str(rule.place)
            for rule in self.program.rules
            if any(isinstance(t, Arithmetic | Aggregate) for c in (rule.head, *rule.body) for t in c.terms)
        ]
        if not places:
            return f"The rules could not be evaluated: {error}."
        where = ", ".join(dict.fromkeys(places))
        return f"{where}: with these facts, a calculation divides by zero or does not fit in 64 bits."

    def _check_finished(self, found: Mapping[str, set[Numbers]]) -> None:
        sizes = {name: len(found.get(name, ())) for name in self._recursive}
        if sum(sizes.values()) > MAX_RECURSIVE_ROWS:
            name = max(sizes, key=sizes.__getitem__)
            limit = f"the limit of {MAX_RECURSIVE_ROWS:,} rows for recursive rules"
            raise InputError(f"{self._recursive[name]}: with these facts, {name!r} grows past {limit}.")


def _checked(values: Iterable[Constant], declaration: Declaration) -> Row:
    if not isinstance(values, tuple | list) or len(values) != len(declaration.types):
        raise InputError(f"{values!r} is not a row of {declaration}: give a tuple with one value a column.")
    for value, column, kind in zip(values, declaration.columns, declaration.types, strict=True):
        if kind == "symbol" and not isinstance(value, str):
            raise InputError(f"{column!r} of {declaration.name!r} takes text, not {type(value).__name__}.")
        if kind == "int64" and (type(value) is not int or not INT_MIN <= value <= INT_MAX):
            raise InputError(f"{column!r} of {declaration.name!r} takes a whole number that fits in 64 bits.")
    return tuple(values)


def _away_from_signals(work: Callable[[], T]) -> T:
    """Run `work` off the main thread: a KeyboardInterrupt inside pyrewire's callback loses a row."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="lineage-rules", daemon=True).start()
    return future.result()
