"""`lineage.compare`: every case under every variant."""

from __future__ import annotations

import itertools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lineage.base.cells import clipped
from lineage.churn.cases import Case, cases_of, input_of, read_cases
from lineage.churn.comparison import Comparison, Trial
from lineage.churn.trials import Part, run_trial, trial_id
from lineage.data.classes import members
from lineage.engine.requests import Terms
from lineage.engine.resources import check_resources, program_of
from lineage.errors import InputError, suggest
from lineage.execution.budget import Budget, Dollars
from lineage.execution.events import Event
from lineage.graph.graph import Graph, Node
from lineage.graph.structure import Program, fingerprint_of
from lineage.pipeline import Pipeline, definition_of
from lineage.store.connect import Location, connect
from lineage.store.records import Changes

Vary = Mapping[str, Sequence[Any] | Mapping[str, Any]]
_LONGEST_LABEL = 40


class _Setting(NamedTuple):
    name: str
    inputs: dict[str, Any]
    program: Program


def compare(
    pipeline: Pipeline,
    cases: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    vary: Vary | None = None,
    *,
    nodes: Iterable[str] | None = None,
    store: Location = None,
    resources: Mapping[str, object] | None = None,
    concurrency: int = 8,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    max_cost: Dollars | None = None,
    on_trial: Callable[[Trial, int, int], object] | None = None,
    on_event: Callable[[Event], None] | None = None,
) -> Comparison:
    """Run each case under each variant, sharing what they have in common. No workspace or target is touched.

    `vary` maps inputs and resources to their values: a list, or a dict by label. A trial that fails, waits or
    meets a limit says so in its `status`. `on_trial` gets each trial, how many have ended, and of how many.

    `cases` are dicts or a path. The result has `trials`, `variants` (by label, each with its scores'
    `means`), `usage`, `to_csv(path)` and `to_data()`; `result[case, variant].values` is one trial's. In the
    CSV, text that a spreadsheet would run as a formula gets a leading `'`.
    """
    if not isinstance(pipeline, Pipeline) or any(
        each.spec.is_log for each in definition_of(pipeline).graph().inputs.values()
    ):
        raise InputError(f"compare takes a Pipeline, and {pipeline!r:.60} is a dialogue or something else.")
    if type(concurrency) is not int or concurrency < 1:
        raise InputError(f"concurrency= takes a whole number, 1 or more, not {concurrency!r}.")
    whole = definition_of(pipeline)
    graph, budget = whole.graph(), Budget(max_calls, max_tokens, max_cost)
    check_resources(graph, resources)
    chosen, varied = _chosen(graph, nodes), _varied(graph, {} if vary is None else vary)
    is_file = isinstance(cases, str | os.PathLike)
    rows = read_cases(Path(cases).expanduser(), graph) if is_file else cases_of(cases, graph)  # type: ignore[arg-type]
    addresses = {*varied, *(address for case in rows for address in case.inputs)}
    part = Part(whole, chosen, {name for address in addresses if (name := input_of(graph, address))})
    settings = _settings(part, varied, resources or {})
    opened, stopped, lock, ended = connect(store), threading.Event(), threading.Lock(), itertools.count(1)

    def planned(case: Case, setting: _Setting) -> tuple[str, dict[str, Any]]:
        if both := case.inputs.keys() & varied.keys():
            raise InputError(f"{case.place}: {min(both)!r} is varied, so a case cannot give it too.")
        needed = {key: value for key, value in case.inputs.items() if input_of(setting.program.graph, key)}
        edits = needed | setting.inputs
        try:
            return trial_id(setting.program, opened, edits), edits
        except InputError as error:
            under = f", under {setting.name}" if len(settings) > 1 else ""
            raise InputError(f"{case.place}{under}: {error}") from None

    def run_case(case: Case, plans: list[tuple[str, dict[str, Any]]]) -> list[Trial]:
        samples: Changes = {}
        trials = []
        for setting, plan in zip(settings, plans, strict=True):
            terms = Terms(budget=budget, stopped=stopped)
            outcome = run_trial(setting.program, opened, *plan, terms, on_event, samples)
            trials.append(Trial.of(case.name, setting.name, chosen, *outcome))
            if on_trial:
                with lock:
                    on_trial(trials[-1], next(ended), len(rows) * len(settings))
        return trials

    pool = ThreadPoolExecutor(concurrency, "lineage-compare")
    try:
        # Every case is checked first, so that a slip on the last line costs no model call.
        checked = [(case, [planned(case, setting) for setting in settings]) for case in rows]
        futures = [pool.submit(copy_context().run, partial(run_case, *each)) for each in checked]
        for future in as_completed(futures):
            future.result()
    except BaseException:
        stopped.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        opened.backend.detach()
    scores = tuple(name for name in chosen if _is_score(graph.nodes[name]))
    return Comparison(chosen, scores, tuple(trial for future in futures for trial in future.result()))


