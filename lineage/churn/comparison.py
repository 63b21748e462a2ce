"""What a comparison found: each trial, each variant's figures, and both as data or CSV."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from lineage.data.rendering import jsonable
from lineage.errors import InputError, LimitReached, LineageError
from lineage.execution.usage import Usage, usage_data, usage_of
from lineage.history.diff import churn, text_of
from lineage.history.run import Run, RunFailed, Waiting, view_of
from lineage.history.view import whole_cost
from lineage.targets.userfiles import place_of

Data = dict[str, Any]
Status = Literal["done", "failed", "waiting", "limit"]
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


@dataclass(frozen=True)
class Trial:
    """One case under one variant."""

    case: str
    variant: str
    status: Status
    problem: str
    values: Data
    """By chosen node. One that was skipped or has not finished is left out."""
    usage: Usage
    """What was paid this time."""
    full_usage: Usage
    """What it takes with nothing shared or kept."""
    error: LineageError | None = field(repr=False, compare=False)
    _data: Data = field(repr=False)
    _texts: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, case: str, variant: str, nodes: Sequence[str], run: Run, stop: LineageError | None) -> Trial:
        view, present = view_of(run), [name for name in nodes if name in run]
        status: Status = "done"
        problem = ""
        if isinstance(stop, RunFailed):
            place = stop.__cause__ and place_of(stop.__cause__)
            status, problem = "failed", f"{stop} ({place})" if place else str(stop)
        elif isinstance(stop, Waiting):
            status, problem = "waiting", f"Node {stop.questions[0].node!r} asks: {stop.questions[0].text}"
        elif isinstance(stop, LimitReached) and run.failed:
            status, problem = "limit", str(stop).partition(" What finished is kept")[0]
        elif run.failed:
            problem = f"Left out, as they failed: {', '.join(run.failed[:5])}."
        return cls(
            case,
            variant,
            status,
            problem,
            {name: run[name] for name in present},
            _total([run.usage]),
            whole_cost(*map(view.cost, view.listed())),
            None if status == "done" else stop,
            {name: jsonable(view.tree(name)) for name in present},
            {name: text_of(view, name) for name in present},
        )


@dataclass(frozen=True)
class Variant:
    """One variant's figures over all cases."""

    name: str
    means: dict[str, float | None]
    """By score node, over the cases that have a score."""
    scored: dict[str, int]
    """How many cases those are."""
    churn: float | None
    """The mean against the first variant."""
    done: int
    usage: Usage
    full_usage: Usage


@dataclass(frozen=True)
class Comparison:
    """`comparison[case, variant]` is a trial, by their names."""

    nodes: tuple[str, ...]
    scores: tuple[str, ...]
    """The chosen nodes that give numbers."""
    trials: tuple[Trial, ...] = field(repr=False)
    """Case by case, in the order given."""

    def __getitem__(self, names: tuple[str, str]) -> Trial:
        return self._by_names[names]

    @cached_property
    def variants(self) -> dict[str, Variant]:
        groups: dict[str, list[Trial]] = {}
        for trial in self.trials:
            groups.setdefault(trial.variant, []).append(trial)
        return {name: self._variant(name, trials) for name, trials in groups.items()}

    @property
    def usage(self) -> Usage:
        return _total(trial.usage for trial in self.trials)

    def to_data(self) -> Data:
        """What `--json` prints."""
        return {
            "nodes": list(self.nodes),
            "scores": list(self.scores),
            "variants": [vars(each) | _usages(each) for each in self.variants.values()],
            "trials": [
                {name: getattr(each, name) for name in ("case", "variant", "status", "problem")}
                | {"values": each._data, "churn": self._churns[each.case, each.variant], **_usages(each)}
                for each in self.trials
            ],
            "usage": usage_data(self.usage),
        }

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """A row for each trial. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        ours = ("case", "variant", "status", "churn", "calls", "cost", "problem")
        nodes = [f"{name} (node)" if name in ours else name for name in self.nodes]
        rows: list[Sequence[Any]] = [[*ours[:3], *nodes, *ours[3:]]]
        for each in self.trials:
            values = (
                each.values.get(name) if _is_number(each.values.get(name)) else each._data.get(name)
                for name in self.nodes
            )
            figures = self._churns[each.case, each.variant], each.full_usage.calls, each.full_usage.cost
            rows.append([each.case, each.variant, each.status, *values, *figures, each.problem])
        try:
            # Without the byte order mark, Excel takes the file for one in the local code page.
            with open(path, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
                csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}.") from None

    @cached_property
    def _by_names(self) -> dict[tuple[str, str], Trial]:
        return {(trial.case, trial.variant): trial for trial in self.trials}

    @cached_property
    def _churns(self) -> dict[tuple[str, str], float | None]:
        first = self.trials[0].variant
        return {
            (case, variant): None if variant == first else self._churn(self[case, first], trial)
            for (case, variant), trial in self._by_names.items()
        }

    def _churn(self, old: Trial, new: Trial) -> float | None:
        """Over the chosen nodes but the scores, each weighted by its words."""
        nodes = [name for name in self.nodes if name not in self.scores]
        if not nodes or old.status != "done" or new.status != "done":
            return None
        pairs = [(old._texts.get(name, ""), new._texts.get(name, "")) for name in nodes]
        words = [len(before.split()) + len(after.split()) for before, after in pairs]
        return fmean([churn(*pair) for pair in pairs], words) if any(words) else 0.0

    def _variant(self, name: str, trials: list[Trial]) -> Variant:
        scores = {
            node: [score for trial in trials if (score := _score(trial.values.get(node))) is not None]
            for node in self.scores
        }
        return Variant(
            name,
            {node: _mean(found) for node, found in scores.items()},
            {node: len(found) for node, found in scores.items()},
            _mean(self._churns[trial.case, name] for trial in trials),
            sum(trial.status == "done" for trial in trials),
            _total(trial.usage for trial in trials),
            _total(trial.full_usage for trial in trials),
        )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and Decimal(value).is_finite()


def _score(value: Any) -> float | None:
    """For a fan-out, the mean of its items."""
    if isinstance(value, list | Mapping):
        return _mean(map(_score, value.values() if isinstance(value, Mapping) else value))
    return float(value) if _is_number(value) else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _total(usages: Iterable[Usage]) -> Usage:
    return usage_of(list(usage_data(usage).values()) for usage in usages)


def _usages(of: Trial | Variant) -> Data:
    return {"usage": usage_data(of.usage), "full_usage": usage_data(of.full_usage)}


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA_STARTS)
    )
    return f"'{value}" if is_formula else value
