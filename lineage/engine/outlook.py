"""What changes to code and files have put out of date, before anything runs."""

from __future__ import annotations

from typing import NamedTuple

from lineage.engine.preview import Preview, preview
from lineage.engine.requests import Edit, Request, Resume
from lineage.engine.setup import Setup
from lineage.graph.structure import Program
from lineage.store.journal import Journal
from lineage.store.store import Store


class Outlook(NamedTuple):
    preview: Preview
    files: list[str]
    """The inputs whose files have changed. Only `run` reads them again."""


def outlook(program: Program, store: Store, name: str) -> Outlook:
    """Volatile nodes are not out of date, so this foresees a resume where it can."""

    def journal() -> Journal:
        return Journal(store, name, program.graph.name)

    def digests(request: Request) -> dict[str, str | None]:
        draft = Setup(program, journal(), request, saves=False).draft
        records = {source.spec.name: draft.get(source.spec.name) for source in program.graph.files}
        return {source: record and record.digest for source, record in records.items()}

    old, new = (digests(request) if program.graph.files else {} for request in (Resume(), Edit(None)))
    files = [source for source in new if new[source] != old[source]]
    return Outlook(preview(program, journal(), Edit(None) if files else Resume()), files)
