"""Pipelines over a log: an input stored by entry, as a hash chain, so one more costs the same at any length.

Not public: `Dialogue` is built on it. These are functions so that `dialogue.pipeline` offers nothing more
than any other pipeline.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lineage.engine.requests import Planned as Planned
from lineage.engine.shapes.log import Put as Put
from lineage.engine.shapes.log import length_of as length_of
from lineage.graph.declarations import InputSpec, NodeSpec
from lineage.pipeline import Pipeline, definition_of


class LogPipeline(Pipeline):
    _first_run_can_be_undone = True


def add_log(pipeline: Pipeline, name: str, entry_type: Any) -> None:
    definition_of(pipeline).add(InputSpec(name, entry_type, is_log=True))


def add_reader(
    pipeline: Pipeline, fn: Callable[..., Any], *, log: str, entry: str, only: type, **options: Any
) -> None:
    """One item for each entry of the class `only`. A reading is kept, as a conflict, until it is reread."""
    spec = NodeSpec.from_options(fn, options, None)
    definition_of(pipeline).add(replace(spec, shape="log_reader", over=log, each=entry, only=only))


def add_fold(
    pipeline: Pipeline,
    fn: Callable[..., Any],
    *,
    over: str,
    scoped: tuple[str | None, list[str]] | None = None,
    **options: Any,
) -> None:
    """Calls `fn(state, entry, reading, position, ...)` for each entry past the unchanged prefix."""
    spec = NodeSpec.from_options(fn, options, None)
    definition_of(pipeline).add(replace(spec, shape="fold", over=over, scoped=scoped))


def add_joined(pipeline: Pipeline, fn: Callable[..., Any], **options: Any) -> None:
    """The dicts that the steps of a fold have in one field, as one. `fn` only declares the types."""
    definition_of(pipeline).add(replace(NodeSpec.from_options(fn, options, None), shape="joined", pure=True))


def add_pure_node(pipeline: Pipeline, fn: Callable[..., Any], **options: Any) -> None:
    """A quick node with no outside effect, which a preview computes in order to see past it."""
    definition_of(pipeline).add(replace(NodeSpec.from_options(fn, options, None), pure=True))


def add_glossary(pipeline: Pipeline, terms: dict[str, str]) -> None:
    """Have `why` put the wiring in the words that the pipeline's users know. Replaced in this order."""
    definition_of(pipeline).declared.glossary.update(terms)


def never_put_off(pipeline: Pipeline, *nodes: str) -> None:
    """These are brought up to date whatever a run's targets are."""
    definition_of(pipeline).declared.essential += nodes
