"""Datalog programs for hosts: checked once, evaluated on any facts."""

from __future__ import annotations

import os
from pathlib import Path

from lineage.base.document import Place
from lineage.base.textfiles import read_text
from lineage.errors import DefinitionError
from lineage.rules.checker import check
from lineage.rules.engine import Engine
from lineage.rules.parser import MAX_BYTES, parse
from lineage.rules.syntax import Facts, Row


def read_rules(path: Path) -> str:
    return read_text(path, max_bytes=MAX_BYTES, limit="5 MB", error=DefinitionError)


class Rules:
    """A checked Datalog program. A mistake in it is a `DefinitionError` that names `source` and the line."""

    def __init__(self, text: str, *, source: str = "rules") -> None:
        program = parse(text, Place(source, 1))
        check(program)
        self._text = text
        self._engine = Engine(program)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Rules:
        return cls(read_rules(Path(path)), source=os.fspath(path))

    def evaluate(self, facts: Facts) -> dict[str, list[Row]]:
        """The sorted rows of every declared relation, given the rows of those that no rule derives."""
        return self._engine.evaluate(facts, list(self._engine.program.declarations))

    def fingerprint(self) -> str:
        return self._text
