"""Pipelines over a log: an input stored by entry, as a hash chain, so one more costs the same at any length.

Not public: `Dialogue` is built on it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lineage.engine.edits import Append, Planned, Replace, Reread
from lineage.engine.lognodes import length_of
from lineage.graph.declarations import InputSpec, NodeSpec
from lineage.pipeline import Pipeline
from lineage.run import Run, view_of

__all__ = ["Append", "LogPipeline", "Planned", "Replace", "Reread", "log_length"]


class LogPipeline(Pipeline):
    _first_run_can_be_undone = True

    def log(self, name: str, entry_type: Any) -> None:
        self._definition.add(InputSpec(name, entry_type, is_log=True))

    def read_each(
        self, fn: Callable[..., Any], *, log: str, entry: str, only: type | None = None, **options: Any
    ) -> None:
        """One item for each entry of the class `only`. A reading is kept, as a conflict, until `Reread`."""
        spec = NodeSpec.from_options(fn, options, None)
        self._definition.add(replace(spec, shape="log_reader", over=log, each=entry, only=only))

    def fold(self, fn: Callable[..., Any], *, over: str, **options: Any) -> None:
        """Calls `fn(state, entry, reading, position, ...)` for each entry past the unchanged prefix."""
        self._definition.add(replace(NodeSpec.from_options(fn, options, None), shape="fold", over=over))

    def gloss(self, terms: dict[str, str]) -> None:
        """Have `why` put the wiring in the words that the pipeline's users know. Replaced in this order."""
        self._definition.declared.glossary.update(terms)

    def pure_node(self, fn: Callable[..., Any], **options: Any) -> None:
        """A quick node with no outside effect, which a preview computes in order to see past it."""
        self._definition.add(replace(NodeSpec.from_options(fn, options, None), pure=True))


def log_length(run: Run | None, name: str) -> int:
    """How many entries a log has, or how many readings its reader."""
    return length_of(view_of(run).state, name) if run else 0