def _is_score(node: Node) -> bool:
    kinds = [kind for kind in members(node.result.annotation) if kind is not type(None)]
    return bool(kinds) and all(kind in (int, float, bool, Decimal) for kind in kinds)


def _chosen(graph: Graph, nodes: Iterable[str] | None) -> tuple[str, ...]:
    """By default the scores, and the nodes that only scores and effects read."""
    if nodes is None:
        nodes = [
            name
            for name, node in graph.nodes.items()
            if (not node.spec.effect or not any(parent in graph.nodes for parent in node.parents))
            and (_is_score(node) or all(_is_last(child) for child in node.children))
        ]
    given = [nodes] if isinstance(nodes, str) else nodes
    names = tuple(dict.fromkeys(name for each in given for name in graph.named_by(each)))
    for name in names:
        if name not in graph.nodes:
            raise InputError(f"There is no node named {name!r} to compare.{suggest(name, graph.nodes)}")
    if not names:
        raise InputError("There is nothing to compare. Choose one or more nodes.")
    return names


def _is_last(node: Node) -> bool:
    return bool(_is_score(node) or node.spec.effect) and all(map(_is_last, node.children))


def _varied(graph: Graph, vary: Vary) -> dict[str, dict[str, Any]]:
    """By name, the values by their labels."""
    if not isinstance(vary, Mapping):
        raise InputError(f"vary takes a dict from name to values, not {vary!r:.60}.")
    varied = {}
    for name, values in vary.items():
        if name not in graph.resources and not input_of(graph, name):
            hint = suggest(name, [*graph.inputs, *graph.resources])
            raise InputError(f"There is no input or resource named {name!r} to vary.{hint}")
        if isinstance(values, str | bytes) or not isinstance(values, Iterable) or not values:
            raise InputError(f"vary takes a list of values for {name!r}, or a dict of them by label.")
        if not isinstance(values, Mapping):
            values = list(values)
            is_resource = name in graph.resources
            labels = [getattr(each, "name", type(each).__name__) if is_resource else each for each in values]
            values = labelled(map(str, labels), values)
        varied[name] = {str(label): value for label, value in values.items()}
        if name in graph.resources:
            _check_told_apart(graph, name, varied[name])
    return varied


def labelled(texts: Iterable[str], values: Sequence[Any]) -> dict[str, Any]:
    """Under short labels, which are numbered if they would not all differ."""
    labels = [clipped(" ".join(text.split()), _LONGEST_LABEL) for text in texts]
    if len(set(labels)) < len(labels):
        labels = [f"{label} #{number}" for number, label in enumerate(labels, 1)]
    return dict(zip(labels, values, strict=True))


def _check_told_apart(graph: Graph, name: str, values: Mapping[str, object]) -> None:
    """Two resources with one hash would be given each other's results."""
    seen: dict[str, str] = {}
    for label, value in values.items():
        check_resources(graph, {name: value})
        if (other := seen.setdefault(fingerprint_of(name, value).digest, label)) != label:
            raise InputError(
                f"The variants {other!r} and {label!r} of {name!r} count as the same in hashes. "
                "Give each a fingerprint() of its own, or a model another identity=."
            )


def _settings(
    part: Part, varied: dict[str, dict[str, Any]], resources: Mapping[str, object]
) -> list[_Setting]:
    graph, settings = part.graph(), []
    for name in varied:
        if name not in graph.users and not input_of(graph, name):
            warnings.warn(f"The chosen nodes do not depend on {name!r}.", stacklevel=3)
    named = [name for name, values in varied.items() if len(values) > 1] or list(varied)
    for labels in itertools.product(*varied.values()):
        picked = dict(zip(varied, labels, strict=True))
        values = {name: varied[name][label] for name, label in picked.items()}
        settings.append(
            _Setting(
                ", ".join(f"{name}={picked[name]}" for name in named) or "default",
                {name: value for name, value in values.items() if input_of(graph, name)},
                program_of(part, {**resources, **values}),
            )
        )
    return settings
